"""The Euclidean silhouette of very many small clusters, taken in patches of neighbouring clusters.

A row's mean distance to a cluster is at least its distance to the centroid. So a patch can skip each cluster
whose centroid is farther from it than any of its rows is from the nearest other cluster within the patch.
"""

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...data.labels.codes import Partition
from ...geometry.centroids.finding import centroids_of
from ...geometry.centroids.patches import least_squared_distances, patches_of, suits_patches
from ...geometry.distances.panels import ROOT
from ...geometry.space import Space
from .shapes import MARGIN
from .widths import Widths

_LARGEST = 64  # If clusters have more rows, a bound for each row and cluster costs less than their pairs.


def suits_by_patches(space: Space, partition: Partition) -> bool:
    is_small = space.distance.link == ROOT and partition.sizes.max() <= _LARGEST
    return is_small and suits_patches(partition.n_clusters, space.n_columns)


def widths_by_patches(space: Space, partition: Partition) -> Widths:
    """Return the silhouette's a and b in ``partition.order``, comparing clusters only with those nearby."""
    distance, centroids, sizes = space.distance, centroids_of(space, partition), partition.sizes

    def places_of(clusters: Array) -> tuple[Array, Array]:
        """Return the positions of these clusters' rows in ``partition.order``, and each cluster's offset."""
        starts = np.r_[0, sizes[clusters].cumsum()]
        shifts = (partition.starts[clusters] - starts[:-1]).repeat(sizes[clusters])
        return np.arange(starts[-1]) + shifts, starts

    def measure(patch: Array) -> tuple[Array, Widths]:
        places, inside = places_of(patch)[0], centroids.only(patch)
        rows, codes = partition.order[places], np.arange(len(patch)).repeat(sizes[patch])
        bounds = inside.squared_distances(points := distance.embed(space.data[rows])) + inside.spreads
        bounds[np.arange(len(rows)), codes] = np.inf
        is_around = least_squared_distances(points, centroids) <= bounds.min(axis=1).max() * MARGIN
        is_around[patch] = True
        (others, starts), parts = places_of(around := np.flatnonzero(is_around)), []
        targets, own = space.pack(partition.order[others]), around.searchsorted(patch)[codes]
        step = distance.rows_per_block(len(others), max(16, 2**18 // len(around)))
        for low, high in blocks.spans(len(rows), step):
            blocks.checkpoint()
            wanted = np.ones((high - low, len(around)), bool)
            sums = distance.group_sums(space.pack(rows[low:high]), targets, starts, wanted)
            parts.append(Widths.of_all_sums(sums, own[low:high], sizes[around]))
        found = Widths.joined(parts)
        return places, found._replace(nearest=around[found.nearest])

    widths = Widths.unknown(partition.n_members)
    for places, found in blocks.run(measure, patches_of(centroids), "Silhouette"):
        widths.put(places, found)
    return widths
