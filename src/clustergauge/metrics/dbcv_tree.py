"""One cluster's spanning tree for DBCV, by Prim's method with distances on demand.

Equal edges are everywhere under mutual reachability, and the choice among them changes which nodes
are internal. The canonical rule orders edges by weight, then by δ, then by their ends' ranks, and
takes values that differ only by rounding as equal, so that a change of unit changes nothing.
The row-order rule takes the lowest row on a tie, and a new parent only for a strictly lighter edge.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import Choice, choice, helper, kernel
from ..compute.simd import WIDTH, first_bit, greater, least, lesser, load, splat, store
from ..geometry.distances.base import Distance
from ..geometry.distances.panels import ROOT, SAME, add_gap, linked, mask_between, padded
from ..geometry.space import Space

_ROUNDING = 1 + 1e-10
_WHOLE_MATRIX_ROWS = 2048


@dataclass(frozen=True)
class Delta:
    """From keys to δ."""

    distance: Distance
    squared: bool

    @property
    def is_key(self) -> bool:
        return self.squared and self.distance.link == ROOT

    def __call__(self, keys: Array) -> Array:
        if self.is_key:
            return keys
        return self.distance.lengths(keys) ** 2 if self.squared else self.distance.lengths(keys)

    def keys_of(self, deltas: Array) -> Array:
        return deltas if self.is_key else self.distance.keys_of(np.sqrt(deltas) if self.squared else deltas)


class _Frontier(NamedTuple):
    """The rows outside the tree fill the first slots. Row 0 starts the tree."""

    ranks: Array
    cores: Array
    weights: Array  # of each one's best edge into the tree
    lengths: Array  # that edge's δ
    parents: Array
    deltas: Array  # δ to the newest row of the tree
    ends: Array  # the edges so far
    edge_weights: Array
    canonical: bool


def cluster_tree(
    space: Space, rows: Array, cores: Array, delta: Delta, canonical: bool
) -> tuple[Array, Array]:
    """The edges' two ends, as places in ``rows``, and their weights."""
    size, distance = len(rows), space.distance
    slots = np.roll(np.arange(size), -1)
    edges = np.empty((size - 1, 2), np.int64), np.empty(size - 1)
    frontier = _Frontier(
        ranks=slots,
        cores=padded(cores[slots], 0),
        weights=padded(np.full(size, np.inf), np.inf),
        lengths=np.full(size, np.inf),
        parents=np.zeros(size, np.int64),
        deltas=padded(np.zeros(size), 0),
        ends=edges[0],
        edge_weights=edges[1],
        canonical=canonical,
    )
    if space.has_panels:
        packed = space.pack(rows[slots])
        link, square = (SAME, False) if delta.is_key else (distance.link, delta.squared)
        how = distance.norm_for(packed), choice(link), square
        for span in blocks.spans(size - 1, max(1, int(2e7 / (size * distance.pair_cost)))):
            blocks.checkpoint()
            _grow(frontier, packed.values, how, span)
        return edges
    packed = space.pack(rows)
    whole = delta(distance.keys(packed, packed)) if size <= _WHOLE_MATRIX_ROWS else None
    for edge in range(size - 1):
        blocks.checkpoint()
        newest = slots[size - 1 - edge]
        row = delta(distance.keys(space.pack(rows[[newest]]), packed))[0] if whole is None else whole[newest]
        frontier.deltas[:size] = row[slots]
        _add_edge(frontier, edge)
    return edges


@helper
def _precedes(a: tuple[float, float, int, int], b: tuple[float, float, int, int]) -> bool:
    """The canonical order of edges, each given as its weight, its δ and its two ends."""
    for i in range(2):
        x, y = (a[1], b[1]) if i else (a[0], b[0])
        if x * _ROUNDING < y or y * _ROUNDING < x:
            return x < y
    if min(a[2], a[3]) != min(b[2], b[3]):
        return min(a[2], a[3]) < min(b[2], b[3])
    return max(a[2], a[3]) < max(b[2], b[3])


@kernel
def _add_edge(frontier: _Frontier, edge: int) -> None:
    _take_best(frontier, edge)


@helper
def _take_best(frontier: _Frontier, edge: int) -> int:
    """Offer the newest row as a parent, then move the best slot's row into the tree; returns that slot."""
    ranks, cores, weights, lengths, parents, deltas, ends, edge_weights, canonical = frontier
    outside = len(ranks) - 1 - edge  # the newest row waits in the slot after those
    newest, core, slack = ranks[outside], cores[outside], splat(_ROUNDING if canonical else 1.0)
    lightest = splat(np.inf)
    for base in range(0, outside, WIDTH):
        offer = greater(greater(load(deltas, (base,)), load(cores, (base,))), splat(core))
        mask = mask_between(0, 0, outside - base) & (offer <= load(weights, (base,)) * slack)
        while mask:
            i = base + first_bit(mask)
            mask &= mask - 1
            weight, held = max(deltas[i], cores[i], core), (weights[i], lengths[i], parents[i], ranks[i])
            if _precedes((weight, deltas[i], newest, ranks[i]), held) if canonical else weight < weights[i]:
                weights[i], lengths[i], parents[i] = weight, deltas[i], newest
        lightest = lesser(lightest, load(weights, (base,)))

    best, limit = -1, splat(least(lightest)) * slack
    for base in range(0, outside, WIDTH):
        mask = load(weights, (base,)) <= limit
        while mask:
            i = base + first_bit(mask)
            mask &= mask - 1
            held = (weights[best], lengths[best], parents[best], ranks[best])
            own = (weights[i], lengths[i], parents[i], ranks[i])
            if best < 0 or (_precedes(own, held) if canonical else ranks[i] < ranks[best]):
                best = i

    last = outside - 1
    ends[edge, 0], ends[edge, 1], edge_weights[edge] = parents[best], ranks[best], weights[best]
    ranks[best], ranks[last], cores[best], cores[last] = ranks[last], ranks[best], cores[last], cores[best]
    weights[best], lengths[best], parents[best] = weights[last], lengths[last], parents[last]
    weights[last] = np.inf
    return best


@kernel
def _grow(
    frontier: _Frontier, points: Array, how: tuple[Choice, Choice, bool], span: tuple[int, int]
) -> None:
    """Add the edges in ``span``, keeping the panels in step with the slots."""
    (norm, link, square), deltas = how, frontier.deltas
    for edge in range(span[0], span[1]):
        newest = len(frontier.ranks) - 1 - edge
        for panel in range((newest + WIDTH - 1) // WIDTH):
            key = splat(0.0)
            for j in range(points.shape[1]):
                gap = load(points, (panel, j, 0)) - splat(points[newest // WIDTH, j, newest % WIDTH])
                key = add_gap(key, gap, norm)
            length = linked(key, link)
            store(deltas, (panel * WIDTH,), length * length if square else length)
        best, last = _take_best(frontier, edge), newest - 1
        for j in range(points.shape[1]):
            a, b = (best // WIDTH, j, best % WIDTH), (last // WIDTH, j, last % WIDTH)
            points[a], points[b] = points[b], points[a]
