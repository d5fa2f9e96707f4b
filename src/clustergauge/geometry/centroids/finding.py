"""The centroids of a space's clusters. Small data takes a NumPy route, which has nothing to compile."""

import numpy as np

from ..._base.types import Array, Matrix
from ...data.labels.codes import Partition
from ..distances.plain import squared_distances
from ..embedding import Embedding
from ..space import Space
from .dense import Centroids, dense_centroids
from .sparse import sparse_centroids

# Up to this size NumPy is about as fast as the kernels.
_FEW_VALUES, _FEW_CLUSTERS = 2**15, 16


def centroids_of(space: Space, partition: Partition, embed: Embedding | None = None) -> Centroids:
    """Return the clusters' centroids, after mapping the rows by ``embed`` or else by the space's own map."""
    embed = embed or space.distance.embed
    if space.is_sparse:
        return sparse_centroids(embed(space.data), partition)
    is_small = space.n_rows * space.n_columns <= _FEW_VALUES and partition.n_clusters <= _FEW_CLUSTERS
    if space.is_plain or (is_small and space.in_memory and partition.sizes.all()):
        return _plain_centroids(embed(space.data), partition)
    return dense_centroids(space.source, embed, partition)


class _PlainCentroids(Centroids):
    def _to_rounded_means(self, rows: Array) -> Array:
        return squared_distances(rows, self.means)

    def squared_to_own(self, rows: Matrix, codes: Array) -> Array:
        offsets = rows - self.means.take(codes, axis=0)
        offsets -= self.residues.take(codes, axis=0)
        return np.einsum("ij,ij->i", offsets, offsets) * (codes >= 0)


def _plain_centroids(rows: Array, partition: Partition) -> Centroids:
    order, masses, starts = partition.order, partition.masses, partition.starts.tolist()
    anchors = rows[order[starts[:-1]]]
    shifts, squares = np.zeros(anchors.shape), np.zeros(len(anchors))
    for cluster in (partition.sizes > 1).nonzero()[0].tolist():
        members = order[starts[cluster] : starts[cluster + 1]]
        offsets, weights = rows.take(members, axis=0), partition.weights_of(members)
        offsets -= anchors[cluster]
        total = np.einsum("ij->j", offsets if weights is None else offsets * weights[:, None])
        offsets -= np.divide(total, masses[cluster], out=shifts[cluster])
        weighted = offsets if weights is None else offsets * weights[:, None]
        squares[cluster] = np.einsum("ij,ij", offsets, weighted)
    return _PlainCentroids.at(anchors, shifts, masses, squares)
