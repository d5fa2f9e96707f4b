"""For chosen rows, the nearest row of another group under mutual reachability.

This is one round of Borůvka's method. With no core distances and clusters for groups, it is also
the separation in Dunn's index. Weights are keys: max(core of one end, core of the other, distance).
"""

import functools
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import kernel
from ..compute.simd import WIDTH, element, first_bit, greater, least, lesser, load, select, splat, store
from ..compute.stack import on_stack
from ..geometry.distances.base import Packed
from ..geometry.distances.panels import fill_tile, new_tile, padded
from ..geometry.distances.screening import Window
from ..geometry.space import Space
from .kdtree import (
    Tree,
    is_leaf,
    leaf_blocks,
    leaf_size,
    min_rdists,
    new_path,
    node_totals,
    push_children,
    right_child,
)
from .lower_bounds import LowerBounds, lower_bounds_pay

_REMEMBERED_GROUPS = 4096
_new_memory, _new_limits = on_stack(_REMEMBERED_GROUPS), on_stack(WIDTH)


class Reach(NamedTuple):
    """What is known of each row's nearest foreigner. Searches update it in place."""

    floor: Array  # no foreigner is nearer than this
    outsider: Array  # a foreigner at exactly that weight, or -1 if none is known


def unsettled_rows(groups: Array, bounds: Array, reach: Reach) -> Array:
    """Those that have no known foreigner, and might have one under their group's bound."""
    return np.flatnonzero((reach.outsider < 0) & (reach.floor < bounds[groups]))


class TreeSearch:
    """Rows are known by their positions in the tree."""

    def __init__(self, tree: Tree, cores: Array) -> None:
        self.tree, self.rows, self.is_screened = tree, tree.rows, False
        self.cores = padded(cores, np.inf)
        self.least_cores = node_totals(tree, self.cores, np.minimum)

    def __call__(self, groups: Array, bounds: Array, reach: Reach) -> None:
        """Settle every row that has no known foreigner and might beat ``bounds[its group]``."""
        tree = self.tree
        row_groups, node_groups = padded(groups, groups[-1]), np.empty(len(tree.first))
        _mark_pure_nodes(tree, groups, node_groups)
        rows, nodes = (self.cores, row_groups), (self.least_cores, node_groups)
        blocks.each(
            lambda span: _search(tree, span, rows, nodes, bounds, reach), leaf_blocks(tree), "Linking rows"
        )


class TileSearch:
    def __init__(self, space: Space, cores: Array, is_screened: bool) -> None:
        self.space, self.cores, self.is_screened = space, np.ascontiguousarray(cores), is_screened
        self.rows = np.arange(space.n_rows)
        self.lower_bounds: LowerBounds | None = None

    @functools.cached_property
    def packed(self) -> Packed:
        return self.space.pack(self.rows)

    def __call__(self, groups: Array, bounds: Array, reach: Reach) -> None:
        unsettled = unsettled_rows(groups, bounds, reach)
        if (
            self.is_screened
            and self.lower_bounds is None
            and lower_bounds_pay(self.space, groups, len(unsettled))
        ):
            self.lower_bounds = LowerBounds(self.space, groups, self.cores)
        if self.lower_bounds is not None:  # then each group's likeliest row rules out nearly all its others
            reach.floor[unsettled] = np.maximum(reach.floor, self.lower_bounds.among(groups))[unsettled]
            by_floor = unsettled[np.argsort(reach.floor[unsettled], kind="stable")]
            likeliest, bounds = by_floor[np.unique(groups[by_floor], return_index=True)[1]], bounds.copy()
            self._settle(likeliest, groups, reach)
            bounds[groups[likeliest]] = np.minimum(bounds[groups[likeliest]], reach.floor[likeliest])
            unsettled = unsettled_rows(groups, bounds, reach)
        self._settle(unsettled, groups, reach)

    def _settle(self, unsettled: Array, groups: Array, reach: Reach) -> None:
        distance, padded_groups, packed = self.space.distance, padded(groups, -1), self.packed

        def search(span: tuple[int, int]) -> None:
            rows = unsettled[slice(*span)]
            reach.floor[rows] = np.inf

            def window() -> Window:
                return Window(reach.floor[rows], -np.inf, padded_groups[rows], padded_groups)

            for low, tile in distance.tiles(self.space.pack(rows), packed, window=window):
                _scan(tile, rows, low, self.cores, groups, reach)

        blocks.each(search, blocks.spans(len(unsettled), distance.rows_per_search(packed)), "Linking rows")


