"""The candidates of ``search``: those that each method proposes, and those of the user's own grid."""

import hashlib
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.words import listed
from ...cluster.brief import FEW_SEGMENTS
from ...cluster.clusterer import Clusterer
from ...data.containers.schema import TO_USE_GOWER
from ...data.labels.codes import encode
from ...hierarchy.clusterer import LeidenConsensus
from ...metrics.registry import SCORES
from ...metrics.score import Score
from ..assessment import assess
from ..candidates import Candidate
from ..groups import groups_of
from ..inheriting import with_inherited_ids
from ..options import SearchOptions
from ..results import EvaluationRecord, RankingRecord
from ..scoring import Scoring
from ..study import Study
from .asking import rows_to_label
from .extension import from_repeatable, refit_the_best
from .guidance import guided_by_hints
from .leaders import following_valleys, leaders_of
from .ranges import holds_over
from .rating import consensus_for
from .reasons import MAIN_WEIGHT, POOR_AGREEMENT, NoCandidate
from .recommending import Finalist, Proposer, table_of
from .trials import Trial, Trials

FITTED_ROWS = 10_000  # The time of Ward and HDBSCAN grows with the square of the rows.
_ROWS_A_GROUP = 20  # A method that the user names is fitted to this many rows for each of many groups.
_FITTED_WORK = 2e9  # This bounds the operations on all pairs of fitted rows, at which scikit-learn is slow.
_PLAUSIBLE = 0.1  # A level whose rating is at most this far below the best is named as a possible answer.
# Six bisections bring a step under 1%. Each tries several settings, as counts are not quite monotonic.
_BISECTIONS, _MIDPOINTS = 6, 4
_BY_GRAPH = {"leiden", "consensus"}  # the methods that read the neighbour graph
_QUICK_SCORES = [name for name, info in SCORES.items() if info.quick]


