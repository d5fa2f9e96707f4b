"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.words import list_names
from .. import limits
from ..local import reading_bytes
from ..sniff.cells import as_cell
from ..sniff.grid import Grid
from ..sniff.strings import as_strings

# A cell that has only a style has an empty XML element, which Calamine ignores.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>(?!\s*</)')


def read_sheet(file: Path, sheet: str | None, notes: list[Note]) -> Grid:
    """Return the cells of ``sheet``, or of the visible sheet with the most numbers."""
    with reading_bytes():
        _check_size(file)
    try:
        with file.open("rb") as stream:  # Given a stream, Calamine ignores the file's suffix.
            book = CalamineWorkbook.from_filelike(stream)
        names = [meta.name for meta in book.sheets_metadata if meta.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            if sheet not in book.sheet_names:
                raise InputError(
                    f"it has no sheet {sheet!r}. Give --sheet one of {list_names(book.sheet_names)}."
                )
            names = [sheet]
        with reading_bytes():
            sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except CalamineError as error:
        raise InputError(
            f"the workbook is damaged or locked ({error}). Save it again, with no password."
        ) from error
    sheets = {name: rows for name, rows in sheets.items() if rows}
    if not sheets:
        raise InputError("the sheet is empty. Choose one that holds the table with --sheet.")
    counts = {
        name: sum(type(cell) in (int, float) for row in rows for cell in row) for name, rows in sheets.items()
    }
    chosen = max(sheets, key=lambda name: (counts[name], len(sheets[name])))
    if len(sheets) > 1:
        message = (
            f"Read the sheet {chosen!r}, the fullest of {list_names(sheets)}. Choose another with --sheet."
        )
        notes.append(Note("sheet", message))
    columns = [as_strings(map(as_cell, cells)) for cells in zip(*sheets[chosen], strict=True)]
    table = pa.table(columns, list(map(str, range(len(columns)))))
    return Grid(table, np.full(len(table), len(columns), np.int32))


def _check_size(file: Path) -> None:
    """Refuse a sheet whose rectangle of cells is too large, on which Calamine would abort the process."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_unpacked(unpacked, file.stat().st_size)
        limits.check_fits(unpacked)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                places = _FILLED_CELL.findall(archive.read(name))
                letters = max({column for column, _ in places}, key=lambda c: (len(c), c), default=b"A")
                n_columns = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))
                limits.check_cells(max((int(row) for _, row in places), default=0), n_columns)
