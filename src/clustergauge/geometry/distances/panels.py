"""Dense rows packed for vector arithmetic, and the reduced distances between them.

A panel is sixteen rows stored column by column, so ``panels[p, j]`` holds column j of rows 16p to
16p + 15. Distances come from direct subtraction, which never cancels and always gives a pair the same bits.

A *norm* says how differences add up to a reduced distance (rdist), such as the squared distance, and a
*link* turns an rdist into the distance. Kernels take both as a ``choice``.
"""

import math
from typing import Any

import numpy as np

from ..._base.types import Array
from ...compute import simd
from ...compute.jit import HAS_AVX512, Choice, choice, frozen, helper, kernel
from ...compute.simd import ALL, WIDTH, load, multiply_add, root, select, splat, store
from ...compute.stack import on_stack

# These are the norms. FUSED_SQUARES rounds once per column and is faster; SQUARES matches scikit-learn.
SQUARES, FUSED_SQUARES, ABSOLUTES, LARGEST = range(4)
# These are the links. HALF gives cosine distance and ARC the great-circle angle, both from a squared chord.
SAME, ROOT, HALF, ARC = range(4)
# Unit rows are rounded, so rows with a smaller rdist than this (an angle of 1e-14) count as parallel.
PARALLEL = 1e-28
_FUSED = choice(FUSED_SQUARES)

# These are the Taylor coefficients of asin(x) / x in x², highest first. At x = 0.5 the error is under 1e-17.
_ARCSINE = tuple(math.comb(2 * i, i) / (4**i * (2 * i + 1)) for i in reversed(range(24)))

new_tile = on_stack(WIDTH, WIDTH)


def panel_count(n_rows: int) -> int:
    return -(-n_rows // WIDTH)


def empty_panels(n_rows: int, n_columns: int) -> Array:
    """Return uninitialised panels that start on a cache line."""
    size = panel_count(n_rows) * n_columns * WIDTH
    memory = np.empty(size + 8)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + size].reshape(-1, n_columns, WIDTH)


def pack(rows: Array, out: Array | None = None) -> Array:
    """Return the rows as panels. The last panel is padded with copies of the last row."""
    panels = empty_panels(*rows.shape) if out is None else out
    fill_panels(frozen(rows), panels)
    return panels


def unpack(panels: Array) -> Array:
    """Return panels as a matrix of rows, including the padding of the last panel."""
    return panels.transpose(0, 2, 1).reshape(-1, panels.shape[1])


def padded(values: Array, fill: float) -> Array:
    """Return one value for each row as float64, padded with ``fill`` to a whole number of panels."""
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
    """Return a bit mask of the panel's elements whose row numbers lie in [start, stop)."""
    low = min(max(start - panel * WIDTH, 0), WIDTH)
    high = min(max(stop - panel * WIDTH, 0), WIDTH)
    return (ALL << low) & ((1 << high) - 1)


@helper
def add_column(rdists: Any, differences: Any, norm: Choice) -> Any:
    """Return a vector of reduced distances, updated with the differences in one more column."""
    if len(norm) == SQUARES:
        return rdists + differences * differences
    if len(norm) == FUSED_SQUARES:
        return multiply_add(differences, differences, rdists)
    sizes = simd.absolute(differences)
    return rdists + sizes if len(norm) == ABSOLUTES else simd.greater(rdists, sizes)


