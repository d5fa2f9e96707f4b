"""The Manhattan silhouette with no pairs: the distance separates by column, and a sorted column sums fast.

A sweep up each column, and one down, keep every cluster's summed distance to the rows already
passed. All terms are positive, so nothing cancels. Sixteen clusters ride at once: O(nd(k + log n)).
Gower's distance without gaps separates too, and a category needs only each cluster's count of each level.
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

_ONE_AMONG_ZEROS = np.eye(2 * WIDTH + 1)[WIDTH].copy()  # a window on it picks one cluster, or none


def cost_by_columns(space: Space, partition: Partition) -> float:
    return space.n_columns * (20_000 + partition.n_members * (30 + 8 * panel_count(partition.n_clusters)))


def _line_or_levels(space: Space, rows: Array, j: int) -> tuple[Array, float | None]:
    """A column as places on a line, or as the codes of categories with the distance between any two."""
    distance, column = space.gower, space.data[rows, j]
    if distance is None:
        embed = space.distance.embed
        centre, spread = (None if part is None else part[j] for part in (embed.centre, embed.spread))
        return replace(embed, centre=centre, spread=spread).scaled(column), None
    if distance.schema[j].has_order:
        return (column - column.min()) * (distance.slopes[j] / distance.weights.sum()), None
    return column.astype(np.intp), distance.weights[j] / distance.weights.sum()


def widths_by_columns(space: Space, partition: Partition) -> Widths:
    """In the order of ``partition.order``."""
    codes, n_rows = partition.codes[partition.order], partition.n_members
    weights = np.ones(n_rows) if partition.weights is None else partition.weights[partition.order]

    def sort(j: int) -> tuple[Array | None, Array, float | None]:
        column, step = _line_or_levels(space, partition.order, j)
        if step is not None:
            return None, column, step
        order = np.argsort(column)
        return order.astype(np.int32), column[order], None

    columns = list(blocks.run(sort, range(space.n_columns), "Silhouette: sorting"))

    def sweep(first: int) -> tuple[Array, Array, Array]:
        sums, sizes = empty_panels(WIDTH, n_rows)[0], partition.masses[first : first + WIDTH]
        sums[:] = 0.0  # each row of it fills two cache lines, and would otherwise touch three
        inside = np.arange(partition.starts[first], partition.starts[first + len(sizes)])
        for order, values, step in columns:
            blocks.checkpoint()
            if order is not None:
                _sweep(order, values, codes, weights, first, sums)
                continue
            cells = values[inside] * WIDTH + codes[inside] - first
            held = np.bincount(cells, weights[inside], (values.max() + 1) * WIDTH).reshape(-1, WIDTH)
            sums += (step * (held.sum(axis=0) - held))[values]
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
    self_weights = partition.self_weights(partition.order)
    others = partition.masses[codes] - (1 if self_weights is None else self_weights)
    np.divide(np.concatenate(own_sums), others, out=widths.own, where=others > 0)
    return widths


@kernel
def _sweep(order: Array, values: Array, codes: Array, weights: Array, first: int, sums: Array) -> None:
    zero = splat(0.0)
    for direction in range(1, -2, -2):
        i = 0 if direction > 0 else len(order) - 1
        passed, behind, last = zero, zero, values[i]
        for _ in range(len(order)):
            row = order[i]
            behind = multiply_add(passed, splat(abs(values[i] - last)), behind)
            store(sums, (row, 0), load(sums, (row, 0)) + behind)
            slot, last, i = min(max(codes[row] - first, -1), WIDTH), values[i], i + direction
            passed = multiply_add(load(_ONE_AMONG_ZEROS, (WIDTH - slot,)), splat(weights[row]), passed)
