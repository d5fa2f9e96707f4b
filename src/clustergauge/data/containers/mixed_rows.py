"""Read any container as typed columns, for the scores and clusterers under Gower's distance."""

from typing import Any

import numpy as np
import pandas as pd

from ..._base.alerts import alert
from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.words import list_names
from ..columns.categories import coded, has_dated_levels, has_worded_levels, is_prose
from ..columns.cells import kind_of_cells, to_values
from ..columns.kinds import is_id_name
from .adapters import adapt
from .arrays import as_dense, is_sparse
from .schema import TO_USE_GOWER, Column, MixedSource
from .sources import ArraySource, Source

_MOST_DENSE_VALUES = 2**25  # values of a sparse matrix that may be made dense: 256 MB
_FEWEST_TO_TELL = 20  # With fewer distinct values, a category may have a different one in each row.


def adapt_mixed(X: Any) -> Source | pd.DataFrame:
    """Do as ``adapt`` does, but read a list or array of rows that holds text as a table."""
    if isinstance(X, list | tuple | np.ndarray) and len(X) and np.ndim(X[0]) == 1:
        is_plain = isinstance(X, np.ndarray) and X.dtype.kind in "fiub"
        if not is_plain and any(isinstance(cell, str) for row in X for cell in row):
            return pd.DataFrame(list(X)).infer_objects()
    return adapt(X)


def typed(source: Source, names: list[str] | None = None) -> MixedSource:
    """Return a matrix as a MixedSource in which every column is a number."""
    if not isinstance(source, ArraySource):
        raise InputError(f"{TO_USE_GOWER} needs all rows in memory. Load them, or a sample, as one table.")
    if is_sparse(source.array) and source.shape[0] * source.shape[1] > _MOST_DENSE_VALUES:
        raise InputError(f"{TO_USE_GOWER} needs dense rows. Pass X.toarray() if that fits.")
    names = names or list(map(str, range(source.shape[1])))
    return MixedSource(as_dense(source.array), [Column(name) for name in names])


def mixed_source(X: Any) -> MixedSource:
    """Return a source of every column except ids, dates and free text."""
    if isinstance(found := adapt_mixed(X), Source):
        return found if isinstance(found, MixedSource) else typed(found)
    schema, columns, left_out = list[Column](), [], []
    for key, series in found.items():
        kind = "date" if has_dated_levels(series) else kind_of_cells(series)
        if (
            is_id_name(key)
            or kind in ("date", "id", "other")
            or (kind == "text" and _is_names_or_prose(series))
        ):
            left_out.append(key)
        elif kind in ("number", "vectors") and not has_worded_levels(series):
            columns.append(values := to_values(series))
            names = [key] if values.ndim == 1 else [f"{key}.{place}" for place in range(values.shape[1])]
            schema += [Column(str(name)) for name in names]
        else:
            column, values = coded(series)
            schema.append(column)
            columns.append(values)
    if not columns or not len(found):
        raise InputError("The table has no numbers or categories. Pass a table with such columns.")
    if left_out:
        message = f"Left out as ids, dates or free text: {list_names(left_out)}. Drop them to silence this."
        alert(Note("unmeasured_columns", message))
    return MixedSource(np.column_stack(columns).astype(np.float64, copy=False), schema)


def _is_names_or_prose(text: pd.Series) -> bool:
    count = text.nunique()
    return count >= _FEWEST_TO_TELL and (count == text.count() or is_prose(text))
