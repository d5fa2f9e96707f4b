"""Every score of one labeling, each with a value or with the reason that it has none."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .._base.errors import Undefined
from .._base.notes import Note
from .._base.types import Array
from ..compute import blocks
from ..data.labels.codes import Labels, Partition, noise_place
from ..geometry.space import Space
from ..metrics.contingency import Contingency, contingency_of
from ..metrics.inputs import coverage_of, require_two_clusters
from ..metrics.measuring import Case, Measurement
from ..metrics.registry import AGAINST_TRUTH, INTERNAL, SCORES, ScoreInfo
from ..metrics.score import Score
from ..pairwise.group_means.widths import Widths
from .study import Study

# Work is counted in nanoseconds of a reference core, never timed, so an input always takes the same path.
LEAVE_OUT_PAST, _LEAVE_OUT_OF_MIXED_PAST = 1e11, 1.5e10
_MOST_ALONE = 2**20  # noise rows that weights stand for; a survey's can stand for a whole country


@dataclass(eq=False)
class Scoring:
    """Computes scores on request, and keeps their parts for the tables of rows and clusters."""

    study: Study
    space: Space  # the study's own, or some of its rows
    labels: Labels
    truth: Labels | None
    widths: Widths | None = None  # of every row or, if the data is streamed, of the study's sample
    widths_are_estimates: bool = False
    by_cluster: dict[str, Array] = field(default_factory=dict)
    by_row: dict[str, Array] = field(default_factory=dict)
    decisions: list[Note] = field(default_factory=list)

    @functools.cached_property
    def clusters(self) -> Partition:
        """The real clusters, without noise."""
        return self.labels.partition("exclude").with_weights(self.space.weights)

    @functools.cached_property
    def partition(self) -> Partition:
        """What the classic scores see, under the user's policy for noise."""
        return (
            self.clusters
            if self.study.options.noise == "exclude"
            else self.labels.partition(self.study.options.noise).with_weights(self.space.weights)
        )

    @property
    def streamed(self) -> bool:
        return self.study.dataset.streamed and self.space is self.study.space

    @functools.cached_property
    def table(self) -> Contingency:
        """True labels against these, over the rows that have a true label."""
        assert self.truth is not None
        table = contingency_of(self.truth.codes, self.labels.codes, self.space.weights)
        known = table.row_names[table.rows] >= 0
        rows, shift = table.row_names >= 0, int(table.row_names[0] < 0)
        used, columns = np.unique(table.columns[known], return_inverse=True)
        names = self.truth.names[table.row_names[rows]], self.labels.names[table.column_names[used]]
        return Contingency(*names, table.rows[known] - shift, columns, table.counts[known])

    def all(self, default: Sequence[str] = INTERNAL) -> dict[str, Score]:
        return {name: self.score(name) for name in self._wanted(default)}

    @staticmethod
    def all_of_each(scorings: Sequence["Scoring"], default: Sequence[str]) -> list[dict[str, Score]]:
        """Of labelings of one space, which is in memory."""
        for name in scorings[0]._wanted(default) if scorings else ():
            if together := SCORES[name].together:
                together([scoring._case for scoring in scorings])
        return list(blocks.run(lambda scoring: scoring.all(default), scorings, "Scoring candidates"))

    def _wanted(self, default: Sequence[str]) -> list[str]:
        names = list(default if self.study.options.score_names is None else self.study.options.score_names)
        if self.truth is not None and not set(names) & set(AGAINST_TRUTH):
            names += AGAINST_TRUTH
        return [name for name in SCORES if name in names]

    def score(self, name: str) -> Score:
        info, weights = SCORES[name], self.space.weights
        try:
            if info.needs == "truth":
                if not len(self.table.counts):
                    raise Undefined("No row has a true label.")
                coverage = min(
                    float(
                        self.table.counts.sum() / (self.space.n_rows if weights is None else weights.sum())
                    ),
                    1.0,
                )
                return Score(info.measure(self._judged_table), None, None, coverage, info.direction)
            case = replace(self._case, partition=self.clusters, kept={}) if info.judges_noise else self._case
            self._check_affordable(info, case.partition)
            found: Measurement = info.measure(case)
        except Undefined as error:
            return Score(None, reason=str(error), direction=info.direction)
        self._keep_parts(info, found)
        coverage = 1.0 if info.judges_noise else coverage_of(self.space, self.partition)
        return Score(found.value, found.interval, None, coverage, info.direction)

    @functools.cached_property
    def _case(self) -> Case:
        study, sample = self.study, self.study.sample() if self.streamed else None
        return Case(self.space, self.partition, bool(study.options.exact), study.seed, sample)

    def _check_affordable(self, info: ScoreInfo, partition: Partition) -> None:
        require_two_clusters(partition)
        if info.needs == "all rows":
            self.space.require_memory()
        if self.study.options.score_names is not None:
            return
        cost = 0 if info.cost is None or self.streamed else info.cost(self.space, partition)
        if info.needs == "all rows" and self.streamed:
            why = "needs all rows in memory"
        elif cost > LEAVE_OUT_PAST:
            why = "is slow on this many rows"
        elif self.space.kind.is_mixed and cost > _LEAVE_OUT_OF_MIXED_PAST:
            why = "is slow on this many rows, and says little where categories set the density"
        else:
            return
        reason = (
            f"{info.title} was left out because it {why}. Ask for it with scores= (--scores {info.name})."
        )
        self.decisions.append(Note("score_left_out", reason))
        raise Undefined(reason)

    def _keep_parts(self, info: ScoreInfo, found: Measurement) -> None:
        self.decisions += found.decisions
        if found.by_cluster is not None:
            self.by_cluster[info.name] = found.by_cluster[
                slice(None) if info.judges_noise else self._cluster_places
            ]
        if found.by_row is not None:
            self.by_row[info.name] = found.by_row
        if found.widths is not None:
            self.widths, self.widths_are_estimates = found.widths, found.widths_are_estimates

    @property
    def _cluster_places(self) -> Array:
        """Each real cluster's code in ``partition``."""
        places = np.arange(self.partition.n_clusters)
        noise = noise_place(self.partition.names) if self.study.options.noise == "cluster" else None
        return (places if noise is None else np.delete(places, noise))[: self.clusters.n_clusters]

    @functools.cached_property
    def _judged_table(self) -> Contingency:
        table = self.table
        if noise_place(table.row_names) is None and noise_place(table.column_names) is None:
            return table
        if self.study.options.noise == "cluster":
            how = "noise counts as one more cluster. To count each noise row alone, use noise='singletons'"
        else:
            how = (
                "each noise row counts as a cluster of its own, since leaving noise out would reward "
                "discarding rows. To count it as one cluster, use noise='cluster'"
            )
            table = table.with_noise_alone(max(self.space.n_rows, _MOST_ALONE))
        self.decisions.append(Note("noise_against_truth", f"Against the truth, {how} (--noise)."))
        return table
