"""The silhouettes of many labelings of the same rows, from one pass over the distances."""

from collections.abc import Sequence

import numpy as np

from ...compute import blocks
from ...pairwise.group_means.widths import Widths
from ..measuring import Case
from .exact import exact_cost

_SUMMING = 0.5  # nanoseconds for each pair of rows and each labeling
_MOST_CLUSTERS = 256  # a labeling with more would swell every block's sums, so it is measured alone
_BLOCK_VALUES = 2**18  # distances; they stay in the cache while every labeling reads them


def share_distances(cases: Sequence[Case]) -> None:
    """Leave each case its exact widths, if finding them together is quicker. All are of one space."""
    from scipy import sparse

    cases = [case for case in cases if 1 < case.partition.n_clusters <= _MOST_CLUSTERS]
    if not cases:
        return
    space, partitions = cases[0].space, [case.partition for case in cases]
    distance, rows = space.distance, np.arange(space.n_rows)
    together = space.n_rows**2 * (distance.pair_cost + _SUMMING * len(cases))
    if together >= sum(exact_cost(space, partition) for partition in partitions):
        return
    order = np.concatenate([partition.order for partition in partitions])
    starts = np.cumsum([0, *(size for partition in partitions for size in partition.sizes)])
    weights = np.ones(len(order)) if space.weights is None else space.weights[order]
    members = sparse.csr_array((weights, order, starts), (len(starts) - 1, space.n_rows))
    ends, targets = np.cumsum([partition.n_clusters for partition in partitions]), space.pack(rows)

    def measure(span: tuple[int, int]) -> list[Widths]:
        part = slice(*span)
        tile = np.hstack([rdists for _, rdists in distance.tiles(space.pack(rows[part]), targets)])
        parts = np.split((members @ distance.lengths(tile).T).T, ends[:-1], axis=1)
        return [
            Widths.of_all_sums(sums, each.codes[part], each.masses, each.self_weights(part))
            for sums, each in zip(parts, partitions, strict=True)
        ]

    step = min(distance.rows_per_block(space.n_rows), max(16, _BLOCK_VALUES // space.n_rows // 16 * 16))
    found = blocks.run(measure, blocks.spans(space.n_rows, step), "Silhouettes")
    for case, parts in zip(cases, zip(*found, strict=True), strict=True):
        case.kept["widths"] = Widths.joined(parts)
