"""A force-directed layout of the neighbour graph. Distances between its groups mean nothing.

Linked rows attract and random pairs repel, with the forces of LargeVis (Tang et al., 2016).
"""

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..sampling import Stream, generator

_STEPS, _EARLY_STEPS = 500, 75
_EARLY_REPULSION = 0.25  # Repulsion is weaker at first, so that groups can pass through each other.
_NEGATIVE_SAMPLES = 8  # random pairs for each row at each step
_REPULSION = 10.0  # Attraction is 1. More spreads the groups until they touch, and less shrinks them to dots.
_START = 3.0  # the spread of the starting points, in the forces' own unit of length
_LEARNING_RATE = 1.5  # It falls linearly to 0 over the steps.
_SOFTENING = 0.05  # This is added to each squared distance, so that the repulsion stays bounded.


def layout(graph: Matrix, start: Array, seed: int) -> Array:
    """Return 2-D points that keep linked rows together. ``graph`` is symmetric, and every row has a link."""
    rng, n_rows = generator(seed, Stream.MAP_LAYOUT), len(start)
    start = start - np.median(start, axis=0)
    start = np.clip(start / np.maximum(np.abs(start).mean(axis=0), 1e-300), -4, 4) * _START
    start += rng.normal(0, 0.01, start.shape)  # Without this jitter, copies of a row could never separate.
    points = (start[:, 0] + 1j * start[:, 1]).astype(np.complex64)
    counts, firsts, others = np.diff(graph.indptr), graph.indptr[:-1], graph.indices.astype(np.intp)
    weights = (graph.data / np.repeat(np.add.reduceat(graph.data, firsts), counts)).astype(np.float32)
    for step in range(_STEPS):
        blocks.checkpoint()
        toward = points[others] - np.repeat(points, counts)
        pull = np.add.reduceat(toward * (weights / (1 + _squares(toward))), firsts)
        away = points - points[rng.integers(n_rows, size=(_NEGATIVE_SAMPLES, n_rows))]
        squares = _squares(away)
        push = (away * (_REPULSION / ((_SOFTENING + squares) * (1 + squares)))).mean(axis=0)
        push *= _EARLY_REPULSION if step < _EARLY_STEPS else 1
        points += _LEARNING_RATE * (1 - step / _STEPS) * (pull + push)
    return np.column_stack([points.real, points.imag]).astype(np.float64)


def _squares(z: Array) -> Array:
    return z.real * z.real + z.imag * z.imag
