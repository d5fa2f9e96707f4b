"""Find the density peaks that hold further groups, which the test of valleys is too blunt to see."""

import itertools

import numpy as np

from .._base.types import Array
from ..cluster.leiden import leiden
from ..compute import blas
from ..geometry.axes import FEW_AXES
from ..geometry.space import Space
from ..neighbors.graph import NEIGHBOURS
from ..separation.gaussian_components import GaussianComponents
from ..separation.multimodality import Multimodality
from ..separation.tuned import REAL_PART

_MANY_PARTS = 0.25  # Small subgroups matter if all but the largest together hold more than this share.
_DIP = 3.5  # the standard errors that a dip needs
_RESOLUTION = 1.0  # Leiden's communities are then finer than most groups.
_SMALLEST_COMMUNITY = 12  # Fewer rows cannot show a deep dip.


@blas.one_thread()
def clusters_with_subgroups(multimodality: Multimodality, codes: Array) -> Array:
    """Return the clusters that hold Leiden communities with deep dips in density between them.

    The valley test misses such subgroups when they are many and lie in many dimensions.
    """
    points = multimodality.points
    large = np.flatnonzero(np.bincount(codes + 1)[1:] >= 2 * _SMALLEST_COMMUNITY)
    if points.shape[1] <= FEW_AXES or not len(large):
        return large[:0]
    communities = leiden(Space.euclidean(points), _RESOLUTION, NEIGHBOURS, False, seed=0)
    return large[[_has_subgroups(points[codes == each], communities[codes == each]) for each in large]]


def _has_subgroups(points: Array, communities: Array) -> bool:
    """Return whether one cluster is worth splitting, after joining its communities that no dip separates."""
    kept = np.bincount(communities)[communities] >= _SMALLEST_COMMUNITY
    names, parts = np.unique(communities[kept], return_inverse=True)
    if len(names) < 2:
        return False
    components, group_of = GaussianComponents.of(points[kept], parts), np.arange(len(names))
    pairs, means = itertools.combinations(range(len(names)), 2), components.means
    for a, b in sorted(pairs, key=lambda pair: float(np.linalg.norm(means[pair[0]] - means[pair[1]]))):
        if group_of[a] != group_of[b] and components.line(a, b).gap() < _DIP:
            group_of[group_of == group_of[b]] = group_of[a]
    return _is_worth_splitting(np.bincount(group_of, components.sizes), len(points))


def _is_worth_splitting(part_sizes: Array, cluster_size: float) -> bool:
    others = np.sort(part_sizes)[:-1]
    return bool(others.max(initial=0) > REAL_PART * cluster_size or others.sum() > _MANY_PARTS * cluster_size)
