"""One cluster's spanning tree for DBCV, by Prim's method with distances on demand.

δ is DBCV's distance, which is the metric or its square. Under mutual reachability many edges tie, and the
choice among them changes which nodes are internal. The canonical rule orders edges by weight, then by δ, then
by the ranks of their ends. It treats values that differ only by rounding as equal, so that a change of unit
changes nothing. The row-order rule takes the lowest row on a tie, and a new parent only for a lighter edge.

A step visits only the panels whose bounding boxes are near enough to the newest row to gain a lighter edge.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import Choice, choice, helper, kernel
from ..compute.simd import WIDTH, element, first_bit, greater, least, lesser, load, most, splat, store
from ..geometry.distances.base import Distance
from ..geometry.distances.panels import ROOT, SAME, add_column, linked, pack, panel_count
from ..geometry.space import Space
from .kdtree import tree_of

_How = tuple[Choice, Choice, bool]  # the norm, the link, and whether δ is the square of the distance
ROUNDING = 1 + 1e-10
_MOST_PAIRS = 2**36  # Some 260,000 rows in one cluster have this many, which take up to a minute.
_WHOLE_MATRIX_ROWS = 2048
_FEWEST_SORTED = 1024  # With fewer rows, tighter boxes do not repay sorting by a k-d tree.
_REPACK_AFTER = 1 / 8  # The frontier is compacted once this share of its rows has joined the tree.


@dataclass(frozen=True)
class Delta:
    """Convert reduced distances to DBCV's distance δ, which is the metric or, if ``squared``, its square."""

    distance: Distance
    squared: bool

    @property
    def is_rdist(self) -> bool:
        return self.squared and self.distance.link == ROOT

    def __call__(self, rdists: Array) -> Array:
        if self.is_rdist:
            return rdists
        return self.distance.lengths(rdists) ** 2 if self.squared else self.distance.lengths(rdists)

    def rdists_of(self, deltas: Array) -> Array:
        if self.is_rdist:
            return deltas
        return self.distance.rdists_of(np.sqrt(deltas) if self.squared else deltas)


class TieRule(NamedTuple):
    """How a labeling's tied edges are ordered, and whether all pairs within its clusters can be afforded."""

    canonical: bool
    affords_pairs: bool

    @classmethod
    def of(cls, canonical: bool, sizes: Array) -> "TieRule":
        return cls(canonical, float(np.square(sizes, dtype=np.float64).sum()) <= _MOST_PAIRS)

    def needs_pairs(self, cores: Array) -> bool:
        """Return whether a cluster's ties need Prim's method, and core distances from all pairs.

        Ties by row order do, as the last bit decides them. So do those inside a lattice, where each core
        distance may tie with the next although the first and last do not. The canonical order is then no
        order, and Borůvka's method finds another of the tied trees.
        """
        if not (self.canonical and self.affords_pairs):
            return not self.canonical
        cores = np.sort(cores)
        breaks = np.flatnonzero(cores[1:] > cores[:-1] * ROUNDING)
        return bool((cores[np.r_[breaks, -1]] > cores[np.r_[0, breaks + 1]] * ROUNDING).any())


