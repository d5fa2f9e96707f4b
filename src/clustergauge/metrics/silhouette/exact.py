"""The exact silhouette, by whichever method costs least."""

from collections.abc import Callable, Iterator

import numpy as np

from ..._base.types import Array
from ...data.containers.sources import Block, Result
from ...data.labels.codes import Partition
from ...geometry.space import Space
from ...pairwise.backends import reductions_of
from ...pairwise.group_means.by_pairs import Candidates, sums_to_block, widths_of_wanted
from ...pairwise.group_means.widths import Widths
from .by_moments import ByMoments


def exact_cost(space: Space, partition: Partition) -> float:
    """Roughly the nanoseconds that one core needs."""
    if space.kind.has_closed_form:
        return partition.n_members * (partition.n_clusters + 16.0) * (space.distance.pair_cost + 1)
    return reductions_of(space).means_cost(partition)


def exact_widths(space: Space, partition: Partition) -> Widths:
    """For every row, in row order."""
    if space.kind.has_closed_form:
        return Widths.joined(
            space.source.map(ByMoments.of(space, partition), codes=partition.codes, doing="Silhouette")
        )
    if not space.in_memory:
        return Widths.joined(_over_block_pairs(space, partition, _block_widths))
    widths = Widths.unknown(space.n_rows)
    widths.put(partition.order, reductions_of(space).means_by_group(partition))
    return widths


def exact_totals(space: Space, partition: Partition) -> Array:
    """Each cluster's sum of silhouettes. Of data that is not in memory, nothing is kept for each row."""
    if space.in_memory:
        return exact_widths(space, partition).totals(partition.codes, partition.n_clusters, partition.weights)
    if space.kind.has_closed_form:
        method = ByMoments.of(space, partition)
        parts = space.source.map(
            block_totals, method, partition.n_clusters, codes=partition.codes, doing="Silhouette"
        )
    else:
        parts = _over_block_pairs(space, partition, _block_pair_totals)
    return sum(parts, np.zeros(partition.n_clusters))


def block_totals(block: Block, widths_of: Callable[[Block], Widths], n_clusters: int) -> Array:
    return widths_of(block).totals(block.codes, n_clusters)


def _over_block_pairs(space: Space, partition: Partition, finish: Callable[..., Result]) -> Iterator[Result]:
    rows = int(np.clip(2**22 // partition.n_clusters, 256, 2**15))
    candidates = reductions_of(space).nearest_group_candidates(partition)
    return space.source.map_pairs(_pair_sums, finish, candidates, codes=partition.codes, rows=rows)


def _pair_sums(other: Block, block: Block, candidates: Candidates) -> Array:
    distance = candidates.distance
    return sums_to_block(
        other, distance.pack(block.raw, block.ids), candidates(block.raw, block.codes), distance
    )


def _block_widths(block: Block, sums: Array, candidates: Candidates) -> Widths:
    return widths_of_wanted(sums, candidates(block.raw, block.codes), block.codes, candidates.sizes)


def _block_pair_totals(block: Block, sums: Array, candidates: Candidates) -> Array:
    return _block_widths(block, sums, candidates).totals(block.codes, len(candidates.sizes))
