"""DBCV's core distances, which estimate the density around each row.

In a cluster of m rows and d dimensions, a row's core distance is [Σ δ^(−d) / (m − 1)]^(−1/d). The sum is over
its nonzero distances δ to the cluster's other rows.
"""

import itertools

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import kernel
from ..compute.simd import WIDTH, least, lesser, load, select, splat, store, total
from ..compute.stack import on_stack
from ..geometry.distances.base import Packed
from ..geometry.distances.panels import ROOT, two_fused_rdists
from ..geometry.space import Space
from .multipoles.densities import inverse_power_sums
from .multipoles.laws import PLANE, SPACE, shape_of
from .powers import IN_RANGE, half_power, two_ratios, whole_power
from .prim import Delta, TieRule

_FEWEST_SHARING, _MOST_SHARING_DIMENSION = 1024, 16  # Higher powers seldom fit one scale for a whole cluster.
_FEWEST_FOR_MULTIPOLES = {PLANE: 2**13, SPACE: 2**17}  # rows in a cluster
_MOST_EXPANDED_POWER = 6  # The expansions of higher powers converge too slowly.
_CACHED_VALUES = 2**14
_new_tail = on_stack(WIDTH)


def cores_on_panels(
    space: Space, members: list[Array], delta: Delta, dimension: int, ties: TieRule
) -> list[Array]:
    """Return the core distances of each cluster's dense rows. A large cluster's terms share one scale."""
    power, shape = dimension * (1 + delta.squared), shape_of(space)
    may_expand = ties.canonical and power <= _MOST_EXPANDED_POWER

    def of_large(rows: Array) -> Array:
        if may_expand and shape and len(rows) >= _FEWEST_FOR_MULTIPOLES[shape]:
            cores = _from_sums(space, rows, *inverse_power_sums(space, rows, shape, power), delta, dimension)
            if not ties.needs_pairs(cores):
                return cores
        return _from_sums(space, rows, *_sums_by_halves(space, rows, power), delta, dimension)

    may_share = space.distance.link == ROOT and dimension <= _MOST_SHARING_DIMENSION
    fewest = _FEWEST_SHARING if may_share else np.inf
    small = [rows for rows in members if len(rows) < fewest]
    by_tiles = iter(cores_by_tiles(space, small, delta, dimension) if small else ())
    return [next(by_tiles) if len(rows) < fewest else of_large(rows) for rows in members]


def _from_sums(space: Space, rows: Array, sums: Array, unit: float, delta: Delta, dimension: int) -> Array:
    """Return one cluster's core distances from its rows' sums. A sum that is out of range is taken again."""
    if not unit and not np.ptp(space.data[rows].astype(np.float64), axis=0).any():
        return np.zeros(len(rows))
    is_lost = ~((sums > 1 / IN_RANGE) & (sums < IN_RANGE))
    cores = delta(np.array(unit)) * (np.where(is_lost, 1, sums) / (len(rows) - 1)) ** (-1 / dimension)
    if len(lost := rows[is_lost]):
        targets, step = space.pack(rows), space.distance.rows_per_block(len(rows), 128)
        parts = blocks.run(
            lambda span: _on_own_scales(space, lost[slice(*span)], targets, (0, len(rows)), delta, dimension),
            blocks.spans(len(lost), step),
            "DBCV: densities",
        )
        cores[is_lost] = np.concatenate(list(parts))
    return cores


def _sums_by_halves(space: Space, rows: Array, power: int) -> tuple[Array, float]:
    """Return each row's Σ (unit / rdist)^(power / 2), measuring each pair once, and that unit."""
    points, n_rows = space.pack(rows).values, len(rows)
    unit = float(np.ptp(points, axis=(0, 2)).max() / n_rows ** (1 / points.shape[1])) ** 2
    points[-1, :, (n_rows - 1) % WIDTH + 1 :] = np.inf  # The padding then adds nothing to any sum.

    def measure(span: tuple[int, int]) -> Array:
        sums = np.zeros((len(points) - span[0]) * WIDTH)
        _add_both_ways(points[span[0] :], span[1] - span[0], unit, power, sums)
        return sums

    sums, step = np.zeros(len(points) * WIDTH), space.distance.rows_per_block(n_rows, 1024) // WIDTH
    for part in blocks.run(measure, blocks.spans(len(points), step), "DBCV: densities"):
        sums[-len(part) :] += part
    return sums[:n_rows], unit


def cores_by_tiles(space: Space, members: list[Array], delta: Delta, dimension: int) -> list[Array]:
    """Return each cluster's core distances under any metric. Each row's sum is scaled to avoid overflow."""
    targets = space.pack(np.concatenate(members))
    starts = np.cumsum([0, *map(len, members)]).tolist()

    def measure(task: tuple[int, int, tuple[int, int]]) -> Array:
        start, stop, span = task
        return _on_own_scales(space, targets.ids[slice(*span)], targets, (start, stop), delta, dimension)

    work = [
        (start, stop, span)
        for start, stop in itertools.pairwise(starts)
        for span in blocks.spans(stop, space.distance.rows_per_block(stop - start, 128), start)
    ]
    return np.split(np.concatenate(list(blocks.run(measure, work, "DBCV: densities"))), starts[1:-1])


def _on_own_scales(
    space: Space, rows: Array, targets: Packed, cluster: tuple[int, int], delta: Delta, dimension: int
) -> Array:
    """Return the core distances of some rows, whose cluster is this range of the targets."""
    nearest, sums = np.full(len(rows), np.inf), np.zeros(len(rows))
    for _, tile in space.distance.tiles(space.pack(rows), targets, *cluster):
        _add_inverse_powers(delta(tile), dimension, nearest, sums)
    means = np.maximum(sums, 1.0) / (cluster[1] - cluster[0] - 1)
    return np.where(sums > 0, nearest, 0.0) * means ** (-1 / dimension)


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
            terms = terms + whole_power(select(zero < values, low / values, zero), dimension)
        sums[i] = sums[i] * least(whole_power(low / splat(nearest[i]), dimension)) + total(terms)
        nearest[i] = least(low)


@kernel
def _add_both_ways(points: Array, n_own: int, unit: float, power: int, sums: Array) -> None:
    """Add (unit / rdist)^(power / 2) to both rows' sums, for pairs with a row in the first n_own panels."""
    step = max(1, _CACHED_VALUES // (WIDTH * points.shape[1]))
    for chunk in range(0, len(points), step):
        for row in range(0, n_own * WIDTH, 2):
            sum0 = sum1 = splat(0.0)
            for panel in range(chunk, min(chunk + step, len(points))):
                k0, k1 = two_fused_rdists(points, row // WIDTH, row % WIDTH, points, panel)
                r0, r1 = two_ratios(splat(unit), k0, k1)
                t0, t1 = half_power(r0, power), half_power(r1, power)
                sum0, sum1 = sum0 + t0, sum1 + t1
                if panel >= n_own:
                    store(sums, (panel * WIDTH,), load(sums, (panel * WIDTH,)) + (t0 + t1))
            sums[row] += total(sum0)
            sums[row + 1] += total(sum1)
