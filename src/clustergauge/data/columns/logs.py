"""The columns that are measured as log(1 + x)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.types import Array, Matrix
from ..containers.arrays import is_sparse
from ..containers.schema import MixedSource
from ..containers.sources import ArraySource, Source
from ..dataset import Dataset
from .lookup import measured_places

LOG = "log= (--log)"


def logged_places(dataset: Dataset, names: Sequence[Any]) -> list[int]:
    if not names:
        return []
    columns = dataset.columns or pd.RangeIndex(dataset.source.shape[1])
    return sorted({place for name in names for place in measured_places(columns, name, LOG)})


def with_logs(dataset: Dataset, places: list[int]) -> Source:
    """Return a copy of the source with log(1 + x) in these columns. The dataset keeps the user's units."""
    source = dataset.source
    if not places:
        return source
    if dataset.streamed or not isinstance(source, ArraySource):
        raise InputError(f"{LOG} needs all rows in memory. Take the logarithms first, or load a sample.")
    for place in places:
        if isinstance(source, MixedSource) and (column := source.schema[place]).kind != "number":
            raise InputError(f"{LOG} names {column.name!r}, which holds categories. Name only amounts.")
        values, cells = _cells_of(source.array, place)
        if (least := np.fmin.reduce(values[cells], initial=0)) < 0:
            raise InputError(
                f"{LOG} names {dataset.columns[place] if dataset.columns else place!r}, which has negative "
                f"values such as {least:g}. It takes amounts from 0 up, so correct them, or transform that "
                "column yourself."
            )
    rows = logs_of(source.array, places)
    return MixedSource(rows, source.schema) if isinstance(source, MixedSource) else ArraySource(rows)


def logs_of(rows: Matrix, places: Sequence[int]) -> Matrix:
    """Apply sign(x) log(1 + |x|) to these columns. The sign allows for negative values in later rows."""
    rows = rows.astype(np.float64)
    for place in places:
        values, cells = _cells_of(rows, place)
        values[cells] = np.copysign(np.log1p(np.abs(values[cells])), values[cells])
    return rows


def _cells_of(rows: Matrix, place: int) -> tuple[Array, Any]:
    return (rows.data, rows.indices == place) if is_sparse(rows) else (rows, np.s_[:, place])
