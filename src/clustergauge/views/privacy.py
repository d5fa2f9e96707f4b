"""A result with nothing in it that is one row's own, for a report that can be passed on."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.notes import Note
from ..judge.explain.descriptions import sentence_of
from ..judge.explain.named_columns import FEWEST_SHARING
from ..judge.explain.profiles import DESCRIBING
from ..judge.explain.tables import NO_RULE, OF_ROWS, OF_RULES
from ..judge.results import Assessment, Division, Placement, Recommendation

# Notes that quote an id or a cell, and what is left of each
_QUOTING = {
    "skipped_rows": "Skipped the rows that lack a value or a label.",
    "partly_numbers": "A column was left out, since it holds text among its numbers.",
    "units_row": "Skipped the line below the header, as a row of units.",
    "footer_rows": "Left out some lines below the table.",
    "title_rows": "Left out some lines above the table.",
}


def without_rows(result: Assessment | Recommendation | Placement | Division) -> Any:
    if isinstance(result, Division):
        return replace(result, decisions=_unquoted(result.decisions), _warnings=_unquoted(result._warnings))
    if isinstance(result, Placement):
        return _of_placement(result)
    notes: dict[str, Any] = {
        "decisions": _unquoted(result.decisions),
        "_findings": _unquoted(result._findings),
    }
    if isinstance(result, Recommendation):
        others = list(map(without_rows, result.alternatives))
        return replace(result, best=without_rows(result.best), alternatives=others, **notes)
    records = [_shared(record, result._prose) for record in result.clusters.to_dict("records")]
    keys = (*OF_ROWS, *DESCRIBING, "description", "centre", "title", *OF_RULES)
    clusters = result.clusters.assign(**{key: [record[key] for record in records] for key in keys})
    tiny = clusters["label"][clusters["size"] < FEWEST_SHARING].tolist()
    picture, truth = result._picture, result.contingency
    is_shared = np.append(clusters["size"], result.n_noise)[picture.profile_codes] >= FEWEST_SHARING
    picture = replace(
        picture,
        misfiled=replace(picture.misfiled, codes=np.empty(0, int)),
        profile_codes=picture.profile_codes[is_shared],
        contrasts=picture.contrasts[is_shared],
    )
    return replace(
        result,
        clusters=clusters,
        profiles=None
        if result.profiles is None or len(tiny) == len(clusters)
        else result.profiles.drop(columns=tiny, errors="ignore"),
        contingency=None if truth is None else truth[truth.sum(axis=1) >= FEWEST_SHARING],
        noise=result.noise and _shared(result.noise, result._prose),
        _picture=picture,
        **notes,
    )


def _of_placement(result: Placement) -> Placement:
    groups, clusters = result.new_groups, result.clusters
    records = [_shared(record, result._prose) for record in groups.to_dict("records")]
    levels = {column: Counter[str]() for column in result._new_levels}
    for column, counts in result._new_levels.items():
        for name, count in counts.items():
            levels[column][name if count >= FEWEST_SHARING else ""] += count
    is_shared = clusters["reference_share"] * result._n_then >= FEWEST_SHARING
    return replace(
        result,
        new_groups=groups.assign(**{key: [record[key] for record in records] for key in groups}),
        clusters=clusters.assign(description=clusters["description"].where(is_shared, "")),
        decisions=_unquoted(result.decisions),
        _new_levels=levels,
    )


def _unquoted(notes: list[Any]) -> list[Any]:
    return [Note(each.code, _QUOTING[each.code]) if each.code in _QUOTING else each for each in notes]


def _shared(record: dict[str, Any], prose: list[str]) -> dict[str, Any]:
    """Of a cluster or of the noise."""
    size = record["size"]
    record = record | {key: [] for key in OF_ROWS + DESCRIBING * (size < FEWEST_SHARING)}
    record["common_values"] = [
        value
        for value in record["common_values"]
        if value["column"] not in prose and round(value["share"] * size) >= FEWEST_SHARING
    ]
    if size < FEWEST_SHARING:
        record |= dict(zip(OF_RULES, NO_RULE, strict=True), title="")
    centre = record.get("centre") if size >= FEWEST_SHARING else None
    return record | {"description": sentence_of(record, prose), "centre": centre}
