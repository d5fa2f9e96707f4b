"""The silhouette as ``evaluate`` reports it: exact while that is quick, with a value for each row."""

from collections.abc import Sequence

import numpy as np

from ..._base.notes import Note
from ...compute import blocks
from ...data.containers.sources import Block
from ...geometry.space import Sample
from ...pairwise.group_means.widths import Widths
from ..inputs import require_comparable
from ..measuring import Case, Measurement, is_too_slow
from .estimate import Proxy, estimate
from .exact import ByMoments, exact_cost, exact_totals, exact_widths

ESTIMATE_PAST = 1e10  # nanoseconds of a reference core: ten seconds
_SUMMING_COST = 0.5  # nanoseconds for each pair of rows and each labeling
_MOST_CLUSTERS = 256  # A labeling with more would swell every block's sums, so it is measured alone.
_BLOCK_VALUES = 2**18  # This many distances stay in the CPU's cache while every labeling reads them.
TOLERANCE, CONFIDENCE = 0.001, 0.99  # Results show three decimals.
_ESTIMATED = Note(
    "silhouette_estimated",
    f"The silhouette is estimated to ±{TOLERANCE} at {CONFIDENCE:.0%} confidence, and each row's and "
    "cluster's value more roughly. For exact values use exact=True (--exact).",
)


def measure(case: Case) -> Measurement:
    space, partition, sample, found = case.space, case.partition, case.sample, None
    require_comparable(partition)
    shared: Widths | None = case.kept.get("widths")
    if shared is None and not case.exact and is_too_slow(space, exact_cost(space, partition), ESTIMATE_PAST):
        found = estimate(space, partition, TOLERANCE, CONFIDENCE, case.seed, keep_rows=sample is None)
    if sample is not None:
        means = exact_totals(space, partition) / partition.sizes if found is None else found.cluster_means
        widths: Widths | None = _sample_widths(case, sample, None if found is None else found.proxy)
    elif found is not None:
        means, widths = found.cluster_means, found.widths
    else:
        widths = shared or exact_widths(space, partition)
        means = widths.totals(partition.codes, partition.n_clusters, partition.weights) / partition.masses
    return Measurement(
        float(np.average(means, weights=partition.masses)) if found is None else found.value,
        None if found is None else found.interval,
        by_cluster=means,
        widths=widths,
        widths_are_estimates=found is not None if sample is None else not space.kind.has_closed_form,
        decisions=() if found is None else (_ESTIMATED,),
    )


def _sample_widths(case: Case, sample: Sample, proxy: Proxy | None) -> Widths:
    codes = case.partition.codes_at(sample.rows)
    if case.space.kind.has_closed_form:
        return ByMoments.of(case.space, case.partition)(Block(0, sample.space.data, codes))
    method = proxy or Proxy.of(case.space, case.partition, case.seed)
    return method(Block(-len(codes), sample.space.data, codes))  # Negative ids never match a landmark's.


def cache_widths(cases: Sequence[Case]) -> None:
    """Cache the silhouette's exact a and b for several labelings of a space, if one shared pass is faster."""
    from scipy import sparse

    cases = [case for case in cases if 1 < case.partition.n_clusters <= _MOST_CLUSTERS]
    if not cases:
        return
    space, partitions = cases[0].space, [case.partition for case in cases]
    distance, rows = space.distance, np.arange(space.n_rows)
    together = space.n_rows**2 * (distance.pair_cost + _SUMMING_COST * len(cases))
    if together >= sum(exact_cost(space, partition) for partition in partitions):
        return
    order = np.concatenate([partition.order for partition in partitions])
    starts = np.cumsum([0, *(size for partition in partitions for size in partition.sizes)])
    weights = np.ones(len(order)) if space.weights is None else space.weights[order]
    members = sparse.csr_array((weights, order, starts), (len(starts) - 1, space.n_rows))
    ends, targets = np.cumsum([partition.n_clusters for partition in partitions]), space.pack(rows)

    def widths_in(span: tuple[int, int]) -> list[Widths]:
        part = slice(*span)
        tile = np.hstack([rdists for _, rdists in distance.tiles(space.pack(rows[part]), targets)])
        parts = np.split((members @ distance.lengths(tile).T).T, ends[:-1], axis=1)
        return [
            Widths.of_all_sums(sums, each.codes[part], each.masses, each.self_weights(part))
            for sums, each in zip(parts, partitions, strict=True)
        ]

    step = min(distance.rows_per_block(space.n_rows), max(16, _BLOCK_VALUES // space.n_rows // 16 * 16))
    found = blocks.run(widths_in, blocks.spans(space.n_rows, step), "Silhouettes")
    for case, parts in zip(cases, zip(*found, strict=True), strict=True):
        case.kept["widths"] = Widths.joined(parts)
