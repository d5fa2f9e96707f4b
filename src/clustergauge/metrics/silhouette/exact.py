"""The exact silhouette, by whichever method costs least."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..._base.types import Array, Matrix
from ...data.containers.arrays import is_sparse
from ...data.containers.sources import Block, Result
from ...data.labels.codes import Partition
from ...geometry.centroids.dense import Centroids
from ...geometry.centroids.finding import centroids_of
from ...geometry.distances.base import Distance
from ...geometry.distances.panels import HALF, PARALLEL
from ...geometry.space import Space
from ...pairwise.backends import reductions_of
from ...pairwise.group_means.by_pairs import Candidates, sums_to_block, widths_of_wanted
from ...pairwise.group_means.widths import Widths

_FEWEST_LOADED, _MOST_LOADED = 2**16, 2**25  # rows


def exact_cost(space: Space, partition: Partition) -> float:
    """Estimate the nanoseconds that the exact silhouette takes on one core."""
    if space.kind.has_closed_form:
        return partition.n_members * (partition.n_clusters + 16.0) * (space.distance.pair_cost + 1)
    return reductions_of(space).means_cost(partition)


def exact_widths(space: Space, partition: Partition) -> Widths:
    """Return each row's exact mean distances to its own and to the nearest other cluster.

    Where there are very many clusters in few columns, each is compared only with the clusters around it.
    """
    if space.kind.has_closed_form:
        method = ByMoments.of(space, partition)
        return Widths.joined(space.source.map(method, codes=partition.codes, doing="Silhouette"))
    if _is_worth_loading(space):
        space, partition = (
            space.subset(np.arange(space.n_rows)),
            replace(partition, codes=np.asarray(partition.codes)),
        )
    if not space.in_memory:
        return Widths.joined(_over_block_pairs(space, partition, _block_widths))
    widths = Widths.unknown(space.n_rows)
    widths.put(partition.order, reductions_of(space).means_by_group(partition))
    return widths


def exact_totals(space: Space, partition: Partition) -> Array:
    """Return each cluster's sum of silhouettes. For data that stays in blocks, no row's value is kept."""
    if space.in_memory or _is_worth_loading(space):
        return exact_widths(space, partition).totals(
            np.asarray(partition.codes), partition.n_clusters, partition.weights
        )
    if space.kind.has_closed_form:
        return totals_by(ByMoments.of(space, partition), space, partition)
    return sum(_over_block_pairs(space, partition, _block_pair_totals), np.zeros(partition.n_clusters))


def _is_worth_loading(space: Space) -> bool:
    """Return whether the rows are read in blocks, but narrow and few enough to load for multipoles."""
    fits = _FEWEST_LOADED <= space.n_rows <= _MOST_LOADED
    return fits and not space.in_memory and reductions_of(space).is_narrow


def totals_by(method: Callable[[Block], Widths], space: Space, partition: Partition) -> Array:
    """Return each cluster's sum of the silhouettes that ``method`` gives, one block at a time."""
    k = partition.n_clusters
    parts = space.source.map(_block_totals, method, k, codes=partition.codes, doing="Silhouette")
    return sum(parts, np.zeros(k))


def _block_totals(block: Block, method: Callable[[Block], Widths], n_clusters: int) -> Array:
    return method(block).totals(block.codes, n_clusters)


def _over_block_pairs(space: Space, partition: Partition, finish: Callable[..., Result]) -> Iterator[Result]:
    rows = int(np.clip(2**22 // partition.n_clusters, 256, 2**15))
    candidates = reductions_of(space).nearest_group_candidates(partition)
    return space.source.map_pairs(_pair_sums, finish, candidates, codes=partition.codes, rows=rows)


def _pair_sums(other: Block, block: Block, candidates: Candidates) -> Array:
    rows = candidates.distance.pack(block.raw, block.ids)
    return sums_to_block(other, rows, candidates(block.raw, block.codes), candidates.distance)


def _block_widths(block: Block, sums: Array, candidates: Candidates) -> Widths:
    return widths_of_wanted(sums, candidates(block.raw, block.codes), block.codes, candidates.sizes)


def _block_pair_totals(block: Block, sums: Array, candidates: Candidates) -> Array:
    return _block_widths(block, sums, candidates).totals(block.codes, len(candidates.sizes))


@dataclass(frozen=True)
class ByMoments:
    """The silhouette's a and b for a block in O(nkd), for squared Euclidean, cosine and correlation distance.

    A row's summed squared distance to a cluster is size·|row − centroid|² plus the cluster's sum of squares.
    Cosine distance is half the squared distance between rows of unit length.
    """

    distance: Distance
    centroids: Centroids
    blanks: Array | None  # how many zero rows each cluster has
    self_weights: Array | None  # for every row, if the rows are weighted

    @classmethod
    def of(cls, space: Space, partition: Partition) -> "ByMoments":
        distance, blanks = space.distance, None
        if distance.has_blanks:
            arguments = distance, partition.n_clusters, partition.weights
            counts = space.source.map(_count_blanks, *arguments, codes=partition.codes)
            blanks = np.sum(list(counts), axis=0)
        return cls(distance, centroids_of(space, partition), blanks, partition.self_weights(slice(None)))

    def __call__(self, block: Block) -> Widths:
        return Widths.joined(map(self._widths, block.split(self.centroids.rows_per_block)))

    def _widths(self, block: Block) -> Widths:
        rows, sizes = self.distance.embed(block.raw), self.centroids.sizes
        sums = self.centroids.squared_distances(rows) * sizes + self.centroids.squares
        self_weights = None if self.self_weights is None else self.self_weights[block.ids]
        if self.blanks is not None:
            # A zero row has an rdist of 2 (a right angle) to all others, so each zero row of a pair adds 1.
            blank = np.flatnonzero(_is_blank(rows))
            sums += self.blanks
            sums[blank] += sizes
            sums[blank, block.codes[blank]] -= 2 if self_weights is None else 2 * self_weights[blank]
        if self.distance.link == HALF:
            sums[sums < PARALLEL * sizes] = 0.0
        return Widths.of_all_sums(self.distance.lengths(sums), block.codes, sizes, self_weights)


def _is_blank(rows: Matrix) -> Array:
    return abs(rows).sum(axis=1) == 0 if is_sparse(rows) else ~rows.any(axis=1)


def _count_blanks(block: Block, distance: Distance, n_clusters: int, weights: Array | None) -> Array:
    blanks = _is_blank(distance.embed(block.raw)) * (1 if weights is None else weights[block.ids])
    return np.bincount(block.codes + 1, blanks, n_clusters + 1)[1:]
