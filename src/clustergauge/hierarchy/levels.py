"""The levels of a neighbour graph: its communities at resolutions from the coarsest to groups of a few rows.

The finest level is found among the rows. Coarser ones are found in the far smaller graph of an earlier
level's communities, and then single rows settle. The graph cannot join groups that have no links, so Ward's
linkage of the coarsest communities continues down to two groups.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from .._base.types import Array
from ..cluster.communities import Graph, communities_of, settled
from ..cluster.ward import cut, ward
from ..compute import blocks
from ..sampling import Stream, generator

_GROWTH = 1.6  # Each level has this many times the resolution of the one before.
_COARSEST = 0.03  # Below this resolution, the communities are the parts of the graph that have few links.
_ROWS_A_RESOLUTION = 36  # A resolution of rows / 36 gives groups of about five rows.
_LAG = 5  # A level starts from one that is at least this many steps finer, so as not to inherit its borders.
_AT_ONCE = 4  # This many levels start from one finer level, so they can be found in parallel.
_MOST_SHARED_LINKS = 10**7  # Each thread holds smaller copies of its graph, so a larger one gets one thread.


def levels_of(graph: Graph, points: Array, seed: int, view: int) -> list[tuple[float, Array]]:
    """Return each level's resolution and codes, coarsest first. ``points`` are the rows' coordinates."""
    n_rows = len(points)
    finest = max(round(math.log(n_rows / _ROWS_A_RESOLUTION / _COARSEST, _GROWTH)), 1)

    def level(small: Graph, parts: Array, step: int) -> Array:
        resolution, rng = _COARSEST * _GROWTH**step, generator(seed, Stream.LEVELS, view, step)
        return settled(graph, resolution, communities_of(small, resolution, rng)[parts], rng)

    rng = generator(seed, Stream.LEVELS, view, finest)
    found = [communities_of(graph, _COARSEST * _GROWTH**finest, rng, cycles=1)]
    for done in range(1, finest + 1, _AT_ONCE):
        parts = found[max(done - _LAG, 0)]
        steps = range(finest - done, max(finest - done - _AT_ONCE, -1), -1)
        small = graph.contracted(parts)
        with blocks.threads(1 if len(small.targets) > _MOST_SHARED_LINKS else None):
            found += blocks.run(partial(level, small, parts), steps, "Finding levels")
    joined = [(_COARSEST, codes) for codes in _joined(found[-1], points)]
    return joined + [(_COARSEST * _GROWTH**step, codes) for step, codes in enumerate(reversed(found))]


def _joined(codes: Array, points: Array) -> Iterator[Array]:
    """Yield Ward's levels above these communities, coarsest first."""
    sizes = np.bincount(codes)
    linkage, count = ward(sums_by(codes, points) / sizes[:, None], sizes), 2
    while count < len(sizes):
        yield cut(linkage, count).astype(np.int32)[codes]
        count = round(count * _GROWTH)


def sums_by(codes: Array, points: Array) -> Array:
    """Return the sum of each cluster's points."""
    from scipy import sparse

    return sparse.csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1))) @ points
