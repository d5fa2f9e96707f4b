"""Whether one column has changed: in its unit, by dying, or by starting to vary.

The tests go by ranks and counts, so a long tail or one huge value hides nothing. They see what distances
miss, such as a column whose scale was set by an outlier.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from ..._base.types import Array
from .statistics import FEWEST_IN_SHAPE, signed_roots

CHANCE = 1e-4  # of a false alarm among all columns; a broken feed is far beyond any doubt
_APART = 0.2  # the largest difference between two distributions' shares below any value, as 0.5 SD gives
DEAD = 0.98  # of the rows, with one value or none
_FALL = 10  # times fewer rows have another value than at first
_PILE = 0.2  # of the first rows; beside a value that is so common, the others are also tested alone
_VARYING, _FEWEST_VARYING = 0.05, 5  # a share and a count of rows, which differ from the rest
_ROUNDING, _SLACK = 1e-6, 1e-3  # of a value, and of its column's spread: what saving as text can change


class ColumnChange(NamedTuple):
    kind: Literal["shifted", "stuck", "varies", "emptied"]
    # Medians if it shifted. Otherwise the shares of rows with its commonest value, or with none.
    then: float
    now: float


def shifted(then: Array, weights: Array, now: Array, dust: float, chance: float) -> ColumnChange | None:
    """Of a column of numbers. The ``weights`` give the first rows the later ones' mix of clusters."""
    order = np.argsort(then)[: np.count_nonzero(~np.isnan(then))]
    then, weights, now = then[order], weights[order], np.sort(now[~np.isnan(now)])
    if min(int(np.count_nonzero(weights)), len(now)) < FEWEST_IN_SHAPE:
        return None
    values, counts = np.unique(then, return_counts=True)
    pile = values[counts.argmax()]
    slack = max(
        _SLACK * (values[3 * len(values) // 4] - values[len(values) // 4]), _ROUNDING * abs(pile), dust
    )
    if values[-1] - values[0] <= slack:
        return None
    sides = [(then, weights, now)]
    if counts.max() >= _PILE * len(then):  # as 0 is in most amounts
        is_off = np.abs(then - pile) > slack
        sides.insert(0, (then[is_off], weights[is_off], now[np.abs(now - pile) > slack]))
    for before, masses, after in sides:
        if min(int(np.count_nonzero(masses)), len(after)) >= FEWEST_IN_SHAPE and _are_apart(
            before, masses, after, slack, chance
        ):
            middle = before[np.cumsum(masses).searchsorted(masses.sum() / 2)]
            return ColumnChange("shifted", float(middle), float(np.median(after)))
    return None


def _are_apart(then: Array, weights: Array, now: Array, slack: float, chance: float) -> bool:
    """By the test of Kolmogorov and Smirnov, on sorted values. Those within the slack count as equal."""
    below_then, below_now = (
        np.append(0, np.cumsum(weights)) / weights.sum(),
        np.arange(len(now) + 1) / len(now),
    )
    apart = max(
        (below_then[1:] - below_now[now.searchsorted(then + slack, "right")]).max(),
        (below_now[1:] - below_then[then.searchsorted(now + slack, "right")]).max(),
    )
    n_then = weights.sum() ** 2 / (weights @ weights)
    n_rows = 1 / (1 / n_then + 1 / min(len(now), len(then)))
    return bool(apart >= _APART and 2 * math.exp(-2 * n_rows * apart**2) < chance)


def stuck(then: Array, now: Array, counts: Array, n_now: float, chance: float) -> ColumnChange | None:
    """Whether one value has taken over. The later rows come ``counts`` times, and are worth ``n_now``."""
    then, is_known = then[~np.isnan(then)], ~np.isnan(now)
    if not len(then) or not is_known.any():
        return None
    values, places = np.unique(now[is_known], return_inverse=True)
    totals = np.bincount(places, counts[is_known])
    if (share := totals.max() / totals.sum()) < DEAD:
        return None
    before = float(np.mean(np.isclose(then, values[totals.argmax()], _ROUNDING, 0)))
    n_now *= totals.sum() / counts.sum()
    is_large = 1 - before >= _FALL * max(1 - share, _VARYING / _FALL)
    return (
        ColumnChange("stuck", before, float(share))
        if is_large and _differ(before, len(then), share, n_now, chance)
        else None
    )


def left_its_value(then: Array, now: Array, dust: float, chance: float) -> ColumnChange | None:
    """Of a measured column, if it had one value at first."""
    then, now = then[~np.isnan(then)], now[~np.isnan(now)]
    if not len(then) or np.ptp(then) > (slack := max(_ROUNDING * abs(then[0]), dust)):
        return None
    return varies(len(then), np.where(np.abs(now - then[0]) <= slack, then[0], now), chance)


def varies(n_then: int, now: Array, chance: float) -> ColumnChange | None:
    """Of a column that had one value. It may have another single value now, as a month does."""
    n_same = int(np.unique(now, return_counts=True)[1].max(initial=0))
    if len(now) - n_same < max(_FEWEST_VARYING, _VARYING * len(now)):
        return None
    share = n_same / len(now)
    return ColumnChange("varies", 1.0, share) if _differ(1.0, n_then, share, len(now), chance) else None


def _differ(before: float, n_then: float, after: float, n_now: float, chance: float) -> bool:
    n_now = min(n_now, n_then)
    root = signed_roots(np.array(before * n_then), n_then, np.array(after * n_now), n_now)
    return bool(special.ndtr(-abs(root)) < chance)
