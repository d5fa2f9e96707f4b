"""The neighbour graph of a space: each row linked to its nearest, with the nearer links the stronger."""

from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blas, blocks
from ..data.containers.arrays import is_sparse
from ..geometry.axes import GROUP_AXES, axes_of
from ..geometry.distances.dense import DenseDistance
from ..geometry.space import Space
from .neighbours import nearest, neighbours_among

NEIGHBOURS = 15  # the usual count in UMAP and in work on cells
MOST_WHITENED_DISTANCES = 5000  # rows; without dense rows their axes come from all distances, here 200 MB
_STRONG_SHARE = 1 / 3  # a row's weights add up to this share of its links, whatever the density around it
_STEEPEST = 8.0  # e-folds from the nearest link to the farthest, so that copies of a row do not cut it off
_HALVINGS = 20
_GRAIN = 2.0**-12  # weights are multiples of it, so that the last bits of a distance change no cluster
_SPREAD_NEIGHBOURS = 5  # so near that they are of the row's own group, however small that is
_LEAST_SPREAD = 1e-3  # of the mean variance; a direction with less is not stretched further
_VOTERS, _VOTED_AT_ONCE = 10, 2**16


class Links(NamedTuple):
    """Each row's nearest other rows, nearest first."""

    rows: Array
    lengths: Array


def links_of(space: Space, count: int = NEIGHBOURS) -> Links:
    """Exact, for every distance. There are fewer links if there are no more rows."""
    keys, rows = (part[:, : count + 1] for part in nearest(space, count + 1))
    is_other = rows != np.arange(len(rows))[:, None]
    is_other[is_other.all(axis=1), -1] = False  # its copies crowded the row out of its own list
    shape = len(rows), rows.shape[1] - 1
    return Links(rows[is_other].reshape(shape), space.distance.lengths(keys[is_other]).reshape(shape))


def is_graph(space: Space) -> bool:
    """Whether its distances are a sparse matrix, in which a pair that is not stored is far apart."""
    return is_sparse(space.matrix)


def stored_links(space: Space, count: int) -> Links:
    """The shortest links that a sparse matrix holds. A row that has too few links to itself, at infinity."""
    ids = space.data[:, 0]
    pairs = space.matrix[ids][:, ids].tocoo()  # type: ignore[index]
    order = np.lexsort((pairs.col, pairs.data, pairs.row))
    order = order[(pairs.row != pairs.col)[order]]
    starts = pairs.row[order]
    slots = np.arange(len(order)) - starts.searchsorted(starts)
    shape, kept = (len(ids), int(np.clip(slots.max(initial=0) + 1, 1, count))), slots < count
    links = Links(np.repeat(np.arange(len(ids)), shape[1]).reshape(shape), np.full(shape, np.inf))
    links.rows[starts[kept], slots[kept]] = pairs.col[order][kept]
    links.lengths[starts[kept], slots[kept]] = pairs.data[order][kept]
    return links


def graph_of(space: Space, count: int = NEIGHBOURS) -> Matrix:
    """Symmetric weights, as a fuzzy union of each row's links (McInnes, Healy and Melville, 2018)."""

    def build() -> Matrix:
        from scipy import sparse

        links, n_rows = (stored_links if is_graph(space) else links_of)(space, count), space.n_rows
        starts = np.arange(n_rows + 1) * links.rows.shape[1]
        one_way = sparse.csr_array(
            (_weights(links.lengths).ravel(), links.rows.ravel(), starts), (n_rows,) * 2
        )
        both = sparse.csr_array(one_way + one_way.T - one_way * one_way.T).sorted_indices()
        both.data = np.round(both.data / _GRAIN) * _GRAIN
        return both

    return space.keep(("graph", count), build)


def _weights(lengths: Array) -> Array:
    """1 for the nearest link, falling exponentially at a rate that is found by halving."""
    is_link = np.isfinite(lengths)
    lengths = np.maximum.accumulate(np.where(is_link, lengths, 0), axis=1)
    beyond = lengths - lengths[:, :1]
    beyond /= np.where(beyond[:, -1:] > 0, beyond[:, -1:], 1)
    rates, step = np.full((len(lengths), 1), _STEEPEST / 2), _STEEPEST / 4
    for _ in range(_HALVINGS):
        too_strong = np.exp(-rates * beyond).sum(axis=1, keepdims=True) > _STRONG_SHARE * lengths.shape[1]
        rates, step = rates + np.where(too_strong, step, -step), step / 2
    return np.exp(-rates * beyond) * is_link


def can_be_whitened(space: Space) -> bool:
    has_axes = isinstance(space.distance, DenseDistance) or space.kind.is_mixed
    return has_axes or (space.n_rows <= MOST_WHITENED_DISTANCES and not is_graph(space))


def whitened(space: Space) -> Space:
    """The main axes, stretched until neighbours differ as much in every direction.

    What varies within groups, such as size or brightness, then no longer drowns what tells them apart.
    """

    def build() -> Space:
        points = axes_of(space, GROUP_AXES).points
        steps = (points - points[rows] for rows in links_of(space, _SPREAD_NEIGHBOURS).rows.T)
        with blas.one_thread():
            variances, directions = np.linalg.eigh(sum(step.T @ step for step in steps))
            floor = _LEAST_SPREAD * variances.mean() or 1.0
            stretched = points @ (directions / np.sqrt(variances + floor))
        return Space.euclidean(stretched / max(float(np.abs(stretched).max()), 1e-300))

    return space.keep("whitened", build)


def voted(space: Space, known: Array, codes: Array) -> Array:
    """A code for every row, from those of the ``known`` rows. The nearer a voter, the more it counts."""
    count, targets = min(_VOTERS, len(known)), space.pack(known)
    found, say = np.empty(space.n_rows, codes.dtype), 1 / np.arange(2, count + 2)
    for low, high in blocks.spans(space.n_rows, _VOTED_AT_ONCE):
        votes = codes[neighbours_among(space, np.arange(low, high), count, targets).rows]
        support = sum((votes == votes[:, [place]]) * say[place] for place in range(count))
        found[low:high] = votes[np.arange(high - low), np.argmax(support, axis=1)]
    found[known] = codes
    return found
