"""Dense rows packed for vector arithmetic, and the distances between such packs.

A panel is sixteen rows stored column by column, so ``panels[p, j]`` holds column j of rows 16p to
16p + 15. Keys come from direct subtraction, which never cancels and gives a pair the same bits
wherever it is met.

A *key* is a cheap rising function of distance, such as its square. A *norm* says how differences
add up to a key, and a *link* turns a key into the distance. Kernels take both as a ``choice``.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._base.types import Array
from ...compute.jit import HAS_AVX512, Choice, frozen, helper, kernel
from ...compute.simd import (
    ALL,
    WIDTH,
    absolute,
    element,
    greater,
    lesser,
    load,
    multiply_add,
    root,
    select,
    splat,
    store,
)
from ...compute.stack import on_stack

# Norms. FUSED_SQUARES rounds once per column and is faster; SQUARES gives the textbook bits.
SQUARES, FUSED_SQUARES, ABSOLUTES, LARGEST = range(4)
# Links. HALF gives cosine distance and ARC the great-circle angle, both from a squared chord.
SAME, ROOT, HALF, ARC = range(4)
# Rows of unit length are rounded, so a smaller key, an angle of 1e-14, is between parallel rows.
PARALLEL = 1e-28

# Taylor terms of asin(x) / x in x², highest first. At x = 0.5 the next is under 1e-17.
_ARCSINE = tuple(math.comb(2 * i, i) / (4**i * (2 * i + 1)) for i in reversed(range(24)))

new_tile = on_stack(WIDTH, WIDTH)


def panel_count(n_rows: int) -> int:
    return -(-n_rows // WIDTH)


def empty_panels(n_rows: int, n_columns: int) -> Array:
    """Uninitialised panels that start on a cache line."""
    size = panel_count(n_rows) * n_columns * WIDTH
    memory = np.empty(size + 8)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + size].reshape(-1, n_columns, WIDTH)


def pack(rows: Array, out: Array | None = None) -> Array:
    """Rows as panels. Spare elements repeat the last row."""
    panels = empty_panels(*rows.shape) if out is None else out
    fill_panels(frozen(rows), panels)
    return panels


def unpack(panels: Array) -> Array:
    """Panels as rows, with the spare ones."""
    return panels.transpose(0, 2, 1).reshape(-1, panels.shape[1])


def padded(values: Array, fill: float) -> Array:
    """One float64 a row, filled out to whole panels."""
    out = np.full(panel_count(len(values)) * WIDTH, fill, dtype=np.float64)
    out[: len(values)] = values
    return out


@kernel
def fill_panels(rows: Array, panels: Array) -> None:
    last = len(rows) - 1
    for row in range(0, len(panels) * WIDTH, 4):
        a, b, c, d = min(row, last), min(row + 1, last), min(row + 2, last), min(row + 3, last)
        panel, i = panels[row // WIDTH], row % WIDTH
        for j in range(rows.shape[1]):
            panel[j, i], panel[j, i + 1] = rows[a, j], rows[b, j]
            panel[j, i + 2], panel[j, i + 3] = rows[c, j], rows[d, j]


@helper
def mask_between(panel: int, start: int, stop: int) -> int:
    """The mask of the panel's elements whose rows lie in [start, stop)."""
    low = min(max(start - panel * WIDTH, 0), WIDTH)
    high = min(max(stop - panel * WIDTH, 0), WIDTH)
    return (ALL << low) & ((1 << high) - 1)


@helper
def _add_square(rdist: Any, a: Any, b: Any) -> Any:
    return rdist + (a - b) * (a - b)


@helper
def _fuse_square(rdist: Any, a: Any, b: Any) -> Any:
    return multiply_add(a - b, a - b, rdist)


@helper
def _add_absolute(rdist: Any, a: Any, b: Any) -> Any:
    return rdist + absolute(a - b)


@helper
def _keep_largest(rdist: Any, a: Any, b: Any) -> Any:
    return greater(rdist, absolute(a - b))


@helper
def add_gap(rdist: Any, gap: Any, norm: Choice) -> Any:
    """The keys with one more column's differences."""
    zero = splat(0.0)
    if len(norm) == SQUARES:
        return _add_square(rdist, gap, zero)
    if len(norm) == FUSED_SQUARES:
        return _fuse_square(rdist, gap, zero)
    return _add_absolute(rdist, gap, zero) if len(norm) == ABSOLUTES else _keep_largest(rdist, gap, zero)


