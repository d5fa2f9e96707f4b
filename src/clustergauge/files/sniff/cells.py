"""Turning columns of text cells into numbers, text and missing values."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._base.formulas import unescape_formula
from ..._base.notes import Note
from ..._base.words import list_names
from ...compute import blocks
from ..table import ReadOptions
from .numbers import (
    SAMPLE_CELLS,
    SYMBOL,
    PlainNumbers,
    is_number,
    proven_marks,
    readings,
    respelled,
    shared_unit,
)
from .strings import Strings, as_list, blanked, mapped, stripped

# Among text, "None" or "-" may be a real answer, so fewer words count as missing there.
MISSING_IN_TEXT = frozenset(["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"])
MISSING_IN_NUMBERS = frozenset(
    spelling
    for word in (*MISSING_IN_TEXT, "", "None", "nil", "missing", "n.a.", "#NV", "-nan", *"-–—?.", "--", "..")
    for spelling in (word, word.lower(), word.upper(), word.title())
)
_COLUMN_NOTES = {
    "units": "Read {} as numbers, without the unit that follows each.",
    "missing_words": "Took words such as NA and NULL in {} as missing. Rename any real one.",
    "none_as_gap": "Took None or nil in {} as missing. If it means zero, write 0.",
}
_MAX_LABELS = 20_000  # A column with more distinct values holds measurements.
_CHECKED_CELLS = 2**15  # This many cells at the top of a table show whether its fractions are really codes.
_THREADED_CELLS = 2**17  # A smaller table is parsed faster on one thread.


@dataclass(frozen=True)
class Parsed:
    frame: pd.DataFrame
    as_written: dict[Any, Strings]  # the original cells of the columns that have text or units
    decimal: str | None  # the decimal mark, if the table shows exactly one


def as_cell(value: Any) -> str:
    """Return the text that is parsed back to ``value``, which comes from a workbook or JSON."""
    if value is None:
        return ""
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        # A fourth decimal keeps 1.234 from being read as a thousand.
        return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
    return str(value)


def unique_names(names: Iterable[Any], taken: Iterable[str] = ()) -> list[str]:
    """Return the names with a suffix on each repeat. Case is ignored, as it is in spreadsheets and SQL."""
    seen = {name.casefold() for name in taken}
    result = []
    for name in map(str, names):
        free, count = name, 1
        while free.casefold() in seen:
            count += 1
            free = f"{name}_{count}"
        seen.add(free.casefold())
        result.append(free)
    return result


def distinct_names(names: Sequence[str]) -> list[str]:
    """Return the names with a suffix on each exact repeat. Names that differ only in case are kept."""
    repeats = np.flatnonzero(pd.Index(names).duplicated()).tolist()
    renamed = dict(zip(repeats, unique_names([names[at] for at in repeats], names), strict=True))
    return [renamed.get(at, name) for at, name in enumerate(names)]


def parse_columns(
    columns: dict[Any, Any], options: ReadOptions, notes: list[Note], *, point_is_usual: bool = True
) -> Parsed:
    """Convert each column of ``Strings`` to numbers or text. Other columns are already typed, and are kept.

    A column that does not show its decimal mark takes that of the other columns. If none shows one, 1.234 is
    a fraction when ``point_is_usual``, and is otherwise refused as ambiguous.
    """
    keys = [key for key, cells in columns.items() if isinstance(cells, pa.ChunkedArray)]
    n_checked = max(SAMPLE_CELLS, _CHECKED_CELLS // len(columns))
    with blocks.threads(1 if sum(len(columns[key]) for key in keys) < _THREADED_CELLS else None):
        examined = list(blocks.run(lambda key: _Column(key, columns[key], options, n_checked), keys))
        has_decimal_commas = any("," in each.marks for each in examined if not each.is_label)
        for each in examined:
            each.is_numeric = each.is_numeric and not each.needs_spelling(has_decimal_commas)
        marks = set[str]().union(*(each.marks for each in examined if each.is_numeric))
        values = list(blocks.run(lambda each: each.converted(marks, point_is_usual), examined))
    for code, message in _COLUMN_NOTES.items():
        if noted := [each.key for each in examined if code in each.note_codes]:
            notes.append(Note(code, message.format(list_names(noted))))
    if not options.decimal and "," in marks:
        message = "Read commas in numbers as decimal marks. Set --decimal to change that."
        notes.append(Note("decimal_comma", message))
    frame = pd.DataFrame(columns | dict(zip(keys, values, strict=True)), copy=False)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    as_written = {each.key: columns[each.key] for each in examined if each.has_unit or not each.is_numeric}
    return Parsed(frame, as_written, options.decimal or (marks.pop() if len(marks) == 1 else None))


class _Column:
    """One column of text cells. It is examined alone, and converted once the decimal mark is known."""

    def __init__(self, key: Any, cells: Strings, options: ReadOptions, n_checked: int) -> None:
        self.key, self.options, self.is_label = key, options, options.is_label(key)
        self.n_checked = len(cells) if self.is_label else n_checked
        self.cells = self.present = cells  # ``present`` has null in place of the ``missing_words``.
        self.missing_words, self.note_codes, self.has_unit = set[str](), set[str](), False
        self.plain = PlainNumbers.of(cells) or self._cleaned_numbers()
        marks = self._decimal_marks()
        # With --decimal . a column of cells such as 1,2 holds lists of answers.
        self.is_numeric = marks is not None and (options.decimal, marks) != (".", {","})
        self.marks = marks if marks and self.is_numeric else set()

    def _cleaned_numbers(self) -> PlainNumbers | None:
        """Strip spaces, units and words for missing values. Return the cells as plain numbers, or None."""
        self.cells = stripped(self.cells)
        self._blank(self.options.missing_words)
        if not self.is_label and (unit := shared_unit(self._values())):
            self.cells = mapped(self.cells, lambda cell: cell.removesuffix(unit))
            self.note_codes.add("units")
        self.has_unit = bool(self.note_codes or SYMBOL.search("".join(as_list(self.cells[:SAMPLE_CELLS]))))
        if self.has_unit:  # --out copies such a column as written, so -999 and the like can be blanked now.
            self._blank(self.options.missing)
        return PlainNumbers.of(self.present)

    def _blank(self, users_words: Sequence[str]) -> None:
        self.present, self.missing_words = blanked(self.cells, MISSING_IN_NUMBERS.union(users_words))

    def _values(self) -> Strings:
        """Return the cells that hold a value, without those that ``--missing`` names."""
        return blanked(self.present, self.options.missing)[0].drop_null()

    def _decimal_marks(self) -> set[str] | None:
        """Return the decimal marks of unambiguous cells in a sample, or None if most are not numbers."""
        if self.plain:
            if self.plain.mark is None:
                return set()
            for cell in as_list(self.present[:10]):  # Plain numbers share one mark, so one proof is enough.
                if cell not in self.options.missing and (marks := proven_marks([cell])):
                    return marks
        cells = self._values()
        sample = [cells[at].as_py() for at in range(0, len(cells), max(1, len(cells) // SAMPLE_CELLS))]
        return None if sample and sum(map(is_number, sample)) <= len(sample) / 2 else proven_marks(sample)

    def needs_spelling(self, has_decimal_commas: bool) -> bool:
        """Return whether this is a column of labels that conversion to numbers would merge or respell."""
        if not self.is_label or len(distinct := self.cells.unique()) > _MAX_LABELS:
            return False
        spellings = {cell or "" for cell in distinct.to_pylist()}
        if not all(map(is_number, spellings.intersection(self.options.levels_of(self.key) or ()))):
            return True
        # The cells 2 and 2.0 are one label, and so is 2,0 if no label has another digit after its comma.
        spellings = {re.sub(r"[.,]0{1,2}$|\.0+$", "", cell) for cell in spellings if is_number(cell)}
        if any("," in cell for cell in spellings) and not (has_decimal_commas or self.options.decimal == ","):
            return True
        numbers = (point or comma or "" for point, comma in map(readings, spellings))
        return len(set(map(Decimal, filter(None, numbers)))) < len(spellings)

    def converted(self, table_marks: set[str], point_is_usual: bool) -> Any:
        """Return the column's values. ``table_marks`` are the decimal marks found in the whole table."""
        if not self.is_numeric:
            return self._text().to_pandas().array
        # None may mean zero among counts that have no 0, as in answers to "How many children?".
        has_none = any(word.lower() in ("none", "nil") for word in self.missing_words)
        if has_none and blanked(self.cells, ["0", "1"])[1] == {"1"}:
            self.note_codes.add("none_as_gap")
        marks = {self.options.decimal} if self.options.decimal else self.marks or table_marks
        mark = next(iter(marks)) if len(marks) == 1 else None
        point_is_usual = point_is_usual and "," not in marks
        plain, expected = self.plain, mark or ("." if point_is_usual else None)
        if plain and plain.mark in (None, expected) and (typed := plain.typed(self.n_checked)) is not None:
            return typed
        cells = respelled(self.key, self.present, mark, point_is_usual)
        if (plain := PlainNumbers.of(cells)) and (typed := plain.typed(self.n_checked)) is not None:
            return typed
        self.is_numeric = False  # Codes stay text. So do stray words, which are reported if they are used.
        return cells.to_pandas().array

    def _text(self) -> Strings:
        """Return the cells as text. A level of a saved model's category is never taken as missing."""
        levels: Collection[str] = self.options.levels_of(self.key) or ()
        words = set(MISSING_IN_TEXT.intersection(self.missing_words)).difference(levels)
        if "NA" in words:
            others = set(levels or self.cells.unique().to_pylist()) - {"", None, *words}
            if others and all(len(cell) == 2 and cell.isupper() for cell in others):
                words.discard("NA")  # Among two-letter codes it is North America or Namibia.
        if words:
            self.note_codes.add("missing_words")

        def tidy(cell: str) -> str:
            return unicodedata.normalize("NFC", cell if cell in levels else unescape_formula(cell))

        cells = blanked(self.cells, [*words, *self.missing_words & {""}, *self.options.missing])[0]
        is_tidy = pc.and_not(pc.string_is_ascii(cells), pc.starts_with(cells, "'"))
        return cells if pc.all(is_tidy, min_count=0).as_py() else mapped(cells, tidy)
