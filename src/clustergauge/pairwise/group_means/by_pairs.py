"""The silhouette from pairwise distances, skipping the clusters that cannot be a row's nearest.

Inside a large cluster, and between two large clusters that are candidates for most of each other's rows, each
distance is computed once and counted for both rows. Other rows are measured only to their candidate clusters.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from ..._base.types import Array, Matrix
from ...compute import blocks
from ...compute.jit import choice, frozen
from ...compute.simd import WIDTH
from ...data.containers.sources import Block
from ...data.labels.codes import Partition
from ...geometry.centroids.dense import BLOCK_DISTANCES, Centroids
from ...geometry.centroids.finding import centroids_of
from ...geometry.distances import panel_sums
from ...geometry.distances.base import Distance, Packed
from ...geometry.distances.panels import ARC, ROOT, empty_panels
from ...geometry.space import Space
from ...sampling import evenly_spaced
from .shapes import Shapes, mark_candidates, shapes_of
from .variance_bounds import FEWEST_BOUNDED, bound_top_variances
from .widths import Widths

_LARGE = 512  # A cluster with fewer rows does not repay a block of its own.
_MOST_SHARING = 256  # Among more large clusters than this, few are candidates for each other.
_BLOCK_ROWS = 2048  # In a smaller block of narrow rows, Python's overhead takes as long as the distances.
_PRUNING_PAYS = 3e5  # If all pairs take fewer nanoseconds than this, the moments cost more than they save.
_Shared = dict[int, Array]


@dataclass(frozen=True)
class Candidates:
    """A filter for the clusters that could be a row's nearest: all, unless their moments rule some out."""

    distance: Distance
    sizes: Array
    centroids: Centroids | None = None
    shapes: Shapes | None = None

    @classmethod
    def bounded(cls, space: Space, partition: Partition) -> "Candidates":
        """Return a filter for dense rows. Only unweighted Euclidean or haversine distance rules any out."""
        if space.distance.link not in (ROOT, ARC) or partition.weights is not None:
            return cls(space.distance, partition.sizes)
        centroids = centroids_of(space, partition)
        return cls(space.distance, partition.sizes, centroids, shapes_of(space, partition, centroids))

    def __call__(self, raw: Matrix, codes: Array, squares: Array | None = None) -> Array:
        """Return a mask of each row's own cluster and its candidates for the nearest.

        Pass ``squares`` if the rows' squared distances to the centroids are known already.
        """
        wanted = np.ones((len(codes), len(self.sizes)), bool)
        if self.centroids and self.shapes:
            squares = (
                self.centroids.squared_distances(self.distance.embed(raw)) if squares is None else squares
            )
            mark_candidates(self.shapes, squares, frozen(codes, np.int32), wanted)
        wanted[codes < 0] = False
        return wanted


def widths_by_pairs(space: Space, partition: Partition) -> Widths:
    """Return the silhouette's a and b in ``partition.order``, measuring every row to every cluster."""
    return _widths(space, partition, Candidates(space.distance, partition.sizes), None)


def widths_by_bounded_pairs(space: Space, partition: Partition) -> Widths:
    """Return the silhouette's a and b in ``partition.order``, skipping clusters that cannot be nearest."""
    distance, sizes = space.distance, partition.sizes
    pays = partition.n_clusters != 2 and partition.n_members**2 * distance.pair_cost >= _PRUNING_PAYS
    candidates = Candidates.bounded(space, partition) if pays else Candidates(distance, sizes)
    centroids, shapes = candidates.centroids, candidates.shapes
    if centroids and shapes and not shapes.covariance.size and sizes.max() >= FEWEST_BOUNDED:
        bound_top_variances(shapes, distance.embed.whole(space.data), partition, centroids)
    shared = _shared_pairs(space, partition, candidates) if partition.weights is None else {}
    return _widths(space, partition, candidates, shared)


