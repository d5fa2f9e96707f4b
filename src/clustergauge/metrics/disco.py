"""DISCO (Beer et al., 2025): the silhouette under density connectivity, with a score for noise too.

D(x, y) is the heaviest edge between x and y in the spanning tree of mutual reachability. A row's *place* is
its position among the dendrogram's leaves, and D is the greatest merge height between two places. So a sweep
with a stack of falling heights sums D to a cluster (``disco_means``). That takes O(n) time when clusters
follow the tree, O(nk) at worst, and O(n) memory.
"""

from typing import Any

import numpy as np

from .._base.errors import Undefined, check_count
from .._base.types import Array, Metric, Vector
from ..compute import blocks
from ..compute.jit import kernel
from ..data.labels.codes import Partition
from ..geometry.space import Space
from ..neighbors.spanning_tree import dendrogram_cost, dendrogram_of
from ..pairwise.contrast import contrast
from .disco_means import mean_distances, new_stack
from .inputs import prepare
from .measuring import Case, Measurement

MIN_POINTS = 5


def disco_score(
    X: Any,
    labels: Vector,
    *,
    min_points: int = MIN_POINTS,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Return how well low density separates clusters of any shape, from -1 to 1. Higher is better.

    Rows labelled -1 are noise. They score well if they are sparser than every cluster and apart from all.

    Parameters
    ----------
    X, labels, metric, n_jobs, **kwds
        As in `silhouette_score`, but ``X`` must fit in memory.
    min_points : int
        A row's density comes from the distance to this many nearest rows, including the row itself.

    Returns
    -------
    float
        By its authors' definition, -1 when all rows are noise and 0 for one cluster with no noise.

    References
    ----------
    Beer et al. (2025). DISCO: internal evaluation of density-based clustering.

    Examples
    --------
    >>> round(disco_score([[0], [1], [2], [20], [21], [22], [99]], [0, 0, 0, 1, 1, 1, -1], min_points=2), 3)
    0.951
    """
    return float(disco_samples(X, labels, min_points=min_points, metric=metric, n_jobs=n_jobs, **kwds).mean())


def disco_samples(
    X: Any,
    labels: Vector,
    *,
    min_points: int = MIN_POINTS,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
    **kwds: Any,
) -> Array:
    """Return the DISCO value of each row, noise included. The arguments are those of `disco_score`.

    Examples
    --------
    >>> disco_samples([[0], [1], [5], [6]], [0, 0, 1, 1], min_points=2)
    array([0.75, 0.75, 0.75, 0.75])
    """
    check_count("min_points", min_points)
    with blocks.threads(n_jobs):
        return disco(*prepare(X, labels, "exclude", metric, kwds), min_points)


def measure(case: Case) -> Measurement:
    values, clusters = disco(case.space, case.partition), case.partition
    by_cluster = np.bincount(clusters.codes + 1, values)[1:] / clusters.sizes
    return Measurement(float(values.mean()), by_cluster=by_cluster, by_row=values)


def cost(space: Space, partition: Partition) -> float:
    """Estimate the nanoseconds for the spanning tree and, at worst, a sweep of all rows for each cluster."""
    return dendrogram_cost(space, MIN_POINTS) + 2.0 * space.n_rows * partition.n_clusters


def disco(space: Space, partition: Partition, min_points: int = MIN_POINTS) -> Array:
    """Return the DISCO value of each row. The rows that ``partition`` leaves out are noise."""
    space.require_memory()
    if space.n_rows < min_points:
        raise Undefined(f"DISCO needs at least min_points={min_points} rows, but there are {space.n_rows}.")
    if partition.n_clusters == 0 or (partition.n_clusters == 1 and not partition.n_left_out):
        return np.full(space.n_rows, partition.n_clusters - 1.0)
    tree = dendrogram_of(space, int(min_points))
    codes, values = partition.codes.take(tree.rows), np.empty(space.n_rows)
    own, other, sparsest = mean_distances(tree, codes, partition.sizes)
    noise = np.flatnonzero(codes < 0)
    if partition.n_clusters == 1:
        other = _least_ratio(tree.heights, np.where(codes < 0, 1.0, -1.0))
    scores = contrast(other, np.where(np.isnan(own), other, own))
    if partition.n_left_out:
        ratios = _least_ratio(tree.heights, np.append(sparsest, -1.0).take(codes))[noise]
        apart = contrast(np.minimum(ratios, 1e300), 1.0)
        scores[noise] = np.minimum(apart, contrast(tree.cores[noise], sparsest.max()))
    values[tree.rows] = scores
    return values


def _least_ratio(heights: Array, scales: Array) -> Array:
    """Return, for each place i, the least D(i, j) / scales[j] over j ≠ i with scales[j] ≥ 0. 0 / 0 is 1."""
    ratios = np.full((2, len(scales)), np.inf)
    blocks.each(lambda side: _sweep_ratios(heights, scales, side, ratios[side], new_stack(scales)), (0, 1))
    return np.minimum(*ratios)


@kernel
def _sweep_ratios(heights: Array, scales: Array, leftward: int, ratios: Array, stack: Array) -> None:
    # A level of the stack holds a height, the largest scale at that D, and the least ratio from there on.
    depth = 0
    stack[0, 0], stack[0, 1], stack[0, 2] = np.inf, -1.0, np.inf
    for step in range(1, len(scales)):
        place = len(scales) - 1 - step if leftward else step
        height, scale = heights[place - 1 + leftward], scales[place + 1 if leftward else place - 1]
        while stack[depth, 0] <= height:
            scale = max(scale, stack[depth, 1])
            depth -= 1
        ratio = np.inf if scale < 0 else 1.0 if height == scale else height / scale
        ratios[place] = ratio = min(ratio, stack[depth, 2])
        depth += 1
        stack[depth, 0], stack[depth, 1], stack[depth, 2] = height, scale, ratio
