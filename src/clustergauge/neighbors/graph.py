"""The neighbour graph of a space: each row is linked to its nearest rows, and nearer links weigh more."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.notes import Note
from .._base.types import Array, Matrix
from .._base.words import percent
from ..compute import blocks
from ..data.containers.arrays import is_sparse
from ..geometry.space import Space
from ..pairwise.backends import reductions_of
from .index import LISTED, NeighborIndex
from .searches.cells import TRIAL_ROWS, has_cells

NEIGHBOURS = 15  # the usual count in UMAP and in single-cell analysis
RANKED = LISTED - 1  # the number of links from each row in the rank graph
_STRONG_SHARE = 1 / 3  # A row's fuzzy weights add up to this share of its count of links, at any density.
_STEEPEST = 8.0  # The weights fall by at most e⁸, so that copies of a row do not cut it off from all others.
_BISECTIONS = 20
_GRAIN = 2.0**-12  # Fuzzy weights are multiples of this, so the last bits of a distance change no cluster.
_FIRST_RANK = 2  # Ranks start here, so that the nearest row counts for less than the next two together.
_UNLISTED = 2 * RANKED  # the rank that is assumed for a row that is not in its neighbour's own list
_SAME_LENGTH = 1e-9  # A pair's distance may be rounded differently from its two ends.
_GRAPH_WORK = 4e11  # the most operations of a search that must compare all pairs
_AT_ONCE = 2**12  # rows


class Links(NamedTuple):
    """Each row's nearest other rows and its distances to them, nearest first."""

    rows: Array
    lengths: Array


def links_of(space: Space, count: int = NEIGHBOURS, *, exact: bool) -> Links:
    """Return each row's ``count`` nearest other rows, or all the others if the space has fewer."""
    if is_graph(space):
        return space.keep(("stored links", count), lambda: _stored_links(space, count))
    rdists, rows = (part[:, : count + 1] for part in NeighborIndex(space).self_query(count + 1, exact=exact))
    if (rows[:, 0] == np.arange(len(rows))).all():  # This usual case takes far less memory.
        return Links(rows[:, 1:], np.ascontiguousarray(space.distance.lengths(rdists[:, 1:])))
    is_other = rows != np.arange(len(rows))[:, None]
    is_other[is_other.all(axis=1), -1] = False  # Its copies have crowded this row out of its own list.
    shape = len(rows), rows.shape[1] - 1
    return Links(rows[is_other].reshape(shape), space.distance.lengths(rdists[is_other]).reshape(shape))


def most_linked_rows(space: Space) -> float:
    """Return for how many rows like these the neighbour graph is affordable."""
    if is_graph(space) or has_cells(space) or reductions_of(space).has_tree():
        return math.inf
    return math.sqrt(_GRAPH_WORK / space.distance.search_work)


def graph_note(what: str, rows: str, recall: float | None) -> Note:
    """Return the note that ``what`` was done in the graph of ``rows``, which is exact if it has no recall."""
    if recall is None:
        return Note("neighbour_graph", f"{what} in the exact neighbour graph of {rows}.")
    return Note(
        "neighbour_graph",
        f"{what} in an approximate neighbour graph of {rows}. For {TRIAL_ROWS} trial rows, it holds "
        f"{percent(recall)} of the true {RANKED} nearest.",
    )


def is_graph(space: Space) -> bool:
    """Return whether the distances are a precomputed sparse matrix, whose unstored pairs are far apart."""
    return is_sparse(space.matrix)


def _stored_links(space: Space, count: int) -> Links:
    """Return each row's shortest links in a sparse distance matrix, padded with infinite links to itself."""
    ids = space.data[:, 0]
    matrix: Matrix = space.matrix
    pairs = (matrix if len(ids) == matrix.shape[0] else matrix[ids][:, ids]).tocoo()
    order = np.lexsort((pairs.col, pairs.data, pairs.row))
    order = order[(pairs.row != pairs.col)[order]]
    starts = pairs.row[order]
    slots = np.arange(len(order)) - starts.searchsorted(starts)
    shape, kept = (len(ids), int(np.clip(slots.max(initial=0) + 1, 1, count))), slots < count
    links = Links(np.repeat(np.arange(len(ids)), shape[1]).reshape(shape), np.full(shape, np.inf))
    links.rows[starts[kept], slots[kept]] = pairs.col[order][kept]
    links.lengths[starts[kept], slots[kept]] = pairs.data[order][kept]
    return links


