"""A long CSV file that is as regular as its head, read without making a string of each number."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.notes import Note
from .. import limits
from ..local import LocalFile, decode, read_start
from ..missing import blank_table
from ..sniff.cells import DECIMAL_COMMA, MISSING_IN_NUMBERS, NONE_AS_GAP, Cells, Parsed, parse_columns
from ..sniff.grid import SUMMARY, find_table
from ..table import ReadOptions
from . import delimited, sql
from .parquet import ParquetFolder

_HEAD_ROWS = 6  # at least, however long they are


@dataclass(frozen=True)
class _Layout:
    """What the head of a file shows."""

    path: Path
    options: ReadOptions
    head: bytes
    separator: str
    skip: int
    cells: dict[Any, Cells]
    sample: Parsed
    notes: list[Note]  # of finding the table
    notes_of_cells: list[Note]

    @classmethod
    def of(cls, local: LocalFile, options: ReadOptions) -> "_Layout | None":
        if local.path.stat().st_size <= delimited.HEAD_BYTES:
            return None
        head = _head(read_start(local.path, limits.MAX_LINE_BYTES))
        found, in_head = list[Note](), list[Note]()
        try:
            if options.encoding and head.decode(options.encoding) != head.decode():
                return None
            grid, separator = delimited.split(decode(head, "utf-8", found), options, local.scratch)
            cells = find_table(grid, options, found)
            sample = parse_columns(cells, options, in_head, point_is_usual=separator != ";")
        except (InputError, UnicodeError, LookupError):
            return None
        skip = len(grid) - len(sample.frame)
        if not np.array_equal(grid[skip:, 0], next(iter(cells.values()))) or len(cells) == 1:
            return None  # blank lines or remarks lie among the rows
        return cls(local.path, options, head, separator, skip, cells, sample, found, in_head)

    def query(self, as_text: bool = False) -> str:
        """Unless it is ``as_text``, it fails on a number that is not written as those in the head are."""
        options, sample = self.options, self.sample
        kinds = [
            "O"
            if as_text or key in sample.as_written or (dtype.kind == "f" and self._may_be_labels(key))
            else dtype.kind
            for key, dtype in sample.frame.dtypes.items()
        ]
        comma = sample.decimal == ","
        new_line = r"\r\n" if self.head.endswith(b"\r\n") else r"\n"  # DuckDB would go by one inside quotes
        numbers = (
            cell
            for kind, cells in zip(kinds, self.cells.values(), strict=True)
            if kind != "O"
            for cell in cells
        )
        gaps = sorted({"", *options.missing_words, *MISSING_IN_NUMBERS.intersection(numbers)})
        settings = f"skip = {self.skip}, new_line = '{new_line}'"
        if text := [f"'c{at}'" for at, kind in enumerate(kinds) if kind == "O"]:
            settings += f", force_not_null = [{', '.join(text)}]"
        settings += f", decimal_separator = '{',' if comma else '.'}'"
        # DuckDB reads 1_5 as fifteen, and would take a word for a gap in the columns of text too, where NA
        # may be Namibia. Where either could happen, the numbers pass through text.
        nulls = [""] if text else gaps
        is_plain = "f" in kinds and nulls == gaps and not _has_underscores(self.path, self.skip)
        types = ["DOUBLE" if kind == "f" and is_plain else "VARCHAR" for kind in kinds]

        def converted(column: str, kind: str) -> str:
            if kind == "O" or (kind == "f" and is_plain):
                return column
            number = _whole(column) if kind == "i" else _fraction(column, comma)
            is_gap = f"{column} IN ({', '.join(map(sql.literal, gaps))})"
            return number if nulls == gaps else f"CASE WHEN {is_gap} THEN NULL ELSE {number} END"

        select = ", ".join(f"{converted(f'c{at}', kind)} AS c{at}" for at, kind in enumerate(kinds))
        return f"SELECT {select} FROM {delimited.csv_scan(self.path, self.separator, types, settings, nulls)}"

    def _may_be_labels(self, key: Any) -> bool:
        """Where any column may hold them, those whose values seldom repeat do not."""
        column = self.sample.frame[key]
        is_named = self.options.label_columns is not None
        return self.options.is_label(key) and (is_named or 2 * column.nunique() <= len(column))

    def parse(self, columns: dict[Any, Any], notes: list[Note]) -> Parsed:
        return parse_columns(columns, replace(self.options, decimal=self.sample.decimal), notes)

    def begins(self, frame: pd.DataFrame) -> bool:
        """DuckDB can count the lines above the table in another way."""
        count = min(len(frame), len(self.sample.frame))
        return _same_cells(frame.iloc[:count], self.sample.frame.iloc[:count])


def read_regular(local: LocalFile, options: ReadOptions, notes: list[Note]) -> Parsed | None:
    """None if it is short, or not regular."""
    if (layout := _Layout.of(local, options)) is None:
        return None
    limits.check_fits(local.path.stat().st_size // len(layout.head) * layout.sample.frame.size * 8)
    try:
        with sql.connect() as connection:
            fetched = connection.execute(layout.query()).fetchnumpy()
    except duckdb.Error:
        return None
    typed = {key: _unmask(values) for key, values in zip(layout.cells, fetched.values(), strict=True)}
    if _ends_in_a_total(typed):
        return None
    parsed = layout.parse(typed, found := list(layout.notes))
    first_missing = parsed.frame[parsed.frame.iloc[:, 0].isna()]
    if not layout.begins(parsed.frame) or first_missing.isna().all(axis=1).any():  # a row of bare separators
        return None
    if all(note.code != NONE_AS_GAP for note in found):  # DuckDB made the gaps among numbers
        found += [note for note in layout.notes_of_cells if note.code == NONE_AS_GAP]
    if layout.sample.decimal == "," and not options.decimal:
        found.append(DECIMAL_COMMA)
    notes += found
    return parsed


class TextInParts(ParquetFolder):
    """Its copy as Parquet, in which any part can be reached. Text stays as written until it is read."""

    def __init__(self, copy: Path, layout: _Layout) -> None:
        super().__init__(copy)
        self._layout, self.decisions = layout, [*layout.notes, *layout.notes_of_cells]

    @classmethod
    def of(cls, local: LocalFile, options: ReadOptions, copy: Path) -> "TextInParts | None":
        """None if it is not regular."""
        layout = _Layout.of(local, options)
        if layout is None or not (_copied(layout, False, copy) or _copied(layout, True, copy)):
            return None
        parts = cls(copy, layout)
        last = _as_cells(ParquetFolder(copy).read(len(parts.parts) - 1))
        first = parts.read(0).set_axis(list(layout.cells), axis=1)
        return parts if layout.begins(first) and not _ends_in_a_total(last) else None

    def _select(
        self, columns: list[str] | None, parts: Sequence[int], files: list[Path], span: tuple[int, int] | None
    ) -> pd.DataFrame:
        stored = super()._select(columns, parts, files, span)
        frame = self._layout.parse(_as_cells(stored), []).frame.set_axis(stored.index)
        return blank_table(frame, self._layout.options.missing)


def _copied(layout: _Layout, as_text: bool, copy: Path) -> bool:
    names = ", ".join(f"c{at} AS {sql.identifier(str(key))}" for at, key in enumerate(layout.cells))
    with (
        contextlib.suppress(duckdb.ConversionException, duckdb.InvalidInputException),
        sql.connect() as connection,
    ):
        query = f"SELECT {names} FROM ({layout.query(as_text)})"
        try:
            connection.execute(f"COPY ({query}) TO {sql.literal(str(copy))} (FORMAT parquet)")
        except duckdb.IOException as error:
            raise InputError(
                f"its copy does not fit in the temporary folder ({sql.first_line(error)}). Free some space, "
                "or set TMPDIR."
            ) from error
        return True
    return False


def _as_cells(frame: pd.DataFrame) -> dict[Any, Any]:
    return {
        key: column.array if column.dtype.kind in "if" else column.to_numpy(object, na_value="")
        for key, column in frame.items()
    }


def _ends_in_a_total(columns: dict[Any, Any]) -> bool:
    texts = (values for values in columns.values() if values.dtype == object)
    return any(SUMMARY.fullmatch(cells[-1].strip()) and cells[-1] not in cells[:-1] for cells in texts)


def _head(start: bytes) -> bytes:
    """Whole rows. A line break inside quotes ends none."""
    end, n_rows, n_quotes, at = len(start), 0, 0, 0
    for line in start.split(b"\n")[:-1]:
        at, n_quotes = at + len(line) + 1, n_quotes + line.count(b'"')
        if at > delimited.HEAD_BYTES and n_rows >= _HEAD_ROWS:
            break
        if n_quotes % 2 == 0:
            end, n_rows = at, n_rows + 1
    return start[:end]


def _has_underscores(file: Path, n_headings: int) -> bool:
    with file.open("rb") as stream:
        for _ in range(n_headings):
            stream.readline()
        return any(b"_" in chunk for chunk in iter(lambda: stream.read(2**20), b""))


def _same_cells(read: pd.DataFrame, sample: pd.DataFrame) -> bool:
    columns = [key for key in sample if sample[key].dtype.kind in "if" and read[key].dtype.kind in "if"][:3]
    one, other = (frame[columns].to_numpy(np.float64, na_value=np.nan) for frame in (read, sample))
    return np.array_equal(one, other, equal_nan=True)


def _fraction(column: str, comma: bool) -> str:
    odd = f"contains({column}, '_')" + f" OR contains({column}, '.')" * comma
    number = f"replace({column}, ',', '.')" if comma else column
    return f"CASE WHEN {odd} THEN error('irregular') ELSE CAST({number} AS DOUBLE) END"


def _whole(column: str) -> str:
    """A plain cast would round 1.5 and drop the zeros of 007."""
    number = f"CAST({column} AS BIGINT)"
    return f"CASE WHEN CAST({number} AS VARCHAR) <> trim({column}) THEN error('irregular') ELSE {number} END"


def _unmask(values: Any) -> Any:
    if not np.ma.is_masked(values):
        return np.asarray(values)
    if values.dtype.kind == "i":
        return pd.arrays.IntegerArray(values.data, values.mask)
    return values.filled(np.nan if values.dtype.kind == "f" else "")
