"""Candidates that we propose, for a user who has none, and those of the user's own grid."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.words import listed, percent
from ...cluster.clusterer import Clusterer
from ...data.containers.schema import TO_USE_GOWER
from ...data.labels.codes import encode
from ...metrics.registry import SCORES
from ..assessment import assess
from ..candidates import Candidate
from ..options import SearchOptions
from ..results import RankingRecord
from ..scoring import Scoring
from ..study import Study
from .leaders import leaders_of, parted_by_valleys
from .ranges import holds_over
from .rating import Ratings
from .reasons import POOR_AGREEMENT, NoCandidate
from .recommending import Finalist, Proposer, table_of
from .trials import Trial, Trials

FITTED_ROWS = 10_000  # Ward and HDBSCAN take time, and Ward memory, that grow with the square of this
_FITTED_WORK = 2e9  # operations on all pairs of the fitted rows; borrowed methods are slow at each
_PLAUSIBLE = 0.1  # a level this far below the best rating is worth a mention
_MOST_HALVINGS, _HALVES_A_ROUND = 6, 4  # then a step is under a hundredth; counts do not rise quite steadily
_QUICK_SCORES = [name for name, info in SCORES.items() if info.quick]


class Search(Proposer):
    def __init__(self, study: Study, options: SearchOptions, own: list[Candidate]) -> None:
        space = study.space
        space.require_memory()
        affordable = int(math.sqrt(_FITTED_WORK / space.distance.pair_work))
        sample = study.sample(max(min(FITTED_ROWS, affordable), study.multimodality_rows()))
        self.trials, self.options, self.own = Trials(study, sample, options), options, own
        self.methods = {
            name: method for name, method in options.chosen_methods.items() if method.works_on(space)
        }
        if not self.methods and not own and self._left_out():
            raise InputError(f"No method is left to try. {self._left_out()[0].message}")
        self._names, self._labelings = set[str](), dict[bytes, Trial]()

    def rounds(self) -> Iterator[list[Candidate]]:
        """A broad round, then the counts next to the leader's, which the broad steps may have passed over."""
        trials, brief = self.trials, self.trials.brief_for(self.trials.study.space)
        study = trials.study
        segments = bool(self.methods) and (study.space.kind.is_mixed or study.consensus().refits is not None)
        broad = replace(brief, is_hurried=self._is_hurried, segments=segments)
        methods = {name: method for name, method in self.methods.items() if name not in self._hopeless}
        proposed = [(name, each) for name, method in methods.items() for each in method.propose(broad)]
        yield self._untried([*self._candidates(proposed), *self.own])
        for _ in range(_MOST_HALVINGS):
            if between := self._untried(self._candidates(self._toward_the_range())):
                yield between
        stepping = {name: method.with_count for name, method in methods.items() if method.with_count}
        if stepping and trials.ranked:
            leader = int(trials.ranked[trials.rate().order[0]].codes.max()) + 1
            counts = [count for count in (leader - 1, leader, leader + 1) if count in brief.counts]
            proposed = [
                (name, with_count(brief, count)) for name, with_count in stepping.items() for count in counts
            ]
            yield self._untried(self._candidates(proposed))

    def _toward_the_range(self) -> list[tuple[str, Clusterer]]:
        """Settings between two of a method's that stepped over all the counts asked for."""
        proposed, least, most = [], self.options.min_clusters, self.options.max_clusters or math.inf
        for name, method in self.methods.items():
            tried = [
                (int(trial.codes.max()) + 1, trial.candidate.clusterer)
                for trial in self.trials.all
                if trial.candidate.proposed_by is method
                and trial.labels is not None
                and trial.candidate.clusterer
            ]
            if any(least <= count <= most for count, _ in tried):
                continue
            # Nearest the range first, and of equal counts the later, which came from a finer step.
            below = sorted((each for each in reversed(tried) if each[0] < least), key=lambda each: -each[0])
            above = sorted((each for each in reversed(tried) if each[0] > most), key=lambda each: each[0])
            halves = (low.halfway_to(high) for _, low in below for _, high in above)
            proposed += [(name, each) for each in itertools.islice(filter(None, halves), _HALVES_A_ROUND)]
        return proposed

    @property
    def _is_hurried(self) -> bool:
        """Where gaps have no say, Leiden nearly always wins. But methods that the user named run in full."""
        study = self.trials.study
        if not self.methods or self.options.methods:
            return False
        return not (study.consensus().gap_weight or study.multimodality()[1].is_of_numbers)

    @property
    def _hopeless(self) -> list[str]:
        return [name for name, method in self.methods.items() if method.needs_valleys and self._is_hurried]

    def _candidates(self, proposed: list[tuple[str, Clusterer]]) -> Iterator[Candidate]:
        study = self.trials.study
        for name, clusterer in proposed:
            yield Candidate.of(
                None,
                clusterer,
                study.space,
                study.seed,
                method=name,
                proposed_by=self.methods[name],
                on_every_row=False,
            )

    def _untried(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        fresh = []
        for candidate in candidates:
            # scikit-learn cuts a long pipeline's call short, so two that differ can read the same.
            if candidate.name not in self._names or candidate.space is not self.trials.study.space:
                self._names.add(candidate.name)
                fresh.append(candidate)
        return fresh

    def admit(self, fresh: list[Trial]) -> None:
        for trial in (trial for trial in fresh if trial.labels is not None):
            trial.reason = self._objection(trial)
            key = pd.factorize(trial.codes)[0].astype(np.int32).tobytes() + (trial.codes < 0).tobytes()
            if (first := self._labelings.setdefault(key, trial)) is not trial:
                trial.same_as = first
        unscored = [trial for trial in self.trials.ranked if trial.scores is None]
        scores = Scoring.all_of_each([self._scoring(trial) for trial in unscored], _QUICK_SCORES)
        for trial, found in zip(unscored, scores, strict=True):
            trial.scores = found

    def _objection(self, trial: Trial) -> str | None:
        assert trial.labels is not None
        clusters, limits, n_rows = trial.labels.partition("exclude"), self.options, len(trial.codes)
        if clusters.n_clusters < 2:
            return "It finds one cluster." if clusters.n_clusters else "It calls every row noise."
        if clusters.n_clusters == clusters.n_members:
            return "It leaves every row alone."
        if not limits.min_clusters <= clusters.n_clusters <= (limits.max_clusters or n_rows):
            return f"Its {clusters.n_clusters} clusters are outside the range asked for."
        if clusters.n_members < limits.min_coverage * n_rows:
            return f"It covers only {percent(clusters.n_members / n_rows)} of the rows."
        if clusters.sizes.min() * self.trials.study.space.n_rows < limits.min_cluster_size * n_rows:
            return "Its smallest cluster is under the size asked for."
        return None

    def _scoring(self, trial: Trial) -> Scoring:
        assert trial.labels is not None
        study, sample = self.trials.study, self.trials.sample
        truth = None if study.dataset.truth is None else study.dataset.truth.take(sample.rows)
        return Scoring(study, sample.space, trial.labels, truth)

    def shortlist(self, ratings: Ratings) -> list[int]:
        return leaders_of(self.trials, ratings)

    def cells(self, finalists: list[Finalist]) -> dict[Trial, dict[str, Any]]:
        return {
            trial: {
                "method": trial.candidate.method,
                "parameters": trial.candidate.parameters,
                "same_as": None if trial.same_as is None else trial.same_as.candidate.name,
            }
            for trial in self.trials.all
        }

    def finish(self, found: RankingRecord, finalists: list[Finalist], ratings: Ratings) -> RankingRecord:
        (first, *others), count = finalists, found.best.n_clusters
        parted = parted_by_valleys(self.trials, [other.place for other in others])
        close = {
            other.result.n_clusters
            for other in others
            if other.place in parted
            or ratings.values[other.place] >= ratings.values[first.place] - _PLAUSIBLE
        } - {count}
        if close and found.verdict != "none" and ratings.agreement[first.place] >= POOR_AGREEMENT:
            found = replace(found, _close_counts=sorted(close))
        held = holds_over(self.trials, first.trial)
        return replace(found, holds_over=held, decisions=found.decisions + self._left_out())

    def without_candidates(self) -> RankingRecord:
        trials, study = self.trials, self.trials.study
        limited = [
            trial
            for trial in trials.all
            if trial.labels is None or 1 < trial.codes.max() + 1 < np.sum(trial.codes >= 0)
        ]
        if self.options.min_eps is not None or self.options.max_eps is not None:
            limited += trials.all  # under a limit on eps, one cluster says nothing about the data
        if limited:
            raise InputError(
                f"No candidate was acceptable, of {len(trials.all)} tried. {limited[0].candidate.name}: "
                f"{limited[0].reason} Loosen the limits, or allow more methods."
            )
        together = Candidate(
            "All rows together", study.space, labels=encode(np.zeros(study.space.n_rows, np.int64))
        )
        sampled = len(trials.sample.rows)
        table, rows = table_of(trials, None, self.cells([]))
        return RankingRecord(
            best=assess(study, together),
            alternatives=[],
            table=table,
            _grounds=NoCandidate(sampled if sampled < study.space.n_rows else None),
            verdict="none",
            ties=[],
            decisions=self._left_out(),
            _rows=rows,
            _searched=True,
        )

    def _left_out(self) -> list[Note]:
        unfit = {
            name: each.needs for name, each in self.options.chosen_methods.items() if name not in self.methods
        }
        typed = [name for name, needs in unfit.items() if needs == "typed columns"]
        names = [name for name in unfit if name not in typed]
        notes = [f"Left out {listed(names)}: dense rows are needed."] if names else []
        if typed and self.options.methods:
            notes.append(f"Left out {listed(typed)}, which needs {TO_USE_GOWER}.")
        tried = {trial.candidate.method for trial in self.trials.all}
        if self.options.methods and (idle := [name for name in self.methods if name not in tried]):
            notes.append(f"Left out {listed(idle)}: there are too few rows or numbers for it.")
        if self._hopeless:
            notes.append(
                f"Left out as slow and seldom best on such data: {listed(self._hopeless)}. "
                "methods= (--methods) tries any that you name."
            )
        return [Note("methods_left_out", message) for message in notes]