def _fuzzy_weights(links: Links) -> Array:
    """Return the link weights exp(−rate × (length − shortest length)). Bisection finds each row's rate."""
    is_link = np.isfinite(links.lengths)
    lengths = np.maximum.accumulate(np.where(is_link, links.lengths, 0), axis=1)
    beyond = lengths - lengths[:, :1]
    beyond /= np.where(beyond[:, -1:] > 0, beyond[:, -1:], 1)
    rates, step = np.full((len(lengths), 1), _STEEPEST / 2), _STEEPEST / 4
    for _ in range(_BISECTIONS):
        too_strong = np.exp(-rates * beyond).sum(axis=1, keepdims=True) > _STRONG_SHARE * lengths.shape[1]
        rates, step = rates + np.where(too_strong, step, -step), step / 2
    return np.exp(-rates * beyond) * is_link


def rank_weights(links: Links, of_targets: Links) -> Array:
    """Return 1 / √(r × s), where r is a link's rank in its row's list and s its rank in the target's list.

    ``of_targets`` holds the targets' lists. In many columns a few hubs are near to every row, and s keeps the
    weight of links to them low.
    """
    lengths = links.lengths * (1 - _SAME_LENGTH)
    forward = _ranks(links.lengths, np.arange(len(lengths))[:, None], lengths) + _FIRST_RANK
    back = _ranks(of_targets.lengths, links.rows, lengths)
    back = np.where(back < of_targets.rows.shape[1], back + _FIRST_RANK, _UNLISTED)
    return (forward * back) ** -0.5 * np.isfinite(lengths)


def _ranks(lists: Array, which: Array, lengths: Array) -> Array:
    """Return, for each length, how many entries of the sorted list ``lists[which]`` are below it."""
    width = lists.shape[1]
    ranks, flat, before = np.zeros(lengths.shape, np.intp), lists.ravel(), which * np.intp(width) - 1
    for step in 2 ** np.arange(width.bit_length())[::-1]:
        tried = np.minimum(ranks + step, width)
        ranks = np.where(flat[before + tried] < lengths, tried, ranks)
    return ranks


def graph_of(space: Space, count: int = NEIGHBOURS, *, exact: bool = False) -> Matrix:
    """Return the space's cached fuzzy neighbour graph, W + Wᵀ − W∘Wᵀ as in UMAP (McInnes et al., 2018)."""

    def build() -> Matrix:
        directed = _weighted(links_of(space, count, exact=exact), _fuzzy_weights)
        union = type(directed)(directed + directed.T - directed * directed.T).sorted_indices()
        union.data = np.round(union.data / _GRAIN) * _GRAIN
        union.eliminate_zeros()
        return union

    return space.keep(("graph", count, exact), build)


def rank_graph(space: Space, count: int = RANKED) -> Matrix:
    """Return the space's cached neighbour graph with weights by rank, made symmetric as W + Wᵀ."""
    return space.keep(
        ("rank graph", count), lambda: (one_way := directed_rank_graph(space, count)) + one_way.T
    )


def directed_rank_graph(space: Space, count: int = RANKED) -> Matrix:
    """Return the matrix W whose row i holds the ``rank_weights`` of the links from row i."""
    links = links_of(space, RANKED, exact=False)
    nearest = Links(links.rows[:, :count], links.lengths[:, :count])
    return _weighted(nearest, lambda part: rank_weights(part, links))


def _weighted(links: Links, weigh: Callable[[Links], Array]) -> Matrix:
    weights = np.empty(links.rows.shape)

    def fill(span: tuple[int, int]) -> None:
        weights[slice(*span)] = weigh(Links(*(part[slice(*span)] for part in links)))

    blocks.each(fill, blocks.spans(len(weights), _AT_ONCE))
    return as_matrix(links, weights, len(weights))


def as_matrix(links: Links, weights: Array, n_targets: int) -> Matrix:
    """Return a sparse matrix with ``n_targets`` columns, whose row i holds the weights of row i's links."""
    from scipy import sparse

    starts = np.arange(len(weights) + 1, dtype=np.int32) * weights.shape[1]
    return sparse.csr_array((weights.ravel(), links.rows.ravel(), starts), (len(weights), n_targets))
