"""Each cluster's mean and sum of squares, and squared distances to the means.

A mean far from the origin does not fit in one float64 as finely as its rows differ. So it is kept
as a rounded part and a residue, and sums are taken from a member of the cluster, never from zero.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.types import Array, Matrix
from ...compute import blocks
from ...compute.jit import frozen, kernel
from ...compute.simd import WIDTH, load, multiply_add, prefetch, splat, store, total
from ...compute.vectors import dot
from ...data.containers.sources import BLOCK_VALUES, Block, Source
from ...data.labels.codes import Partition
from ..distances import panels
from ..distances.base import squares_for
from ..embedding import Embedding

BLOCK_DISTANCES = 2**17  # the most row-to-centroid distances that a block holds at once
_WIDE = 64  # columns; from here, turning the gaps round costs less than a panel's spare centroids
_UNMOVED = 1e24  # a residue moves a squared distance so many times its own square by one part in 1e12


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
    def are_fine(self) -> Array:
        """For each cluster, whether it has a spread, beside which its residue is nothing."""
        return self.spreads > self._doubted_below

    @property
    def rows_per_block(self) -> int:
        return max(WIDTH, BLOCK_DISTANCES // len(self.sizes))

    @functools.cached_property
    def _packed(self) -> Any:
        return panels.pack(self.means)

    @functools.cached_property
    def _doubted_below(self) -> Array:
        return _UNMOVED * np.einsum("ij,ij->i", self.residues, self.residues)

    def only(self, clusters: Array) -> "Centroids":
        return type(self)(*(part[clusters] for part in (self.sizes, self.means, self.residues, self.squares)))

    def _to_rounded_means(self, rows: Matrix) -> Array:
        norm = squares_for(rows.shape[1])
        if rows.shape[1] < _WIDE:
            gaps = np.empty((len(rows), len(self.sizes)))
            panels.fill_rdists(panels.pack(rows), self._packed, 0, norm, gaps)
            return gaps
        gaps = np.empty((len(self.sizes), len(rows)))
        panels.fill_rdists(self._packed, panels.pack(rows), 0, norm, gaps)
        return gaps.T.copy()

    def gaps(self, rows: Matrix) -> Array:
        """Squared distances from each embedded row to each centroid."""
        return self._with_residues(self._to_rounded_means(rows), rows, None)

    def between(self, some: Array) -> Array:
        """Squared distances from these centroids to all others, and infinity to themselves."""
        gaps = self._to_rounded_means(means := self.means[some])
        gaps[np.arange(len(some)), some] = np.inf
        return self._with_residues(gaps, means, self.residues[some])

    def _with_residues(self, gaps: Array, rows: Matrix, residues: Array | None) -> Array:
        """Compute again each gap that they could move. The rows have some if they are centroids."""
        limits = self._doubted_below
        if not gaps.min(initial=np.inf) < 2 * limits.max():
            return gaps
        own = 0.0 if residues is None else _UNMOVED * np.einsum("ij,ij->i", residues, residues)[:, None]
        doubted = np.flatnonzero(gaps < limits + own)
        for span in blocks.spans(len(doubted), max(1, BLOCK_VALUES // rows.shape[1])):
            row, cluster = np.divmod(doubted[slice(*span)], len(self.sizes))
            fine = -self.residues[cluster] if residues is None else residues[row] - self.residues[cluster]
            offsets = (rows[row] - self.means[cluster]) + fine
            gaps[row, cluster] = np.einsum("ij,ij->i", offsets, offsets)
        return gaps

    def own_gaps(self, rows: Matrix, codes: Array) -> Array:
        """Each row's squared distance to its own centroid; 0 for a row that has none."""
        gaps = np.zeros(len(codes))
        _fill_own_gaps(frozen(rows), frozen(codes, np.int32), self.means, self.residues, gaps)
        return gaps

    def squares_between(self) -> float:
        """The size-weighted sum of the centroids' squared distances to the mean of all members."""
        offsets = (self.means - self.means[0]) + self.residues
        offsets -= np.einsum("i,ij", self.sizes, offsets) / self.sizes.sum()
        return float(np.einsum("i,ij,ij->", self.sizes, offsets, offsets))


def dense_centroids(source: Source, embed: Embedding, partition: Partition) -> Centroids:
    """Several scores and the table of clusters want the same ones, so the partition keeps the last."""
    known_source, known_embed, found = partition.kept.get("centroids", (None, None, None))
    if known_source is not source or not embed.is_same(known_embed):
        found = _summed(source, embed, partition)
        partition.kept["centroids"] = source, embed, found
    return found


def _summed(source: Source, embed: Embedding, partition: Partition) -> Centroids:
    k = partition.n_clusters
    counts, squares, vectors = np.zeros(k, np.int64), np.zeros(k), np.empty((2, k, 0))
    parts = source.map(_block_sums, embed, k, codes=partition.codes, doing="Finding centres")
    for clusters, sizes, raw_squares, part in parts:
        if not vectors.size:
            vectors = np.zeros((2, k, part.shape[2]))
        whole_numbers = frozen(clusters, np.int64), frozen(sizes, np.int64)
        _merge(*whole_numbers, frozen(raw_squares), frozen(part), counts, squares, vectors)
    found = centroids_at(vectors[0], vectors[1], counts, squares)
    return found if partition.weights is None else _weighted(source, embed, partition, found.means)


def centroids_at(
    anchors: Array, offsets: Array, sizes: Array, squares: Array, kind: type[Centroids] = Centroids
) -> Centroids:
    means = anchors + offsets
    taken = means - anchors  # Knuth's two-sum: what the rounding of that sum lost
    return kind(sizes, means, (anchors - (means - taken)) + (offsets - taken), squares)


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
    found = centroids_at(anchors, offsets, partition.masses, np.zeros(k))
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
            prefetch(rows, (i, j))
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


@kernel
def _fill_own_gaps(rows: Array, codes: Array, means: Array, residues: Array, gaps: Array) -> None:
    width = rows.shape[1]
    whole = width - width % WIDTH
    for i in range(len(rows)):
        cluster, wide = codes[i], splat(0.0)
        if cluster < 0:
            continue
        for j in range(0, whole, WIDTH):
            prefetch(rows, (i, j))
            offsets = load(rows, (i, j)) - load(means, (cluster, j)) - load(residues, (cluster, j))
            wide = multiply_add(offsets, offsets, wide)
        square = total(wide) if whole else 0.0
        for j in range(whole, width):
            offset = rows[i, j] - means[cluster, j] - residues[cluster, j]
            square += offset * offset
        gaps[i] = square
