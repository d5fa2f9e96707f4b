"""DISCO's mean distance D from each row to its own cluster and to the nearest other cluster.

``disco`` defines D and a row's *place*. From outside a cluster's subtree, all its members are equally far.
Two passes give every place the least such distance from each side, which is an upper bound on its mean D to
the nearest cluster. Each cluster is then swept only over its members and the adjacent places where it could
beat that bound. D only grows along a sweep, so the sweep stops at the first place where D reaches the bound.
"""

from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.atomics import atomic_min
from ..compute.jit import helper, kernel
from ..compute.vectors import first_at_least
from ..data.labels.codes import Partition
from ..neighbors.spanning_tree import Dendrogram

_BATCH_PLACES = 2**18
_Arrays = tuple[Array, ...]


class _Leaves(NamedTuple):
    """The dendrogram's leaves in order. Each array is indexed by place."""

    codes: Array
    heights: Array  # the merge height between this place and the next
    to_previous: Array  # D to the previous member of the same cluster
    from_left: Array  # the upper bound from the clusters that lie wholly to the left
    from_right: Array


def mean_distances(tree: Dendrogram, codes: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """Return each place's mean D to its own and the nearest other cluster, and each cluster's largest core.

    ``codes`` are in the order of the places. The first mean is NaN in a cluster of one row.
    """
    n_places, clusters = len(codes), Partition(codes, sizes, sizes)
    firsts, lasts = clusters.order[clusters.starts[:-1]], clusters.order[clusters.starts[1:] - 1]
    leaves = _Leaves(codes, tree.heights, np.zeros(n_places), *np.full((2, n_places), np.inf))
    previous, tallest, sparsest = np.full(len(sizes), -1), np.zeros(len(sizes)), np.zeros(len(sizes))
    _measure_clusters(leaves, tree.cores, (previous, tallest, sparsest), np.empty(n_places, np.int64))
    _fill_upper_bounds(leaves, firsts, lasts, tallest)
    own, other = np.full(n_places, np.nan), np.minimum(leaves.from_left, leaves.from_right)

    def sweep(some: Array) -> None:
        scratch = np.empty((sizes[some].max(initial=0), 3), np.int64), np.empty(n_places), new_stack(own)
        _sweep_clusters(some, clusters.order, clusters.starts, leaves, (own, other), scratch)

    several = np.flatnonzero(sizes > 1)
    # A cluster of two rows may span every place, but is then seldom swept over more than a few.
    work = np.cumsum(np.minimum(lasts - firsts, 1024 * sizes)[several] + 64) // _BATCH_PLACES
    blocks.each(sweep, np.split(several, np.flatnonzero(np.diff(work)) + 1), "DISCO")
    return own, other, sparsest


def new_stack(places: Array) -> Array:
    return np.empty((len(places) + 1, 3))


@kernel
def _measure_clusters(leaves: _Leaves, cores: Array, clusters: _Arrays, stack: Array) -> None:
    """Fill ``leaves.to_previous``, and each cluster's last place, greatest inner D and largest core."""
    (previous, tallest, sparsest), heights, depth = clusters, leaves.heights, 0
    for place in range(len(cores)):
        if place:
            while depth and heights[stack[depth - 1]] <= heights[place - 1]:
                depth -= 1
            stack[depth] = place - 1
            depth += 1
        cluster = leaves.codes[place]
        if cluster < 0:
            continue
        if previous[cluster] >= 0:
            low = depth - 1 if previous[cluster] == place - 1 else 0
            leaves.to_previous[place] = heights[stack[first_at_least(stack, low, depth, previous[cluster])]]
            tallest[cluster] = max(tallest[cluster], leaves.to_previous[place])
        previous[cluster], sparsest[cluster] = place, max(sparsest[cluster], cores[place])


@kernel
def _fill_upper_bounds(leaves: _Leaves, firsts: Array, lasts: Array, tallest: Array) -> None:
    heights, from_left, from_right = leaves.heights, leaves.from_left, leaves.from_right
    for cluster in range(len(tallest)):
        if lasts[cluster] < len(heights):
            from_left[lasts[cluster] + 1] = tallest[cluster]
        if firsts[cluster]:
            from_right[firsts[cluster] - 1] = tallest[cluster]
    for place in range(len(heights)):
        from_left[place + 1] = max(min(from_left[place], from_left[place + 1]), heights[place])
        back = len(heights) - 1 - place
        from_right[back] = max(min(from_right[back + 1], from_right[back]), heights[back])


@helper
def _list_runs(members: Array, leaves: _Leaves, runs: Array) -> int:
    """Write the ranges of places that a cluster's sweep must visit to ``runs``, and return their number.

    Each is (first place, last place, the place of the cluster's first member in it).
    """
    heights, count, listed, at = leaves.heights, 0, -1, 0
    while at < len(members):
        start = member = members[at]
        distance = 0.0
        while start - 1 > listed and max(distance, heights[start - 1]) < leaves.from_right[start - 1]:
            distance, start = max(distance, heights[start - 1]), start - 1
        if not count or start - 1 > listed:
            runs[count, 0], runs[count, 2] = start, member
            count += 1
        listed, at = member, at + 1
        while at < len(members) and members[at] == listed + 1:
            listed, at = listed + 1, at + 1
        distance, limit = 0.0, members[at] - 1 if at < len(members) else len(heights)
        while listed < limit and max(distance, heights[listed]) < leaves.from_left[listed + 1]:
            distance, listed = max(distance, heights[listed]), listed + 1
        runs[count - 1, 1] = listed
    return count


@kernel
def _sweep_clusters(
    clusters: Array, order: Array, starts: Array, leaves: _Leaves, means: _Arrays, scratch: _Arrays
) -> None:
    """Sweep each cluster both ways, to set its members' own means and lower other places' nearest means.

    A jump between two runs takes the whole D between the members on either side. That overstates D only
    where the cluster cannot be the nearest.
    """
    # A level of the stack holds a height, the members at that D or beyond, and their summed D.
    (own, other), (runs, sums, stack) = means, scratch
    stack[0, 0], stack[0, 1], stack[0, 2] = np.inf, 0.0, 0.0
    for at in range(len(clusters)):
        cluster = clusters[at]
        size = starts[cluster + 1] - starts[cluster]
        count = _list_runs(order[starts[cluster] : starts[cluster + 1]], leaves, runs)
        for leftward in range(2):
            depth, passed = 0, 0.0
            for turn in range(count):
                i = count - 1 - turn if leftward else turn
                first, last = runs[i, 0], runs[i, 1]
                height = leaves.to_previous[runs[i + leftward, 2]] if turn else 0.0
                for step in range(last + 1 - first):
                    place = last - step if leftward else first + step
                    height = leaves.heights[place - 1 + leftward] if step else height
                    while stack[depth, 0] <= height:
                        depth -= 1
                    total = stack[depth, 2] + height * (passed - stack[depth, 1])
                    depth += 1
                    stack[depth, 0], stack[depth, 1], stack[depth, 2] = height, passed, total
                    passed += leaves.codes[place] == cluster
                    if not leftward:
                        sums[place] = total
                    elif leaves.codes[place] == cluster:
                        own[place] = (sums[place] + total) / (size - 1)
                    elif (sums[place] + total) / size < other[place]:
                        atomic_min(other, place, (sums[place] + total) / size)
