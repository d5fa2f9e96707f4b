"""The groups that the neighbour graph shows at each resolution, and how far four methods agree on them.

Real groups often touch, with no valley between them. But methods that err in different ways find the same
real groups, while each slices one mass in its own way. The four are Leiden on 30 neighbours, Leiden on 9
after whitening, a Gaussian mixture with one shared covariance that starts from Leiden's communities, and a
mixture with free covariances.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..cluster.leiden import leiden
from ..cluster.methods.leiden import USEFUL_RESOLUTION, resolutions
from ..compute import blocks
from ..geometry.axes import GROUP_AXES, axes_of
from ..geometry.space import Space
from ..neighbors.graph import NEIGHBOURS, links_of
from ..neighbors.whitening import whitened
from .agreement import match
from .mixtures import mixture_in, tied_mixture

# Many neighbours steady large groups, and few keep small ones apart. Neither count is the 15 of a search's
# candidates, so that no candidate is rated against itself.
_BROAD, _CLOSE = 30, 9
# These four come from ``benchmarks/real.py``, whose figures change little over a wide range of each.
_MOST_SUPPORT = 0.8  # More only shows that a level is coarse, since all methods agree on far-apart groups.
_TEMPERATURE = 0.055
_USUAL_RESOLUTION, _RESOLUTION_SPREAD = 0.6, 1.3  # the median and the log spread of a log-normal prior


class SampleLevel(NamedTuple):
    """The labelings that the four methods give at one Leiden resolution."""

    resolution: float
    communities: Array  # Leiden's communities on the usual graph
    labelings: list[Array]  # one from each method that finds two groups or more
    support: float  # the mean adjusted Rand index of the six pairs of methods, with 0 where one is missing

    @property
    def weight(self) -> float:
        """Return each labeling's weight: exp(min(support, 0.8) / 0.055) × the resolution's prior density."""
        z = math.log(self.resolution / _USUAL_RESOLUTION) / _RESOLUTION_SPREAD
        return math.exp(min(self.support, _MOST_SUPPORT) / _TEMPERATURE - z**2 / 2)


def sample_levels(space: Space, seed: int) -> list[SampleLevel]:
    """Return the levels that have two groups or more, coarsest first, for a few thousand rows in memory."""
    points = axes_of(space, GROUP_AXES).points
    for each in space, whitened(space):
        links_of(each, exact=False)  # This caches the neighbours while their search can use every thread.

    def level(resolution: float) -> SampleLevel:
        communities = leiden(space, resolution, NEIGHBOURS, False, seed)
        found = leiden(space, resolution, _BROAD, False, seed), leiden(space, resolution, _CLOSE, True, seed)
        labelings = [codes for codes in (*found, tied_mixture(points, communities)) if codes.max() > 0]
        if labelings:
            free = mixture_in(space, round(np.mean([codes.max() + 1 for codes in labelings])), seed)
            labelings += [free] if free.max() > 0 else []
        support = sum(match(*pair) for pair in itertools.combinations(labelings, 2)) / math.comb(4, 2)
        return SampleLevel(resolution, communities, labelings, support)

    levels = blocks.run(level, resolutions(USEFUL_RESOLUTION), "Looking for groups")
    return [each for each in levels if each.labelings]
