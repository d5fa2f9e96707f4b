"""Every wide row's nearest rows, from one screened pass over half of the pairs.

The pass keeps for each row the few with the lowest bounds. Exact keys are then taken of those alone. The
order in which threads offer rows can change a shortlist's tail, but not a row that it proves to be nearest.
"""

import contextlib
import threading

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...compute.jit import helper, kernel
from ...compute.simd import WIDTH, element, first_bit, greater, load, splat
from ...geometry.distances.panels import mask_between, padded
from ...geometry.distances.screen import SIDE, Screen, Tile, bracket_at
from ...pairwise.backends import reductions_of
from ...pairwise.nearest import Neighbors
from .base import Queries, Search
from .brute_force import BruteForce

_LONGEST = 128  # Longer lists cost more to keep in order than the other half of the pairs would.
_SPARE = 8  # rows; fewer leave the last place in doubt too often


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
    """The keys and places, nearest and then earliest first, and whether each row's are proven."""
    n_rows, length = len(screen), min(count + _SPARE, len(screen))
    bounds, listed = np.full((n_rows, length), np.inf), np.zeros((n_rows, length), np.int32)
    worst, spans = padded(np.full(n_rows, np.inf), -np.inf), blocks.spans(n_rows, SIDE)
    locks = {span: threading.Lock() for span in spans}

    def offer(sides: tuple[tuple[int, int], tuple[int, int]]) -> None:
        down, across = sides
        for tile in screen.tiles(down, across):
            with locks[down], contextlib.nullcontext() if down == across else locks[across]:
                _offer(tile, bounds, listed, worst)

    # Diagonal by diagonal, so that threads seldom want one lock, and sorted rows meet their own kind first
    blocks.each(
        offer,
        [pair for k in range(len(spans)) for pair in zip(spans, spans[k:], strict=False)],
        "Finding neighbours",
    )
    rdists, rows = np.empty((n_rows, count)), np.empty((n_rows, count), np.int32)

    def settle(span: tuple[int, int]) -> None:
        part = slice(*span)
        others = np.sort(listed[part])
        exact = screen.rdists(np.arange(*span).repeat(length), others.ravel()).reshape(others.shape)
        order = np.argsort(exact, kind="stable")[:, :count]
        rdists[part], rows[part] = np.take_along_axis(exact, order, 1), np.take_along_axis(others, order, 1)

    blocks.each(settle, spans)
    return rdists, rows, rdists[:, -1] < worst[:n_rows]


@helper
def _insert(bounds: Array, listed: Array, worst: Array, row: int, other: int, bound: float) -> None:
    if not bound < worst[row]:
        return
    slot = bounds.shape[1] - 1
    while slot and bounds[row, slot - 1] > bound:
        bounds[row, slot], listed[row, slot] = bounds[row, slot - 1], listed[row, slot - 1]
        slot -= 1
    bounds[row, slot], listed[row, slot] = bound, other
    worst[row] = bounds[row, bounds.shape[1] - 1]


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
                _insert(bounds, listed, worst, i, other, bound)
                if other != i:
                    _insert(bounds, listed, worst, other, i, bound)