@helper
def one_row_rdists(a: Array, row: int, b: Array, b_panel: int) -> Any:
    """Return the squared distances, under FUSED_SQUARES, from one row of ``a`` to a panel of ``b``."""
    rdists = splat(0.0)
    for j in range(a.shape[1]):
        rdists = add_column(rdists, load(b, (b_panel, j, 0)) - splat(a[row // WIDTH, j, row % WIDTH]), _FUSED)
    return rdists


@helper
def _two_rdists(a: Array, a_panel: int, row: int, b: Array, b_panel: int, norm: Choice) -> Any:
    r0 = r1 = splat(0.0)
    for j in range(a.shape[1]):
        column = load(b, (b_panel, j, 0))
        r0 = add_column(r0, column - splat(a[a_panel, j, row]), norm)
        r1 = add_column(r1, column - splat(a[a_panel, j, row + 1]), norm)
    return r0, r1


@helper
def two_fused_rdists(a: Array, a_panel: int, row: int, b: Array, b_panel: int) -> Any:
    """Return the squared distances from two consecutive rows of a panel of ``a`` to a panel of ``b``."""
    return _two_rdists(a, a_panel, row, b, b_panel, _FUSED)


@helper
def four_rdists(a: Array, a_panel: int, row: int, b: Array, b_panel: int, norm: Choice) -> Any:
    """Return the reduced distances from four consecutive rows of a panel of ``a`` to a panel of ``b``."""
    # Four sums at once hide the adder's latency and share each load, but only AVX-512 has the registers.
    if not HAS_AVX512:
        first = _two_rdists(a, a_panel, row, b, b_panel, norm)
        return first + _two_rdists(a, a_panel, row + 2, b, b_panel, norm)
    r0 = r1 = r2 = r3 = splat(0.0)
    for j in range(a.shape[1]):
        column = load(b, (b_panel, j, 0))
        r0 = add_column(r0, column - splat(a[a_panel, j, row]), norm)
        r1 = add_column(r1, column - splat(a[a_panel, j, row + 1]), norm)
        r2 = add_column(r2, column - splat(a[a_panel, j, row + 2]), norm)
        r3 = add_column(r3, column - splat(a[a_panel, j, row + 3]), norm)
    return r0, r1, r2, r3


@helper
def fill_tile(a: Array, a_panel: int, b: Array, b_panel: int, norm: Choice, tile: Array) -> None:
    """Set ``tile[i, j]`` to the reduced distance from row i of one panel to row j of another."""
    for row in range(0, WIDTH, 4):
        r0, r1, r2, r3 = four_rdists(a, a_panel, row, b, b_panel, norm)
        store(tile, (row, 0), r0)
        store(tile, (row + 1, 0), r1)
        store(tile, (row + 2, 0), r2)
        store(tile, (row + 3, 0), r3)


@helper
def _arc(squared_chord: Any) -> Any:
    """Return the angles that chords of the unit sphere span, 2·asin(chord / 2)."""
    one, half = splat(1.0), splat(0.5)
    sine = simd.lesser(root(squared_chord) * half, one)
    wide = half < sine  # There asin(x) = π/2 − 2·asin(√((1 − x) / 2)), whose series converges quickly.
    x = select(wide, root((one - sine) * half), sine) if wide else sine
    square, series = x * x, splat(0.0)
    for term in _ARCSINE:
        series = multiply_add(series, square, splat(term))
    angle = splat(2.0) * x * series
    return select(wide, splat(math.pi) - angle - angle, angle)


@helper
def linked(rdists: Any, link: Choice) -> Any:
    """Return the distances that a vector of reduced distances stands for."""
    if len(link) == ROOT:
        return root(rdists)
    if len(link) == ARC:
        return _arc(rdists)
    if len(link) == HALF:
        return select(rdists < splat(PARALLEL), splat(0.0), rdists * splat(0.5))
    return rdists


@helper
def store_clipped(out: Array, row: int, column: int, values: Any) -> None:
    """Store a vector at ``out[row, column:]``, without the elements that fall outside the row."""
    if 0 <= column <= out.shape[1] - WIDTH:
        store(out, (row, column), values)
    else:
        for j in range(max(0, -column), min(WIDTH, out.shape[1] - column)):
            out[row, column + j] = simd.element(values, j)


@kernel
def fill_rdists(a: Array, b: Array, start: int, norm: Choice, out: Array) -> None:
    """Set ``out[i, j]`` to the reduced distance from row i of ``a`` to row ``start + j`` of ``b``."""
    for b_panel in range(start // WIDTH, (start + out.shape[1] + WIDTH - 1) // WIDTH):
        for row in range(0, len(out), 4):
            rdists = four_rdists(a, row // WIDTH, row % WIDTH, b, b_panel, norm)
            for i in range(min(4, len(out) - row)):
                store_clipped(out, row + i, b_panel * WIDTH - start, rdists[i])
