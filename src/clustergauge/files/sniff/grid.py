"""Finding the table in a grid of text cells: its header, and the titles and notes around it."""

import re
import unicodedata
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.row_values import RowValue
from ..formulas import unguarded
from ..table import ReadOptions
from .cells import MISSING_IN_NUMBERS, Cells, distinct_names, is_number, readings

_ROWS_EXAMINED = 60
_COLUMNS_EXAMINED = 50
SUMMARY = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|(?P<mean>average|avg|mean|median|mittelwert)):?", re.I
)
_NO_ROWS = "it has no rows of data. Check that it was saved in full, and check --skip-rows and --no-header."


def find_table(grid: Cells, options: ReadOptions, notes: list[Note]) -> dict[Any, Cells]:
    """Return the columns by name, or by number from 0. None in `grid` is past the end of its line."""
    grid = grid[options.skip_rows or 0 :]
    rows = np.flatnonzero([any(cell and cell.strip() for cell in row) for row in grid])
    if not len(rows):
        raise InputError(_NO_ROWS)
    examined = _tidy(grid[rows[:_ROWS_EXAMINED]])
    top, has_header = _find_top(examined, rows, options)
    if top:
        title = " ".join(filter(None, examined[0]))[:60]
        message = (
            f"Skipped {rows[top]} line(s) above the table, from {RowValue(repr(title))}. "
            "Set --skip-rows to change that."
        )
        notes.append(Note("title_rows", message))
    header = examined[top] if has_header else None
    if has_header and (count := _qualtrics_rows(examined[top + 1 :])):
        message = f"Skipped {count} line(s) below the header, where Qualtrics repeats it in other forms."
        notes.append(Note("header_rows", message))
        rows = np.delete(rows, np.s_[top + 1 : top + 1 + count])
    elif has_header and _is_units(examined[top + 1 :]):
        units = RowValue(repr(" ".join(filter(None, examined[top + 1]))[:60]))
        notes.append(Note("units_row", f"Skipped the line below the header, {units}, as a row of units."))
        rows = np.delete(rows, top + 1)
    elif has_header and _is_second_header(examined[top + 1 :], options):
        raise InputError(
            f"line {rows[top + 1] + (options.skip_rows or 0) + 1} has text above every column of numbers, "
            "like a second header row. Delete all the header rows but one."
        )
    body = grid[_without_footer(grid, rows[top + has_header :], notes)]
    if not len(body):
        raise InputError(_NO_ROWS)
    past_end = np.equal(body, np.array(None))
    body[past_end] = ""
    lengths = body.shape[1] - past_end.sum(axis=1)
    usual = int(np.median(lengths))
    width = usual if header is None else sum(cell is not None for cell in grid[rows[top]])
    one_more = width > 1 and (lengths == width + 1).all() and all(body[:, width])
    if header is not None and one_more and len(set(body[:, 0])) == len(body) > 1:
        header, width = np.concatenate([[""], header]), width + 1
        notes.append(
            Note("row_names", "The header is one name short, so the first column is row names, as in R.")
        )
    _check_lengths(body, lengths, width, notes)
    filled = [
        at for at in range(width) if (header is not None and header[at]) or any(map(str.strip, body[:, at]))
    ]
    if header is None:
        if options.header is None:
            message = (
                "Found no header, so the columns are numbered from 0. Add --header if the first row is one."
            )
            notes.append(Note("no_header", message))
        return {number: body[:, at] for number, at in enumerate(filled)}
    names = [" ".join(unguarded(header[at]).split()) or f"Unnamed: {at}" for at in filled]
    names = [unicodedata.normalize("NFC", name) for name in names]
    names[0] = names[0].removeprefix("# ")
    if len(set(names)) < len(names):
        names = distinct_names(names)
        notes.append(
            Note("repeated_names", "Some columns share a name; the later ones end in _2, _3 and so on.")
        )
    return {name: body[:, at] for name, at in zip(names, filled, strict=True)}


def _tidy(rows: Cells) -> Cells:
    return np.array([[(cell or "").strip() for cell in row] for row in rows], dtype=object)


