"""DBSCAN on a k-d tree: count by whole nodes, join by whole nodes, and stop as soon as a row is settled."""

from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.forest import find, unite
from ..compute.jit import helper, kernel
from ..compute.simd import WIDTH, element, first_bit, lesser, load, select, splat, store
from ..compute.stack import on_stack
from ..geometry.distances.panels import fill_tile, new_tile, padded
from ..geometry.space import Space
from ..pairwise.kdtree import (
    Tree,
    filled,
    is_leaf,
    leaf_blocks,
    leaf_size,
    max_rdists,
    min_rdists,
    new_path,
    node_totals,
    push_children,
    right_child,
    tree_of,
)
from .numbering import number_clusters

_NO_CORE, _UNKNOWN = -2, -1
_new_roots = on_stack(WIDTH)


class _Links(NamedTuple):
    cores: Array  # the mask of each leaf's core rows
    parents: Array
    joined: Array  # for each node, a core row in whose set all its core rows are; else a code above


def on_tree(space: Space, reach: float, min_samples: float, weights: Array) -> tuple[Array, Array]:
    tree = tree_of(space)
    n_rows, work = space.n_rows, leaf_blocks(tree)
    weights = padded(weights[tree.rows], 0.0)
    totals = node_totals(tree, weights, np.add)
    links = _Links(np.zeros(len(tree.points), np.int64), np.arange(n_rows), np.full(len(totals), _UNKNOWN))

    def count(span: tuple[int, int]) -> None:
        queue = np.empty((len(totals), 2), np.int64)
        _find_cores(tree, span, (reach, min_samples), (weights, totals), links.cores, queue)
        _join_within_leaves(tree, span, reach, links)

    blocks.each(count, work, "DBSCAN: counting neighbours")
    _join_narrow_nodes(tree, reach, links)
    blocks.each(lambda span: _join_leaves(tree, span, reach, links), work, "DBSCAN: joining")

    core = np.unpackbits(links.cores.astype("<u2").view(np.uint8), bitorder="little")[:n_rows].view(bool)
    numbers = number_clusters(links.parents, tree.rows, core)
    offered = padded(np.where(core, numbers, np.inf), np.inf)
    lowest, taken = node_totals(tree, offered, np.minimum), offered.copy()
    blocks.each(
        lambda span: _claim_borders(tree, span, reach, offered, lowest, taken), work, "DBSCAN: borders"
    )

    labels, is_core = np.empty(n_rows, np.intp), np.empty(n_rows, bool)
    taken[taken == np.inf] = -1
    labels[tree.rows], is_core[tree.rows] = taken[:n_rows], core
    return labels, is_core


@kernel
def _find_cores(
    tree: Tree,
    span: tuple[int, int],
    rule: tuple[float, float],
    masses: tuple[Array, Array],
    cores: Array,
    queue: Array,
) -> None:
    """Go breadth first, so that large nodes settle a row before any distance is taken."""
    (weights, totals), tile = masses, new_tile()
    reach, needed, zero = splat(rule[0]), splat(rule[1]), splat(0.0)
    hopeless = splat(rule[1] - 1e-9 * totals[0])  # the margin covers rounding in ``possible``
    for leaf in range(span[0], span[1]):
        certain, possible, unsettled = zero, splat(totals[0]), filled(tree, leaf)
        queue[0, 0], queue[0, 1] = 0, unsettled
        head, tail = 0, 1
        while head < tail and unsettled:
            node, mask = queue[head, 0], queue[head, 1] & unsettled
            head += 1
            weight = splat(totals[node])
            near = mask & (min_rdists(tree, leaf, node) <= reach)
            possible = possible - select(mask & ~near, weight, zero)
            if near:
                inside = near & (max_rdists(tree, leaf, node) <= reach)
                certain = certain + select(inside, weight, zero)
                mask = near & ~inside
                if mask and is_leaf(tree, node):
                    other, found = tree.first[node], zero
                    fill_tile(tree.points, other, tree.points, leaf, tree.norm, tile)
                    for i in range(WIDTH):
                        within = load(tile, (i, 0)) <= reach
                        found = found + select(within, splat(weights[other * WIDTH + i]), zero)
                    certain = certain + select(mask, found, zero)
                    possible = possible - select(mask, weight - found, zero)
                elif mask:
                    queue[tail, 0], queue[tail + 1, 0] = node + 1, right_child(tree, node)
                    queue[tail, 1] = queue[tail + 1, 1] = mask
                    tail += 2
            unsettled &= (certain < needed) & (hopeless <= possible)
        cores[leaf] = filled(tree, leaf) & (needed <= certain)


@helper
def _settle(tree: Tree, node: int, links: _Links) -> int:
    """Note it if the node's core rows have become one set, and return what is known."""
    joined, parents = links.joined, links.parents
    if joined[node] != _UNKNOWN:
        return joined[node]
    if is_leaf(tree, node):
        mask, base = links.cores[tree.first[node]], tree.first[node] * WIDTH
        member = find(parents, base + first_bit(mask)) if mask else _NO_CORE
        while mask:
            if find(parents, base + first_bit(mask)) != member:
                return _UNKNOWN
            mask &= mask - 1
    else:
        left, right = joined[node + 1], joined[right_child(tree, node)]
        if left == _UNKNOWN or right == _UNKNOWN:
            return _UNKNOWN
        if left >= 0 and right >= 0 and find(parents, left) != find(parents, right):
            return _UNKNOWN
        member = max(left, right)
    joined[node] = member
    return member


