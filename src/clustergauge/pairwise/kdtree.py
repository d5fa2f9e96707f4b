"""A k-d tree whose leaves are panels of sixteen rows, and the bounds that its searches share.

A search takes all rows of one leaf through the tree together, one in each element of a SIMD vector, and
skips a node that none of them needs. Nodes are in preorder, so a left child follows its parent.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import Choice, choice, helper, kernel
from ..compute.simd import WIDTH, greater, least, lesser, load, most, select, splat, store, total
from ..compute.stack import on_stack
from ..geometry.distances.panels import SQUARES, add_column, mask_between, panel_count
from ..geometry.space import Space

new_path = on_stack(64, dtype=np.int64)  # the nodes that a search has yet to visit, one for each level
_SUBTREE_VALUES = 2**17  # One block of work builds the whole subtree of a node with no more values than this.
_LOPSIDED = 8  # A child has over an eighth of its parent's leaves, which bounds the depth of an uneven tree.


class Tree(NamedTuple):
    """A k-d tree as flat arrays that kernels can read. Node 0 is the root."""

    points: Array  # panels, in leaf order
    rows: Array  # the row at each position
    first: Array  # each node's first leaf
    stop: Array  # the leaf after each node's last
    boxes: Array  # [node, 0] and [node, 1] are the node's least and greatest coordinates.
    axis: Array  # the column on which each node is split
    leaf_node: Array  # the node of each leaf
    norm: Choice


def tree_of(space: Space) -> Tree:
    """Return the space's k-d tree, which is built once. ``Reductions.has_tree`` must be true of the space."""
    return space.keep("tree", lambda: _build(space))


def _build(space: Space) -> Tree:
    packed = space.pack(np.arange(space.n_rows))
    tree, _ = forest(packed.values, packed.ids, np.array([len(packed.values)]))
    return tree._replace(norm=space.distance.norm_for(packed))


