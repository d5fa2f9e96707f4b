"""Group very many centroids into compact patches, so that each is compared only with those around it.

This avoids comparing all pairs of clusters, when there are over a thousand in up to 8 columns.
"""

import numpy as np

from ..._base.types import Array
from .dense import Centroids

_FEWEST_CLUSTERS, _MOST_COLUMNS = 1024, 8  # In more columns, a patch borders on most others.
_CLUSTERS = 128  # the most in one patch
_ROUNDING = 2.0**-50  # A centroid's residue is less than this share of its coordinate.


def suits_patches(n_clusters: int, n_columns: int) -> bool:
    return n_clusters >= _FEWEST_CLUSTERS and n_columns <= _MOST_COLUMNS


def patches_of(centroids: Centroids) -> list[Array]:
    """Return the sorted cluster numbers in each leaf of a k-d tree of the centroids."""
    patches = [np.arange(len(centroids.sizes))]
    while len(patches[0]) > _CLUSTERS:
        patches = [half for patch in patches for half in _halves(patch, centroids.means[patch])]
    return [np.sort(patch) for patch in patches]


def _halves(patch: Array, means: Array) -> list[Array]:
    return np.array_split(patch[np.argsort(means[:, np.ptp(means, axis=0).argmax()], kind="stable")], 2)


def least_squared_distances(points: Array, centroids: Centroids) -> Array:
    """Return, for each centroid, a lower bound on its squared distance to any of ``points``."""
    low, high, bounds = points.min(axis=0), points.max(axis=0), np.zeros(len(centroids.sizes))
    for column, least, most in zip(centroids.means.T, low, high, strict=True):
        margin = _ROUNDING * (abs(least) + abs(most) + np.abs(column))
        bounds += np.maximum(np.maximum(least - column, column - most) - margin, 0.0) ** 2
    return bounds