@helper
def one_row_rdists(a: Array, row: int, b: Array, b_panel: int) -> Any:
    """Keys under FUSED_SQUARES from one row of ``a`` to every row of a panel."""
    rdists = splat(0.0)
    for j in range(a.shape[1]):
        rdists = _fuse_square(rdists, load(b, (b_panel, j, 0)), splat(a[row // WIDTH, j, row % WIDTH]))
    return rdists


def _two_rows(add: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    @helper
    def two(a: Array, a_panel: int, row: int, b: Array, b_panel: int) -> Any:
        k0 = k1 = splat(0.0)
        for j in range(a.shape[1]):
            column = load(b, (b_panel, j, 0))
            k0 = add(k0, column, splat(a[a_panel, j, row]))
            k1 = add(k1, column, splat(a[a_panel, j, row + 1]))
        return k0, k1

    return two


def _four_rows(add: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """Several sums at once hide the adder's latency and share each load, as long as they fit in registers."""

    @helper
    def all_at_once(a: Array, a_panel: int, row: int, b: Array, b_panel: int) -> Any:
        k0 = k1 = k2 = k3 = splat(0.0)
        for j in range(a.shape[1]):
            column = load(b, (b_panel, j, 0))
            k0 = add(k0, column, splat(a[a_panel, j, row]))
            k1 = add(k1, column, splat(a[a_panel, j, row + 1]))
            k2 = add(k2, column, splat(a[a_panel, j, row + 2]))
            k3 = add(k3, column, splat(a[a_panel, j, row + 3]))
        return k0, k1, k2, k3

    two = _two_rows(add)

    @helper
    def two_by_two(a: Array, a_panel: int, row: int, b: Array, b_panel: int) -> Any:
        return two(a, a_panel, row, b, b_panel) + two(a, a_panel, row + 2, b, b_panel)

    return all_at_once if HAS_AVX512 else two_by_two


_squares, _fused_squares = _four_rows(_add_square), _four_rows(_fuse_square)
_absolutes, _largest = _four_rows(_add_absolute), _four_rows(_keep_largest)
two_fused_rdists = _two_rows(_fuse_square)


@helper
def four_rdists(a: Array, a_panel: int, row: int, b: Array, b_panel: int, norm: Choice) -> Any:
    """Keys from four rows of one panel, starting at element ``row``, to every row of another."""
    if len(norm) == SQUARES:
        return _squares(a, a_panel, row, b, b_panel)
    if len(norm) == FUSED_SQUARES:
        return _fused_squares(a, a_panel, row, b, b_panel)
    if len(norm) == ABSOLUTES:
        return _absolutes(a, a_panel, row, b, b_panel)
    return _largest(a, a_panel, row, b, b_panel)


@helper
def fill_tile(a: Array, a_panel: int, b: Array, b_panel: int, norm: Choice, tile: Array) -> None:
    """Set ``tile[i, j]`` to the key from row i of one panel to row j of another."""
    for row in range(0, WIDTH, 4):
        k0, k1, k2, k3 = four_rdists(a, a_panel, row, b, b_panel, norm)
        store(tile, (row, 0), k0)
        store(tile, (row + 1, 0), k1)
        store(tile, (row + 2, 0), k2)
        store(tile, (row + 3, 0), k3)


@helper
def _arc(squared_chord: Any) -> Any:
    one, half = splat(1.0), splat(0.5)
    sine = lesser(root(squared_chord) * half, one)
    wide = half < sine  # there asin(x) = π/2 − 2·asin(√((1 − x) / 2)), and the series converges again
    x = select(wide, root((one - sine) * half), sine) if wide else sine
    square, series = x * x, splat(0.0)
    for term in _ARCSINE:
        series = multiply_add(series, square, splat(term))
    angle = splat(2.0) * x * series
    return select(wide, splat(math.pi) - angle - angle, angle)


@helper
def linked(rdists: Any, link: Choice) -> Any:
    """The distances for these keys."""
    if len(link) == ROOT:
        return root(rdists)
    if len(link) == ARC:
        return _arc(rdists)
    if len(link) == HALF:
        return select(rdists < splat(PARALLEL), splat(0.0), rdists * splat(0.5))
    return rdists


@kernel
def fill_rdists(a: Array, b: Array, start: int, norm: Choice, out: Array) -> None:
    """Set ``out[i, j]`` to the key from row i of ``a`` to row ``start + j`` of ``b``."""
    n_rows, n_columns = out.shape
    for b_panel in range(start // WIDTH, (start + n_columns + WIDTH - 1) // WIDTH):
        column = b_panel * WIDTH - start
        for row in range(0, n_rows, 4):
            rdists = four_rdists(a, row // WIDTH, row % WIDTH, b, b_panel, norm)
            for i in range(min(4, n_rows - row)):
                if 0 <= column <= n_columns - WIDTH:
                    store(out, (row + i, column), rdists[i])
                else:
                    for j in range(max(0, -column), min(WIDTH, n_columns - column)):
                        out[row + i, column + j] = element(rdists[i], j)
