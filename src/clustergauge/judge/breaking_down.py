"""Score each group of rows on its own, and gather the scores in one table."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .._base import alerts
from .._base.errors import InputError, OptionError
from .._base.notes import Note
from .._base.row_values import RowValue, with_row_values
from .._base.types import Array
from .._base.warning_capture import capturing_warnings
from .._base.words import counted
from ..compute import blocks
from ..data.labels.codes import Labels, encode, joined, named
from ..data.labels.titles import key_of
from ..data.metadata.groups import Groups
from ..diagnosis.status import STATUSES
from ..diagnosis.verdict import main_problem
from ..duplicates.copies import has_distinct_rows
from ..metrics.inputs import coverage_of
from ..metrics.score import Score
from .assessment import assess, space_record
from .candidates import Candidate
from .explain.findings import quoted_warning
from .explain.identities import FEWEST_SHARING
from .explain.tables import titles_at
from .judging import judged_of
from .opening import Opening
from .results import BreakdownRecord, EvaluationRecord
from .scoring import Scoring
from .spreads import FEWEST_ROWS, spreads_of, worst_of

_FEW_GROUPS = 20  # the verdicts of this many groups take a second or two


@dataclass(frozen=True)
class _Outcome:
    """The scores and notes of one group. A group that failed has only its size, a reason and the error."""

    figures: dict[str, Any]
    scores: dict[str, Score] = field(default_factory=dict)
    rows: Array | None = None  # the rows of the input that were used
    labels: Labels | None = None
    silhouettes: Array | None = None
    warnings: list[Note] = field(default_factory=list)
    decisions: list[Note] = field(default_factory=list)
    space: dict[str, Any] | None = None
    error: Exception | None = None


def _assess_group(
    opening: Opening, groups: Groups, labels: list[Labels | None], reasons: list[str | None], place: int
) -> EvaluationRecord:
    """Return the full evaluation of the group at ``place``, from the labels that it was first given."""
    if labels[place] is None:
        raise InputError(f"Group {name_of_key(groups.keys[place])} has no result. {reasons[place]}")
    with blocks.threads(opening.options.n_jobs), alerts.collecting(quietly=True) as warnings:
        study, [candidate] = opening.study(warnings, groups.rows.members(place))
        candidate = replace(candidate, labels=labels[place])
        return assess(study, candidate, candidate.stability(study.seed) if study.options.stability else None)


def name_of_key(key: Any) -> str:
    """Return a group's key as text. Its parts are joined by slashes, and a date at midnight has no time."""
    parts = key if isinstance(key, tuple) else (key,)
    return " / ".join(str(part).removesuffix(" 00:00:00" * isinstance(part, pd.Timestamp)) for part in parts)


