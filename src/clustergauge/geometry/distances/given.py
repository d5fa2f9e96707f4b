"""Distances that something else defines: a precomputed matrix, a rare name or a callable."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._base.types import Array, Matrix, Metric
from ...compute import blas
from ...compute.jit import frozen, kernel
from ...data.arrays import is_sparse
from .base import Distance, Packed

_BOOLEAN = {"dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"}


@dataclass(frozen=True)
class PrecomputedDistance(Distance):
    """Looks distances up. Its "rows" are a single column of positions in the matrix."""

    matrix: Matrix = None

    def pack(self, raw: Matrix, ids: Array) -> Packed:
        return Packed(raw[:, 0], ids)

    def _keys(self, queries: Packed, targets: Packed, start: int, stop: int) -> Array:
        columns = targets.values[start:stop]
        if is_sparse(self.matrix):
            tile = self.matrix[queries.values][:, columns].toarray()
        else:
            tile = self.matrix[np.ix_(queries.values, columns)]
        return np.ascontiguousarray(tile, dtype=np.float64)

    def group_sums(self, queries: Packed, targets: Packed, starts: Array, wanted: Array) -> Array:
        """Read whole rows in storage order, which beats gathering the columns group by group."""
        n_groups = wanted.shape[1]
        groups = np.full(self.matrix.shape[1], n_groups, np.uint32)  # a spare group takes the other columns
        groups[targets.values] = np.repeat(np.arange(n_groups), np.diff(starts))
        sums = np.zeros((len(queries), n_groups + 1))
        rows = self.matrix[queries.values]
        _add_by_group(frozen(rows.toarray() if is_sparse(rows) else rows), queries.values, groups, sums)
        return sums[:, :-1]

    def rows_per_block(self, n_targets: int, most: int = 256) -> int:
        return int(np.clip(2**19 // self.matrix.shape[1], 16, most))


@kernel
def _add_by_group(rows: Array, selves: Array, groups: Array, sums: Array) -> None:
    for j in range(rows.shape[1]):
        group = groups[j]
        for i in range(len(rows)):  # the inner loop changes sums, so no addition waits for the last
            sums[i, group] += rows[i, j] if j != selves[i] else 0.0


@dataclass(frozen=True)
class BorrowedDistance(Distance):
    """Asks scikit-learn, and through it SciPy, for one tile at a time."""

    metric: Metric = ""
    options: dict[str, Any] = field(default_factory=dict)

    def pack(self, raw: Matrix, ids: Array) -> Packed:
        rows = self.embed(raw)
        return Packed(rows.astype(bool) if self.metric in _BOOLEAN else rows, ids)

    def _keys(self, queries: Packed, targets: Packed, start: int, stop: int) -> Array:
        from sklearn.metrics import pairwise_distances

        with blas.one_thread():
            tile = pairwise_distances(queries.values, targets.values[start:stop], self.metric, **self.options)
        tile = np.ascontiguousarray(tile, dtype=np.float64)
        undefined = ~np.isfinite(tile) & (queries.ids[:, None] != targets.ids[start:stop])
        if undefined.any():
            i, j = np.argwhere(undefined)[0]
            raise ValueError(
                f"The distance {self.metric!r} is undefined between rows {queries.ids[i]} and "
                f"{targets.ids[start + j]} (counting from 0). Drop those rows or choose another metric."
            )
        return tile
