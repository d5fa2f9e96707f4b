"""The pairs of rows within a radius, as bit sets, for DBSCAN's passes over rows that have no k-d tree.

A *stripe* is a range of rows, which is paired with itself and all later rows. A *link* is two integers:
i × 2³² + j, and a 64-bit word whose bit b is set if row i is near row j + b. Empty words are left out, so
links are small. They are cached for the next pass as long as they fit in about the size of the data.
"""

from collections.abc import Iterator

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import helper, kernel
from ..compute.simd import WIDTH, first_bit, splat
from ..geometry.distances.panels import mask_between
from ..geometry.distances.screen import SIDE, Tile, bracket_at
from ..geometry.distances.screening import Window
from ..geometry.space import Space

Stripe = tuple[int, int]
_WORD = 64
_LEAST_ROOM = 2**26  # bytes
_MOST_DOUBTFUL = 1 / 8  # If a greater share of a tile is in doubt, it is quicker to recompute the whole tile.


class NearPairs:
    """The pairs of rows whose reduced distance is at most ``reach``, found one stripe of rows at a time."""

    def __init__(self, space: Space, reach: float, is_screened: bool = False) -> None:
        self.space, self.reach, rows = space, reach, np.arange(space.n_rows)
        self.screen = space.screen(rows) if is_screened else None
        self.packed = None if is_screened else space.pack(rows)
        step = SIDE // 2 if self.packed is None else space.distance.rows_per_search(self.packed)
        self.stripes = blocks.spans(space.n_rows, step)
        stored = space.data.nnz if space.is_sparse else space.data.size
        self._room_per_row = max(_LEAST_ROOM, 8 * stored) / space.n_rows
        self._kept: dict[Stripe, list[Array]] = {}

    def links(self, stripe: Stripe) -> Iterator[Array]:
        """Return a stripe's links in batches. They are taken out of the cache, or else computed."""
        if stripe in self._kept:
            return iter(self._kept.pop(stripe))
        return self._by_tiles(stripe) if self.screen is None else self._by_screen(stripe)

    def keeping(self, stripe: Stripe, links: Iterator[Array]) -> Iterator[Array]:
        """Yield the links, and cache them if they fit the stripe's budget, which grows with its pairs."""
        share = 2 * (1 - sum(stripe) / 2 / self.space.n_rows)
        kept, room = [], self._room_per_row * (stripe[1] - stripe[0]) * share
        for part in links:
            room -= part.nbytes
            kept.append(part) if room >= 0 else kept.clear()
            yield part
        if room >= 0:
            self._kept[stripe] = kept

    def _by_tiles(self, stripe: Stripe) -> Iterator[Array]:
        assert self.packed is not None
        queries = self.space.pack(np.arange(*stripe))
        window = Window(np.full(len(queries), self.reach), self.reach)
        for left, rdists in self.space.distance.tiles(queries, self.packed, stripe[0], window=lambda: window):
            yield self._of_rdists(rdists, stripe[0], left)

    def _of_rdists(self, rdists: Array, top: int, left: int) -> Array:
        links = _empty_links(rdists)
        return links[: _link_rdists(rdists, top, left, self.reach, links)].copy()

    def _by_screen(self, stripe: Stripe) -> Iterator[Array]:
        assert self.screen is not None
        for tile in self.screen.tiles(stripe, (stripe[0], len(self.screen))):
            links = _empty_links(tile.products)
            doubtful = np.empty((int(tile.products.size * _MOST_DOUBTFUL), 2), np.int64)
            n_links, n_doubtful = _link_products(tile, self.reach, links, doubtful)
            if n_doubtful > len(doubtful):
                down, across = (self.space.pack(np.arange(*s)) for s in (stripe, (tile.left, tile.right)))
                yield self._of_rdists(self.space.distance.rdists(down, across), tile.top, tile.left)
                continue
            first, second = doubtful[:n_doubtful].T
            is_near = self.screen.rdists(first, second) <= self.reach
            singles = np.column_stack([(first << 32 | second)[is_near], np.ones(is_near.sum(), np.int64)])
            yield np.concatenate([links[:n_links], singles])


def _empty_links(tile: Array) -> Array:
    return np.empty((len(tile) * -(-tile.shape[1] // _WORD) + 1, 2), np.int64)


@helper
def unpacked(links: Array, at: int) -> tuple[int, int, int]:
    """Return i, j and the word of one link. Bit b of the word is set if row i is near row j + b."""
    return links[at, 0] >> 32, links[at, 0] & 0xFFFF_FFFF, links[at, 1]


@kernel
def _link_rdists(rdists: Array, top: int, left: int, reach: float, links: Array) -> int:
    count = 0
    for i in range(len(rdists)):
        for start in range(max(top + i - left, 0), rdists.shape[1], _WORD):
            word, some = 0, rdists[i, start : start + _WORD]
            for bit in range(len(some)):
                word |= (some[bit] <= reach) << bit
            links[count, 0], links[count, 1] = (top + i) << 32 | (left + start), word
            count += word != 0
    return count


@kernel
def _link_products(tile: Tile, reach: float, links: Array, doubtful: Array) -> tuple[int, int]:
    """Write links for pairs surely within ``reach``, list the undecided ones, and return both counts.

    The second count can exceed the room in ``doubtful``, in which case that list is incomplete.
    """
    count = n_doubtful = 0
    for i in range(tile.top, tile.top + len(tile.products)):
        for start in range(max(tile.left, i - i % _WORD), tile.right, _WORD):
            word = 0
            for j in range(start, min(start + _WORD, tile.right), WIDTH):
                least, most = bracket_at(tile, i, j)
                possible = least <= splat(reach)
                if not possible:
                    continue
                possible &= mask_between(0, i - j, tile.right - j)
                unsure = possible & (splat(reach) < most)
                word |= (possible ^ unsure) << (j - start)
                while unsure:
                    if n_doubtful < len(doubtful):
                        doubtful[n_doubtful, 0], doubtful[n_doubtful, 1] = i, j + first_bit(unsure)
                    n_doubtful += 1
                    unsure &= unsure - 1
            links[count, 0], links[count, 1] = i << 32 | start, word
            count += word != 0
    return count, n_doubtful
