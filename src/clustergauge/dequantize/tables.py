"""Dequantize a sample, whether it is a dense table, a sparse matrix or a matrix of distances.

The last two are first turned back into a table where possible, so that all three get the same verdict.
"""

from dataclasses import replace

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blas
from ..data import summaries
from ..data.containers.arrays import as_dense
from ..data.containers.sources import ArraySource
from ..duplicates.coincidences import ONE_STEP
from ..geometry.axes import ALL_AXES_UP_TO, axes_of
from ..geometry.filling import filled_in
from ..geometry.space import Space
from ..neighbors.index import NeighborIndex
from .discrete_levels import DiscreteLevels, unrounded

_SHORTEST = 0.25  # Where levels matter, at least this share of the links to nearest rows stay within a level.
_LINKS_A_COLUMN = 4  # The links must span the columns, and each may be found from both of its ends.
_RESOLUTION = 1e-4  # The direction of a link that is shorter than this share of the range is mostly rounding.
_ROUNDING = 2e-5  # the relative error of a recovered column, which is larger than that of the distances
_ON_GRID = 0.75  # A link is a step of a grid if rows take fewer values along it than this share of them.
_RANK_TOLERANCE = 1e-3  # Smaller singular values, relative to the largest, come from rounding.
_GRID_ROWS = 200  # The distances among this many distinct rows are enough to show a grid.
_FIRST_LEVELS = 10  # Only the shortest distances give the grid's step, since those lie within groups.
# Jitter of half a step makes a grid's density flat. Less is enough where rows seldom repeat, since the other
# columns then blur each one too.
_JITTER, _FINE_JITTER = 0.5, 0.4

_FINE_LEVELS = 50  # Among many columns, so many levels leave no gaps. Embeddings in 8 bits have more.


def table_of(space: Space) -> Space:
    """Return a sample as a dense table with the same distances, or unchanged if that cannot be done."""
    if space.matrix is not None:
        return space.keep("table", lambda: _from_distances(space)) or space
    return filled_in(space)


def column_variances(space: Space) -> Array:
    """Return the variances of the scaled columns, all multiplied by one factor that prevents overflow."""
    factor, scales = summaries.safe_factor(float(abs(space.data).max())), space.distance.embed.spread
    spreads = summaries.mean_and_spread(space.source, factor)[1]
    return (spreads if scales is None else spreads / scales) ** 2


def dequantized(table: Space, rng: np.random.Generator) -> Space:
    """Return the table with its discrete columns made continuous, or the same object if it has none."""
    if table.distance.norm is None:  # Other distances may not be defined between the levels.
        return table
    # Of many columns, only those with the most variance show on the principal axes.
    places = np.sort(np.argsort(-column_variances(table), kind="stable")[:ALL_AXES_UP_TO])
    columns = as_dense(table.data[:, places])
    if table.n_columns > ALL_AXES_UP_TO:
        is_coarse = np.count_nonzero(np.diff(np.sort(columns, axis=0), axis=0), axis=0) < _FINE_LEVELS
        places, columns = places[is_coarse], columns[:, is_coarse]
    if np.array_equal(spread := unrounded(columns, rng), columns):
        return table
    return replace(table, source=ArraySource(with_columns(table.data, places, spread)))


def with_columns(table: Matrix, places: Array, columns: Array) -> Matrix:
    """Return a copy of a dense or sparse table, with ``columns`` in place of those at ``places``."""
    if isinstance(table, np.ndarray):
        copy = np.array(table, np.float64)
        copy[:, places] = columns
        return copy
    from scipy import sparse

    order = np.arange(table.shape[1])
    order[places] = len(order) + np.arange(len(places))
    both = sparse.csr_array(sparse.hstack([table, sparse.csr_array(columns)], format="csr"))
    return both[:, order].sorted_indices()


def distinct_points(points: Array) -> tuple[Array, Array]:
    """Return the first row of each set of points that are equal to 12 decimals, and the sets' sizes."""
    _, firsts, counts = np.unique(np.round(points, 12), axis=0, return_index=True, return_counts=True)
    return np.sort(firsts), counts[np.argsort(firsts)]


def jittered_off_grid(space: Space, points: Array, rng: np.random.Generator) -> Array:
    """Return ``points``, with Gaussian noise added if the space's distances take few values, as on a grid."""
    if len(rows := distinct_points(points)[0]) < 2:
        return points
    rdists = space.rdists(rows[:_GRID_ROWS])
    np.fill_diagonal(rdists, np.inf)
    if not DiscreteLevels.of(pairs := rdists[np.triu_indices(len(rdists), 1)]).are_discrete:
        return points
    if len(rows) >= len(points) / 2:
        # Each flag or count in which two rows differ adds one squared step to their squared distance.
        squares = ((lengths := space.distance.lengths(pairs)) / lengths.max()) ** 2
        step = np.median(np.diff(DiscreteLevels.of(squares).values[:_FIRST_LEVELS]))
        variance = points[rows[:_GRID_ROWS]].var(axis=0).sum()
        jitter = _FINE_JITTER * float(np.sqrt(step * 2 * variance / squares.mean()))
    elif np.median(rdists.min(axis=1)) <= ONE_STEP * np.median(pairs):
        jitter = _JITTER * np.sqrt(np.median(_nearest_other(points[rows])[0]))
    else:
        return points
    return points + rng.normal(size=points.shape) * jitter


def _from_distances(space: Space) -> Space | None:
    if not (axes := axes_of(space)).is_euclidean:
        return None
    columns = [DiscreteLevels.of(column, _ROUNDING) for column in _aligned_with_levels(axes.points).T]
    return Space.euclidean(np.column_stack([levels.values[levels.codes] for levels in columns]))


@blas.one_thread()
def _aligned_with_levels(points: Array) -> Array:
    """Rotate the points so that each direction in which they take discrete levels is a column.

    Distances fix a table only up to a rotation. But nearest rows differ in the continuous columns alone, or
    on a grid by one step in one column. So the directions that these differences span become columns, and the
    search repeats in the directions that remain.
    """
    parts = []
    while points.shape[1] > 1:
        resolution = _RESOLUTION * np.maximum(np.ptp(points, axis=0), 1e-300)
        distinct = points[np.unique(np.round(points / resolution), axis=0, return_index=True)[1]]
        if len(distinct) < 2:
            break
        rdists, nearest = _nearest_other(distinct)
        links = (distinct[nearest] - distinct)[np.argsort(rdists, kind="stable")]
        if not len(links := links[(np.abs(links) > resolution).any(axis=1)]):
            break
        is_step = len(DiscreteLevels.of(distinct @ links[0], _ROUNDING).values) < _ON_GRID * len(distinct)
        links = links[: 1 if is_step else max(int(_SHORTEST * len(links)), _LINKS_A_COLUMN * points.shape[1])]
        _, extents, directions = np.linalg.svd(links, full_matrices=len(links) < points.shape[1])
        if (rank := int(np.sum(extents > _RANK_TOLERANCE * extents[0]))) == points.shape[1]:
            break
        parts.append(points @ directions[:rank].T)
        points = points @ directions[rank:].T
    centred = (part - part.mean(axis=0) for part in (*parts, points))
    return np.column_stack([part @ np.linalg.eigh(part.T @ part)[1] for part in centred])


def _nearest_other(points: Array) -> tuple[Array, Array]:
    """Return the squared distance from each of some distinct points to the nearest other, and its index."""
    nearest = NeighborIndex(Space.euclidean(points)).query_rows(np.arange(len(points)), 2, exact=True)
    return nearest.rdists[:, 1], nearest.rows[:, 1]
