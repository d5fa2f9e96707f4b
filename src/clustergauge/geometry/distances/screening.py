"""Squared distances between wide rows, exact only where the caller needs them to be.

A float32 matrix product gives every squared distance to within a proven margin, several times faster than
subtraction. One whose margin touches the caller's window is computed again in full, so every decision is
the one that exact distances would give.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute import blas
from ...compute.jit import helper, kernel
from ...compute.simd import ALL, WIDTH, load, multiply_add, select, splat, store
from .panels import one_row_rdists, panel_count

COLUMNS = 64  # For narrower rows, the conversion to float32 costs more than it saves.
_UNDERFLOW, _OVERFLOW = 1e-30, 1e37  # Outside this range, float32 loses more than its rounding.
FEWEST_ROWS = 1025
_NO_GROUPS = np.empty(0)


class Window(NamedTuple):
    """The squared distances that must be exact: for query i, those from ``low`` to ``high[i]``.

    Any other is only sure to lie on the correct side of that range.
    """

    high: Array
    low: float = -np.inf
    # If these are given (the targets' padded to whole panels), no pair within a group needs to be exact.
    query_groups: Array = _NO_GROUPS
    target_groups: Array = _NO_GROUPS


def pays(n_rows: int, width: int) -> bool:
    """Return whether screening is quicker than exact Euclidean distances, for data of this shape."""
    return width >= COLUMNS and n_rows >= FEWEST_ROWS


def screened_rdists(queries: Array, targets: Array, start: int, stop: int, window: Window) -> Array:
    """Return squared distances from panels of queries to targets [start, stop), exact within the window."""
    first, origin = start // WIDTH, queries[0, :, 0].copy()
    targets = targets[first : panel_count(stop)]
    (us, u_squares), (vs, v_squares) = _as_float32(queries, origin), _as_float32(targets, origin)
    with blas.one_thread(), np.errstate(all="ignore"):
        products = us[:, : len(window.high)].T @ vs[:, : len(v_squares)]
    tile, unsure = np.empty(products.shape), np.empty((len(products), len(targets)), bool)
    window = window._replace(target_groups=window.target_groups[first * WIDTH :])
    _estimate(products, u_squares, v_squares, len(origin), window, tile, unsure)
    _make_exact(queries, targets, unsure, tile)
    return np.ascontiguousarray(tile[:, start - first * WIDTH : stop - first * WIDTH])


def _as_float32(panels: Array, origin: Array) -> tuple[Array, Array]:
    """Return the rows' offsets from ``origin`` as a transposed float32 matrix, and their squared lengths."""
    # An odd number of cache lines between columns keeps them from evicting each other.
    columns = np.empty((panels.shape[1], (len(panels) | 1) * WIDTH), np.float32)
    squares = np.empty(len(panels) * WIDTH)
    _fill_float32(panels, origin, columns, squares)
    return columns, squares


@kernel
def _fill_float32(panels: Array, origin: Array, columns: Array, squares: Array) -> None:
    for panel in range(len(panels)):
        square = splat(0.0)
        for j in range(panels.shape[1]):
            offsets = load(panels, (panel, j, 0)) - splat(origin[j])
            store(columns, (j, panel * WIDTH), offsets)
            square = multiply_add(offsets, offsets, square)
        store(squares, (panel * WIDTH,), square)


@helper
def bracket(products: Any, terms: Any, width: int) -> tuple[Any, Any]:
    """Return lower and upper bounds on |u − v|², from float32 ``products`` u·v and ``terms`` |u|² + |v|²."""
    # In any order of summing, 2u·v errs by about (d + 2) 2⁻²⁴ (|u|² + |v|²) at most. This is twice that.
    margin = multiply_add(terms, splat((width + 8) * 2.0**-23), splat(_UNDERFLOW))
    rdists, in_range = multiply_add(splat(-2.0), products, terms), terms < splat(_OVERFLOW)
    if in_range == ALL:
        return rdists - margin, rdists + margin
    return select(in_range, rdists - margin, splat(0.0)), select(in_range, rdists + margin, splat(np.inf))


@kernel
def _estimate(
    dots: Array, u_squares: Array, v_squares: Array, width: int, window: Window, tile: Array, unsure: Array
) -> None:
    """Fill ``tile`` with lower bounds. Set ``unsure[i, p]`` if query i and panel p may need exact values."""
    high, low, query_groups, target_groups = window
    for i in range(len(tile)):
        for place in range(0, tile.shape[1], WIDTH):
            terms = splat(u_squares[i]) + load(v_squares, (place,))
            rdists, most = bracket(load(dots, (i, place)), terms, width)
            settled = (splat(high[i]) < rdists) | (most < splat(low))
            if len(query_groups):
                settled |= splat(query_groups[i]) == load(target_groups, (place,))
            unsure[i, place // WIDTH] = settled != ALL
            store(tile, (i, place), rdists)


@kernel
def _make_exact(queries: Array, targets: Array, unsure: Array, tile: Array) -> None:
    for panel in range(len(targets)):
        for i in range(len(tile)):
            if unsure[i, panel]:
                store(tile, (i, panel * WIDTH), one_row_rdists(queries, i, targets, panel))
