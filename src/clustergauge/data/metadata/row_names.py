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
    """Return the row index of a pandas, xarray or AnnData object, or None for any other."""
    if isinstance(holder, pd.Series | pd.DataFrame):
        return holder.index
    if is_anndata(holder):
        return holder.obs_names
    return holder.indexes.get(next(iter(holder.dims), None)) if hasattr(holder, "indexes") else None


def aligned(given: Any, rows: pd.Index | None, what: str, decisions: list[Note]) -> Any:
    """Reorder ``given`` by its index to match ``rows``. Anything without an index is returned unchanged."""
    if isinstance(given, Mapping):
        columns = {key: aligned(each, rows, what, decisions) for key, each in given.items()}
        # Drop the indexes, so that a DataFrame made of these columns does not align them again.
        for key, each in columns.items():
            if rows is not None and isinstance(each, pd.Series):
                columns[key] = each.reset_index(drop=True)
        return columns
    if isinstance(given, tuple) and len(given) == 2 and index_of(given[0]) is not None:
        return aligned(given[0], rows, what, decisions), given[1]
    own = index_of(given)
    order = None if own is None or rows is None else _order(own, rows, what, decisions)
    if order is None:
        return given
    note = Note("aligned_by_index", f"Matched {what} to the rows by its index, which is in another order.")
    decisions += [note] * (note not in decisions)
    return given.iloc[order] if hasattr(given, "iloc") else given[order]


def _order(own: pd.Index, rows: pd.Index, what: str, decisions: list[Note]) -> Array | None:
    """Return the position of each of ``rows`` in ``own``, or None to match the two by position."""
    if len(own) < len(rows) or own.equals(rows):  # too few entries are refused later
        return None
    own, rows = comparable(own, rows)
    is_found, by_position = rows.isin(own), f"To match it by position, pass {what} as a list or an array."
    if own.equals(rows) or (is_row_numbers(rows) and (is_row_numbers(own) or len(own) > len(rows))):
        return None
    if not is_found.all():
        if len(own) > len(rows) or is_row_numbers(own) or is_row_numbers(rows):
            return None
        if is_found.any() or own.inferred_type == rows.inferred_type:
            raise InputError(
                f"The index of {what} has no entry for the row {rows[is_found.argmin()]!r}, so the two "
                f"cannot be matched by name. Give both the same index. {by_position}"
            )
        message = f"Matched {what} to the rows by position, since its index and the data's differ in type."
        decisions.append(Note("labels_by_position", message))
        return None
    if not own.is_unique:
        raise InputError(
            f"The index of {what} is in another order than the data's, and names several rows "
            f"{own[own.duplicated()][0]!r}. Give each row a name of its own. {by_position}"
        )
    if len(own) == len(rows) and is_row_numbers(own) and rows.is_unique:
        raise InputError(
            f"The data's rows have been reordered, and the index of {what} is only row numbers, so it may be "
            f"in the old order or the new one. To match it by index, add .loc[X.index] to it. {by_position}"
        )
    return None if len(own) == len(rows) and is_row_numbers(own) else own.get_indexer(rows)


def comparable(own: pd.Index, rows: pd.Index) -> tuple[pd.Index, pd.Index]:
    """Make two indexes comparable: put MultiIndex levels in one order, and match integers to text as text."""
    if isinstance(own, pd.MultiIndex) and None not in own.names and set(own.names) == set(rows.names):
        own = own.reorder_levels(rows.names)
    own, rows = (each.to_flat_index() for each in (own, rows))
    own, rows = (
        each.astype(each.categories.dtype) if hasattr(each, "categories") else each for each in (own, rows)
    )
    if {own.inferred_type, rows.inferred_type} == {"integer", "string"}:
        return own.astype(str), rows.astype(str)
    return own, rows


def is_row_numbers(index: pd.Index) -> bool:
    """Return whether the index runs from 0 or 1 in steps of one, as a default index does."""
    if not len(index) or str(index[0]) not in ("0", "1"):
        return False
    numbers = pd.RangeIndex(int(index[0]), int(index[0]) + len(index))
    return bool(np.array_equal(index, numbers.astype(str) if isinstance(index[0], str) else numbers))
