"""k-means at each of many counts on a few thousand rows, by Hartigan's method (1975) on squared distances.

A row moves whenever that lowers the inertia, which finds better clusters than Lloyd's method does. With S the
sum of a row's squared distances to a cluster of n rows and inertia W, joining it adds (S − W) / (n + 1), and
leaving it takes off (S − W) / (n − 1). So the cost does not depend on the number of columns.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import frozen, helper, kernel
from ..compute.vectors import add_scaled

_STARTED_ROWS, _MOST_STARTS = 2500, 12  # Few rows have more local optima, and can afford more starts.
_SEED_DRAWS = 2  # A seed is the best of this many rows, as in greedy k-means++.
_MOST_SWEEPS = 100
_LEAST_GAIN = 1e-9  # A move must gain this share of its cost, so that rounding cannot move a row to and fro.


class _Clusters(NamedTuple):
    codes: Array  # of the fitted rows
    sizes: Array
    inertias: Array
    sums: Array  # sums[c, i] adds up row i's squared distances to the members of cluster c

    def with_room(self, count: int) -> "_Clusters":
        """Return a copy that has ``count`` clusters, of which the new ones are empty."""
        more = count - len(self.sizes)
        grown = (np.concatenate([each, np.zeros((more, *each.shape[1:]))]) for each in self[1:])
        return _Clusters(self.codes.copy(), *grown)

    def to_centroids(self, clusters: Array, rows: Array | slice) -> Array:
        """Return the squared distances from rows to the centroids of ``clusters``, which broadcast."""
        return (self.sums[clusters, rows] - self.inertias[clusters]) / self.sizes[clusters]


def k_means_at(squares: Array, counts: Sequence[int], rng: np.random.Generator) -> Iterator[Array]:
    """Yield every row's cluster at each of the rising ``counts``, which cannot exceed the fitted rows.

    ``squares`` has the squared distances from the fitted rows to all rows, among which the fitted come first.
    Each other row joins the nearest centroid. If few rows differ, there are fewer clusters than the count.
    """
    squares, n_fitted = frozen(squares), len(squares)
    sums = squares.sum(axis=0, keepdims=True)
    inertia = sums[:, :n_fitted].sum(axis=1) / (2 * n_fitted)
    best = whole = _Clusters(np.zeros(n_fitted, np.int64), np.full(1, float(n_fitted)), inertia, sums)
    n_starts = min(max(_STARTED_ROWS // n_fitted, 1), _MOST_STARTS)
    # Rounding errors in the sums could otherwise part the copies of a row.
    n_distinct = len(np.unique(squares[:, :n_fitted].argmin(axis=1)))
    for count in (min(count, n_distinct) for count in counts):
        gaps = np.maximum(best.to_centroids(best.codes, np.arange(n_fitted)), 0)
        # Growing the last count's clusters finds small groups, and a fresh start escapes an early mistake.
        starts = [(best, gaps)] * (n_starts + 1)
        starts += [(whole, squares[row, :n_fitted]) for row in rng.integers(n_fitted, size=n_starts)]
        best = min(
            (_grown(squares, *each, count, rng) for each in starts), key=lambda each: each.inertias.sum()
        )
        filled = np.flatnonzero(best.sizes)
        to_centroids = best.to_centroids(filled[:, None], np.arange(n_fitted, sums.size))
        yield np.concatenate([best.codes, filled[to_centroids.argmin(axis=0)]])


def _grown(squares: Array, start: _Clusters, gaps: Array, count: int, rng: np.random.Generator) -> _Clusters:
    """Seed clusters until there are ``count``, and settle. ``gaps`` are the squares to the old centres."""
    blocks.checkpoint()
    wanted, n_old = start.codes.copy(), len(start.sizes)
    n_seeded = _seed(squares, frozen(rng.random((count - n_old, _SEED_DRAWS))), n_old, gaps.copy(), wanted)
    clusters = start.with_room(n_old + n_seeded)
    _settle(squares, wanted, *clusters)
    return clusters


@kernel
def _seed(squares: Array, draws: Array, first: int, gaps: Array, wanted: Array) -> int:
    """Draw seeds with chances in proportion to ``gaps``, and mark the rows nearest to each. Count them."""
    left = 0.0
    for row in range(len(gaps)):
        left += gaps[row]
    for new in range(len(draws)):
        if left == 0:
            return new
        seed, least = 0, np.inf
        for draw in draws[new]:
            drawn, reach, after = 0, gaps[0], 0.0
            while reach <= draw * left and drawn < len(gaps) - 1:
                drawn, reach = drawn + 1, reach + gaps[drawn + 1]
            for row in range(len(gaps)):
                after += min(gaps[row], squares[drawn, row])
            if after < least:
                seed, least = drawn, after
        for row in range(len(gaps)):
            if squares[seed, row] < gaps[row]:
                gaps[row], wanted[row] = squares[seed, row], first + new
        left = least
    return len(draws)


@helper
def _move(
    squares: Array, row: int, new: int, codes: Array, sizes: Array, inertias: Array, sums: Array
) -> None:
    old = codes[row]
    inertias[old] -= (sums[old, row] - inertias[old]) / (sizes[old] - 1)
    inertias[new] += (sums[new, row] - inertias[new]) / (sizes[new] + 1)
    sizes[old], sizes[new], codes[row] = sizes[old] - 1, sizes[new] + 1, new
    add_scaled(sums[old], squares[row], -1.0)
    add_scaled(sums[new], squares[row], 1.0)


@kernel
def _settle(squares: Array, wanted: Array, codes: Array, sizes: Array, inertias: Array, sums: Array) -> None:
    """Move the rows to their ``wanted`` clusters, and then one at a time until no move lowers the inertia."""
    for row in range(len(codes)):
        if wanted[row] != codes[row] and sizes[codes[row]] > 1:
            _move(squares, row, wanted[row], codes, sizes, inertias, sums)
    for _ in range(_MOST_SWEEPS):
        has_moved = False
        for row in range(len(codes)):
            best = own = codes[row]
            if sizes[own] == 1:
                continue
            least = (sums[own, row] - inertias[own]) / (sizes[own] - 1) * (1 - _LEAST_GAIN)
            for other in range(len(sizes)):
                if other != own and sums[other, row] - inertias[other] < least * (sizes[other] + 1):
                    best, least = other, (sums[other, row] - inertias[other]) / (sizes[other] + 1)
            if best != own:
                _move(squares, row, best, codes, sizes, inertias, sums)
                has_moved = True
        if not has_moved:
            return
