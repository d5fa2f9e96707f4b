"""Batches of Arrow rows as a Parquet, CSV or TSV file."""

import csv
import io
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow
import pyarrow.parquet

from ..._base.formulas import escape_formula, escape_formula_sql
from . import sql
from .parquet_types import OWN_KEY


def write_parquet(path: Path, batches: Iterator[pyarrow.RecordBatch], kinds: dict[str, str]) -> None:
    """Write the batches. ``kinds`` is stored to mark the columns that look numeric but are not measured."""
    first = next(batches)
    metadata = (first.schema.metadata or {}) | ({OWN_KEY.encode(): json.dumps(kinds)} if kinds else {})
    with (
        path.open("wb") as stream,
        pyarrow.parquet.ParquetWriter(stream, first.schema.with_metadata(metadata)) as writer,
    ):
        for batch in itertools.chain([first], batches):
            writer.write_batch(batch)


def write_text(path: Path, batches: Iterator[pyarrow.RecordBatch], separator: str) -> None:
    names = (first := next(batches)).schema.names
    first = _printable(first)
    rows = pyarrow.RecordBatchReader.from_batches(
        first.schema, itertools.chain([first], map(_printable, batches))
    )
    # DuckDB would rename columns whose names differ only in case, so it is given the header as text.
    csv.writer(header := io.StringIO(), delimiter=separator).writerow(map(escape_formula, names))
    settings = (
        f"FORMAT csv, HEADER false, DELIMITER {sql.literal(separator)}, USE_TMP_FILE false, "
        f"PREFIX {sql.literal(header.getvalue()[:-2] + chr(10))}, SUFFIX {sql.literal(chr(10))}"
    )
    with sql.connect() as connection:
        try:
            connection.register("head", pyarrow.Table.from_batches([first.slice(0, 0)]))
            connection.register("all_rows", rows)
            types = [row[1] for row in connection.execute("DESCRIBE FROM head").fetchall()]
            is_text = [kind.startswith(("VARCHAR", "ENUM")) for kind in types]
            select = ", ".join(
                escape_formula_sql(f"CAST(c{at} AS VARCHAR)") if is_text[at] else f"c{at}"
                for at in range(len(types))
            )
            connection.execute(
                f"COPY (SELECT {select} FROM all_rows) TO {sql.literal(str(path))} ({settings})"
            )
        except duckdb.Error as error:
            raise OSError(sql.first_line(error)) from error


def _printable(batch: pyarrow.RecordBatch) -> pyarrow.RecordBatch:
    """Return the batch with text in place of types that DuckDB would round, refuse or show as numbers."""
    columns = []
    for column in batch.columns:
        kind = column.type
        if pyarrow.types.is_duration(kind) or getattr(kind, "extension_name", "").startswith("pandas."):
            cells = pyarrow.table([column], ["cells"]).to_pandas()["cells"]
            column = pyarrow.array(
                cells.astype(str).to_numpy(object), pyarrow.string(), cells.isna().to_numpy()
            )
        elif pyarrow.types.is_decimal256(kind) or (
            getattr(kind, "unit", "") == "ns" and getattr(kind, "tz", None)
        ):
            column = column.cast(pyarrow.string())
        elif pyarrow.types.is_float16(kind):
            column = column.cast(pyarrow.float32())
        columns.append(column)
    return pyarrow.record_batch(columns, [f"c{at}" for at in range(len(columns))])
