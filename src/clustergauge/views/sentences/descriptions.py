"""What is in a cluster, in one line."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.words import number, percent
from ...judge.explain.profiles import DESCRIBING, MOST_RANKED, TRAITS
from ...judge.results import Assessment
from .statuses import status_evidence

_TELLING, _COMMON_VALUES = 0.15, 2  # a value is named if its share is this far above that in all rows
_WORDS = 5  # keywords or markers


def with_descriptions(table: pd.DataFrame, prose: list[str]) -> pd.DataFrame:
    """Return a table of clusters or of new groups, with its ``description`` column added."""
    table, records = table.copy(), table[list(DESCRIBING)].to_dict("records")
    texts = np.array([description_of(each, prose) for each in records], object)
    table.insert(list(table).index("title"), "description", texts)
    return table


def described(result: Assessment) -> Assessment:
    """Return the record with the descriptions and the evidence of its clusters added."""
    clusters = with_descriptions(result.clusters, result._prose)
    clusters.insert(list(clusters).index("neighbours_kept"), "evidence", status_evidence(result))
    noise = result.noise and result.noise | {"description": description_of(result.noise, result._prose)}
    return replace(result, clusters=clusters, noise=noise)


def description_of(record: dict[Any, Any], prose: list[str]) -> str:
    """Describe a cluster by its keywords, markers, traits and values. ``prose`` names the free text."""
    traits = record["traits"]
    markers = (
        [] if {trait["column"] for trait in traits} & set(record["markers"][:TRAITS]) else record["markers"]
    )
    parts = [", ".join(words[:_WORDS]) for words in (record["keywords"], markers) if words]
    if ranked := [each for each in (*traits, *record["common_values"]) if "effect_size" in each]:
        ranked.sort(key=lambda each: -abs(each["effect_size"]))
        return "; ".join([*map(_beside_the_whole, ranked[:MOST_RANKED]), *parts])
    common = [
        value for value in record["common_values"] if not (record["keywords"] and value["column"] in prose)
    ]
    parts += map(_beside_the_whole, traits[: TRAITS if len(parts) < 2 else 0])
    telling = [value for value in common if value["share"] - value["overall"] >= _TELLING]
    for value in sorted(telling, key=lambda value: value["overall"] - value["share"])[:_COMMON_VALUES]:
        parts.append(f"{value['column']} {value['value']} ({percent(value['share'])})")
    return "; ".join(parts)


def _beside_the_whole(found: dict[str, Any]) -> str:
    if "share" in found:
        return (
            f"{found['column']} {found['value']} ({percent(found['share'])} vs {percent(found['overall'])})"
        )
    gap = abs(found["mean"] - found["overall"])
    own, overall = number(found["mean"], beside=gap), number(found["overall"], beside=gap)
    return f"{'high' if found['mean'] > found['overall'] else 'low'} {found['column']} ({own} vs {overall})"
