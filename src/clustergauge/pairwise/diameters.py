"""The greatest reduced distance inside each cluster."""

import itertools
from collections.abc import Callable

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..data.labels.codes import Partition
from ..geometry.distances.panels import SQUARES
from ..geometry.space import Space

_FEWEST_SIFTED = 256  # rows of a cluster; all the pairs of fewer are quick


def diameter_rdists(space: Space, partition: Partition, possible_ends: Callable[[Array], Array]) -> Array:
    """``possible_ends`` narrows a cluster's rows to those that could be an end of its diameter."""
    distance, rdists = space.distance, np.zeros(partition.n_clusters)
    clusters = np.flatnonzero(partition.sizes > 1).tolist()
    outer = dict(
        zip(
            clusters,
            blocks.run(lambda c: _without_copies(space, possible_ends(partition.members(c))), clusters),
            strict=True,
        )
    )
    work = [
        (cluster, span)
        for cluster, rows in outer.items()
        for span in blocks.spans(len(rows), max(64, distance.rows_per_block(len(rows), 4096)))
    ]
    targets, starts = space.pack(np.concatenate([np.zeros(1, np.int64), *outer.values()])), {}
    place = 1
    for cluster, rows in outer.items():
        starts[cluster], place = place, place + len(rows)

    def widest(task: tuple[int, tuple[int, int]]) -> float:
        cluster, (low, high) = task
        tiles = distance.tiles(
            space.pack(outer[cluster][low:high]), targets, starts[cluster], starts[cluster] + high
        )
        return max(float(tile.max()) for _, tile in tiles)

    for (cluster, _), rdist in zip(work, blocks.run(widest, work, "Measuring clusters"), strict=True):
        rdists[cluster] = max(rdists[cluster], rdist)
    return rdists


def _without_copies(space: Space, rows: Array) -> Array:
    """Two of each stay, since under some distances a row of zeros is not near its own copy."""
    if len(rows) < _FEWEST_SIFTED:
        return rows
    values = space.data[rows]
    if space.is_sparse:
        entries = (slice(*ends) for ends in itertools.pairwise(values.indptr.tolist()))
        contents = [(values.indices[part].tobytes(), values.data[part].tobytes()) for part in entries]
    else:
        contents = [row.tobytes() for row in values]
    last, first = dict(zip(contents, rows, strict=True)), dict(zip(contents[::-1], rows[::-1], strict=True))
    return np.unique([*first.values(), *last.values()])


def outer_rows(space: Space, rows: Array) -> Array:
    """The rows that the triangle inequality cannot rule out as an end of the cluster's diameter."""
    if len(rows) < _FEWEST_SIFTED:
        return rows
    distance, packed = space.distance, space.pack(rows)

    def reach_from(raw: Array) -> Array:
        rdists = distance.rdists(distance.pack(raw, rows[:1]), packed)[0]
        return np.sqrt(rdists) if distance.norm == SQUARES else rdists

    radii = reach_from(
        space.data[rows[:: len(rows) // _FEWEST_SIFTED]].mean(axis=0, keepdims=True, dtype=np.float64)
    )
    at_least = reach_from(space.data[rows[[radii.argmax()]]]).max()
    return rows[radii + radii.max() >= at_least * (1 - 1e-9)] if at_least else rows[:1]
