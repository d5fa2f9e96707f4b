"""The Euclidean silhouette of very many small clusters, each patch of them against those around it.

A mean distance is at least the distance to the centroid, so a cluster whose centroid is farther from a patch
than any of its rows is from a cluster inside it cannot be their nearest.
"""

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...data.labels.codes import Partition
from ...geometry.centroids.finding import centroids_of
from ...geometry.centroids.patches import least_gaps, patches_of, suits_patches
from ...geometry.distances.panels import ROOT
from ...geometry.space import Space
from .shapes import MARGIN
from .widths import Widths

# Rows of a cluster. For larger ones, a bound for each row and cluster costs little beside the pairs.
_LARGEST = 64


def has_patches(space: Space, partition: Partition) -> bool:
    is_ours = space.distance.link == ROOT and partition.weights is None
    return (
        is_ours and suits_patches(partition.n_clusters, space.n_columns) and partition.sizes.max() <= _LARGEST
    )


def widths_by_patches(space: Space, partition: Partition) -> Widths:
    """In the order of ``partition.order``."""
    distance, centroids, sizes = space.distance, centroids_of(space, partition), partition.sizes

    def places_of(clusters: Array) -> tuple[Array, Array]:
        """Their members' places in the order, and where each cluster starts among those."""
        starts = np.r_[0, sizes[clusters].cumsum()]
        shifts = (partition.starts[clusters] - starts[:-1]).repeat(sizes[clusters])
        return np.arange(starts[-1]) + shifts, starts

    def measure(patch: Array) -> tuple[Array, Widths]:
        places, inside = places_of(patch)[0], centroids.only(patch)
        rows, codes = partition.order[places], np.arange(len(patch)).repeat(sizes[patch])
        ceilings = inside.gaps(points := distance.embed(space.data[rows])) + inside.spreads
        ceilings[np.arange(len(rows)), codes] = np.inf
        is_around = least_gaps(points, centroids) <= ceilings.min(axis=1).max() * MARGIN
        is_around[patch] = True
        (others, starts), parts = places_of(around := np.flatnonzero(is_around)), []
        targets, own = space.pack(partition.order[others]), around.searchsorted(patch)[codes]
        for low, high in blocks.spans(
            len(rows), distance.rows_per_block(len(others), max(16, 2**18 // len(around)))
        ):
            blocks.checkpoint()
            sums = distance.group_sums(
                space.pack(rows[low:high]), targets, starts, np.ones((high - low, len(around)), bool)
            )
            parts.append(Widths.of_all_sums(sums, own[low:high], sizes[around]))
        found = Widths.joined(parts)
        return places, found._replace(nearest=around[found.nearest])

    widths = Widths.unknown(partition.n_members)
    for places, found in blocks.run(measure, patches_of(centroids), "Silhouette"):
        widths.put(places, found)
    return widths
