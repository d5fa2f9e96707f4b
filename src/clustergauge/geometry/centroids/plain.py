"""Centroids of a few dense rows, with nothing to compile."""

import numpy as np

from ..._base.types import Array, Matrix
from ...data.labels.codes import Partition
from ..distances.plain import squared_distances
from .dense import Centroids, centroids_at


class PlainCentroids(Centroids):
    def _to_rounded_means(self, rows: Array) -> Array:
        return squared_distances(rows, self.means)

    def own_gaps(self, rows: Matrix, codes: Array) -> Array:
        offsets = rows - self.means.take(codes, axis=0)
        offsets -= self.residues.take(codes, axis=0)
        return np.einsum("ij,ij->i", offsets, offsets) * (codes >= 0)


def plain_centroids(rows: Array, partition: Partition) -> Centroids:
    order, masses, starts = partition.order, partition.masses, partition.starts.tolist()
    anchors = rows[order[starts[:-1]]]
    shifts, squares = np.zeros(anchors.shape), np.zeros(len(anchors))
    for cluster in (partition.sizes > 1).nonzero()[0].tolist():
        members = order[starts[cluster] : starts[cluster + 1]]
        offsets, weights = rows.take(members, axis=0), partition.weights_of(members)
        offsets -= anchors[cluster]
        total = np.einsum("ij->j", offsets if weights is None else offsets * weights[:, None])
        offsets -= np.divide(total, masses[cluster], out=shifts[cluster])
        squares[cluster] = np.einsum(
            "ij,ij", offsets, offsets if weights is None else offsets * weights[:, None]
        )
    return centroids_at(anchors, shifts, masses, squares, PlainCentroids)
