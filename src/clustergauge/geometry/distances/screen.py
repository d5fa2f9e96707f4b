"""Wide rows, converted to float32 once, for passes over all their pairs with the bounds of ``screening``."""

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

SIDE = 1024  # the rows in a block, and the side of a tile
_CENTRE_ROWS = 64
_STEP = 64  # This many columns of sixteen pairs are transposed at once, inside the L1 cache.
_new_deltas = on_stack(_STEP, WIDTH)


class Tile(NamedTuple):
    """The float32 dot products between two ranges of a screen's rows. Columns are padded to whole vectors."""

    products: Array
    squares: Array  # the squared lengths of all the screen's rows
    top: int  # the index of its first row in the screen
    left: int  # the index of its first column
    right: int  # the index after its last column, not counting the padding
    width: int  # the number of columns in the data


@helper
def bracket_at(tile: Tile, i: int, j: int) -> tuple[Any, Any]:
    """Return lower and upper bounds on the squared distances from row i to the sixteen rows from j on."""
    terms = splat(tile.squares[i]) + load(tile.squares, (j,))
    return bracket(load(tile.products, (i - tile.top, j - tile.left)), terms, tile.width)


@dataclass(frozen=True)
class Screen:
    """The rows ``ids`` of a space, prepared for float32 products. Methods take indices into ``ids``."""

    rows: Array  # all of the space's rows, embedded
    ids: Array
    offsets: Array  # ``rows[ids]`` minus their approximate median, as float32
    squares: Array

    @classmethod
    def of(cls, rows: Array, ids: Array) -> "Screen":
        count = panel_count(len(ids)) * WIDTH
        origin = np.median(rows[ids[evenly_spaced(len(ids), _CENTRE_ROWS)]], 0)
        origin.flags.writeable = False
        offsets, squares = np.zeros((count, rows.shape[1]), np.float32), np.zeros(count)
        parts = [slice(*span) for span in blocks.spans(len(ids), SIDE)]
        blocks.each(lambda at: fill_offsets(rows, ids[at], origin, 1.0, offsets[at], squares[at]), parts)
        return cls(rows, ids, offsets, squares)

    def __len__(self) -> int:
        return len(self.ids)

    def tiles(self, down: tuple[int, int], across: tuple[int, int]) -> Iterator[Tile]:
        """Yield the tiles between two ranges of rows. Each tile overwrites the products of the one before."""
        scratch = np.empty((down[1] - down[0]) * (SIDE + WIDTH), np.float32)
        for left, right in blocks.spans(across[1], SIDE, across[0] - across[0] % WIDTH):
            blocks.checkpoint()
            columns = self.offsets[left : panel_count(right) * WIDTH]
            products = scratch[: (down[1] - down[0]) * len(columns)].reshape(-1, len(columns))
            with blas.one_thread(), np.errstate(all="ignore"):
                np.matmul(self.offsets[slice(*down)], columns.T, out=products)
            yield Tile(products, self.squares, down[0], left, right, self.rows.shape[1])

    def rdists(self, first: Array, second: Array) -> Array:
        """Return the squared distances from ``first[i]`` to ``second[i]``, bit for bit as in ``panels``."""
        rdists = np.empty(len(first))
        _fill_rdists(self.rows, self.ids[first], self.ids[second], rdists)
        return rdists


@kernel
def _fill_rdists(rows: Array, first: Array, second: Array, rdists: Array) -> None:
    deltas, width = _new_deltas(), rows.shape[1]
    for j in range(_STEP):
        store(deltas, (j, 0), splat(0.0))
    for base in range(0, len(rdists), WIDTH):
        sums, count = splat(0.0), min(WIDTH, len(rdists) - base)
        for start in range(0, width, _STEP):
            step = min(_STEP, width - start)
            for i in range(count):
                a, b = rows[first[base + i], start:], rows[second[base + i], start:]
                for j in range(step):
                    deltas[j, i] = a[j] - b[j]
            for j in range(step):
                sums = multiply_add(load(deltas, (j, 0)), load(deltas, (j, 0)), sums)
        for i in range(count):
            rdists[base + i] = element(sums, i)
