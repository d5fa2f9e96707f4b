"""Finding the separator of a text file from its first lines."""

import re
import statistics
from pathlib import Path

from ..._base.errors import InputError
from .numbers import is_number

_DECIMALS = r"\d+(?:[eE][-+]?\d+)? *"
_COMMA_IN_NUMBER = re.compile(
    rf"(?m)((?<=[;\t])[-+ \d.]+),(?={_DECIMALS}([;\t]|$))|(^[-+ \d.]+),(?={_DECIMALS}[;\t])"
)
_VECTOR = re.compile(r'"[\[({][^"]*(?:"|\Z)|\[[^\[\]"]*\]')
_LINES, _SHAPE_LENGTH = 60, 60


def find_separator(head: str, decimal: str | None, scratch: Path) -> str:
    """Return the separator of the text that starts with ``head``. A space stands for any run of spaces."""
    # The commas or spaces inside a vector say nothing about what separates the columns.
    text = _VECTOR.sub("x", head.lstrip("\n"))
    sample = [line for line in text.split("\n", _LINES)[:_LINES] if line.strip()]
    lower = sample[len(sample) // 2 :]
    if sum(map(_is_spaced, lower)) > len(lower) / 2 and not all(re.search(r"\S\t\S", line) for line in lower):
        return " "
    if decimal == "," and all(is_number(line.strip()) for line in lower):
        return ";"  # The file has one column, and its commas are decimal marks.
    text = "\n".join(sample)
    text = _COMMA_IN_NUMBER.sub(r"\1\3.", text) if ";" in text or "\t" in text else text
    # A line's shape is its punctuation, as in "x;x;x". The first few cells of it are enough.
    lines = re.sub('"[^"]*"', "x", text).split("\n")
    shapes = [re.sub(r"[^,;|\t]+", "x", line, count=_SHAPE_LENGTH)[:_SHAPE_LENGTH] for line in lines]
    shapes = shapes[len(shapes) // 4 :]
    if sum(len(shape) > 1 for shape in shapes) <= len(shapes) / 2:
        return ","
    candidates = set("".join(shapes)) - {"x"}
    return candidates.pop() if len(candidates) == 1 else _ask_duckdb(shapes, scratch / "shapes")


def _is_spaced(line: str) -> bool:
    """Return whether a line holds numbers between spaces, and has no other separator."""
    has_numbers = " " in line and sum(map(is_number, line.split()[:9])) > 1
    return has_numbers and not re.search(r'[;|]|, |[^\d"],|,[^\d]|,\d*[.,]', line)


def _ask_duckdb(shapes: list[str], file: Path) -> str:
    import duckdb

    from ..formats import sql

    file.write_bytes("\n".join([*shapes, ""]).encode())
    sniffed = f"sniff_csv({sql.file_literal(file)}, all_varchar = true, ignore_errors = true)"
    try:
        with sql.connect() as connection:
            return connection.execute(f"SELECT Delimiter FROM {sniffed}").fetchall()[0][0]
    except duckdb.Error as error:
        raise InputError("its lines follow no one pattern. Name the separator with --separator.") from error


def usual_width(head: str, separator: str) -> int:
    """Estimate the number of cells in most rows. A wrong estimate costs only time."""
    lines = re.sub('"[^"]*"', "x", head.lstrip("\n")).split("\n", _LINES)[:_LINES]
    widths = [len(line.split(None if separator == " " else separator)) for line in lines if line.strip()]
    return statistics.median_high(widths[len(widths) // 2 :] or [1])
