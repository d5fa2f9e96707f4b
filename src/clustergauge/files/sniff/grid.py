"""Finding the table in a grid of text cells: its header, and the titles and notes around it."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..._base.errors import InputError
from ..._base.formulas import unescape_formula
from ..._base.notes import Note
from ..._base.row_values import RowValue
from ..table import ReadOptions
from .cells import MISSING_IN_NUMBERS, distinct_names
from .numbers import is_number, readings
from .strings import Strings, are_filled, as_list

Cells = NDArray[Any]  # Python strings, in one or two dimensions

_ROWS_EXAMINED = 60
_COLUMNS_EXAMINED = 50
_FOOTER_ROWS = 11
SUMMARY = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|(?P<mean>average|avg|mean|median|mittelwert)):?", re.I
)
_NO_ROWS = "it has no rows of data. Check that it was saved in full, and check --skip-rows and --no-header."


@dataclass(frozen=True)
class Grid:
    """The text cells of a file or a sheet, with a row for each line, blank ones included."""

    cells: pa.Table  # A cell is null if it is empty or lies past the end of its line.
    lengths: NDArray[np.int32]  # the number of cells in each line

    @classmethod
    def stacked(cls, grids: Sequence["Grid"]) -> "Grid":
        """Join grids from top to bottom. Their widths may differ."""
        cells = pa.concat_tables([each.cells for each in grids], promote_options="default")
        return cls(cells, np.concatenate([each.lengths for each in grids]))

    def filled_rows(self) -> NDArray[np.intp]:
        """Return the positions of the rows that are not blank."""
        return np.flatnonzero(are_filled(self.cells.itercolumns(), len(self.lengths)))

    def select(self, rows: NDArray[np.intp]) -> "Grid":
        """Return the rows at these ascending positions. Consecutive rows are not copied."""
        start, stop = (rows[0], rows[-1] + 1) if len(rows) else (0, 0)
        cells, lengths = self.cells[start:stop], self.lengths[start:stop]
        if stop - start == len(rows):
            return Grid(cells, lengths)
        is_kept = np.isin(np.arange(start, stop), rows)
        return Grid(cells.filter(is_kept), lengths[is_kept])

    def texts(self, rows: NDArray[np.intp]) -> Cells:
        """Return the stripped cells of a few rows as a matrix of Python strings."""
        chunks = [chunk for column in self.select(rows).cells.columns for chunk in column.chunks]
        cells = pc.utf8_trim_whitespace(pa.concat_arrays(chunks)).fill_null("")
        return cells.to_numpy(zero_copy_only=False).reshape(-1, len(rows)).T


def find_table(grid: Grid, options: ReadOptions, notes: list[Note]) -> dict[Any, Strings]:
    """Return the table's columns by name, or by number from 0 if it has no header."""
    skipped = options.skip_rows or 0
    grid = Grid(grid.cells[skipped:], grid.lengths[skipped:])
    rows = grid.filled_rows()
    if not len(rows):
        raise InputError(_NO_ROWS)
    examined = grid.texts(rows[:_ROWS_EXAMINED])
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
            f"line {rows[top + 1] + skipped + 1} has text above every column of numbers, "
            "like a second header row. Delete all the header rows but one."
        )
    body = grid.select(_without_footer(grid, rows[top + has_header :], notes))
    columns, lengths = body.cells.columns, body.lengths
    if not len(lengths):
        raise InputError(_NO_ROWS)
    width = int(np.median(lengths) if header is None else grid.lengths[rows[top]])
    one_more = width > 1 and (lengths == width + 1).all() and not columns[width].null_count
    if header is not None and one_more and len(columns[0].unique()) == len(lengths) > 1:
        header, width = np.concatenate([[""], header]), width + 1
        notes.append(
            Note("row_names", "The header is one name short, so the first column is row names, as in R.")
        )
    _check_lengths(body, width, notes)
    filled = [
        at
        for at in range(width)
        if (header is not None and header[at]) or are_filled([columns[at]], len(lengths)).any()
    ]
    if header is None:
        if options.header is None:
            message = (
                "Found no header, so the columns are numbered from 0. Add --header if the first row is one."
            )
            notes.append(Note("no_header", message))
        return {number: columns[at] for number, at in enumerate(filled)}
    names = [" ".join(unescape_formula(header[at]).split()) or f"Unnamed: {at}" for at in filled]
    names = [unicodedata.normalize("NFC", name) for name in names]
    names[0] = names[0].removeprefix("# ")
    if len(set(names)) < len(names):
        names = distinct_names(names)
        notes.append(
            Note("repeated_names", "Some columns share a name; the later ones end in _2, _3 and so on.")
        )
    return {name: columns[at] for name, at in zip(names, filled, strict=True)}


def _test(predicate: Callable[[str], bool], cells: Cells) -> Any:
    return np.fromiter(map(predicate, cells.flat), bool).reshape(cells.shape)


