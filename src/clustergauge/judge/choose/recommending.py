"""The one pipeline behind `compare` and `search`: fit what is proposed, rate it, and explain the best."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.notes import Note
from ...cluster.methods.dbscan import Dbscan
from ...geometry.geography import EARTH_RADIUS_KM
from ...separation.verdict import Judgement
from ..assessment import assess
from ..candidates import Candidate
from ..explain.findings import ClustererWarned
from ..results import EvaluationRecord, RankingRecord, TableRow
from .by_count import ByCount
from .extension import on_all_rows, stability_on_sample
from .rating import TIED_AGREEMENT, Ratings, are_tied, score_columns, verdict_of
from .reasons import Grounds, basis_of
from .trials import Trial, Trials

_ABOUT = ("name", "method", "parameters", "n_clusters", "coverage", "rating", "agreement", "neighbours_kept")
_FIRST, _LAST = (*_ABOUT, "verdict", "match_with_best"), ("same_as", "reason")  # the scores go in between


@dataclass(frozen=True)
class Finalist:
    place: int  # the position among the ranked trials, which is also that in the ratings
    trial: Trial
    candidate: Candidate  # with a label for every row
    result: EvaluationRecord
    decisions: list[Note]  # these say how the rows outside the sample were labelled

    @property
    def scores(self) -> dict[str, Any]:
        """The scores that the table of candidates shows."""
        return self.result.scores if self.trial.scores is None else self.trial.scores


class Proposer(ABC):
    """The source of candidates, which also adds its own columns and notes to the result."""

    trials: Trials

    @abstractmethod
    def rounds(self) -> Iterator[list[Candidate]]:
        """Yield batches of candidates. Each batch is fitted before the next is asked for."""

    @abstractmethod
    def admit(self, fresh: list[Trial]) -> None:
        """Mark the trials that are not to be ranked."""

    @abstractmethod
    def shortlist(self, ratings: Ratings) -> list[int]:
        """Return the positions of the trials to assess in full, best first."""

    @abstractmethod
    def cells(self, finalists: list[Finalist]) -> dict[Trial, dict[str, Any]]:
        """Return the cells that this proposer adds to each candidate's row of the table."""

    @abstractmethod
    def finish(self, found: RankingRecord, finalists: list[Finalist], ratings: Ratings) -> RankingRecord: ...

    @abstractmethod
    def without_candidates(self) -> RankingRecord:
        """Return the result for when no trial can be ranked, or raise an error."""


def recommend(proposer: Proposer) -> RankingRecord:
    trials = proposer.trials
    for candidates in proposer.rounds():
        proposer.admit(trials.run(candidates))
    if not trials.ranked:
        return proposer.without_candidates()
    ratings, wants_stability = trials.rate(), trials.study.options.stability
    first, *others = finalists = [
        _finalist(trials, place, wants_stability and not (rank and trials.searched), not rank)
        for rank, place in enumerate(proposer.shortlist(ratings))
    ]
    best, verdict = first.result, verdict_of(first.result, ratings, trials.searched)
    if verdict == "none" and best.verdict != "none":
        best = _overruled(best)
    ties = [
        each.result.name
        for each in others
        if are_tied(ratings, first.place, each.place, first.scores, each.scores)
    ]
    table, rows = table_of(trials, ratings, proposer.cells(finalists))
    in_order = [trials.ranked[place] for place in (first.place, *ratings.order)]
    labelings = [(each.candidate.short_name or each.candidate.name, each.codes) for each in in_order]
    found = RankingRecord(
        best=best,
        alternatives=[each.result for each in others],
        table=table,
        verdict=verdict,
        ties=ties,
        decisions=first.decisions,
        # A ranking's JSON only names its alternatives, so their warnings are repeated here.
        _findings=[
            ClustererWarned(each.result.name, heard.message)
            for each in others
            for heard in each.candidate.warnings
        ],
        _grounds=_grounds(ratings, first.place, others[0].place if others else None),
        _rows=rows,
        _searched=trials.searched,
        _by_count=ByCount.of(trials.study, trials.sample.rows, labelings),
    )
    return proposer.finish(found, finalists, ratings)


