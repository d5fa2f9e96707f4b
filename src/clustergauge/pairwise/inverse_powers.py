"""DBCV's core distances, which estimate the density around each row.

In a cluster of m rows and d dimensions, a row's core distance is [Σ δ^(−d) / (m − 1)]^(−1/d). The sum is over
its nonzero distances δ to the cluster's other rows.
"""

import itertools
from typing import Any

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import helper, kernel
from ..compute.simd import ALL, WIDTH, least, lesser, load, root, select, splat, store, total
from ..compute.stack import on_stack
from ..geometry.distances.panels import ROOT, two_fused_rdists
from ..geometry.space import Space
from .prim import Delta

_FEWEST_HALVED, _MOST_HALVED_DIMENSION = 1024, 16  # Higher powers seldom fit one scale for a whole cluster.
_IN_RANGE = 1e250  # A sum within this factor of 1 has lost nothing to overflow or underflow.
_CACHED_VALUES = 2**14
_new_tail = on_stack(WIDTH)


def cores_on_panels(space: Space, members: list[Array], delta: Delta, dimension: int) -> list[Array]:
    """Return the core distances of each cluster's dense rows, measuring each pair once where that is safe."""
    may_halve = space.distance.link == ROOT and dimension <= _MOST_HALVED_DIMENSION
    found = [
        _by_halves(space, rows, delta, dimension) if may_halve and len(rows) >= _FEWEST_HALVED else None
        for rows in members
    ]
    rest = [rows for rows, cores in zip(members, found, strict=True) if cores is None]
    by_tiles = iter(cores_by_tiles(space, rest, delta, dimension) if rest else ())
    return [next(by_tiles) if cores is None else cores for cores in found]


def _by_halves(space: Space, rows: Array, delta: Delta, dimension: int) -> Array | None:
    """Return one cluster's core distances, measuring each pair once, or None on overflow or underflow.

    Each term goes into both its rows' sums, so all share one scale, ``unit``: a typical squared spacing.
    """
    points, power = space.pack(rows).values, dimension * (1 + delta.squared)
    unit = float(np.ptp(points, axis=(0, 2)).max() / len(rows) ** (1 / points.shape[1])) ** 2
    points[-1, :, (len(rows) - 1) % WIDTH + 1 :] = np.inf  # The padding then adds nothing to any sum.

    def measure(span: tuple[int, int]) -> Array:
        sums = np.zeros((len(points) - span[0]) * WIDTH)
        _add_both_ways(points[span[0] :], span[1] - span[0], unit, power, sums)
        return sums

    sums, step = np.zeros(len(points) * WIDTH), space.distance.rows_per_block(len(rows), 1024) // WIDTH
    for part in blocks.run(measure, blocks.spans(len(points), step), "DBCV: densities"):
        sums[-len(part) :] += part
    sums = sums[: len(rows)]
    if not (sums.min() > 1 / _IN_RANGE and sums.max() < _IN_RANGE):
        return None
    return delta(np.array(unit)) * (sums / (len(rows) - 1)) ** (-1 / dimension)


def cores_by_tiles(space: Space, members: list[Array], delta: Delta, dimension: int) -> list[Array]:
    """Return each cluster's core distances under any metric. Each row's sum is scaled to avoid overflow."""
    targets = space.pack(np.concatenate(members))
    starts = np.cumsum([0, *map(len, members)]).tolist()

    def measure(task: tuple[int, int, tuple[int, int]]) -> Array:
        start, stop, span = task
        nearest, sums = np.full(span[1] - span[0], np.inf), np.zeros(span[1] - span[0])
        for _, tile in space.distance.tiles(space.pack(targets.ids[slice(*span)]), targets, start, stop):
            _add_inverse_powers(delta(tile), dimension, nearest, sums)
        means = np.maximum(sums, 1.0) / (stop - start - 1)
        return np.where(sums > 0, nearest, 0.0) * means ** (-1 / dimension)

    work = [
        (start, stop, span)
        for start, stop in itertools.pairwise(starts)
        for span in blocks.spans(stop, space.distance.rows_per_block(stop - start, 128), start)
    ]
    return np.split(np.concatenate(list(blocks.run(measure, work, "DBCV: densities"))), starts[1:-1])


@helper
def _power(base: Any, exponent: int) -> Any:
    result = base if exponent & 1 else splat(1.0)
    while exponent > 1:
        base, exponent = base * base, exponent >> 1
        result = result * base if exponent & 1 else result
    return result


@kernel
def _add_inverse_powers(deltas: Array, dimension: int, nearest: Array, sums: Array) -> None:
    """Add a tile to each row's Σ (nearest / δ)^d, and rescale that sum if the tile holds a nearer row."""
    zero, far, width = splat(0.0), splat(np.inf), deltas.shape[1]
    whole, tail = width - width % WIDTH, _new_tail()
    store(tail, (0,), zero)
    for i in range(len(deltas)):
        for j in range(whole, width):
            tail[j - whole] = deltas[i, j]
        low, terms = splat(nearest[i]), zero
        for j in range(0, whole + 1, WIDTH):
            values = load(deltas, (i, j)) if j < whole else load(tail, (0,))
            low = lesser(low, select(zero < values, values, far))
        if least(low) == np.inf:
            continue
        low = splat(least(low))
        for j in range(0, whole + 1, WIDTH):
            values = load(deltas, (i, j)) if j < whole else load(tail, (0,))
            terms = terms + _power(select(zero < values, low / values, zero), dimension)
        sums[i] = sums[i] * least(_power(low / splat(nearest[i]), dimension)) + total(terms)
        nearest[i] = least(low)


@helper
def _two_ratios(unit: Any, k0: Any, k1: Any) -> tuple[Any, Any]:
    """Return unit / k0 and unit / k1, mostly from one division. A k of 0 or infinity gives 0."""
    both, zero = k0 * k1, splat(0.0)
    if (splat(1 / _IN_RANGE) < both) & (both < splat(_IN_RANGE)) == ALL:
        inverse = unit / both
        return inverse * k1, inverse * k0
    return select(zero < k0, unit / k0, zero), select(zero < k1, unit / k1, zero)


@helper
def _half_power(ratios: Any, power: int) -> Any:
    if power == 4:  # This is the default in two columns, where the loop of ``_power`` would be felt.
        return ratios * ratios
    return _power(ratios, power >> 1) * root(ratios) if power & 1 else _power(ratios, power >> 1)


@kernel
def _add_both_ways(points: Array, n_own: int, unit: float, power: int, sums: Array) -> None:
    """Add (unit / rdist)^(power / 2) to both rows' sums, for pairs with a row in the first n_own panels."""
    step = max(1, _CACHED_VALUES // (WIDTH * points.shape[1]))
    for chunk in range(0, len(points), step):
        for row in range(0, n_own * WIDTH, 2):
            sum0 = sum1 = splat(0.0)
            for panel in range(chunk, min(chunk + step, len(points))):
                k0, k1 = two_fused_rdists(points, row // WIDTH, row % WIDTH, points, panel)
                r0, r1 = _two_ratios(splat(unit), k0, k1)
                t0, t1 = _half_power(r0, power), _half_power(r1, power)
                sum0, sum1 = sum0 + t0, sum1 + t1
                if panel >= n_own:
                    store(sums, (panel * WIDTH,), load(sums, (panel * WIDTH,)) + (t0 + t1))
            sums[row] += total(sum0)
            sums[row + 1] += total(sum1)