def break_down(opening: Opening, name: str, verdicts: bool | None, warnings: list[Note]) -> BreakdownRecord:
    """Return the scores of each group of rows that ``by=`` defines. A group that fails gets a reason."""
    groups = Groups.of(opening.dataset())
    opening.options.seed  # noqa: B018  # the seed is drawn here, before threads can race for it
    keys, decisions = groups.keys, list[Note]()
    if verdicts is None:
        verdicts = opening.options.score_names is None or len(keys) <= _FEW_GROUPS
    if not verdicts:
        message = (
            "The groups' verdicts and quality were not computed. To get them, add verdicts=True (--verdicts)."
        )
        decisions.append(Note("verdicts_left_out", message))
    if n_keyless := groups.rows.n_left_out:
        message = f"Skipped {counted(n_keyless, 'row')} with no value in by= (--by)."
        decisions.append(Note("rows_without_group", message))

    def judge(place: int) -> _Outcome:
        return _score_group(opening, groups.rows.members(place), bool(verdicts))

    # One group runs first and triggers the late imports, since threads could see half-imported modules.
    first = int(np.argsort(groups.rows.sizes, kind="stable")[len(keys) // 2])
    alone = judge(first)
    outcomes = list(blocks.run(judge, np.delete(np.arange(len(keys)), first).tolist(), "Judging groups"))
    outcomes.insert(first, alone)
    done = [each for each in outcomes if each.space is not None]
    if not done:
        message = f"For group {name_of_key(keys[0])}: {outcomes[0].figures['reason']}"
        raise InputError(f"No group could be judged. {message}") from outcomes[0].error
    shared = [each.figures.get("is_shared", each.figures["n_rows"] >= FEWEST_SHARING) for each in outcomes]
    for note in _merged_notes([each.warnings for each in outcomes], keys, shared, len(done)):
        alerts.alert(note)
    table, points = _table(outcomes, keys, list(done[0].scores)), _points(opening, name, outcomes)
    labels, coverages = points["cluster"], [each.figures.get("input_coverage", 0.0) for each in outcomes]
    group_labels = [each.labels for each in outcomes]
    return BreakdownRecord(
        name=name,
        table=table,
        labels=labels.array.copy() if labels.hasnans else labels.to_numpy(copy=True),
        points=points,
        summary=spreads_of(table),
        worst=keys[worst_of(table)].tolist(),
        space=done[0].space or {},
        decisions=_merged_notes([each.decisions for each in outcomes], keys, shared, len(done)) + decisions,
        _warnings=warnings,
        _scores=[each.scores for each in outcomes],
        _method=done[0].figures["method"],
        _coverages=coverages,
        _are_shared=shared,
        _coverage=float(np.round(coverages @ groups.rows.sizes / len(points), 12)),
        _judge=functools.partial(_assess_group, opening, groups, group_labels, table["reason"].tolist()),
    )


def _score_group(opening: Opening, rows: Array, has_verdict: bool) -> _Outcome:
    with alerts.collecting(quietly=True) as warnings, capturing_warnings() as caught:
        try:
            study, [candidate] = opening.study(warnings, rows, is_described=False)
            candidate = _fitted(candidate)
        except OptionError:  # a wrong option is wrong for every group
            raise
        except InputError as error:
            reason: str | None = str(error).replace("(counting from 0)", "(counting from 0 in the group)")
            return _Outcome({"n_rows": len(rows), "reason": reason}, error=error)
        assert candidate.labels is not None
        scoring = Scoring(study, study.space, candidate.labels, study.dataset.truth)
        scores, clusters = scoring.all(), scoring.clusters
        reason = next(filter(None, (score.reason for score in scores.values())), None)
        if study.space.n_rows < FEWEST_ROWS:
            reason = f"It has only {counted(study.space.n_rows, 'row')}, which is too few to score."
        figures: dict[str, Any] = {
            "n_rows": study.space.n_rows,
            "n_clusters": clusters.n_clusters,
            "n_noise": clusters.n_left_out,
            "coverage": coverage_of(study.space, clusters),
            "input_coverage": study.input_coverage(clusters),
            "is_shared": has_distinct_rows(study.space, FEWEST_SHARING),
            "reason": reason,
            "method": candidate.call or candidate.name,
        }
        if has_verdict:
            judged = judged_of(study, clusters)
            figures |= {"verdict": judged.judgement.verdict, "quality": judged.quality}
            if study.space.n_rows >= FEWEST_ROWS:
                figures["problem"] = main_problem(judged.judgement, judged.diagnoses, clusters.sizes)
            figures |= {
                status: sum(each.status == status for each in judged.diagnoses) for status in STATUSES
            }
        if study.options.stability and clusters.n_clusters:
            figures["stability"] = float(pd.Series(candidate.stability(study.seed)).min())
    warnings += [Note("clusterer_warning", str(quoted_warning(each.message))) for each in caught]
    silhouettes = None if scoring.widths is None else scoring.widths.silhouettes()
    decisions = [*study.decisions, *candidate.decisions, *scoring.decisions]
    used, space = rows[study.dataset.used], space_record(study, study)
    return _Outcome(figures, scores, used, candidate.labels, silhouettes, warnings, decisions, space)


def _fitted(candidate: Candidate) -> Candidate:
    """Fit the candidate, and turn any error into an ``InputError``, so that only this group fails."""
    try:
        return candidate.fitted()
    except InputError as error:
        raise InputError(str(error)) from error
    except Exception as error:
        raise InputError(f"{candidate.call} failed with {type(error).__name__}: {error}") from error


def _table(outcomes: list[_Outcome], keys: pd.Index, names: list[str]) -> pd.DataFrame:
    def figures(key: str, dtype: Any) -> Any:
        return pd.Series([each.figures.get(key) for each in outcomes], keys, dtype)

    has_failures = any(each.space is None for each in outcomes)
    columns = {key: figures(key, "Int64" if has_failures else np.int64) for key in ("n_clusters", "n_noise")}
    columns = {"n_rows": figures("n_rows", np.int64), **columns, "coverage": figures("coverage", float)}
    columns["verdict"] = figures("verdict", object)
    has_verdicts = bool(columns["verdict"].notna().any())
    for name in ["quality"] * has_verdicts + names:
        scores = [(each.scores | each.figures).get(name, Score(None)) for each in outcomes]
        columns[name] = np.array([score.value for score in scores], float)
        if any(score.interval for score in scores):
            intervals = np.array([score.interval or (None, None) for score in scores], float)
            columns[f"{name}_low"], columns[f"{name}_high"] = intervals.T
    columns |= {status: figures(status, "Int64") for status in STATUSES if has_verdicts}
    if has_verdicts:
        columns["problem"] = figures("problem", object)
    if any("stability" in each.figures for each in outcomes):
        columns["stability"] = figures("stability", float)
    return pd.DataFrame(columns | {"reason": figures("reason", object)}, keys)


def _points(opening: Opening, name: str, outcomes: list[_Outcome]) -> pd.DataFrame:
    """Return the table of rows, in the input's order. Given labels are kept even in a group that failed."""
    dataset = opening.dataset()
    codes, silhouettes = np.full(len(dataset.index), -1, np.int32), np.full(len(dataset.index), np.nan)
    done = [(each.rows, each.labels, each.silhouettes) for each in outcomes if each.labels is not None]
    if (labels := dataset.labels.get(name)) is not None:
        codes[dataset.used] = labels.codes
    else:
        labels, start = encode(joined([own.names for _, own, _ in done])), 0
        for rows, own, _ in done:
            codes[rows], start = labels.codes[start + own.codes], start + len(own.names)
    for rows, _, values in done:
        silhouettes[rows] = np.nan if values is None else values
    columns = {"cluster": named(labels.names, codes), "silhouette": silhouettes}
    if opening.options.names is not None:
        titles = [opening.options.titles.get(key_of(label), "") for label in labels.names.tolist()]
        columns["cluster_title"] = titles_at(titles, codes)
    return pd.DataFrame(columns, dataset.index)


def _merged_notes(notes: list[list[Note]], keys: pd.Index, shared: list[bool], n_done: int) -> list[Note]:
    """Merge the groups' notes. Keep those common to all groups, and one example of each other kind."""
    places = dict[Note, list[int]]()
    for place, own in enumerate(notes):
        for note in dict.fromkeys(own):
            places.setdefault(note, []).append(place)
    gathered, by_code = list[Note](), dict[str, tuple[Note, int, set[int]]]()
    for note, where in places.items():
        if len(where) == n_done:
            gathered.append(note)
        else:
            by_code.setdefault(note.code, (note, where[0], set()))[2].update(where)
    for note, first, all_of in by_code.values():
        others = f" and {counted(len(all_of) - 1, 'other')}" * (len(all_of) > 1)
        marked = f"In group {name_of_key(keys[first])}{others}: {note.marked}"
        if not shared[first]:
            marked = str(RowValue(with_row_values(marked), "A note about a very small group is not shown."))
        gathered.append(Note(note.code, marked))
    return gathered
