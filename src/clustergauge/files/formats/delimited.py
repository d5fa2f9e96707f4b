"""CSV, TSV and text with columns set apart by spaces."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.notes import Note
from .. import limits
from ..local import LocalFile, decode, read_start, read_text
from ..sniff.cells import (
    DECIMAL_COMMA,
    MISSING_IN_NUMBERS,
    NONE_AS_GAP,
    Cells,
    Parsed,
    is_number,
    parse_columns,
)
from ..sniff.grid import SUMMARY, find_table
from ..table import ReadOptions
from . import sql

HEAD_BYTES = 2**16  # a longer file takes its layout from this much, and is then read straight to numbers
_BLANK = "\x1f"  # holds the place of a blank line, which DuckDB would drop; str.strip removes it
_COMMA_IN_NUMBER = re.compile(r"(?m)((?<=[;\t])[-+ \d.]+),(?=\d+ *([;\t]|$))|(^[-+ \d.]+),(?=\d+ *[;\t])")
_QUOTED_VECTOR = re.compile(r'"[\[({][^"]*"')
_VECTOR = re.compile(r'"[\[({][^"]*"|\[[^\[\]"]*\]')
_SNIFFED_LINES = 2000  # NumPy writes a vector over many
_HEAD_ROWS = 6  # at least, however long they are


def read_delimited(local: LocalFile, options: ReadOptions, notes: list[Note]) -> Parsed:
    if local.path.stat().st_size > HEAD_BYTES and (parsed := _read_regular(local, options, notes)):
        return parsed
    grid, separator = split(read_text(local.path, options.encoding, notes), options, local.scratch)
    return parse_columns(find_table(grid, options, notes), options, notes, point_is_usual=separator != ";")


def split(text: str, options: ReadOptions, scratch: Path) -> tuple[Cells, str]:
    """Return every line's cells, with None past the end of a line, and the separator."""
    lines = text.removesuffix("\n").split("\n")
    skipped = min(options.skip_rows or 0, len(lines))
    lines[:skipped] = [""] * skipped
    declared = re.fullmatch(r'"?sep=(.)"?', lines[0])
    if declared:
        lines[0] = ""
    file = scratch / "lines"
    with sql.connect() as connection:
        separator = options.separator or (declared[1] if declared else _sniff(connection, lines, file))
        is_one_column = all(is_number(line.strip()) for line in lines[len(lines) // 2 :][:60] if line.strip())
        if separator == options.decimal == "," and not options.separator and is_one_column:
            separator = ";"
        if separator == " ":
            lines = [
                " ".join(line.removeprefix("# ").split()) if line.count("#") < 2 else "" for line in lines
            ]
        elif f'{separator} "' in text:  # DuckDB allows one space before a quote, and no more
            lines = [
                re.sub(f'{re.escape(separator)}  +"', lambda _: separator + ' "', line) for line in lines
            ]
        width = max(_QUOTED_VECTOR.sub("", line).count(separator) for line in lines) + 1
        if '"' in text:  # a record may span lines
            width = max(
                width, *(line.count(separator) + 1 for line in re.sub('"[^"]*"', "", text).split("\n"))
            )
        limits.check_cells(len(lines), width)
        file.write_bytes("".join((line or _BLANK) + "\n" for line in lines).encode(errors="replace"))
        table = _read_csv(
            file, separator, ["VARCHAR"] * width, "null_padding = true, parallel = false", ["\x1e"]
        )
        try:
            rows = connection.execute(f"FROM {table}").fetchall()
        except duckdb.Error as error:
            line = re.search(r"Line: (\d+)", str(error))
            raise _unsplittable(line[1] if line else "1") from error
    if len(rows) < len(lines):
        spanned = len(rows) + sum(cell.count("\n") for row in rows for cell in row if cell)
        if spanned < len(lines):  # DuckDB drops what follows an unclosed quote
            raise _unsplittable(spanned + 1)
    if '"' in text and "\n\n" in text:
        rows = [tuple(cell and cell.replace(_BLANK, "") for cell in row) for row in rows]
    return np.array(rows, dtype=object).reshape(len(rows), width), separator


def _unsplittable(line: int | str) -> InputError:
    return InputError(
        f"it cannot be split into values from line {line} on: a quote is left open, or a line is too long. "
        'Close the quote, write a quote inside a value as "", or set --separator.'
    )


def _sniff(connection: duckdb.DuckDBPyConnection, lines: list[str], file: Path) -> str:
    """Ask DuckDB for the separator. It knows neither decimal commas nor runs of spaces."""
    # What parts the numbers of a vector says nothing about what parts the columns.
    text = _VECTOR.sub("x", "\n".join(lines[:_SNIFFED_LINES]))
    text = re.sub(r'"[\[({][^"]*$', "x", text)
    sample = [line for line in text.split("\n")[:60] if line.strip()]
    lower = sample[len(sample) // 2 :]
    in_spaces = [line for line in lower if not re.search(r'[;|]|, |[^\d"],|,[^\d]|,\d*[.,]', line)]
    n_spaced = sum(" " in line and sum(map(is_number, line.split()[:9])) > 1 for line in in_spaces)
    if n_spaced > len(lower) / 2 and not all(re.search(r"\S\t\S", line) for line in lower):
        return " "
    # Only the punctuation matters, and a few fields of it: the sniffer is slow on wide tables.
    shapes = re.sub('"[^"]*"', "x", _COMMA_IN_NUMBER.sub(r"\1\3.", "\n".join(sample))).split("\n")
    shapes = [re.sub(r"[^,;|\t]+", "x", shape[:20_000])[:60] for shape in shapes[len(shapes) // 4 :]]
    if sum(len(shape) > 1 for shape in shapes) <= len(shapes) / 2:
        return ","
    file.write_bytes("\n".join([*shapes, ""]).encode())
    query = (
        f"SELECT Delimiter FROM sniff_csv({sql.file_literal(file)}, all_varchar = true, ignore_errors = true)"
    )
    try:
        return connection.execute(query).fetchall()[0][0]
    except duckdb.Error as error:
        raise InputError("its lines follow no one pattern. Name the separator with --separator.") from error


def _read_csv(file: Path, separator: str, types: list[str], settings: str, nulls: list[str]) -> str:
    columns = ", ".join(f"c{at}: '{kind}'" for at, kind in enumerate(types))
    return (
        f"read_csv({sql.file_literal(file)}, auto_detect = false, header = false, columns = {{{columns}}}, "
        f"delim = {sql.literal(separator)}, quote = '\"', escape = '\"', compression = 'none', "
        f"hive_partitioning = false, max_line_size = {limits.MAX_LINE_BYTES}, "
        f"buffer_size = {2 * limits.MAX_LINE_BYTES}, "
        f"nullstr = [{', '.join(map(sql.literal, nulls))}], {settings})"
    )


def _read_regular(local: LocalFile, options: ReadOptions, notes: list[Note]) -> Parsed | None:
    """Read a long file without making a string of each number. None if it is not as regular as its head."""
    head = _head(read_start(local.path, limits.MAX_LINE_BYTES))
    found, in_head = list[Note](), list[Note]()
    try:
        if options.encoding and head.decode(options.encoding) != head.decode():
            return None
        grid, separator = split(decode(head, "utf-8", found), options, local.scratch)
        columns = find_table(grid, options, found)
        sample = parse_columns(columns, options, in_head, point_is_usual=separator != ";")
    except (InputError, UnicodeError, LookupError):
        return None
    skip = len(grid) - len(sample.frame)
    if not np.array_equal(grid[skip:, 0], next(iter(columns.values()))) or len(columns) == 1:
        return None  # blank lines or remarks lie among the rows
    limits.check_fits(local.path.stat().st_size // len(head) * sample.frame.size * 8)

    kinds = [
        "O"
        if key in sample.as_written or (dtype.kind == "f" and key in options.label_columns)
        else dtype.kind
        for key, dtype in sample.frame.dtypes.items()
    ]
    comma = sample.decimal == ","
    new_line = r"\r\n" if head.endswith(b"\r\n") else r"\n"  # DuckDB would go by one inside quotes
    numbers = (
        cell for kind, cells in zip(kinds, columns.values(), strict=True) if kind != "O" for cell in cells
    )
    gaps = sorted({"", *options.missing, *MISSING_IN_NUMBERS.intersection(numbers)})
    settings = f"skip = {skip}, new_line = '{new_line}'"
    if text := [f"'c{at}'" for at, kind in enumerate(kinds) if kind == "O"]:
        settings += f", force_not_null = [{', '.join(text)}]"
    settings += f", decimal_separator = '{',' if comma else '.'}'"
    # DuckDB reads 1_5 as fifteen, and would take a word for a gap in the columns of text too, where NA may be
    # Namibia. Where either could happen, the numbers pass through text.
    nulls = [""] if text else gaps
    is_plain = nulls == gaps and not _has_underscores(local.path, skip)
    types = ["DOUBLE" if kind == "f" and is_plain else "VARCHAR" for kind in kinds]

    def converted(column: str, kind: str) -> str:
        if kind == "O" or (kind == "f" and is_plain):
            return column
        number = _whole(column) if kind == "i" else _fraction(column, comma)
        is_gap = f"{column} IN ({', '.join(map(sql.literal, gaps))})"
        return number if nulls == gaps else f"CASE WHEN {is_gap} THEN NULL ELSE {number} END"

    select = ", ".join(converted(f"c{at}", kind) for at, kind in enumerate(kinds))
    try:
        with sql.connect() as connection:
            query = f"SELECT {select} FROM {_read_csv(local.path, separator, types, settings, nulls)}"
            fetched = connection.execute(query).fetchnumpy()
    except duckdb.Error:
        return None
    typed = {key: _unmask(values) for key, values in zip(columns, fetched.values(), strict=True)}
    texts = (values for values in typed.values() if values.dtype == object)
    if any(SUMMARY.fullmatch(cells[-1].strip()) and cells[-1] not in cells[:-1] for cells in texts):
        return None
    parsed = parse_columns(typed, replace(options, decimal=sample.decimal), found)
    if not _same_cells(parsed.frame.iloc[: len(sample.frame)], sample.frame):
        return None  # DuckDB counted the lines above the table in another way
    first_missing = parsed.frame[parsed.frame.iloc[:, 0].isna()]
    if first_missing.isna().all(axis=1).any():
        return None  # a row of bare separators
    if all(note.code != NONE_AS_GAP for note in found):  # DuckDB made the gaps among numbers
        found += [note for note in in_head if note.code == NONE_AS_GAP]
    if comma and not options.decimal:
        found.append(DECIMAL_COMMA)
    notes += found
    return parsed


def _head(start: bytes) -> bytes:
    """Whole rows. A line break inside quotes ends none."""
    end, n_rows, n_quotes, at = len(start), 0, 0, 0
    for line in start.split(b"\n")[:-1]:
        at, n_quotes = at + len(line) + 1, n_quotes + line.count(b'"')
        if at > HEAD_BYTES and n_rows >= _HEAD_ROWS:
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
