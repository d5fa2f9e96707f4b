"""A result as the dicts and lists that strict JSON would hold."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from .._base.notes import Note
from ..judge.results import Assessment, Division, Recommendation
from ..metrics.score import Score
from ..monitoring.results import Placement
from . import drift_content, group_content
from .actions import actions, status_counts
from .segment_content import count_grid
from .sentences import notes

FORMAT = 1
_AS_THEY_ARE = (
    "name n_rows n_skipped n_clusters n_noise space parameters verdict evidence scores clusters noise batch "
    "variation_explained"
)


def of_assessment(result: Assessment) -> dict[str, Any]:
    table, contingency = result.contingency, None
    if table is not None:
        contingency = {
            "truth": table.index.tolist(),
            "clusters": table.columns.tolist(),
            "counts": table.to_numpy(),
        }
    return _plain(
        {
            "format": FORMAT,
            **{key: getattr(result, key) for key in _AS_THEY_ARE.split()},
            "contingency": contingency,
            "profiles": None if result.profiles is None else _profiles(result.profiles),
            "status_counts": status_counts(result),
            "actions": actions(result),
            "findings": notes(result._findings, result._method),
            "decisions": result.decisions,
        }
    )


def _profiles(table: pd.DataFrame) -> dict[str, Any]:
    lines = [
        {"column": column, "value": value, "by_cluster": values[:-1], "overall": values[-1]}
        for (column, value), values in zip(table.index, table.to_numpy(), strict=True)
    ]
    return {"clusters": table.columns[:-1].tolist(), "lines": lines}


def of_recommendation(ranking: Recommendation) -> dict[str, Any]:
    return _plain(
        {
            "format": FORMAT,
            **{key: getattr(ranking, key) for key in ("verdict", "reason", "ties", "holds_over")},
            "best": of_assessment(ranking.best),
            "alternatives": [alternative.name for alternative in ranking.alternatives],
            "candidates": ranking.table,
            "by_k": ranking._by_count.table if count_grid(ranking) and ranking._by_count else None,
            "findings": notes(ranking._findings),
            "decisions": ranking.decisions,
        }
    )


def of_placement(result: Placement) -> dict[str, Any]:
    keys = "name n_rows n_skipped space drifted psi coverage clusters noise novel new_groups"
    notes = {"findings": drift_content.findings(result), "decisions": result.decisions}
    return _plain({"format": FORMAT, **{key: getattr(result, key) for key in keys.split()}, **notes})


def of_division(result: Division) -> dict[str, Any]:
    table = result.table
    return _plain(
        {
            "format": FORMAT,
            "name": result.name,
            "by": list(map(str, table.index.names)),
            "space": result.space,
            "summary": result.summary.rename_axis("name").reset_index(),
            "worst": result.worst,
            "groups": [
                {"key": key, **line} for key, line in zip(table.index, table.to_dict("records"), strict=True)
            ],
            "findings": group_content.findings(result),
            "decisions": result.decisions,
        }
    )


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Note | Score):
        return _plain(asdict(value))
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if value is pd.NA or value is pd.NaT else str(value)
