"""Handing a file to the reader for its format.

pandas and DuckDB are imported late, so that NumPy's formats need neither.
"""

from contextlib import suppress
from typing import Any

from ..._base.errors import InputError
from ..._base.notes import Note
from ..local import LocalFile, read_text
from ..table import ReadOptions, Table
from .arrays import read_arrays


def read_file(path: str, local: LocalFile, options: ReadOptions) -> Table:
    if local.format in ("npy", "npz"):
        return read_arrays(path, local, options)
    if local.format == "parquet":
        from .parquet import ParquetFolder

        folder = ParquetFolder(local.path)
        if not folder.n_rows:
            raise InputError("it has no rows. Check that it was saved with its data.")
        frame = _without(folder.read_all(), options.missing)
        return Table(path, frame, parquet_scan=None if local.is_temporary else folder.scan())

    from ..sniff import cells, grid
    from . import delimited, records, workbook

    notes: list[Note] = []
    if local.format == "delimited":
        parsed = delimited.read_delimited(local, options, notes)
    elif local.format == "json":
        text = read_text(local.path, options.encoding, notes)
        parsed = cells.parse_columns(records.json_columns(text, notes), options, notes)
    else:
        sheet = workbook.read_sheet(local.path, options.sheet, notes)
        parsed = cells.parse_columns(grid.find_table(sheet, options, notes), options, notes)
    return Table(path, _without(parsed.frame, options.missing), {}, notes, parsed.as_written)


def _without(frame: Any, words: tuple[str, ...]) -> Any:
    """Blank the user's marks for a missing value in typed columns too, where -999 is also -999.0."""
    marks: list[Any] = list(words)
    for word in words:
        with suppress(ValueError):
            marks.append(float(word))
    for key in frame if marks else ():
        if (found := frame[key].isin(marks)).any():
            column = frame[key].convert_dtypes() if frame[key].dtype.kind in "iu" else frame[key]
            frame[key] = column.mask(found)
    return frame
