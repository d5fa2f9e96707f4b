"""The table behind a sparse matrix or a matrix of distances, so that each is surveyed as its table is."""

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blas
from ..data import summaries
from ..geometry.axes import axes_of
from ..geometry.filling import filled_in
from ..geometry.space import Space
from ..neighbors.index import NeighborIndex
from .discrete_levels import DiscreteLevels

_SHORTEST = 0.25  # of the links between nearest rows; where steps matter, so many cross none
_LINKS_A_COLUMN = 4  # at least; a link can come from both its ends, and they must span the columns
_GRAIN = 1e-4  # of an axis' range; the direction of a shorter link is mostly rounding
_DUST = 2e-5  # of a column's magnitude; finding its direction enlarges the rounding of the distances
_SHARED = 0.75  # places along a link for each distinct row; with fewer, it is a step of a grid
_FLAT = 1e-3  # of the links' extent along their main direction; less is rounding


def table_of(space: Space) -> Space:
    """A sample as dense rows with the same distances, where that can be done. Else the sample itself."""
    if space.matrix is not None:
        return space.keep("table", lambda: _from_distances(space)) or space
    return filled_in(space)


def column_variances(space: Space) -> Array:
    """After scaling, and in a unit of their own."""
    embed = space.distance.embed
    factor = summaries.safe_factor(float(abs(space.data).max()))
    spreads = summaries.mean_and_spread(space.source, factor)[1]
    return (spreads if embed.spread is None else spreads / embed.spread) ** 2


def with_columns(table: Matrix, places: Array, columns: Array) -> Matrix:
    """A copy of a dense or sparse table, with other columns at those places."""
    if isinstance(table, np.ndarray):
        copy = np.array(table, np.float64)
        copy[:, places] = columns
        return copy
    from scipy import sparse

    order = np.arange(table.shape[1])
    order[places] = len(order) + np.arange(len(places))
    both = sparse.csr_array(sparse.hstack([table, sparse.csr_array(columns)], format="csr"))
    return both[:, order].sorted_indices()


def _from_distances(space: Space) -> Space | None:
    axes = axes_of(space)
    if not axes.is_euclidean:
        return None
    with blas.one_thread():
        columns = [DiscreteLevels.of(column, _DUST) for column in _along_steps(axes.points).T]
    return Space.euclidean(np.column_stack([levels.values[levels.codes] for levels in columns]))


def _along_steps(points: Array) -> Array:
    """Turn the points so that each direction in which they lie on steps is a column.

    Distances fix a table only up to a turn. But the nearest rows differ in the continuous columns alone, or
    on a grid by one step of one column. So those are taken off first, and the rest is treated likewise.
    """
    columns = []
    while points.shape[1] > 1:
        grain = _GRAIN * np.maximum(np.ptp(points, axis=0), 1e-300)
        distinct = points[np.unique(np.round(points / grain), axis=0, return_index=True)[1]]
        links = _shortest_links(distinct, grain)
        if not len(links):
            break
        if len(DiscreteLevels.of(distinct @ links[0], _DUST).values) < _SHARED * len(distinct):
            links = links[:1]
        _, extents, directions = np.linalg.svd(links, full_matrices=len(links) < points.shape[1])
        rank = int(np.sum(extents > _FLAT * extents[0]))
        if rank == points.shape[1]:
            break
        columns.append(_along_main_axes(points @ directions[:rank].T))
        points = points @ directions[rank:].T
    return np.column_stack([*columns, _along_main_axes(points)])


def _shortest_links(distinct: Array, grain: Array) -> Array:
    """From rows to their nearest, shortest first."""
    if len(distinct) < 2:
        return distinct[:0]
    nearest = NeighborIndex(Space.euclidean(distinct)).query_rows(np.arange(len(distinct)), 2, exact=True)
    links = (distinct[nearest.rows[:, 1]] - distinct)[np.argsort(nearest.rdists[:, 1], kind="stable")]
    links = links[(np.abs(links) > grain).any(axis=1)]
    return links[: max(int(_SHORTEST * len(links)), _LINKS_A_COLUMN * distinct.shape[1])]


def _along_main_axes(points: Array) -> Array:
    centred = points - points.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1]
