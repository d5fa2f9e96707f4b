"""Compare the user's own candidates: assess each in full, and find how each differs from the best."""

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
from ..results import RankingRecord
from ..scoring import Scoring
from ..study import Study
from .recommending import Finalist, Proposer, score_columns
from .trials import Trial, Trials

_MOST_DIFFERENCES = 5  # The differences of at most this many candidates are put in words.
_REAL_PART = 0.1  # A smaller share of a cluster counts as stray rows, and not as a split.
_MAJORITY = 0.5


@dataclass(frozen=True)
class CandidatesDiffer(Finding):
    """How another candidate differs from the best, in terms of the best's clusters."""

    code = "candidates_differ"
    best: str
    other: str
    split: Array  # the clusters that the other candidate divides
    merged: list[Array]  # each set of clusters that the other candidate joins
    lost: Array  # the clusters that the other candidate calls noise
    dropped: float  # the share of the rows that it turns into noise
    kept: float  # the share that it moves from noise into clusters
    moved: float  # the share that it separates from most of their cluster


class Comparison(Proposer):
    """The candidates of ``compare``. Each one that has labels is ranked and assessed in full."""

    def __init__(self, study: Study, candidates: list[Candidate]) -> None:
        self.trials, self.candidates, self.decisions = Trials(study, study.sample()), candidates, list[Note]()

    def run_trials(self) -> None:
        self.trials.run(self.candidates)

    def shortlist(self, best_first: list[Trial]) -> list[Trial]:
        return sorted(best_first, key=lambda trial: _labels(trial).partition("exclude").n_clusters < 2)

    def cells(self, finalists: list[Finalist]) -> dict[Trial, dict[str, Any]]:
        return {
            each.trial: {
                "n_clusters": each.result.n_clusters,
                "coverage": 1 - each.result.n_noise / each.result.n_rows,
                **score_columns({"quality": each.result.quality}),
                "verdict": each.result.verdict,
                "match_with_best": match(finalists[0].trial.codes, each.trial.codes),
                **score_columns(each.scores),
                **{f"shared_{name}": value for name, value in shared.items()},
            }
            for each, shared in zip(finalists, self._on_shared_rows(finalists), strict=True)
        }

    def finish(self, found: RankingRecord, finalists: list[Finalist]) -> RankingRecord:
        best, *others = finalists[: 1 + _MOST_DIFFERENCES]
        differences = [_difference(best, other, self.trials.sample.rows) for other in others]
        return replace(found, _findings=[*differences, *found._findings], decisions=self.decisions)

    def without_candidates(self) -> RankingRecord:
        raise InputError(f"No candidate could be fitted. {self.trials.all[0].reason}")

    def _on_shared_rows(self, finalists: list[Finalist]) -> list[dict[str, Any]]:
        """Score the finalists on the rows that all of them cluster, so that none gains by leaving noise."""
        study = self.trials.study
        if not any(each.result.n_noise for each in finalists):
            return [score_columns(_internal_scores(each)) for each in finalists]
        rows = study.sample().rows if study.dataset.streamed else np.arange(study.space.n_rows)
        covered = np.all([_codes(each, rows) >= 0 for each in finalists], axis=0)
        if not covered.any():
            self.decisions.append(Note("shared_rows", "No row is in a cluster for every candidate."))
            return [{} for _ in finalists]
        share = percent(covered.mean())
        message = f"Scores marked shared use the {share} of the rows that every candidate puts in a cluster."
        self.decisions.append(Note("shared_rows", message))
        space = study.space.subset(rows[covered])

        def scores_of(each: Finalist) -> dict[str, Score]:
            scoring = Scoring(study, space, _labels(each.trial).take(rows[covered]), None)
            has_these_rows = each.result.n_rows - each.result.n_noise == space.n_rows
            if not has_these_rows or study.dataset.streamed or study.options.noise != "exclude":
                return scoring.all()
            found = _internal_scores(each)
            for name, own in found.items():
                if SCORES[name].noise_adds_nothing and own.value is not None:
                    found[name] = replace(own, value=own.value * each.result.n_rows / space.n_rows)
                elif SCORES[name].judges_noise or SCORES[name].needs == "graph":  # Noise shaped the graph.
                    found[name] = scoring.score(name)
            return found

        return [score_columns(scores_of(each)) for each in finalists]


def _internal_scores(finalist: Finalist) -> dict[str, Score]:
    return {name: finalist.scores[name] for name in INTERNAL if name in finalist.scores}


def _difference(best: Finalist, other: Finalist, rows: Array) -> CandidatesDiffer:
    table = contingency_of(_codes(best, rows), _codes(other, rows))
    ours, theirs = table.row_names[table.rows], table.column_names[table.columns]
    shares, names = table.counts / table.row_totals[table.rows], best.result.clusters["label"].to_numpy()
    real, most = (ours >= 0) & (theirs >= 0), shares > _MAJORITY
    targets = np.flatnonzero(np.bincount(theirs[real & most]) > 1)
    return CandidatesDiffer(
        best.result.name,
        other.result.name,
        split=names[np.flatnonzero(np.bincount(ours[real & (shares >= _REAL_PART)]) > 1)],
        merged=[names[ours[real & most & (theirs == target)]] for target in targets],
        lost=names[ours[(ours >= 0) & (theirs < 0) & most]],
        dropped=table.counts[(ours >= 0) & (theirs < 0)].sum() / len(rows),
        kept=table.counts[(ours < 0) & (theirs >= 0)].sum() / len(rows),
        moved=table.counts[~most].sum() / len(rows),
    )


def _labels(trial: Trial) -> Labels:
    assert trial.candidate.labels is not None
    return trial.candidate.labels


def _codes(finalist: Finalist, rows: Array) -> Array:
    """Return each row's cluster, numbered as in the candidate's table of clusters."""
    assert finalist.candidate.labels is not None
    return finalist.candidate.labels.partition("exclude").codes_at(rows)
