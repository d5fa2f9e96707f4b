"""Every row's nearest rows in few columns, from the k-d tree. The sixteen rows of a leaf search together."""

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...compute.jit import helper, kernel
from ...compute.simd import WIDTH, load, select, splat, store
from ...geometry.distances.panels import fill_tile, new_tile
from ...pairwise import kdtree
from ...pairwise.backends import reductions_of
from ...pairwise.nearest import Neighbors
from .base import Search


class KDTreeSearch(Search):
    is_exact = True

    def suits_self_query(self, count: int) -> bool:
        return reductions_of(self.space).has_tree()

    def self_query(self, count: int) -> Neighbors:
        tree = kdtree.tree_of(self.space)
        found, places = tree_neighbors(tree, count), np.argsort(tree.rows)
        return Neighbors(found.rdists[places], tree.rows[found.rows[places]].astype(np.int32))


def tree_neighbors(tree: kdtree.Tree, count: int) -> Neighbors:
    """Return the ``count`` nearest rows of every row, with all rows numbered in the tree's order."""
    found = Neighbors(np.empty((len(tree.rows), count)), np.empty((len(tree.rows), count), np.int32))
    spans, shape = kdtree.leaf_blocks(tree), (2, count, WIDTH)
    blocks.each(lambda span: _search(tree, span, *found, np.zeros(shape)), spans, "Finding neighbours")
    return found


@helper
def _offer_leaf(tree: kdtree.Tree, leaf: int, other: int, tile: Array, best: Array) -> None:
    """Insert the rows of leaf ``other`` into the sorted neighbour lists of all sixteen rows of ``leaf``."""
    count = best.shape[1]
    fill_tile(tree.points, other, tree.points, leaf, tree.norm, tile)
    for i in range(kdtree.leaf_size(tree, other)):
        rdist, position = load(tile, (i, 0)), splat(other * WIDTH + i)
        if not rdist < load(best, (0, count - 1, 0)):
            continue
        for slot in range(count):
            held, holder = load(best, (0, slot, 0)), load(best, (1, slot, 0))
            nearer = rdist < held
            store(best, (0, slot, 0), select(nearer, rdist, held))
            store(best, (1, slot, 0), select(nearer, position, holder))
            rdist, position = select(nearer, held, rdist), select(nearer, holder, position)


@kernel
def _search(tree: kdtree.Tree, span: tuple[int, int], rdists: Array, positions: Array, best: Array) -> None:
    count, stack, tile = rdists.shape[1], kdtree.new_path(), new_tile()
    for leaf in range(span[0], span[1]):
        for slot in range(count):
            store(best, (0, slot, 0), splat(np.inf))
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if not kdtree.min_rdists(tree, leaf, node) < load(best, (0, count - 1, 0)):
                continue
            if kdtree.is_leaf(tree, node):
                _offer_leaf(tree, leaf, tree.first[node], tile, best)
            else:
                depth = kdtree.push_children(tree, leaf, node, stack, depth)
        for i in range(kdtree.leaf_size(tree, leaf)):
            for slot in range(count):
                rdists[leaf * WIDTH + i, slot] = best[0, slot, i]
                positions[leaf * WIDTH + i, slot] = best[1, slot, i]
