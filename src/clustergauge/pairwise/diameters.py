"""The greatest reduced distance inside each cluster."""

import itertools

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..data.labels.codes import Partition
from ..geometry.distances.panels import SQUARES
from ..geometry.space import Space

_FEWEST_PRUNED = 256  # In a cluster with fewer rows, it is quick to measure all pairs.


def diameter_rdists(space: Space, partition: Partition, prune: bool) -> Array:
    """Return each cluster's diameter as a reduced distance. ``prune`` needs dense rows under a norm."""

    def possible_ends(cluster: int) -> Array:
        rows = partition.members(cluster)
        if len(rows) < _FEWEST_PRUNED:
            return rows
        return _without_copies(space, _outer_rows(space, rows) if prune else rows)

    distance, clusters = space.distance, np.flatnonzero(partition.sizes > 1).tolist()
    ends, rdists = list(blocks.run(possible_ends, clusters)), np.zeros(partition.n_clusters)
    targets = space.pack(np.concatenate([[0], *ends]))  # Row 0 is there in case no cluster has two rows.
    starts = np.cumsum([1, *map(len, ends)]).tolist()
    work = [
        (cluster, start, rows[low:high], start + high)
        for cluster, start, rows in zip(clusters, starts, ends, strict=False)
        for low, high in blocks.spans(len(rows), max(64, distance.rows_per_block(len(rows), 4096)))
    ]

    def greatest(task: tuple[int, int, Array, int]) -> float:
        _, start, rows, stop = task
        return max(float(tile.max()) for _, tile in distance.tiles(space.pack(rows), targets, start, stop))

    for (cluster, *_), rdist in zip(work, blocks.run(greatest, work, "Measuring clusters"), strict=True):
        rdists[cluster] = max(rdists[cluster], rdist)
    return rdists


def _without_copies(space: Space, rows: Array) -> Array:
    """Drop repeated rows, but keep two of each, as some metrics put two zero rows at a distance above 0."""
    values = space.data[rows]
    if space.is_sparse:
        entries = (slice(*ends) for ends in itertools.pairwise(values.indptr.tolist()))
        contents = [(values.indices[part].tobytes(), values.data[part].tobytes()) for part in entries]
    else:
        contents = [row.tobytes() for row in values]
    last, first = dict(zip(contents, rows, strict=True)), dict(zip(contents[::-1], rows[::-1], strict=True))
    return np.unique([*first.values(), *last.values()])


def _outer_rows(space: Space, rows: Array) -> Array:
    """Return the rows that the triangle inequality cannot rule out as an end of their cluster's diameter."""
    distance, packed = space.distance, space.pack(rows)

    def distances_from(point: Array) -> Array:
        rdists = distance.rdists(distance.pack(point, rows[:1]), packed)[0]
        return np.sqrt(rdists) if distance.norm == SQUARES else rdists

    centre = space.data[rows[:: len(rows) // _FEWEST_PRUNED]].mean(axis=0, keepdims=True, dtype=np.float64)
    radii = distances_from(centre)
    lower_bound = distances_from(space.data[rows[[radii.argmax()]]]).max()
    return rows[radii + radii.max() >= lower_bound * (1 - 1e-9)] if lower_bound else rows[:1]