class Search(Proposer):
    """The candidates of ``search``, checked against the user's limits. Most are fitted to a sample."""

    def __init__(self, study: Study, options: SearchOptions, own: list[Candidate]) -> None:
        space = study.space
        space.require_memory()
        self.options, self.own, self.groups = options, own, groups_of(study)
        self._n_groups = self.groups.hierarchy.n_groups if self.groups and self.groups.are_many else 0
        # Leiden runs on every row if the hierarchy did, since their neighbours are then known.
        is_linked = self.groups is not None and self.groups.sample.space is space
        self._graph = (study.graph or space) if is_linked else None
        self.trials = Trials(study, study.sample(self._fitted_rows(study)), options)
        self.methods = {name: each for name, each in options.chosen_methods.items() if each.works_on(space)}
        if not self.methods and not own and self._left_out():
            raise InputError(f"No method is left to try. {self._left_out()[0].message}")
        self._names, self._labelings = set[str](), dict[bytes, Trial]()
        if not own:
            self.drawn_counts = options.max_clusters or max(FEW_SEGMENTS, 2 * options.min_clusters)

    def _fitted_rows(self, study: Study) -> int:
        """Return the size of the sample to which candidates are fitted, unless they run on every row."""
        if self.groups and self._n_groups and self._graph is None:
            return len(self.groups.sample.rows)
        affordable = int(math.sqrt(_FITTED_WORK / study.space.distance.pair_work))
        count = max(min(FITTED_ROWS, affordable), study.multimodality_rows())
        named = set(self.options.chosen_methods if self.options.methods else ())
        return max(count, _ROWS_A_GROUP * self._n_groups) if self.own or named - _BY_GRAPH else count

    def run_trials(self) -> None:
        """Try a broad range of settings, then the counts next to the best, which may have been skipped."""
        trials, study, brief = self.trials, self.trials.study, self.trials.brief_for(self.trials.study.space)
        consensus = consensus_for(study)
        brief = replace(brief, n_groups=self._n_groups, graph=self._graph)
        if self.groups and self._n_groups:
            brief = replace(brief, resolution=float(np.median(self.groups.hierarchy.resolutions)))
        segments = consensus is not None and (study.space.kind.is_mixed or consensus.refits is not None)
        # Density judges shapes, whose own methods give a simpler call for the same clusters.
        is_useful = self._graph and not (consensus and (consensus.gap_weight >= MAIN_WEIGHT or segments))
        if is_useful or self._n_groups or self.options.methods:
            share = 1 if self._graph else trials.sample.space.n_rows / study.space.n_rows
            least = math.ceil(share * brief.limits.min_cluster_size)
            brief = replace(brief, consensus=LeidenConsensus(least))
        broad = replace(brief, is_quick=self._is_quick, segments=segments)
        methods = {name: method for name, method in self.methods.items() if name not in self._skipped}
        self._try(((name, each) for name in methods for each in methods[name].propose(broad)), self.own)
        for _ in range(_BISECTIONS):
            self._try(self._midpoints())
        makers = {name: method.with_count for name, method in methods.items() if method.with_count}
        if makers and trials.ranked:
            best = trials.best_first()[0].n_clusters
            counts = [count for count in (best - 1, best, best + 1) if count in brief.counts]
            self._try((name, make(brief, count)) for name, make in makers.items() for count in counts)

    def _midpoints(self) -> list[tuple[str, Clusterer]]:
        """Return settings between tried ones, for each method that gave only too few or too many clusters."""
        proposed, least, most = [], self.options.min_clusters, self.options.max_clusters or math.inf
        for name, method in self.methods.items():
            own = [each for each in self.trials.all if each.candidate.proposed_by is method and each.labels]
            tried = [(each.n_clusters, each.candidate.clusterer) for each in own if each.candidate.clusterer]
            if any(least <= count <= most for count, _ in tried):
                continue
            # The count nearest the range comes first. Of equal counts the later does, as its step was finer.
            below = sorted((each for each in reversed(tried) if each[0] < least), key=lambda each: -each[0])
            above = sorted((each for each in reversed(tried) if each[0] > most), key=lambda each: each[0])
            halves = (low.halfway_to(high) for _, low in below for _, high in above)
            proposed += [(name, each) for each in itertools.islice(filter(None, halves), _MIDPOINTS)]
        return proposed

    @property
    def _is_quick(self) -> bool:
        """Whether to try few settings, since Leiden nearly always wins where density gaps have no weight."""
        study = self.trials.study
        if not self.methods or self.options.methods:  # Methods that the user named run in full.
            return False
        consensus = consensus_for(study)
        return consensus is None or not (consensus.gap_weight or study.multimodality()[1].is_of_numbers)

    @property
    def _skipped(self) -> list[str]:
        if not self._is_quick:
            return []
        if consensus_for(self.trials.study) is None:  # Only the graph's own methods then come near the best.
            return [name for name in self.methods if name not in _BY_GRAPH]
        return [name for name, method in self.methods.items() if method.needs_valleys]

    def _candidate(self, method: str, clusterer: Clusterer) -> Candidate:
        study, on_every_row = self.trials.study, self._graph is not None and method in _BY_GRAPH
        clusterer, space = clusterer.with_graph(study.space, study.graph)
        about = {"method": method, "proposed_by": self.methods[method], "on_every_row": on_every_row}
        return Candidate.of(None, clusterer, space, study.seed, **about)

    def _try(self, proposed: Iterable[tuple[str, Clusterer]], own: Sequence[Candidate] = ()) -> None:
        """Add a trial for each of the settings that are new."""
        study, fresh = self.trials.study, []
        for candidate in (*itertools.starmap(self._candidate, proposed), *own):
            # scikit-learn cuts a long pipeline's call short, so two that differ can have the same name.
            if candidate.name not in self._names or candidate.space not in (study.space, study.graph):
                self._names.add(candidate.name)
                fresh.append(candidate)
        if fresh:
            self._add(fresh)

    def _add(self, candidates: list[Candidate]) -> None:
        """Fit the candidates, mark those that repeat or break a limit, and score the others."""
        study = self.trials.study
        for trial in (trial for trial in self.trials.run(candidates) if trial.labels is not None):
            trial.reason = self.trials.objection_to(trial.found)
            codes = trial.found.codes
            key = hashlib.sha256(pd.factorize(codes)[0].tobytes() + (codes < 0).tobytes()).digest()
            if (first := self._labelings.setdefault(key, trial)) is not trial:
                trial.same_as = first
        unscored, sample = [trial for trial in self.trials.ranked if trial.scores is None], self.trials.sample
        truth = None if study.dataset.truth is None else study.dataset.truth.take(sample.rows)
        scorings = [Scoring(study, sample.space, trial.labels, truth) for trial in unscored if trial.labels]
        for trial, scores in zip(unscored, self._scores_of(scorings), strict=True):
            trial.scores = scores

    def _scores_of(self, scorings: list[Scoring]) -> list[dict[str, Score]]:
        return Scoring.all_of_each(scorings, _QUICK_SCORES)

    def shortlist(self, best_first: list[Trial]) -> list[Trial]:
        self._try((), refit_the_best(self.trials, best_first))
        best_first = from_repeatable(self.trials, self.trials.best_first())
        # A user who names the methods wants the clusters that those give.
        if not self.options.methods and not self.own and (guided := guided_by_hints(self.trials, best_first)):
            self._try((), guided)
            best_first = self.trials.best_first()
        return leaders_of(self.trials, best_first)

    def cells(self, finalists: list[Finalist]) -> dict[Trial, dict[str, Any]]:
        return {
            trial: {
                "method": trial.candidate.method,
                "parameters": trial.candidate.parameters,
                "same_as": None if trial.same_as is None else trial.same_as.candidate.name,
            }
            for trial in self.trials.all
        }

    def finish(self, found: RankingRecord, finalists: list[Finalist]) -> RankingRecord:
        best, *others = (each.trial for each in finalists)
        close = [each for each in others if each.rating.value >= best.rating.value - _PLAUSIBLE]
        close += following_valleys(self.trials, others)
        if found.verdict != "none" and best.rating.agreement >= POOR_AGREEMENT:
            counts = {each.result.n_clusters for each in finalists if each.trial in close}
            found = replace(found, _close_counts=sorted(counts - {found.best.n_clusters}))
        held = holds_over(self.trials, best)
        return replace(found, holds_over=held, decisions=found.decisions + self._left_out())

    def without_candidates(self) -> RankingRecord:
        trials, study = self.trials, self.trials.study
        limited = [
            each for each in trials.all if not each.labels or 1 < each.n_clusters < each.found.n_members
        ]
        if self.options.min_eps is not None or self.options.max_eps is not None:
            limited += trials.all  # Under a limit on eps, one cluster says nothing about the data.
        if limited:
            raise InputError(
                f"No candidate was acceptable, of {len(trials.all)} tried. {limited[0].candidate.name}: "
                f"{limited[0].reason} Loosen the limits, or allow more methods."
            )
        best, sampled = self._all_together(), len(trials.sample.rows)
        table, rows = table_of(trials, self.cells([]))
        return RankingRecord(
            best=best,
            rows_to_label=rows_to_label(trials, [], best),
            alternatives=[],
            table=table,
            _grounds=NoCandidate(sampled if sampled < study.space.n_rows else None),
            verdict="none",
            ties=[],
            decisions=self._left_out(),
            _rows=rows,
            _searched=True,
        )

    def _all_together(self) -> EvaluationRecord:
        study = self.trials.study
        whole = Candidate(
            "All rows together", study.space, labels=encode(np.zeros(study.space.n_rows, np.int64))
        )
        return assess(study, with_inherited_ids(study, whole))

    def _left_out(self) -> list[Note]:
        """Return a note for each reason that some methods were not tried."""
        unfit = [name for name in self.options.chosen_methods if name not in self.methods]
        typed = [name for name in unfit if self.options.chosen_methods[name].needs == "typed columns"]
        names = [name for name in unfit if name not in typed]
        notes = [f"Left out {listed(names)}: dense rows are needed."] if names else []
        if typed and self.options.methods:
            notes.append(f"Left out {listed(typed)}, which needs {TO_USE_GOWER}.")
        tried = {trial.candidate.method for trial in self.trials.all}
        if self.options.methods and (idle := [name for name in self.methods if name not in tried]):
            notes.append(f"Left out {listed(idle)}: there are too few rows or numeric columns.")
        if self._skipped:
            notes.append(
                f"Left out as slow and seldom best on such data: {listed(self._skipped)}. "
                "To try a method anyway, name it in methods= (--methods)."
            )
        return [Note("methods_left_out", message) for message in notes]
