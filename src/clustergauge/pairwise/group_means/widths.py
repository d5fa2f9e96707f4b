"""The two mean distances behind each row's silhouette."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute.jit import frozen, kernel
from ..contrast import contrast


class Widths(NamedTuple):
    """NaN, NaN and -1 for a row that is left out."""

    own: Array  # a; NaN in a cluster of one
    other: Array  # b
    nearest: Array  # the cluster that gives b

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
        """From each row's sums of distances to the clusters, of which only the ``known`` count."""
        widths, codes = cls.unknown(len(codes)), frozen(codes, np.int32)
        mates = sizes[codes] - (1 if self_weights is None else self_weights)
        _reduce(frozen(sums), frozen(known, np.bool_), codes, frozen(sizes), frozen(mates), *widths)
        return widths

    @classmethod
    def of_all_sums(
        cls, sums: Array, codes: Array, sizes: Array, self_weights: Array | None = None
    ) -> "Widths":
        """From each row's sums to every cluster, which are used up. It compiles nothing."""
        rows, mates = np.arange(len(codes)), sizes[codes] - (1 if self_weights is None else self_weights)
        own = sums[rows, codes] / np.where((mates > 0) & (codes >= 0), mates, np.nan)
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
        """Take the mean distances that beat what these rows have."""
        nearer = ~(means >= self.other[rows]) & ~np.isnan(means)
        self.other[rows] = np.where(nearer, means, self.other[rows])
        self.nearest[rows] = np.where(nearer, clusters, self.nearest[rows])

    def silhouettes(self) -> Array:
        return contrast(self.other, np.where(np.isnan(self.own), self.other, self.own))

    def totals(self, codes: Array, n_clusters: int, weights: Array | None = None) -> Array:
        """The sum of the silhouettes in each cluster."""
        values = self.silhouettes() if weights is None else weights * self.silhouettes()
        return np.bincount(codes + 1, values, n_clusters + 1)[1:]


@kernel
def _reduce(
    sums: Array,
    known: Array,
    codes: Array,
    sizes: Array,
    mates: Array,
    own: Array,
    other: Array,
    nearest: Array,
) -> None:
    for i in range(len(codes)):
        code, best = codes[i], np.inf
        if code < 0:
            continue
        if known[i, code] and mates[i] > 0:
            own[i] = sums[i, code] / mates[i]
        for cluster in range(len(sizes)):
            if known[i, cluster] and cluster != code and sums[i, cluster] / sizes[cluster] < best:
                best = sums[i, cluster] / sizes[cluster]
                other[i], nearest[i] = best, cluster
