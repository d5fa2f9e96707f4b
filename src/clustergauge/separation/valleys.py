"""Valleys of density: places where the data parts in two, more deeply than chance would.

Under mutual reachability with k neighbours, two branches of the dendrogram meet at a height h: every
path between them passes a place where a ball of radius h holds about k rows. If such a ball holds many
more at the densest part of *both* branches, a valley parts them. In one group of any shape, one branch
always has its densest part at the border, so skew, heavy tails and curves do not fool the test.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.types import Array
from ..compute.jit import helper, kernel
from ..geometry.space import Space
from ..neighbors.spanning_tree import dendrogram_of

NEIGHBOURS = (2, 5, 10, 20, 40, 80)  # few find thin gaps; many find broad, shallow ones
FAINT = 0.5  # weaker valleys than this are not even kept
FEW_ROWS, _FEW_SHARE = 30, 0.05  # under both, rows off the bulk may be the tail of a skewed column
_GROUPS_IN_FEW_ROWS = 10  # a tiny table is not expected to hold more
_BULK = 0.9  # of the rows
_SMALLEST_BRANCH = (3, 7)  # rows; fewer bunch up by chance
_FEWEST_PROBES = 5  # the densest rows whose counts are averaged, which steadies the count
_MOST_ROOM, _ROWS_FOR_ROOM = 1e3, 6  # copies of a row have endless room; and fewer rows earn only part of it
# Set so that one group of any shape seldom reaches it; ``benchmarks/verdicts.py`` counts how seldom.
_NEEDED, _NEEDED_BY_LOG_ROWS, _NEEDED_BY_NEIGHBOUR = 4, 0.8, 1.2
# No path leads around a chance gap in a line, so a line needs more, for each e-fold of rows past the second.
_NEEDED_ON_LINE, _ROWS_ON_LINE = 3, 20
_THIN = (
    5,
    50,
)  # length over width, at which a shape starts to break as a line does, and is no safer than one
_BODY = (0.05, 0.95)  # the quantiles between which a length is taken, so that outliers add none
_FAR_OFF_ROWS, _FAR_OFF = 12, 2.0  # this many rows past a valley this strong are a group, not outliers


def rows_needed(neighbours: int, n_rows: int) -> float:
    """The count for a strength of 1, which one group seldom reaches. More rows give it more chances."""
    return _NEEDED + _NEEDED_BY_LOG_ROWS * math.log(n_rows) + _NEEDED_BY_NEIGHBOUR * neighbours


def _more_for_a_line(points: Array) -> float:
    """What to add to ``rows_needed`` if the points, whose main axis comes first, lie along it."""
    length, *widths = np.ptp(np.quantile(points[:, :2], _BODY, axis=0), axis=0)
    thinness = np.interp(math.log(max(length, 1e-300) / max([*widths, 1e-300])), np.log(_THIN), (0, 1))
    return float(thinness) * _NEEDED_ON_LINE * max(math.log(len(points) / _ROWS_ON_LINE), 0)


def fewest_rows(n_rows: int, low: int, high: int) -> int:
    """A least size for a group, which gives way in a table so small that no group could have it."""
    return int(np.clip(n_rows // _GROUPS_IN_FEW_ROWS, low, high))


def is_lopsided(few: Any, many: Any, n_rows: int) -> Any:
    """Whether a split only takes a few outliers off the bulk of the rows, which makes no clustering."""
    return (few < min(_FEW_SHARE * n_rows, FEW_ROWS)) & (many > _BULK * n_rows)


@dataclass(frozen=True)
class Valleys:
    """Of one projection at one number of neighbours. Each parts [start, middle) from [middle, stop)."""

    points: Array
    neighbours: int
    rows: Array  # the row at each place
    cores: Array  # of the row at each place
    bounds: Array  # start, middle and stop of each valley
    strengths: Array

    def peaks(self, least: float) -> Array:
        """For each row, the peak that it lies on if the valleys this strong part the data; else -1."""
        bounds = self.bounds[self.strengths >= least]
        middles, labels, count = np.sort(bounds[:, 1]), np.full(len(self.rows), -1), 0
        for start, stop in np.vstack([bounds[:, :2], bounds[:, 1:]]):
            if np.searchsorted(middles, start, "right") == np.searchsorted(middles, stop):
                labels[self.rows[start:stop]], count = count, count + 1
        return labels


def find_valleys(points: Array, space: Space, neighbours: int) -> Valleys:
    tree = dendrogram_of(space, neighbours)
    bounds = tree.branches()
    smallest = max(neighbours // 2 + 1, fewest_rows(len(points), *_SMALLEST_BRANCH))
    lesser, greater = np.sort(np.diff(bounds), axis=1).T
    lopsided = is_lopsided(lesser, greater, len(points))
    tested = lesser >= np.where(lopsided, max(smallest, _FAR_OFF_ROWS), smallest)
    bounds, lopsided = bounds[tested], lopsided[tested]
    counts, needed = np.zeros(len(bounds)), rows_needed(neighbours, len(points)) + _more_for_a_line(points)
    heights, probes = tree.heights[bounds[:, 1] - 1], max(neighbours // 2, _FEWEST_PROBES)
    densest = np.empty(probes, np.int64)
    _count_at_peaks(points[tree.rows], tree.cores, bounds, heights, densest, FAINT * needed, counts)
    kept = counts >= np.where(lopsided, _FAR_OFF, FAINT) * needed
    return Valleys(points, neighbours, tree.rows, tree.cores, bounds[kept], counts[kept] / needed)


@helper
def _peak_count(points: Array, cores: Array, height: float, densest: Array) -> float:
    """The mean number of a branch's rows that lie within ``height`` of its densest rows."""
    size, found, farthest = len(points), 0, 0.0
    densest = densest[:size]
    for row in range(size):  # an insertion sort that keeps the few lowest core distances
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
                gap = points[probe, j] - points[row, j]
                square += gap * gap
            found += square < height * height * (1 - 1e-9)
            farthest = max(farthest, square)
    if found < size * len(densest):
        return found / len(densest)
    # The ball holds the whole branch with room to spare. Credit the room, warily for very few rows.
    return size * min(height / np.sqrt(farthest), _MOST_ROOM) ** min(1.0, (size - 1) / _ROWS_FOR_ROOM)


@kernel
def _count_at_peaks(
    points: Array, cores: Array, bounds: Array, heights: Array, densest: Array, least: float, counts: Array
) -> None:
    for i in range(len(bounds)):
        start, middle, stop = bounds[i, 0], bounds[i, 1], bounds[i, 2]
        counts[i] = np.inf
        for turn in range(2):  # the smaller branch first: it is quick, and usually settles the matter
            low, high = (start, middle) if (middle - start < stop - middle) != turn else (middle, stop)
            if counts[i] >= least:
                counts[i] = min(
                    counts[i], _peak_count(points[low:high], cores[low:high], heights[i], densest)
                )
