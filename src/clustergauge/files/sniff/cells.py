"""From columns of text cells to numbers, text and missing values."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.words import list_names
from ..formulas import unguarded
from ..table import ReadOptions

Cells = NDArray[Any]

# Among text, "None" or "-" may be a real answer, so fewer words count as missing there.
MISSING_IN_TEXT = frozenset(["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"])
MISSING_IN_NUMBERS = frozenset(
    spelling
    for word in (*MISSING_IN_TEXT, "", "None", "nil", "missing", "n.a.", "#NV", "-nan", *"-–—?.", "--", "..")
    for spelling in (word, word.lower(), word.upper(), word.title())
)
_NONE_WORDS = [word for word in MISSING_IN_NUMBERS if word.lower() in ("none", "nil")]
DECIMAL_COMMA = Note(
    "decimal_comma", "Read commas in numbers as decimal marks. Set --decimal to change that."
)
NONE_AS_GAP = "none_as_gap"
_NUMBER = r"[-+]?(?=P?\d)(\d*|[1-9]\d{0,2}(G\d{3})+|[1-9]\d?(G\d\d)+G\d{3})(P\d*)?([eE][-+]?\d+)?"
_WITH_POINT = re.compile(_NUMBER.replace("P", r"\.").replace("G", "[, ']"), re.ASCII)
_WITH_COMMA = re.compile(_NUMBER.replace("P", ",").replace("G", "[. ']"), re.ASCII)
_UNIT = re.compile(r" ?[$€£¥₹%] ?")
_NAMED_UNIT = re.compile(r"[-+]?\d[\d.,]*( [^\d\s]{1,8}|°[CF]?|[kcm]?m|[km]?g)")
_PLAIN = re.compile(r"[-+0-9eE.\n]*")
_CODE = re.compile(r"^(0\d+|[-+]?\d{20,}|\+\d{7,}|\d+E\d+)$", re.MULTILINE)
_FRACTION = re.compile(r"\.\d*[1-9]")
_MOST_LABELS = 20_000  # a column with more values holds measurements
_FEW_CODES = 0.01  # of a column; more would show in the head of a long file, from which its types are taken


@dataclass(frozen=True)
class Parsed:
    frame: pd.DataFrame
    as_written: dict[Any, Cells]
    decimal: str | None


def readings(cell: str) -> tuple[str | None, str | None]:
    """The cell as Python would spell it if its decimal mark is a point, and if it is a comma."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate({0x2212: "-", 0x2013: "-", 0x2019: "'"})
    cell = _UNIT.sub("", cell.lstrip("'"), count=1)
    if cell.startswith("(") and cell.endswith(")") and "," not in cell.partition(".")[2] + cell[:4]:
        cell = "-" + cell[1:-1]  # an accountant's minus, unless it is a pair such as (1,2)
    if cell.lower().lstrip("+-") in ("inf", "infinity"):
        return cell, cell
    return (
        re.sub("[, ']", "", cell) if _WITH_POINT.fullmatch(cell) else None,
        re.sub("[. ']", "", cell).replace(",", ".") if _WITH_COMMA.fullmatch(cell) else None,
    )


def is_number(cell: str) -> bool:
    return any(readings(cell))


def as_cell(value: Any) -> str:
    """Spell a typed value, from a workbook or JSON, so that it reads back as itself."""
    if value is None:
        return ""
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text  # not 1.234 thousand
    return str(value)


def unique_names(names: Iterable[Any], taken: Iterable[str] = ()) -> list[str]:
    """Give repeats a suffix. Case is ignored, as spreadsheets and SQL ignore it."""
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
    """Give a suffix only to a name that repeats another exactly."""
    if len(set(names)) == len(names):
        return list(names)
    repeats = np.flatnonzero(pd.Index(names).duplicated()).tolist()
    renamed = dict(zip(repeats, unique_names([names[at] for at in repeats], names), strict=True))
    return [renamed.get(at, name) for at, name in enumerate(names)]


