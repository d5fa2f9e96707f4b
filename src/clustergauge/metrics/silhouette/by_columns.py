"""The Manhattan silhouette with no pairs: the distance separates by column, and a sorted column sums fast.

A sweep up each column, and one down, keep every cluster's summed distance to the rows already
passed. All terms are positive, so nothing cancels. Sixteen clusters ride at once: O(nd(k + log n)).
"""

from dataclasses import replace

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...compute.jit import kernel
from ...compute.simd import WIDTH, load, multiply_add, select, splat, store
from ...data.labels import Partition
from ...geometry.distances.panels import ABSOLUTES, panel_count
from ...geometry.space import Space
from .widths import Widths


def cost_by_columns(space: Space, partition: Partition) -> float:
    if not (space.in_memory and space.has_panels and space.distance.norm == ABSOLUTES):
        return np.inf
    return space.n_columns * (20_000 + partition.n_members * (30 + 8 * panel_count(partition.n_clusters)))


def widths_by_columns(space: Space, partition: Partition) -> Widths:
    """In the order of ``partition.order``."""
    codes, n_rows, embed = partition.codes[partition.order], partition.n_members, space.distance.embed

    def sort(j: int) -> tuple[Array, Array]:
        centre, spread = (None if part is None else part[j] for part in (embed.centre, embed.spread))
        column = replace(embed, centre=centre, spread=spread).scaled(space.data[partition.order, j])
        order = np.argsort(column)
        return order.astype(np.int32), column[order]

    columns = list(blocks.run(sort, range(space.n_columns), "Silhouette: sorting"))

    def sweep(first: int) -> tuple[Array, Array, Array]:
        sums = np.zeros((n_rows, WIDTH))
        for order, values in columns:
            blocks.checkpoint()
            _sweep(order, values, codes, first, sums)
        sizes = partition.sizes[first : first + WIDTH]
        inside = np.arange(partition.starts[first], partition.starts[first + len(sizes)])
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
    others = partition.sizes[codes] - 1
    np.divide(np.concatenate(own_sums), others, out=widths.own, where=others > 0)
    return widths


@kernel
def _sweep(order: Array, values: Array, codes: Array, first: int, sums: Array) -> None:
    zero, one = splat(0.0), splat(1.0)
    for downward in range(2):
        passed, behind, last = zero, zero, values[len(order) - 1 if downward else 0]
        for step in range(len(order)):
            i = len(order) - 1 - step if downward else step
            row = order[i]
            behind = multiply_add(passed, splat(abs(values[i] - last)), behind)
            store(sums, (row, 0), load(sums, (row, 0)) + behind)
            slot, last = codes[row] - first, values[i]
            passed = passed + select(1 << slot if 0 <= slot < WIDTH else 0, one, zero)
