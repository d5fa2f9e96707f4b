"""Matching what is given for each row, such as labels or texts, to the data's rows by their index."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.types import Array
from ..containers.anndata import is_anndata


def index_of(holder: Any) -> pd.Index | None:
    """The names of the rows, in pandas, xarray or an AnnData."""
    if isinstance(holder, pd.Series | pd.DataFrame):
        return holder.index
    if is_anndata(holder):
        return holder.obs_names
    return holder.indexes.get(next(iter(holder.dims), None)) if hasattr(holder, "indexes") else None


def aligned(given: Any, rows: pd.Index | None, what: str, decisions: list[Note]) -> Any:
    """``given`` in the order of the rows. What has no index is returned as it is."""
    if isinstance(given, Mapping):
        columns = {key: aligned(each, rows, what, decisions) for key, each in given.items()}
        # Each is now in the rows' order, and a DataFrame of them must not align them again.
        return columns if rows is None else {key: _unindexed(each) for key, each in columns.items()}
    if isinstance(given, tuple) and len(given) == 2 and index_of(given[0]) is not None:
        return aligned(given[0], rows, what, decisions), given[1]
    own = index_of(given)
    order = None if own is None or rows is None else _order(own, rows, what, decisions)
    if order is None:
        return given
    note = Note("aligned_by_index", f"Matched {what} to the rows by its index, which is in another order.")
    decisions += [note] * (note not in decisions)
    return given.iloc[order] if hasattr(given, "iloc") else given[order]


def _unindexed(column: Any) -> Any:
    return column.reset_index(drop=True) if isinstance(column, pd.Series) else column


def _order(own: pd.Index, rows: pd.Index, what: str, decisions: list[Note]) -> Array | None:
    """Where each row is in ``own``, or None if position is all that there is to go by."""
    if len(own) < len(rows) or own.equals(rows):  # too few entries are refused later
        return None
    own, rows = _comparable(own, rows)
    is_found, by_position = rows.isin(own), f"To match it by position, pass {what} as a list or an array."
    if own.equals(rows) or (_only_counts(rows) and (_only_counts(own) or len(own) > len(rows))):
        return None
    if not is_found.all():
        if len(own) > len(rows) or _only_counts(own) or _only_counts(rows):
            return None
        if is_found.any() or own.inferred_type == rows.inferred_type:
            raise InputError(
                f"The index of {what} has no entry for the row {rows[is_found.argmin()]!r}, so the two "
                f"cannot be matched by name. Give both the same index. {by_position}"
            )
        message = f"Matched {what} to the rows by position, since its index is of another kind than theirs."
        decisions.append(Note("labels_by_position", message))
        return None
    if not own.is_unique:
        raise InputError(
            f"The index of {what} is in another order than the data's, and names several rows "
            f"{own[own.duplicated()][0]!r}. Give each row a name of its own. {by_position}"
        )
    if len(own) == len(rows) and _only_counts(own) and rows.is_unique:
        raise InputError(
            f"The data's rows have been reordered, and the index of {what} only counts, so it may be in "
            f"their old order or their new one. To match it by index, add .loc[X.index] to it. {by_position}"
        )
    return None if len(own) == len(rows) and _only_counts(own) else own.get_indexer(rows)


def _comparable(own: pd.Index, rows: pd.Index) -> tuple[pd.Index, pd.Index]:
    """An AnnData spells numbers as text, and the levels of two indexes may stand in another order."""
    if isinstance(own, pd.MultiIndex) and None not in own.names and set(own.names) == set(rows.names):
        own = own.reorder_levels(rows.names)
    own, rows = (each.to_flat_index() for each in (own, rows))
    own, rows = (
        each.astype(each.categories.dtype) if hasattr(each, "categories") else each for each in (own, rows)
    )
    if {own.inferred_type, rows.inferred_type} == {"integer", "string"}:
        return own.astype(str), rows.astype(str)
    return own, rows


def _only_counts(index: pd.Index) -> bool:
    """Whether it runs from 0 or 1 in steps of one, as an index that nobody chose does."""
    if not len(index) or str(index[0]) not in ("0", "1"):
        return False
    numbers = pd.RangeIndex(int(index[0]), int(index[0]) + len(index))
    return bool(np.array_equal(index, numbers.astype(str) if isinstance(index[0], str) else numbers))