def parse_columns(
    columns: dict[Any, Any], options: ReadOptions, notes: list[Note], *, point_is_usual: bool = True
) -> Parsed:
    """Type each column of text cells; columns that are typed already pass through."""
    missing = MISSING_IN_NUMBERS.union(options.missing)
    text = {key: _strip(cells) for key, cells in columns.items() if cells.dtype == object}
    units = {
        key: unit
        for key, cells in text.items()
        if not options.is_label(key) and (unit := _shared_unit(cells, missing))
    }
    for key, unit in units.items():
        text[key] = np.array([cell.removesuffix(unit) for cell in text[key]], dtype=object)
    if units:
        notes.append(
            Note("units", f"Read {list_names(units)} as numbers, without the unit that follows each.")
        )
    marks = {key: _marks(cells, missing) for key, cells in text.items()}
    if options.decimal == ".":  # so 1,2 is a list of answers
        marks = {key: None if found == {","} else found for key, found in marks.items()}
    elsewhere = set().union(*(found for key, found in marks.items() if found and not options.is_label(key)))
    for key, cells in text.items():
        if marks[key] is not None and _is_spelling_needed(key, cells, options, "," in elsewhere):
            marks[key] = None
    in_file = set().union(*(found for found in marks.values() if found))
    result, as_written, blanked = dict(columns), {}, []
    for key, cells in text.items():
        has_unit = key in units or bool(_UNIT.search("".join(cells[:100])))
        if (found := marks[key]) is None:
            result[key], had_words = _tidy_text(cells, options.missing, options.levels_of(key))
            blanked += [key] if had_words else []
        else:
            evidence = {options.decimal} if options.decimal else found or in_file
            mark = next(iter(evidence)) if len(evidence) == 1 else None
            absent = missing if has_unit else MISSING_IN_NUMBERS.union(options.missing_words)
            result[key] = _numbers(key, cells, absent, mark, point_is_usual and "," not in evidence)
        if result[key].dtype == object or has_unit:
            as_written[key] = np.where(columns[key] == "", np.array(None), columns[key])
    if blanked:
        message = f"Took words such as NA and NULL in {list_names(blanked)} as missing. Rename any real one."
        notes.append(Note("missing_words", message))
    if counts := [key for key, cells in text.items() if marks[key] is not None and _may_mean_zero(cells)]:
        message = f"Took None or nil in {list_names(counts)} as missing. If it means zero, write 0."
        notes.append(Note(NONE_AS_GAP, message))
    if not options.decimal and "," in in_file:
        notes.append(DECIMAL_COMMA)
    frame = pd.DataFrame(result, copy=False)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return Parsed(frame, as_written, options.decimal or (in_file.pop() if len(in_file) == 1 else None))


def _is_spelling_needed(key: Any, cells: Cells, options: ReadOptions, has_decimal_commas: bool) -> bool:
    """Whether reading a column of labels or categories as numbers would merge or respell them."""
    if not options.is_label(key):
        return False
    spellings = set(pd.unique(cells))
    if len(spellings) > _MOST_LABELS:
        return False
    if any(not is_number(cell) for cell in spellings.intersection(options.levels_of(key) or ())):
        return True
    # 2 and 2.0 are one label, and so is 2,0 where no label has another digit after its comma.
    spellings = {re.sub(r"[.,]0{1,2}$|\.0+$", "", cell) for cell in spellings if is_number(cell)}
    if any("," in cell for cell in spellings) and not (has_decimal_commas or options.decimal == ","):
        return True
    numbers = (point or comma or "" for point, comma in map(readings, spellings))
    return len(set(map(Decimal, filter(None, numbers)))) < len(spellings)


def _strip(cells: Cells) -> Cells:
    return np.array([cell.strip() for cell in cells], dtype=object)


def _is_in(cells: Cells, words: Iterable[str]) -> NDArray[np.bool_]:
    return pd.Series(cells, dtype=object).isin(words).to_numpy()


def _may_mean_zero(cells: Cells) -> bool:
    """Whether None stands among small counts that have no 0, as in an answer to "How many children?"."""
    return bool(_is_in(cells, _NONE_WORDS).any()) and "1" in cells and "0" not in cells


def _shared_unit(cells: Cells, missing: frozenset[str]) -> str | None:
    """The unit typed after nearly every number of a column, as in "39.1 mm". Others become stray words."""
    first = islice((cell for cell in cells if cell not in missing), 20)
    units = Counter(match[1] for match in map(_NAMED_UNIT.fullmatch, first) if match)
    if not units:
        return None
    unit, present = max(units, key=units.__getitem__), cells[~_is_in(cells, missing)]
    count = sum(cell.endswith(unit) and is_number(cell.removesuffix(unit)) for cell in present)
    return unit if count >= 0.8 * len(present) else None