def _find_top(cells: Cells, lines: Any, options: ReadOptions) -> tuple[int, bool]:
    """Return the table's first row, and whether that is a header."""
    if options.names and options.header is None and set(cells[0]).issuperset(options.names):
        return 0, True  # a model's names may be numbers, as genes' ids are
    cells = cells[:, (cells[len(cells) // 2 :] != "").any(axis=0)][:, :_COLUMNS_EXAMINED]
    numbers = np.vectorize(is_number, otypes=[bool])(cells)
    missing = MISSING_IN_NUMBERS.union(options.missing)
    words = ~numbers & ~np.vectorize(missing.__contains__, otypes=[bool])(cells)
    lower = slice(len(cells) // 2, None)
    numeric = numbers[lower].sum(axis=0) > words[lower].sum(axis=0)
    counts = (cells != "").sum(axis=1)
    # pandas gives its index no name, which leaves the header of a Series half empty.
    after_index = (cells[:, :1] == "").all(axis=1) & (counts == cells.shape[1] - 1)
    wide = (counts > np.median(counts[lower]) / 2) | (after_index & (counts > 0))
    heading = words[:, numeric].any(axis=1)
    heading[0] |= after_index[0] and words[0].any() and list(cells[1:4, 0]) == ["0", "1", "2"]
    data = numbers[:, numeric].any(axis=1) & ~heading

    top = 0
    if options.skip_rows is None:
        # Export details such as "Rows, 120" can pass for data, but a blank line sets them apart.
        for at in np.flatnonzero(np.diff(lines[: len(cells)]) > 1) + 1:
            is_new = not (cells[:at] == cells[at]).all(axis=1).any()
            if heading[at] and wide[at] and is_new and counts[:at].max() <= 2 and data[:at].sum() <= 2:
                top = int(at)
        first_data = top + int((data & wide)[top:].argmax())
        if above := [at for at in range(top, first_data) if wide[at] and heading[at]]:
            top = max(above, key=lambda at: len(set(cells[at]) - {""}))
        else:
            while top < len(cells) - 1 and not data[top] and _is_title(cells[top], wide[top]):
                if _numbers_columns(cells[top], cells[top + 1 :]):
                    break
                top += 1
    if options.header is not None:
        return top, options.header
    has_header = bool(heading[top] or not numeric.any() or _numbers_columns(cells[top], cells[top + 1 :]))
    if top and not has_header and not cells[0, 0].startswith(("#", "%", "```")):
        raise InputError(
            f"its first line, {' '.join(filter(None, cells[0]))[:60]!r}, does not fit the rest. If it is a "
            f"title, add --skip-rows {lines[top]}. If the numbers have decimal commas, add --separator ';'."
        )
    return top, has_header


def _is_units(rows: Cells) -> bool:
    """Whether the first row has only short words, which lie above numbers or differ from each other."""
    if len(rows) < 3 or any(is_number(cell) or len(cell) > 12 for cell in rows[0]):
        return False
    numeric = np.array([is_number(one) or is_number(other) for one, other in rows[1:3].T])
    words = set(rows[0, numeric]) - MISSING_IN_NUMBERS
    return len(words) > 1 or (len(words) == 1 and numeric.sum() > 1 and not any(rows[0, ~numeric]))


def _qualtrics_rows(rows: Cells) -> int:
    """Under the names its exports have a row of questions, and then one of import ids."""
    return next((at + 1 for at, row in enumerate(rows[:2]) if row[0].startswith('{"ImportId"')), 0)


def _is_second_header(rows: Cells, options: ReadOptions) -> bool:
    """Whether the first row has a different text above each of several columns of numbers."""
    rows = rows[:, :_COLUMNS_EXAMINED]
    if len(rows) < 6:
        return False
    numeric = np.vectorize(is_number, otypes=[bool])(rows[len(rows) // 2 :]).mean(axis=0) > 0.5
    words = {cell for cell in rows[0, numeric] if not is_number(cell)} - MISSING_IN_NUMBERS.union(
        options.missing
    )
    return 1 < len(words) == numeric.sum() and words.isdisjoint(rows[1:].ravel())


def _is_title(row: Cells, is_wide: bool) -> bool:
    return not is_wide or row[0].startswith(("#", "%"))


def _numbers_columns(row: Cells, below: Cells) -> bool:
    """Whether a row of numbers is a header: 0, 1, 2 as pandas writes, or a series of years."""
    at = [position for position, cell in enumerate(row) if is_number(cell)]
    if not at or not len(below) or not all(row[position].isdecimal() for position in at):
        return False
    names = [int(row[position]) for position in at]
    under = [cell for cell in below[:, at].ravel() if cell]
    if names == list(range(len(names))):
        unnamed_index = row[0] == "" and all(below[:, 0])
        return unnamed_index or len(names) > 3 or (len(names) > 1 and not any(map(str.isdecimal, under)))
    are_years = len(names) > 1 and names == sorted(set(names)) and names[0] >= 1800 and names[-1] <= 2100
    return are_years and sum(bool(re.fullmatch(r"(18|19|20)\d\d", cell)) for cell in under) < len(under) / 4


def _without_footer(grid: Cells, rows: Any, notes: list[Note]) -> Any:
    """Drop a row of totals, and lone remarks that are set apart from the rows above."""
    if len(rows) < 3 or sum(map(bool, _tidy(grid[rows[:3]]).ravel())) <= 3:
        return rows
    end = len(rows)
    for at in range(len(rows) - 1, max(1, len(rows) - 12), -1):
        first, *rest = [cell for cell in _tidy(grid[rows[at : at + 1]])[0] if cell]
        if rest and _sums_up(grid, rows[at], rows[:at]):
            end = at
        elif rest or is_number(first):
            break
        elif rows[at] - rows[at - 1] > 1 or (grid[rows[at], 1] is None and re.search("[ :`#]", first)):
            end = at
    if end < len(rows):
        start = RowValue(repr(next(cell for cell in grid[rows[end]] if cell and cell.strip())[:60]))
        message = f"Skipped {len(rows) - end} line(s) of totals or remarks below the table, from {start}."
        notes.append(Note("footer_rows", message))
    return rows[:end]


def _sums_up(grid: Cells, row: int, rows_above: Any) -> bool:
    """Whether a row is a total or a mean by its name and by its numbers, since a firm may be called Total."""
    cells = _tidy(grid[[row]])[0]
    name = next(filter(None, map(SUMMARY.fullmatch, cells)), None)
    if name is None or (grid[rows_above] == name[0]).any():
        return False
    votes = []
    names = grid[:, list(cells).index(name[0])]
    rows_above = [at for at in rows_above if not SUMMARY.fullmatch((names[at] or "").strip())]
    for at in [at for at, cell in enumerate(cells) if is_number(cell)][:5]:
        spellings = (readings((cell or "").strip()) for cell in grid[[*rows_above, row], at])
        *column, value = (float(point or comma or "") for point, comma in spellings if point or comma)
        if column and name["mean"]:
            middles = np.array([np.mean(column), np.median(column)])
            votes.append((np.abs(middles - value) <= 0.1 * np.std(column)).any())
        elif column:
            votes.append(np.isclose(value, sum(column), 0.01) or not min(column) <= value <= max(column))
    return sum(votes) >= len(votes) / 2


def _check_lengths(body: Cells, lengths: Any, width: int, notes: list[Note]) -> None:
    for row in np.flatnonzero(lengths > width):
        if any(map(str.strip, body[row, width:])):
            raise InputError(
                f"row {row + 1} has {lengths[row]} values where {width} belong. Put quotes around values "
                "that contain the separator, such as decimal commas, or set --separator or --skip-rows."
            )
    short = np.flatnonzero(lengths < width)
    if len(short) == 1 and short[0] == len(body) - 1 > 0:
        raise InputError(
            f"its last row has {lengths[-1]} of {width} values, so it looks cut short. "
            "Save or download it again, or complete or delete that row."
        )
    if len(short):
        message = (
            f"{len(short):,} row(s) have fewer than {width} values, starting with row {short[0] + 1}. "
            "Took the last ones as missing; check that no separator was lost."
        )
        notes.append(Note("short_rows", message))
