"""The groups that the neighbour graph shows, from coarse to fine, and how far unlike methods agree on them.

Real groups touch, so no valley need part them. But methods that err in different ways find the same real
groups, while each slices one mass in its own way.
"""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..cluster.leiden import leiden
from ..cluster.methods.leiden import USEFUL_RESOLUTION, resolutions
from ..compute import blas, blocks
from ..geometry.axes import GROUP_AXES, MOST_AXES, axes_of
from ..geometry.space import Space
from ..neighbors.graph import (
    NEIGHBOURS,
    links_of,
)
from ..neighbors.whitening import whitened
from .agreement import match
from .mixtures import mixture_of, straightened

# Unlike the 15 of a search's own candidates, so that none of those is its own yardstick.
_BROAD, _CLOSE = 30, 9  # neighbours; many steady the large groups, and few keep the small ones apart
_METHODS = 4
# These four come from ``benchmarks/real.py``, whose figures change little over a wide range of each.
_AGREED = 0.8  # support; more only shows that a level is coarse, since far-apart families always agree
_DECISIVE = 0.055  # so much more support makes a level e times as weighty
_USUAL_RESOLUTION, _RESOLUTION_SPREAD = 0.6, 1.3  # the middle and the spread of a prior on its logarithm


@dataclass(frozen=True)
class Level:
    resolution: float
    communities: Array  # of the plain graph
    labelings: list[Array]  # one from each method that finds two groups or more

    @functools.cached_property
    def support(self) -> float:
        """The mean adjusted Rand index between the methods. One that finds no groups agrees with none."""
        return sum(match(*pair) for pair in itertools.combinations(self.labelings, 2)) / math.comb(
            _METHODS, 2
        )

    @property
    def weight(self) -> float:
        """Of each of its labelings, in no particular unit."""
        unusual = math.log(self.resolution / _USUAL_RESOLUTION) / _RESOLUTION_SPREAD
        return math.exp(min(self.support, _AGREED) / _DECISIVE - unusual**2 / 2)


def levels_of(space: Space, seed: int) -> list[Level]:
    """Coarsest first, and only those with groups. The space is in memory and of a few thousand rows."""
    points = axes_of(space, GROUP_AXES).points
    for each in space, whitened(space):
        links_of(each, exact=False)  # here they have every thread

    def level(resolution: float) -> Level:
        communities = leiden(space, resolution, NEIGHBOURS, False, seed)
        with blas.one_thread():
            by_planes = straightened(points, communities)
        found = (
            leiden(space, resolution, _BROAD, False, seed),
            leiden(space, resolution, _CLOSE, True, seed),
            by_planes,
        )
        labelings = [codes for codes in found if codes.max() > 0]
        if labelings:
            labelings.append(
                mixture_in(space, round(np.mean([codes.max() + 1 for codes in labelings])), seed)
            )
        return Level(resolution, communities, [codes for codes in labelings if codes.max() > 0])

    return [
        each
        for each in blocks.run(level, resolutions(USEFUL_RESOLUTION), "Looking for groups")
        if each.labelings
    ]


def mixture_in(space: Space, count: int, seed: int) -> Array:
    points = axes_of(space, GROUP_AXES).points[:, :MOST_AXES]
    with blas.one_thread():
        return space.keep(("mixture", count, seed), lambda: mixture_of(points, count, seed))
