"""Checking that a file which is matched to the data by position has its rows in the same order."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .._base.errors import InputError
from ..data.columns.kinds import is_id_name, is_key_name
from .table import unknown_order

_TRIED_COLUMNS = 8
_FEWEST_NUMBERED = 5  # A column of fewer rows may hold 0 to n - 1 by chance.


def check_order(table: Any, label_column: Any, data: Any, order_doubt: str | None) -> None:
    """Raise if the ids in ``table`` and ``data`` differ in order, or if a doubtful order is not confirmed.

    Each is a DataFrame or a ``ParquetFolder``. ``data`` is None if the data is an array.
    """
    if data is not None and table.shape[0] != data.shape[0]:
        return
    doubt = getattr(table, "order_doubt", None)
    doubt = f"in its folder {doubt}" if doubt else order_doubt and f"in the data's folder {order_doubt}"
    has_shared_ids = False
    for ids in _unique_columns(table, table.columns.drop(label_column)):
        for theirs in _unique_columns(data, _counterparts(ids, data)):
            if not ids.isin(theirs).all():
                continue
            has_shared_ids = True
            if (ids.to_numpy() == theirs.to_numpy()).all():
                continue  # Row numbers always agree, so the other columns are checked too.
            rename = "Add" if ids.name == theirs.name else f"Rename {str(ids.name)!r} as it is there, and add"
            raise InputError(
                f"its rows are in another order than the data's. {rename} --key {str(theirs.name)!r}."
            )
        if _are_shuffled_row_numbers(ids):
            doubt = f"its column {str(ids.name)!r} holds row numbers in another order"
    if doubt and not has_shared_ids and not _shares_a_measurement(table, data):
        raise unknown_order(doubt)


def _shares_a_measurement(table: Any, data: Any) -> bool:
    """Return whether both have an identical column of varied floats, which proves the same order."""
    names = [] if data is None else [name for name in table.columns if name in data.columns]
    fractions = (name for name in names if table.dtypes[name].kind == data.dtypes[name].kind == "f")
    for name in itertools.islice(fractions, _TRIED_COLUMNS):
        own, theirs = (each[name].to_numpy(np.float32, na_value=np.nan) for each in (table, data))
        if len(np.unique(own)) > len(own) / 2 and np.array_equal(own, theirs, equal_nan=True):
            return True
    return False


def _counterparts(ids: pd.Series, data: Any) -> list[Any]:
    """Return the data's columns that may hold ``ids``. Numeric ids must have the same name there."""
    if data is None:
        return []
    is_text = ids.dtype.kind in "OU"
    others = [
        name for name in data.columns if name != ids.name and is_text and data.dtypes[name].kind in "OU"
    ]
    return [ids.name, *others] if ids.name in data.columns else others


def _unique_columns(table: Any, names: Any) -> Iterator[pd.Series]:
    for name in names:
        if is_id_name(name) or is_key_name(name) or table.dtypes[name].kind in "OU":
            column = table[name]
            is_plain = column.dtype.kind != "O" or pd.api.types.is_string_dtype(column)
            if is_plain and column.is_unique and column.notna().all():
                yield column


def _are_shuffled_row_numbers(ids: pd.Series) -> bool:
    if ids.dtype.kind not in "iu" or len(ids) < _FEWEST_NUMBERED or ids.is_monotonic_increasing:
        return False
    return bool(ids.min() in (0, 1) and np.ptp(ids.to_numpy()) == len(ids) - 1)