def _overruled(result: EvaluationRecord) -> EvaluationRecord:
    """Return the result with the verdict "none", under which no cluster is sound."""
    diagnoses = [
        replace(each, status="unsure", cause="no_clusters") if each.status == "sound" else each
        for each in result._diagnoses
    ]
    clusters = result.clusters.assign(status=[each.status for each in diagnoses])
    judgement = Judgement("none", "best_of_many")
    return replace(result, verdict="none", clusters=clusters, _judgement=judgement, _diagnoses=diagnoses)


def _grounds(ratings: Ratings, place: int, runner_up: int | None) -> Grounds:
    rating, consensus = ratings.each[place], ratings.consensus
    second = None if runner_up is None else ratings.each[runner_up].agreement
    return Grounds(
        basis=basis_of(consensus),
        n_groups=None if consensus.gaps is None else consensus.gaps.count,
        has_valleys=ratings.has_valleys,
        by_resamples=consensus.refits is not None,
        by_numbers=ratings.by_numbers,
        agreement=rating.agreement,
        neighbours_kept=rating.neighbours_kept,
        kept_by_chance=rating.kept_by_chance,
        sampled=ratings.sampled,
        runner_up_agreement=second,
        agrees_as_much=second is not None and rating.agreement - second < TIED_AGREEMENT,
    )


def _finalist(trials: Trials, place: int, stability: bool, is_chosen: bool) -> Finalist:
    trial, study = trials.ranked[place], trials.study
    candidate, decisions = on_all_rows(trials, trial)
    stable = None
    if stability and candidate.on_every_row:
        stable = candidate.stability(study.seed)
    elif stability:
        stable = stability_on_sample(trials, trial, candidate)
    return Finalist(place, trial, candidate, assess(study, candidate, stable, is_chosen), decisions)


def table_of(
    trials: Trials, ratings: Ratings | None, cells: dict[Trial, dict[str, Any]]
) -> tuple[pd.DataFrame, list[TableRow]]:
    """Return the table of all candidates, best first. Those with equal labels share a rating and scores."""
    places = {trial: place for place, trial in enumerate(trials.ranked)}
    rows, ranks = [], list[tuple[bool, bool, float]]()
    for trial in trials.all:
        original = trial.same_as or trial
        row: dict[str, Any] = {"name": trial.candidate.name, "reason": trial.reason}
        row |= dict.fromkeys(("n_clusters", "coverage", "rating", "agreement", "neighbours_kept"), np.nan)
        if trial.labels is not None:
            row |= {"n_clusters": trial.codes.max() + 1, "coverage": np.mean(trial.codes >= 0)}
        row |= score_columns(original.scores or {}) | cells.get(trial, {})
        if ratings is not None and (place := places.get(original)) is not None:
            value, agreement, kept, *_ = ratings.each[place]
            row |= {"rating": value, "agreement": agreement, "neighbours_kept": kept}
            ranks.append((False, row["n_clusters"] < 2, -ratings.rounded[place]))
        else:
            ranks.append((True, False, 0.0))
        rows.append(row)
    found = dict.fromkeys(key for row in rows for key in row) or dict.fromkeys(_ABOUT + _LAST)
    middle = (key for key in found if key not in _FIRST + _LAST)
    columns = [key for key in (*_FIRST, *middle, *_LAST) if key in found]
    order = sorted(range(len(rows)), key=ranks.__getitem__)
    table = pd.DataFrame([rows[at] for at in order], columns=columns).astype({"n_clusters": "Int64"})
    return table, [_table_row(trials, trials.all[at]) for at in order]


def _table_row(trials: Trials, trial: Trial) -> TableRow:
    candidate, eps = trial.candidate, None
    method = candidate.proposed_by
    if method is not None and isinstance(candidate.clusterer, Dbscan):
        unit = EARTH_RADIUS_KM if trials.study.options.in_degrees else 1
        eps = candidate.clusterer.radius(candidate.space) * unit
    return TableRow(
        candidate.short_name or candidate.name,
        trial.labels is None,
        candidate.method if method is None else method.title,
        method is None or method.takes_count,
        eps,
    )
