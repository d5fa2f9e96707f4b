"""A CSV file that is too large for memory, copied to Parquet so that it can be read in parts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ..._base.errors import InputError
from ..._base.notes import Note
from ..local import LocalFile
from ..missing import blank_table
from ..sniff.cells import parse_columns
from ..sniff.grid import SUMMARY, find_table
from ..sniff.strings import as_list, as_strings
from ..table import ReadOptions
from . import parquet, sql
from .delimited import DelimitedText


class _Irregular(Exception):
    """The rows cannot be understood a block at a time."""


class CsvInParts(parquet.ParquetFolder):
    """The Parquet copy of a CSV file. Its text stays as written, for ``--out``, and is parsed when read."""

    def __init__(self, copy: Path, options: ReadOptions, notes: list[Note]) -> None:
        super().__init__(copy)
        self._options, self.decisions = options, notes

    @classmethod
    def of(cls, local: LocalFile, options: ReadOptions, copy: Path) -> "CsvInParts | None":
        """Write the copy. Return None if the file has a footer or uneven rows, and so must be read whole."""
        notes: list[Note] = []
        text = DelimitedText(local, options, notes)
        try:
            first = find_table(next(text.grids()), options, notes)
            head = parse_columns(first, options, notes, point_is_usual=text.point_is_usual)
        except InputError:
            return None
        if any(note.code in ("footer_rows", "short_rows") for note in notes):
            return None
        options = replace(options, decimal=head.decimal)
        numeric = {key: dtype for key, dtype in head.frame.dtypes.items() if key not in head.as_written}
        # If a later block does not fit the first block's types, every column is stored as text.
        for types in ({key: pa.int64() if numeric[key].kind == "i" else pa.float64() for key in numeric}, {}):
            try:
                _write(copy, (_typed(each, types, options) for each in _blocks(text, first)))
                return cls(copy, options, notes)
            except pa.ArrowInvalid:
                continue
            except _Irregular:
                break
        return None

    def _select(
        self, columns: list[str] | None, parts: Sequence[int], files: list[Path], span: tuple[int, int] | None
    ) -> pd.DataFrame:
        stored = super()._select(columns, parts, files, span)
        cells = {key: column.array for key, column in stored.items()}
        for key in stored.select_dtypes(exclude="number"):
            cells[key] = as_strings(stored[key].to_numpy(object, na_value=""))
        frame = parse_columns(cells, self._options, []).frame.set_axis(stored.index)
        return blank_table(frame, self._options.missing)


def _blocks(text: DelimitedText, first: dict[Any, Any]) -> Iterator[dict[Any, Any]]:
    """Yield the table's columns for each block of the file, starting with ``first``, the first block's."""
    grids, columns = text.grids(), first
    next(grids)
    yield first
    for grid in grids:
        if len((rows := grid.select(grid.filled_rows())).lengths):
            if np.any(rows.lengths != len(first)):
                raise _Irregular
            yield (columns := dict(zip(first, rows.cells.columns, strict=False)))
    for *above, last in map(as_list, columns.values()):
        if SUMMARY.fullmatch(last.strip()) and last not in above:
            raise _Irregular


def _typed(columns: dict[Any, Any], types: dict[Any, pa.DataType], options: ReadOptions) -> pa.Table:
    """Convert the columns that have ``types``, or raise ``ArrowInvalid`` if one does not fit its type."""
    if types:
        parsed = parse_columns({key: columns[key] for key in types}, options, [])
        if parsed.as_written:
            raise pa.ArrowInvalid("A column of numbers has text.")
        columns = columns | {key: pa.array(parsed.frame[key]).cast(kind) for key, kind in types.items()}
    return pa.table(list(columns.values()), list(map(str, columns)))


def _write(copy: Path, tables: Iterator[pa.Table]) -> None:
    """Write the tables to the Parquet file ``copy``, in row groups of about ``parquet.PART_ROWS`` rows."""
    group = [next(tables)]
    try:
        with copy.open("wb") as stream, pa.parquet.ParquetWriter(stream, group[0].schema) as writer:
            for table in tables:
                if sum(map(len, group)) + len(table) > parquet.PART_ROWS:
                    writer.write_table(pa.concat_tables(group))
                    group.clear()
                group.append(table)
            writer.write_table(pa.concat_tables(group))
    except OSError as error:
        raise InputError(
            f"its copy does not fit in the temporary folder ({sql.first_line(error)}). Free some space, "
            "or set TMPDIR."
        ) from error
