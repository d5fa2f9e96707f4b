"""Each row's nearest row in another group, under the mutual reachability distance.

An edge weighs max(reduced distance, the core distances of its two ends). The search is one round of
Borůvka's method. With clusters as groups and core distances of 0, it gives the separation in Dunn's index.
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
from ..geometry.distances.panels import fill_tile, mask_between, new_tile, padded
from ..geometry.distances.screen import SIDE, Tile, bracket_at
from ..geometry.distances.screening import Window
from ..geometry.space import Space
from . import kdtree
from .kdtree import Tree

_LEAST_ROOM = 2**23  # ``LowerBounds`` may hold this many values, or as many as the data if that is more.
_CACHED_GROUPS = 4096
_new_cache, _new_limits = on_stack(_CACHED_GROUPS), on_stack(WIDTH)


class Outgoing(NamedTuple):
    """What is known of each row's lightest edge to another group. Searches update it in place."""

    lower_bound: Array  # No edge from the row to another group is lighter than this.
    neighbor: Array  # the far end of an edge of exactly that weight, or -1 if none is known


def unsettled_rows(groups: Array, bounds: Array, found: Outgoing) -> Array:
    """Return the rows whose lightest outgoing edge is unknown, and might be under their group's bound."""
    return np.flatnonzero((found.neighbor < 0) & (found.lower_bound < bounds[groups]))


class TreeSearch:
    """A k-d tree search for each row's nearest row in another group. Rows are numbered in tree order."""

    def __init__(self, tree: Tree, cores: Array) -> None:
        self.tree, self.rows, self.is_screened = tree, tree.rows, False
        self.cores = padded(cores, np.inf)
        self.least_cores = kdtree.node_totals(tree, self.cores, np.minimum)

    def __call__(self, groups: Array, bounds: Array, found: Outgoing) -> None:
        """Find the lightest outgoing edge of each row that might have one under ``bounds[its group]``."""
        tree, row_groups = self.tree, padded(groups, groups[-1])
        known = self.cores, row_groups, self.least_cores, kdtree.node_groups(tree, row_groups)
        spans = kdtree.leaf_blocks(tree)
        blocks.each(lambda span: _search(tree, span, known, bounds, found), spans, "Linking rows")


