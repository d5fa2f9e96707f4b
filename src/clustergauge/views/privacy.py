"""Remove from results whatever could reveal a single row, for a report without rows or a saved model.

Notes need nothing here. They mark what they quote as a ``RowValue``, which the report removes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..judge.explain.profiles import DESCRIBING
from ..judge.explain.support import BATCH, CENTRE, Support
from ..judge.explain.tables import NO_RULE, OF_ROWS, OF_RULES
from ..judge.results import EvaluationRecord
from .selection import parents_of
from .sentences.descriptions import description_of


def without_rows(result: EvaluationRecord) -> EvaluationRecord:
    picture, truth, support = result._picture, result.contingency, result._support
    is_drawn = np.array([not support[code].hides(CENTRE) for code in picture.profile_codes], bool)
    picture = replace(
        picture,
        profile_codes=picture.profile_codes[is_drawn],
        contrasts=picture.contrasts[is_drawn],
    )
    clusters = shared_table(result.clusters, support, result._prose)
    return replace(
        result,
        clusters=clusters,
        tree=_tree(result, clusters),
        profiles=_profiles(result),
        contingency=None if truth is None else truth[truth.index.isin(result._shared_truths)],
        noise=result.noise and _shared(result.noise, support[-1], result._prose),
        _picture=picture,
    )


def without_errors(table: pd.DataFrame, has_failed: Any) -> pd.DataFrame:
    """Hide the ``reason`` of each line that failed, since an error can quote a row's id or a cell."""
    hidden = "The reason can name a row, so it is left out here."
    return table.assign(reason=table["reason"].astype(object).mask(np.asarray(has_failed, bool), hidden))


def shared_table(
    table: pd.DataFrame, support: Mapping[int, Support] | Sequence[Support], prose: list[str]
) -> pd.DataFrame:
    """Return a table of clusters or of new groups, without what rests on too few distinct rows."""
    records = [_shared(record, support[code], prose) for code, record in enumerate(table.to_dict("records"))]
    kept = ("label", "nearest_cluster", "merge_with", "size")  # rebuilding these would change their types
    return table.assign(**{key: [record[key] for record in records] for key in table if key not in kept})


def _shared(record: dict[Any, Any], support: Support, prose: list[str]) -> dict[str, Any]:
    record, rare = record | {key: [] for key in OF_ROWS + DESCRIBING * (not support.is_shared)}, support.rare
    named = _rare_names(support)
    record["traits"] = [each for each in record["traits"] if each["column"] not in rare]
    record["marker_stats"] = [each for each in record["marker_stats"] if each["name"] not in rare]
    record["markers"] = [each["name"] for each in record["marker_stats"]]
    record["common_values"] = [
        each
        for each in record["common_values"]
        if each["column"] not in prose and rare.isdisjoint({each["column"], (each["column"], each["value"])})
    ]
    for key, blank in (("title", {"title": ""}), ("rule", dict(zip(OF_RULES, NO_RULE, strict=True)))):
        is_users_own = key == "title" and record.get("named")
        if not is_users_own and (not support.is_shared or any(name in record.get(key, "") for name in named)):
            record |= blank
    if support.hides(CENTRE):
        record |= {"centre": None, "span_km": np.nan}
    if support.hides(BATCH):
        record |= {"follows_batch": False, "main_batch": None, "main_batch_share": np.nan}
    return record | {"description": description_of(record, prose)}


def _rare_names(support: Support) -> set[str]:
    return {each if isinstance(each, str) else each[0] for each in support.rare - {BATCH, CENTRE}}


def _tree(result: EvaluationRecord, clusters: pd.DataFrame) -> pd.DataFrame:
    """Return the tree with titles alone. A family loses its title if that may rest on a few rows."""
    titles, parents = result.tree["title"].tolist(), parents_of(result).tolist()
    is_shared, rare = [False] * len(titles), [set[str]() for _ in titles]
    leaves = result._leaves.tolist()
    for code, node in enumerate(leaves):
        is_shared[node], rare[node] = result._support[code].is_shared, _rare_names(result._support[code])
    for node in range(len(titles) - 1, 0, -1):
        is_shared[parents[node]] |= is_shared[node]
        rare[parents[node]] |= rare[node]
        titles[node] *= is_shared[node] and not any(name in titles[node] for name in rare[node])
    for node, title in zip(leaves, clusters["title"], strict=True):
        titles[node] = title
    return result.tree.assign(title=titles).drop(columns=["keywords", "markers"])


def _profiles(result: EvaluationRecord) -> pd.DataFrame | None:
    if result.profiles is None:
        return None
    table, codes = (
        result.profiles.copy(),
        {label: code for code, label in enumerate(result.clusters["label"])},
    )
    supports = [result._support[codes[label]] for label in table.columns[:-1]]  # The last is of all rows.
    for place, support in enumerate(supports):
        table.iloc[table.index.get_level_values("column").isin(support.rare), place] = np.nan
    table = table.loc[:, [*(support.is_shared for support in supports), True]]
    return table if table.shape[1] > 1 else None
