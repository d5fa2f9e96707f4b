"""The minimum spanning tree under mutual reachability, by Borůvka's method, as a dendrogram.

Mutual reachability is max(κ(x), κ(y), distance), where κ is the distance to the ``min_points``-th
nearest row, itself counted. The tree does not depend on labels, so a ``Space`` builds it once.
"""

from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.forest import find, renumber
from ..compute.jit import kernel
from ..geometry.space import Space
from ..pairwise.backends import reductions_of
from ..pairwise.kdtree import tree_of
from ..pairwise.nearest import Neighbors
from ..pairwise.other_component import GroupSearch, Outgoing, TreeSearch, lightest_by_group, unsettled_rows
from .index import NeighborIndex
from .searches.kd_tree import tree_neighbors

_TILE_NEIGHBOURS = 24  # Without a k-d tree a search is slow, so longer neighbour lists pay.
_MOST_WAITING = 0.9  # If a greater share of the groups needs a search, a round without one merges too few.


@dataclass(frozen=True)
class Dendrogram:
    """The single-linkage tree, as an order of the rows and the merge height between each row and the next.

    The heaviest edge on the path between the rows at positions i < j is ``max(heights[i:j])``.
    """

    rows: Array
    heights: Array
    cores: Array  # the core distance κ of the row at each position

    def branches(self) -> Array:
        """Return, for each merge, the start, middle and stop of the two ranges of positions that it joins."""
        bounds = np.empty((len(self.heights), 3), np.int64)
        _find_branches(self.heights, bounds, np.empty(len(bounds), np.int64))
        return bounds


def dendrogram_of(space: Space, min_points: int) -> Dendrogram:
    """Return the space's cached single-linkage tree under the mutual reachability distance."""
    return space.keep(("dendrogram", min_points), lambda: _build(space, min_points))


def dendrogram_cost(space: Space, min_points: int) -> float:
    """Estimate the nanoseconds that ``dendrogram_of`` takes on one core."""
    n_rows = space.n_rows
    visited = min(n_rows, 400 * 2 ** (0.62 * space.n_columns)) if reductions_of(space).has_tree() else n_rows
    return n_rows * (min_points * 50 + 3 * visited * (space.distance.pair_cost + 0.3))


def _build(space: Space, min_points: int) -> Dendrogram:
    reductions = reductions_of(space)
    if reductions.has_tree():  # Rows then stay in the tree's order, in which neighbours are near in memory.
        lists = tree_neighbors(tree_of(space), min(min_points + 1, space.n_rows))
    else:
        lists = NeighborIndex(space).self_query(min_points + _TILE_NEIGHBOURS, exact=True)
    cores = lists.rdists[:, min_points - 1].copy()
    search = TreeSearch(tree_of(space), cores) if reductions.has_tree() else reductions.group_search(cores)
    rows, (ends, weights) = search.rows, _spanning_edges(lists, cores, search)
    del lists, search
    by_weight = np.argsort(weights)
    order, heights = np.empty(len(rows), np.int64), np.empty(len(weights))
    forest = np.arange(len(rows), dtype=np.int32), np.ones(len(rows), np.int32)
    _flatten(np.take(ends, by_weight, axis=0), weights[by_weight], order, heights, *forest)
    return Dendrogram(rows[order], space.distance.lengths(heights), space.distance.lengths(cores[order]))


def _spanning_edges(lists: Neighbors, cores: Array, search: GroupSearch) -> tuple[Array, Array]:
    """Return the ends and weights of the spanning tree's edges. Each round merges the nearest groups."""
    n_rows = n_groups = len(cores)
    groups, found = np.arange(n_rows), Outgoing(cores.copy(), np.full(n_rows, -1))
    ends, weights = np.empty((n_rows - 1, 2), np.int32), np.empty(n_rows - 1)
    while n_groups > 1:
        blocks.each(lambda span: _use_lists(span, lists, cores, groups, found), blocks.spans(n_rows, 2**16))
        bounds, owners = np.full(n_groups, np.inf), np.full(n_groups, -1)
        lightest_by_group(groups, found, bounds, owners)
        # Waiting groups add no edge in this round. A screened search is put off, so that one serves them all.
        waiting = np.unique(groups[unsettled_rows(groups, bounds, found)]) if search.is_screened else None
        if waiting is None or len(waiting) / n_groups > _MOST_WAITING:
            # The largest group is the slowest to search, and the others' edges are enough to make progress.
            waiting = np.bincount(groups).argmax(0, keepdims=True) if n_groups < 1024 else np.empty(0, int)
            limits = bounds.copy()
            limits[waiting] = 0.0
            search(groups, limits, found)
            lightest_by_group(groups, found, bounds, owners)
        owners[waiting] = -1
        n_groups = _merge_groups(groups, found, owners, ends, weights, np.arange(n_groups))
    return ends, weights


@kernel
def _use_lists(span: tuple[int, int], lists: Neighbors, cores: Array, groups: Array, found: Outgoing) -> None:
    """Drop the edges that now lie inside a group, and take new ones from the neighbour lists if possible."""
    (rdists, rows), (lower_bound, neighbor) = lists, found
    for row in range(span[0], span[1]):
        if neighbor[row] >= 0 and groups[neighbor[row]] != groups[row]:
            continue
        neighbor[row] = -1
        horizon = rdists[row, rdists.shape[1] - 1]  # No unlisted row is nearer than this.
        if lower_bound[row] > horizon:
            continue
        best, partner = np.inf, -1
        for slot in range(rdists.shape[1]):
            other = rows[row, slot]
            is_outside = groups[other] != groups[row]
            weight = max(rdists[row, slot], cores[row], cores[other]) if is_outside else np.inf
            partner = other if weight < best else partner
            best = min(best, weight)
        lower_bound[row] = min(best, horizon)
        neighbor[row] = partner if best <= horizon else -1


@kernel
def _merge_groups(
    groups: Array, found: Outgoing, owners: Array, ends: Array, weights: Array, parents: Array
) -> int:
    """Add each group's lightest edge, renumber the groups from 0, and return how many remain."""
    (lower_bound, neighbor), edge = found, len(groups) - len(owners)
    for group in range(len(owners)):
        row = owners[group]
        if row >= 0:
            a, b = find(parents, group), find(parents, groups[neighbor[row]])
            if a != b:  # Tied edges could otherwise close a cycle.
                parents[max(a, b)] = min(a, b)
                ends[edge, 0], ends[edge, 1], weights[edge] = row, neighbor[row], lower_bound[row]
                edge += 1
    count = renumber(parents)
    for row in range(len(groups)):
        groups[row] = parents[groups[row]]
    return count


@kernel
def _flatten(ends: Array, weights: Array, order: Array, heights: Array, parents: Array, sizes: Array) -> None:
    """Fill a dendrogram's ``order`` and ``heights`` from the spanning tree's edges, sorted by weight."""
    for edge in range(len(ends)):
        a, b = find(parents, ends[edge, 0]), find(parents, ends[edge, 1])
        a, b = (a, b) if sizes[a] >= sizes[b] else (b, a)
        ends[edge, 0], ends[edge, 1], parents[b] = a, b, a
        sizes[a], sizes[b] = sizes[a] + sizes[b], sizes[a]  # From now on, sizes[b] is b's offset from a.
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
        start = stack[depth - 1] + 1 if depth else 0
        bounds[i, 0], bounds[i, 1], bounds[i, 2] = start, i + 1, len(heights) + 1
        stack[depth] = i
        depth += 1
