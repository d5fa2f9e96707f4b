"""A result as the dicts and lists that strict JSON would hold."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from .._base.notes import Note
from ..metrics.score import Score

FORMAT = 1


def document(result: object, keys: str, **values: Any) -> dict[str, Any]:
    """Return a JSON-ready dict of the space-separated ``keys``, read from ``values`` or else ``result``."""
    found = {key: values[key] if key in values else getattr(result, key) for key in keys.split()}
    return plain({"format": FORMAT, **found})


def contingency_data(table: pd.DataFrame) -> dict[str, Any]:
    return {"truth": table.index.tolist(), "clusters": table.columns.tolist(), "counts": table.to_numpy()}


def profile_data(table: pd.DataFrame) -> dict[str, Any]:
    lines = [
        {"column": column, "value": value, "by_cluster": values[:-1], "overall": values[-1]}
        for (column, value), values in zip(table.index, table.to_numpy(), strict=True)
    ]
    return {"clusters": table.columns[:-1].tolist(), "lines": lines}


def rows_data(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table of some rows, with its index as the first column, ``id``."""
    return table.set_axis(table.index.to_flat_index().rename("id")).reset_index()


def hint_data(table: pd.DataFrame) -> dict[str, Any]:
    disagreeing = rows_data(table.loc[~table["agrees"].to_numpy()].drop(columns="agrees"))
    return {"n_rows": len(table), "n_classes": table["hint"].nunique(), "disagreeing": disagreeing}


def plain(value: Any) -> Any:
    """Return a value as the dicts, lists, numbers and texts of strict JSON."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Note | Score):
        return plain(asdict(value))
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if value is pd.NA or value is pd.NaT else str(value)
