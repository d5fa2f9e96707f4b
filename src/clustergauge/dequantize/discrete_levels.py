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
# How many times the steps around it a step must be to count as a gap. It takes more where the step ends the
# scale, as in 7, 30, 365, or where the counts of the levels rise to one peak and fall.
_GAP, _WIDE_GAP = 8, 40
_BELL_EDGE, _TAIL = (
    0.7,
    0.1,
)  # a bell's end level holds under that share of the next one's rows, or the peak's
_CHANCE = 1.5  # in the square root of a count, whose standard error is a half
_NAMES_ROWS = 0.75  # levels for each distinct row; a column on a grid shares each level among several


@dataclass(frozen=True)
class DiscreteLevels:
    """A column's distinct values, with those that differ only by rounding taken as one."""

    values: Array
    codes: Array  # of each row
    counts: Array

    @classmethod
    def of(cls, column: Array, dust: float = _DUST) -> "DiscreteLevels":
        values, codes = np.unique(column, return_inverse=True)
        magnitude = np.sort(np.abs(column))[-1 - min(_OUTLIERS, len(column) // _OUTLIERS)]
        starts = _starts_of_levels(values, dust * magnitude)
        codes = (np.cumsum(starts) - 1)[codes]
        return cls(values[starts], codes, np.bincount(codes))

    @property
    def repeat(self) -> bool:
        return 2 <= len(self.values) < len(self.codes) / 2


def _starts_of_levels(values: Array, dust: float) -> Array:
    steps = np.diff(values)
    ordered = np.sort(steps)
    for place in np.flatnonzero(ordered[1:] / _DUST_TO_STEP > ordered[:-1])[::-1]:
        starts = np.r_[True, steps > ordered[place]]
        widest = (values[np.r_[starts[1:], True]] - values[starts]).max()
        # A level that was printed in two ways has coarser dust, but only two values.
        if widest <= dust or place + 1 < 2 * (len(steps) - place - 1):
            return starts
    return np.ones(len(values), bool)


def unrounded(table: Array, rng: np.random.Generator) -> Array:
    """The table with the rows of each level spread evenly over its step. Columns keep their variance."""
    rows = np.array(table, np.float64)
    stepped = {place: levels for place, levels in enumerate(map(DiscreteLevels.of, rows.T)) if levels.repeat}
    # They take their draws in an order of their own, so that moving a column is not like changing the seed.
    stepped = dict(sorted(stepped.items(), key=lambda item: item[1].codes.tolist()))
    shared = None
    if 1 < len(stepped) == np.count_nonzero(np.ptp(rows, axis=0)):
        codes = np.column_stack([levels.codes for levels in stepped.values()])
        distinct, firsts, copies = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        if _is_one_scale(distinct, np.bincount(copies.ravel())):
            shared = _places_in_levels(next(iter(stepped.values())), rng)
        # If two columns each tell the rows apart, then it is rows that repeat, and not values on a grid.
        elif np.sort(distinct.max(axis=0) + 1)[-2] > _NAMES_ROWS * len(distinct):
            return unrounded(rows[firsts], rng)[copies.ravel()]
    for column, (place, levels) in enumerate(stepped.items()):
        if (cells := _cells(levels)) is None:
            continue
        if shared is None:
            within = _places_in_levels(levels, rng)
        else:
            within = 1 - shared if distinct[0, column] else shared
        rows[:, place] = _spread(levels, *cells, within)
    return rows


def _is_one_scale(distinct: Array, counts: Array) -> bool:
    """Whether the columns are one bell of counts in several codings, which rise or fall together."""
    return bool((np.abs(np.diff(distinct, axis=0)) == 1).all()) and _is_bell(counts)


def _is_bell(counts: Array) -> bool:
    """Whether they rise to one peak and fall, but for chance."""
    roots = np.sqrt(counts)
    brim = np.minimum(np.maximum.accumulate(roots), np.maximum.accumulate(roots[::-1])[::-1])
    # The last level of a long tail is often as full as the one before it.
    edges = np.maximum(_BELL_EDGE * counts[[1, -2]], _TAIL * counts.max())
    return bool((brim - roots).max() < _CHANCE and (counts[[0, -1]] < edges).all())


def _places_in_levels(levels: DiscreteLevels, rng: np.random.Generator) -> Array:
    """From 0 to 1, in random order but evenly, so that the spreading makes no gaps of its own."""
    n_rows = len(levels.codes)
    ranks = np.argsort(np.lexsort((rng.random(n_rows), levels.codes)))
    earlier = (np.cumsum(levels.counts) - levels.counts)[levels.codes]
    return (ranks - earlier + rng.random(n_rows)) / levels.counts[levels.codes]


def _cells(levels: DiscreteLevels) -> tuple[Array, Array] | None:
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
    ranks = np.r_[0, np.cumsum(_evened(steps, levels.counts))]
    return ranks / ranks[-1], (ranks + 1) / ranks[-1]


def _are_same(steps: Array, others: Array | float) -> Array:
    return np.abs(steps - others) < _SAME_STEP * steps


def _evened(steps: Array, counts: Array) -> Array:
    """Each step as 1, but a gap as its multiple of the steps around it."""
    if len(steps) == 1:
        return np.ones(1)
    padded = np.pad(steps, 2, constant_values=np.inf)
    # Two steps on each side, so that a stray value in a gap does not hide it.
    before, after = np.minimum(padded[:-4], padded[1:-3]), np.minimum(padded[3:-1], padded[4:])
    before[0], after[0], before[-1], after[-1] = steps[[1, 1, -2, -2]]
    multiples = steps / np.maximum(before, after)
    # A whole number of the equal steps on its two sides is a run of levels that no row has.
    skips = _are_same(before, after) & _are_same(multiples, np.round(multiples))
    is_gap = (skips | (multiples > _GAP)) & (multiples > 1) & (not _is_bell(counts))
    is_gap[[0, -1]] = False
    return np.where(is_gap | (multiples > _WIDE_GAP), multiples, 1.0)


def _spread(levels: DiscreteLevels, low: Array, high: Array, within: Array) -> Array:
    origin, extent = levels.values[0], np.ptp(levels.values)
    before = ((levels.values - origin) / extent)[levels.codes]
    after = low[levels.codes] + within * (high - low)[levels.codes]
    return origin + extent * (before.mean() + (after - after.mean()) * (before.std() / after.std()))
