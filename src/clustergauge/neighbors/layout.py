"""A force-directed layout of the neighbour graph. Distances between its groups mean nothing.

Linked rows attract and random pairs repel, with the forces of LargeVis (Tang et al., 2016).
"""

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..sampling import Stream, generator

_STEPS, _EARLY_STEPS = 500, 75
_REFINING_STEPS = 120  # enough for rows that start near their places
_JITTER = 0.01  # Without it, rows that start at one point could never separate.
_EARLY_REPULSION = 0.25  # Repulsion is weaker at first, so that groups can pass through each other.
_NEGATIVE_SAMPLES = 8  # random pairs for each row at each step
_REPULSION = 10.0  # Attraction is 1. More spreads the groups until they touch, and less shrinks them to dots.
_START = 3.0  # the spread of the starting points, in the forces' own unit of length
_LEARNING_RATE = 1.5  # It falls linearly to 0 over the steps.
_SOFTENING = 0.05  # This is added to each squared distance, so that the repulsion stays bounded.


def layout(graph: Matrix, start: Array, seed: int) -> Array:
    """Return 2-D points that keep linked rows together. ``graph`` is symmetric, and every row has a link."""
    rng = generator(seed, Stream.MAP_LAYOUT)
    start = start - np.median(start, axis=0)
    start = np.clip(start / np.maximum(np.abs(start).mean(axis=0), 1e-300), -4, 4) * _START
    return _settled(graph, start, rng, _STEPS, _EARLY_STEPS)


def refined_layout(graph: Matrix, nodes: Array, points: Array, seed: int) -> Array:
    """Lay out a large graph in few steps, given the ``points`` that a layout of some of its ``nodes`` has."""
    from scipy.sparse.csgraph import connected_components, dijkstra

    nodes, firsts = np.unique(nodes, return_index=True)
    lengths = graph.copy()
    lengths.data = 1 / np.maximum(graph.data, 1e-12)
    nearest = dijkstra(lengths, indices=nodes, min_only=True, return_predecessors=True)[2]
    # The rows of a part of the graph that has no placed node start together, at any placed node.
    elsewhere = connected_components(graph, directed=False)[1] % len(nodes)
    start = points[firsts][np.where(nearest < 0, elsewhere, nodes.searchsorted(nearest))]
    return _settled(graph, start, generator(seed, Stream.MAP_LAYOUT), _REFINING_STEPS, 0)


def _settled(graph: Matrix, start: Array, rng: np.random.Generator, n_steps: int, n_early: int) -> Array:
    start, n_rows = start + rng.normal(0, _JITTER, start.shape), len(start)
    points = (start[:, 0] + 1j * start[:, 1]).astype(np.complex64)
    counts, firsts, others = np.diff(graph.indptr), graph.indptr[:-1], graph.indices.astype(np.intp)
    weights = (graph.data / np.repeat(np.add.reduceat(graph.data, firsts), counts)).astype(np.float32)
    for step in range(n_steps):
        blocks.checkpoint()
        toward = points[others] - np.repeat(points, counts)
        pull = np.add.reduceat(toward * (weights / (1 + _squares(toward))), firsts)
        away = points - points[rng.integers(n_rows, size=(_NEGATIVE_SAMPLES, n_rows))]
        squares = _squares(away)
        push = (away * (_REPULSION / ((_SOFTENING + squares) * (1 + squares)))).mean(axis=0)
        push *= _EARLY_REPULSION if step < n_early else 1
        points += _LEARNING_RATE * (1 - step / n_steps) * (pull + push)
    return np.column_stack([points.real, points.imag]).astype(np.float64)


def _squares(z: Array) -> Array:
    return z.real * z.real + z.imag * z.imag
