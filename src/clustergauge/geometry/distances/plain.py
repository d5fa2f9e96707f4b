"""Squared distances between a few dense rows, from NumPy alone, so that a first call compiles nothing."""

from dataclasses import replace

import numpy as np

from ..._base.types import Array, Matrix
from ...compute import blas, blocks
from ...compute.jit import choice
from . import panels
from .base import Distance, Packed
from .product_sums import CANCELLED

_MOST_REDONE = 2**21  # If a tile must redo more differences, as among equal wide rows, a kernel is quicker.
_FEW_DIFFERENCES = 2**13  # Subtracting this many values is quicker than setting up a matrix product.
_SIDE = 256  # A square tile of this side stays in the L2 cache.


class PlainDistance(Distance):
    _tile_pairs = _SIDE**2

    @classmethod
    def like(cls, dense: Distance) -> "PlainDistance":
        """Return the same distance as ``dense``, computed without kernels."""
        embed = dense.embed if dense.embed.shape == "flat" else replace(dense.embed, is_plain=True)
        return replace(cls(**vars(dense)), embed=embed)

    def pack(self, raw: Matrix, ids: Array) -> Packed:
        rows = self.embed(raw)
        return Packed(rows, ids, ~rows.any(axis=1) if self.has_blanks else None)

    def _rdists(self, queries: Packed, targets: Packed, part: slice, window: object) -> Array:
        return squared_distances(queries.values, targets.values[part])


class _Products:
    """Squared distances as |u|² + |v|² − 2u·v, in one matrix product. u and v are offsets from ``b[0]``."""

    def __init__(self, a: Array, b: Array) -> None:
        self.a, self.b, width = a, b, a.shape[1]
        self.us, self.vs = np.empty((len(a), width + 2)), np.empty((len(b), width + 2))
        for rows, terms, square, one in ((a, self.us, -2, -1), (b, self.vs, -1, -2)):
            offsets = np.subtract(rows, b[0], out=terms[:, :width])
            terms[:, square], terms[:, one] = np.einsum("ij,ij->i", offsets, offsets), 1.0
        self.us[:, :width] *= -2
        self.lost_below = 2 * CANCELLED * self.vs[:, -1]  # In a pair that cancels, |u| is about |v|.

    def rdists(self, down: slice, across: slice) -> Array:
        """Return the tile from ``a[down]`` to ``b[across]``, subtracting directly where products cancel."""
        a, b, rdists = self.a[down], self.b[across], self.us[down] @ self.vs[across].T
        (lost,) = (rdists < self.lost_below[across]).ravel().nonzero()
        if len(lost) * a.shape[1] > _MOST_REDONE:
            panels.fill_rdists(panels.pack(a), panels.pack(b), 0, choice(panels.FUSED_SQUARES), rdists)
        elif len(lost):
            first, second = np.divmod(lost, len(b))
            differences = a.take(first, axis=0) - b.take(second, axis=0)
            rdists.ravel()[lost] = np.einsum("ij,ij->i", differences, differences)
        return rdists


def squared_distances(a: Array, b: Array) -> Array:
    if a.size * len(b) <= _FEW_DIFFERENCES:
        differences = a[:, None] - b
        return np.einsum("ijk,ijk->ij", differences, differences)
    with blas.one_thread():
        return _Products(a, b).rdists(slice(None), slice(None))


def sums_between(
    a: Array, queries: Array, b: Array, targets: Array, *, is_triangle: bool = False
) -> tuple[Array, Array]:
    """Return the same sums as ``product_sums.sums_between``, computed with NumPy."""
    products, forth, back = _Products(a[queries], b[targets]), np.zeros(len(queries)), np.zeros(len(targets))
    height, ones = _SIDE // 2 if is_triangle else _SIDE, np.ones(2 * _SIDE)
    with blas.one_thread():
        for start, stop in blocks.spans(len(queries), height):
            blocks.checkpoint()
            for low, high in blocks.spans(len(targets), _SIDE**2 // height, start if is_triangle else 0):
                tile = products.rdists(slice(start, stop), slice(low, high))
                np.sqrt(tile, out=tile)
                forth[start:stop] += tile @ ones[: high - low]
                # A square on the diagonal holds each pair twice, so ``forth`` already has both directions.
                skip = stop - start if is_triangle and low == start else 0
                back[low + skip : high] += ones[: stop - start] @ tile[:, skip:]
    return forth, back
