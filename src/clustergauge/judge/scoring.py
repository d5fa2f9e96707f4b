"""Every score of one labeling, each with a value or with the reason that it has none."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._base.errors import Undefined
from .._base.notes import Note
from .._base.types import Array
from ..data.labels import Labels, Partition, noise_place
from ..data.sources import Block
from ..geometry.centroids import Centroids
from ..geometry.space import Space
from ..geometry.trees.spanning_tree import dendrogram_cost
from ..metrics import centroid, information, matching, pairs
from ..metrics.contingency import Contingency, contingency_of
from ..metrics.dbcv import dbcv, dbcv_cost
from ..metrics.disco import MIN_POINTS, disco
from ..metrics.dunn import dunn
from ..metrics.inputs import require_comparable, require_two_clusters
from ..metrics.registry import AGAINST_TRUTH, INTERNAL, SCORES
from ..metrics.score import Score
from ..metrics.silhouette.by_moments import ByMoments, needs_no_pairs
from ..metrics.silhouette.estimate import estimate
from ..metrics.silhouette.exact import exact_cost, exact_totals, exact_widths
from ..metrics.silhouette.proxies import Proxy
from ..metrics.silhouette.widths import Widths
from .study import Study

# Work is counted in nanoseconds of a reference core, never timed, so an input always takes the same path.
ESTIMATE_PAST = 1e10
LEAVE_OUT_PAST = 1e11
TOLERANCE, CONFIDENCE = 0.001, 0.99

_LABEL_SCORES: dict[str, Callable[[Contingency], float]] = {
    "adjusted_rand": pairs.adjusted_rand,
    "rand": pairs.rand,
    "fowlkes_mallows": pairs.fowlkes_mallows,
    "matched_accuracy": matching.matched_accuracy,
    "adjusted_mutual_info": information.adjusted_mutual_info,
    "normalized_mutual_info": information.normalized_mutual_info,
    "mutual_info": information.mutual_info,
    "homogeneity": information.homogeneity,
    "completeness": information.completeness,
    "v_measure": information.v_measure,
    "variation_of_information": information.variation,
}


@dataclass(eq=False)
class Scoring:
    """Computes scores on request, and keeps their by-products for the tables of rows and clusters."""

    study: Study
    space: Space  # the study's own, or some of its rows
    labels: Labels
    truth: Labels | None
    widths: Widths | None = None  # of every row or, if the data is streamed, of the study's sample
    widths_are_estimates: bool = False
    by_cluster: dict[str, Array] = field(default_factory=dict)
    disco_rows: Array | None = None
    decisions: list[Note] = field(default_factory=list)

    @functools.cached_property
    def clusters(self) -> Partition:
        """The real clusters, without noise."""
        return self.labels.partition("exclude")

    @functools.cached_property
    def partition(self) -> Partition:
        """What the classic scores see, under the user's policy for noise."""
        return self.clusters if self.study.noise == "exclude" else self.labels.partition(self.study.noise)

    @property
    def streamed(self) -> bool:
        return self.study.dataset.streamed and self.space is self.study.space

    @functools.cached_property
    def table(self) -> Contingency:
        """True labels against these, over the rows that have a true label."""
        assert self.truth is not None
        table = contingency_of(self.truth.codes, self.labels.codes)
        known = table.row_names[table.rows] >= 0
        rows, shift = table.row_names >= 0, int(table.row_names[0] < 0)
        used, columns = np.unique(table.columns[known], return_inverse=True)
        names = self.truth.names[table.row_names[rows]], self.labels.names[table.column_names[used]]
        return Contingency(*names, table.rows[known] - shift, columns, table.counts[known])

    def all(self, default: Sequence[str] = INTERNAL) -> dict[str, Score]:
        names = list(default if self.study.scores is None else self.study.scores)
        if self.truth is not None and not set(names) & set(AGAINST_TRUTH):
            names += AGAINST_TRUTH
        return {name: self.score(name) for name in SCORES if name in names}

    def score(self, name: str) -> Score:
        direction, n_rows = SCORES[name].direction, self.space.n_rows
        try:
            if name in AGAINST_TRUTH:
                return Score(
                    self._against_truth(name), None, None, int(self.table.counts.sum()) / n_rows, direction
                )
            self._check_affordable(name)
            value, interval = self._silhouette() if name == "silhouette" else (self._compute(name), None)
        except Undefined as error:
            return Score(None, reason=str(error), direction=direction)
        coverage = 1.0 if name in ("disco", "dbcv") else self.partition.n_members / n_rows
        return Score(value, interval, None, coverage, direction)

    def _check_affordable(self, name: str) -> None:
        require_two_clusters(self.clusters if name in ("disco", "dbcv") else self.partition)
        if SCORES[name].needs != "all rows":
            return
        self.space.require_memory()
        if self.study.scores is not None:
            return
        cost = dendrogram_cost(self.space, MIN_POINTS)  # also a fair price for the search between clusters
        if name == "dbcv":
            cost = cost / 3 + dbcv_cost(self.space, self.clusters)
        elif name == "disco":
            cost += 2.0 * self.space.n_rows * self.clusters.n_clusters
        if self.streamed or cost > LEAVE_OUT_PAST:
            why = (
                "needs all rows in memory" if self.streamed else "would take over a minute on this many rows"
            )
            reason = (
                f"{SCORES[name].title} was left out because it {why}. Ask for it with scores= (--scores "
                f"{name})."
            )
            self.decisions.append(Note("score_left_out", reason))
            raise Undefined(reason)

    def _compute(self, name: str) -> float:
        if name == "calinski_harabasz":
            return centroid.calinski_harabasz(self._centroids)
        if name == "davies_bouldin":
            return centroid.davies_bouldin(self.space, self.partition, self._centroids)
        if name == "dunn":
            return dunn(self.space, self.partition)
        if name == "dbcv":
            value, self.by_cluster[name] = dbcv(self.space, self.clusters)
            return value
        self.disco_rows = disco(self.space, self.clusters)
        self.by_cluster[name] = (
            np.bincount(self.clusters.codes + 1, self.disco_rows)[1:] / self.clusters.sizes
        )
        return float(self.disco_rows.mean())

    @functools.cached_property
    def _centroids(self) -> Centroids:
        return centroid.checked_centroids(self.space, self.partition)

    def _silhouette(self) -> tuple[float, tuple[float, float] | None]:
        space, partition, found = self.space, self.partition, None
        require_comparable(partition)
        if not self.study.exact and exact_cost(space, partition) > ESTIMATE_PAST:
            found = estimate(
                space, partition, TOLERANCE, CONFIDENCE, self.study.seed, keep_rows=not self.streamed
            )
        if found is not None:
            means, self.widths, self.widths_are_estimates = found.cluster_means, found.widths, True
            message = (
                f"The silhouette is estimated to ±{TOLERANCE} at {CONFIDENCE:.0%} confidence, and "
                "each row's and "
                "cluster's value more roughly. For exact values use exact=True (--exact)."
            )
            self.decisions.append(Note("silhouette_estimated", message))
        elif self.streamed:
            means = exact_totals(space, partition) / partition.sizes
        else:
            self.widths = exact_widths(space, partition)
            means = self.widths.totals(partition.codes, partition.n_clusters) / partition.sizes
        if self.streamed:
            self._sample_widths(None if found is None else found.proxy)
        self.by_cluster["silhouette"] = means[self.cluster_places]
        if found is not None:
            return found.value, found.interval
        return float(np.average(means, weights=partition.sizes)), None

    @property
    def cluster_places(self) -> Array:
        """Each real cluster's code in ``partition``."""
        places = np.arange(self.partition.n_clusters)
        noise = noise_place(self.partition.names) if self.study.noise == "cluster" else None
        return (places if noise is None else np.delete(places, noise))[: self.clusters.n_clusters]

    def _sample_widths(self, proxy: Proxy | None) -> None:
        sample = self.study.sample()
        codes = np.asarray(self.partition.codes[sample.rows])
        self.widths_are_estimates = not needs_no_pairs(self.space)
        if self.widths_are_estimates:
            method = proxy or Proxy.of(self.space, self.partition, self.study.seed)
            self.widths = method(
                Block(-len(codes), sample.space.data, codes)
            )  # numbered so that none is a landmark
        else:
            self.widths = ByMoments.of(self.space, self.partition)(Block(0, sample.space.data, codes))

    def _against_truth(self, name: str) -> float:
        if not len(self.table.counts):
            raise Undefined("No row has a true label.")
        return _LABEL_SCORES[name](self._judged_table)

    @functools.cached_property
    def _judged_table(self) -> Contingency:
        table = self.table
        if noise_place(table.row_names) is None and noise_place(table.column_names) is None:
            return table
        if self.study.noise == "cluster":
            how = "noise counts as one more cluster. To count each noise row alone, use noise='singletons'"
        else:
            how = (
                "each noise row counts as a cluster of its own, since leaving noise out would reward "
                "discarding rows. To count it as one cluster, use noise='cluster'"
            )
            table = table.with_noise_alone()
        self.decisions.append(Note("noise_against_truth", f"Against the truth, {how} (--noise)."))
        return table