def _find_top(cells: Cells, lines: Any, options: ReadOptions) -> tuple[int, bool]:
    """Return the position in ``cells`` of the table's first row, and whether that row is a header.

    ``cells`` are the first rows that are not blank, and ``lines`` gives the line number of each.
    """
    if options.names and options.header is None and set(cells[0]).issuperset(options.names):
        return 0, True  # A saved model's column names may be numbers, such as gene ids.
    cells = cells[:, (cells[len(cells) // 2 :] != "").any(axis=0)][:, :_COLUMNS_EXAMINED]
    numbers = _test(is_number, cells)
    missing = MISSING_IN_NUMBERS.union(options.missing)
    words = ~numbers & ~_test(missing.__contains__, cells)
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
                if _is_numeric_header(cells[top], cells[top + 1 :]):
                    break
                top += 1
    if options.header is not None:
        return top, options.header
    has_header = bool(heading[top] or not numeric.any() or _is_numeric_header(cells[top], cells[top + 1 :]))
    if top and not has_header and not cells[0, 0].startswith(("#", "%", "```")):
        raise InputError(
            f"its first line, {' '.join(filter(None, cells[0]))[:60]!r}, does not fit the rest. If it is a "
            f"title, add --skip-rows {lines[top]}. If the numbers have decimal commas, add --separator ';'."
        )
    return top, has_header


def _is_units(rows: Cells) -> bool:
    """Return whether the first row is a row of units: it has no numbers, and short words above numbers."""
    if len(rows) < 3 or any(is_number(cell) or len(cell) > 12 for cell in rows[0]):
        return False
    numeric = np.array([is_number(one) or is_number(other) for one, other in rows[1:3].T])
    words = set(rows[0, numeric]) - MISSING_IN_NUMBERS
    return len(words) > 1 or (len(words) == 1 and numeric.sum() > 1 and not any(rows[0, ~numeric]))


def _qualtrics_rows(rows: Cells) -> int:
    """Return the number of extra header rows in a Qualtrics export. The last of them holds import ids."""
    return next((at + 1 for at, row in enumerate(rows[:2]) if row[0].startswith('{"ImportId"')), 0)


def _is_second_header(rows: Cells, options: ReadOptions) -> bool:
    """Return whether the first row has a different text above each of several columns of numbers."""
    rows = rows[:, :_COLUMNS_EXAMINED]
    if len(rows) < 6 or all(map(is_number, rows[0])):
        return False
    numeric = _test(is_number, rows[len(rows) // 2 :]).mean(axis=0) > 0.5
    missing = MISSING_IN_NUMBERS.union(options.missing)
    words = {cell for cell in rows[0, numeric] if not is_number(cell)} - missing
    return 1 < len(words) == numeric.sum() and words.isdisjoint(rows[1:].ravel())


def _is_title(row: Cells, is_wide: bool) -> bool:
    return not is_wide or row[0].startswith(("#", "%"))


def _is_numeric_header(row: Cells, below: Cells) -> bool:
    """Return whether a row of numbers is a header: 0, 1, 2 as pandas writes it, or a series of years."""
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


def _without_footer(grid: Grid, rows: Any, notes: list[Note]) -> Any:
    """Return ``rows`` without the totals and the one-cell remarks that follow the table."""
    if len(rows) < 3:
        return rows
    end, last_rows = len(rows), grid.texts(rows[-_FOOTER_ROWS:])
    for at, cells in zip(range(len(rows) - 1, 1, -1), last_rows[::-1], strict=False):
        first, *rest = filter(None, cells)
        if rest and _is_summary(grid, cells, rows[:at]):
            end = at
        elif rest or is_number(first):
            break
        elif rows[at] - rows[at - 1] > 1 or (grid.lengths[rows[at]] == 1 and re.search("[ :`#]", first)):
            end = at
    # In a table of one column, every row would look like a remark.
    if end < len(rows) and np.count_nonzero(grid.texts(rows[:3])) > 3:
        start = RowValue(repr(next(filter(None, last_rows[end - len(rows)]))[:60]))
        message = f"Skipped {len(rows) - end} line(s) of totals or remarks below the table, from {start}."
        notes.append(Note("footer_rows", message))
        return rows[:end]
    return rows


def _is_summary(grid: Grid, cells: Cells, rows_above: Any) -> bool:
    """Return whether a row is a total or a mean of the rows above, judged by its label and its numbers."""
    name = next(filter(None, map(SUMMARY.fullmatch, cells)), None)
    if name is None:
        return False
    above = grid.select(rows_above).cells.columns
    if any(pc.index(column, name[0]).as_py() >= 0 for column in above):
        return False
    is_data = [not SUMMARY.fullmatch(cell.strip()) for cell in as_list(above[list(cells).index(name[0])])]
    votes = []
    for at in [at for at, cell in enumerate(cells) if is_number(cell)][:5]:
        spellings = (readings(cell.strip()) for cell in [*as_list(above[at].filter(is_data)), cells[at]])
        *column, value = (float(point or comma or "") for point, comma in spellings if point or comma)
        if column and name["mean"]:
            middles = np.array([np.mean(column), np.median(column)])
            votes.append((np.abs(middles - value) <= 0.1 * np.std(column)).any())
        elif column:
            votes.append(np.isclose(value, sum(column), 0.01) or not min(column) <= value <= max(column))
    return sum(votes) >= len(votes) / 2


def _check_lengths(body: Grid, width: int, notes: list[Note]) -> None:
    """Refuse a row with too many values or a last row that is cut short, and note other short rows."""
    lengths = body.lengths
    if len(long := np.flatnonzero(are_filled(body.cells.columns[width:], len(lengths)))):
        raise InputError(
            f"row {long[0] + 1} has {lengths[long[0]]} values where {width} belong. Put quotes around values "
            "that contain the separator, such as decimal commas, or set --separator or --skip-rows."
        )
    short = np.flatnonzero(lengths < width)
    if len(short) == 1 and short[0] == len(lengths) - 1 > 0:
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
