"""Columns of counts, ratings and flags, made continuous. Otherwise each of their values would be a cluster.

A *level* is a distinct value, and a *step* is the difference of adjacent levels. The spacing of levels is
often arbitrary (1, 7, 30 days), so only their order, their counts and unusually large steps can show groups.
"""

from dataclasses import dataclass

import numpy as np

from .._base.types import Array

_ROUNDING = 2e-6  # the rounding error within a level, relative to the column: a few times that of float32
_STEP_TO_ROUNDING = 1000  # Steps are at least this many times any difference within a level.
_OUTLIERS = 11  # Up to this many of the largest values are ignored when a column's magnitude is taken.
_SAME_STEP = 0.05  # Printing to a few decimals makes equal steps differ by less than this share.
_FEWEST_ON_GRID, _MOST_STEPS = 6, 0.5  # the least count and share of equal steps that make an even grid
_LONGEST_SCALE = 20  # Nobody picks more levels by hand, so a longer scale must follow a smooth formula.
_SMOOTH = 2  # A smooth scale has a lower median ratio of adjacent steps. Random numbers have 3.
_COMPLETE = 0.95  # If this share of the rows share their level, few levels can have gone unseen.
# A step is a gap if it is 8 times the steps around it. It takes 40 times at the end of a scale, as in
# 7, 30, 365, or if the levels' counts are unimodal.
_GAP, _WIDE_GAP = 8, 40
_EDGE, _TAIL = 0.7, 0.1  # Unimodal counts end below 0.7 of the next level's count, or below 0.1 of the peak.
_CHANCE = 1.5  # the drop in √count, whose standard error is 0.5, that chance explains
_IDENTIFYING = 0.75  # A column identifies rows if it has more levels than this for each distinct row.


