"""The minimum spanning tree under mutual reachability, by Borůvka's method, as a dendrogram.

Mutual reachability is max(κ(x), κ(y), distance), where κ is the distance to the ``min_points``-th
nearest row, itself counted. The tree does not depend on labels, so a ``Space`` builds it once.
"""

from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.forest import find
from ..compute.jit import kernel
from ..geometry.space import Space
from ..pairwise.backends import reductions_of
from ..pairwise.kdtree import tree_of
from ..pairwise.nearest import Neighbors
from ..pairwise.other_component import Reach, TileSearch, TreeSearch, lightest_by_group, unsettled_rows
from .index import NeighborIndex
from .searches.kd_tree import tree_neighbors

_TILE_NEIGHBOURS = 24  # a tile search costs a whole row of distances, so longer lists pay there
_MOST_WAITING = 0.9  # of the groups; past it a round without a search merges too few


@dataclass(frozen=True)
class Dendrogram:
    """The single-linkage tree, flattened.

    The heaviest edge on the path between the rows at places i < j is ``max(heights[i:j])``.
    """

    rows: Array
    heights: Array
    cores: Array  # κ of the row at each place

    def branches(self) -> Array:
        """For each height, the start, middle and stop of the two runs of places that meet there."""
        bounds = np.empty((len(self.heights), 3), np.int64)
        _find_branches(self.heights, bounds, np.empty(len(bounds), np.int64))
        return bounds


def dendrogram_of(space: Space, min_points: int) -> Dendrogram:
    return space.keep(("dendrogram", min_points), lambda: _build(space, min_points))


def dendrogram_cost(space: Space, min_points: int) -> float:
    """Roughly the nanoseconds that one core needs to build it."""
    n_rows = space.n_rows
    visited = min(n_rows, 400 * 2 ** (0.62 * space.n_columns)) if reductions_of(space).has_tree() else n_rows
    return n_rows * (min_points * 50 + 3 * visited * (space.distance.pair_cost + 0.3))


def _build(space: Space, min_points: int) -> Dendrogram:
    search: TreeSearch | TileSearch
    reductions = reductions_of(space)
    if reductions.has_tree():  # Rows then stay in the tree's order, in which neighbours are near in memory.
        tree = tree_of(space)
        neighbours = tree_neighbors(tree, min(min_points + 1, space.n_rows))
        cores = neighbours.rdists[:, min_points - 1].copy()
        search = TreeSearch(tree, cores)
    else:
        neighbours = NeighborIndex(space).self_query(min_points + _TILE_NEIGHBOURS, exact=True)
        cores = neighbours.rdists[:, min_points - 1].copy()
        search = reductions.group_search(cores)
    rows, (ends, weights) = search.rows, _spanning_edges(neighbours, cores, search)
    del neighbours, search
    by_weight = np.argsort(weights)
    order, heights = np.empty(len(rows), np.int64), np.empty(len(weights))
    forest = np.arange(len(rows), dtype=np.int32), np.ones(len(rows), np.int32)
    _flatten(np.take(ends, by_weight, axis=0), weights[by_weight], order, heights, *forest)
    return Dendrogram(rows[order], space.distance.lengths(heights), space.distance.lengths(cores[order]))


def _spanning_edges(
    neighbours: Neighbors, cores: Array, search: TreeSearch | TileSearch
) -> tuple[Array, Array]:
    n_rows = n_groups = len(cores)
    groups, reach = np.arange(n_rows), Reach(cores.copy(), np.full(n_rows, -1))
    ends, weights = np.empty((n_rows - 1, 2), np.int32), np.empty(n_rows - 1)
    while n_groups > 1:
        blocks.each(
            lambda span: _use_neighbours(span, neighbours, cores, groups, reach), blocks.spans(n_rows, 2**16)
        )
        bounds, owners = np.full(n_groups, np.inf), np.full(n_groups, -1)
        lightest_by_group(groups, reach, bounds, owners)
        if search.is_screened:
            is_waiting = np.bincount(groups[unsettled_rows(groups, bounds, reach)], minlength=n_groups) > 0
            if is_waiting.mean() <= _MOST_WAITING:  # so one search serves them all, once the rest have merged
                owners[is_waiting] = -1
                n_groups = _merge_groups(groups, reach, owners, ends, weights, np.arange(n_groups))
                continue
        # The other groups' edges are enough to make progress, and the largest is the dearest to search.
        largest = np.bincount(groups).argmax() if n_groups < 1024 else None
        limits = bounds.copy()
        if largest is not None:
            limits[largest] = 0.0
        search(groups, limits, reach)
        lightest_by_group(groups, reach, bounds, owners)
        if largest is not None:
            owners[largest] = -1
        n_groups = _merge_groups(groups, reach, owners, ends, weights, np.arange(n_groups))
    return ends, weights


