"""A balanced k-d tree whose leaves are panels, and the tests that its searches share.

A search takes the sixteen rows of one leaf through the tree together, one to an element, and leaves a
node once no element needs it. Nodes are in preorder: the left child follows its parent.
"""

from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import Choice, helper, kernel
from ..compute.simd import WIDTH, greater, least, lesser, load, most, splat, store, total
from ..compute.stack import on_stack
from ..geometry.distances.panels import add_gap, mask_between, panel_count
from ..geometry.space import Space

new_path = on_stack(64, dtype=np.int64)  # the nodes that a search has yet to visit: one a level
_SUBTREE_VALUES = 2**17  # a node with fewer values than this is finished by one block


class Tree(NamedTuple):
    points: Array  # panels, in leaf order
    rows: Array  # the row at each position
    first: Array  # each node's first leaf
    stop: Array  # and the leaf after its last
    boxes: Array  # [node, 0] and [node, 1] are its least and greatest coordinates
    axis: Array  # the column on which it is split
    leaf_node: Array
    norm: Choice


def tree_of(space: Space) -> Tree:
    """Return the tree of a space whose reductions report ``has_tree``."""
    return space.keep("tree", lambda: _build(space))


def _build(space: Space) -> Tree:
    packed = space.pack(np.arange(space.n_rows))
    n_leaves, width = packed.values.shape[:2]
    first, stop, axis = (np.zeros(2 * n_leaves - 1, np.int64) for _ in range(3))
    stop[0] = n_leaves
    boxes, leaf_node = np.empty((len(first), 2, width)), np.empty(n_leaves, np.int64)
    norm = space.distance.norm_for(packed)
    tree = Tree(packed.values, packed.ids, first, stop, boxes, axis, leaf_node, norm)

    def grow(node: int) -> list[int]:
        leaves = int(stop[node] - first[node])
        whole = leaves == 1 or leaves * WIDTH * width <= _SUBTREE_VALUES
        size = leaves * WIDTH
        _split(tree, node, node + (2 * leaves - 1 if whole else 1), np.empty(size), np.empty(size, np.int64))
        return [] if whole else [node + 1, node + 2 * ((leaves + 1) // 2)]

    level = [0]
    while level:
        level = [child for children in blocks.run(grow, level) for child in children]
    return tree


def leaf_blocks(tree: Tree) -> list[tuple[int, int]]:
    """Ranges of leaves to search in one block: fewer where a search may have to visit every leaf."""
    n_leaves, width = tree.points.shape[:2]
    visited = min(n_leaves, 30 * 2 ** min(width, 30))
    return blocks.spans(
        n_leaves, int(np.clip(4e6 // (visited * width), 1, min(1024, panel_count(n_leaves) + 15)))
    )


def node_totals(tree: Tree, values: Array, combine: np.ufunc) -> Array:
    """For each node, the sum (``np.add``) or the least (``np.minimum``) of its rows' padded values."""
    totals = np.empty(len(tree.first))
    _combine_upward(tree, values, combine is np.add, totals)
    return totals


@kernel
def _combine_upward(tree: Tree, values: Array, add: bool, totals: Array) -> None:
    for node in range(len(totals) - 1, -1, -1):
        if is_leaf(tree, node):
            own = load(values, (tree.first[node] * WIDTH,))
            totals[node] = total(own) if add else least(own)
        else:
            left, right = totals[node + 1], totals[right_child(tree, node)]
            totals[node] = left + right if add else min(left, right)


@helper
def is_leaf(tree: Tree, node: int) -> bool:
    return tree.stop[node] - tree.first[node] == 1


@helper
def right_child(tree: Tree, node: int) -> int:
    return node + 2 * ((tree.stop[node] - tree.first[node] + 1) // 2)


@helper
def filled(tree: Tree, leaf: int) -> int:
    """The mask of a leaf's elements that hold rows; only the last leaf has spare ones."""
    return mask_between(leaf, 0, len(tree.rows))


@helper
def leaf_size(tree: Tree, leaf: int) -> int:
    return min(WIDTH, len(tree.rows) - leaf * WIDTH)


@helper
def min_rdists(tree: Tree, leaf: int, node: int) -> Any:
    """For each row of the leaf, a key that no row of the node is below.

    It takes the same rounded steps as a key between rows, so it holds to the last bit.
    """
    rdist = zero = splat(0.0)
    for j in range(tree.points.shape[1]):
        x = load(tree.points, (leaf, j, 0))
        gap = greater(greater(splat(tree.boxes[node, 0, j]) - x, x - splat(tree.boxes[node, 1, j])), zero)
        rdist = add_gap(rdist, gap, tree.norm)
    return rdist


@helper
def max_rdists(tree: Tree, leaf: int, node: int) -> Any:
    """For each row of the leaf, a key that no row of the node is above."""
    rdist = splat(0.0)
    for j in range(tree.points.shape[1]):
        x = load(tree.points, (leaf, j, 0))
        gap = greater(x - splat(tree.boxes[node, 0, j]), splat(tree.boxes[node, 1, j]) - x)
        rdist = add_gap(rdist, gap, tree.norm)
    return rdist


@helper
def push_children(tree: Tree, leaf: int, node: int, stack: Array, depth: int) -> int:
    """Stack the children so that the one on the leaf's side comes off first; returns the new depth."""
    left, right, axis = node + 1, right_child(tree, node), tree.axis[node]
    if tree.first[node] <= leaf < tree.stop[node]:
        left_first = leaf < tree.stop[left]
    else:
        left_first = tree.points[leaf, axis, 0] <= tree.boxes[left, 1, axis]
    stack[depth] = right if left_first else left
    stack[depth + 1] = left if left_first else right
    return depth + 2


@helper
def _partition(rdists: Array, places: Array, low: int, high: int, pivot: float) -> int:
    """Move the keys below the pivot to the front, without a branch to mispredict."""
    front = np.uint64(low)
    for i in range(np.uint64(low), np.uint64(high)):
        rdist, place = rdists[i], places[i]
        rdists[i], places[i] = rdists[front], places[front]
        rdists[front], places[front] = rdist, place
        front += np.uint64(rdist < pivot)
    return np.int64(front)  # type: ignore[return-value]


@helper
def _select(rdists: Array, places: Array, count: int, rank: int) -> None:
    """Reorder the first ``count`` keys so that none before ``rank`` exceeds one after it."""
    low, high, state = 0, count, count
    while low < rank < high:
        state = (state * 48271 + 11) % 2147483647  # scattered pivots, which sorted data cannot defeat
        size = high - low
        a, b = rdists[low + ((state * size) >> 31)], rdists[low + (((state & 32767) * size) >> 15)]
        pivot = max(min(a, b), min(max(a, b), rdists[rank]))
        cut = _partition(rdists, places, low, high, pivot)
        if cut == low:  # the pivot is the least key: set all its copies aside
            low = _partition(rdists, places, low, high, np.nextafter(pivot, np.inf))
        elif cut <= rank:
            low = cut
        else:
            high = cut


@helper
def _measure(tree: Tree, node: int) -> int:
    """Set the node's box and return its widest column."""
    widest, extent = 0, -1.0
    for j in range(tree.points.shape[1]):
        low = high = load(tree.points, (tree.first[node], j, 0))
        for leaf in range(tree.first[node] + 1, tree.stop[node]):
            x = load(tree.points, (leaf, j, 0))
            low, high = lesser(low, x), greater(high, x)
        tree.boxes[node, 0, j], tree.boxes[node, 1, j] = least(low), most(high)
        if most(high) - least(low) > extent:
            widest, extent = j, most(high) - least(low)
    return widest


@helper
def _halve(tree: Tree, node: int, middle: int, rdists: Array, places: Array) -> None:
    """Move the rows that are lowest on the node's axis to the leaves before ``middle``."""
    points = tree.points[tree.first[node] : tree.stop[node]]
    rows = tree.rows[tree.first[node] * WIDTH : tree.stop[node] * WIDTH]
    count, slots, axis = len(rows), len(points) * WIDTH, tree.axis[node]
    for i in range(count):
        rdists[i], places[i] = points[i >> 4, axis, i & 15], i
    _select(rdists, places, count, (middle - tree.first[node]) * WIDTH)
    for i in range(count, slots):
        places[i] = places[count - 1]
    for j in range(points.shape[1]):
        for i in range(slots):
            rdists[i] = points[np.uint64(places[i] >> 4), j, places[i] & 15]
        for leaf in range(len(points)):
            store(points, (leaf, j, 0), load(rdists, (leaf * WIDTH,)))
    for i in range(count):
        places[i] = rows[places[i]]
    for i in range(count):
        rows[i] = places[i]


@kernel
def _split(tree: Tree, start: int, stop: int, rdists: Array, places: Array) -> None:
    for node in range(start, stop):
        tree.axis[node] = _measure(tree, node)
        if is_leaf(tree, node):
            tree.leaf_node[tree.first[node]] = node
            continue
        left, right = node + 1, right_child(tree, node)
        middle = tree.first[node] + (right - node) // 2
        tree.first[left], tree.stop[left] = tree.first[node], middle
        tree.first[right], tree.stop[right] = middle, tree.stop[node]
        _halve(tree, node, middle, rdists, places)