@dataclass(frozen=True)
class DiscreteLevels:
    """A column's distinct values, with those that differ only by rounding taken as one."""

    values: Array
    codes: Array  # each row's level
    counts: Array

    @classmethod
    def of(cls, column: Array, rounding: float = _ROUNDING) -> "DiscreteLevels":
        values, codes = np.unique(column, return_inverse=True)
        magnitude = np.sort(np.abs(column))[-1 - min(_OUTLIERS, len(column) // _OUTLIERS)]
        starts = _starts_of_levels(values, rounding * magnitude)
        codes = (np.cumsum(starts) - 1)[codes]
        return cls(values[starts], codes, np.bincount(codes))

    @property
    def are_discrete(self) -> bool:
        return 2 <= len(self.values) < len(self.codes) / 2


def _starts_of_levels(values: Array, rounding: float) -> Array:
    """Return whether each sorted value starts a level, rather than repeating the last up to rounding."""
    steps = np.diff(values)
    ordered = np.sort(steps)
    for place in np.flatnonzero(ordered[1:] / _STEP_TO_ROUNDING > ordered[:-1])[::-1]:
        starts = np.r_[True, steps > ordered[place]]
        widest = (values[np.r_[starts[1:], True]] - values[starts]).max()
        # A level that was printed in two ways is wider than rounding allows, but has only two values.
        if widest <= rounding or place + 1 < 2 * (len(steps) - place - 1):
            return starts
    return np.ones(len(values), bool)


def unrounded(table: Array, rng: np.random.Generator) -> Array:
    """Return the table with the rows of each discrete level spread evenly over an interval around it.

    Each column keeps its order, mean and variance. Continuous columns are not changed.
    """
    rows = np.array(table, np.float64)
    found = [(at, levels) for at, levels in enumerate(map(DiscreteLevels.of, rows.T)) if levels.are_discrete]
    # Columns draw in the order of their contents, so that moving a column does not change the result.
    discrete = dict(sorted(found, key=lambda item: item[1].codes.tolist()))
    shared = None
    if 1 < len(discrete) == np.count_nonzero(np.ptp(rows, axis=0)):
        codes = np.column_stack([levels.codes for levels in discrete.values()])
        distinct, firsts, copies = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        # Several codings of one unimodal variable rise or fall together, so they share one draw.
        if (np.abs(np.diff(distinct, axis=0)) == 1).all() and _is_unimodal(np.bincount(copies.ravel())):
            shared = _places_in_levels(next(iter(discrete.values())), rng)
        # If two columns each identify the rows, then whole rows repeat, and their copies must stay equal.
        elif np.sort(distinct.max(axis=0) + 1)[-2] > _IDENTIFYING * len(distinct):
            return unrounded(rows[firsts], rng)[copies.ravel()]
    for column, (place, levels) in enumerate(discrete.items()):
        if (intervals := _intervals(levels)) is None:
            continue
        if shared is None:
            within = _places_in_levels(levels, rng)
        else:
            within = 1 - shared if distinct[0, column] else shared
        (low, high), origin, extent = intervals, levels.values[0], np.ptp(levels.values)
        old = ((levels.values - origin) / extent)[levels.codes]
        new = low[levels.codes] + within * (high - low)[levels.codes]
        rows[:, place] = origin + extent * (old.mean() + (new - new.mean()) * (old.std() / new.std()))
    return rows


def _is_unimodal(counts: Array) -> bool:
    """Return whether the counts rise to one peak and then fall, apart from dips that chance explains."""
    roots = np.sqrt(counts)
    envelope = np.minimum(np.maximum.accumulate(roots), np.maximum.accumulate(roots[::-1])[::-1])
    # The last level of a long tail is often as full as the one before it.
    edges = np.maximum(_EDGE * counts[[1, -2]], _TAIL * counts.max())
    return bool((envelope - roots).max() < _CHANCE and (counts[[0, -1]] < edges).all())


def _places_in_levels(levels: DiscreteLevels, rng: np.random.Generator) -> Array:
    """Return each row's position in [0, 1] within its level, by stratified draws that leave no gaps."""
    n_rows = len(levels.codes)
    ranks = np.argsort(np.lexsort((rng.random(n_rows), levels.codes)))
    earlier = (np.cumsum(levels.counts) - levels.counts)[levels.codes]
    return (ranks - earlier + rng.random(n_rows)) / levels.counts[levels.codes]


def _intervals(levels: DiscreteLevels) -> tuple[Array, Array] | None:
    """Return each level's interval in units of the column's range, or None to leave the column as it is."""
    places = (levels.values - levels.values[0]) / np.ptp(levels.values)
    steps = np.diff(places)
    step = float(np.quantile(steps, 0.5, method="lower"))
    if np.sum(_are_same(steps, step)) >= max(_FEWEST_ON_GRID, _MOST_STEPS * len(steps)):
        return places - step / 2, places + step / 2
    below, above = np.r_[steps[0], steps], np.r_[steps, steps[-1]]
    if len(places) > _LONGEST_SCALE:
        ratios = np.maximum(below, above) / np.minimum(below, above)
        if np.median(np.repeat(ratios[1:-1], levels.counts[1:-1])) >= _SMOOTH:
            return None
        if np.mean(levels.counts[levels.codes] > 1) < _COMPLETE:
            below, above = np.minimum(below, _SMOOTH * above), np.minimum(above, _SMOOTH * below)
            return places - below / 2, places + above / 2
    ranks = np.r_[0, np.cumsum(_evened(steps, levels.counts))]
    return ranks / ranks[-1], (ranks + 1) / ranks[-1]


def _are_same(steps: Array, others: Array | float) -> Array:
    return np.abs(steps - others) < _SAME_STEP * steps


def _evened(steps: Array, counts: Array) -> Array:
    """Return each step's new width: 1, or for an unusually large step its ratio to the steps around it."""
    if len(steps) == 1:
        return np.ones(1)
    padded = np.pad(steps, 2, constant_values=np.inf)
    # The smaller of two steps is taken on each side, so that a stray value in a gap does not hide the gap.
    before, after = np.minimum(padded[:-4], padded[1:-3]), np.minimum(padded[3:-1], padded[4:])
    before[0], after[0], before[-1], after[-1] = steps[[1, 1, -2, -2]]
    multiples = steps / np.maximum(before, after)
    # A whole multiple of equal steps on both sides means that the step skips levels which no row has.
    skips = _are_same(before, after) & _are_same(multiples, np.round(multiples))
    is_gap = (skips | (multiples > _GAP)) & (multiples > 1) & (not _is_unimodal(counts))
    is_gap[[0, -1]] = False
    return np.where(is_gap | (multiples > _WIDE_GAP), multiples, 1.0)
