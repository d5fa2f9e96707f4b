"""The rules for numbers that are written as text: decimal marks, thousands, units and codes.

CSV files, workbooks and JSON all follow these rules. Arrow converts a column of plain numbers, such as -1.5
or -1,5. A cell in any other form, such as $1,200.50, is first respelled as a plain number.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._base.errors import InputError
from .strings import Strings, as_list, count_matches, mapped

SAMPLE_CELLS = 100
# P stands for the decimal mark and G for a thousands separator. Indian digit grouping is allowed too.
_NUMBER = r"[-+]?(?=P?\d)(\d*|[1-9]\d{0,2}(G\d{3})+|[1-9]\d?(G\d\d)+G\d{3})(P\d*)?([eE][-+]?\d+)?"
_WITH_POINT = re.compile(_NUMBER.replace("P", r"\.").replace("G", "[, ']"), re.ASCII)
_WITH_COMMA = re.compile(_NUMBER.replace("P", ",").replace("G", "[. ']"), re.ASCII)
SYMBOL = re.compile(r" ?[$€£¥₹%] ?")
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*( [^\d\s]{1,8}|°[CF]?|[kcm]?m|[km]?g)")
_CODE = r"^(0\d+|[-+]?\d{20,}|\+\d{7,}|\d+E\d+)$"  # such as a postcode, a long id or a phone number
_MAX_CODE_SHARE = 0.01  # A column of fractions may have this share of cells that look like codes.


def readings(cell: str) -> tuple[str | None, str | None]:
    """Return the cell as a plain number twice: if its decimal mark is a point, and if it is a comma.

    A reading that is impossible is None. So "1,234" gives ("1234", "1.234"), and "1,5" gives (None, "1.5").
    """
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate({0x2212: "-", 0x2013: "-", 0x2019: "'"})
    cell = SYMBOL.sub("", cell.lstrip("'"), count=1)
    if cell.startswith("(") and cell.endswith(")") and "," not in cell.partition(".")[2] + cell[:4]:
        cell = "-" + cell[1:-1]  # Accountants write -5 as (5), but (1,2) is a pair.
    if cell.lower().lstrip("+-") in ("inf", "infinity"):
        return cell, cell
    return (
        re.sub("[, ']", "", cell) if _WITH_POINT.fullmatch(cell) else None,
        re.sub("[. ']", "", cell).replace(",", ".") if _WITH_COMMA.fullmatch(cell) else None,
    )


def is_number(cell: str) -> bool:
    return bool(_WITH_POINT.fullmatch(cell) or _WITH_COMMA.fullmatch(cell)) or any(readings(cell))


def proven_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks of those cells that can be read in only one way."""
    return {"." if point else "," for point, comma in map(readings, cells) if bool(point) != bool(comma)}


def shared_unit(cells: Strings) -> str | None:
    """Return the unit that follows at least 80% of the cells, as " mm" does in "39.1 mm", or None."""
    units = Counter(match[1] for match in map(_WITH_UNIT.fullmatch, as_list(cells[:20])) if match)
    if not units:
        return None
    unit = max(units, key=units.__getitem__)
    count = sum(cell.endswith(unit) and is_number(cell.removesuffix(unit)) for cell in as_list(cells))
    return unit if count >= 0.8 * len(cells) else None


