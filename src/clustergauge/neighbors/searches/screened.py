"""Every wide row's nearest rows, from one float32 pass over half of the pairs.

The pass shortlists for each row the few rows with the least lower bounds, and only those are then measured
exactly. A row's result is proven if no row off its shortlist can be as near; others are redone by brute
force. So the order of the threads, which can change the end of a shortlist, never changes a result.
"""

import threading

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...compute.jit import kernel
from ...compute.simd import WIDTH, element, first_bit, greater, load, splat
from ...geometry.distances.panels import mask_between, padded
from ...geometry.distances.screen import SIDE, Screen, Tile, bracket_at
from ...pairwise.backends import reductions_of
from ...pairwise.nearest import Neighbors, insert_sorted
from .base import Queries, Search
from .brute_force import BruteForce

_LONGEST = 128  # Longer lists cost more to keep in order than the other half of the pairs would.
_EXTRA = 8  # A shortlist has this many extra rows. With fewer, the last neighbour is too often unproven.


class ScreenedSearch(Search):
    is_exact = True

    def suits_self_query(self, count: int) -> bool:
        return count <= _LONGEST and reductions_of(self.space).has_screen

    def self_query(self, count: int) -> Neighbors:
        every = np.arange(self.space.n_rows)
        rdists, rows, is_proven = _nearest(self.space.screen(every), count)
        if len(unproven := np.flatnonzero(~is_proven)):
            queries = Queries(self.space.data, unproven, False)
            rdists[unproven], rows[unproven] = BruteForce(self.space, every).query(queries, count)
        return Neighbors(rdists, rows)


def _nearest(screen: Screen, count: int) -> tuple[Array, Array, Array]:
    """Return each row's nearest distances and rows, ties in row order, and whether they are proven."""
    n_rows, length = len(screen), min(count + _EXTRA, len(screen))
    bounds, listed = np.full((n_rows, length), np.inf), np.zeros((n_rows, length), np.int32)
    worst, spans = padded(np.full(n_rows, np.inf), -np.inf), blocks.spans(n_rows, SIDE)
    locks = {span: threading.RLock() for span in spans}  # A tile on the diagonal takes its lock twice.

    def offer(sides: tuple[tuple[int, int], tuple[int, int]]) -> None:
        down, across = sides
        for tile in screen.tiles(down, across):
            with locks[down], locks[across]:
                _offer(tile, bounds, listed, worst)

    # Tiles go diagonal by diagonal, so that threads seldom share a lock and sorted rows meet near rows first.
    pairs = [pair for k in range(len(spans)) for pair in zip(spans, spans[k:], strict=False)]
    blocks.each(offer, pairs, "Finding neighbours")
    rdists, rows = np.empty((n_rows, count)), np.empty((n_rows, count), np.int32)

    def rerank(span: tuple[int, int]) -> None:
        part = slice(*span)
        others = np.sort(listed[part])
        exact = screen.rdists(np.arange(*span).repeat(length), others.ravel()).reshape(others.shape)
        order = np.argsort(exact, kind="stable")[:, :count]
        rdists[part], rows[part] = np.take_along_axis(exact, order, 1), np.take_along_axis(others, order, 1)

    blocks.each(rerank, spans)
    return rdists, rows, rdists[:, -1] < worst[:n_rows]


@kernel
def _offer(tile: Tile, bounds: Array, listed: Array, worst: Array) -> None:
    for i in range(tile.top, tile.top + len(tile.products)):
        for j in range(max(tile.left, i - i % WIDTH), tile.right, WIDTH):
            least = bracket_at(tile, i, j)[0]
            wanted = least < greater(load(worst, (j,)), splat(worst[i]))
            if wanted:
                wanted &= mask_between(0, i - j, tile.right - j)
            while wanted:
                other, bound = j + first_bit(wanted), element(least, first_bit(wanted))
                wanted &= wanted - 1
                if bound < worst[i]:
                    worst[i] = insert_sorted(bounds, listed, i, bound, other)
                if other != i and bound < worst[other]:
                    worst[other] = insert_sorted(bounds, listed, other, bound, i)
