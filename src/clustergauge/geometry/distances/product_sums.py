"""Sums of Euclidean distances between wide rows, from float64 matrix products.

|u|² + |v|² − 2u·v takes one operation a column where subtraction takes two. The offsets u and v are from one
of the targets, and a key that cancels is found again by subtraction.
"""

import numpy as np

from ..._base.types import Array
from ...compute import blocks, products
from ...compute.jit import HAS_AVX512, frozen, helper, kernel
from ...compute.simd import (
    ALL,
    WIDTH,
    first_bit,
    load,
    multiply_add,
    other_root,
    root,
    select,
    splat,
    store,
    total,
)
from .panels import mask_between

COLUMNS = 48  # from this width, products repay their centring
GROUP_ROWS = 128  # and from this many rows in a group, its step of Python
CANCELLED = 1e-3  # a key this small beside its terms has lost three digits
_SIDE, _SIDE_ON_THE_DIAGONAL = 256, 64  # of a tile, which stays in the L2 cache
_TARGET_VALUES = 2**21  # that one call of the kernel visits


def sums_between(
    a: Array, queries: Array, b: Array, targets: Array, *, is_triangle: bool = False
) -> tuple[Array, Array]:
    """The distances between ``a[queries]`` and ``b[targets]``, summed for each query and for each target.

    In a triangle the queries are the first of the targets, and a query's whole sum is that of both its sums.
    """
    a, b, width = frozen(a), frozen(b), a.shape[1]
    origin, forth, back = b[targets[0]], np.zeros(len(queries)), np.zeros(len(targets) + WIDTH)
    us, u_squares = np.empty((len(queries), width)), np.empty(len(queries))
    room = np.empty((min(len(targets), _SIDE), width)), np.zeros(_SIDE), np.zeros((_SIDE, _SIDE))
    fill_offsets(a, queries, origin, 1.0, us, u_squares)
    with products.routine("dgemm") as gemm:
        for low, high in blocks.spans(len(targets), max(1, _TARGET_VALUES // width // _SIDE) * _SIDE):
            blocks.checkpoint()
            down, across = (a, queries, u_squares, forth), (b, targets[low:high], back[low:])
            _add_sums(gemm, origin, us, down, across, -low if is_triangle else -len(queries), room)
    return forth, back[: len(targets)]


@kernel
def fill_offsets(
    rows: Array, chosen: Array, origin: Array, scale: float, offsets: Array, squares: Array
) -> None:
    """The chosen rows' scaled offsets, rounded if that array is of float32, and their squared lengths."""
    width = len(origin)
    whole = width - width % WIDTH
    for i in range(len(chosen)):
        wide = splat(0.0)
        for j in range(0, whole, WIDTH):
            gaps = (load(rows, (chosen[i], j)) - load(origin, (j,))) * splat(scale)
            store(offsets, (i, j), gaps)
            wide = multiply_add(gaps, gaps, wide)
        square = total(wide)
        for j in range(whole, width):
            offsets[i, j] = gap = (rows[chosen[i], j] - origin[j]) * scale
            square += gap * gap
        squares[i] = square


@helper
def _subtracted(a: Array, b: Array) -> float:
    whole, wide = len(a) - len(a) % WIDTH, splat(0.0)
    for j in range(0, whole, WIDTH):
        gaps = load(a, (j,)) - load(b, (j,))
        wide = multiply_add(gaps, gaps, wide)
    square = total(wide)
    for j in range(whole, len(a)):
        square += (a[j] - b[j]) * (a[j] - b[j])
    return square


@helper
def _add_lengths(tile: Array, down: tuple[Array, ...], across: tuple[Array, ...], own: int) -> None:
    """Each side is all rows, the chosen ones, their squares and their sums."""
    (a, queries, u_squares, forth), (b, targets, v_squares, back) = down, across
    for i in range(len(queries)):
        running, first = splat(0.0), max(own + i + 1, 0)
        for place in range(first - first % WIDTH, len(targets), WIDTH):
            terms, real = splat(u_squares[i]) + load(v_squares, (place,)), ALL
            keys = multiply_add(splat(-2.0), load(tile, (i, place)), terms)
            if place < first or place + WIDTH > len(targets):
                real = mask_between(0, first - place, len(targets) - place)
                keys = select(real, keys, splat(0.0))
            lost = real & (keys < terms * splat(CANCELLED))
            while lost:
                key = _subtracted(a[queries[i]], b[targets[place + first_bit(lost)]])
                keys = select(lost & -lost, splat(key), keys)
                lost &= lost - 1
            lengths = other_root(keys) if HAS_AVX512 else root(keys)
            running = running + lengths
            store(back, (place,), load(back, (place,)) + lengths)
        forth[i] += total(running)


@kernel
def _add_sums(
    gemm: int,
    origin: Array,
    us: Array,
    down: tuple[Array, ...],
    across: tuple[Array, ...],
    own: int,
    room: tuple[Array, ...],
) -> None:
    """Query i takes the targets after ``own + i``."""
    (a, queries, u_squares, forth), (b, targets, back), (vs, v_squares, tile) = down, across, room
    for low in range(0, len(targets), _SIDE):
        some, start = targets[low : low + _SIDE], 0
        fill_offsets(b, some, origin, 1.0, vs, v_squares)
        while start < len(queries) and own + start - low < len(some):
            skip = max(own + start - low, 0)
            stop = start + (_SIDE if own + start < low else _SIDE_ON_THE_DIAGONAL)
            products.multiply(gemm, us[start:stop], vs[skip : len(some)], tile)
            rows = a, queries[start:stop], u_squares[start:], forth[start:]
            columns = b, some[skip:], v_squares[skip:], back[low + skip :]
            _add_lengths(tile, rows, columns, own + start - low - skip)
            start = stop
