"""The silhouette from half of the distance matrix, with each distance counted for both its rows.

Each row is measured to every cluster. This serves weighted rows, small data, and Gower with missing values.
"""

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...data.labels.codes import Partition
from ...geometry.space import Space
from .widths import Widths

MOST_SUMS = 2**23  # rows times clusters: 64 MB


def widths_by_halves(space: Space, partition: Partition) -> Widths:
    """Return the silhouette's a and b in ``partition.order``, computing each distance once."""
    distance, order, starts = space.distance, partition.order, partition.starts
    targets, weights, codes = space.pack(order), partition.weights_of(order), partition.codes[order]
    sums = np.zeros((len(order), partition.n_clusters))

    def clusters_in(start: int, stop: int) -> tuple[slice, Array]:
        """Return the clusters that have rows in this range, and the offset in it at which each begins."""
        touched = slice(codes[start], codes[stop - 1] + 1)
        return touched, np.maximum(starts[touched] - start, 0)

    def measure(stripe: tuple[int, int]) -> tuple[Array, Array]:
        """Return two tables of distances summed by cluster, for the range of rows ``stripe``.

        One is from its rows to its own and all later rows, and the other from the later rows to its rows.
        """
        start, stop = stripe
        ahead, back, own_cuts = np.zeros((stop - start, partition.n_clusters)), [], clusters_in(*stripe)[1]
        for low, rdists in distance.tiles(space.pack(order[start:stop]), targets, start):
            tile, high = distance.lengths(rdists), low + rdists.shape[1]
            if high > stop:
                later = tile[:, max(stop - low, 0) :]
                later = later if weights is None else later * weights[start:stop, None]
                back.append(np.array([part.sum(axis=0) for part in np.split(later, own_cuts[1:])]))
            touched, cuts = clusters_in(low, high)
            weighted = tile if weights is None else tile * weights[low:high]
            ahead[:, touched] += np.add.reduceat(weighted, cuts, axis=1)
        return ahead, np.hstack(back or [np.empty((len(own_cuts), 0))])

    spans = blocks.spans(len(order), distance.rows_per_block(len(order)))
    for (start, stop), (ahead, back) in zip(spans, blocks.run(measure, spans, "Silhouette"), strict=True):
        sums[start:stop] += ahead
        sums[stop:, clusters_in(start, stop)[0]] += back.T
    return Widths.of_all_sums(sums, codes, partition.masses, partition.self_weights(order))
