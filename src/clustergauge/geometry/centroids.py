"""Each cluster's mean and sum of squares, and squared distances to the means.

A mean far from the origin does not fit in one float64 as finely as its rows differ. So it is kept
as a rounded part and a residue, and sums are taken from a member of the cluster, never from zero.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.types import Array, Matrix
from ..compute.jit import frozen, helper, kernel
from ..compute.simd import WIDTH, fetch_ahead, load, multiply_add, splat, store, total
from ..compute.vectors import dot
from ..data.labels import Partition
from ..data.sources import Block, Source
from .distances import panels
from .distances.sparse import SparseRows
from .embedding import Embedding
from .space import Space

GAP_VALUES = 2**17  # the most row-to-centroid distances that a block holds at once


@dataclass(frozen=True)
class Centroids:
    """Dense centroids, at ``means + residues``."""

    sizes: Array
    means: Matrix
    residues: Array
    squares: Array  # the sum of the members' squared distances to the centroid

    @property
    def spreads(self) -> Array:
        return self.squares / self.sizes

    @property
    def rows_per_block(self) -> int:
        return max(WIDTH, GAP_VALUES // len(self.sizes))

    @functools.cached_property
    def _packed(self) -> Any:
        return panels.pack(self.means), np.einsum("ij,ij->i", self.residues, self.residues)

    def gaps(self, rows: Matrix, residues: Array | None = None) -> Array:
        """Squared distances from each embedded row to each centroid."""
        packed, slack = self._packed
        gaps = np.empty((len(rows), len(self.sizes)))
        panels.fill_keys(panels.pack(rows), packed, 0, panels.FUSED_SQUARES, gaps)
        residues = self.residues[:0] if residues is None else residues
        _refine(frozen(rows), residues, self.means, self.residues, slack, gaps)
        return gaps

    def between(self, start: int, stop: int) -> Array:
        """Squared distances from these centroids to all of them."""
        return self.gaps(self.means[start:stop], self.residues[start:stop])

    def own_gaps(self, rows: Matrix, codes: Array) -> Array:
        """Each row's squared distance to its own centroid; 0 for a row that has none."""
        gaps = np.zeros(len(codes))
        _fill_own_gaps(frozen(rows), frozen(codes, np.int32), self.means, self.residues, gaps)
        return gaps

    def squares_between(self) -> float:
        """The size-weighted sum of the centroids' squared distances to the mean of all members."""
        offsets = (self.means - self.means[0]) + self.residues
        offsets -= np.average(offsets, axis=0, weights=self.sizes)
        return float(np.einsum("i,ij,ij->", self.sizes, offsets, offsets))


