"""Compute the scores of one labeling. Each gets a value, or the reason that it has none."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .._base.errors import Undefined
from .._base.notes import Note
from .._base.types import Array
from ..compute import blocks
from ..data.labels.codes import Labels, Partition, noise_place
from ..geometry.space import Sample, Space
from ..metrics.contingency import Contingency, contingency_of
from ..metrics.inputs import coverage_of, require_a_cluster, require_two_clusters
from ..metrics.measuring import Case, Measurement, is_too_slow
from ..metrics.registry import AGAINST_TRUTH, INTERNAL, SCORES, ScoreInfo, by_default
from ..metrics.score import Score
from ..pairwise.group_means.widths import Widths
from .study import Study

# Costs are estimated nanoseconds. Nothing is timed, so the same input always gets the same scores.
LEAVE_OUT_PAST, _LEAVE_OUT_OF_MIXED_PAST = 1e11, 1.5e10
# In many columns density says little, and these scores compare all pairs: here, those of 4,000 embeddings.
_WIDE, _LEAVE_OUT_OF_WIDE_PAST = 32, 4000**2 * 384
_MOST_SINGLETONS = 2**20  # this bounds the noise singletons, since weights can stand for millions of rows


def contingency_of_known(down: Array, across: Array, weights: Array | None = None) -> Contingency:
    """Return the contingency table of two arrays of codes, without the rows in which either code is -1."""
    whole = contingency_of(down, across, weights)
    down, across = whole.row_names[whole.rows], whole.column_names[whole.columns]
    known = (down >= 0) & (across >= 0)
    row_names, rows = np.unique(down[known], return_inverse=True)
    column_names, columns = np.unique(across[known], return_inverse=True)
    return Contingency(row_names, column_names, rows, columns, whole.counts[known])


@dataclass(eq=False)
class Scoring:
    """Computes the scores of one labeling, and keeps their values by row and by cluster for the tables."""

    study: Study
    space: Space  # the study's own, or some of its rows
    labels: Labels
    truth: Labels | None
    widths: Widths | None = None  # the silhouette's mean distances for the ``held`` rows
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
        """The clusters as the classic scores see them, with noise treated as the option ``noise`` says."""
        if (noise := self.study.options.noise) == "exclude":
            return self.clusters
        return self.labels.partition(noise).with_weights(self.space.weights)

    @property
    def streamed(self) -> bool:
        return self.study.dataset.streamed and self.space is self.study.space

    @functools.cached_property
    def held(self) -> Sample:
        """The rows that get values of their own: all rows, or the study's sample if the data is streamed."""
        return self.study.sample() if self.streamed else Sample(np.arange(self.space.n_rows), self.space)

    @functools.cached_property
    def held_clusters(self) -> Partition:
        """The real clusters of the ``held`` rows, without weights. Some may be empty."""
        codes = self.clusters.codes_at(self.held.rows) if self.streamed else self.clusters.codes
        return Partition.of_codes(np.asarray(codes, np.int32), self.clusters.n_clusters)

    @functools.cached_property
    def table(self) -> Contingency:
        """The contingency table of the true labels against these, for the rows that have a true label."""
        assert self.truth is not None
        table = contingency_of_known(self.truth.codes, self.labels.codes, self.space.weights)
        true_names, names = self.truth.names[table.row_names], self.labels.names[table.column_names]
        return replace(table, row_names=true_names, column_names=names)

    def all(self, default: Sequence[str] = INTERNAL) -> dict[str, Score]:
        """Return the scores that the user asked for, or else ``default``. True labels add external scores."""
        return {name: self.score(name) for name in self.wanted(default)}

    @staticmethod
    def all_of_each(scorings: Sequence["Scoring"], default: Sequence[str]) -> list[dict[str, Score]]:
        """Return the scores of several labelings of one space in memory, sharing work where a score can."""
        for name in scorings[0].wanted(default) if scorings else ():
            if together := SCORES[name].together:
                together([scoring._case for scoring in scorings])
        return list(blocks.run(lambda scoring: scoring.all(default), scorings, "Scoring candidates"))

    def wanted(self, default: Sequence[str]) -> list[str]:
        asked = self.study.options.score_names
        names = by_default(default) if asked is None else list(asked)
        if self.truth is not None and not set(names) & set(AGAINST_TRUTH):
            names += by_default(AGAINST_TRUTH)
        return [name for name in (INTERNAL if self.truth is None else SCORES) if name in names]

    def score(self, name: str) -> Score:
        """Return one score. If it is undefined or too slow, it has a reason in place of a value."""
        info, weights = SCORES[name], self.space.weights
        try:
            if info.needs == "truth":
                if not len(self.table.counts):
                    raise Undefined("No row has a true label.")
                total = self.space.n_rows if weights is None else weights.sum()
                coverage = min(float(self.table.counts.sum() / total), 1.0)
                is_pooled = info.pools_noise and self.study.options.noise == "exclude"
                table = self.table if is_pooled else self.table_with_noise
                return Score(info.measure(table), None, None, coverage, info.direction)
            case = replace(self._case, partition=self.clusters, kept={}) if info.judges_noise else self._case
            self._check_affordable(info, case.partition)
            found: Measurement = info.measure(case)
        except Undefined as error:
            return Score(None, reason=str(error), direction=info.direction)
        self.decisions += [note for note in found.decisions if note not in self.decisions]
        if found.by_cluster is not None:
            self.by_cluster[name] = found.by_cluster[slice(None) if info.judges_noise else self._real_codes()]
        if found.by_row is not None:
            self.by_row[name] = found.by_row
        if found.widths is not None:
            self.widths, self.widths_are_estimates = found.widths, found.widths_are_estimates
        coverage = 1.0 if info.judges_noise else coverage_of(self.space, self.partition)
        return Score(found.value, found.interval, None, coverage, info.direction)

    @functools.cached_property
    def _case(self) -> Case:
        sample = self.held if self.streamed else None
        study, graph = self.study, self.study.graph if self.space is self.study.space else None
        return Case(self.space, self.partition, bool(study.options.exact), study.seed, sample, graph)

    def _check_affordable(self, info: ScoreInfo, partition: Partition) -> None:
        (require_a_cluster if info.takes_one_cluster else require_two_clusters)(partition)
        if info.needs == "all rows":
            self.space.require_memory()
        if self.study.options.score_names is not None:
            return
        cost = 0 if info.cost is None or self.streamed else info.cost(self.space, partition)
        if info.needs == "all rows" and self.streamed:
            why = "needs all rows in memory"
        elif is_too_slow(self.space, cost, LEAVE_OUT_PAST):
            why = "is slow on this many rows"
        elif self.space.kind.is_mixed and cost > _LEAVE_OUT_OF_MIXED_PAST:
            why = "is slow on this many rows, and says little where categories set the density"
        elif info.cost is not None and self._is_large_and_wide:
            why = "is slow and says little on large, wide data"
        else:
            return
        reason = f"{info.title} was left out because it {why}."
        reason += f" Ask for it with scores= (--scores {info.name})."
        self.decisions.append(Note("score_left_out", reason))
        raise Undefined(reason)

    @property
    def _is_large_and_wide(self) -> bool:
        """Whether the study's rows are so. A sample follows them, so that a result has one set of scores."""
        space = self.study.space
        is_wide = space.matrix is None and space.n_columns > _WIDE
        return is_wide and space.n_rows**2 * space.distance.pair_work > _LEAVE_OUT_OF_WIDE_PAST

    def _real_codes(self) -> Array:
        """Return the code that each real cluster has in ``partition``, where noise may be a cluster too."""
        places = np.arange(self.partition.n_clusters)
        noise = noise_place(self.partition.names) if self.study.options.noise == "cluster" else None
        return (places if noise is None else np.delete(places, noise))[: self.clusters.n_clusters]

    @functools.cached_property
    def table_with_noise(self) -> Contingency:
        """The contingency table, with each noise row as its own cluster unless ``noise="cluster"``."""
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
            table = table.with_noise_alone(max(self.space.n_rows, _MOST_SINGLETONS))
        self.decisions.append(Note("noise_against_truth", f"Against the truth, {how} (--noise)."))
        return table