@kernel
def _join_within_leaves(tree: Tree, span: tuple[int, int], reach: float, links: _Links) -> None:
    tile = new_tile()
    for leaf in range(span[0], span[1]):
        loose = links.cores[leaf]
        if loose:
            fill_tile(tree.points, leaf, tree.points, leaf, tree.norm, tile)
        while loose:
            seed = first_bit(loose)
            frontier = 1 << seed
            loose &= ~frontier
            while frontier:
                i = first_bit(frontier)
                links.parents[leaf * WIDTH + i] = leaf * WIDTH + seed
                reached = loose & (load(tile, (i, 0)) <= splat(reach))
                loose &= ~reached
                frontier = (frontier & (frontier - 1)) | reached


@kernel
def _join_narrow_nodes(tree: Tree, reach: float, links: _Links) -> None:
    """Children before parents: join two joined children if one's core row reaches all of the other."""
    for node in range(len(links.joined) - 1, -1, -1):
        if not is_leaf(tree, node):
            left, right = links.joined[node + 1], links.joined[right_child(tree, node)]
            if left >= 0 and right >= 0:
                covers = max_rdists(tree, left // WIDTH, right_child(tree, node)) <= splat(reach)
                if covers >> (left % WIDTH) & 1:
                    unite(links.parents, left, right)
        _settle(tree, node, links)


@kernel
def _join_leaves(tree: Tree, span: tuple[int, int], eps_rdist: float, links: _Links) -> None:
    """Join each leaf's core rows to those of earlier leaves, skipping nodes that are already in their set."""
    reach, parents = splat(eps_rdist), links.parents
    stack, tile, scratch = new_path(), new_tile(), _new_roots()
    store(scratch, (0,), splat(0.0))
    for leaf in range(span[0], span[1]):
        base = leaf * WIDTH
        for i in range(leaf_size(tree, leaf)):
            scratch[i] = find(parents, base + i)
        roots = load(scratch, (0,))  # another thread may outdate these, which costs only a spare union
        stack[0] = 0
        depth = 1 if links.cores[leaf] else 0
        while depth:
            depth -= 1
            node = stack[depth]
            if tree.first[node] >= leaf or links.joined[node] == _NO_CORE:
                continue
            mask = links.cores[leaf] & (min_rdists(tree, leaf, node) <= reach)
            member = _settle(tree, node, links) if mask else _UNKNOWN
            if member >= 0:
                mask &= ~(roots == splat(find(parents, member)))
                if mask:
                    inside = mask & (max_rdists(tree, leaf, node) <= reach)
                    roots = _join_masked(parents, base, inside, roots, member)
                    mask &= ~(roots == splat(find(parents, member)))
            if mask and is_leaf(tree, node):
                other = tree.first[node]
                fill_tile(tree.points, other, tree.points, leaf, tree.norm, tile)
                for i in range(WIDTH):
                    near = mask & (load(tile, (i, 0)) <= reach)
                    if near and links.cores[other] >> i & 1:
                        roots = _join_masked(parents, base, near, roots, other * WIDTH + i)
            elif mask:
                depth = push_children(tree, leaf, node, stack, depth)


@helper
def _join_masked(parents: Array, base: int, mask: int, roots: Any, member: int) -> Any:
    """Put these rows of a leaf in the member's set, and return the leaf's new roots."""
    target = find(parents, member)
    mask &= ~(roots == splat(target))
    while mask:
        i = first_bit(mask)
        moved = (roots == splat(element(roots, i))) | (roots == splat(target))
        target = unite(parents, base + i, target)
        roots = select(moved, splat(target), roots)
        mask &= ~moved
    return roots


@kernel
def _claim_borders(
    tree: Tree, span: tuple[int, int], eps_rdist: float, offered: Array, lowest: Array, taken: Array
) -> None:
    """Give each row that is not core the lowest cluster number offered within reach."""
    reach, none = splat(eps_rdist), splat(np.inf)
    stack, tile = new_path(), new_tile()
    for leaf in range(span[0], span[1]):
        best = load(offered, (leaf * WIDTH,))
        waiting = filled(tree, leaf) & (best == none)
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            number = splat(lowest[node])
            mask = waiting & (number < best)
            if mask:
                mask &= min_rdists(tree, leaf, node) <= reach
            if mask:
                inside = mask & (max_rdists(tree, leaf, node) <= reach)
                best = select(inside, number, best)
                mask &= ~inside
            if mask and is_leaf(tree, node):
                other = tree.first[node]
                fill_tile(tree.points, other, tree.points, leaf, tree.norm, tile)
                for i in range(WIDTH):
                    near = mask & (load(tile, (i, 0)) <= reach)
                    best = select(near, lesser(best, splat(offered[other * WIDTH + i])), best)
            elif mask:
                depth = push_children(tree, leaf, node, stack, depth)
        store(taken, (leaf * WIDTH,), best)
