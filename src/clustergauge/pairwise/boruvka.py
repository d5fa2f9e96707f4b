"""A large cluster's spanning tree for DBCV in up to three columns, by Borůvka's method in a k-d tree.

Each round joins every group of rows by its first outgoing edge in the canonical order of ``prim``. Both
methods therefore give the same tree, except where ``TieRule.needs_pairs`` says. A row's edge weighs at
least its own core distance, so after the first round few rows need a search.
"""

from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.forest import find, renumber
from ..compute.jit import helper, kernel
from ..compute.simd import WIDTH, element, first_bit, greater, load, root, select, splat
from ..compute.stack import on_stack
from ..geometry.distances.panels import fill_tile, new_tile, padded
from ..geometry.space import Space
from . import kdtree
from .kdtree import Tree
from .prim import ROUNDING, precedes

_WEIGHT, _DELTA, _NEAR, _FAR, _JOINS = range(5)  # the columns of a group's edge: its ends are ranks
FEWEST_ROWS = 2**13  # On fewer rows, Prim's method is too quick to repay compiling this one.
_BLOCK_LEAVES = 1024
_new_limits = on_stack(2, WIDTH)


class _Rows(NamedTuple):
    """What a round knows of the rows, in the tree's order, and of the tree's nodes."""

    cores: Array
    ranks: Array
    groups: Array
    least_cores: Array
    node_groups: Array  # A node with several groups has -1.
    squared: bool


def cluster_tree(space: Space, rows: Array, cores: Array, squared: bool) -> tuple[Array, Array]:
    """Return the edges' ends, as positions in ``rows``, and weights. ``rows`` are in canonical order."""
    values = space.data[rows]
    is_first = np.r_[True, (values[1:] != values[:-1]).any(axis=1)]
    firsts, copies = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    # Every copy of a row hangs from the first, whose rank also wins it all ties with other rows.
    originals = firsts[is_first.cumsum()[copies] - 1]
    edges = [np.column_stack([np.maximum(cores[originals], cores[copies]), 0 * copies, originals, copies])]
    tree = kdtree.tree_of(space.subset(rows[firsts]))
    ranks, groups = firsts[tree.rows], np.arange(len(firsts))
    by_row = padded(cores[ranks], np.inf), padded(ranks, -1)
    least_cores = kdtree.node_totals(tree, by_row[0], np.minimum)
    while groups.any():
        row_groups, best = padded(groups, groups[-1]), np.full((groups.max() + 1, 5), np.inf)
        # The largest group is the slowest to search, and the others' edges are enough to make progress.
        best[np.bincount(groups).argmax(), _WEIGHT] = -np.inf
        known = _Rows(*by_row, row_groups, least_cores, kdtree.node_groups(tree, row_groups), squared)
        for span in blocks.spans(len(tree.points), _BLOCK_LEAVES):
            blocks.checkpoint()
            _search(tree, span, known, best)
        parents, is_used = np.arange(len(best)), np.zeros(len(best), bool)
        _merge(best, parents, is_used)
        edges.append(best[is_used, :_JOINS])
        groups = parents[groups]
    found = np.concatenate(edges)
    return found[:, _NEAR:].astype(np.int64), found[:, _WEIGHT]


@helper
def _may_precede(weights: Any, deltas: Any, best_weights: Any, best_deltas: Any) -> int:
    """Return a mask of where an edge with at least this weight and δ may come before the best so far."""
    slack = splat(ROUNDING)
    is_lighter, is_shorter = weights * slack < best_weights, deltas <= best_deltas * slack
    return is_lighter | ((weights <= best_weights * slack) & is_shorter)


@kernel
def _search(tree: Tree, span: tuple[int, int], known: _Rows, best: Array) -> None:
    """Improve each group's edge in ``best`` by searching from the rows of a range of leaves."""
    stack, tile, limits = kdtree.new_path(), new_tile(), _new_limits()
    for leaf in range(span[0], span[1]):
        base = leaf * WIDTH
        core, own = load(known.cores, (base,)), load(known.groups, (base,))
        for i in range(WIDTH):
            group = int(known.groups[base + i])
            limits[0, i], limits[1, i] = best[group, _WEIGHT], best[group, _DELTA]
        best_weights, best_deltas = load(limits, (0, 0)), load(limits, (1, 0))
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            rdists = kdtree.min_rdists(tree, leaf, node)
            deltas = rdists if known.squared else root(rdists)
            weights = greater(greater(core, splat(known.least_cores[node])), deltas)
            mask = kdtree.filled(tree, leaf) & ~(own == splat(known.node_groups[node]))
            mask &= _may_precede(weights, deltas, best_weights, best_deltas)
            if mask and not kdtree.is_leaf(tree, node):
                depth = kdtree.push_children(tree, leaf, node, stack, depth)
            elif mask:
                fill_tile(tree.points, tree.first[node], tree.points, leaf, tree.norm, tile)
                for j in range(kdtree.leaf_size(tree, tree.first[node])):
                    other = tree.first[node] * WIDTH + j
                    deltas = load(tile, (j, 0)) if known.squared else root(load(tile, (j, 0)))
                    weights = greater(greater(core, splat(known.cores[other])), deltas)
                    asking = mask & ~(own == splat(known.groups[other]))
                    asking &= _may_precede(weights, deltas, best_weights, best_deltas)
                    while asking:
                        i, asking = first_bit(asking), asking & (asking - 1)
                        held, near = best[int(known.groups[base + i])], known.ranks[base + i]
                        edge = element(weights, i), element(deltas, i), near, known.ranks[other]
                        if precedes(edge, (held[_WEIGHT], held[_DELTA], held[_NEAR], held[_FAR])):
                            held[_WEIGHT], held[_DELTA], held[_NEAR], held[_FAR] = edge
                            held[_JOINS], same_group = known.groups[other], own == splat(element(own, i))
                            best_weights = select(same_group, splat(edge[0]), best_weights)
                            best_deltas = select(same_group, splat(edge[1]), best_deltas)


@kernel
def _merge(best: Array, parents: Array, is_used: Array) -> None:
    """Join the groups, mark the edges that do so, and leave each group's new number in ``parents``."""
    for group in range(len(best)):
        if best[group, _JOINS] < np.inf:
            a, b = find(parents, group), find(parents, int(best[group, _JOINS]))
            parents[max(a, b)], is_used[group] = min(a, b), a != b
    renumber(parents)
