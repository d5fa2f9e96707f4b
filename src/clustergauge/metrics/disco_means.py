"""Each place's mean D to its own cluster and to the nearest other, where D is as in ``disco``.

Seen from outside its subtree, all of a cluster's members are equally far. Two passes give every place the
least such distance, its *reach*. A cluster is then swept only over its members and the places around them
that it might serve better: once a member is as far as the reach from that side, it stays so.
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


class _Line(NamedTuple):
    """What is known of each place."""

    codes: Array
    heights: Array  # between it and the next
    gaps: Array  # D to the last member of its cluster before it
    from_left: Array  # the reach of the clusters that lie wholly to that side
    from_right: Array


def mean_distances(tree: Dendrogram, codes: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """The two means, with NaN for the first in a cluster of one, and each cluster's largest core distance."""
    n_places, clusters = len(codes), Partition(codes, sizes, sizes)
    firsts, lasts = clusters.order[clusters.starts[:-1]], clusters.order[clusters.starts[1:] - 1]
    line = _Line(codes, tree.heights, np.zeros(n_places), *np.full((2, n_places), np.inf))
    previous, tallest, sparsest = np.full(len(sizes), -1), np.zeros(len(sizes)), np.zeros(len(sizes))
    _measure_clusters(line, tree.cores, (previous, tallest, sparsest), np.empty(n_places, np.int64))
    _find_reaches(line, firsts, lasts, tallest)
    own, other = np.full(n_places, np.nan), np.minimum(line.from_left, line.from_right)

    def sweep(some: Array) -> None:
        room = np.empty((sizes[some].max(initial=0), 3), np.int64), np.empty(n_places), new_stack(own)
        _sweep_clusters(some, clusters.order, clusters.starts, line, (own, other), room)

    several = np.flatnonzero(sizes > 1)
    # A cluster of two rows may span every place, but is then seldom swept over more than a few.
    work = np.cumsum(np.minimum(lasts - firsts, 1024 * sizes)[several] + 64) // _BATCH_PLACES
    blocks.each(sweep, np.split(several, np.flatnonzero(np.diff(work)) + 1), "DISCO")
    return own, other, sparsest


def new_stack(places: Array) -> Array:
    return np.empty((len(places) + 1, 3))


@kernel
def _measure_clusters(line: _Line, cores: Array, clusters: tuple[Array, Array, Array], stack: Array) -> None:
    """The greatest height since a place comes from the stack of the places of falling heights."""
    (previous, tallest, sparsest), heights, depth = clusters, line.heights, 0
    for place in range(len(cores)):
        if place:
            while depth and heights[stack[depth - 1]] <= heights[place - 1]:
                depth -= 1
            stack[depth] = place - 1
            depth += 1
        cluster = line.codes[place]
        if cluster < 0:
            continue
        if previous[cluster] >= 0:
            low = depth - 1 if previous[cluster] == place - 1 else 0
            line.gaps[place] = gap = heights[stack[first_at_least(stack, low, depth, previous[cluster])]]
            tallest[cluster] = max(tallest[cluster], gap)
        previous[cluster], sparsest[cluster] = place, max(sparsest[cluster], cores[place])


@kernel
def _find_reaches(line: _Line, firsts: Array, lasts: Array, tallest: Array) -> None:
    heights, from_left, from_right = line.heights, line.from_left, line.from_right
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
def _list_stretches(members: Array, line: _Line, stretches: Array) -> int:
    """The members and the places around them, each stretch as its first and last place and first member."""
    heights, count, listed, at = line.heights, 0, -1, 0
    while at < len(members):
        start = member = members[at]
        away = 0.0
        while start - 1 > listed and max(away, heights[start - 1]) < line.from_right[start - 1]:
            away, start = max(away, heights[start - 1]), start - 1
        if not count or start - 1 > listed:
            stretches[count, 0], stretches[count, 2] = start, member
            count += 1
        listed, at = member, at + 1
        while at < len(members) and members[at] == listed + 1:
            listed, at = listed + 1, at + 1
        away, limit = 0.0, members[at] - 1 if at < len(members) else len(heights)
        while listed < limit and max(away, heights[listed]) < line.from_left[listed + 1]:
            away, listed = max(away, heights[listed]), listed + 1
        stretches[count - 1, 1] = listed
    return count


@kernel
def _sweep_clusters(
    clusters: Array,
    order: Array,
    starts: Array,
    line: _Line,
    means: tuple[Array, Array],
    room: tuple[Array, Array, Array],
) -> None:
    """A step between stretches gets the height of the whole gap between two members.

    That overstates D only from a place to a member that cannot serve it.
    """
    # A level of the stack holds a height, the members at that D or beyond, and their summed D.
    (own, other), (stretches, sums, stack) = means, room
    stack[0, 0], stack[0, 1], stack[0, 2] = np.inf, 0.0, 0.0
    for at in range(len(clusters)):
        cluster = clusters[at]
        size = starts[cluster + 1] - starts[cluster]
        count = _list_stretches(order[starts[cluster] : starts[cluster + 1]], line, stretches)
        for leftward in range(2):
            depth, passed = 0, 0.0
            for turn in range(count):
                i = count - 1 - turn if leftward else turn
                first, last = stretches[i, 0], stretches[i, 1]
                height = line.gaps[stretches[i + leftward, 2]] if turn else 0.0
                for step in range(last + 1 - first):
                    place = last - step if leftward else first + step
                    height = line.heights[place - 1 + leftward] if step else height
                    while stack[depth, 0] <= height:
                        depth -= 1
                    total = stack[depth, 2] + height * (passed - stack[depth, 1])
                    depth += 1
                    stack[depth, 0], stack[depth, 1], stack[depth, 2] = height, passed, total
                    passed += line.codes[place] == cluster
                    if not leftward:
                        sums[place] = total
                    elif line.codes[place] == cluster:
                        own[place] = (sums[place] + total) / (size - 1)
                    elif (sums[place] + total) / size < other[place]:
                        atomic_min(other, place, (sums[place] + total) / size)
