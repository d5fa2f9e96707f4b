"""Sum the distances between panels, without storing any distance."""

from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute.jit import HAS_AVX512, Choice, helper, kernel
from ...compute.simd import WIDTH, load, other_root, root, select, splat, store, total
from .panels import ROOT, four_rdists, linked, mask_between, two_fused_rdists

_CACHED_VALUES = 2**15  # Targets are swept in chunks of this many values, which stay in the L2 cache.
Arrays = tuple[Array, ...]
How = tuple[Choice, Choice]  # the norm and the link
_NO_SUMS = np.empty(0)
APART = -(2**62)  # the value of ``Span.own`` when the queries are not among the targets


class Span(NamedTuple):
    """The range of target rows to which distances are summed."""

    start: int
    stop: int
    own: int  # the first query's index among the targets; each query measures only to later targets


@helper
def _masked(rdists: Any, panel: int, span: Span, row: int, n_rows: int) -> Any:
    """Return four rows' rdists, with 0 for targets outside the span and for queries that are padding."""
    if row + 4 <= n_rows and max(span.start, span.own + row + 4) <= panel * WIDTH <= span.stop - WIDTH:
        return rdists
    return (
        _masked_row(rdists[0], panel, span, row, n_rows),
        _masked_row(rdists[1], panel, span, row + 1, n_rows),
        _masked_row(rdists[2], panel, span, row + 2, n_rows),
        _masked_row(rdists[3], panel, span, row + 3, n_rows),
    )


@helper
def _masked_row(rdists: Any, panel: int, span: Span, row: int, n_rows: int) -> Any:
    inside = mask_between(panel, max(span.start, span.own + row + 1), span.stop)
    return select(inside if row < n_rows else 0, rdists, splat(0.0))


@helper
def _tally(running: Any, lengths: Any, back: Array, place: int) -> Any:
    """Return four queries' ``running`` sums plus ``lengths``. Also add ``lengths`` to ``back``, by target."""
    d0, d1, d2, d3 = lengths
    if len(back):
        store(back, (place,), load(back, (place,)) + ((d0 + d1) + (d2 + d3)))
    return running[0] + d0, running[1] + d1, running[2] + d2, running[3] + d3


@helper
def _add_two_rows(
    queries: Array, row: int, targets: Array, run: tuple[int, int], first: int, sums: Array, back: Array
) -> None:
    """Add up two queries' Euclidean distances to the panels in ``run``. Only two fit AVX2's registers."""
    sum0 = sum1 = splat(0.0)
    for panel in range(run[0], run[1]):
        r0, r1 = two_fused_rdists(queries, row // WIDTH, row % WIDTH, targets, panel)
        d0, d1 = root(r0), other_root(r1)
        sum0, sum1 = sum0 + d0, sum1 + d1
        if len(back):
            place = (panel - first) * WIDTH
            store(back, (place,), load(back, (place,)) + (d0 + d1))
    sums[row] += total(sum0)
    sums[row + 1] += total(sum1)


@helper
def _add_sums(queries: Array, targets: Array, span: Span, how: How, sums: Array, back: Array) -> None:
    """Add to ``sums[i]`` the distances from query i to the target rows in ``span``."""
    first, last, zero = span.start // WIDTH, (span.stop + WIDTH - 1) // WIDTH, splat(0.0)
    (norm, link), step = how, max(2, _CACHED_VALUES // (WIDTH * targets.shape[1]))
    for chunk in range(first, last, step):
        for row in range(0, len(sums), 4):
            running, run = (zero, zero, zero, zero), (0, 0)
            if not HAS_AVX512 and len(link) == ROOT and row + 4 <= len(sums):
                whole_from = (max(span.start, span.own + row + 4) + WIDTH - 1) // WIDTH
                run = max(chunk, whole_from), min(chunk + step, span.stop // WIDTH)
                for pair in range(row, row + 4, 2):
                    _add_two_rows(queries, pair, targets, run, first, sums, back)
            panel = max(chunk, max(span.start, span.own + row + 1) // WIDTH)
            while (panel := run[1] if run[0] <= panel < run[1] else panel) < min(chunk + step, last):
                rdists = four_rdists(queries, row // WIDTH, row % WIDTH, targets, panel, norm)
                r0, r1, r2, r3 = _masked(rdists, panel, span, row, len(sums))
                if HAS_AVX512 and len(link) == ROOT:  # In few columns, the divider is the bottleneck.
                    lengths = root(r0), other_root(r1), other_root(r2), other_root(r3)
                else:
                    lengths = linked(r0, link), linked(r1, link), linked(r2, link), linked(r3, link)
                running = _tally(running, lengths, back, (panel - first) * WIDTH)
                panel += 1
            totals = total(running[0]), total(running[1]), total(running[2]), total(running[3])
            for i in range(min(4, len(sums) - row)):
                sums[row + i] += totals[i]


@kernel
def _fill_group_sums(
    sides: Arrays, groups: tuple[Array, int], how: How, wanted: Array, outputs: Arrays, scratch: Arrays
) -> None:
    """Compute ``group_sums``. For each group, the queries that need its sum are first copied into panels."""
    (queries, targets), (starts, own), (out, back), (chosen, gathered, sums) = sides, groups, outputs, scratch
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
        _add_sums(source, targets, Span(starts[group], starts[group + 1], own), how, sums[:count], back)
        for slot in range(count):
            out[chosen[slot], group] = sums[slot]


def group_sums(
    a: Array, b: Array, starts: Array, how: How, wanted: Array, own: int = APART, back: Array = _NO_SUMS
) -> Array:
    """Return the sum of distances from row i of ``a`` to group g of ``b``, wherever ``wanted[i, g]``.

    With one group, ``back`` can collect each target's sum too, so that a pair is computed only once. Its
    first element belongs to the first row of the group's first panel. ``own`` is as in ``Span``.
    """
    out = np.zeros(wanted.shape)
    scratch = np.empty(len(wanted), np.int64), a.copy(), np.empty(len(wanted))
    _fill_group_sums((a, b), (starts, own), how, wanted, (out, back), scratch)
    return out
