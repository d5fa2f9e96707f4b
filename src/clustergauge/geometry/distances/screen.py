"""Wide rows made ready, once, for passes over all their pairs by the rule of ``screening``."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute import blas, blocks
from ...compute.jit import helper, kernel
from ...compute.simd import WIDTH, element, load, multiply_add, splat, store
from ...compute.stack import on_stack
from ...sampling import evenly_spaced
from .panels import panel_count
from .product_sums import fill_offsets
from .screening import bracket

SIDE = 1024  # rows of a block, and of a tile each way
_CENTRE_ROWS = 64
_STEP = 64  # columns of sixteen pairs that are turned at once, inside the L1 cache
_new_gaps = on_stack(_STEP, WIDTH)


class Tile(NamedTuple):
    """The products of some rows with some others. Its columns are filled out to whole vectors."""

    products: Array
    squares: Array  # of all the screen's rows
    top: int  # the place of its first row
    left: int  # and of its first column
    right: int  # the place after its last real column
    width: int  # of the data


@helper
def bracket_at(tile: Tile, i: int, j: int) -> tuple[Any, Any]:
    """Bounds on the keys from the row at place i to the sixteen from place j on."""
    terms = splat(tile.squares[i]) + load(tile.squares, (j,))
    return bracket(load(tile.products, (i - tile.top, j - tile.left)), terms, tile.width)


@dataclass(frozen=True)
class Screen:
    """A row is known by its place in ``ids``."""

    rows: Array  # all of the space's, embedded
    ids: Array
    offsets: Array  # from a middle, as float32
    squares: Array

    @classmethod
    def of(cls, rows: Array, ids: Array) -> "Screen":
        count = panel_count(len(ids)) * WIDTH
        origin = np.median(rows[ids[evenly_spaced(len(ids), _CENTRE_ROWS)]], 0)
        origin.flags.writeable = False
        offsets, squares = np.zeros((count, rows.shape[1]), np.float32), np.zeros(count)
        blocks.each(
            lambda span: fill_offsets(
                rows, ids[slice(*span)], origin, 1.0, offsets[span[0] :], squares[span[0] :]
            ),
            blocks.spans(len(ids), SIDE),
        )
        return cls(rows, ids, offsets, squares)

    def __len__(self) -> int:
        return len(self.ids)

    def tiles(self, down: tuple[int, int], across: tuple[int, int]) -> Iterator[Tile]:
        """Between these ranges of places. Each tile's products last until the next is asked for."""
        room = np.empty((down[1] - down[0]) * (SIDE + WIDTH), np.float32)
        for left, right in blocks.spans(across[1], SIDE, across[0] - across[0] % WIDTH):
            blocks.checkpoint()
            columns = self.offsets[left : panel_count(right) * WIDTH]
            products = room[: (down[1] - down[0]) * len(columns)].reshape(-1, len(columns))
            with blas.one_thread(), np.errstate(all="ignore"):
                np.matmul(self.offsets[slice(*down)], columns.T, out=products)
            yield Tile(products, self.squares, down[0], left, right, self.rows.shape[1])

    def rdists(self, first: Array, second: Array) -> Array:
        """Of these pairs of places, with the bits that panels would give."""
        rdists = np.empty(len(first))
        _fill_rdists(self.rows, self.ids[first], self.ids[second], rdists)
        return rdists


@kernel
def _fill_rdists(rows: Array, first: Array, second: Array, rdists: Array) -> None:
    gaps, width = _new_gaps(), rows.shape[1]
    for j in range(_STEP):
        store(gaps, (j, 0), splat(0.0))
    for base in range(0, len(rdists), WIDTH):
        sums, count = splat(0.0), min(WIDTH, len(rdists) - base)
        for start in range(0, width, _STEP):
            step = min(_STEP, width - start)
            for i in range(count):
                a, b = rows[first[base + i], start:], rows[second[base + i], start:]
                for j in range(step):
                    gaps[j, i] = a[j] - b[j]
            for j in range(step):
                sums = multiply_add(load(gaps, (j, 0)), load(gaps, (j, 0)), sums)
        for i in range(count):
            rdists[base + i] = element(sums, i)