def _marks(cells: Cells, missing: frozenset[str]) -> set[str] | None:
    """The decimal marks that a sample of the column proves, or None if it is mostly text."""
    present = cells[~_is_in(cells, missing)]
    sample = [readings(cell) for cell in present[:: max(1, len(present) // 100)]]
    if sample and sum(map(any, sample)) <= len(sample) / 2:
        return None
    return _proven(sample)


def _proven(pairs: Iterable[tuple[str | None, str | None]]) -> set[str]:
    return {"." if point else "," for point, comma in pairs if bool(point) != bool(comma)}


def _tidy_text(cells: Cells, extra: Sequence[str], levels: Collection[str] | None) -> tuple[Cells, bool]:
    """The ``levels`` of a saved model say which words are values, whatever else this file holds."""
    codes, distinct = pd.factorize(cells)
    words = set(MISSING_IN_TEXT.intersection(distinct)).difference(levels or ())
    others = [cell for cell in levels or distinct if cell and cell not in words]
    if others and all(len(cell) == 2 and cell.isupper() for cell in others):
        words.discard("NA")  # North America or Namibia, among codes like it
    absent = {"", *words, *extra}
    values = (cell if cell in (levels or ()) else unguarded(cell) for cell in distinct)
    tidy = [None if cell in absent else unicodedata.normalize("NFC", cell) for cell in values]
    return np.array(tidy, dtype=object)[codes], bool(words)


def _numbers(key: Any, cells: Cells, missing: frozenset[str], mark: str | None, point_is_usual: bool) -> Any:
    absent = _is_in(cells, missing)
    spelt = cells[~absent]
    joined = "\n".join(spelt)
    if mark == "," and "." not in joined and _PLAIN.fullmatch(joined.replace(",", "")):
        spelt = np.array(joined.replace(",", ".").split("\n")[: len(spelt)], dtype=object)
    elif not _PLAIN.fullmatch(joined) or ("." in joined and mark != "." and not point_is_usual):
        spelt = _respell(key, cells, absent, mark, point_is_usual)
    joined = "\n".join(spelt)
    try:
        if _are_codes(joined) or "_" in joined:  # Python would read 1_2 as twelve
            raise ValueError
        if not len(spelt) or re.search("[.eEiI]", joined):
            values = np.full(len(cells), np.nan)
            values[~absent] = spelt.astype(np.float64)
            fractions = values[~absent] != np.rint(values[~absent])
            if len(pd.unique(spelt[fractions])) > len(pd.unique(values[~absent][fractions])):
                raise ValueError  # 1.1 and 1.10 are one measurement, but two labels
            return values
        whole = np.zeros(len(cells), np.int64)
        whole[~absent] = spelt.astype(np.int64)
        return pd.arrays.IntegerArray(whole, absent.copy()) if absent.any() else whole
    except (ValueError, OverflowError):
        # Codes stay text. So do stray words, which are reported if the column is used.
        kept = np.full(len(cells), None, dtype=object)
        kept[~absent] = spelt
        return kept


def _are_codes(lines: str) -> bool:
    """One 007 makes codes of whole numbers. Among fractions, a few such cells are only numbers."""
    if not _CODE.search(lines):
        return False
    return not _FRACTION.search(lines) or len(_CODE.findall(lines)) > _FEW_CODES * lines.count("\n")


def _respell(key: Any, cells: Cells, absent: Any, mark: str | None, point_is_usual: bool) -> Cells:
    codes, distinct = pd.factorize(cells[~absent])
    pairs = [readings(cell) for cell in distinct]
    if mark is None and len(proven := _proven(pairs)) == 1:
        mark = proven.pop()
    signs = [found[0].strip() if (found := _UNIT.search(cell)) else "" for cell in distinct]
    usual = _usual_sign([signs[code] for code in codes if any(pairs[code])])
    spelt = []
    for cell, (point, comma), sign in zip(distinct, pairs, signs, strict=True):
        if point and comma and point != comma and mark is None and ("," in cell or not point_is_usual):
            raise InputError(
                f"{cell!r} in column {str(key)!r}, row {(cells == cell).argmax() + 1}, could be {point} or "
                f"{comma}. Name the decimal mark with --decimal . or --decimal ,"
            )
        number = (comma or point) if mark == "," else (point or comma)
        if number is not None and not sign and usual == "%":
            number = f"{cell} (without %)"  # it may be a share or a percentage, so it must not pass
        spelt.append(cell if number is None or sign not in ("", usual) else number)
    return np.array(spelt, dtype=object)[codes]


def _usual_sign(signs: list[str]) -> str:
    """The percent sign if most numbers have it, or else the commonest currency, which some may omit."""
    counts = Counter(signs)
    if counts["%"] > len(signs) / 2:
        return "%"
    return next((sign for sign, _ in counts.most_common() if sign not in ("", "%")), "")
