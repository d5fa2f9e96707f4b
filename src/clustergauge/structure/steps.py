"""Columns of counts, ratings and flags, made continuous. Otherwise each of their values would be a cluster.

The numbers that such a column is written in are a convention: a unit, a logarithm, "days a month". Only the
order of its levels, the rows on each, and a step that is out of all proportion say anything about groups.
"""

from dataclasses import dataclass

import numpy as np

from .._base.types import Array

_DUST = 2e-6  # of a column's magnitude: a few times the rounding of float32
_DUST_TO_STEP = 1000  # steps are at least this many times any difference within a level
_OUTLIERS = 11  # rows; so few do not set a column's magnitude
_SAME_STEP = 0.05  # printing to a few decimals makes equal steps differ by less than this share
_FEWEST_ON_GRID, _MOST_STEPS = 6, 0.5  # equal steps, and their share; a code such as 1, 2, 3, 4, 10 has fewer
_LONGEST_SCALE = 20  # levels; no one chooses more by hand, so longer scales follow a smooth formula
_SMOOTH = 2  # the ratio of one step to the next; between random numbers its median is 3
_COMPLETE = 0.95  # of the rows share their level, so that few levels of the scale can have gone unseen
# How many times the steps on both sides a step must be to count as a gap. Equal steps on its two sides show
# that levels were skipped. The last step has nothing beyond it, and codes such as 7, 30, 365 end steeply.
_GAP_IN_GRID, _GAP, _GAP_AT_END = 2.5, 8, 40
_NAMES_ROWS = 0.75  # levels for each distinct row; a column on a grid shares each level among several


@dataclass(frozen=True)
class Levels:
    """A column's distinct values, with those that differ only by rounding taken as one."""

    values: Array
    codes: Array  # of each row
    counts: Array

    @classmethod
    def of(cls, column: Array) -> "Levels":
        values, codes = np.unique(column, return_inverse=True)
        magnitude = np.sort(np.abs(column))[-1 - min(_OUTLIERS, len(column) // _OUTLIERS)]
        starts = _starts_of_levels(values, magnitude)
        codes = (np.cumsum(starts) - 1)[codes]
        return cls(values[starts], codes, np.bincount(codes))

    @property
    def repeat(self) -> bool:
        return 2 <= len(self.values) < len(self.codes) / 2


def _starts_of_levels(values: Array, magnitude: float) -> Array:
    steps = np.diff(values)
    ordered = np.sort(steps)
    for place in np.flatnonzero(ordered[1:] / _DUST_TO_STEP > ordered[:-1])[::-1]:
        starts = np.r_[True, steps > ordered[place]]
        widest = (values[np.r_[starts[1:], True]] - values[starts]).max()
        # A level that was printed in two ways has coarser dust, but only two values.
        if widest <= _DUST * magnitude or place + 1 < 2 * (len(steps) - place - 1):
            return starts
    return np.ones(len(values), bool)


def unrounded(table: Array, rng: np.random.Generator) -> Array:
    """The table with the rows of each level spread evenly over its step. Columns keep their variance."""
    rows = np.array(table, np.float64)
    stepped = {place: levels for place, levels in enumerate(map(Levels.of, rows.T)) if levels.repeat}
    if len(stepped) > 1:
        codes = np.column_stack([levels.codes for levels in stepped.values()])
        _, firsts, copies = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        is_whole_row = len(stepped) == np.count_nonzero(np.ptp(rows, axis=0))
        # If two columns each tell the rows apart, then it is rows that repeat, and not values on a grid.
        if is_whole_row and np.sort(codes.max(axis=0) + 1)[-2] > _NAMES_ROWS * len(firsts):
            return unrounded(rows[firsts], rng)[copies.ravel()]
    for place, levels in stepped.items():
        if (cells := _cells(levels)) is not None:
            rows[:, place] = _spread(levels, *cells, rng)
    return rows


def _cells(levels: Levels) -> tuple[Array, Array] | None:
    """Where each level's rows go, from and to, with the range as the unit. None if it is not a scale."""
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
            return places - np.minimum(below, _SMOOTH * above) / 2, places + np.minimum(
                above, _SMOOTH * below
            ) / 2
    ranks = np.r_[0, np.cumsum(_evened(steps))]
    return ranks / ranks[-1], (ranks + 1) / ranks[-1]


def _are_same(steps: Array, others: Array | float) -> Array:
    return np.abs(steps - others) < _SAME_STEP * steps


def _evened(steps: Array) -> Array:
    """Each step as 1, but a gap as its multiple of the steps around it."""
    if len(steps) == 1:
        return np.ones(1)
    padded = np.pad(steps, 2, constant_values=np.inf)
    # Two steps on each side, so that a stray value in a gap does not hide it.
    before, after = np.minimum(padded[:-4], padded[1:-3]), np.minimum(padded[3:-1], padded[4:])
    before[0], after[-1] = after[0], before[-1]
    needed = np.where(_are_same(before, after), _GAP_IN_GRID, _GAP)
    needed[[0, -1]] = _GAP_AT_END
    multiples = steps / np.maximum(before, after)
    return np.where(multiples > needed, multiples, 1.0)


def _spread(levels: Levels, low: Array, high: Array, rng: np.random.Generator) -> Array:
    origin, extent = levels.values[0], np.ptp(levels.values)
    before = ((levels.values - origin) / extent)[levels.codes]
    after = low[levels.codes] + rng.random(len(before)) * (high - low)[levels.codes]
    return origin + extent * (before.mean() + (after - after.mean()) * (before.std() / after.std()))
