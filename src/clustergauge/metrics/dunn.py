"""Dunn's index (1974): the least distance between clusters over the greatest distance within one."""

from typing import Any

import numpy as np

from .._base.errors import Undefined
from .._base.types import Metric, Noise, Vector
from ..compute import blocks
from ..data.labels.codes import Partition
from ..geometry.space import Space
from ..neighbors.spanning_tree import dendrogram_cost
from ..pairwise.backends import reductions_of
from .disco import MIN_POINTS
from .inputs import prepare, require_comparable
from .measuring import Case, Measurement


def dunn_score(
    X: Any,
    labels: Vector,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Return the least distance between clusters over the greatest cluster diameter. Higher is better.

    The arguments are those of `silhouette_score`, but ``X`` must fit in memory. One outlier can decide it.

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
    """Estimate the nanoseconds of the search between clusters, which is about as slow as a spanning tree."""
    return dendrogram_cost(space, MIN_POINTS)


def dunn(space: Space, partition: Partition) -> float:
    space.require_memory()
    require_comparable(partition)
    diameter = space.distance.lengths(reductions_of(space).greatest_by_group(partition).max())
    if diameter == 0:
        raise Undefined("Each cluster is one repeated row, so the score would divide by a diameter of 0.")
    members = np.flatnonzero(partition.codes >= 0)
    clustered = space.subset(members) if partition.n_left_out else space
    rdists, _, _ = reductions_of(clustered).least_by_group(partition.codes[members], np.zeros(len(members)))
    return float(space.distance.lengths(rdists.min()) / diameter)
