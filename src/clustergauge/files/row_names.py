"""What a command's rows are called, so that the report, the JSON and --out all name them alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns.kinds import is_id_name, is_key_name
from ..data.columns.lookup import keys_meant
from ..data.containers.arrays import native
from ..data.metadata.record import ids_in
from ..data.metadata.side_inputs import BARE_TEXTS
from .table import Table


def ids_of(table: Table, key: str | None, ignore: Sequence[str]) -> pd.Series | None:
    """Return the column that --key names, or else a column of unique ids, or such an array of the .npz."""
    if isinstance(table.data, pd.DataFrame):
        columns = table.data
    else:
        n_rows = table.data.shape[0]
        columns = pd.DataFrame(
            {
                name: _vector(array)
                for name, array in table.arrays.items()
                if array.shape == (n_rows,) and array.dtype.kind in "iuSU" and (name == key or _is_ids(name))
            }
        )
    hidden = keys_meant(columns, *ignore)
    keys = [] if key is None else keys_meant(columns, key)
    for name in keys if columns is table.data else [*keys, *columns]:
        if name not in hidden and columns[name].is_unique and columns[name].notna().all():
            return columns[name]
    return ids_in(columns, hidden)


def _is_ids(name: str) -> bool:
    return any(is_id_name(each) or is_key_name(each) for each in (name, name.removesuffix("s")))


def _vector(array: Any) -> Any:
    return np.char.decode(array, errors="replace") if array.dtype.kind == "S" else native(array)


def with_names_and_texts(results: pd.DataFrame, table: Table, describe: Any, ignore: Sequence[str]) -> Any:
    """Return the results, followed by the rows' names and describing texts where the table lacks them."""
    added = dict[Any, Any]()
    if table.ids is not None:
        added[table.ids.name] = table.ids
    elif table.frame is table.data or table.frame is None:  # An AnnData's frame has its cells' names.
        added["row"] = np.arange(len(results)) + (table.frame is not None)
    if isinstance(describe, pd.DataFrame):
        hidden = keys_meant(describe, *ignore)
        texts = {name: cells for name, cells in describe.items() if cells.dtype.kind in "OU"}
        added |= {name: cells for name, cells in texts.items() if name not in hidden}
    elif isinstance(describe, pd.Series | np.ndarray) and describe.dtype.kind in "OSU":
        added[BARE_TEXTS] = _vector(describe.ravel()) if isinstance(describe, np.ndarray) else describe
    columns = [pd.Series(getattr(cells, "array", cells), name=name) for name, cells in added.items()]
    new = [each for each in columns if not _is_in(each, table.frame)]
    return pd.concat([results.reset_index(drop=True), *new], axis=1)


def _is_in(column: pd.Series, frame: Any) -> bool:
    if frame is None or column.name not in frame.columns:
        return False
    own = pd.Series(frame[column.name]).reset_index(drop=True)
    # Objects compare across types, but are slow to make.
    return bool(own.equals(column) or own.astype(object).equals(column.astype(object)))
