"""The one pipeline behind `compare` and `search`: fit what is proposed, rate it, and explain the best."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.notes import Note
from ...cluster.methods.dbscan import Dbscan
from ...geometry.geography import EARTH_RADIUS_KM
from ...metrics.score import Score
from ..assessment import assess
from ..candidates import Candidate
from ..explain.findings import ClustererWarned
from ..groups import groups_of
from ..inheriting import with_inherited_ids
from ..results import EvaluationRecord, RankingRecord, TableRow
from .asking import rows_to_label
from .by_count import ByCount
from .extension import on_all_rows, stability_for
from .guidance import hinted_choice
from .partial_truth import partial_scores
from .rating import UNRATED
from .reasons import TIED_AGREEMENT, TIED_RATING, grounds_of
from .trials import Trial, Trials

_ABOUT = ("name", "method", "parameters", "n_clusters", "coverage", "rating", "agreement", "neighbours_kept")
_FIRST, _LAST = (
    (*_ABOUT, "hint_agreement", "quality", "quality_low", "quality_high", "verdict", "match_with_best"),
    ("same_as", "reason"),
)  # The scores go in between.


@dataclass(frozen=True)
class Finalist:
    """A trial on the shortlist, extended to all rows and assessed in full."""

    trial: Trial
    candidate: Candidate  # the trial's candidate, now with a label for every row
    result: EvaluationRecord
    decisions: list[Note]  # how the rows outside the sample were labelled

    @property
    def scores(self) -> dict[str, Score]:
        """The scores that the table of candidates shows."""
        return self.result.scores if self.trial.scores is None else self.trial.scores


class Proposer(ABC):
    """The source of candidates, which also adds its own columns and notes to the result."""

    trials: Trials
    drawn_counts = math.inf  # the highest count, besides the winner's, that the table by count lists

    @abstractmethod
    def run_trials(self) -> None:
        """Fit the candidates, add them to ``trials``, and mark those that are not to be ranked."""

    @abstractmethod
    def shortlist(self, best_first: list[Trial]) -> list[Trial]:
        """Return the trials to assess in full, best first."""

    @abstractmethod
    def cells(self, finalists: list[Finalist]) -> dict[Trial, dict[str, Any]]:
        """Return the cells that this proposer adds to each candidate's row of the table."""

    @abstractmethod
    def finish(self, found: RankingRecord, finalists: list[Finalist]) -> RankingRecord:
        """Return the ranking with this proposer's own findings and notes added."""

    @abstractmethod
    def without_candidates(self) -> RankingRecord:
        """Return the result for when no trial can be ranked, or raise an error."""


def recommend(proposer: Proposer) -> RankingRecord:
    """Fit and rate the proposer's candidates, assess its shortlist in full, and return the ranking."""
    trials, study = proposer.trials, proposer.trials.study
    proposer.run_trials()
    if not trials.ranked:
        return proposer.without_candidates()
    ordered = trials.best_first()
    shortlist = proposer.shortlist(ordered)
    hinted = hinted_choice(trials, shortlist[0])
    first, *others = finalists = [_finalist(trials, trial, trial is shortlist[0]) for trial in shortlist]
    grounds = grounds_of(study, first.trial.rating, others[0].trial.rating if others else UNRATED)
    best = first.result
    table, rows = table_of(trials, proposer.cells(finalists), finalists)
    ordered.insert(0, first.trial)
    labelings = [
        (each.candidate.short_name or each.candidate.name, each.n_clusters, each.codes) for each in ordered
    ]
    found = RankingRecord(
        best=best,
        alternatives=[each.result for each in others],
        table=table,
        verdict=best.verdict,
        ties=[each.result.name for each in others if _are_tied(first, each)],
        decisions=first.decisions,
        # A ranking's JSON only names its alternatives, so their warnings are repeated here.
        _findings=[
            ClustererWarned(each.result.name, warning.message)
            for each in others
            for warning in each.candidate.warnings
        ],
        rows_to_label=rows_to_label(trials, shortlist, best),
        _grounds=grounds,
        _hinted=hinted,
        _rows=rows,
        _searched=trials.searched,
        _by_count=ByCount.of(study, trials.sample.rows, labelings, proposer.drawn_counts),
    )
    found = proposer.finish(found, finalists)
    notes = [groups.note(study.space.n_rows)] if (groups := groups_of(study)) else []
    return replace(found, decisions=found.decisions + [note for note in notes if note not in best.decisions])


