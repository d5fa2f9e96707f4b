"""Sums of distances between panels, with no distance ever stored."""

from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute.jit import HAS_AVX512, Choice, helper, kernel
from ...compute.simd import WIDTH, load, other_root, root, select, splat, store, total
from .panels import ROOT, four_rdists, linked, mask_between, two_fused_rdists

_CACHED_VALUES = 2**15  # targets are swept in chunks of this many values, which stay in the L2 cache
_NOT_BACK = np.empty(0)
APART = -(2**62)


class Span(NamedTuple):
    """Which targets to measure to."""

    start: int
    stop: int
    own: int  # where the queries start among them, so that each takes only those after it; else APART


@helper
def _first_panel(span: Span, row: int) -> int:
    return max(span.start, span.own + row + 1) // WIDTH


@helper
def _only_real(rdists: Any, panel: int, span: Span, row: int, n_rows: int) -> Any:
    """Zero the keys to targets outside the span, and from queries past the last."""
    if row + 4 <= n_rows and max(span.start, span.own + row + 4) <= panel * WIDTH <= span.stop - WIDTH:
        return rdists
    return (
        _only_inside(rdists[0], panel, span, row, n_rows),
        _only_inside(rdists[1], panel, span, row + 1, n_rows),
        _only_inside(rdists[2], panel, span, row + 2, n_rows),
        _only_inside(rdists[3], panel, span, row + 3, n_rows),
    )


@helper
def _only_inside(rdists: Any, panel: int, span: Span, row: int, n_rows: int) -> Any:
    inside = mask_between(panel, max(span.start, span.own + row + 1), span.stop)
    return select(inside if row < n_rows else 0, rdists, splat(0.0))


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
        k0, k1 = two_fused_rdists(queries, row // WIDTH, row % WIDTH, targets, panel)
        d0, d1 = root(k0), other_root(k1)
        sum0, sum1 = sum0 + d0, sum1 + d1
        if len(back):
            place = (panel - first) * WIDTH
            store(back, (place,), load(back, (place,)) + (d0 + d1))
    sums[row] += total(sum0)
    sums[row + 1] += total(sum1)


@helper
def _add_sums(
    queries: Array, targets: Array, span: Span, norm: Choice, link: Choice, sums: Array, back: Array
) -> None:
    """Add to ``sums[i]`` the distances from query i to the target rows in ``span``."""
    first, last, zero = span.start // WIDTH, (span.stop + WIDTH - 1) // WIDTH, splat(0.0)
    step = max(2, _CACHED_VALUES // (WIDTH * targets.shape[1]))
    for chunk in range(first, last, step):
        for row in range(0, len(sums), 4):
            running, run = (zero, zero, zero, zero), (0, 0)
            if not HAS_AVX512 and len(link) == ROOT and row + 4 <= len(sums):
                whole_from = (max(span.start, span.own + row + 4) + WIDTH - 1) // WIDTH
                run = max(chunk, whole_from), min(chunk + step, span.stop // WIDTH)
                for pair in range(row, row + 4, 2):
                    _add_two_rows(queries, pair, targets, run, first, sums, back)
            panel = max(chunk, _first_panel(span, row))
            while (panel := run[1] if run[0] <= panel < run[1] else panel) < min(chunk + step, last):
                rdists = four_rdists(queries, row // WIDTH, row % WIDTH, targets, panel, norm)
                k0, k1, k2, k3 = _only_real(rdists, panel, span, row, len(sums))
                if HAS_AVX512 and len(link) == ROOT:  # in few columns the divider alone would set the pace
                    lengths = root(k0), other_root(k1), other_root(k2), other_root(k3)
                else:
                    lengths = linked(k0, link), linked(k1, link), linked(k2, link), linked(k3, link)
                running = _tally(running, lengths, back, (panel - first) * WIDTH)
                panel += 1
            _settle(running, sums, row)


@kernel
def _fill_group_sums(
    sides: tuple[Array, Array],
    groups: tuple[Array, int],
    how: tuple[Choice, Choice],
    wanted: Array,
    outputs: tuple[Array, Array],
    room: tuple[Array, Array, Array],
) -> None:
    (queries, targets), (starts, own), (out, back), (chosen, gathered, sums) = sides, groups, outputs, room
    for group in range(wanted.shape[1]):
        count = 0
        for i in range(len(wanted) if starts[group] < starts[group + 1] else 0):
            chosen[count] = i
            count += wanted[i, group]
        for slot in range(count):
            i, sums[slot] = chosen[slot], 0.0
            for j in range(queries.shape[1] if count < len(wanted) else 0):
                gathered[slot // WIDTH, j, slot % WIDTH] = queries[i // WIDTH, j, i % WIDTH]
        source = gathered if count < len(wanted) else queries
        span = Span(starts[group], starts[group + 1], own)
        _add_sums(source, targets, span, how[0], how[1], sums[:count], back)
        for slot in range(count):
            out[chosen[slot], group] = sums[slot]


def group_sums(
    queries: Array,
    targets: Array,
    starts: Array,
    how: tuple[Choice, Choice],
    wanted: Array,
    own: int = APART,
    back: Array = _NOT_BACK,
) -> Array:
    """Where ``wanted[i, g]``, the sum from query i to group g of the targets. ``how`` is the norm and link.

    With one group, ``back`` can get the same distances summed the other way, one an element from the group's
    first panel on, so that a pair is computed only once. ``own`` is as in ``Span``.
    """
    out = np.zeros(wanted.shape)
    room = np.empty(len(wanted), np.int64), queries.copy(), np.empty(len(wanted))
    _fill_group_sums((queries, targets), (starts, own), how, wanted, (out, back), room)
    return out
