"""DBSCAN on a k-d tree. It counts and joins whole nodes at once, and stops once a row is decided."""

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
_Span = tuple[int, int]


class _Links(NamedTuple):
    cores: Array  # for each leaf, a bit mask of its core rows
    parents: Array  # the union-find forest of the core rows
    joined: Array  # for each node, one of its core rows if all are in one set, or else _NO_CORE or _UNKNOWN


def on_tree(space: Space, eps_rdist: float, min_samples: float, weights: Array) -> tuple[Array, Array]:
    """Return DBSCAN's labels and core mask. ``eps_rdist`` is ``eps`` as a reduced distance."""
    tree = tree_of(space)
    n_rows, work = space.n_rows, leaf_blocks(tree)
    weights = padded(weights[tree.rows], 0.0)
    totals = node_totals(tree, weights, np.add)
    links = _Links(np.zeros(len(tree.points), np.int64), np.arange(n_rows), np.full(len(totals), _UNKNOWN))

    def count(span: _Span) -> None:
        queue = np.empty((len(totals), 2), np.int64)
        _find_cores(tree, span, (eps_rdist, min_samples), (weights, totals), links.cores, queue)
        _join_within_leaves(tree, span, eps_rdist, links)

    blocks.each(count, work, "DBSCAN: counting neighbours")
    _join_narrow_nodes(tree, eps_rdist, links)
    blocks.each(lambda span: _join_leaves(tree, span, eps_rdist, links), work, "DBSCAN: joining")

    core = np.unpackbits(links.cores.astype("<u2").view(np.uint8), bitorder="little")[:n_rows].view(bool)
    numbers = number_clusters(links.parents, tree.rows, core)
    known = padded(np.where(core, numbers, np.inf), np.inf)
    lowest, found = node_totals(tree, known, np.minimum), known.copy()
    blocks.each(lambda span: _borders(tree, span, eps_rdist, known, lowest, found), work, "DBSCAN: borders")

    labels, is_core = np.empty(n_rows, np.intp), np.empty(n_rows, bool)
    found[found == np.inf] = -1
    labels[tree.rows], is_core[tree.rows] = found[:n_rows], core
    return labels, is_core


@kernel
def _find_cores(
    tree: Tree, span: _Span, rule: tuple[float, float], sums: tuple[Array, Array], cores: Array, queue: Array
) -> None:
    """Mark the leaves' core rows. The search is breadth first, so that whole nodes decide most rows."""
    (weights, totals), tile = sums, new_tile()
    reach, needed, zero = splat(rule[0]), splat(rule[1]), splat(0.0)
    hopeless = splat(rule[1] - 1e-9 * totals[0])  # The margin covers rounding in ``possible``.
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
    """Return one of the node's core rows if all are in one set, else _NO_CORE or _UNKNOWN, and cache it."""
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
def _join_within_leaves(tree: Tree, span: _Span, eps_rdist: float, links: _Links) -> None:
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
                reached = loose & (load(tile, (i, 0)) <= splat(eps_rdist))
                loose &= ~reached
                frontier = (frontier & (frontier - 1)) | reached


@kernel
def _join_narrow_nodes(tree: Tree, eps_rdist: float, links: _Links) -> None:
    """Going up the tree, unite siblings' sets if a left core row is within eps of the whole right box."""
    for node in range(len(links.joined) - 1, -1, -1):
        if not is_leaf(tree, node):
            left, right = links.joined[node + 1], links.joined[right_child(tree, node)]
            if left >= 0 and right >= 0:
                covers = max_rdists(tree, left // WIDTH, right_child(tree, node)) <= splat(eps_rdist)
                if covers >> (left % WIDTH) & 1:
                    unite(links.parents, left, right)
        _settle(tree, node, links)


@kernel
def _join_leaves(tree: Tree, span: _Span, eps_rdist: float, links: _Links) -> None:
    """Join each leaf's core rows to those of earlier leaves, skipping nodes that are already in their set."""
    reach, parents = splat(eps_rdist), links.parents
    stack, tile, scratch = new_path(), new_tile(), _new_roots()
    store(scratch, (0,), splat(0.0))
    for leaf in range(span[0], span[1]):
        base = leaf * WIDTH
        for i in range(leaf_size(tree, leaf)):
            scratch[i] = find(parents, base + i)
        roots = load(scratch, (0,))  # Another thread may make these stale, which costs only a spare union.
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
    """Unite a leaf's rows in ``mask`` with the set of the row ``member``, and return the leaf's roots."""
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
def _borders(tree: Tree, span: _Span, eps_rdist: float, known: Array, lowest: Array, found: Array) -> None:
    """Give each row that is not core the lowest label of a core row within ``eps``, or else infinity.

    ``known`` has the core rows' labels and infinity elsewhere, and ``lowest`` has its minimum in each node.
    """
    reach, none = splat(eps_rdist), splat(np.inf)
    stack, tile = new_path(), new_tile()
    for leaf in range(span[0], span[1]):
        best = load(known, (leaf * WIDTH,))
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
                    best = select(near, lesser(best, splat(known[other * WIDTH + i])), best)
            elif mask:
                depth = push_children(tree, leaf, node, stack, depth)
        store(found, (leaf * WIDTH,), best)
