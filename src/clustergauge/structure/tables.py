"""The table behind a sparse matrix or a matrix of distances, so that each is surveyed as its table is."""

from dataclasses import fields, replace

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blas
from ..data import summaries
from ..data.arrays import as_dense
from ..data.sources import ArraySource
from ..geometry.distances.base import Distance
from ..geometry.distances.dense import DenseDistance
from ..geometry.distances.sparse import SparseDistance
from ..geometry.space import Space
from ..geometry.trees.neighbours import neighbours_among
from .projections import main_axes
from .steps import Levels

_MOST_FILLED_IN = 700  # columns; the largest survey of so many takes 64 MB
_SHORTEST = 0.25  # of the links between nearest rows; where steps matter, so many cross none
_FLAT = 1e-3  # of the links' extent along their main direction; less is rounding


def has_columns(space: Space) -> bool:
    """Whether a sample of it can be held as a dense table, with no need for all its distances."""
    is_narrow = isinstance(space.distance, SparseDistance) and space.n_columns <= _MOST_FILLED_IN
    return is_narrow or isinstance(space.distance, DenseDistance)


def table_of(space: Space) -> Space:
    """A sample as dense rows with the same distances, where that can be done. Else the sample itself."""
    if space.matrix is not None:
        return space.keep("table", lambda: _from_distances(space)) or space
    if not (space.is_sparse and has_columns(space)):
        return space
    distance = DenseDistance(
        **{field.name: getattr(space.distance, field.name) for field in fields(Distance)}
    )
    return replace(space, source=ArraySource(as_dense(space.data)), distance=distance)


def column_variances(space: Space) -> Array:
    """After scaling, and in a unit of their own."""
    embed = space.distance.embed
    factor = summaries.safe_factor(float(abs(space.data).max()))
    variances = summaries.mean_and_variance(space.source, factor)[1]
    return variances if embed.spread is None else (np.sqrt(variances) / embed.spread) ** 2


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
    with blas.one_thread():
        axes = main_axes(space)
        return Space.euclidean(_along_steps(axes.points)) if axes.is_euclidean else None


def _along_steps(points: Array) -> Array:
    """Turn the points so that each direction in which they lie on steps is a column.

    Distances fix a table only up to a turn. But the nearest rows differ in the continuous columns alone, or
    on a grid by one step of one column. So those are taken off first, and the rest is treated likewise.
    """
    columns = []
    while points.shape[1] > 1 and len(links := _shortest_links(points)) >= points.shape[1]:
        if Levels.of(points @ links[0]).repeat and _is_a_step(points, links[0]):
            links = links[:1]
        _, extents, directions = np.linalg.svd(links, full_matrices=len(links) == 1)
        rank = int(np.sum(extents > _FLAT * extents[0]))
        if rank == points.shape[1]:
            break
        columns.append(_along_main_axes(points @ directions[:rank].T))
        points = points @ directions[rank:].T
    return np.column_stack([*columns, _along_main_axes(points)])


def _is_a_step(points: Array, link: Array) -> bool:
    """Whether rows that differ share their places along the link. Mere copies of a row always do."""
    return len(Levels.of(points @ link).values) < len(_distinct(points))


def _distinct(points: Array) -> Array:
    codes = np.column_stack([Levels.of(column).codes for column in points.T])
    return points[np.unique(codes, axis=0, return_index=True)[1]]


def _shortest_links(points: Array) -> Array:
    """From distinct rows to their nearest, shortest first."""
    distinct = _distinct(points)
    if len(distinct) < 2:
        return distinct[:0]
    nearest = neighbours_among(Space.euclidean(distinct), np.arange(len(distinct)), 2)
    # Each link can come twice, once from either end.
    count = max(int(_SHORTEST * len(distinct)), 4 * points.shape[1])
    return (distinct[nearest.rows[:, 1]] - distinct)[np.argsort(nearest.keys[:, 1], kind="stable")[:count]]


def _along_main_axes(points: Array) -> Array:
    centred = points - points.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1]