@kernel
def _use_neighbours(
    span: tuple[int, int], neighbours: Neighbors, cores: Array, groups: Array, reach: Reach
) -> None:
    """Forget foreigners that have joined, and take new ones from the neighbour lists where those suffice."""
    (rdists, rows), (floor, outsider) = neighbours, reach
    for row in range(span[0], span[1]):
        if outsider[row] >= 0 and groups[outsider[row]] != groups[row]:
            continue
        outsider[row] = -1
        horizon = rdists[row, rdists.shape[1] - 1]  # no unlisted row is nearer
        if floor[row] > horizon:
            continue
        best, partner = np.inf, -1
        for slot in range(rdists.shape[1]):
            other = rows[row, slot]
            weight = (
                max(rdists[row, slot], cores[row], cores[other]) if groups[other] != groups[row] else np.inf
            )
            partner = other if weight < best else partner
            best = min(best, weight)
        floor[row] = min(best, horizon)
        outsider[row] = partner if best <= horizon else -1


@kernel
def _merge_groups(
    groups: Array, reach: Reach, owners: Array, ends: Array, weights: Array, parents: Array
) -> int:
    """Add each group's lightest edge, renumber the groups from 0, and return how many remain."""
    edge = len(groups) - len(owners)
    for group in range(len(owners)):
        row = owners[group]
        if row >= 0:
            a, b = find(parents, group), find(parents, groups[reach.outsider[row]])
            if a != b:  # tied edges can close a cycle
                parents[max(a, b)] = min(a, b)
                ends[edge, 0], ends[edge, 1], weights[edge] = row, reach.outsider[row], reach.floor[row]
                edge += 1
    count = 0
    for group in range(len(parents)):  # a parent is lower than its child, so it is renumbered already
        is_root = parents[group] == group
        parents[group] = count if is_root else parents[parents[group]]
        count += is_root
    for row in range(len(groups)):
        groups[row] = parents[groups[row]]
    return count


@kernel
def _flatten(ends: Array, weights: Array, order: Array, heights: Array, parents: Array, sizes: Array) -> None:
    """Merge from the lightest edge up, then place each child's rows after those its parent had then."""
    for edge in range(len(ends)):
        a, b = find(parents, ends[edge, 0]), find(parents, ends[edge, 1])
        a, b = (a, b) if sizes[a] >= sizes[b] else (b, a)
        ends[edge, 0], ends[edge, 1], parents[b] = a, b, a
        sizes[a], sizes[b] = sizes[a] + sizes[b], sizes[a]  # b no longer needs a size, so it keeps its offset
    places, top = sizes, find(parents, 0)
    places[top], order[0] = 0, top
    for edge in range(len(ends) - 1, -1, -1):
        a, b = ends[edge, 0], ends[edge, 1]
        places[b] += places[a]
        order[places[b]], heights[places[b] - 1] = b, weights[edge]


@kernel
def _find_branches(heights: Array, bounds: Array, stack: Array) -> None:
    depth = 0
    for i in range(len(heights)):
        while depth and heights[stack[depth - 1]] <= heights[i]:
            depth -= 1
            bounds[stack[depth], 2] = i + 1
        bounds[i, 0], bounds[i, 1], bounds[i, 2] = (
            stack[depth - 1] + 1 if depth else 0,
            i + 1,
            len(heights) + 1,
        )
        stack[depth] = i
        depth += 1
