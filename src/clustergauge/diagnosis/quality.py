"""Quality: the adjusted Rand index to expect against the classes that people would draw.

It is the labeling's agreement with the data's own groups, less a discount if those change with the
resolution. Further figures did not predict the truth better on sets that the fit had not seen.
"""

from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..metrics.score import Score
from .comparison import Comparison

_LEAST_SPREAD = 0.02  # Errors shrink toward the ends of the scale, but never vanish.


class Calibration(NamedTuple):
    """The fitted constants of the quality. ``benchmarks/fit_judgement.py`` prints them."""

    discount: float  # the share of the agreement that is lost if the groups do not persist at all
    below: float  # The truth was this many spreads or more below the estimate in one case of ten,
    above: float  # and this many above it.


FITTED = Calibration(discount=0.45, below=0.33, above=0.34)


def estimate(agreement: Array | float, persistence: Array | float, discount: float) -> Array:
    return np.multiply(agreement, 1 - discount * (1 - persistence))


def spreads(value: Array) -> tuple[Array, Array]:
    """Return the scale of the errors below and above an estimate.

    The first keeps growing, since people may draw other classes than even the plainest groups of the data.
    """
    return np.sqrt(value), np.sqrt(value * (1 - value) + _LEAST_SPREAD)


def quality_of(comparison: Comparison) -> Score:
    """Return the quality, with an interval that held the truth four times in five."""
    value = estimate(comparison.agreement, comparison.structure.persistence, FITTED.discount)
    below, above = spreads(value)
    low, high = np.clip([value - FITTED.below * below, value + FITTED.above * above], 0, 1).tolist()
    return Score(float(value), (low, high), coverage=1.0)
