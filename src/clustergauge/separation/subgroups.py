"""Groups inside clusters that valleys miss, as they do when groups are many and lie in many dimensions."""

import itertools

import numpy as np

from .._base.types import Array
from ..cluster.leiden import leiden
from ..geometry.space import Space
from ..neighbors.graph import (
    NEIGHBOURS,
)
from .cluster_peaks import DIP_ALONE, is_gap, is_several
from .gaussian_components import GaussianComponents
from .multimodality import Multimodality
from .projections import PLAIN_AXES

_RESOLUTION = 1.0  # finer than most groups; pieces of one group are joined again
_SMALLEST_PART = 12  # rows; fewer cannot show a deep dip


def clusters_with_parts(multimodality: Multimodality, codes: Array) -> Array:
    """The clusters within which deep dips part the graph's communities. Codes are of the survey's rows."""
    large = np.flatnonzero(np.bincount(codes + 1)[1:] >= 2 * _SMALLEST_PART)
    if multimodality.points.shape[1] <= PLAIN_AXES or not len(large):
        return large[:0]
    communities = leiden(Space.euclidean(multimodality.points), _RESOLUTION, NEIGHBOURS, False, seed=0)
    return large[
        [_falls_apart(multimodality.points[codes == each], communities[codes == each]) for each in large]
    ]


def _falls_apart(points: Array, communities: Array) -> bool:
    kept = np.bincount(communities)[communities] >= _SMALLEST_PART
    names, parts = np.unique(communities[kept], return_inverse=True)
    if len(names) < 2:
        return False
    components, group_of = GaussianComponents.of(points[kept], parts), np.arange(len(names))
    pairs = itertools.combinations(range(len(names)), 2)
    for a, b in sorted(
        pairs, key=lambda pair: float(np.linalg.norm(np.subtract(*components.means[list(pair)])))
    ):
        if group_of[a] != group_of[b] and not is_gap(components.line(a, b), DIP_ALONE):
            group_of[group_of == group_of[b]] = group_of[a]
    return is_several(np.bincount(group_of, components.sizes), len(points))
