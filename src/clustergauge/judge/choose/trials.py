"""Fit a search's proposals on one sample, and score each distinct labeling once."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from ..._base.types import Array
from ..._base.words import percent
from ...compute import blocks
from ...data.labels import Labels, encode
from ...metrics.score import Score
from .. import clusterers
from ..scoring import Scoring
from ..study import Sample, Study
from .proposals import Limits, Proposal

QUICK_SCORES = ("silhouette", "calinski_harabasz", "davies_bouldin", "disco")


@dataclass(eq=False)
class Trial:
    method: str
    clusterer: Any
    name: str
    on_every_row: bool
    labels: Labels | None = None  # of the sample's rows
    reason: str | None = None  # why it is not ranked
    same_as: "Trial | None" = None
    scores: dict[str, Score] = field(default_factory=dict)

    @property
    def codes(self) -> Array:
        assert self.labels is not None
        return self.labels.partition("exclude").codes


@dataclass
class Trials:
    study: Study
    sample: Sample
    limits: Limits
    all: list[Trial] = field(default_factory=list)
    _seen: dict[bytes, Trial] = field(default_factory=dict)

    @property
    def ranked(self) -> list[Trial]:
        """The distinct labelings that the user would accept."""
        return [trial for trial in self.all if trial.reason is None and trial.same_as is None]

    def run(self, proposals: list[Proposal]) -> None:
        known, fresh = {trial.name for trial in self.all}, []
        for proposal in proposals:
            clusterer = clusterers.ready(proposal.clusterer, self.sample.space, self.study.seed)
            if (name := clusterers.name_of(clusterer)) not in known:
                known.add(name)
                fresh.append(Trial(proposal.method, clusterer, name, proposal.on_every_row))
        blocks.each(self._fit, fresh, "Trying clusterers")
        distinct = []
        for trial in (trial for trial in fresh if trial.labels is not None):
            trial.reason = self._objection(trial)
            codes = trial.codes
            first = self._seen.setdefault(
                pd.factorize(codes)[0].astype(np.int32).tobytes() + (codes < 0).tobytes(), trial
            )
            if first is not trial:
                trial.same_as = first
            elif trial.reason is None:
                distinct.append(trial)
        blocks.each(self._score, distinct, "Scoring candidates")
        self.all += fresh

    def fit(self, clusterer: Any, on_every_row: bool) -> Array:
        """The labels of the sample's rows."""
        if on_every_row:
            return clusterers.fit(clusterer, self.study.space)[self.sample.rows]
        return clusterers.fit(clusterer, self.sample.space)

    def _fit(self, trial: Trial) -> None:
        space = self.sample.space
        try:
            if trial.method == "ward":
                tree = space.keep("ward", lambda: hierarchy.ward(clusterers.rows_for(trial.clusterer, space)))
                labels = hierarchy.fcluster(tree, trial.clusterer.n_clusters, "maxclust") - 1
            else:
                labels = self.fit(trial.clusterer, trial.on_every_row)
            trial.labels = encode(labels)
        except Exception as error:  # a borrowed clusterer may raise anything, and the search goes on
            trial.reason = f"It failed: {' '.join(str(error).split()) or type(error).__name__}"

    def _objection(self, trial: Trial) -> str | None:
        assert trial.labels is not None
        clusters, limits, n_rows = trial.labels.partition("exclude"), self.limits, len(self.sample.rows)
        if clusters.n_clusters < 2:
            return "It finds one cluster." if clusters.n_clusters else "It calls every row noise."
        if clusters.n_clusters == clusters.n_members:
            return "It leaves every row alone."
        if not limits.min_clusters <= clusters.n_clusters <= (limits.max_clusters or n_rows):
            return f"Its {clusters.n_clusters} clusters are outside the range asked for."
        if clusters.n_members < limits.min_coverage * n_rows:
            return f"It covers only {percent(clusters.n_members / n_rows)} of the rows."
        if clusters.sizes.min() * self.study.space.n_rows < limits.min_cluster_size * n_rows:
            return "Its smallest cluster is under the size asked for."
        return None

    def _score(self, trial: Trial) -> None:
        assert trial.labels is not None
        truth = None if self.study.truth is None else self.study.truth.take(self.sample.rows)
        trial.scores = Scoring(self.study, self.sample.space, trial.labels, truth).all(QUICK_SCORES)
