"""Centroids of dense rows: each cluster's mean and sum of squares, and squared distances to the means.

Far from the origin, one float64 cannot hold a mean as precisely as the rows differ. So a mean is kept as a
rounded part plus a residue, and sums are taken relative to an anchor, which is a member of the cluster.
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
_WIDE = 64  # From this width, transposing the result costs less than padding the centroids to a whole panel.
_NEGLIGIBLE = 1e24  # A residue r changes a squared distance over 1e24 r² by about one part in 1e12.


@dataclass(frozen=True)
class Centroids:
    """Each cluster's size, centroid and sum of squares. A centroid lies at ``means + residues``."""

    sizes: Array
    means: Matrix
    residues: Array
    squares: Array  # the sum of the members' squared distances to the centroid

    @classmethod
    def at(cls, anchors: Array, offsets: Array, sizes: Array, squares: Array) -> "Centroids":
        """Return centroids at ``anchors + offsets``. Knuth's two-sum gives the residues of that addition."""
        means = anchors + offsets
        taken = means - anchors
        return cls(sizes, means, (anchors - (means - taken)) + (offsets - taken), squares)

    @property
    def spreads(self) -> Array:
        """Return each cluster's mean squared distance to its centroid."""
        return self.squares / self.sizes

    @property
    def are_fine(self) -> Array:
        """Return, for each cluster, whether its spread is so large that its residue can be ignored."""
        return self.spreads > self._residue_limits

    @property
    def rows_per_block(self) -> int:
        return max(WIDTH, BLOCK_DISTANCES // len(self.sizes))

    @property
    def batches(self) -> list[Array]:
        """Return the clusters in batches that are small enough to pass to ``between``."""
        return [np.arange(*span) for span in blocks.spans(len(self.sizes), self.rows_per_block)]

    @functools.cached_property
    def _packed(self) -> Any:
        return panels.pack(self.means)

    @functools.cached_property
    def _residue_limits(self) -> Array:
        return _NEGLIGIBLE * np.einsum("ij,ij->i", self.residues, self.residues)

    def only(self, clusters: Array) -> "Centroids":
        return type(self)(*(part[clusters] for part in (self.sizes, self.means, self.residues, self.squares)))

    def _to_rounded_means(self, rows: Matrix) -> Array:
        norm, shape = squares_for(rows.shape[1]), (len(rows), len(self.sizes))
        if rows.shape[1] < _WIDE:
            panels.fill_rdists(panels.pack(rows), self._packed, 0, norm, rdists := np.empty(shape))
            return rdists
        panels.fill_rdists(self._packed, panels.pack(rows), 0, norm, rdists := np.empty(shape[::-1]))
        return rdists.T.copy()

    def squared_distances(self, rows: Matrix) -> Array:
        """Return the squared distance from each embedded row to each centroid."""
        return self._with_residues(self._to_rounded_means(rows), rows, None)

    def between(self, some: Array) -> Array:
        """Return the squared distances from the centroids ``some`` to all, with infinity to themselves."""
        rdists = self._to_rounded_means(means := self.means[some])
        rdists[np.arange(len(some)), some] = np.inf
        return self._with_residues(rdists, means, self.residues[some])

    def _with_residues(self, rdists: Array, rows: Matrix, residues: Array | None) -> Array:
        """Correct the ``rdists`` small enough for residues to matter. Pass ``residues`` if rows are means."""
        limits = self._residue_limits
        if not rdists.min(initial=np.inf) < 2 * limits.max():
            return rdists
        own = 0.0 if residues is None else _NEGLIGIBLE * np.einsum("ij,ij->i", residues, residues)[:, None]
        redone = np.flatnonzero(rdists < limits + own)
        for span in blocks.spans(len(redone), max(1, BLOCK_VALUES // rows.shape[1])):
            row, cluster = np.divmod(redone[slice(*span)], len(self.sizes))
            fine = -self.residues[cluster] if residues is None else residues[row] - self.residues[cluster]
            offsets = (rows[row] - self.means[cluster]) + fine
            rdists[row, cluster] = np.einsum("ij,ij->i", offsets, offsets)
        return rdists

    def squared_to_own(self, rows: Matrix, codes: Array) -> Array:
        """Return each row's squared distance to its own cluster's centroid, or 0 for noise."""
        out = np.zeros(len(codes))
        _fill_own_squares(frozen(rows), frozen(codes, np.int32), self.means, self.residues, out)
        return out

    def squares_by_column(self, rows: Matrix, weights: Array, residues: Array | None = None) -> Array:
        """Return each column's weighted sum of squares about the first centroid. Means bring ``residues``."""
        offsets = rows - self.means[0]
        offsets -= self.residues[0] if residues is None else self.residues[0] - residues
        offsets *= offsets
        return np.einsum("i,ij->j", weights, offsets)

    def squares_between(self) -> float:
        """Return the between-cluster sum of squares, Σ size × |centroid − overall mean|²."""
        offsets = (self.means - self.means[0]) + self.residues
        offsets -= np.einsum("i,ij", self.sizes, offsets) / self.sizes.sum()
        return float(np.einsum("i,ij,ij->", self.sizes, offsets, offsets))


def dense_centroids(source: Source, embed: Embedding, partition: Partition) -> Centroids:
    """Return the centroids of the embedded rows. The partition caches them, since several scores ask."""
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
    found = Centroids.at(vectors[0], vectors[1], counts, squares)
    return found if partition.weights is None else _weighted(source, embed, partition, found.means)


def _weighted(source: Source, embed: Embedding, partition: Partition, anchors: Array) -> Centroids:
    """Return weighted centroids. One pass finds their offsets from ``anchors``, and a second the squares."""
    from scipy import sparse

    weights, k = partition.weights, partition.n_clusters
    assert weights is not None

    def summed(values_of: Callable[[Block], Array]) -> Array:
        def by_cluster(block: Block) -> Array:
            rows = np.flatnonzero(block.codes >= 0)
            cells = weights[block.start + rows], (block.codes[rows], rows)
            return sparse.csr_array(cells, (k, len(block.codes))) @ values_of(block)

        return sum(source.map(by_cluster, codes=partition.codes), np.zeros(1))

    offsets = summed(lambda block: embed(block.raw) - anchors[block.codes]) / partition.masses[:, None]
    found = Centroids.at(anchors, offsets, partition.masses, np.zeros(k))
    return replace(found, squares=summed(lambda block: found.squared_to_own(embed(block.raw), block.codes)))


def _block_sums(block: Block, embed: Embedding, k: int) -> tuple[Array, Array, Array, Array]:
    """Return a block's clusters, and each one's size, sum of |row − anchor|², and anchor and offset sum."""
    rows, clusters, slots = embed(block.raw), np.arange(k), block.codes
    if k > len(rows):  # Only the clusters that occur are kept, so that the sums are no larger than the block.
        clusters, slots = np.unique(block.codes, return_inverse=True)
        if clusters[0] < 0:
            clusters, slots = clusters[1:], slots - 1
    counts, squares = np.zeros(len(clusters), np.int64), np.zeros(len(clusters))
    vectors = np.zeros((2, len(clusters), rows.shape[1]))
    _add_rows(frozen(rows), frozen(slots, np.int32), counts, squares, vectors[0], vectors[1])
    return clusters, counts, squares, vectors


@kernel
def _add_rows(rows: Array, slots: Array, counts: Array, squares: Array, anchors: Array, sums: Array) -> None:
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
            offsets = load(rows, (i, j)) - load(anchors, (slot, j))
            store(sums, (slot, j), load(sums, (slot, j)) + offsets)
            wide = multiply_add(offsets, offsets, wide)
        square = total(wide) if whole else 0.0
        for j in range(whole, width):
            offset = rows[i, j] - anchors[slot, j]
            sums[slot, j] += offset
            square += offset * offset
        squares[slot] += square


@kernel
def _merge(
    ids: Array, sizes: Array, raw_squares: Array, part: Array, counts: Array, squares: Array, whole: Array
) -> None:
    """Merge a block's ``_block_sums`` into the running ``counts``, ``squares`` and ``whole``, by Chan's rule.

    ``whole[0]`` holds each cluster's anchor, and ``whole[1]`` its mean offset from that anchor.
    """
    for slot in range(len(ids)):
        cluster, size = ids[slot], sizes[slot]
        if size == 0:
            continue
        before = counts[cluster]
        share, moved = size / (before + size), 0.0
        for j in range(part.shape[2]):
            if before == 0:
                whole[0, cluster, j] = part[0, slot, j]
            between_anchors = part[0, slot, j] - whole[0, cluster, j]
            step = between_anchors + (part[1, slot, j] / size - whole[1, cluster, j])
            whole[1, cluster, j] += step * share
            moved += step * step
        within = raw_squares[slot] - dot(part[1, slot], part[1, slot]) / size
        squares[cluster] += (0.0 if within < 0 else within) + moved * before * share  # A NaN stays.
        counts[cluster] += size


@kernel
def _fill_own_squares(rows: Array, codes: Array, means: Array, residues: Array, out: Array) -> None:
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
        out[i] = square
