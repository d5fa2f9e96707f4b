"""The silhouette from tiles of distances, each of which counts for the rows on both its sides.

It serves Gower's distance with gaps, and weighted rows, where no cluster can be ruled out.
"""

import itertools

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...data.labels import Partition
from ...geometry.space import Space
from .widths import Widths

_MOST_SUMS = 2**23  # rows times clusters: 64 MB


def suits_halves(space: Space, partition: Partition) -> bool:
    is_ours = space.kind.is_mixed or (space.has_panels and partition.weights is not None)
    return is_ours and partition.n_members * partition.n_clusters <= _MOST_SUMS


def widths_by_halves(space: Space, partition: Partition) -> Widths:
    """In the order of ``partition.order``."""
    distance, order, starts = space.distance, partition.order, partition.starts.tolist()
    targets, weights, codes = space.pack(order), partition.weights_of(order), partition.codes[order]
    step = distance.rows_per_block(len(order))
    stripes = [span for low, high in itertools.pairwise(starts) for span in blocks.spans(high, step, low)]

    def measure(stripe: tuple[int, int]) -> tuple[Array, Array]:
        """Its rows' sums to the rows from its first on, and the sums of the later rows to it."""
        start, stop = stripe
        forth, back = np.zeros((stop - start, partition.n_clusters)), []
        for low, keys in distance.tiles(space.pack(order[start:stop]), targets, start):
            tile, columns = distance.lengths(keys), slice(low, low + keys.shape[1])
            back.append(tile.sum(axis=0) if weights is None else np.einsum("i,ij", weights[start:stop], tile))
            cuts = np.flatnonzero(np.diff(codes[columns], prepend=-1))
            weighed = tile if weights is None else tile * weights[columns]
            forth[:, codes[columns][cuts]] += np.add.reduceat(weighed, cuts, axis=1)
        return forth, np.concatenate(back)[stop - start :]

    sums = np.zeros((len(order), partition.n_clusters))
    for (start, stop), (forth, back) in zip(stripes, blocks.run(measure, stripes, "Silhouette"), strict=True):
        sums[start:stop] += forth
        sums[stop:, codes[start]] += back
    return Widths.of_sums(sums, np.ones(sums.shape, bool), codes, partition.masses, partition.selves(order))
