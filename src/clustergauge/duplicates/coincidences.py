"""Estimate how often rows are equal by chance, to tell equal questionnaire answers from duplicated rows."""

from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..data.containers.arrays import as_dense
from ..geometry.space import Space
from ..neighbors.graph import is_graph
from ..sampling import constant_generator, evenly_spaced

FEWEST_DISTINCT = 30  # With fewer distinct rows, the counts of their copies are the only evidence.
ONE_STEP = 0.55  # On a grid, a row's nearest neighbour is within this share of the median distance.
_SAME_VALUE = 1e-6  # Values within this share of their column's range count as equal.
_MOST_COUNTED = 64  # With more columns that vary, rows are never equal by chance.
_TRIED_ROWS = 1000


class Coincidences(NamedTuple):
    """Two estimates of how many other rows are expected to equal a given row by chance."""

    if_independent: float  # assuming that the columns are independent
    from_near_misses: float  # from the pairs that differ in just one column, which allows for clusters


def coincidences_of(space: Space, distinct: Array) -> Coincidences:
    """Estimate the equal rows that chance would give, from a sample of the ``distinct`` rows.

    With few distinct rows or a single column nothing can be estimated, so any copies are put down to chance.
    """
    never, unknown = Coincidences(0.0, 0.0), Coincidences(float(len(distinct) < space.n_rows), 0.0)
    if len(distinct) < FEWEST_DISTINCT:
        return unknown
    tried = distinct[evenly_spaced(len(distinct), _TRIED_ROWS)]
    if space.matrix is not None:
        return unknown if len(distinct) < space.n_rows and _lie_on_a_grid(space, tried) else never
    values = space.data[tried]
    varying = np.flatnonzero(as_dense(values.min(axis=0)) != as_dense(values.max(axis=0)))
    if len(varying) > _MOST_COUNTED:
        return never
    levels = [column for column in map(_levels, as_dense(values[:, varying]).T) if np.ptp(column)]
    if len(levels) < 2:
        return unknown
    agreeing = np.array([_share_of_equal_pairs(column) for column in levels])
    if not agreeing.all():
        return never
    # Each row's hash is a sum over its columns, so any one of them can be taken out of it.
    multipliers = constant_generator().integers(2**63, size=(len(levels), 1), dtype=np.uint64)
    terms = np.array(levels, np.uint64) * multipliers
    near_misses = sum(map(_share_of_equal_pairs, terms.sum(axis=0) - terms))
    # Chance gives this many pairs that differ in just one column for each pair that is equal.
    odds = ((1 - agreeing) / agreeing).sum()
    return Coincidences(len(distinct) * float(agreeing.prod()), len(distinct) * float(near_misses / odds))


def _lie_on_a_grid(space: Space, rows: Array) -> bool:
    """Return whether nearest-neighbour distances are short and take few values, as on a grid.

    In continuous data, two rows have the same such distance only if each is the other's nearest neighbour.
    """
    if is_graph(space):
        return False
    rdists = space.rdists(rows)
    nearest = np.partition(rdists, 1, axis=1)[:, 1]
    n_lengths = _levels(np.append(nearest, 0)).max()  # The 0 makes the tolerance relative to the longest.
    return bool(n_lengths < len(rows) / 2 and np.median(nearest) <= ONE_STEP * np.median(rdists))


def _levels(column: Array) -> Array:
    """Return each value's rank among the column's distinct values. Those equal up to rounding share one."""
    order, levels = np.argsort(column), np.empty(len(column), np.intp)
    extent = np.fmax.reduce(column) - column[order[0]]
    levels[order] = np.cumsum(np.r_[False, np.diff(column[order]) > _SAME_VALUE * extent])
    return np.where(np.isnan(column), len(column), levels)


def _share_of_equal_pairs(values: Array) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return int(counts @ (counts - 1)) / (len(values) * (len(values) - 1))
