"""The silhouette with no pairs at all, for squared Euclidean, cosine and correlation distance.

The sum of squared distances to a cluster is size·|u|² plus its sum of squares, so this is O(nkd).
Cosine distance is half the squared distance between rows of unit length.
"""

from dataclasses import dataclass

import numpy as np

from ..._base.types import Array, Matrix
from ...data.containers.arrays import is_sparse
from ...data.containers.sources import Block
from ...data.labels.codes import Partition
from ...geometry.centroids.dense import Centroids
from ...geometry.centroids.finding import centroids_of
from ...geometry.distances.base import Distance
from ...geometry.distances.panels import HALF, PARALLEL
from ...geometry.space import Space
from ...pairwise.group_means.widths import Widths


@dataclass(frozen=True)
class ByMoments:
    distance: Distance
    centroids: Centroids
    blanks: Array | None  # how many zero rows each cluster has
    self_weights: Array | None  # of every row, if they have weights

    @classmethod
    def of(cls, space: Space, partition: Partition) -> "ByMoments":
        distance, blanks = space.distance, None
        if distance.has_blanks:
            arguments = distance, partition.n_clusters, partition.weights
            counts = space.source.map(_count_blanks, *arguments, codes=partition.codes)
            blanks = np.sum(list(counts), axis=0)
        return cls(distance, centroids_of(space, partition), blanks, partition.self_weights(slice(None)))

    def __call__(self, block: Block) -> Widths:
        return Widths.joined(map(self._widths, block.split(self.centroids.rows_per_block)))

    def _widths(self, block: Block) -> Widths:
        rows, sizes = self.distance.embed(block.raw), self.centroids.sizes
        sums = self.centroids.gaps(rows) * sizes + self.centroids.squares
        self_weights = None if self.self_weights is None else self.self_weights[block.ids]
        if self.blanks is not None:
            # A zero row is a right angle, a key of 2, from all others. Each zero end adds the missing 1.
            blank = np.flatnonzero(_is_blank(rows))
            sums += self.blanks
            sums[blank] += sizes
            sums[blank, block.codes[blank]] -= 2 if self_weights is None else 2 * self_weights[blank]
        if self.distance.link == HALF:
            sums[sums < PARALLEL * sizes] = 0.0
        return Widths.of_all_sums(self.distance.lengths(sums), block.codes, sizes, self_weights)


def _is_blank(rows: Matrix) -> Array:
    return abs(rows).sum(axis=1) == 0 if is_sparse(rows) else ~rows.any(axis=1)


def _count_blanks(block: Block, distance: Distance, n_clusters: int, weights: Array | None) -> Array:
    blanks = _is_blank(distance.embed(block.raw)) * (1 if weights is None else weights[block.ids])
    return np.bincount(block.codes + 1, blanks, n_clusters + 1)[1:]
