"""The Manhattan silhouette in O(nd(k + log n)), as that distance is a sum over columns that can be sorted.

A sweep up each sorted column, and one down, keep every cluster's summed distance to the rows already passed,
for sixteen clusters at a time. All terms are positive, so nothing cancels. Gower's distance is such a sum too
if no value is missing, and a categorical column needs only each cluster's count of each level.
"""

from dataclasses import replace

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...compute.jit import kernel
from ...compute.simd import WIDTH, load, multiply_add, splat, store
from ...data.labels.codes import Partition
from ...geometry.distances.panels import empty_panels, panel_count
from ...geometry.space import Space
from .widths import Widths

_ONE_AMONG_ZEROS = np.eye(2 * WIDTH + 1)[WIDTH].copy()  # A slice of it is one-hot for a cluster, or all 0.


def cost_by_columns(space: Space, partition: Partition) -> float:
    """Estimate the nanoseconds that ``widths_by_columns`` takes on one core."""
    return space.n_columns * (20_000 + partition.n_members * (30 + 8 * panel_count(partition.n_clusters)))


def _sorted_column(space: Space, rows: Array, j: int) -> tuple[Array | None, Array, float]:
    """Return (order, sorted values, 0), or for categories (None, codes, the distance between two levels)."""
    gower, column = space.gower, space.data[rows, j]
    if gower is None:
        embed = space.distance.embed
        centre, spread = (None if part is None else part[j] for part in (embed.centre, embed.spread))
        column = replace(embed, centre=centre, spread=spread).scaled(column)
    elif gower.schema[j].has_order:
        column = (column - column.min()) * (gower.slopes[j] / gower.weights.sum())
    else:
        return None, column.astype(np.intp), gower.weights[j] / gower.weights.sum()
    order = np.argsort(column)
    return order.astype(np.int32), column[order], 0.0


def widths_by_columns(space: Space, partition: Partition) -> Widths:
    """Return the silhouette's a and b in ``partition.order``, by sweeping along each sorted column."""
    rows, n_rows, width = partition.order, partition.n_members, space.n_columns
    codes = partition.codes[rows]
    weights = np.ones(n_rows) if partition.weights is None else partition.weights[rows]
    columns = list(blocks.run(lambda j: _sorted_column(space, rows, j), range(width), "Silhouette: sorting"))

    def sweep(first: int) -> tuple[Array, Array, Array]:
        sums, sizes = empty_panels(WIDTH, n_rows)[0], partition.masses[first : first + WIDTH]
        sums[:] = 0.0  # ``empty_panels`` aligns it, so that a row takes two cache lines and not three.
        inside = np.arange(partition.starts[first], partition.starts[first + len(sizes)])
        for order, values, mismatch in columns:
            blocks.checkpoint()
            if order is not None:
                _sweep(order, values, codes, weights, first, sums)
                continue
            cells = values[inside] * WIDTH + codes[inside] - first
            held = np.bincount(cells, weights[inside], (values.max() + 1) * WIDTH).reshape(-1, WIDTH)
            sums += (mismatch * (held.sum(axis=0) - held))[values]
        own = sums[inside, codes[inside] - first]
        sums[inside, codes[inside] - first] = np.inf
        sums[:, len(sizes) :] = np.inf
        sums[:, : len(sizes)] /= sizes
        nearest = sums.argmin(axis=1)
        return own, sums[np.arange(n_rows), nearest], nearest + first

    widths, own_sums = Widths.unknown(n_rows), []
    for own, means, nearest in blocks.run(sweep, range(0, partition.n_clusters, WIDTH), "Silhouette"):
        own_sums.append(own)
        widths.lower(slice(None), means, nearest)
    self_weights = partition.self_weights(rows)
    others = partition.masses[codes] - (1 if self_weights is None else self_weights)
    np.divide(np.concatenate(own_sums), others, out=widths.own, where=others > 0)
    return widths


@kernel
def _sweep(order: Array, values: Array, codes: Array, weights: Array, first: int, sums: Array) -> None:
    for direction in range(1, -2, -2):
        i = 0 if direction > 0 else len(order) - 1
        passed, behind, last = splat(0.0), splat(0.0), values[i]
        for _ in range(len(order)):
            row = order[i]
            behind = multiply_add(passed, splat(abs(values[i] - last)), behind)
            store(sums, (row, 0), load(sums, (row, 0)) + behind)
            slot, last, i = min(max(codes[row] - first, -1), WIDTH), values[i], i + direction
            passed = multiply_add(load(_ONE_AMONG_ZEROS, (WIDTH - slot,)), splat(weights[row]), passed)
