"""Two-sample tests of one column: whether it has shifted, has stuck at one value, or has begun to vary.

The tests use ranks and counts, so a long tail or one huge value hides nothing. They see what distances
miss, such as a column whose scale was set by an outlier. Each returns the change, or None.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from ..._base.types import Array
from .statistics import FEWEST_IN_SHAPE, signed_roots

ALPHA = 1e-4  # the false alarm rate over all columns, which can be low because a real fault is blatant
NEARLY_ALL = 0.98  # A column is stuck, or empty, if this share of the rows has one value, or none.
_LEAST_KS = 0.2  # the least Kolmogorov-Smirnov statistic that counts; a shift of 0.5 SD gives about this
_FALL = 10  # In a stuck column, the share of other values has fallen by this factor.
_COMMON_MODE = 0.2  # If this share of the original rows has one value, the others are also tested alone.
_VARYING, _FEWEST_VARYING = 0.05, 5  # A column varies if this share and this many rows differ from the rest.
_ROUNDING, _SLACK = 1e-6, 1e-3  # Saving as text can change a value by these shares of itself and of the IQR.


class ColumnChange(NamedTuple):
    """A column's change, with its medians if it shifted, or else its shares of one value or of NaN."""

    kind: Literal["shifted", "stuck", "varies", "emptied"]
    then: float
    now: float


def shifted(then: Array, weights: Array, now: Array, negligible: float, alpha: float) -> ColumnChange | None:
    """Test a numeric column for a shift. ``weights`` match the original cluster shares to the later ones."""
    order = np.argsort(then)[: np.count_nonzero(~np.isnan(then))]
    then, weights, now = then[order], weights[order], np.sort(now[~np.isnan(now)])
    if min(int(np.count_nonzero(weights)), len(now)) < FEWEST_IN_SHAPE:
        return None
    values, counts = np.unique(then, return_counts=True)
    mode, iqr = values[counts.argmax()], values[3 * len(values) // 4] - values[len(values) // 4]
    if values[-1] - values[0] <= (slack := max(_SLACK * iqr, _ROUNDING * abs(mode), negligible)):
        return None
    samples = [(then, weights, now)]
    if counts.max() >= _COMMON_MODE * len(then):  # as 0 is in most columns of amounts
        is_other = np.abs(then - mode) > slack
        samples.insert(0, (then[is_other], weights[is_other], now[np.abs(now - mode) > slack]))
    for before, masses, after in samples:
        if _fails_ks_test(before, masses, after, slack, alpha):
            median = before[np.cumsum(masses).searchsorted(masses.sum() / 2)]
            return ColumnChange("shifted", float(median), float(np.median(after)))
    return None


def _fails_ks_test(then: Array, weights: Array, now: Array, slack: float, alpha: float) -> bool:
    """Return whether two sorted samples differ by Kolmogorov-Smirnov. Values within ``slack`` are equal."""
    if min(int(np.count_nonzero(weights)), len(now)) < FEWEST_IN_SHAPE:
        return False
    cdf_then, cdf_now = np.append(0, np.cumsum(weights)) / weights.sum(), np.arange(len(now) + 1) / len(now)
    rise = (cdf_then[1:] - cdf_now[now.searchsorted(then + slack, "right")]).max()
    fall = (cdf_now[1:] - cdf_then[then.searchsorted(now + slack, "right")]).max()
    statistic, n_then = max(rise, fall), weights.sum() ** 2 / (weights @ weights)
    n_rows = 1 / (1 / n_then + 1 / min(len(now), len(then)))
    return bool(statistic >= _LEAST_KS and 2 * math.exp(-2 * n_rows * statistic**2) < alpha)


def stuck(then: Array, now: Array, counts: Array, n_now: float, alpha: float) -> ColumnChange | None:
    """Test whether one value has taken over. ``n_now`` is the effective size of the weighted later sample."""
    then, is_known = then[~np.isnan(then)], ~np.isnan(now)
    if not len(then) or not is_known.any():
        return None
    values, places = np.unique(now[is_known], return_inverse=True)
    totals = np.bincount(places, counts[is_known])
    if (share := totals.max() / totals.sum()) < NEARLY_ALL:
        return None
    before = float(np.mean(np.isclose(then, values[totals.argmax()], _ROUNDING, 0)))
    if 1 - before < _FALL * max(1 - share, _VARYING / _FALL):
        return None
    n_now *= totals.sum() / counts.sum()
    return _if_significant(ColumnChange("stuck", before, float(share)), len(then), n_now, alpha)


def left_its_value(then: Array, now: Array, negligible: float, alpha: float) -> ColumnChange | None:
    """Test whether a measured column was constant up to rounding, and now varies."""
    then, now = then[~np.isnan(then)], now[~np.isnan(now)]
    if not len(then) or np.ptp(then) > (slack := max(_ROUNDING * abs(then[0]), negligible)):
        return None
    return varies(len(then), np.where(np.abs(now - then[0]) <= slack, then[0], now), alpha)


def varies(n_then: int, now: Array, alpha: float) -> ColumnChange | None:
    """Test whether a column that was constant now varies. A new constant, such as a month, is no change."""
    n_same = int(np.unique(now, return_counts=True)[1].max(initial=0))
    if len(now) - n_same < max(_FEWEST_VARYING, _VARYING * len(now)):
        return None
    return _if_significant(ColumnChange("varies", 1.0, n_same / len(now)), n_then, len(now), alpha)


def _if_significant(change: ColumnChange, n_then: float, n_now: float, alpha: float) -> ColumnChange | None:
    """Return the change if its two shares differ by the likelihood ratio test, and else None."""
    n_now = min(n_now, n_then)
    root = signed_roots(np.array(change.then * n_then), n_then, np.array(change.now * n_now), n_now)
    return change if special.ndtr(-abs(root)) < alpha else None
