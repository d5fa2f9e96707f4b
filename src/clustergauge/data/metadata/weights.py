"""Sample weights. A row with the integer weight w counts as w copies of that row."""

from typing import Any

import numpy as np

from ..._base.errors import InputError, as_input_error
from ..._base.types import Array
from ..containers.sources import ArraySource, Source
from ..containers.tensors import without_tensors
from ..labels.codes import as_vector, check_length

WEIGHT = "sample_weight (--sample-weight)"
NEEDS_MEMORY = f"{WEIGHT} needs all rows in memory. Load them, or a sample, as one table or array."
_HEAVIEST = 1e15  # This exceeds any real count, and keeps the squares of sums finite.


def checked_weights(sample_weight: Any, n_rows: int) -> Array | None:
    """Validate the weights. If the non-zero ones have a mean below 1, rescale them so that it is 1."""
    if sample_weight is None:
        return None
    with as_input_error(f"{WEIGHT} must be a number for each row: "):
        shape = np.shape(sample_weight := without_tensors(sample_weight))
        if not shape or shape[1:] not in ((), (1,)):
            raise InputError(f"{WEIGHT} must be a number for each row, but has the shape {shape}.")
        weights = as_vector(sample_weight, WEIGHT).astype(np.float64)
    check_length(WEIGHT, len(weights), n_rows)
    if (wrong := ~((weights >= 0) & (weights <= _HEAVIEST))).any():
        row = int(wrong.argmax())
        found = "is missing" if np.isnan(weights[row]) else f"is {weights[row]:g}"
        raise InputError(
            f"{WEIGHT} {found} at row {row} (counting from 0). A weight is a number from 0 to {_HEAVIEST:g}, "
            "and 0 leaves its row out."
        )
    if n_rows and not weights.any():
        raise InputError(f"Every {WEIGHT} is 0, so no row counts. Give some rows a weight.")
    return weights / lightness_of(weights) if n_rows else weights


def lightness_of(sample_weight: Any) -> float:
    """Return the number that ``checked_weights`` divides valid weights by."""
    weights = as_vector(sample_weight, WEIGHT).astype(np.float64, copy=False)
    return min(float(weights[weights > 0].mean()), 1.0)


def weights_for(source: Source, sample_weight: Any) -> Array | None:
    if sample_weight is not None and not isinstance(source, ArraySource):
        raise InputError(NEEDS_MEMORY)
    return checked_weights(sample_weight, source.shape[0])


def weighted_quantiles(values: Array, weights: Array, shares: list[float]) -> Array:
    """Return what ``np.quantile`` would give if each value were repeated as often as its weight."""
    order = np.argsort(values, kind="stable")
    ends = np.cumsum(weights[order])
    places = np.multiply(shares, ends[-1] - 1)
    low, high = (
        values[order[np.searchsorted(ends, np.floor(places) + step, "right").clip(max=len(ends) - 1)]]
        for step in (0, 1)
    )
    return low + (high - low) * (places % 1)
