"""Writing the user's table back with each row's cluster and scores."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.atomic import atomic_path, check_writable
from .._base.errors import InputError
from .._base.notes import Note
from .._base.words import list_names
from ..data.sources import is_large
from .table import Table

if TYPE_CHECKING:
    import pandas as pd

_FORMATS = {
    ".csv": "FORMAT csv, HEADER",
    ".tsv": "FORMAT csv, HEADER, DELIMITER '\t'",
    ".parquet": "FORMAT parquet",
}
_FORMULA = r"\s*[=+\-@]|[\t\r]"
_HARMLESS = r"\s*[-+][$€£]?[\d., ]*([eE][-+]?\d+)? ?[%€]?\s*"  # a signed number, or a lone dash


def check_out_format(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (*_FORMATS, ".npy"):
        raise InputError(f"Cannot write {path}: give --out a name that ends in .csv, .tsv, .parquet or .npy.")


def check_outputs(outputs: Sequence[Path], inputs: Sequence[str]) -> None:
    """Refuse outputs that cannot be written, or would replace an input or each other.

    An input may be FILE:COLUMN. Those that name no file are passed over.
    """
    paths = [spec[:end] for spec in map(str, inputs) for end in range(len(spec) + 1) if spec[end:][:1] in ":"]
    paths = [path for path in paths if os.path.exists(path)]
    for at, output in enumerate(outputs):
        check_writable(output)
        for path in paths:
            if _same_file(output, path):
                raise InputError(
                    f"Cannot write {output}: that would overwrite the input {path}. Choose another name."
                )
            inside = Path(os.path.realpath(output)).is_relative_to(os.path.realpath(path))
            if inside and Path(output).suffix.lower() == ".parquet":
                raise InputError(
                    f"Cannot write {output}: it would join the input {path}. Choose another folder."
                )
        if any(_same_file(output, other) for other in outputs[:at]):
            raise InputError(f"Two outputs would be written to {output}. Give each its own name.")


def _same_file(one: str | Path, other: str | Path) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def write_out(path: str | os.PathLike[str], table: Table, results: pd.DataFrame) -> list[Note]:
    """Write `table` with the columns of `results` beside it; to .npy, only the first of those."""
    check_out_format(path)
    check_outputs([Path(path)], [table.path])
    if len(results) != table.data.shape[0]:
        raise InputError(
            f"There are {len(results):,} results for {table.data.shape[0]:,} rows; give one per row."
        )
    if Path(path).suffix.lower() != ".npy":
        return _write_table(Path(path), table, results)
    labels = results.iloc[:, 0]
    if skipped := int(labels.isna().sum()):
        raise InputError(
            f"Cannot write {path}: {skipped:,} row(s) were skipped, which .npy cannot say. "
            "Give --out a .csv or .parquet name instead."
        )
    values = labels.to_numpy()
    if values.dtype == object:
        values = np.array(values.tolist())
    with atomic_path(path) as temporary, temporary.open("wb") as stream:
        np.save(stream, values.astype(str) if values.dtype == object else values, allow_pickle=False)
    return []


def _write_table(path: Path, table: Table, results: pd.DataFrame) -> list[Note]:
    import duckdb

    from .formats import sql

    notes: list[Note] = []
    own = _own_columns(table, notes)
    names = _output_names(list(own), list(results.columns), notes)
    is_text = path.suffix.lower() != ".parquet"
    stored_kinds = _kinds_setting(path, table, dict(zip(own, names, strict=False)), notes)
    with sql.connect() as connection, atomic_path(path) as temporary:
        # Parquet is copied from its files, since pandas has no exact decimals or plain dates.
        rows = f"{table.parquet_scan} POSITIONAL JOIN held" if table.parquet_scan else "held"
        try:
            copied = len(connection.sql(f"FROM {table.parquet_scan}").columns) if table.parquet_scan else 0
            held = [*list(own.values())[copied:], *(column for _, column in results.items())]
            connection.register("held", _plain_frame(held))
            select = []
            schema = connection.execute(f"DESCRIBE FROM {rows}").fetchall()
            for at, (name, (_, kind, *_)) in enumerate(zip(names, schema, strict=True), 1):
                value = f"#{at}"
                if is_text and kind.startswith(("VARCHAR", "ENUM")):
                    value = _defused_sql(f"CAST({value} AS VARCHAR)")
                if is_text and re.match(_FORMULA, name) and not re.fullmatch(_HARMLESS, name):
                    name = "'" + name
                select.append(f"{value} AS {sql.identifier(name)}")
            settings = f"{_FORMATS[path.suffix.lower()]}, USE_TMP_FILE false{stored_kinds}"
            connection.execute(
                f"COPY (SELECT {', '.join(select)} FROM {rows}) TO {sql.literal(str(temporary))} ({settings})"
            )
        except duckdb.Error as error:
            raise OSError(sql.first_line(error)) from error
    return notes


def _kinds_setting(path: Path, table: Table, names: dict[Any, str], notes: list[Note]) -> str:
    """Durations, categories and an index are written as numbers, which a later run must not measure."""
    from ..data.cells import kind_of_cells
    from ..data.columns import STORED_KINDS
    from .formats import sql
    from .formats.parquet_types import OWN_KEY

    stored = getattr(table.data, "attrs", {}).get(STORED_KINDS, {})
    keys = [key for key in names if key in stored and kind_of_cells(table.data[key]) == "number"]
    if not keys:
        return ""
    if path.suffix.lower() == ".parquet":
        kinds = json.dumps({names[key]: stored[key] for key in keys})
        return f", KV_METADATA {{{OWN_KEY}: {sql.literal(kinds)}}}"
    lost = list_names(names[key] for key in keys)
    notes.append(
        Note("column_types", f"{path.name} shows {lost} as plain numbers. When you read it, add --ignore.")
    )
    return ""


def _defused_sql(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    is_formula = f"regexp_matches({text}, '^({_FORMULA})') AND NOT regexp_full_match({text}, '{_HARMLESS}')"
    return f"CASE WHEN {is_formula} THEN '''' || {text} ELSE {text} END"


def _own_columns(table: Table, notes: list[Note]) -> dict[Any, Any]:
    data = table.data if table.frame is None else table.frame
    if hasattr(
        data, "unstored"
    ):  # Parquet that is read in parts; the stored columns are copied from its files
        return dict.fromkeys(data.columns) | data.unstored()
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
    written = {key: np.where(cells == "", None, cells) for key, cells in table.as_written.items()}
    return {key: written.get(key, column) for key, column in data.items()}


def _output_names(own: list[Any], added: list[str], notes: list[Note]) -> list[str]:
    from .sniff.cells import unique_names

    wanted = [key if isinstance(key, str) and key else f"column_{key}" for key in own] + added
    names = unique_names(wanted)
    if renamed := [f"{old!r} as {new!r}" for old, new in zip(wanted, names, strict=True) if old != new]:
        notes.append(
            Note("renamed_columns", f"Wrote {', '.join(renamed)}, since the table uses such a name already.")
        )
    return names


def _plain_frame(columns: list[Any]) -> pd.DataFrame:
    """Line the columns up by position, with text as Python strings, which every DuckDB reads."""
    import pandas as pd

    plain = {}
    for at, column in enumerate(columns):
        series = pd.Series(column).reset_index(drop=True)
        if series.dtype == object and pd.api.types.infer_dtype(series) == "integer":
            # Beside a gap, convert_dtypes would pass long ones through floats.
            series = pd.Series(pd.array(series.where(series.notna(), None).tolist()))
        elif series.dtype.kind == "O":
            series = series.astype(object).convert_dtypes()
        if series.dtype.kind == "O":
            cells = [
                None if absent else _spelt(cell) for cell, absent in zip(series, series.isna(), strict=True)
            ]
            series = pd.Series(cells, dtype=object)
        plain[f"held_{at}"] = series
    return pd.DataFrame(plain, copy=False)


def _spelt(cell: Any) -> str:
    """NumPy would round a vector, and cut a long one short."""
    return str(cell.tolist() if isinstance(cell, np.ndarray) else cell)
