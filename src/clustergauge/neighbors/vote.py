"""The weighted vote by which a row takes a label from its nearest labelled rows."""

from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..compute.jit import frozen, kernel
from ..geometry.space import Space
from .index import NeighborIndex

_Arrays = tuple[Array, ...]
_AT_ONCE = 2**16  # rows


class VoteWeights(NamedTuple):
    """A neighbour's vote weighs by_label[its label] × by_rank[its rank] / (s + softening).

    Here s is its squared distance divided by that of the last neighbour that votes.
    """

    by_label: Array
    by_rank: Array  # Its length is the number of neighbours that vote.
    softening: float


def vote(squares: Array, places: Array, labels: Array, weights: VoteWeights) -> tuple[Array, Array]:
    """Return each row's winning label and that label's share of the vote. A tie goes to the nearer.

    ``places`` are each row's neighbours, nearest first, and ``squares`` their squared distances.
    """
    found = np.empty(len(places), np.int32), np.empty(len(places))
    neighbors = frozen(squares), frozen(places, np.int32), frozen(labels, np.int32)
    weights = VoteWeights(frozen(weights.by_label), frozen(weights.by_rank), float(weights.softening))
    _count_votes(neighbors, weights, found, np.zeros(len(weights.by_label)))
    return found


def extend_labels(space: Space, known: Array, labels: Array, count: int = 1) -> Array:
    """Return a label for every row, by a vote of its ``count`` nearest ``known`` rows, which keep theirs."""
    index, count = NeighborIndex(space, known), min(count, len(known))
    names, codes = np.unique(labels, return_inverse=True)
    weights = VoteWeights(np.ones(len(names)), 1 / np.arange(2, count + 2), 1.0)
    found, is_unknown = np.empty(space.n_rows, labels.dtype), np.ones(space.n_rows, bool)
    found[known], is_unknown[known] = labels, False
    for low, high in blocks.spans(space.n_rows, _AT_ONCE):
        rows = low + np.flatnonzero(is_unknown[low:high])
        places = index.query_rows(rows, count, exact=True).rows
        # Only the ranks count here, so the distances are given as zeros. One neighbour needs no kernel.
        won = vote(np.zeros(places.shape), places, codes, weights)[0] if count > 1 else codes[places[:, 0]]
        found[rows] = names[won]
    return found


class Tally(NamedTuple):
    """The result of the neighbours' vote on rows that have a label already."""

    own: Array  # the share of the vote that is for the row's own label
    rival: Array  # the share that is for the strongest other label
    suggested: Array  # that other label


def tally(support: Matrix, own: Array, never_suggested: int = -1) -> Tally:
    """Return each row's vote shares, from a sparse matrix of votes by row and label. No row is empty."""
    starts, rows = support.indptr[:-1], np.repeat(np.arange(len(own)), np.diff(support.indptr))
    shares = support.data / np.add.reduceat(support.data, starts)[rows]
    is_own = support.indices == own[rows]
    others = np.where(is_own | (support.indices == never_suggested), 0.0, shares)
    rival = np.maximum.reduceat(others, starts)
    suggested = np.maximum.reduceat(np.where(others == rival[rows], support.indices, -1), starts)
    return Tally(np.add.reduceat(shares * is_own, starts), rival, suggested)


@kernel
def _count_votes(lists: _Arrays, weights: VoteWeights, out: _Arrays, totals: Array) -> None:
    (squares, places, labels), (by_label, by_rank, softening), (winners, shares) = lists, weights, out
    for row in range(len(squares)):
        count, winner, is_split = len(by_rank), labels[places[row, 0]], False
        while count > 1 and not squares[row, count - 1] < np.inf:
            count -= 1
        for slot in range(1, count):
            is_split |= labels[places[row, slot]] != winner
        winners[row], shares[row] = winner, 1.0
        if not is_split:
            continue
        last, whole = squares[row, count - 1], 0.0
        for slot in range(count):
            label, relative = labels[places[row, slot]], squares[row, slot] / last if last else 0.0
            weight = by_label[label] * by_rank[slot] / (relative + softening)
            totals[label] += weight
            whole += weight
        for slot in range(count):
            if totals[labels[places[row, slot]]] > totals[winner]:
                winner = labels[places[row, slot]]
        winners[row], shares[row] = winner, min(totals[winner] / whole, 1.0)
        for slot in range(count):
            totals[labels[places[row, slot]]] = 0.0
