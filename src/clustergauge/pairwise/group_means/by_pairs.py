"""The silhouette from real distances, skipping the clusters that cannot be nearest.

Where two large clusters mostly need each other, and inside each large cluster, every pair is
computed once and counted for both rows. Other rows are measured to their candidates alone.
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
from .stretch import FEWEST_BOUNDED, tighten
from .widths import Widths

_LARGE = 512  # a smaller cluster does not repay a block of its own
_MOST_SHARING = 256  # among more large clusters than this, few pairs need each other
_BLOCK_ROWS = 2048  # in fewer narrow rows, the steps of Python take as long as the pairs
_PRUNING_PAYS = 3e5  # nanoseconds of all-pairs work below which the moments cost more than they save


@dataclass(frozen=True)
class Candidates:
    """Which clusters each row must be measured to: all of them, unless moments rule some out."""

    distance: Distance
    sizes: Array
    centroids: Centroids | None = None
    shapes: Shapes | None = None

    @classmethod
    def bounded(cls, space: Space, partition: Partition) -> "Candidates":
        """For dense rows. The bounds hold only for unweighted Euclidean or great-circle distance."""
        if space.distance.link not in (ROOT, ARC) or partition.weights is not None:
            return cls(space.distance, partition.sizes)
        centroids = centroids_of(space, partition)
        return cls(space.distance, partition.sizes, centroids, shapes_of(space, partition, centroids))

    def __call__(self, raw: Matrix, codes: Array) -> Array:
        return self.among(
            None if self.centroids is None else self.centroids.gaps(self.distance.embed(raw)), codes
        )

    def among(self, gaps: Array | None, codes: Array) -> Array:
        """From the rows' squared distances to the centroids."""
        wanted = np.ones((len(codes), len(self.sizes)), bool)
        if gaps is not None and self.shapes is not None:
            mark_candidates(self.shapes, gaps, frozen(codes, np.int32), wanted)
        wanted[codes < 0] = False
        return wanted


def widths_by_pairs(space: Space, partition: Partition) -> Widths:
    """Measure every row to every cluster, under any distance."""
    return _widths(space, partition, Candidates(space.distance, partition.sizes), None)


def widths_by_bounded_pairs(space: Space, partition: Partition) -> Widths:
    """Measure dense rows only to the clusters that could be their nearest."""
    distance, order, sizes = space.distance, partition.order, partition.sizes
    if partition.n_clusters == 2 or len(order) ** 2 * distance.pair_cost < _PRUNING_PAYS:
        candidates = Candidates(distance, sizes)
    else:
        candidates = Candidates.bounded(space, partition)
    centroids, shapes = candidates.centroids, candidates.shapes
    if centroids and shapes and not shapes.covariance.size and sizes.max() >= FEWEST_BOUNDED:
        tighten(shapes, distance.embed.whole(space.data), partition, centroids)
    shared = _shared_pairs(space, partition, candidates) if partition.weights is None else {}
    return _widths(space, partition, candidates, shared)


def _widths(
    space: Space, partition: Partition, candidates: Candidates, shared: dict[int, Array] | None
) -> Widths:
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
        if wants_all:  # a small first call is spared a kernel
            return Widths.of_all_sums(sums, codes, partition.masses, partition.self_weights(rows))
        return Widths.of_sums(sums, wanted, codes, partition.masses, partition.self_weights(rows))

    at_once = distance.targets_at_once(targets, partition.starts)
    step = distance.rows_per_block(at_once, max(WIDTH, min(_BLOCK_ROWS, BLOCK_DISTANCES // len(sizes))))
    widths = Widths.joined(
        blocks.run(measure, blocks.spans(len(order), step), "Silhouette: between clusters")
    )
    if shared:
        _add_shared_pairs(space, partition, targets, shared, widths)
    return widths


def _shared_pairs(space: Space, partition: Partition, candidates: Candidates) -> dict[int, Array]:
    """For each large cluster, the large clusters (itself too) to which all its pairs are computed once."""
    large = np.flatnonzero(partition.sizes >= _LARGE)
    if len(large) > _MOST_SHARING:
        return {cluster: np.array([cluster]) for cluster in large.tolist()}
    need = np.empty((len(large), len(large)))
    for i, cluster in enumerate(large):
        rows = partition.members(cluster)[evenly_spaced(partition.sizes[cluster], 32)]
        need[i] = candidates(space.data[rows], partition.codes[rows])[:, large].mean(axis=0)
    return {
        cluster: large[mutual] for cluster, mutual in zip(large.tolist(), need + need.T > 1.1, strict=True)
    }


def _add_shared_pairs(
    space: Space, partition: Partition, targets: Packed, shared: dict[int, Array], widths: Widths
) -> None:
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
    """One block's part of the wanted sums, in the order of ``wanted.nonzero()``. The parts add up."""
    members = Partition.of_codes(block.codes, wanted.shape[1])
    if not members.n_members:
        return np.zeros(np.count_nonzero(wanted))
    targets = distance.pack(block.raw[members.order], block.start + members.order)
    targets = targets if weights is None else replace(targets, weights=weights[targets.ids])
    return distance.group_sums(queries, targets, members.starts, wanted)[wanted]


def widths_of_wanted(
    sums: Array, wanted: Array, codes: Array, sizes: Array, self_weights: Array | None = None
) -> Widths:
    """From the total of ``sums_to_block`` over all blocks."""
    spread_out = np.zeros(wanted.shape)
    spread_out[wanted] = sums
    return Widths.of_sums(spread_out, wanted, codes, sizes, self_weights)