def _widths(space: Space, partition: Partition, candidates: Candidates, shared: _Shared | None) -> Widths:
    distance, order, sizes = space.distance, partition.order, partition.sizes
    targets = replace(space.pack(order), weights=partition.weights_of(order))
    wants_all, shared = shared is None, shared or {}

    def measure(span: tuple[int, int]) -> Widths:
        rows = order[slice(*span)]
        codes = partition.codes[rows]
        if codes[0] == codes[-1] and len(shared.get(codes[0], ())) == len(sizes):
            return Widths.unknown(len(rows))
        raw = space.data[rows]
        wanted = candidates(raw, codes)
        for cluster in shared.keys() & range(codes[0], codes[-1] + 1):
            low, high = partition.starts[cluster : cluster + 2] - span[0]
            wanted[max(low, 0) : high, shared[cluster]] = False
        sums = distance.group_sums(distance.pack(raw, rows), targets, partition.starts, wanted)
        if wants_all:  # This spares a small first call the compilation of a kernel.
            return Widths.of_all_sums(sums, codes, partition.masses, partition.self_weights(rows))
        return Widths.of_sums(sums, wanted, codes, partition.masses, partition.self_weights(rows))

    at_once = distance.targets_at_once(targets, partition.starts)
    step = distance.rows_per_block(at_once, max(WIDTH, min(_BLOCK_ROWS, BLOCK_DISTANCES // len(sizes))))
    parts = blocks.run(measure, blocks.spans(len(order), step), "Silhouette: between clusters")
    widths = Widths.joined(parts)
    if shared:
        _add_shared(space, partition, targets, shared, widths)
    return widths


def _shared_pairs(space: Space, partition: Partition, candidates: Candidates) -> _Shared:
    """Map each large cluster to those, itself included, whose distances to it are summed for both sides."""
    large = np.flatnonzero(partition.sizes >= _LARGE)
    if len(large) > _MOST_SHARING:
        return {cluster: np.array([cluster]) for cluster in large.tolist()}
    need = np.empty((len(large), len(large)))  # [i, j] is the share of i's rows for which j is a candidate.
    for i, cluster in enumerate(large):
        rows = partition.members(cluster)[evenly_spaced(partition.sizes[cluster], 32)]
        need[i] = candidates(space.data[rows], partition.codes[rows])[:, large].mean(axis=0)
    is_mutual = need + need.T > 1.1
    return {cluster: large[mutual] for cluster, mutual in zip(large.tolist(), is_mutual, strict=True)}


def _add_shared(space: Space, partition: Partition, targets: Packed, shared: _Shared, widths: Widths) -> None:
    """Update ``widths`` with the mean distances within and between the clusters that ``shared`` pairs up."""
    distance, starts, sizes = space.distance, partition.starts.tolist(), partition.sizes.tolist()
    stripes = [
        (a, b, span)
        for a, partners in shared.items()
        for b in partners[partners >= a].tolist()
        for span in blocks.spans(starts[a + 1], distance.rows_per_block(sizes[b], 1024), starts[a])
    ]
    how = distance.fast_norm, choice(distance.link)

    def measure(stripe: tuple[int, int, tuple[int, int]]) -> tuple[Array, Array]:
        a, b, (low, high) = stripe
        queries = space.pack(partition.order[low:high]).values
        first, own = (low, low) if a == b else (starts[b], panel_sums.APART)
        back = empty_panels(sizes[b] + WIDTH, 1).ravel()
        back[:] = 0.0
        group, wanted = np.array([first, starts[b + 1]]), np.ones((high - low, 1), bool)
        from_first = back[(first // WIDTH - starts[b] // WIDTH) * WIDTH :]
        sums = panel_sums.group_sums(queries, targets.values, group, how, wanted, own, from_first)
        return sums[:, 0], back[starts[b] % WIDTH :][: sizes[b]]

    results = zip(stripes, blocks.run(measure, stripes, "Silhouette: within clusters"), strict=True)
    for (a, b), group in itertools.groupby(results, key=lambda result: result[0][:2]):
        forward, backward = [], np.zeros(sizes[b])
        for _, (sums, back) in group:
            forward.append(sums)
            backward += back
        rows_a, rows_b = slice(starts[a], starts[a + 1]), slice(starts[b], starts[b + 1])
        if a == b:
            widths.own[rows_a] = (np.concatenate(forward) + backward) / (sizes[a] - 1)
        else:
            widths.lower(rows_a, np.concatenate(forward) / sizes[b], b)
            widths.lower(rows_b, backward / sizes[a], a)


def sums_to_block(
    block: Block, queries: Packed, wanted: Array, distance: Distance, weights: Array | None = None
) -> Array:
    """Return a flat array of the summed distances from each query to each wanted cluster within one block."""
    members = Partition.of_codes(block.codes, wanted.shape[1])
    if not members.n_members:
        return np.zeros(np.count_nonzero(wanted))
    targets = distance.pack(block.raw[members.order], block.start + members.order)
    targets = targets if weights is None else replace(targets, weights=weights[targets.ids])
    return distance.group_sums(queries, targets, members.starts, wanted)[wanted]


def sums_by_cluster(space: Space, partition: Partition, queries: Packed, wanted: Array, doing: str) -> Array:
    """Return ``sums_to_block`` added over all rows in memory, taken in order of their clusters.

    Among many clusters, a block of consecutive rows would hold too few of each for a matrix product.
    """

    def measure(span: tuple[int, int]) -> tuple[slice, Array]:
        rows = partition.order[slice(*span)]
        present = slice(partition.codes[rows[0]], partition.codes[rows[-1]] + 1)
        starts = partition.starts[present.start : present.stop + 1].clip(*span) - span[0]
        targets = replace(space.pack(rows), weights=partition.weights_of(rows))
        return present, space.distance.group_sums(queries, targets, starts, wanted[:, present].copy())

    sums = np.zeros(wanted.shape)
    for present, part in blocks.run(measure, blocks.spans(partition.n_members, _BLOCK_ROWS), doing):
        sums[:, present] += part
    return sums[wanted]


def widths_of_wanted(
    sums: Array, wanted: Array, codes: Array, sizes: Array, self_weights: Array | None = None
) -> Widths:
    """Return the silhouette's a and b for the queries, given ``sums_to_block`` added over all blocks."""
    table = np.zeros(wanted.shape)
    table[wanted] = sums
    return Widths.of_sums(table, wanted, codes, sizes, self_weights)
