"""The neighbour graph of a space: each row is linked to its nearest rows, and nearer links weigh more."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..data.containers.arrays import is_sparse
from ..geometry.space import Space
from .index import LISTED, NeighborIndex

NEIGHBOURS = 15  # the usual count in UMAP and in work on cells
RANKED = LISTED - 1  # the links of each row in a graph that is weighted by rank
_STRONG_SHARE = 1 / 3  # A row's fuzzy weights add up to this share of its count of links, at any density.
_STEEPEST = 8.0  # The weights fall by at most e⁸, so that copies of a row do not cut it off from all others.
_HALVINGS = 20
_GRAIN = 2.0**-12  # Fuzzy weights are multiples of this, so the last bits of a distance change no cluster.
_FIRST_RANK = 2  # The nearest row then counts for less than the next two together.
_UNLISTED = 2 * RANKED  # the rank that is assumed for a row that is not in its neighbour's own list
_SAME_LENGTH = 1e-9  # A pair's distance may be rounded differently from its two ends.
_AT_ONCE = 2**12  # rows


class Links(NamedTuple):
    """Each row's nearest other rows, nearest first."""

    rows: Array
    lengths: Array


def links_of(space: Space, count: int = NEIGHBOURS, *, exact: bool) -> Links:
    """Return ``count`` links for each row, or fewer if the space has no more rows."""
    rdists, rows = (part[:, : count + 1] for part in NeighborIndex(space).self_query(count + 1, exact=exact))
    is_other = rows != np.arange(len(rows))[:, None]
    is_other[is_other.all(axis=1), -1] = False  # Its copies have crowded this row out of its own list.
    shape = len(rows), rows.shape[1] - 1
    return Links(rows[is_other].reshape(shape), space.distance.lengths(rdists[is_other]).reshape(shape))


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


def fuzzy_weights(links: Links, _: Links) -> Array:
    """Return exp(−rate × (length − shortest length)), with each row's rate found by bisection."""
    is_link = np.isfinite(links.lengths)
    lengths = np.maximum.accumulate(np.where(is_link, links.lengths, 0), axis=1)
    beyond = lengths - lengths[:, :1]
    beyond /= np.where(beyond[:, -1:] > 0, beyond[:, -1:], 1)
    rates, step = np.full((len(lengths), 1), _STEEPEST / 2), _STEEPEST / 4
    for _halving in range(_HALVINGS):
        too_strong = np.exp(-rates * beyond).sum(axis=1, keepdims=True) > _STRONG_SHARE * lengths.shape[1]
        rates, step = rates + np.where(too_strong, step, -step), step / 2
    return np.exp(-rates * beyond) * is_link


def _fuzzy_union(directed: Matrix) -> Matrix:
    """Return W + Wᵀ − W∘Wᵀ, as in UMAP (McInnes, Healy and Melville, 2018)."""
    both = type(directed)(directed + directed.T - directed * directed.T).sorted_indices()
    both.data = np.round(both.data / _GRAIN) * _GRAIN
    return both


def rank_weights(links: Links, of_targets: Links) -> Array:
    """Return 1 / √(r × s), where r is a link's rank in its row's list and s its rank in the target's list.

    In many columns a few hubs are near to every row. The second rank keeps their weight low.
    """
    lengths = links.lengths * (1 - _SAME_LENGTH)
    forth = _ranks(links.lengths, np.arange(len(lengths))[:, None], lengths) + _FIRST_RANK
    back = _ranks(of_targets.lengths, links.rows, lengths)
    return (forth * np.where(back < of_targets.rows.shape[1], back + _FIRST_RANK, _UNLISTED)) ** -0.5


def _ranks(lists: Array, which: Array, lengths: Array) -> Array:
    """How many entries of ``lists[which]``, each of which is sorted, are below each length."""
    width = lists.shape[1]
    ranks, flat, before = np.zeros(lengths.shape, np.intp), lists.ravel(), which * np.intp(width) - 1
    for step in 2 ** np.arange(width.bit_length())[::-1]:
        tried = np.minimum(ranks + step, width)
        ranks = np.where(flat[before + tried] < lengths, tried, ranks)
    return ranks


class Weighting(NamedTuple):
    weigh: Callable[[Links, Links], Array]  # takes some rows' links, and the links of all their targets
    symmetrise: Callable[[Matrix], Matrix]
    reads_graphs: bool  # whether a sparse matrix of distances gives only the links that it stores


FUZZY = Weighting(fuzzy_weights, _fuzzy_union, reads_graphs=True)
BY_RANK = Weighting(rank_weights, lambda directed: directed + directed.T, reads_graphs=False)


def graph_of(space: Space, count: int = NEIGHBOURS, weighting: Weighting = FUZZY) -> Matrix:
    """Return the symmetric matrix of edge weights. It is built once, and every labeling shares it."""
    return space.keep(
        ("graph", count, weighting), lambda: weighting.symmetrise(directed_graph(space, count, weighting))
    )


def rank_graph(space: Space) -> Matrix:
    return graph_of(space, RANKED, BY_RANK)


def directed_graph(space: Space, count: int, weighting: Weighting) -> Matrix:
    """Return the matrix W whose row i holds the weights of the links from row i."""

    def build() -> Matrix:
        is_stored = weighting.reads_graphs and is_graph(space)
        links = stored_links(space, count) if is_stored else links_of(space, count, exact=False)
        weights = np.empty(links.rows.shape)

        def weigh(span: tuple[int, int]) -> None:
            part = slice(*span)
            weights[part] = weighting.weigh(Links(links.rows[part], links.lengths[part]), links)

        blocks.each(weigh, blocks.spans(space.n_rows, _AT_ONCE))
        return as_matrix(links, weights, space.n_rows)

    return space.keep(("directed graph", count, weighting), build)


def as_matrix(links: Links, weights: Array, n_targets: int) -> Matrix:
    from scipy import sparse

    starts = np.arange(len(weights) + 1, dtype=np.int32) * weights.shape[1]
    return sparse.csr_array((weights.ravel(), links.rows.ravel(), starts), (len(weights), n_targets))