def _are_tied(first: Finalist, second: Finalist) -> bool:
    """Return whether two finalists tie in rating, or tie in agreement and have overlapping intervals."""
    a, b, ours, theirs = first.trial.rating, second.trial.rating, first.scores, second.scores
    if abs(a.value - b.value) <= TIED_RATING:
        return True
    pairs = ((ours[name].interval, theirs[name].interval) for name in ours if name in theirs)
    overlap = any(one and other and one[0] <= other[1] and other[0] <= one[1] for one, other in pairs)
    return overlap and abs(a.agreement - b.agreement) <= TIED_AGREEMENT


def _finalist(trials: Trials, trial: Trial, is_chosen: bool) -> Finalist:
    study, stability = trials.study, None
    whole, decisions = on_all_rows(trials, trial)
    whole = with_inherited_ids(study, whole)
    if study.options.stability and (is_chosen or not trials.searched):
        stability = stability_for(trials, trial, whole)
    return Finalist(trial, whole, assess(study, whole, stability, is_chosen), decisions)


def score_columns(scores: dict[str, Score]) -> dict[str, Any]:
    """Return a candidate's scores, and the ends of their intervals, as cells of the ranking's table."""
    cells: dict[str, Any] = {}
    for name, score in scores.items():
        cells[name] = np.nan if score.value is None else score.value
        if score.interval is not None:
            cells[f"{name}_low"], cells[f"{name}_high"] = score.interval
    return cells


def table_of(
    trials: Trials, cells: dict[Trial, dict[str, Any]], finalists: Sequence[Finalist] = ()
) -> tuple[pd.DataFrame, list[TableRow]]:
    """Return the table of all candidates, best first. Those with equal labels share a rating and scores."""
    rows, ranks = [], list[tuple[Any, ...]]()
    against_truth, has_hints = partial_scores(trials), trials.study.dataset.hints is not None
    for trial in trials.all:
        original = trial.same_as or trial
        rating, row = original.rating, dict[str, Any](n_clusters=np.nan, coverage=np.nan)
        if trial.labels is not None:
            row = {"n_clusters": trial.n_clusters, "coverage": trial.found.n_members / len(trial.found.codes)}
        row |= {"name": trial.candidate.name, "reason": trial.reason, "rating": rating.value}
        row |= {"agreement": rating.agreement, "neighbours_kept": rating.neighbours_kept}
        row |= {"hint_agreement": rating.hinted} if has_hints else {}
        row |= score_columns(original.scores or {}) | cells.get(trial, {})
        row |= score_columns(against_truth.get(original, {}))
        rows.append(row)
        is_rated = rating is not UNRATED
        ranks.append((False, row["n_clusters"] < 2, *original.rank) if is_rated else (True,))
    found = dict.fromkeys(key for row in rows for key in row) or dict.fromkeys(_ABOUT + _LAST)
    middle = (key for key in found if key not in _FIRST + _LAST)
    columns = [key for key in (*_FIRST, *middle, *_LAST) if key in found]
    order = sorted(range(len(rows)), key=ranks.__getitem__)
    table = pd.DataFrame([rows[at] for at in order], columns=columns).astype({"n_clusters": "Int64"})
    names = {each.trial: each.result.name for each in finalists}
    return table, [_table_row(trials, trials.all[at], names.get(trials.all[at])) for at in order]


def _table_row(trials: Trials, trial: Trial, result_name: str | None) -> TableRow:
    candidate, method, eps = trial.candidate, trial.candidate.proposed_by, None
    if method is not None and isinstance(candidate.clusterer, Dbscan):
        unit = EARTH_RADIUS_KM if trials.study.options.in_degrees else 1
        eps = candidate.clusterer.radius(candidate.space) * unit
    title, takes_count = (method.title, bool(method.with_count)) if method else (candidate.method, True)
    name = candidate.short_name or candidate.name
    return TableRow(name, trial.labels is None, title, takes_count, result_name, eps)
