"""A result with nothing in it that is one row's own, for a report that can be passed on."""

import itertools
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._base.notes import Note
from ..judge.breaking_down import name_of_key
from ..judge.explain.batches import FollowsBatch
from ..judge.explain.identities import FEWEST_SHARING
from ..judge.explain.sharing import shared, shared_records
from ..judge.explain.support import BATCH, CENTRE
from ..judge.results import Assessment, Division, Recommendation
from ..monitoring.results import Placement

# Notes that quote an id or a cell, and what is left of each
_QUOTING = {
    "skipped_rows": "Skipped the rows that lack a value or a label.",
    "partly_numbers": "A column was left out, since it holds text among its numbers.",
    "units_row": "Skipped the line below the header, as a row of units.",
    "footer_rows": "Left out some lines below the table.",
    "title_rows": "Left out some lines above the table.",
    "labels_header": "Took the first line of a file as a header; the rest fit the data.",
    "similar_labels": "Some labels or keys differ only in their spelling, and each counts on its own.",
    "clusterer_warning": "A clusterer gave a warning, which can quote a value.",
    "looks_like_missing": "A value that may mark a missing one is measured as a number.",
}

_NO_REASON = "The reason can name a row, so it is left out here."


def without_rows(result: Assessment | Recommendation | Placement | Division) -> Any:
    if isinstance(result, Division):
        return _of_division(result)
    if isinstance(result, Placement):
        return _of_placement(result)
    if isinstance(result, Recommendation):
        return replace(
            result,
            best=without_rows(result.best),
            alternatives=list(map(without_rows, result.alternatives)),
            table=result.table.assign(reason=_reasons(result.table, [row.failed for row in result._rows])),
            decisions=_unquoted(result.decisions),
            _findings=_unquoted(result._findings),
        )
    clusters, support = (
        _with_records(result.clusters, shared_records(result.clusters, result._support, result._prose)),
        result._support,
    )
    picture, truth = result._picture, result.contingency
    is_drawn = np.array(
        [support[code].is_shared and CENTRE not in support[code].rare for code in picture.profile_codes], bool
    )
    picture = replace(
        picture,
        misfiled=replace(picture.misfiled, codes=np.empty(0, int)),
        profile_codes=picture.profile_codes[is_drawn],
        contrasts=picture.contrasts[is_drawn],
    )
    return replace(
        result,
        clusters=clusters,
        profiles=_profiles(result),
        contingency=None if truth is None else truth[truth.index.isin(result._shared_truths)],
        noise=result.noise and shared(result.noise, support[-1], result._prose),
        decisions=_unquoted(result.decisions),
        _picture=picture,
        _findings=_unquoted(_without_rare_batches(result)),
    )


def _with_records(table: pd.DataFrame, records: list[dict[str, Any]]) -> pd.DataFrame:
    """The columns that name or count rows keep their types."""
    kept = ("label", "nearest_cluster", "merge_with", "size")
    return table.assign(**{key: [record[key] for record in records] for key in table if key not in kept})


def _profiles(result: Assessment) -> pd.DataFrame | None:
    if result.profiles is None:
        return None
    table = result.profiles.copy()
    for code, label in enumerate(result.clusters["label"].tolist()):
        if label in table and not result._support[code].is_shared:
            del table[label]
        elif label in table:
            table.loc[table.index.get_level_values("column").isin(result._support[code].rare), label] = np.nan
    return table if table.shape[1] > 1 else None


def _without_rare_batches(result: Assessment) -> list[Any]:
    support = zip(
        result.clusters["label"].tolist(), map(result._support.get, itertools.count()), strict=False
    )
    hidden = {label for label, each in support if each and (not each.is_shared or BATCH in each.rare)}
    findings = []
    for finding in result._findings:
        if isinstance(finding, FollowsBatch):
            sources = [each for each in finding.sources if each.cluster not in hidden and each.is_shared]
            finding = replace(finding, sources=sources) if sources or finding.strength is not None else None  # type: ignore[assignment]
        findings += [finding] * (finding is not None)
    return findings


def _reasons(table: pd.DataFrame, has_failed: Any) -> pd.Series:
    """An error's message can quote a row's id or one of its cells."""
    return table["reason"].astype(object).mask(np.asarray(has_failed, bool), _NO_REASON)


def _of_division(result: Division) -> Division:
    """A group of too few rows stays in the table, under a number in place of its key."""
    table = result.table.assign(reason=_reasons(result.table, result.table["n_clusters"].isna()))
    decisions, warnings, judge = _unquoted(result.decisions), _unquoted(result._warnings), result._judge
    result = replace(result, _judge=lambda place: without_rows(judge(place)))
    if all(result._are_shared):
        return replace(result, table=table, decisions=decisions, _warnings=warnings)
    hidden = table.index[~np.array(result._are_shared)]
    stand_ins = {key: f"(small group {number})" for number, key in enumerate(hidden, 1)}
    if table.index.nlevels > 1:
        stand_ins = {key: (name, *[""] * (len(key) - 1)) for key, name in stand_ins.items()}  # type: ignore[misc]

    def public(key: Any) -> Any:
        return stand_ins.get(key, key)

    def unnamed(notes: list[Note]) -> list[Note]:
        starts = tuple(f"In group {name_of_key(key)}{end}" for key in hidden for end in (":", " and "))
        return [note for note in notes if not note.message.startswith(starts)]

    keys = list(map(public, table.index))
    index = pd.MultiIndex.from_tuples(keys) if table.index.nlevels > 1 else pd.Index(keys, object)
    return replace(
        result,
        table=table.set_axis(index.set_names(table.index.names)),
        summary=result.summary.assign(
            worst_group=pd.Series(map(public, result.summary["worst_group"]), result.summary.index, object)
        ),
        worst=[key for key in result.worst if key not in stand_ins],
        decisions=unnamed(decisions),
        _warnings=unnamed(warnings),
    )


def _of_placement(result: Placement) -> Placement:
    groups, clusters = result.new_groups, result.clusters
    levels = {column: Counter[str]() for column in result._new_levels}
    for column, counts in result._new_levels.items():
        for name, count in counts.items():
            levels[column][name if (column, name) in result._shared_levels else ""] += count
    is_shared = (
        clusters["reference_share"] * result._n_then >= FEWEST_SHARING
    )  # a model of format 1 says more
    return replace(
        result,
        new_groups=_with_records(groups, shared_records(groups, result._support, result._prose)),
        clusters=clusters.assign(description=clusters["description"].where(is_shared, "")),
        decisions=_unquoted(result.decisions),
        _new_levels=levels,
    )


def _unquoted(notes: list[Any]) -> list[Any]:
    return [Note(each.code, _QUOTING[each.code]) if each.code in _QUOTING else each for each in notes]
