"""Distances that the user computed."""

from dataclasses import dataclass

import numpy as np

from ..._base.types import Array, Matrix
from ...compute.jit import frozen, kernel
from ...data.containers.arrays import as_dense, is_sparse
from .base import Distance, Packed


@dataclass(frozen=True)
class PrecomputedDistance(Distance):
    """A distance that is looked up in a matrix. Each "row" of its space is one index into the matrix."""

    matrix: Matrix
    has_negatives: bool  # Rounding can make these, and they count as 0.
    _is_zero_to_itself = False

    def pack(self, raw: Matrix, ids: Array) -> Packed:
        return Packed(raw[:, 0], ids)

    def _rdists(self, queries: Packed, targets: Packed, part: slice, window: object) -> Array:
        columns = targets.values[part]
        if is_sparse(self.matrix):
            tile = self.matrix[queries.values][:, columns].toarray()
        else:
            tile = self.matrix[np.ix_(queries.values, columns)]
        return np.ascontiguousarray(self._clipped(tile), dtype=np.float64)

    def _clipped(self, values: Array) -> Array:
        return np.maximum(values, 0) if self.has_negatives else values

    def group_sums(self, queries: Packed, targets: Packed, starts: Array, wanted: Array) -> Array:
        """Sum by group while reading whole rows of the matrix, which is faster than gathering columns."""
        if targets.weights is not None:
            return super().group_sums(queries, targets, starts, wanted)
        n_groups = wanted.shape[1]
        groups = np.full(self.matrix.shape[1], n_groups, np.uint32)  # A spare group takes the other columns.
        groups[targets.values] = np.repeat(np.arange(n_groups), np.diff(starts))
        sums = np.zeros((len(queries), n_groups + 1))
        rows = self._clipped(as_dense(self.matrix[queries.values]))
        _add_by_group(frozen(rows), queries.values, groups, sums)
        return sums[:, :-1]

    def rows_per_block(self, n_targets: int, most: int = 256) -> int:
        return int(np.clip(2**19 // self.matrix.shape[1], 16, most))


@kernel
def _add_by_group(rows: Array, own_columns: Array, groups: Array, sums: Array) -> None:
    for j in range(rows.shape[1]):
        group = groups[j]
        for i in range(len(rows)):  # Each step adds to another sum, so no addition waits for the last.
            sums[i, group] += rows[i, j] if j != own_columns[i] else 0.0
