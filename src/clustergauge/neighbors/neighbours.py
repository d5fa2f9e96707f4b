"""Each row's nearest rows, itself included, from the k-d tree or from distance tiles."""

from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import helper, kernel
from ..compute.simd import WIDTH, load, select, splat, store
from ..geometry.distances.base import Packed
from ..geometry.distances.panels import fill_tile, new_tile
from ..geometry.distances.screening import Window
from ..geometry.space import Space
from .kdtree import Tree, is_leaf, leaf_blocks, leaf_size, near_keys, new_path, push_children, tree_of
from .shortlists import screened_nearest

TREE_COLUMNS = 16  # past this a search visits most leaves, and tiles are faster
LISTED = 31  # a row and its thirty nearest, which serve every graph and most spanning trees
_MOST_SHORTLISTED = 128  # longer lists cost more to keep in order than half of the pairs do


class Neighbours(NamedTuple):
    """One row for each row, nearest first."""

    keys: Array
    rows: Array


def uses_tree(space: Space) -> bool:
    return space.has_panels and space.n_columns <= TREE_COLUMNS


def nearest(space: Space, count: int) -> Neighbours:
    """At least the ``count`` nearest rows of every row, if there are so many. Short lists are found once."""
    if count <= LISTED:
        found = space.keep("neighbours", lambda: _of_every_row(space, LISTED))
        if found.rows.shape[1] >= min(count, space.n_rows):
            return found
    return _of_every_row(space, count)


def subset_with_neighbours(space: Space, rows: Array, count: int) -> Space:
    """Most of the rows, in rising order. They take their ``count`` nearest from the lists of all the rows."""
    subset = space.subset(rows)
    if count > min(LISTED, len(rows)):
        return subset
    places = np.full(space.n_rows, -1, np.int32)
    places[rows] = np.arange(len(rows))
    keys, listed = (part[rows] for part in nearest(space, count))
    first = np.argsort(places[listed] < 0, axis=1, kind="stable")[:, :count]
    found = Neighbours(np.take_along_axis(keys, first, 1), np.take_along_axis(places[listed], first, 1))
    if len(short := np.flatnonzero(found.rows[:, -1] < 0)):
        found.keys[short], found.rows[short] = neighbours_among(subset, short, count)
    subset.keep("neighbours", lambda: found)
    return subset


def _of_every_row(space: Space, count: int) -> Neighbours:
    count = min(count, space.n_rows)
    if space.has_screen and count <= _MOST_SHORTLISTED:
        keys, rows, is_proven = screened_nearest(space.screen(np.arange(space.n_rows)), count)
        if len(unproven := np.flatnonzero(~is_proven)):
            keys[unproven], rows[unproven] = neighbours_among(space, unproven, count)
        return Neighbours(keys, rows)
    if not uses_tree(space):
        return neighbours_among(space, np.arange(space.n_rows), count)
    tree = tree_of(space)
    found, places = tree_neighbours(tree, count), np.argsort(tree.rows)
    return Neighbours(found.keys[places], tree.rows[found.rows[places]].astype(np.int32))


def tree_neighbours(tree: Tree, count: int) -> Neighbours:
    """The ``count`` nearest rows of every row. Rows are known by their positions in the tree."""
    found = Neighbours(np.empty((len(tree.rows), count)), np.empty((len(tree.rows), count), np.int32))

    def search(span: tuple[int, int]) -> None:
        _search(tree, span, *found, np.zeros((2, count, WIDTH)))

    blocks.each(search, leaf_blocks(tree), "Finding neighbours")
    return found


def neighbours_among(space: Space, rows: Array, count: int, targets: Packed | None = None) -> Neighbours:
    """The nearest of all rows, or the places of the nearest ``targets``, to each of ``rows``."""
    among = space.pack(np.arange(space.n_rows)) if targets is None else targets
    if space.gower is None:
        return first_nearest(space, rows, count, among)
    order = space.gower.tie_order(space.data[among.ids]).astype(np.int32)
    keys, places = first_nearest(space, rows, count, space.pack(among.ids[order]))
    return Neighbours(keys, order[places])


def first_nearest(space: Space, rows: Array, count: int, among: Packed) -> Neighbours:
    """Of targets that are equally near, the earlier."""
    found = Neighbours(np.full((len(rows), count), np.inf), np.zeros((len(rows), count), np.int32))

    def search(span: tuple[int, int]) -> None:
        part = slice(*span)
        queries, keys = space.pack(rows[part]), found.keys[part]
        for low, tile in space.distance.tiles(queries, among, window=lambda: Window(keys[:, -1].copy())):
            _keep_nearest(tile, low, keys, found.rows[part])

    blocks.each(search, blocks.spans(len(rows), space.distance.rows_per_search(among)), "Finding neighbours")
    return found


@kernel
def _keep_nearest(tile: Array, first: int, keys: Array, rows: Array) -> None:
    last = keys.shape[1] - 1
    for i in range(len(tile)):
        worst = keys[i, last]
        for j in range(tile.shape[1]):
            if tile[i, j] < worst:
                slot = last
                while slot and keys[i, slot - 1] > tile[i, j]:
                    keys[i, slot], rows[i, slot] = keys[i, slot - 1], rows[i, slot - 1]
                    slot -= 1
                keys[i, slot], rows[i, slot] = tile[i, j], first + j
                worst = keys[i, last]


@helper
def _offer_leaf(tree: Tree, leaf: int, other: int, tile: Array, best: Array) -> None:
    """Sift each row of the other leaf into all sixteen sorted lists at once."""
    count = best.shape[1]
    fill_tile(tree.points, other, tree.points, leaf, tree.norm, tile)
    for i in range(leaf_size(tree, other)):
        key, position = load(tile, (i, 0)), splat(other * WIDTH + i)
        if not key < load(best, (0, count - 1, 0)):
            continue
        for slot in range(count):
            held, holder = load(best, (0, slot, 0)), load(best, (1, slot, 0))
            nearer = key < held
            store(best, (0, slot, 0), select(nearer, key, held))
            store(best, (1, slot, 0), select(nearer, position, holder))
            key, position = select(nearer, held, key), select(nearer, holder, position)


@kernel
def _search(tree: Tree, span: tuple[int, int], keys: Array, positions: Array, best: Array) -> None:
    count, stack, tile = keys.shape[1], new_path(), new_tile()
    for leaf in range(span[0], span[1]):
        for slot in range(count):
            store(best, (0, slot, 0), splat(np.inf))
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if not near_keys(tree, leaf, node) < load(best, (0, count - 1, 0)):
                continue
            if is_leaf(tree, node):
                _offer_leaf(tree, leaf, tree.first[node], tile, best)
            else:
                depth = push_children(tree, leaf, node, stack, depth)
        for i in range(leaf_size(tree, leaf)):
            for slot in range(count):
                keys[leaf * WIDTH + i, slot] = best[0, slot, i]
                positions[leaf * WIDTH + i, slot] = best[1, slot, i]