class _Frontier(NamedTuple):
    """The rows that Prim's method has yet to add, each with its best edge to the tree, padded to panels.

    A row that joins the tree keeps its slot in the arrays until ``compacted`` drops it.
    """

    ranks: Array  # each row's position in its cluster
    cores: Array
    weights: Array  # the weight of each row's best edge into the tree, or NaN once the row has joined
    lengths: Array  # that edge's δ
    parents: Array
    deltas: Array  # δ to the newest row of the tree
    lightest: Array  # the least weight in each panel
    heaviest: Array
    canonical: bool

    @classmethod
    def of(cls, slots: Array, canonical: bool) -> "_Frontier":
        """Build a frontier from a matrix of its first five fields. The last slot is the tree's newest row."""
        count = panel_count(slots.shape[1]) * WIDTH
        fields = np.full((6, count), np.nan)
        by_panel = np.full((2, panel_count(count // WIDTH) * WIDTH), np.nan)
        fields[:5, : slots.shape[1]] = slots
        fields[2, slots.shape[1] - 1] = np.nan
        weights = fields[2].reshape(-1, WIDTH)
        by_panel[:, : len(weights)] = np.fmin.reduce(weights, axis=1), np.fmax.reduce(weights, axis=1)
        return cls(*fields, *by_panel, canonical)  # type: ignore[call-arg]

    def compacted(self, newest: int) -> "_Frontier":
        """Return a frontier of only the rows outside the tree, followed by the row in slot ``newest``."""
        kept = np.append(np.flatnonzero(~np.isnan(self.weights)), newest)
        return self.of(np.array(self[:5])[:, kept], self.canonical)


def cluster_tree(
    space: Space, rows: Array, cores: Array, delta: Delta, canonical: bool, on_panels: bool
) -> tuple[Array, Array]:
    """Return the ends (as positions in ``rows``) and weights of the edges in the rows' spanning tree."""
    size = len(rows)
    is_sorted = on_panels and size >= _FEWEST_SORTED
    ranks = tree_of(space.subset(rows)).rows if is_sorted else np.arange(size)
    ranks, slots = np.append(ranks[ranks > 0], 0), np.full((5, size), np.inf)
    slots[0], slots[1] = ranks, cores[ranks]
    grow = _edges_by_panels if on_panels else _edges_by_rows
    edges = grow(space, rows, _Frontier.of(slots, canonical), delta)
    return edges[:, :2].astype(np.int64), edges[:, 2]


def _edges_by_panels(space: Space, rows: Array, frontier: _Frontier, delta: Delta) -> Array:
    distance, edges, done = space.distance, np.empty((len(rows) - 1, 3)), 0
    link, square = (SAME, False) if delta.is_rdist else (distance.link, delta.squared)
    while done < len(edges):
        newest = len(edges) - done
        packed = space.pack(rows[frontier.ranks[: newest + 1].astype(np.int64)])
        points, how = packed.values, (distance.norm_for(packed), choice(link), square)
        boxes = pack(np.hstack([points.min(axis=2), points.max(axis=2)]))
        stop = min(done + max(_FEWEST_SORTED // 2, int(len(packed) * _REPACK_AFTER)), len(edges))
        for low, high in blocks.spans(stop, max(1, int(5e7 / (len(packed) * distance.pair_cost))), done):
            blocks.checkpoint()
            newest = _grow(frontier, points, boxes, how, newest, edges[low:high])
        if (done := stop) < len(edges):
            frontier = frontier.compacted(newest)
    return edges


def _edges_by_rows(space: Space, rows: Array, frontier: _Frontier, delta: Delta) -> Array:
    """Return the tree's edges under any distance, measuring from the newest row at each step."""
    size, distance, packed = len(rows), space.distance, space.pack(rows)
    ranks, newest, edges = frontier.ranks[:size].astype(np.int64), size - 1, np.empty((size - 1, 3))
    whole = delta(distance.rdists(packed, packed)) if size <= _WHOLE_MATRIX_ROWS else None
    for edge in edges:
        blocks.checkpoint()
        rank = ranks[newest]
        row = delta(distance.rdists(space.pack(rows[[rank]]), packed))[0] if whole is None else whole[rank]
        frontier.deltas[:size] = row[ranks]
        newest = _add_edge(frontier, newest, edge)
    return edges


@helper
def precedes(a: tuple[float, ...], b: tuple[float, ...]) -> bool:
    """Return whether edge a comes before edge b in the canonical order. Each is (weight, δ, end, end)."""
    for i in range(2):
        x, y = (a[1], b[1]) if i else (a[0], b[0])
        if x * ROUNDING < y or y * ROUNDING < x:
            return x < y
    if min(a[2], a[3]) != min(b[2], b[3]):
        return min(a[2], a[3]) < min(b[2], b[3])
    return max(a[2], a[3]) < max(b[2], b[3])


@helper
def _update_extremes(frontier: _Frontier, panel: int) -> None:
    weights = load(frontier.weights, (panel * WIDTH,))
    frontier.lightest[panel] = least(lesser(weights, splat(np.inf)))  # ``lesser`` skips NaN.
    frontier.heaviest[panel] = most(greater(weights, splat(-np.inf)))


@helper
def _relax(frontier: _Frontier, newest: int, panel: int) -> None:
    """Make the newest row the parent of each row in the panel to which it offers a better edge."""
    ranks, cores, weights, lengths, parents, deltas, _, _, canonical = frontier
    base, slack = panel * WIDTH, splat(ROUNDING if canonical else 1.0)
    offers = greater(greater(load(deltas, (base,)), load(cores, (base,))), splat(cores[newest]))
    mask = asked = offers <= load(weights, (base,)) * slack
    while mask:
        i, weight = base + first_bit(mask), element(offers, first_bit(mask))
        mask &= mask - 1
        own = (weight, deltas[i], ranks[newest], ranks[i])
        held = (weights[i], lengths[i], parents[i], ranks[i])
        if precedes(own, held) if canonical else weight < weights[i]:
            weights[i], lengths[i], parents[i] = weight, deltas[i], ranks[newest]
    if asked:
        _update_extremes(frontier, panel)


@helper
def _take_best(frontier: _Frontier, edge: Array) -> int:
    """Add the best row to the tree, write its edge's ends and weight to ``edge``, and return its slot."""
    ranks, _, weights, lengths, parents, _, lightest, _, canonical = frontier
    limit, best = splat(np.inf), -1
    for first in range(0, len(lightest), WIDTH):
        limit = lesser(load(lightest, (first,)), limit)
    limit = splat(least(limit) * (ROUNDING if canonical else 1.0))
    for first in range(0, len(lightest), WIDTH):
        panels = load(lightest, (first,)) <= limit
        while panels:
            base = (first + first_bit(panels)) * WIDTH
            mask, panels = load(weights, (base,)) <= limit, panels & (panels - 1)
            while mask:
                i = base + first_bit(mask)
                mask &= mask - 1
                held = (weights[best], lengths[best], parents[best], ranks[best])
                own = (weights[i], lengths[i], parents[i], ranks[i])
                if best < 0 or (precedes(own, held) if canonical else ranks[i] < ranks[best]):
                    best = i
    edge[0], edge[1], edge[2], weights[best] = parents[best], ranks[best], weights[best], np.nan
    _update_extremes(frontier, best // WIDTH)
    return best


@kernel
def _add_edge(frontier: _Frontier, newest: int, edge: Array) -> int:
    for panel in range(len(frontier.weights) // WIDTH):
        _relax(frontier, newest, panel)
    return _take_best(frontier, edge)


@helper
def _delta(rdists: Any, link: Choice, square: bool) -> Any:
    lengths = linked(rdists, link)
    return lengths * lengths if square else lengths


@kernel
def _grow(frontier: _Frontier, points: Array, boxes: Array, how: _How, newest: int, edges: Array) -> int:
    """Take a step of Prim's method for each row of ``edges``, and return the slot of the last row added.

    ``boxes`` holds each panel's least and then greatest coordinates, and is itself packed in panels.
    """
    (norm, link, square), width, zero = how, points.shape[1], splat(0.0)
    for edge in range(len(edges)):
        row = points[newest // WIDTH, :, newest % WIDTH]
        for group in range(len(boxes)):
            rdists = zero
            for j in range(width):
                below = load(boxes, (group, j, 0)) - splat(row[j])
                above = splat(row[j]) - load(boxes, (group, width + j, 0))
                rdists = add_column(rdists, greater(greater(below, above), zero), norm)
            lower_bounds = greater(_delta(rdists, link, square), splat(frontier.cores[newest]))
            near = lower_bounds <= load(frontier.heaviest, (group * WIDTH,)) * splat(ROUNDING * ROUNDING)
            while near:
                panel, rdists = group * WIDTH + first_bit(near), zero
                near &= near - 1
                for j in range(width):
                    rdists = add_column(rdists, load(points, (panel, j, 0)) - splat(row[j]), norm)
                store(frontier.deltas, (panel * WIDTH,), _delta(rdists, link, square))
                _relax(frontier, newest, panel)
        newest = _take_best(frontier, edges[edge])
    return newest
