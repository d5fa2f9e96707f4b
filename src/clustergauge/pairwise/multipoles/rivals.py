"""Find the clusters that may be nearest to a panel's rows, in a k-d tree of the clusters' centroids."""

from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute.jit import helper
from ...compute.simd import WIDTH, element, splat, total
from ...geometry.distances.panels import pack, padded
from .. import kdtree
from . import lower_bounds
from .forest import CENTROID, RADIUS, SPREAD, Forest
from .laws import offsets_from, point_in


class CentroidTree(NamedTuple):
    tree: kdtree.Tree
    slacks: Array  # the most by which rounding has moved a centroid in each node

    @classmethod
    def of(cls, forest: Forest) -> "CentroidTree":
        balls = forest.balls[forest.roots]
        means = pack(balls[:, CENTROID:][:, : forest.points.shape[1]])
        tree = kdtree.forest(means, np.arange(len(balls)), np.array([len(means)]))[0]
        slacks = padded(lower_bounds.ROUNDING * balls[tree.rows, RADIUS], 0.0)
        return cls(tree, -kdtree.node_totals(tree, -slacks, np.minimum))


class Requests(NamedTuple):
    """The clusters to which the panels of a batch have yet to be measured."""

    size: Array  # one number: how many of ``clusters`` are in use
    clusters: Array
    panels: Array  # for each cluster, the mask of the panels that ask for it

    @classmethod
    def among(cls, n_clusters: int) -> "Requests":
        return cls(np.zeros(1, np.int64), np.empty(n_clusters, np.int64), np.zeros(n_clusters, np.int64))


@helper
def ask(requests: Requests, cluster: int, panel: int) -> None:
    if not requests.panels[cluster]:
        requests.clusters[requests.size[0]] = cluster
        requests.size[0] += 1
    requests.panels[cluster] |= 1 << panel


@helper
def take(requests: Requests) -> tuple[int, int]:
    """Remove one cluster from the requests, and return it with the mask of its panels."""
    requests.size[0] -= 1
    cluster = requests.clusters[requests.size[0]]
    panels, requests.panels[cluster] = requests.panels[cluster], 0
    return cluster, panels


@helper
def _push_children(points: Any, tree: kdtree.Tree, node: int, stack: Array, depth: int) -> int:
    left, right, axis = node + 1, kdtree.right_child(tree, node), tree.axis[node]
    is_left = element(points[axis], 0) <= tree.boxes[left, 1, axis]
    stack[depth], stack[depth + 1] = (right, left) if is_left else (left, right)
    return depth + 2


@helper
def likeliest(panel: int, own: int, forest: Forest, tree: kdtree.Tree) -> int:
    """Return the other cluster at the least mean squared distance from this panel's rows."""
    points, stack = point_in(forest.points[panel], forest.law.shape), kdtree.new_path()
    stack[0], depth, best, found = 0, 1, np.inf, int(own == 0)
    while depth:
        depth -= 1
        node = stack[depth]
        if total(kdtree.min_rdists_from(forest.points, panel, tree, node)) >= best:
            continue
        if not kdtree.is_leaf(tree, node):
            depth = _push_children(points, tree, node, stack, depth)
            continue
        for cluster in tree.rows[WIDTH * tree.first[node] : WIDTH * tree.stop[node]]:
            ball = forest.balls[forest.roots[cluster]]
            squares = total(offsets_from(points, ball[CENTROID:], forest.law.shape)[1]) + WIDTH * ball[SPREAD]
            if squares < best and cluster != own:
                best, found = squares, cluster
    return found


@helper
def list_within(panel: int, limits: Any, forest: Forest, centroids: CentroidTree, found: Array) -> int:
    """List the clusters whose centroid is within the limit of one of the panel's rows, and count them."""
    points = point_in(forest.points[panel], forest.law.shape)
    tree, stack, slack = centroids.tree, kdtree.new_path(), lower_bounds.slack_of(points)
    stack[0], depth, count = 0, 1, 0
    while depth:
        depth -= 1
        node = stack[depth]
        rdists = kdtree.min_rdists_from(forest.points, panel, tree, node)
        if not lower_bounds.at_least(rdists, slack + splat(centroids.slacks[node]), forest.law) <= limits:
            continue
        if not kdtree.is_leaf(tree, node):
            depth = _push_children(points, tree, node, stack, depth)
            continue
        for cluster in tree.rows[WIDTH * tree.first[node] : WIDTH * tree.stop[node]]:
            if lower_bounds.to_cell(points, slack, forest.balls[forest.roots[cluster]], forest.law) <= limits:
                found[count], count = cluster, count + 1
    return count
