"""Valleys of density: places where the data divides in two, more deeply than chance would explain.

Under mutual reachability with k neighbours, two branches of the dendrogram meet at a height h: every
path between them passes a place where a ball of radius h holds about k rows. If such a ball holds many
more at the densest part of *both* branches, a valley separates them. In one group of any shape, one branch
always has its densest part at the border, so skew, heavy tails and curves do not fool the test.

A valley's *strength* is the smaller of the two branches' counts, divided by ``rows_needed``.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from ..compute.jit import helper, kernel
from ..geometry.space import Space
from ..neighbors.spanning_tree import dendrogram_of
from . import tuned

_WEAKEST = 0.5  # Weaker valleys decide nothing, and are not kept.
_MOST_ROOM = 1e3  # Copies of a row have no radius, so the ratio of a ball's radius to theirs is capped.
_ROWS_FOR_ROOM = tuned.SMALLEST_BRANCH - 1
_FEWEST_IN_A_GROUP = 3  # Fewer rows have no inside.


def rows_needed(neighbours: int, n_rows: int) -> float:
    """Return the count of rows at a peak that gives a valley a strength of 1: 4 + 0.8 ln(n) + 1.2 k.

    The formula is set so that one group of any shape seldom reaches it. See ``benchmarks/verdicts.py``.
    """
    return tuned.NEEDED + tuned.NEEDED_BY_LOG_ROWS * math.log(n_rows) + tuned.NEEDED_BY_NEIGHBOUR * neighbours


def _more_for_a_line(points: Array) -> float:
    """Return what to add to ``rows_needed`` for thin data, where no path leads around a chance gap.

    It grows to 3 ln(n / 20) with the ratio of length to width, taken over the middle 90% of two main axes.
    """
    length, *widths = np.ptp(
        np.quantile(points[:, :2], (tuned.FEW_SHARE, 1 - tuned.FEW_SHARE), axis=0), axis=0
    )
    thinness = np.interp(
        math.log(max(length, 1e-300) / max([*widths, 1e-300])), np.log((tuned.THIN, tuned.THINNEST)), (0, 1)
    )
    return float(thinness) * tuned.NEEDED_ON_LINE * max(math.log(len(points) / tuned.ROWS_ON_LINE), 0)


def is_lopsided(few: Any, many: Any, n_rows: int) -> Any:
    """Return whether a split into ``few`` and ``many`` rows only takes some outliers off the bulk."""
    return (few < min(tuned.FEW_SHARE * n_rows, tuned.FEW_ROWS)) & (many > (1 - tuned.REAL_PART) * n_rows)


class Valleys(NamedTuple):
    """The valleys among some points, at one number of neighbours."""

    points: Array
    rows: Array  # the rows in the order of the dendrogram's leaves
    cores: Array  # their core distances, in that order
    bounds: Array  # Each valley separates rows[start:middle] from rows[middle:stop].
    strengths: Array

    def peaks(self, least: float) -> Array:
        """Return each row's peak, or -1, after cutting the tree at valleys of strength ``least`` or more."""
        bounds = self.bounds[self.strengths >= least]
        middles, labels, count = np.sort(bounds[:, 1]), np.full(len(self.rows), -1), 0
        for start, stop in np.vstack([bounds[:, :2], bounds[:, 1:]]):
            if np.searchsorted(middles, start, "right") == np.searchsorted(middles, stop):
                labels[self.rows[start:stop]], count = count, count + 1
        return labels


def find_valleys(space: Space, neighbours: int) -> Valleys:
    """Return the valleys of a Euclidean space whose columns are principal axes in falling order."""
    points, tree = space.data, dendrogram_of(space, neighbours)
    # In a tiny table, a real part of the rows is enough for a branch.
    fewest = int(np.clip(tuned.REAL_PART * len(points), _FEWEST_IN_A_GROUP, tuned.SMALLEST_BRANCH))
    bounds, smallest = tree.branches(), max(neighbours // 2 + 1, fewest)
    lesser, greater = np.sort(np.diff(bounds), axis=1).T
    lopsided = is_lopsided(lesser, greater, len(points))
    tested = lesser >= np.where(lopsided, max(smallest, tuned.FAR_OFF_ROWS), smallest)
    bounds, lopsided = bounds[tested], lopsided[tested]
    counts, needed = np.zeros(len(bounds)), rows_needed(neighbours, len(points)) + _more_for_a_line(points)
    heights = tree.heights[bounds[:, 1] - 1]
    densest = np.empty(max(neighbours // 2, tuned.FEWEST_PROBES), np.int64)
    _count_at_peaks(points[tree.rows], tree.cores, bounds, heights, densest, _WEAKEST * needed, counts)
    kept = counts >= np.where(lopsided, tuned.FAR_OFF, _WEAKEST) * needed
    return Valleys(points, tree.rows, tree.cores, bounds[kept], counts[kept] / needed)


@helper
def _peak_count(points: Array, cores: Array, height: float, densest: Array) -> float:
    """Return the mean number of a branch's rows that lie within ``height`` of each of its densest rows."""
    size, found, farthest = len(points), 0, 0.0
    densest = densest[:size]
    for row in range(size):  # This insertion sort keeps the rows with the lowest core distances.
        slot = min(row, len(densest))
        while slot and cores[densest[slot - 1]] > cores[row]:
            if slot < len(densest):
                densest[slot] = densest[slot - 1]
            slot -= 1
        if slot < len(densest):
            densest[slot] = row
    for probe in densest:
        for row in range(size):
            square = 0.0
            for j in range(points.shape[1]):
                difference = points[probe, j] - points[row, j]
                square += difference * difference
            found += square < height * height * (1 - 1e-9)
            farthest = max(farthest, square)
    if found < size * len(densest):
        return found / len(densest)
    # The ball holds the whole branch, so the count is scaled up by the ball's radius over the branch's.
    # That ratio counts less for a branch of very few rows.
    return size * min(height / np.sqrt(farthest), _MOST_ROOM) ** min(1.0, (size - 1) / _ROWS_FOR_ROOM)


@kernel
def _count_at_peaks(
    points: Array, cores: Array, bounds: Array, heights: Array, densest: Array, least: float, counts: Array
) -> None:
    """Store the lower ``_peak_count`` of each merge's two branches, stopping at one below ``least``."""
    for i in range(len(bounds)):
        start, middle, stop = bounds[i, 0], bounds[i, 1], bounds[i, 2]
        counts[i] = np.inf
        for turn in range(2):  # The smaller branch comes first, since it is quick and usually fails.
            low, high = (start, middle) if (middle - start < stop - middle) != turn else (middle, stop)
            if counts[i] >= least:
                count = _peak_count(points[low:high], cores[low:high], heights[i], densest)
                counts[i] = min(counts[i], count)
