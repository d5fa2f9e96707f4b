"""Signs that a table of labels is not in the order of the data, to which it is matched by position."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .._base.errors import InputError
from ..data.columns.kinds import is_id_name, is_key_name

_TRIED_COLUMNS = 8
_FEWEST_NUMBERED = 5  # rows; fewer may hold 0 to n - 1 by chance


def refuse_doubt(cause: str | None) -> None:
    if cause:
        raise InputError(
            f"its rows would be matched to the data's by position, but {cause}. Keep its values in the data, "
            "or give both a column of ids and name that with --key."
        )


def data_doubt(order_doubt: str | None) -> str | None:
    return order_doubt and f"in the data's folder {order_doubt}"


def check_order(table: Any, label_column: Any, data: Any, order_doubt: str | None) -> None:
    """Refuse if ids that both have show another order, or if nothing settles a doubt about it.

    Each is a DataFrame or a ``ParquetFolder``, and `data` is None for an array.
    """
    if data is not None and table.shape[0] != data.shape[0]:
        return
    doubt = getattr(table, "order_doubt", None)
    doubt = f"in its folder {doubt}" if doubt else data_doubt(order_doubt)
    has_shared_ids = False
    for ids in _unique_columns(table, table.columns.drop(label_column)):
        for theirs in _unique_columns(data, _counterparts(ids, data)):
            if not ids.isin(theirs).all():
                continue
            has_shared_ids = True
            if (ids.to_numpy() == theirs.to_numpy()).all():
                continue  # two tables that were each numbered afresh agree in those numbers alone
            rename = "Add" if ids.name == theirs.name else f"Rename {str(ids.name)!r} as it is there, and add"
            raise InputError(
                f"its rows are in another order than the data's. {rename} --key {str(theirs.name)!r}."
            )
        if _are_shuffled_row_numbers(ids):
            doubt = f"its column {str(ids.name)!r} holds row numbers in another order"
    if doubt and not has_shared_ids and not _shares_a_measurement(table, data):
        refuse_doubt(doubt)


def _shares_a_measurement(table: Any, data: Any) -> bool:
    """Whether a column of varied fractions is the same in both, row by row, as in a file from --out."""
    names = [] if data is None else [name for name in table.columns if name in data.columns]
    fractions = (name for name in names if table.dtypes[name].kind == data.dtypes[name].kind == "f")
    for name in itertools.islice(fractions, _TRIED_COLUMNS):
        own, theirs = (each[name].to_numpy(np.float32, na_value=np.nan) for each in (table, data))
        if len(np.unique(own)) > len(own) / 2 and np.array_equal(own, theirs, equal_nan=True):
            return True
    return False


def _counterparts(ids: pd.Series, data: Any) -> list[Any]:
    """Under another name only text can be known for the same ids, since any table may count its rows."""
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
