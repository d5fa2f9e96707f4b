"""Two coordinates for each row that keep neighbours together. Distances between groups mean nothing.

Links pull and random pairs push, with the forces of LargeVis (Tang et al., 2016).
"""

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..sampling import Stream, generator

_STEPS, _FIRST_STEPS = 500, 75
_FIRST_PUSH = 0.25  # of the later push, so that groups can gather through each other
_PUSHES = 8  # random pairs for each row at each step
_PUSH = 10.0  # against a pull of 1; more spreads the groups until they touch, and less makes dots of them
_START = 3.0  # the spread of the starting points, in the forces' own unit of length
_STRIDE = 1.5  # of the first step; it falls to nothing
_NEAR = 0.05  # a square that is added to each, so that no push is without bound


def layout(graph: Matrix, start: Array, seed: int) -> Array:
    """``graph`` is symmetric, and every row has a link."""
    rng, n_rows = generator(seed, Stream.MAP_LAYOUT), len(start)
    start = start - np.median(start, axis=0)
    start = np.clip(start / np.maximum(np.abs(start).mean(axis=0), 1e-300), -4, 4) * _START
    start += rng.normal(0, 0.01, start.shape)  # copies of a row must be able to part
    places = (start[:, 0] + 1j * start[:, 1]).astype(np.complex64)
    counts, firsts, others = np.diff(graph.indptr), graph.indptr[:-1], graph.indices.astype(np.intp)
    weights = (graph.data / np.repeat(np.add.reduceat(graph.data, firsts), counts)).astype(np.float32)
    for step in range(_STEPS):
        blocks.checkpoint()
        toward = places[others] - np.repeat(places, counts)
        pull = np.add.reduceat(toward * (weights / (1 + _squares(toward))), firsts)
        away = places - places[rng.integers(n_rows, size=(_PUSHES, n_rows))]
        squares = _squares(away)
        push = (away * (_PUSH / ((_NEAR + squares) * (1 + squares)))).mean(axis=0)
        places += _STRIDE * (1 - step / _STEPS) * (pull + push * (_FIRST_PUSH if step < _FIRST_STEPS else 1))
    return np.column_stack([places.real, places.imag]).astype(np.float64)


def _squares(steps: Array) -> Array:
    return steps.real * steps.real + steps.imag * steps.imag
