"""What is in a cluster, in one line."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.words import number, percent
from ...judge.explain.profiles import DESCRIBING, MOST_RANKED, TRAITS
from ...judge.results import EvaluationRecord
from ..text import clipped
from .statuses import status_evidence

_TELLING, _VALUES = 0.15, 2  # a value is named if its share exceeds the overall share by this much
_WORDS = 5  # the most keywords or markers in a description


def with_descriptions(table: pd.DataFrame, prose: list[str]) -> pd.DataFrame:
    """Return a table of clusters or of new groups, with its ``description`` column added."""
    table, records = table.copy(), table[list(DESCRIBING)].to_dict("records")
    texts = np.array([description_of(each, prose) for each in records], object)
    table.insert(list(table).index("title"), "description", texts)
    return table


def described(result: EvaluationRecord) -> EvaluationRecord:
    """Return the record with the descriptions and the evidence of its clusters added."""
    clusters = with_descriptions(result.clusters, result._prose)
    clusters.insert(list(clusters).index("overlap"), "evidence", status_evidence(result))
    noise = result.noise and result.noise | {"description": description_of(result.noise, result._prose)}
    return replace(result, clusters=clusters, noise=noise)


def description_of(record: dict[Any, Any], prose: list[str]) -> str:
    """Describe a cluster by its keywords, markers, traits and values. ``prose`` names free-text columns."""
    traits, markers = record["traits"], record["markers"]
    if {trait["column"] for trait in traits} & set(markers[:TRAITS]):
        markers = []
    parts = [", ".join(words[:_WORDS]) for words in (record["keywords"], markers) if words]
    if ranked := [each for each in (*traits, *record["common_values"]) if "effect_size" in each]:
        ranked.sort(key=lambda each: -abs(each["effect_size"]))
        return "; ".join([*map(_with_overall, ranked[:MOST_RANKED]), *parts])
    parts += map(_with_overall, traits[: TRAITS if len(parts) < 2 else 0])
    telling = [each for each in common_values(record, prose) if each["share"] - each["overall"] >= _TELLING]
    parts += [f"{each['column']} {each['value']} ({percent(each['share'])})" for each in telling[:_VALUES]]
    return "; ".join(parts)


def first_clauses(description: str, most: int = 110) -> str:
    """Return as many whole clauses of a description as fit, or else the start of its first."""
    clauses = description.split("; ")
    count = max(int(np.sum(np.cumsum([len(clause) + 2 for clause in clauses]) <= most)), 1)
    return clipped("; ".join(clauses[:count]), most)


def common_values(record: dict[Any, Any], prose: list[str]) -> list[dict[str, Any]]:
    """Return the commonest values, most distinctive first. With keywords, omit the ``prose`` columns."""
    values = (x for x in record["common_values"] if not (record["keywords"] and x["column"] in prose))
    return sorted(values, key=lambda each: each["overall"] - each["share"])


def _with_overall(found: dict[str, Any]) -> str:
    name, overall = found["column"], found["overall"]
    if "share" in found:
        return f"{name} {found['value']} ({percent(found['share'])} vs {percent(overall)})"
    own, whole = (
        number(value, resolution=abs(found["mean"] - overall)) for value in (found["mean"], overall)
    )
    return f"{'high' if found['mean'] > overall else 'low'} {name} ({own} vs {whole})"