def lightest_edges(search: TreeSearch | TileSearch, groups: Array) -> tuple[Array, Array, Array]:
    rows = search.rows
    groups, reach = groups[rows].astype(np.int64), Reach(np.zeros(len(rows)), np.full(len(rows), -1))
    bounds, owners = np.full(groups.max() + 1, np.inf), np.full(groups.max() + 1, -1)
    search(groups, bounds, reach)
    lightest_by_group(groups, reach, bounds, owners)
    return bounds, rows[owners], rows[reach.outsider[owners]]


@kernel
def lightest_by_group(groups: Array, reach: Reach, bounds: Array, owners: Array) -> None:
    """Lower each group's bound to its lightest known edge, and note the row that has it."""
    floor, outsider = reach
    for row in range(len(groups)):
        if outsider[row] >= 0 and floor[row] < bounds[groups[row]]:
            bounds[groups[row]], owners[groups[row]] = floor[row], row


@kernel
def _scan(tile: Array, rows: Array, first: int, cores: Array, groups: Array, reach: Reach) -> None:
    for i in range(len(rows)):
        row = rows[i]
        best = reach.floor[row]
        for j in range(tile.shape[1]):
            if tile[i, j] < best and groups[first + j] != groups[row]:
                weight = max(tile[i, j], cores[row], cores[first + j])
                if weight < best:
                    best = weight
                    reach.floor[row], reach.outsider[row] = weight, first + j


@kernel
def _mark_pure_nodes(tree: Tree, groups: Array, node_groups: Array) -> None:
    """Each node's group if all its rows share one, else -1."""
    for node in range(len(node_groups) - 1, -1, -1):
        if is_leaf(tree, node):
            base = tree.first[node] * WIDTH
            differs = 0
            for i in range(leaf_size(tree, tree.first[node])):
                differs |= groups[base + i] ^ groups[base]
            node_groups[node] = -1 if differs else groups[base]
        else:
            left = node_groups[node + 1]
            node_groups[node] = left if left == node_groups[right_child(tree, node)] else -1


@kernel
def _search(
    tree: Tree,
    span: tuple[int, int],
    rows: tuple[Array, Array],
    nodes: tuple[Array, Array],
    bounds: Array,
    reach: Reach,
) -> None:
    (cores, groups), (least_cores, node_groups), (floor, outsider) = rows, nodes, reach
    stack, tile, limits = new_path(), new_tile(), _new_limits()
    store(limits, (0,), splat(0.0))
    # A block tightens only its own copy of a group's bound, so no result depends on another thread.
    known_group, known_bound = _new_memory(), _new_memory()
    for slot in range(0, _REMEMBERED_GROUPS, WIDTH):
        store(known_group, (slot,), splat(-1.0))
    for leaf in range(span[0], span[1]):
        base, searching = leaf * WIDTH, 0
        for i in range(leaf_size(tree, leaf)):
            if outsider[base + i] < 0:
                group = int(groups[base + i])
                slot = group % _REMEMBERED_GROUPS
                limits[i] = known_bound[slot] if known_group[slot] == group else bounds[group]
                searching |= (floor[base + i] < limits[i]) << i
        if not searching:
            continue
        core, own = load(cores, (base,)), load(groups, (base,))
        limit, best, partner = load(limits, (0,)), splat(np.inf), splat(-1.0)
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            mask = searching & ~(own == splat(node_groups[node]))
            if mask:
                mask &= greater(greater(core, splat(least_cores[node])), min_rdists(tree, leaf, node)) < limit
            if mask and is_leaf(tree, node):
                other, improved = tree.first[node] * WIDTH, 0
                fill_tile(tree.points, tree.first[node], tree.points, leaf, tree.norm, tile)
                for i in range(WIDTH):  # a spare element has an infinite core, so it never wins
                    weight = greater(greater(core, splat(cores[other + i])), load(tile, (i, 0)))
                    nearer = mask & (weight < limit) & ~(own == splat(groups[other + i]))
                    limit, best = select(nearer, weight, limit), select(nearer, weight, best)
                    partner = select(nearer, splat(other + i), partner)
                    improved |= nearer
                while improved:  # what one row found bounds the leaf's other rows of its group
                    kin = own == splat(element(own, first_bit(improved)))
                    limit = select(kin, lesser(limit, splat(least(select(kin, best, splat(np.inf))))), limit)
                    improved &= ~kin
            elif mask:
                depth = push_children(tree, leaf, node, stack, depth)
        while searching:
            i = first_bit(searching)
            searching &= searching - 1
            floor[base + i] = max(floor[base + i], element(limit, i))
            if element(best, i) == element(limit, i) and element(partner, i) >= 0:
                outsider[base + i] = int(element(partner, i))
                slot = int(groups[base + i]) % _REMEMBERED_GROUPS
                known_group[slot], known_bound[slot] = int(groups[base + i]), element(best, i)
