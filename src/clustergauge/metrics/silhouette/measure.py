"""The silhouette as ``evaluate`` reports it: exact while that is quick, with a value for each row."""

import numpy as np

from ..._base.notes import Note
from ...data.containers.sources import Block
from ...geometry.space import Sample
from ...pairwise.group_means.widths import Widths
from ..inputs import require_comparable
from ..measuring import Case, Measurement
from .by_moments import ByMoments
from .estimate import estimate
from .exact import exact_cost, exact_totals, exact_widths
from .proxies import Proxy

ESTIMATE_PAST = 1e10  # nanoseconds of a reference core: ten seconds
TOLERANCE, CONFIDENCE = 0.001, 0.99  # the third digit, which is the last that is shown
_ESTIMATED = Note(
    "silhouette_estimated",
    f"The silhouette is estimated to ±{TOLERANCE} at {CONFIDENCE:.0%} confidence, and each row's and "
    "cluster's value more roughly. For exact values use exact=True (--exact).",
)


def measure(case: Case) -> Measurement:
    space, partition, sample, found = case.space, case.partition, case.sample, None
    require_comparable(partition)
    shared: Widths | None = case.kept.get("widths")
    if shared is None and not case.exact and exact_cost(space, partition) > ESTIMATE_PAST:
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
    return method(Block(-len(codes), sample.space.data, codes))  # numbered so that none is a landmark
