"""Sums of Euclidean distances between wide rows, from float64 matrix products.

|u|² + |v|² − 2u·v takes one operation a column where subtraction takes two. Here u and v are two rows minus
the first target row. A squared distance that loses digits to cancellation is redone by subtraction.
"""

import numpy as np

from ..._base.types import Array
from ...compute import blocks, simd
from ...compute.jit import HAS_AVX512, frozen, helper, kernel
from ...compute.products import ROWS, multiply
from ...compute.simd import ALL, WIDTH, first_bit, load, multiply_add, select, splat, store, total
from ...compute.stack import on_stack
from .panel_sums import Arrays
from .panels import empty_panels, fill_panels, mask_between, panel_count

COLUMNS = 32  # From this width, products save more time than centring the rows takes.
GROUP_ROWS, _GROUP_VALUES = 128, 25_000  # In a smaller group, Python's overhead outweighs the saving.
CANCELLED = 1e-3  # A squared distance under this share of |u|² + |v|² has lost three digits.
_CACHED_VALUES = 40_000  # This many values of the targets are packed at once, and stay in the L2 cache.
_TARGET_VALUES = 2**21  # One call of the kernel visits this many values of the targets.
_new_tile = on_stack(ROWS, WIDTH)


def pay(width: int, sizes: Array) -> bool:
    """Return whether matrix products are the quicker way to sum distances to groups of these sizes."""
    return bool(width >= COLUMNS and sizes.mean() >= max(GROUP_ROWS, _GROUP_VALUES / width))


def sums_between(
    a: Array, queries: Array, b: Array, targets: Array, *, is_triangle: bool = False
) -> tuple[Array, Array]:
    """Return the distances between ``a[queries]`` and ``b[targets]``, summed by query and by target.

    With ``is_triangle``, the queries are the first targets and each pair is computed once, so a query's
    total is its sum as a query plus its sum as a target.
    """
    a, b, width = frozen(a), frozen(b), a.shape[1]
    origin, forth, back = b[targets[0]], np.zeros(len(queries)), np.zeros(len(targets) + WIDTH)
    us, u_squares = np.empty((len(queries) + ROWS, width)), np.empty(len(queries))
    us[len(queries) :] = 0.0
    fill_offsets(a, queries, origin, 1.0, us, u_squares)
    at_once = WIDTH * min(max(1, _CACHED_VALUES // (WIDTH * width)), panel_count(len(targets)))
    scratch = np.zeros((WIDTH, width)), empty_panels(at_once, width), np.zeros(at_once)
    for low, high in blocks.spans(len(targets), max(1, _TARGET_VALUES // width // at_once) * at_once):
        blocks.checkpoint()
        down, across = (a, queries, u_squares, forth), (b, targets[low:high], back[low:])
        _add_sums(origin, us, down, across, -low if is_triangle else -len(queries), scratch)
    return forth, back[: len(targets)]


@kernel
def fill_offsets(
    rows: Array, chosen: Array, origin: Array, scale: float, offsets: Array, squares: Array
) -> None:
    """Set ``offsets`` to (rows[chosen] − origin) × scale, and ``squares`` to their squared lengths."""
    width = len(origin)
    whole = width - width % WIDTH
    for i in range(len(chosen)):
        wide = splat(0.0)
        for j in range(0, whole, WIDTH):
            deltas = (load(rows, (chosen[i], j)) - load(origin, (j,))) * splat(scale)
            store(offsets, (i, j), deltas)
            wide = multiply_add(deltas, deltas, wide)
        square = total(wide)
        for j in range(whole, width):
            offsets[i, j] = delta = (rows[chosen[i], j] - origin[j]) * scale
            square += delta * delta
        squares[i] = square


@helper
def _squared_distance(a: Array, b: Array) -> float:
    whole, wide = len(a) - len(a) % WIDTH, splat(0.0)
    for j in range(0, whole, WIDTH):
        deltas = load(a, (j,)) - load(b, (j,))
        wide = multiply_add(deltas, deltas, wide)
    square = total(wide)
    for j in range(whole, len(a)):
        square += (a[j] - b[j]) * (a[j] - b[j])
    return square


@kernel
def _add_sums(origin: Array, us: Array, down: Arrays, across: Arrays, own: int, scratch: Arrays) -> None:
    """Add the distance from each query i to each target after ``own + i`` to the sums of both rows."""
    (a, queries, u_squares, forth), (b, targets, back), (vs, panels, v_squares) = down, across, scratch
    products, running = _new_tile(), _new_tile()
    for low in range(0, len(targets), len(v_squares)):
        some = targets[low : low + len(v_squares)]
        for place in range(0, len(some), WIDTH):
            fill_offsets(b, some[place : place + WIDTH], origin, 1.0, vs, v_squares[place:])
            fill_panels(vs, panels[place // WIDTH :][:1])
        for row in range(0, min(len(queries), low + len(some) - own - 1), ROWS):
            count, first = min(ROWS, len(queries) - row), own + row + 1 - low
            for i in range(ROWS):
                store(running, (i, 0), splat(0.0))
            for place in range(max(first, 0) // WIDTH * WIDTH, len(some), WIDTH):
                multiply(us[row:], panels[place // WIDTH], products)
                for i in range(count):
                    terms, real = splat(u_squares[row + i]) + load(v_squares, (place,)), ALL
                    rdists = multiply_add(splat(-2.0), load(products, (i, 0)), terms)
                    if place < first + i or place + WIDTH > len(some):
                        real = mask_between(0, first + i - place, len(some) - place)
                        rdists = select(real, rdists, splat(0.0))
                    lost = real & (rdists < terms * splat(CANCELLED))
                    while lost:
                        rdist = _squared_distance(a[queries[row + i]], b[some[place + first_bit(lost)]])
                        rdists = select(lost & -lost, splat(rdist), rdists)
                        lost &= lost - 1
                    lengths = simd.other_root(rdists) if HAS_AVX512 else simd.root(rdists)
                    store(running, (i, 0), load(running, (i, 0)) + lengths)
                    store(back, (low + place,), load(back, (low + place,)) + lengths)
            for i in range(count):
                forth[row + i] += total(load(running, (i, 0)))
