"""How often rows would be equal by chance, which tells a survey's equal answers from an export's repeats."""

from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..data.containers.arrays import as_dense
from ..geometry.space import Space
from ..neighbors.graph import is_graph
from ..sampling import constant_generator, evenly_spaced

FEWEST_DISTINCT = 30  # rows; with fewer, their copies are all the evidence that there is
ONE_STEP = 0.55  # of the usual distance; on a grid, the nearest row is no farther
_SAME_VALUE = 1e-6  # of its column's range
_MOST_COUNTED = 64  # columns that vary; with more, rows are never equal by chance
_TRIED = 1000  # rows


class Coincidences(NamedTuple):
    """Two estimates of the equal rows that chance gives each row."""

    if_independent: float  # from each column's values alone
    from_near_misses: float  # from the pairs that differ in just one column, which allows for clusters


def coincidences_of(space: Space, distinct: Array) -> Coincidences:
    """Where there are few distinct rows, or one column, nothing tells a repeat from a coincidence."""
    never, unknown = Coincidences(0.0, 0.0), Coincidences(float(len(distinct) < space.n_rows), 0.0)
    if len(distinct) < FEWEST_DISTINCT:
        return unknown
    tried = distinct[evenly_spaced(len(distinct), _TRIED)]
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
    terms = np.array(levels, np.uint64) * constant_generator().integers(
        2**63, size=(len(levels), 1), dtype=np.uint64
    )
    near_misses = sum(map(_share_of_equal_pairs, terms.sum(axis=0) - terms))
    # For each pair that is equal, so many would differ in one column alone.
    odds = ((1 - agreeing) / agreeing).sum()
    return Coincidences(len(distinct) * float(agreeing.prod()), len(distinct) * float(near_misses / odds))


def _lie_on_a_grid(space: Space, rows: Array) -> bool:
    """By distances alone: the steps to the nearest rows are short, and have only a few lengths.

    Among measurements, at most two rows share such a length, when each is the other's nearest.
    """
    if is_graph(space):
        return False
    rdists = space.rdists(rows)
    steps = np.partition(rdists, 1, axis=1)[:, 1]
    n_lengths = _levels(np.append(steps, 0)).max()  # the 0 makes rounding relative to the longest step
    return bool(n_lengths < len(rows) / 2 and np.median(steps) <= ONE_STEP * np.median(rdists))


def _levels(column: Array) -> Array:
    """A number for each value, which those that are equal but for rounding share."""
    order, levels = np.argsort(column), np.empty(len(column), np.intp)
    extent = np.fmax.reduce(column) - column[order[0]]
    levels[order] = np.cumsum(np.r_[False, np.diff(column[order]) > _SAME_VALUE * extent])
    return np.where(np.isnan(column), len(column), levels)


def _share_of_equal_pairs(values: Array) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return int(counts @ (counts - 1)) / (len(values) * (len(values) - 1))
