"""Dunn's index (1974): the least distance between clusters over the greatest distance within one."""

import itertools
from typing import Any

import numpy as np

from .._base.errors import Undefined
from .._base.types import Array, Metric, Noise
from ..compute import blocks
from ..data.labels.codes import Partition
from ..geometry.distances.panels import SQUARES
from ..geometry.space import Space
from ..neighbors.other_component import nearest_foreigners
from ..neighbors.spanning_tree import dendrogram_cost
from .disco import MIN_POINTS
from .inputs import prepare, require_comparable
from .measuring import Case, Measurement

_FEWEST_SIFTED = 256  # rows of a cluster; all the pairs of fewer are quick


def dunn_score(
    X: Any,
    labels: Any,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """The narrowest gap between clusters over the widest cluster. Higher is better.

    The arguments are those of `silhouette_score`, but ``X`` must fit in memory. One stray row can
    decide the value.

    References
    ----------
    Dunn (1974). Well-separated clusters and optimal fuzzy partitions. Journal of Cybernetics 4.

    Examples
    --------
    >>> dunn_score([[0], [2], [10], [11]], [0, 0, 1, 1])
    4.0
    """
    with blocks.threads(n_jobs):
        return dunn(*prepare(X, labels, noise, metric, kwds))


def measure(case: Case) -> Measurement:
    return Measurement(dunn(case.space, case.partition))


def cost(space: Space, partition: Partition) -> float:
    """The search between clusters costs about as much as a spanning tree of few neighbours."""
    return dendrogram_cost(space, MIN_POINTS)


def dunn(space: Space, partition: Partition) -> float:
    space.require_memory()
    require_comparable(partition)
    widest = space.distance.lengths(diameter_keys(space, partition).max())
    if widest == 0:
        raise Undefined("Each cluster is one repeated row, so the widest cluster, the divisor, has no width.")
    members = np.flatnonzero(partition.codes >= 0)
    clustered = space.subset(members) if partition.n_left_out else space
    gaps, _, _ = nearest_foreigners(clustered, partition.codes[members], np.zeros(len(members)))
    return float(space.distance.lengths(gaps.min()) / widest)


def diameter_keys(space: Space, partition: Partition) -> Array:
    """The key of the greatest distance inside each cluster."""
    distance, keys = space.distance, np.zeros(partition.n_clusters)
    clusters = np.flatnonzero(partition.sizes > 1).tolist()
    outer = dict(
        zip(
            clusters,
            blocks.run(lambda c: _without_copies(space, _outer_rows(space, partition.members(c))), clusters),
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

    for (cluster, _), key in zip(work, blocks.run(widest, work, "Measuring clusters"), strict=True):
        keys[cluster] = max(keys[cluster], key)
    return keys


def _without_copies(space: Space, rows: Array) -> Array:
    """Two of each stay, since under some distances a row of zeros is not near its own copy."""
    if len(rows) < _FEWEST_SIFTED:
        return rows
    values = space.data[rows]
    if space.is_sparse:
        entries = (slice(*ends) for ends in itertools.pairwise(values.indptr.tolist()))
        keys = [(values.indices[part].tobytes(), values.data[part].tobytes()) for part in entries]
    else:
        keys = [row.tobytes() for row in values]
    last, first = dict(zip(keys, rows, strict=True)), dict(zip(keys[::-1], rows[::-1], strict=True))
    return np.unique([*first.values(), *last.values()])


def _outer_rows(space: Space, rows: Array) -> Array:
    """The rows that the triangle inequality cannot rule out as an end of the cluster's diameter."""
    if not space.has_panels or len(rows) < _FEWEST_SIFTED:
        return rows
    distance, packed = space.distance, space.pack(rows)

    def reach_from(raw: Array) -> Array:
        keys = distance.keys(distance.pack(raw, rows[:1]), packed)[0]
        return np.sqrt(keys) if distance.norm == SQUARES else keys

    radii = reach_from(
        space.data[rows[:: len(rows) // _FEWEST_SIFTED]].mean(axis=0, keepdims=True, dtype=np.float64)
    )
    at_least = reach_from(space.data[rows[[radii.argmax()]]]).max()
    return rows[radii + radii.max() >= at_least * (1 - 1e-9)] if at_least else rows[:1]
