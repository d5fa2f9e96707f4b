"""DISCO (Beer et al., 2025): the silhouette under density connectivity, with a score for noise too.

D(x, y) is the heaviest edge between x and y in the spanning tree of mutual reachability. In the
flattened dendrogram that is the greatest height between their places, so a sweep with a stack of
falling heights sums D to a cluster. Each cluster is swept only over its own subtree: O(n) in all
when clusters follow the tree, O(nk) at worst, and O(n) memory.
"""

from typing import Any, NamedTuple

import numpy as np

from .._base.errors import Undefined, check_count
from .._base.types import Array, Metric
from ..compute import blocks
from ..compute.jit import kernel
from ..compute.vectors import first_at_least
from ..data.labels import Partition
from ..geometry.space import Space
from ..geometry.trees.spanning_tree import Dendrogram, dendrogram_cost, dendrogram_of
from .contrast import contrast
from .inputs import prepare
from .measuring import Case, Measurement

MIN_POINTS = 5


def disco_score(
    X: Any,
    labels: Any,
    *,
    min_points: int = MIN_POINTS,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """How well clusters of any shape are parted by low density, from -1 to 1. Higher is better.

    Rows labelled -1 are noise. They score well if they are sparser than every cluster and apart from all.

    Parameters
    ----------
    X, labels, metric, n_jobs, **kwds
        As in `silhouette_score`, but ``X`` must fit in memory.
    min_points : int
        A row's density comes from the distance to this many rows, itself counted.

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
    labels: Any,
    *,
    min_points: int = MIN_POINTS,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
    **kwds: Any,
) -> Array:
    """The DISCO value of each row, noise included. The arguments are those of `disco_score`.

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
    """The spanning tree, and at worst a sweep over all rows for each cluster."""
    return dendrogram_cost(space, MIN_POINTS) + 2.0 * space.n_rows * partition.n_clusters


def disco(space: Space, partition: Partition, min_points: int = MIN_POINTS) -> Array:
    space.require_memory()
    if space.n_rows < min_points:
        raise Undefined(f"DISCO needs at least min_points={min_points} rows, but there are {space.n_rows}.")
    if partition.n_clusters == 0 or (partition.n_clusters == 1 and not partition.n_left_out):
        return np.full(space.n_rows, partition.n_clusters - 1.0)
    tree = dendrogram_of(space, int(min_points))
    codes, values = partition.codes[tree.rows], np.empty(space.n_rows)
    extents = _Extents(*(np.zeros(partition.n_clusters, kind) for kind in (np.int64, np.int64, float, float)))
    _measure_clusters(codes, tree.heights, tree.cores, extents)
    own, other = _mean_distances(tree, codes, partition.sizes, extents)
    is_noise = codes < 0
    if partition.n_clusters == 1:
        other = _least_ratio(tree.heights, np.where(is_noise, 1.0, -1.0))
    scores = contrast(other, np.where(np.isnan(own), other, own))
    if partition.n_left_out:
        ratios = _least_ratio(tree.heights, np.append(extents.sparsest, -1.0)[codes])[is_noise]
        apart = contrast(np.minimum(ratios, 1e300), 1.0)
        scores[is_noise] = np.minimum(apart, contrast(tree.cores[is_noise], extents.sparsest.max()))
    values[tree.rows] = scores
    return values


class _Extents(NamedTuple):
    """For each cluster."""

    start: Array  # the places that its members span
    stop: Array
    height: Array  # the greatest D inside it
    sparsest: Array  # its largest core distance


def _mean_distances(tree: Dendrogram, codes: Array, sizes: Array, extents: _Extents) -> tuple[Array, Array]:
    """Each place's mean D to the rest of its own cluster, and its least mean D to another."""
    own, other = np.full(len(codes), np.nan), np.empty(len(codes))
    _reach_from_outside(tree.heights, extents, other)
    clusters = np.argsort(extents.start, kind="stable")
    clusters = clusters[sizes[clusters] > 1]
    work = np.cumsum((extents.stop - extents.start)[clusters] + 64) >> 16

    def sweep(some: Array) -> tuple[slice, Array]:
        spans = np.empty((len(some), 2), np.int64)
        _find_subtrees(some, tree.heights, extents, spans)
        first, stop = spans.min(), spans.max()
        nearest = np.full(stop - first, np.inf)
        _sweep_subtrees(
            some, spans - first, codes[first:stop], tree.heights[first:], sizes, own[first:], nearest
        )
        return slice(first, stop), nearest

    batches = np.split(clusters, np.flatnonzero(np.diff(work)) + 1) if len(clusters) else []
    for places, nearest in blocks.run(sweep, batches, "DISCO"):
        np.minimum(other[places], nearest, out=other[places])
    return own, other


def _least_ratio(heights: Array, scales: Array) -> Array:
    """For each place with a negative scale, the least D / scale over the other places; 0 / 0 counts as 1."""
    ratios = np.full((2, len(scales)), np.inf)
    blocks.each(lambda side: _sweep_ratios(heights, scales, side, ratios[side]), (0, 1))
    return np.minimum(*ratios)


@kernel
def _measure_clusters(codes: Array, heights: Array, cores: Array, extents: _Extents) -> None:
    start, stop, height, sparsest = extents
    for place in range(len(codes)):
        cluster = codes[place]
        if cluster >= 0:
            start[cluster] = start[cluster] if stop[cluster] else place
            stop[cluster], sparsest[cluster] = place + 1, max(sparsest[cluster], cores[place])
    # The greatest height in each span, from the stack of the places of falling heights
    stack, depth = np.empty(len(codes), np.int64), 0
    for place in range(1, len(codes)):
        while depth and heights[stack[depth - 1]] <= heights[place - 1]:
            depth -= 1
        stack[depth] = place - 1
        depth += 1
        cluster = codes[place]
        if cluster >= 0 and stop[cluster] == place + 1 and start[cluster] < place:
            height[cluster] = heights[stack[first_at_least(stack, 0, depth, start[cluster])]]


@kernel
def _reach_from_outside(heights: Array, extents: _Extents, nearest: Array) -> None:
    """The least, over clusters wholly to one side of a place, of the greatest D to a member.

    Outside a cluster's subtree every member is that far, so this is the mean. Inside, it is a bound.
    """
    n_places = len(nearest)
    ending, beginning = np.empty(n_places), np.empty(n_places)
    ending[:] = np.inf
    beginning[:] = np.inf
    for cluster in range(len(extents.height)):
        ending[extents.stop[cluster] - 1] = beginning[extents.start[cluster]] = extents.height[cluster]
    nearest[0] = reach = np.inf
    for place in range(1, n_places):
        nearest[place] = reach = max(min(reach, ending[place - 1]), heights[place - 1])
    reach = np.inf
    for place in range(n_places - 2, -1, -1):
        reach = max(min(reach, beginning[place + 1]), heights[place])
        nearest[place] = min(nearest[place], reach)


@kernel
def _find_subtrees(clusters: Array, heights: Array, extents: _Extents, spans: Array) -> None:
    for i in range(len(clusters)):
        start, stop, height = (
            extents.start[clusters[i]],
            extents.stop[clusters[i]],
            extents.height[clusters[i]],
        )
        while start > 0 and heights[start - 1] < height:
            start -= 1
        while stop <= len(heights) and heights[stop - 1] < height:
            stop += 1
        spans[i, 0], spans[i, 1] = start, stop


@kernel
def _sweep_subtrees(
    clusters: Array, spans: Array, codes: Array, heights: Array, sizes: Array, own: Array, nearest: Array
) -> None:
    # A level of the stack holds a height, the members at that D or beyond, and their summed D.
    stack, sums = np.empty((len(codes) + 1, 3)), np.empty(len(codes))
    stack[0, 0], stack[0, 1], stack[0, 2] = np.inf, 0.0, 0.0
    for i in range(len(clusters)):
        cluster, start, stop = clusters[i], spans[i, 0], spans[i, 1]
        sums[start:stop] = 0.0
        for leftward in range(2):
            depth, passed = 0, 0.0
            for step in range(1, stop - start):
                place = stop - 1 - step if leftward else start + step
                height = heights[place if leftward else place - 1]
                passed += codes[place + 1 if leftward else place - 1] == cluster
                while stack[depth, 0] <= height:
                    depth -= 1
                total = stack[depth, 2] + height * (passed - stack[depth, 1])
                depth += 1
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = height, passed, total
                sums[place] += total
        for place in range(start, stop):
            if codes[place] == cluster:
                own[place] = sums[place] / (sizes[cluster] - 1)
            else:
                nearest[place] = min(nearest[place], sums[place] / sizes[cluster])


@kernel
def _sweep_ratios(heights: Array, scales: Array, leftward: int, ratios: Array) -> None:
    # A level holds a height, the largest scale at that D, and the least ratio at that D or beyond.
    stack, depth = np.empty((len(scales) + 1, 3)), 0
    stack[0, 0], stack[0, 1], stack[0, 2] = np.inf, -1.0, np.inf
    for step in range(1, len(scales)):
        place = len(scales) - 1 - step if leftward else step
        height, scale = (
            heights[place if leftward else place - 1],
            scales[place + 1 if leftward else place - 1],
        )
        while stack[depth, 0] <= height:
            scale = max(scale, stack[depth, 1])
            depth -= 1
        ratio = np.inf if scale < 0 else 1.0 if height == scale else height / scale
        ratios[place] = ratio = min(ratio, stack[depth, 2])
        depth += 1
        stack[depth, 0], stack[depth, 1], stack[depth, 2] = height, scale, ratio
