"""What may be said of a cluster where no row is to be shown: in a report without rows, or a saved model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .descriptions import sentence_of
from .profiles import DESCRIBING
from .support import BATCH, CENTRE, Support
from .tables import NO_RULE, OF_ROWS, OF_RULES


def shared_records(
    clusters: pd.DataFrame, support: Mapping[int, Support] | Sequence[Support], prose: list[str]
) -> list[dict[str, Any]]:
    return [shared(record, support[code], prose) for code, record in enumerate(clusters.to_dict("records"))]


def shared(record: dict[Any, Any], support: Support, prose: list[str]) -> dict[str, Any]:
    """The record of a cluster, of the noise or of a new group, less what rests on too few distinct rows."""
    record, rare = record | {key: [] for key in OF_ROWS + DESCRIBING * (not support.is_shared)}, support.rare
    named = {each if isinstance(each, str) else each[0] for each in rare - {BATCH, CENTRE}}
    record["traits"] = [each for each in record["traits"] if each["column"] not in rare]
    record["marker_stats"] = [each for each in record["marker_stats"] if each["name"] not in rare]
    record["markers"] = [each["name"] for each in record["marker_stats"]]
    record["common_values"] = [
        each
        for each in record["common_values"]
        if each["column"] not in prose and rare.isdisjoint({each["column"], (each["column"], each["value"])})
    ]
    for key, blank in (("title", {"title": ""}), ("rule", dict(zip(OF_RULES, NO_RULE, strict=True)))):
        if not support.is_shared or any(name in record.get(key, "") for name in named):
            record |= blank
    if not support.is_shared or CENTRE in rare:
        record |= {"centre": None, "span_km": np.nan}
    if not support.is_shared or BATCH in rare:
        record |= {"follows_batch": False, "main_batch": None, "main_batch_share": np.nan}
    return record | {"description": sentence_of(record, prose)}
