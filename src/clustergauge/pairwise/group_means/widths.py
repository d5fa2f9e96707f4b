"""The two mean distances behind each row's silhouette."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute.jit import frozen, kernel
from ..contrast import contrast


class Widths(NamedTuple):
    """The silhouette's mean distances a and b for each row. A row that is left out has NaN, NaN and -1."""

    own: Array  # a, to the other rows of the row's own cluster; NaN in a cluster of one
    other: Array  # b, to the rows of the nearest other cluster
    nearest: Array  # that other cluster

    @classmethod
    def unknown(cls, n_rows: int) -> "Widths":
        return cls(np.full(n_rows, np.nan), np.full(n_rows, np.nan), np.full(n_rows, -1, np.int32))

    @classmethod
    def joined(cls, parts: Iterable["Widths"]) -> "Widths":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def of_sums(
        cls, sums: Array, known: Array, codes: Array, sizes: Array, self_weights: Array | None = None
    ) -> "Widths":
        """Build the widths from each row's summed distance to each cluster, using only the ``known`` sums."""
        widths, codes = cls.unknown(len(codes)), frozen(codes, np.int32)
        n_others = sizes[codes] - (1 if self_weights is None else self_weights)
        _reduce(frozen(sums), frozen(known, np.bool_), codes, frozen(sizes), frozen(n_others), widths)
        return widths

    @classmethod
    def of_all_sums(
        cls, sums: Array, codes: Array, sizes: Array, self_weights: Array | None = None
    ) -> "Widths":
        """Build the widths from each row's summed distance to every cluster, overwriting ``sums``."""
        rows, n_others = np.arange(len(codes)), sizes[codes] - (1 if self_weights is None else self_weights)
        own = sums[rows, codes] / np.where((n_others > 0) & (codes >= 0), n_others, np.nan)
        sums /= sizes
        sums[rows, codes] = np.inf
        nearest = sums.argmin(axis=1).astype(np.int32)
        other = sums[rows, nearest]
        other[codes < 0], nearest[codes < 0] = np.nan, -1
        return cls(own, other, nearest)

    def put(self, rows: Array | slice, part: "Widths") -> None:
        for whole, values in zip(self, part, strict=True):
            whole[rows] = values

    def lower(self, rows: slice, means: Array, clusters: Array | int) -> None:
        """Make ``clusters`` the nearest of these rows, wherever ``means`` is less than their b so far."""
        nearer = ~(means >= self.other[rows]) & ~np.isnan(means)
        self.other[rows] = np.where(nearer, means, self.other[rows])
        self.nearest[rows] = np.where(nearer, clusters, self.nearest[rows])

    def silhouettes(self) -> Array:
        """Return each row's silhouette, (b − a) / max(a, b). It is 0 in a cluster of one."""
        return contrast(self.other, np.where(np.isnan(self.own), self.other, self.own))

    def totals(self, codes: Array, n_clusters: int, weights: Array | None = None) -> Array:
        """Return the weighted sum of the silhouettes in each cluster."""
        values = self.silhouettes() if weights is None else weights * self.silhouettes()
        return np.bincount(codes + 1, values, n_clusters + 1)[1:]


@kernel
def _reduce(sums: Array, known: Array, codes: Array, sizes: Array, n_others: Array, widths: Widths) -> None:
    own, other, nearest = widths
    for i in range(len(codes)):
        code, best = codes[i], np.inf
        if code < 0:
            continue
        if known[i, code] and n_others[i] > 0:
            own[i] = sums[i, code] / n_others[i]
        for cluster in range(len(sizes)):
            if known[i, cluster] and cluster != code and sums[i, cluster] / sizes[cluster] < best:
                best = sums[i, cluster] / sizes[cluster]
                other[i], nearest[i] = best, cluster