def forest(points: Array, rows: Array, n_leaves: Array, is_even: bool = True) -> tuple[Tree, Array]:
    """Sort runs of ``n_leaves`` panels into a tree each, in place. Return them as one, and their roots.

    Nodes are split into even counts of rows, or else near the middle of their box, which gives rounder nodes.
    """
    width, ends, node_ends = points.shape[1], n_leaves.cumsum(), (2 * n_leaves - 1).cumsum()
    roots = node_ends - (2 * n_leaves - 1)
    first, stop, axis = (np.zeros(node_ends[-1], np.int64) for _ in range(3))
    first[roots], stop[roots] = ends - n_leaves, ends
    boxes, leaf_node = np.empty((len(first), 2, width)), np.empty(len(points), np.int64)
    tree = Tree(points, rows, first, stop, boxes, axis, leaf_node, choice(SQUARES))
    most_leaves = max(1, _SUBTREE_VALUES // (WIDTH * width))

    def grow(nodes: tuple[int, int]) -> list[tuple[int, int]]:
        """Build a range of nodes, or only its first if that is large. Return the ranges that remain."""
        (node, end), leaves = nodes, int(stop[nodes[0]] - first[nodes[0]])
        size = min(max(leaves, most_leaves), len(points)) * WIDTH
        room = np.empty(size), np.empty(size, np.int64)
        _split(tree, node, end if leaves <= most_leaves else node + 1, is_even, *room)
        if leaves <= most_leaves:
            return []
        right = node + 2 * int(stop[node + 1] - first[node])
        return [(node + 1, right), (right, end)]

    level = [(0, len(first))]
    if len(roots) > 1:  # A block of work starts with one large tree, or with a run of small ones.
        is_large = n_leaves > most_leaves
        is_cut = is_large[1:] | is_large[:-1] | (np.diff(4 * ends // most_leaves) > 0)
        level = list(itertools.pairwise([0, *roots[1:][is_cut].tolist(), len(first)]))
    while level:
        level = [child for children in blocks.run(grow, level) for child in children]
    return tree, roots


def leaf_blocks(tree: Tree) -> list[tuple[int, int]]:
    """Return the ranges of leaves to search as blocks of work. They are shorter where searches are slow."""
    n_leaves, width = tree.points.shape[:2]
    visited = min(n_leaves, 30 * 2 ** min(width, 30))
    most_leaves = min(1024, panel_count(n_leaves) + 15)
    return blocks.spans(n_leaves, int(np.clip(4e6 // (visited * width), 1, most_leaves)))


def node_totals(tree: Tree, values: Array, combine: np.ufunc) -> Array:
    """Return each node's sum (``np.add``) or minimum (``np.minimum``) of its rows' ``values``.

    ``values`` are in the tree's order of the rows, and are padded to fill the last leaf.
    """
    totals = np.empty(len(tree.first))
    _combine_upward(tree, values, combine is np.add, totals)
    return totals


def node_groups(tree: Tree, groups: Array) -> Array:
    """Return each node's one group, or -1 if it has several. ``groups`` are as ``node_totals`` takes them."""
    lowest, highest = node_totals(tree, groups, np.minimum), -node_totals(tree, -groups, np.minimum)
    return np.where(lowest == highest, lowest, -1.0)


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
    return node + 2 * (tree.stop[node + 1] - tree.first[node])


@helper
def filled(tree: Tree, leaf: int) -> int:
    """Return the bit mask of a leaf's elements that hold rows. Only the last leaf has padding."""
    return mask_between(leaf, 0, len(tree.rows))


@helper
def leaf_size(tree: Tree, leaf: int) -> int:
    return min(WIDTH, len(tree.rows) - leaf * WIDTH)


@helper
def min_rdists(tree: Tree, leaf: int, node: int) -> Any:
    """Return, for each row of the leaf, a lower bound on its reduced distance to any row of the node.

    The bound is rounded in the same steps as a distance between rows, so it holds to the last bit.
    """
    return min_rdists_from(tree.points, leaf, tree, node)


@helper
def min_rdists_from(panels: Array, panel: int, tree: Tree, node: int) -> Any:
    """Return ``min_rdists`` for a panel that need not be one of the tree's."""
    rdist = zero = splat(0.0)
    for j in range(panels.shape[1]):
        x = load(panels, (panel, j, 0))
        offset = greater(greater(splat(tree.boxes[node, 0, j]) - x, x - splat(tree.boxes[node, 1, j])), zero)
        rdist = add_column(rdist, offset, tree.norm)
    return rdist


@helper
def max_rdists(tree: Tree, leaf: int, node: int) -> Any:
    """Return, for each row of the leaf, an upper bound on its reduced distance to any row of the node."""
    rdist = splat(0.0)
    for j in range(tree.points.shape[1]):
        x = load(tree.points, (leaf, j, 0))
        offset = greater(x - splat(tree.boxes[node, 0, j]), splat(tree.boxes[node, 1, j]) - x)
        rdist = add_column(rdist, offset, tree.norm)
    return rdist


@helper
def push_children(tree: Tree, leaf: int, node: int, stack: Array, depth: int) -> int:
    """Push a node's children so that the one nearer to the leaf is popped first, and return the new depth."""
    left, right, axis = node + 1, right_child(tree, node), tree.axis[node]
    if tree.first[node] <= leaf < tree.stop[node]:
        left_first = leaf < tree.stop[left]
    else:
        left_first = tree.points[leaf, axis, 0] <= tree.boxes[left, 1, axis]
    stack[depth] = right if left_first else left
    stack[depth + 1] = left if left_first else right
    return depth + 2


@helper
def _partition(values: Array, places: Array, low: int, high: int, pivot: float) -> int:
    """Move the values below the pivot to the front, with no branch to mispredict, and return their end."""
    front = np.uint64(low)
    for i in range(np.uint64(low), np.uint64(high)):
        value, place = values[i], places[i]
        values[i], places[i] = values[front], places[front]
        values[front], places[front] = value, place
        front += np.uint64(value < pivot)
    return np.int64(front)  # type: ignore[return-value]


@helper
def _select(values: Array, places: Array, count: int, rank: int) -> None:
    """Reorder the first ``count`` values by quickselect, so that the ``rank`` least come first."""
    low, high, state = 0, count, count
    while low < rank < high:
        state = (state * 48271 + 11) % 2147483647  # Pseudo-random pivots keep sorted data from being slow.
        size = high - low
        a, b = values[low + ((state * size) >> 31)], values[low + (((state & 32767) * size) >> 15)]
        pivot = max(min(a, b), min(max(a, b), values[rank]))
        cut = _partition(values, places, low, high, pivot)
        if cut == low:  # The pivot is the least value, so all its copies are moved to the front.
            low = _partition(values, places, low, high, np.nextafter(pivot, np.inf))
        elif cut <= rank:
            low = cut
        else:
            high = cut


@helper
def _fit_box(tree: Tree, node: int) -> int:
    """Set the node's bounding box, and return the column in which the box is widest."""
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
def _halve(tree: Tree, node: int, middle: int, values: Array, places: Array) -> None:
    """Move the rows that are lowest on the node's axis to the leaves before ``middle``."""
    points = tree.points[tree.first[node] : tree.stop[node]]
    rows = tree.rows[tree.first[node] * WIDTH : tree.stop[node] * WIDTH]
    count, slots, axis = len(rows), len(points) * WIDTH, tree.axis[node]
    for i in range(count):
        values[i], places[i] = points[i >> 4, axis, i & 15], i
    _select(values, places, count, (middle - tree.first[node]) * WIDTH)
    for i in range(count, slots):
        places[i] = places[count - 1]
    for j in range(points.shape[1]):
        for i in range(slots):
            values[i] = points[np.uint64(places[i] >> 4), j, places[i] & 15]
        for leaf in range(len(points)):
            store(points, (leaf, j, 0), load(values, (leaf * WIDTH,)))
    for i in range(count):
        places[i] = rows[places[i]]
    for i in range(count):
        rows[i] = places[i]


@helper
def _leaves_below_middle(tree: Tree, node: int) -> int:
    axis, n_leaves, below = tree.axis[node], tree.stop[node] - tree.first[node], splat(0.0)
    middle = splat(tree.boxes[node, 0, axis] / 2 + tree.boxes[node, 1, axis] / 2)
    fewest = 1 + n_leaves // _LOPSIDED
    for leaf in range(tree.first[node], tree.stop[node]):
        below = below + select(load(tree.points, (leaf, axis, 0)) <= middle, splat(1.0), splat(0.0))
    return min(max(int(total(below) / WIDTH + 0.5), fewest), n_leaves - fewest)


@kernel
def _split(tree: Tree, start: int, stop: int, is_even: bool, values: Array, places: Array) -> None:
    for node in range(start, stop):
        tree.axis[node] = _fit_box(tree, node)
        if is_leaf(tree, node):
            tree.leaf_node[tree.first[node]] = node
            continue
        n_left = (
            (tree.stop[node] - tree.first[node] + 1) // 2 if is_even else _leaves_below_middle(tree, node)
        )
        left, right, middle = node + 1, node + 2 * n_left, tree.first[node] + n_left
        tree.first[left], tree.stop[left] = tree.first[node], middle
        tree.first[right], tree.stop[right] = middle, tree.stop[node]
        _halve(tree, node, middle, values, places)
