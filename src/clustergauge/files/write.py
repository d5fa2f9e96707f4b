"""Writing the user's table back with each row's cluster and scores."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._base.atomic import atomic_path
from .._base.errors import InputError
from .._base.notes import Note
from .._base.words import list_names
from ..data.columns.cells import kind_of_cells
from ..data.columns.choosing import STORED_KINDS
from ..data.containers.sources import is_large
from ..views.plain_data import plain
from .table import Table

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".parquet": None}


def check_out_format(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (*_SEPARATORS, ".npy"):
        raise InputError(f"Cannot write {path}: give --out a name that ends in .csv, .tsv, .parquet or .npy.")


def check_tree_format(path: Path) -> None:
    if path.suffix.lower() not in (*_SEPARATORS, ".json"):
        raise InputError(
            f"Cannot write {path}: give --tree a name that ends in .csv, .tsv, .parquet or .json."
        )


def write_tree(path: Path, tree: pd.DataFrame) -> None:
    """Write the tree of families. In a table, a list of words becomes one cell."""
    if path.suffix.lower() != ".json":
        cells = tree.assign(**{key: tree[key].map(", ".join) for key in ("keywords", "markers")})
        _write_table(path, Table("", pd.DataFrame(index=tree.index)), cells)
        return
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(plain(tree), ensure_ascii=False, indent=2) + "\n", "utf-8")


def write_out(path: str | os.PathLike[str], table: Table, results: pd.DataFrame) -> list[Note]:
    """Write ``table`` followed by the columns of ``results``. A .npy file gets only the labels."""
    check_out_format(path)
    if len(results) != table.data.shape[0]:
        raise InputError(
            f"There are {len(results):,} results for {table.data.shape[0]:,} rows; give one per row."
        )
    if Path(path).suffix.lower() != ".npy":
        return _write_table(Path(path), table, results)
    labels = results.iloc[:, 0]
    if skipped := int(labels.isna().sum()):
        raise InputError(
            f"Cannot write {path}: {skipped:,} row(s) were skipped, and .npy cannot mark them. "
            "Give --out a .csv or .parquet name instead."
        )
    values = labels.to_numpy()
    if values.dtype == object:
        values = np.array(values.tolist())
    with atomic_path(path) as temporary, temporary.open("wb") as stream:
        np.save(stream, values.astype(str) if values.dtype == object else values, allow_pickle=False)
    return []


def _write_table(path: Path, table: Table, results: pd.DataFrame) -> list[Note]:
    import pyarrow

    from .formats import writers

    notes: list[Note] = []
    own = _own_columns(table, notes)
    names = _output_names(list(own), list(results.columns), notes)
    # Categories and an index may be written as numbers, so their kinds are passed on to later runs.
    stored = getattr(table.data, "attrs", {}).get(STORED_KINDS, {})
    typed = {name: key for key, name in zip(own, names, strict=False) if key in stored}
    kinds = {name: stored[key] for name, key in typed.items()}
    added = _as_arrow([column for _, column in results.items()])
    given = (
        table.batches()
        if table.batches
        else [pyarrow.record_batch(_as_arrow(list(own.values())), names[: len(own)])]
    )

    def joined() -> Iterator[Any]:
        start = 0
        for batch in given:
            count = len(batch) if own else len(results)
            fields = [*batch.schema, *(pyarrow.field("", each.type) for each in added)]
            fields = [field.with_name(name) for field, name in zip(fields, names, strict=True)]
            columns = [*batch.columns, *(each.slice(start, count) for each in added)]
            yield pyarrow.record_batch(columns, schema=pyarrow.schema(fields, batch.schema.metadata))
            start += count

    with atomic_path(path) as temporary:
        if (separator := _SEPARATORS[path.suffix.lower()]) is None:
            writers.write_parquet(temporary, joined(), kinds)
        else:
            writers.write_text(temporary, joined(), separator)
            if lost := [
                name for name in typed if kinds[name] != "date" and _looks_numeric(table, typed[name])
            ]:
                message = (
                    f"{path.name} shows {list_names(lost)} as plain numbers. When you read it, add --ignore."
                )
                notes.append(Note("column_types", message))
    return notes


def _looks_numeric(table: Table, key: Any) -> bool:
    return kind_of_cells(table.data[key].iloc[:1000].astype(object).infer_objects()) == "number"


def _own_columns(table: Table, notes: list[Note]) -> dict[Any, Any]:
    data = table.data if table.frame is None else table.frame
    if table.batches:  # A Parquet file's columns are copied from the file itself.
        return dict.fromkeys(data.columns)
    if isinstance(data, np.memmap) and is_large(data.shape):
        notes.append(
            Note("results_only", "Wrote the results alone, in row order, since the data is so large.")
        )
        return {}
    if isinstance(data, np.ndarray):
        dtype = np.float32 if data.dtype.name == "float16" else data.dtype.newbyteorder("=")
        return dict(enumerate(np.ascontiguousarray(data.T, dtype)))
    if not hasattr(data, "columns"):
        notes.append(Note("results_only", "Wrote the results alone, in row order, since the data is sparse."))
        return {}
    return {key: table.as_written.get(key, column) for key, column in data.items()}


def _output_names(own: list[Any], added: list[str], notes: list[Note]) -> list[str]:
    from .sniff.cells import distinct_names, unique_names

    wanted = [key if isinstance(key, str) and key else f"column_{key}" for key in own]
    names = distinct_names(wanted)
    wanted, names = wanted + added, names + unique_names(added, names)
    if renamed := [f"{old!r} as {new!r}" for old, new in zip(wanted, names, strict=True) if old != new]:
        notes.append(
            Note("renamed_columns", f"Wrote {', '.join(renamed)}, since the table uses such a name already.")
        )
    return names


def _as_arrow(columns: list[Any]) -> list[Any]:
    """Return the columns as Arrow arrays. A column that mixes kinds of values becomes text."""
    import pyarrow

    arrays = []
    for column in columns:
        if isinstance(column, pyarrow.ChunkedArray):  # These are the cells of a text file, as written.
            arrays.append(column.cast(pyarrow.large_string()).combine_chunks())
            continue
        series = pd.Series(column).reset_index(drop=True)
        if getattr(series.dtype, "ordered", False) and series.cat.categories.inferred_type == "string":
            arrays.append(pyarrow.array(series))
            continue
        if series.dtype == object and pd.api.types.infer_dtype(series) == "integer":
            # If a value is missing, convert_dtypes would round long integers through floats.
            series = pd.Series(pd.array(series.where(series.notna(), None).tolist()))
        elif series.dtype.kind == "O":
            series = series.astype(object).convert_dtypes()
        if series.dtype.kind == "O":
            cells = [
                None if absent else _as_text(cell) for cell, absent in zip(series, series.isna(), strict=True)
            ]
            arrays.append(pyarrow.array(cells, pyarrow.large_string()))
        else:
            array = pyarrow.array(series, from_pandas=True)
            arrays.append(array.combine_chunks() if isinstance(array, pyarrow.ChunkedArray) else array)
    return arrays


def _as_text(cell: Any) -> str:
    """Return a cell as text. A vector is written as a list, because NumPy would round and shorten it."""
    return str(cell.tolist() if isinstance(cell, np.ndarray) else cell)