class SparseCentroids(Centroids):
    """Centroids of sparse rows, which are sparse too and have no residues."""

    @functools.cached_property
    def _packed(self) -> Any:
        return SparseRows(self.means, absolute=False)

    def gaps(self, rows: Matrix, residues: Array | None = None) -> Array:
        return SparseRows(rows, absolute=False).keys_to(self._packed, 0, len(self.sizes))

    def own_gaps(self, rows: Matrix, codes: Array) -> Array:
        gaps = np.zeros(len(codes))
        order = Partition.of_codes(codes, len(self.sizes)).order
        for some in np.array_split(order, len(order) // 256 + 1) if len(order) else ():
            first, last = codes[some[0]], codes[some[-1]]
            tile = SparseRows(rows[some], absolute=False).keys_to(self._packed, first, last + 1)
            gaps[some] = tile[np.arange(len(some)), codes[some] - first]
        return gaps

    def squares_between(self) -> float:
        overall = _sparse_means(self.means, np.zeros(len(self.sizes), np.int32), self.sizes.astype(float), 1)
        return float(self.sizes @ self.gaps(overall)[0])


def centroids_of(space: Space, partition: Partition) -> Centroids:
    """The centroids of the embedded rows, from one pass over dense data."""
    embed = space.distance.embed
    if not space.is_sparse:
        return dense_centroids(space.source, embed, partition)
    rows, codes, k = embed(space.data), partition.codes, partition.n_clusters
    weights = np.ones(len(codes)) if partition.weights is None else partition.weights
    found = SparseCentroids(
        partition.masses, _sparse_means(rows, codes, weights, k), np.empty((k, 0)), np.zeros(k)
    )
    return replace(found, squares=np.bincount(codes + 1, weights * found.own_gaps(rows, codes))[1:])


def _sparse_means(rows: Matrix, codes: Array, weights: Array, k: int) -> Matrix:
    """Weighted means, taken from each cluster's first row so that equal rows give exactly that row."""
    from scipy import sparse

    entries = rows.tocoo()
    kept = codes[entries.row] >= 0
    owner, values = entries.row[kept], entries.data[kept]
    cells, first, cell = np.unique(
        codes[owner].astype(np.int64) * rows.shape[1] + entries.col[kept], True, True
    )
    cluster, column = np.divmod(cells, rows.shape[1])
    whole = np.bincount(codes + 1, weights, k + 1)[1:][cluster]
    anchors, stored = values[first], np.bincount(cell, weights[owner], len(cells))
    offsets = np.bincount(cell, weights[owner] * (values - anchors[cell]), len(cells))
    means = anchors * (stored / whole) + offsets / whole
    return sparse.csr_array((means, (cluster, column)), shape=(k, rows.shape[1]))


def dense_centroids(source: Source, embed: Embedding, partition: Partition) -> Centroids:
    k = partition.n_clusters
    counts, squares, vectors = np.zeros(k, np.int64), np.zeros(k), np.empty((2, k, 0))
    parts = source.map(_block_sums, embed, k, codes=partition.codes, doing="Finding centres")
    for clusters, sizes, raw_squares, part in parts:
        if not vectors.size:
            vectors = np.zeros((2, k, part.shape[2]))
        whole_numbers = frozen(clusters, np.int64), frozen(sizes, np.int64)
        _merge(*whole_numbers, frozen(raw_squares), frozen(part), counts, squares, vectors)
    found = _at(vectors[0], vectors[1], counts, squares)
    return found if partition.weights is None else _weighted(source, embed, partition, found.means)


def _at(anchors: Array, offsets: Array, sizes: Array, squares: Array) -> Centroids:
    means = anchors + offsets
    taken = means - anchors  # Knuth's two-sum: what the rounding of that sum lost
    return Centroids(sizes, means, (anchors - (means - taken)) + (offsets - taken), squares)


def _weighted(source: Source, embed: Embedding, partition: Partition, anchors: Array) -> Centroids:
    """One pass moves the plain means to the weighted ones, and another sums the squares."""
    from scipy import sparse

    weights, k = partition.weights, partition.n_clusters
    assert weights is not None

    def by_cluster(block: Block, values: Array) -> Array:
        rows = np.flatnonzero(block.codes >= 0)
        cells = weights[block.start + rows], (block.codes[rows], rows)
        return sparse.csr_array(cells, (k, len(values))) @ values

    def summed(values_of: Callable[[Block], Array]) -> Array:
        parts = source.map(lambda block: by_cluster(block, values_of(block)), codes=partition.codes)
        return sum(parts, np.zeros(1))

    offsets = summed(lambda block: embed(block.raw) - anchors[block.codes]) / partition.masses[:, None]
    found = _at(anchors, offsets, partition.masses, np.zeros(k))
    return replace(found, squares=summed(lambda block: found.own_gaps(embed(block.raw), block.codes)))


def _block_sums(block: Block, embed: Embedding, k: int) -> tuple[Array, Array, Array, Array]:
    rows, clusters, slots = embed(block.raw), np.arange(k), block.codes
    if k > len(rows):  # keep the summary no larger than the block
        clusters, slots = np.unique(block.codes, return_inverse=True)
        if clusters[0] < 0:
            clusters, slots = clusters[1:], slots - 1
    counts, squares = np.zeros(len(clusters), np.int64), np.zeros(len(clusters))
    vectors = np.zeros((2, len(clusters), rows.shape[1]))
    _accumulate(frozen(rows), frozen(slots, np.int32), counts, squares, vectors[0], vectors[1])
    return clusters, counts, squares, vectors


@kernel
def _accumulate(
    rows: Array, slots: Array, counts: Array, squares: Array, anchors: Array, sums: Array
) -> None:
    width = rows.shape[1]
    whole = width - width % WIDTH
    for i in range(len(rows)):
        slot = slots[i]
        if slot < 0:
            continue
        if counts[slot] == 0:
            for j in range(width):
                anchors[slot, j] = rows[i, j]
        counts[slot] += 1
        wide = splat(0.0)
        for j in range(0, whole, WIDTH):
            fetch_ahead(rows, (i, j))
            gaps = load(rows, (i, j)) - load(anchors, (slot, j))
            store(sums, (slot, j), load(sums, (slot, j)) + gaps)
            wide = multiply_add(gaps, gaps, wide)
        square = total(wide) if whole else 0.0
        for j in range(whole, width):
            gap = rows[i, j] - anchors[slot, j]
            sums[slot, j] += gap
            square += gap * gap
        squares[slot] += square


@kernel
def _merge(
    clusters: Array,
    sizes: Array,
    raw_squares: Array,
    part: Array,
    counts: Array,
    squares: Array,
    whole: Array,
) -> None:
    """Add a block's anchors and sums to the running anchors and mean offsets (Chan's update)."""
    for slot in range(len(clusters)):
        cluster, size = clusters[slot], sizes[slot]
        if size == 0:
            continue
        before = counts[cluster]
        share, moved = size / (before + size), 0.0
        for j in range(part.shape[2]):
            if before == 0:
                whole[0, cluster, j] = part[0, slot, j]
            step = (part[0, slot, j] - whole[0, cluster, j]) + (
                part[1, slot, j] / size - whole[1, cluster, j]
            )
            whole[1, cluster, j] += step * share
            moved += step * step
        within = raw_squares[slot] - dot(part[1, slot], part[1, slot]) / size
        squares[cluster] += (0.0 if within < 0 else within) + moved * before * share  # keeps a NaN
        counts[cluster] += size


@helper
def _gap(rows: Array, i: int, means: Array, residues: Array, cluster: int) -> float:
    width = rows.shape[1]
    whole = width - width % WIDTH
    wide = splat(0.0)
    for j in range(0, whole, WIDTH):
        fetch_ahead(rows, (i, j))
        gaps = load(rows, (i, j)) - load(means, (cluster, j)) - load(residues, (cluster, j))
        wide = multiply_add(gaps, gaps, wide)
    square = total(wide) if whole else 0.0
    for j in range(whole, width):
        square += (rows[i, j] - means[cluster, j] - residues[cluster, j]) ** 2
    return square


@kernel
def _fill_own_gaps(rows: Array, codes: Array, means: Array, residues: Array, gaps: Array) -> None:
    for i in range(len(rows)):
        if codes[i] >= 0:
            gaps[i] = _gap(rows, i, means, residues, codes[i])


@kernel
def _refine(
    rows: Array, row_residues: Array, means: Array, residues: Array, slack: Array, gaps: Array
) -> None:
    """Compute again each gap that the residues could move by more than one part in 1e12."""
    for i in range(len(rows)):
        own_slack = dot(row_residues[i], row_residues[i]) if len(row_residues) else 0.0
        for cluster in range(len(means)):
            if gaps[i, cluster] >= 1e24 * (slack[cluster] + own_slack):
                continue
            if own_slack == 0:
                gaps[i, cluster] = _gap(rows, i, means, residues, cluster)
                continue
            square = 0.0
            for j in range(rows.shape[1]):
                square += (
                    (rows[i, j] - means[cluster, j]) + (row_residues[i, j] - residues[cluster, j])
                ) ** 2
            gaps[i, cluster] = square
