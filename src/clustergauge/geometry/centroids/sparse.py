"""Centroids of sparse rows, which are sparse too and have no residues."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from ..._base.types import Array, Matrix
from ...data.labels.codes import Partition
from ..distances.sparse import SparseRows
from .dense import Centroids


class SparseCentroids(Centroids):
    @functools.cached_property
    def _packed(self) -> Any:
        return SparseRows(self.means, absolute=False)

    def _to_rounded_means(self, rows: Matrix) -> Array:
        return SparseRows(rows, absolute=False).rdists_to(self._packed, slice(0, len(self.sizes)))

    def squared_to_own(self, rows: Matrix, codes: Array) -> Array:
        squares = np.zeros(len(codes))
        order = Partition.of_codes(codes, len(self.sizes)).order
        for some in np.array_split(order, len(order) // 256 + 1) if len(order) else ():
            first, last = codes[some[0]], codes[some[-1]]
            tile = SparseRows(rows[some], absolute=False).rdists_to(self._packed, slice(first, last + 1))
            squares[some] = tile[np.arange(len(some)), codes[some] - first]
        return squares

    def squares_by_column(self, rows: Matrix, weights: Array, residues: Array | None = None) -> Array:
        counted = np.flatnonzero(weights)
        cells, weights, mean = rows[counted].tocoo(), weights[counted], self.means[[0]].toarray()[0]

        def by_column(values: Array | None) -> Array:
            return np.bincount(cells.col, values, len(mean))

        # A full column must get exactly 0 here, so that a constant one has no variance.
        of_zeros = np.where(by_column(None) < len(weights), weights.sum() - by_column(weights[cells.row]), 0)
        return by_column(weights[cells.row] * (cells.data - mean[cells.col]) ** 2) + of_zeros * mean**2

    def squares_between(self) -> float:
        overall = _sparse_means(self.means, np.zeros(len(self.sizes), np.int32), self.sizes.astype(float), 1)
        return float(self.sizes @ self.squared_distances(overall)[0])


def sparse_centroids(rows: Matrix, partition: Partition) -> Centroids:
    codes, k = partition.codes, partition.n_clusters
    weights = np.ones(len(codes)) if partition.weights is None else partition.weights
    means = _sparse_means(rows, codes, weights, k)
    found = SparseCentroids(partition.masses, means, np.empty((k, 0)), np.zeros(k))
    return replace(found, squares=np.bincount(codes + 1, weights * found.squared_to_own(rows, codes))[1:])


def _sparse_means(rows: Matrix, codes: Array, weights: Array, k: int) -> Matrix:
    """Return the clusters' weighted means. Sums start from a member, so equal rows give exactly that row."""
    from scipy import sparse

    entries = rows.tocoo()
    kept = codes[entries.row] >= 0
    owner, values = entries.row[kept], entries.data[kept]
    flat_indices = codes[owner].astype(np.int64) * rows.shape[1] + entries.col[kept]
    cells, first, cell = np.unique(flat_indices, return_index=True, return_inverse=True)
    cluster, column = np.divmod(cells, rows.shape[1])
    whole = np.bincount(codes + 1, weights, k + 1)[1:][cluster]
    anchors, stored = values[first], np.bincount(cell, weights[owner], len(cells))
    offsets = np.bincount(cell, weights[owner] * (values - anchors[cell]), len(cells))
    means = anchors * (stored / whole) + offsets / whole
    return sparse.csr_array((means, (cluster, column)), shape=(k, rows.shape[1]))
