"""CSV, TSV and text with columns set apart by spaces."""

import re
from pathlib import Path

import duckdb
import numpy as np

from ..._base.errors import InputError
from ..._base.notes import Note
from .. import limits
from ..local import LocalFile, read_text
from ..sniff.cells import (
    Cells,
    Parsed,
    is_number,
    parse_columns,
)
from ..sniff.grid import find_table
from ..table import ReadOptions
from . import sql

HEAD_BYTES = 2**16  # a longer file takes its layout from this much, and is then read straight to numbers
_BLANK = "\x1f"  # holds the place of a blank line, which DuckDB would drop; str.strip removes it
_COMMA_IN_NUMBER = re.compile(r"(?m)((?<=[;\t])[-+ \d.]+),(?=\d+ *([;\t]|$))|(^[-+ \d.]+),(?=\d+ *[;\t])")
_QUOTED_VECTOR = re.compile(r'"[\[({][^"]*"')
_VECTOR = re.compile(r'"[\[({][^"]*"|\[[^\[\]"]*\]')
_SNIFFED_LINES = 2000  # NumPy writes a vector over many


def read_delimited(local: LocalFile, options: ReadOptions, notes: list[Note]) -> Parsed:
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
        table = csv_scan(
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


def csv_scan(file: Path, separator: str, types: list[str], settings: str, nulls: list[str]) -> str:
    columns = ", ".join(f"c{at}: '{kind}'" for at, kind in enumerate(types))
    return (
        f"read_csv({sql.file_literal(file)}, auto_detect = false, header = false, columns = {{{columns}}}, "
        f"delim = {sql.literal(separator)}, quote = '\"', escape = '\"', compression = 'none', "
        f"hive_partitioning = false, max_line_size = {limits.MAX_LINE_BYTES}, "
        f"buffer_size = {2 * limits.MAX_LINE_BYTES}, "
        f"nullstr = [{', '.join(map(sql.literal, nulls))}], {settings})"
    )