@dataclass(frozen=True)
class PlainNumbers:
    """A column in which every cell is a plain number or null."""

    cells: Strings
    values: Any  # a NumPy array, or pandas' masked array for integers with missing values
    mark: str | None  # The decimal mark is None if every cell is an integer in its shortest spelling.

    @classmethod
    def of(cls, cells: Strings) -> "PlainNumbers | None":
        """Convert the cells, or return None if any of them is not a plain number."""
        head = "".join(as_list(cells[:SAMPLE_CELLS]))
        if re.search(r"[^-+\d.,eEinftyINFTY]", head):  # A cast is slow to fail.
            return None
        integers = None if "." in head or "," in head else _cast(cells, pa.int64())
        if integers is not None and integers.cast(pa.string()).equals(cells):
            is_empty = cells.null_count == len(cells)
            return cls(cells, _as_array(integers.cast(pa.float64()) if is_empty else integers), None)
        mark = "," if "," in head else "."
        values = _cast(_swap_marks(cells) if mark == "," else cells, pa.float64())
        if values is None or pc.any(pc.is_nan(values)).as_py():  # "NaN" is one of the words for no value.
            return None
        return cls(cells, _as_array(values), mark)

    def typed(self, n_checked: int) -> Any:
        """Return integers or floats, or None if the cells are codes, such as 007, that must stay text.

        If the first ``n_checked`` cells include fractions, only those cells are checked for codes.
        """
        if self.mark is None:
            return self.values
        floats = self.values
        is_fraction = np.rint(floats[:n_checked]) != floats[:n_checked]
        is_fraction &= ~np.isnan(floats[:n_checked])
        if not is_fraction.any() and n_checked < len(floats):
            return self.typed(len(floats))
        cells, fractions = self.cells[:n_checked], floats[:n_checked][is_fraction]
        n_present = len(cells) - cells.null_count
        if len(fractions) < n_present:
            has_decimals = len(fractions) or count_matches(cells, r"[.,]\d*[1-9]")
            if count_matches(cells, _CODE) > (_MAX_CODE_SHARE * (n_present - 1) if has_decimals else 0):
                return None
            if not has_decimals and not count_matches(cells, "[.,eEiI]"):
                integers = _cast(pc.utf8_ltrim(cells, "+"), pa.int64())
                return None if integers is None else _as_array(integers)
        # The cells 1.1 and 1.10 would be one measurement, so they must be two labels.
        n_values = np.count_nonzero(np.diff(np.sort(fractions), prepend=np.nan))
        if n_values < len(fractions) and n_values < len(cells.filter(is_fraction).unique()):
            return None
        return floats


def _cast(cells: Strings, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def _swap_marks(cells: Strings) -> Strings:
    """Exchange commas and points, so that decimal commas convert and any point makes the cast fail."""
    chunks = []
    for chunk in cells.chunks:
        validity, offsets, data = chunk.buffers()
        text = np.frombuffer(data, np.uint8)
        is_mark = ((text | 2) == ord(".")).view(np.uint8)  # The two marks differ only in the bit of value 2.
        buffers = [validity, offsets, pa.py_buffer(text ^ (is_mark + is_mark))]
        chunks.append(pa.Array.from_buffers(chunk.type, len(chunk), buffers, offset=chunk.offset))
    return pa.chunked_array(chunks, cells.type)


def _as_array(values: pa.ChunkedArray) -> Any:
    """Return a writable array. Missing floats are NaN, and missing integers are masked."""
    is_float = values.type == pa.float64()
    joined = pa.concat_arrays(
        (values.fill_null(np.nan if is_float else 0) if values.null_count else values).chunks
    )
    array = np.frombuffer(joined.buffers()[1], np.float64 if is_float else np.int64, len(joined))
    if is_float or not values.null_count:
        return array
    return pd.arrays.IntegerArray(array, np.array(values.is_null()))


def respelled(name: Any, cells: Strings, mark: str | None, point_is_usual: bool) -> Strings:
    """Return the cells with each number spelled as a plain number with a decimal point.

    Other cells stay as they are, and so do numbers in another currency than the column's. ``mark`` is the
    decimal mark, if it is known. Otherwise 1,234 is refused, and so is 1.234 unless ``point_is_usual``.
    """
    counts = {each["values"]: each["counts"] for each in cells.drop_null().value_counts().to_pylist()}
    if mark is None and len(proven := proven_marks(counts)) == 1:
        mark = proven.pop()
    symbols = Counter[str]()
    for cell in filter(is_number, counts):
        symbols[_symbol_in(cell)] += counts[cell]
    # Some numbers of a column may omit its currency, but none may omit its percent sign.
    currencies = (symbol for symbol, _ in symbols.most_common() if symbol not in ("", "%"))
    usual = "%" if symbols["%"] > symbols.total() / 2 else next(currencies, "")

    def respell(cell: str) -> str:
        (point, comma), symbol = readings(cell), _symbol_in(cell)
        if point and comma and point != comma and mark is None and ("," in cell or not point_is_usual):
            raise InputError(
                f"{cell!r} in column {str(name)!r}, row {pc.index(cells, cell).as_py() + 1}, could be "
                f"{point} or {comma}. Name the decimal mark with --decimal . or --decimal ,"
            )
        number = (comma or point) if mark == "," else (point or comma)
        if number is None or symbol not in ("", usual):
            return cell
        return f"{cell} (without %)" if usual == "%" and not symbol else number

    return mapped(cells, respell)


def _symbol_in(cell: str) -> str:
    return found[0].strip() if (found := SYMBOL.search(cell)) else ""
