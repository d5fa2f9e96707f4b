"""Sums of distances between panels, with no distance ever stored."""

from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...compute.jit import HAS_AVX512, helper, kernel
from ...compute.simd import WIDTH, load, multiply_add, other_root, root, select, splat, store, total
from .panels import (
    FUSED_SQUARES,
    ROOT,
    empty_panels,
    four_keys,
    four_products,
    linked,
    mask_between,
    two_fused_keys,
)

_CACHED_VALUES = 2**15  # targets are swept in chunks of this many values, which stay in the L2 cache
_PRODUCT_COLUMNS = 48  # from this width, dot products repay their centring
_CANCELLED = 1e-3  # a key this small beside its terms has lost three digits


APART = -(2**62)


class Span(NamedTuple):
    """Which targets to measure to."""

    start: int
    stop: int
    own: int  # where the queries start among them, so that each takes only those after it; else APART


def by_products(panels: Array, how: tuple[int, int]) -> bool:
    """Whether ``add_sums_by_products`` can stand in for ``add_sums``, and is faster."""
    return how == (FUSED_SQUARES, ROOT) and panels.shape[1] >= _PRODUCT_COLUMNS


@helper
def _first_panel(span: Span, row: int) -> int:
    return max(span.start, span.own + row + 1) // WIDTH


@helper
def _only_real(keys: Any, panel: int, span: Span, row: int, n_rows: int) -> Any:
    """Zero the keys to targets outside the span, and from queries past the last."""
    if row + 4 <= n_rows and max(span.start, span.own + row + 4) <= panel * WIDTH <= span.stop - WIDTH:
        return keys
    return (
        _only_inside(keys[0], panel, span, row, n_rows),
        _only_inside(keys[1], panel, span, row + 1, n_rows),
        _only_inside(keys[2], panel, span, row + 2, n_rows),
        _only_inside(keys[3], panel, span, row + 3, n_rows),
    )


@helper
def _only_inside(keys: Any, panel: int, span: Span, row: int, n_rows: int) -> Any:
    inside = mask_between(panel, max(span.start, span.own + row + 1), span.stop)
    return select(inside if row < n_rows else 0, keys, splat(0.0))


@helper
def _tally(running: Any, lengths: Any, back: Array, place: int) -> Any:
    d0, d1, d2, d3 = lengths
    if len(back):
        store(back, (place,), load(back, (place,)) + ((d0 + d1) + (d2 + d3)))
    return running[0] + d0, running[1] + d1, running[2] + d2, running[3] + d3


@helper
def _settle(running: Any, sums: Array, row: int) -> None:
    totals = total(running[0]), total(running[1]), total(running[2]), total(running[3])
    for i in range(min(4, len(sums) - row)):
        sums[row + i] += totals[i]


