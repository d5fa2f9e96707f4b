"""Compare the user's own candidates: assess each in full, and find how each differs from the best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.notes import Finding, Note
from ..._base.types import Array
from ..._base.words import percent
from ...data.labels.codes import Labels
from ...hierarchy.agreement import match
from ...metrics.contingency import contingency_of
from ...metrics.registry import INTERNAL, SCORES
from ...metrics.score import Score
from ..candidates import Candidate
from ..results import EvaluationRecord, RankingRecord
from ..scoring import Scoring
from ..study import Study
from .rating import Ratings, score_columns
from .recommending import Finalist, Proposer
from .trials import Trial, Trials

_MOST_DIFFERENCES = 5  # the candidates whose differences are put in words
_REAL_PART = 0.1  # a smaller share of a cluster counts as stray rows, and not as a split
_MAJORITY = 0.5


@dataclass(frozen=True)
class CandidatesDiffer(Finding):
    """How another candidate differs from the best, in terms of the best's clusters."""

    code = "candidates_differ"
    best: str
    other: str
    split: Array
    merged: list[Array]
    lost: Array  # the clusters that the other candidate calls noise
    dropped: float  # the share of the rows that it turns into noise
    kept: float  # the share that it moves from noise into clusters
    moved: float  # the share that it separates from most of their cluster


class Comparison(Proposer):
    def __init__(self, study: Study, candidates: list[Candidate]) -> None:
        self.trials, self.candidates, self.decisions = Trials(study, study.sample()), candidates, list[Note]()

    def rounds(self) -> Iterator[list[Candidate]]:
        yield self.candidates

    def admit(self, fresh: list[Trial]) -> None:
        """Rank every candidate that has labels, since the user asked about each."""

    def shortlist(self, ratings: Ratings) -> list[int]:
        counts = [_labels(trial).partition("exclude").n_clusters for trial in self.trials.ranked]
        return sorted(ratings.order, key=lambda place: counts[place] < 2)

    def cells(self, finalists: list[Finalist]) -> dict[Trial, dict[str, Any]]:
        return {
            each.trial: {
                "n_clusters": each.result.n_clusters,
                "coverage": 1 - each.result.n_noise / each.result.n_rows,
                "verdict": each.result.verdict,
                "match_with_best": match(finalists[0].trial.codes, each.trial.codes),
                **score_columns(each.scores),
                **{f"shared_{name}": value for name, value in shared.items()},
            }
            for each, shared in zip(finalists, self._on_shared_rows(finalists), strict=True)
        }

    def finish(self, found: RankingRecord, finalists: list[Finalist], ratings: Ratings) -> RankingRecord:
        best, rows = finalists[0], self.trials.sample.rows
        codes = _codes(best.trial, rows)
        differences = [
            _difference(best.result, codes, other.result, _codes(other.trial, rows))
            for other in finalists[1 : 1 + _MOST_DIFFERENCES]
        ]
        return replace(found, _findings=[*differences, *found._findings], decisions=self.decisions)

    def without_candidates(self) -> RankingRecord:
        raise InputError(f"No candidate could be fitted. {self.trials.all[0].reason}")

    def _on_shared_rows(self, finalists: list[Finalist]) -> list[dict[str, Any]]:
        """Score each on the rows that all of them cluster, so that none gains by calling hard rows noise."""
        study = self.trials.study
        if not any(each.result.n_noise for each in finalists):
            return [
                score_columns({name: each.scores[name] for name in INTERNAL if name in each.scores})
                for each in finalists
            ]
        rows = study.sample().rows if study.dataset.streamed else np.arange(study.space.n_rows)
        covered = np.all([_codes(each.trial, rows) >= 0 for each in finalists], axis=0)
        if not covered.any():
            self.decisions.append(Note("shared_rows", "No row is in a cluster for every candidate."))
            return [{} for _ in finalists]
        message = (
            f"Scores marked shared use the {percent(covered.mean())} of the rows that every candidate puts "
            "in a cluster."
        )
        self.decisions.append(Note("shared_rows", message))
        space = study.space.subset(rows[covered])

        def scores_of(each: Finalist) -> dict[str, Score]:
            scoring = Scoring(study, space, _labels(each.trial).take(rows[covered]), None)
            has_these_rows = each.result.n_rows - each.result.n_noise == space.n_rows
            if not has_these_rows or study.dataset.streamed or study.options.noise != "exclude":
                return scoring.all()
            found = {}
            for name in (name for name in INTERNAL if name in each.scores):
                own, info = each.scores[name], SCORES[name]
                if info.noise_adds_nothing and own.value is not None:
                    found[name] = replace(own, value=own.value * each.result.n_rows / space.n_rows)
                else:
                    found[name] = scoring.score(name) if info.judges_noise else own
            return found

        return [score_columns(scores_of(each)) for each in finalists]


def _difference(
    best: EvaluationRecord, best_codes: Array, other: EvaluationRecord, other_codes: Array
) -> CandidatesDiffer:
    table = contingency_of(best_codes, other_codes)
    ours, theirs = table.row_names[table.rows], table.column_names[table.columns]
    shares, names = table.counts / table.row_totals[table.rows], best.clusters["label"].to_numpy()
    real, most = (ours >= 0) & (theirs >= 0), shares > _MAJORITY
    homes = np.flatnonzero(np.bincount(theirs[real & most]) > 1)
    return CandidatesDiffer(
        best.name,
        other.name,
        split=names[np.flatnonzero(np.bincount(ours[real & (shares >= _REAL_PART)]) > 1)],
        merged=[names[ours[real & most & (theirs == home)]] for home in homes],
        lost=names[ours[(ours >= 0) & (theirs < 0) & most]],
        dropped=table.counts[(ours >= 0) & (theirs < 0)].sum() / len(best_codes),
        kept=table.counts[(ours < 0) & (theirs >= 0)].sum() / len(best_codes),
        moved=table.counts[~most].sum() / len(best_codes),
    )


def _labels(trial: Trial) -> Labels:
    assert trial.candidate.labels is not None
    return trial.candidate.labels


def _codes(trial: Trial, rows: Array) -> Array:
    """Return each row's cluster, numbered as in the candidate's table of clusters."""
    return _labels(trial).partition("exclude").codes_at(rows)
