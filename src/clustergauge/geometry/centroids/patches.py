"""Very many clusters in few columns, cut into patches of neighbours that need only look around them."""

import numpy as np

from ..._base.types import Array
from .dense import Centroids

_FEWEST_CLUSTERS, _MOST_COLUMNS = 1024, 8  # with more columns, a patch has most others around it
_CLUSTERS = 128  # of a patch, at most
_ROUNDING = 2.0**-50  # of a coordinate, which a centroid's residue is under


def suits_patches(n_clusters: int, n_columns: int) -> bool:
    return n_clusters >= _FEWEST_CLUSTERS and n_columns <= _MOST_COLUMNS


def patches_of(centroids: Centroids) -> list[Array]:
    """The leaves of a k-d tree of the centroids, each in rising order."""
    patches = [np.arange(len(centroids.sizes))]
    while len(patches[0]) > _CLUSTERS:
        patches = [half for patch in patches for half in _halves(patch, centroids.means[patch])]
    return [np.sort(patch) for patch in patches]


def _halves(patch: Array, means: Array) -> list[Array]:
    return np.array_split(patch[np.argsort(means[:, np.ptp(means, axis=0).argmax()], kind="stable")], 2)


def least_gaps(points: Array, centroids: Centroids) -> Array:
    """For each centroid, a squared distance that none of these points is nearer than."""
    low, high, gaps = points.min(axis=0), points.max(axis=0), np.zeros(len(centroids.sizes))
    for column, least, most in zip(centroids.means.T, low, high, strict=True):
        outside = np.maximum(least - column, column - most) - _ROUNDING * (
            abs(least) + abs(most) + np.abs(column)
        )
        gaps += np.maximum(outside, 0.0) ** 2
    return gaps