@helper
def _add_two_rows(
    queries: Array, row: int, targets: Array, run: tuple[int, int], first: int, sums: Array, back: Array
) -> None:
    """Euclidean sums over a run of whole panels, in a loop lean enough for sixteen 256-bit registers."""
    sum0 = sum1 = splat(0.0)
    for panel in range(run[0], run[1]):
        k0, k1 = two_fused_keys(queries, row // WIDTH, row % WIDTH, targets, panel)
        d0, d1 = root(k0), root(k1)
        sum0, sum1 = sum0 + d0, sum1 + d1
        if len(back):
            place = (panel - first) * WIDTH
            store(back, (place,), load(back, (place,)) + (d0 + d1))
    sums[row] += total(sum0)
    sums[row + 1] += total(sum1)


@kernel
def add_sums(
    queries: Array, targets: Array, span: Span, how: tuple[int, int], sums: Array, back: Array
) -> None:
    """Add to ``sums[i]`` the distances from query i to the target rows in ``span``.

    ``how`` is the norm and the link. Unless it is empty, ``back`` gets the same distances summed
    the other way, one an element from the span's first panel on, so that a pair is computed only once.
    """
    (norm, link), zero = how, splat(0.0)
    first, last = span.start // WIDTH, (span.stop + WIDTH - 1) // WIDTH
    step = max(2, _CACHED_VALUES // (WIDTH * targets.shape[1]))
    for chunk in range(first, last, step):
        for row in range(0, len(sums), 4):
            running, run = (zero, zero, zero, zero), (0, 0)
            if not HAS_AVX512 and norm == FUSED_SQUARES and link == ROOT and row + 4 <= len(sums):
                whole_from = (max(span.start, span.own + row + 4) + WIDTH - 1) // WIDTH
                run = max(chunk, whole_from), min(chunk + step, span.stop // WIDTH)
                for pair in range(row, row + 4, 2):
                    _add_two_rows(queries, pair, targets, run, first, sums, back)
            for panel in range(max(chunk, _first_panel(span, row)), min(chunk + step, last)):
                if run[0] <= panel < run[1]:
                    continue
                keys = four_keys(queries, row // WIDTH, row % WIDTH, targets, panel, norm)
                k0, k1, k2, k3 = _only_real(keys, panel, span, row, len(sums))
                if link == ROOT:  # in few columns the divider alone would set the pace
                    lengths = root(k0), other_root(k1), other_root(k2), other_root(k3)
                else:
                    lengths = linked(k0, link), linked(k1, link), linked(k2, link), linked(k3, link)
                running = _tally(running, lengths, back, (panel - first) * WIDTH)
            _settle(running, sums, row)


@helper
def _centre(panels: Array, first: int, count: int, origin: Array, out: Array, squares: Array) -> None:
    for panel in range(count):
        square = splat(0.0)
        for j in range(panels.shape[1]):
            offsets = load(panels, (first + panel, j, 0)) - splat(origin[j])
            store(out, (panel, j, 0), offsets)
            square = multiply_add(offsets, offsets, square)
        store(squares, (panel * WIDTH,), square)


@helper
def _from_products(products: Any, square: float, squares: Any) -> Any:
    """The keys, and the bits of those that cancelled."""
    terms = splat(square) + squares
    keys = multiply_add(splat(-2.0), products, terms)
    return keys, keys < terms * splat(_CANCELLED)


@kernel
def add_sums_by_products(
    queries: Array, targets: Array, span: Span, how: tuple[int, int], sums: Array, back: Array
) -> None:
    """``add_sums`` as |u|² + |v|² − 2u·v, which takes one operation a column where subtraction takes two.

    Offsets u and v are taken from the first target, and keys that cancel are computed again directly.
    """
    if span.start == span.stop:
        return
    first, last, width = span.start // WIDTH, (span.stop + WIDTH - 1) // WIDTH, targets.shape[1]
    step, count = max(2, _CACHED_VALUES // (WIDTH * width)), (len(sums) + WIDTH - 1) // WIDTH
    origin, zero = targets[first, :, span.start % WIDTH], splat(0.0)
    us, u_squares = np.empty((count * WIDTH // 4, width, 4)), np.empty(count * WIDTH)
    vs, v_squares = empty_panels(step * WIDTH, width), np.empty(step * WIDTH)
    for panel in range(count):  # four queries side by side fit the L1 cache, where a whole panel may not
        _centre(queries, panel, 1, origin, vs, u_squares[panel * WIDTH :])
        for j in range(width):
            for i in range(WIDTH):
                us[panel * (WIDTH // 4) + i // 4, j, i % 4] = vs[0, j, i]
    for chunk in range(first, last, step):
        _centre(targets, chunk, min(step, last - chunk), origin, vs, v_squares)
        for row in range(0, len(sums), 4):
            running = zero, zero, zero, zero
            for panel in range(max(chunk, _first_panel(span, row)), min(chunk + step, last)):
                products = four_products(us, row // 4, 0, vs, panel - chunk)
                squares = load(v_squares, ((panel - chunk) * WIDTH,))
                k0, lost0 = _from_products(products[0], u_squares[row], squares)
                k1, lost1 = _from_products(products[1], u_squares[row + 1], squares)
                k2, lost2 = _from_products(products[2], u_squares[row + 2], squares)
                k3, lost3 = _from_products(products[3], u_squares[row + 3], squares)
                keys = k0, k1, k2, k3
                if lost0 | lost1 | lost2 | lost3:
                    keys = four_keys(queries, row // WIDTH, row % WIDTH, targets, panel, FUSED_SQUARES)
                k0, k1, k2, k3 = _only_real(keys, panel, span, row, len(sums))
                lengths = root(k0), root(k1), root(k2), root(k3)
                running = _tally(running, lengths, back, (panel - first) * WIDTH)
            _settle(running, sums, row)


@kernel
def _gather(queries: Array, chosen: Array, out: Array) -> None:
    for slot in range(len(chosen)):
        i = chosen[slot]
        for j in range(queries.shape[1]):
            out[slot // WIDTH, j, slot % WIDTH] = queries[i // WIDTH, j, i % WIDTH]


def fill_group_sums_by_products(
    queries: Array, targets: Array, starts: Array, how: tuple[int, int], wanted: Array, out: Array
) -> None:
    """``fill_group_sums`` for wide rows in groups large enough to hide a step of Python."""
    gathered = np.zeros(queries.shape)
    for group in np.flatnonzero(wanted.any(axis=0)).tolist():
        blocks.checkpoint()
        chosen = np.flatnonzero(wanted[:, group])
        sums, span = np.zeros(len(chosen)), Span(starts[group], starts[group + 1], APART)
        _gather(queries, chosen, gathered)
        add_sums_by_products(gathered, targets, span, how, sums, sums[:0])
        out[chosen, group] = sums


@kernel
def fill_group_sums(
    queries: Array, targets: Array, starts: Array, how: tuple[int, int], wanted: Array, out: Array
) -> None:
    """Where ``wanted[i, g]``, set ``out[i, g]`` to the sum from query i to group g of the targets."""
    n_queries, n_groups = wanted.shape
    chosen = np.empty(n_queries, np.int64)
    gathered = queries.copy()
    sums = np.empty(n_queries)
    for group in range(n_groups):
        if starts[group] == starts[group + 1]:
            continue
        count = 0
        for i in range(n_queries):
            chosen[count] = i
            count += wanted[i, group]
        for slot in range(count):
            sums[slot] = 0.0
        if count < n_queries:
            _gather(queries, chosen[:count], gathered)
        source = gathered if count < n_queries else queries
        add_sums(source, targets, Span(starts[group], starts[group + 1], APART), how, sums[:count], sums[:0])
        for slot in range(count):
            out[chosen[slot], group] = sums[slot]