class LowerBounds:
    """A table of lower bounds on the mutual reachability distance from each wide row to each group.

    One float32 pass over the pairs fills it. Groups only merge, so it serves every later round of the search.
    """

    def __init__(self, space: Space, groups: Array, cores: Array) -> None:
        self.order = np.argsort(groups, kind="stable")
        screen = space.screen(self.order)
        groups, cores = groups[self.order], padded(cores[self.order], np.inf)
        self.starts = starts = np.searchsorted(groups, np.arange(groups[-1] + 2))
        self.table = np.full((len(starts) - 1, len(groups)), np.inf)

        def measure(span: tuple[int, int]) -> tuple[Array, Array]:
            """Return the bounds from the span's rows to later groups, and from all rows to its groups."""
            first, last = groups[span[0]], groups[span[1] - 1]
            ahead = np.full((len(starts) - 1, span[1] - span[0]), np.inf)
            back = np.full((last + 1 - first, len(cores)), np.inf)
            for tile in screen.tiles(span, (starts[first + 1], len(groups))):
                _lower(tile, groups, starts, cores, ahead, back)
            return ahead, back[:, : len(groups)]

        spans = blocks.spans(len(groups), SIDE // 2)
        for (low, high), (ahead, back) in zip(spans, blocks.run(measure, spans, "Linking rows"), strict=True):
            own_rows, own_groups = self.table[:, low:high], self.table[groups[low] :][: len(back)]
            np.minimum(own_rows, ahead, out=own_rows)
            np.minimum(own_groups, back, out=own_groups)

    def among(self, groups: Array) -> Array:
        """Return a lower bound on each row's lightest edge to another group, given the current ``groups``."""
        groups, lower_bounds = groups[self.order], np.full(len(groups), np.inf)
        for start, to_group in zip(self.starts, self.table, strict=False):
            np.minimum(lower_bounds, to_group, out=lower_bounds, where=groups != groups[start])
        return lower_bounds[np.argsort(self.order)]


def _table_pays(space: Space, groups: Array, n_searching: int) -> bool:
    """Return whether ``LowerBounds`` fits in memory, and beats searching twice from ``n_searching`` rows."""
    sizes, n_rows = np.bincount(groups).astype(np.float64), space.n_rows
    fits = n_rows * len(sizes) <= max(_LEAST_ROOM, n_rows * space.n_columns)
    return fits and float(n_rows**2 - sizes @ sizes) / 2 < 2 * n_searching * n_rows


class TileSearch:
    """A brute-force search for each row's nearest row in another group. It is called like ``TreeSearch``."""

    def __init__(self, space: Space, cores: Array, is_screened: bool) -> None:
        self.space, self.cores, self.is_screened = space, np.ascontiguousarray(cores), is_screened
        self.rows = np.arange(space.n_rows)
        self.lower_bounds: LowerBounds | None = None

    @functools.cached_property
    def packed(self) -> Packed:
        return self.space.pack(self.rows)

    def __call__(self, groups: Array, bounds: Array, found: Outgoing) -> None:
        space, lower_bound, unsettled = self.space, found.lower_bound, unsettled_rows(groups, bounds, found)
        if self.is_screened and self.lower_bounds is None and _table_pays(space, groups, len(unsettled)):
            self.lower_bounds = LowerBounds(space, groups, self.cores)
        if self.lower_bounds is not None:
            # The row with a group's least bound goes first, as its edge rules out nearly all the others.
            lower_bound[unsettled] = np.maximum(lower_bound, self.lower_bounds.among(groups))[unsettled]
            by_bound = unsettled[np.argsort(lower_bound[unsettled], kind="stable")]
            likeliest, bounds = by_bound[np.unique(groups[by_bound], return_index=True)[1]], bounds.copy()
            self._settle(likeliest, groups, found)
            bounds[groups[likeliest]] = np.minimum(bounds[groups[likeliest]], lower_bound[likeliest])
            unsettled = unsettled_rows(groups, bounds, found)
        self._settle(unsettled, groups, found)

    def _settle(self, unsettled: Array, groups: Array, found: Outgoing) -> None:
        distance, padded_groups, packed = self.space.distance, padded(groups, -1), self.packed

        def search(span: tuple[int, int]) -> None:
            rows = unsettled[slice(*span)]
            found.lower_bound[rows] = np.inf

            def window() -> Window:
                return Window(found.lower_bound[rows], -np.inf, padded_groups[rows], padded_groups)

            for low, tile in distance.tiles(self.space.pack(rows), packed, window=window):
                _scan(tile, rows, low, self.cores, groups, found)

        blocks.each(search, blocks.spans(len(unsettled), distance.rows_per_search(packed)), "Linking rows")


GroupSearch = TreeSearch | TileSearch


@kernel
def lightest_by_group(groups: Array, found: Outgoing, bounds: Array, owners: Array) -> None:
    """Lower each group's bound to its lightest known outgoing edge, and put that edge's row in ``owners``."""
    lower_bound, neighbor = found
    for row in range(len(groups)):
        if neighbor[row] >= 0 and lower_bound[row] < bounds[groups[row]]:
            bounds[groups[row]], owners[groups[row]] = lower_bound[row], row


@kernel
def _lower(tile: Tile, groups: Array, starts: Array, cores: Array, ahead: Array, back: Array) -> None:
    far = splat(np.inf)
    for i in range(tile.top, tile.top + len(tile.products)):
        own = groups[i] - groups[tile.top]
        for group in range(max(groups[i] + 1, groups[tile.left]), groups[tile.right - 1] + 1):
            start, stop, best = max(starts[group], tile.left), min(starts[group + 1], tile.right), far
            for j in range(start - start % WIDTH, stop, WIDTH):
                weights = greater(greater(bracket_at(tile, i, j)[0], load(cores, (j,))), splat(cores[i]))
                if j < start or j + WIDTH > stop:
                    weights = select(mask_between(0, start - j, stop - j), weights, far)
                best = lesser(best, weights)
                store(back, (own, j), lesser(load(back, (own, j)), weights))
            ahead[group, i - tile.top] = min(ahead[group, i - tile.top], least(best))


@kernel
def _scan(tile: Array, rows: Array, first: int, cores: Array, groups: Array, found: Outgoing) -> None:
    for i in range(len(rows)):
        row = rows[i]
        best = found.lower_bound[row]
        for j in range(tile.shape[1]):
            if tile[i, j] < best and groups[first + j] != groups[row]:
                weight = max(tile[i, j], cores[row], cores[first + j])
                if weight < best:
                    best = weight
                    found.lower_bound[row], found.neighbor[row] = weight, first + j


@kernel
def _search(
    tree: Tree, span: tuple[int, int], known: tuple[Array, ...], bounds: Array, found: Outgoing
) -> None:
    (cores, groups, least_cores, node_groups), (lower_bound, neighbor) = known, found
    stack, tile, limits = kdtree.new_path(), new_tile(), _new_limits()
    store(limits, (0,), splat(0.0))
    # A block tightens only its own copy of a group's bound, so no result depends on another thread.
    known_group, known_bound = _new_cache(), _new_cache()
    for slot in range(0, _CACHED_GROUPS, WIDTH):
        store(known_group, (slot,), splat(-1.0))
    for leaf in range(span[0], span[1]):
        base, searching = leaf * WIDTH, 0
        for i in range(kdtree.leaf_size(tree, leaf)):
            if neighbor[base + i] < 0:
                group = int(groups[base + i])
                slot = group % _CACHED_GROUPS
                limits[i] = known_bound[slot] if known_group[slot] == group else bounds[group]
                searching |= (lower_bound[base + i] < limits[i]) << i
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
                least_core = greater(core, splat(least_cores[node]))
                mask &= greater(least_core, kdtree.min_rdists(tree, leaf, node)) < limit
            if mask and kdtree.is_leaf(tree, node):
                other, improved = tree.first[node] * WIDTH, 0
                fill_tile(tree.points, tree.first[node], tree.points, leaf, tree.norm, tile)
                for i in range(WIDTH):  # Padding has an infinite core distance, so it is never nearest.
                    weight = greater(greater(core, splat(cores[other + i])), load(tile, (i, 0)))
                    nearer = mask & (weight < limit) & ~(own == splat(groups[other + i]))
                    limit, best = select(nearer, weight, limit), select(nearer, weight, best)
                    partner = select(nearer, splat(other + i), partner)
                    improved |= nearer
                while improved:  # An edge that one row found bounds the leaf's other rows of its group.
                    same_group = own == splat(element(own, first_bit(improved)))
                    lightest = least(select(same_group, best, splat(np.inf)))
                    limit = select(same_group, lesser(limit, splat(lightest)), limit)
                    improved &= ~same_group
            elif mask:
                depth = kdtree.push_children(tree, leaf, node, stack, depth)
        while searching:
            i = first_bit(searching)
            searching &= searching - 1
            lower_bound[base + i] = max(lower_bound[base + i], element(limit, i))
            if element(best, i) == element(limit, i) and element(partner, i) >= 0:
                neighbor[base + i] = int(element(partner, i))
                slot = int(groups[base + i]) % _CACHED_GROUPS
                known_group[slot], known_bound[slot] = int(groups[base + i]), element(best, i)
