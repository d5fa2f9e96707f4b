"""The silhouette from tiles of distances, each of which counts for the rows on both its sides.

It serves Gower's distance with gaps, weighted rows and a few plain ones, where no cluster is ruled out.
"""

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...data.labels.codes import Partition
from ...geometry.space import Space
from .widths import Widths

MOST_SUMS = 2**23  # rows times clusters: 64 MB


def widths_by_halves(space: Space, partition: Partition) -> Widths:
    """In the order of ``partition.order``."""
    distance, order, starts = space.distance, partition.order, partition.starts
    targets, weights, codes = space.pack(order), partition.weights_of(order), partition.codes[order]
    sums = np.zeros((len(order), partition.n_clusters))

    def clusters_in(start: int, stop: int) -> tuple[slice, Array]:
        """Those that these places touch, and where each begins among them."""
        touched = slice(codes[start], codes[stop - 1] + 1)
        return touched, np.maximum(starts[touched] - start, 0)

    def measure(stripe: tuple[int, int]) -> tuple[Array, Array]:
        """Its rows' sums to the rows from its first on, and the sums of the later rows to its clusters."""
        start, stop = stripe
        forth, back, own_cuts = np.zeros((stop - start, partition.n_clusters)), [], clusters_in(*stripe)[1]
        for low, rdists in distance.tiles(space.pack(order[start:stop]), targets, start):
            tile, high = distance.lengths(rdists), low + rdists.shape[1]
            if high > stop:
                later = tile[:, max(stop - low, 0) :]
                later = later if weights is None else later * weights[start:stop, None]
                back.append(np.array([part.sum(axis=0) for part in np.split(later, own_cuts[1:])]))
            touched, cuts = clusters_in(low, high)
            forth[:, touched] += np.add.reduceat(
                tile if weights is None else tile * weights[low:high], cuts, 1
            )
        return forth, np.hstack(back or [np.empty((len(own_cuts), 0))])

    stripes = blocks.spans(len(order), distance.rows_per_block(len(order)))
    for (start, stop), (forth, back) in zip(stripes, blocks.run(measure, stripes, "Silhouette"), strict=True):
        sums[start:stop] += forth
        sums[stop:, clusters_in(start, stop)[0]] += back.T
    return Widths.of_all_sums(sums, codes, partition.masses, partition.self_weights(order))
