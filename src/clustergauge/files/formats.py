"""Handing a file to the reader for its format.

pandas and DuckDB are imported late, so that NumPy's formats need neither.
"""

from contextlib import suppress
from typing import Any

from ..engine.notes import Note
from .arrays import read_arrays
from .source import Source, read_text
from .table import ReadOptions, Table


def read_source(path: str, source: Source, options: ReadOptions) -> Table:
    if source.format in ("npy", "npz"):
        return read_arrays(path, source, options)
    if source.format == "parquet":
        from .parquet import ParquetFolder

        folder = ParquetFolder(source.file)
        if not folder.n_rows:
            raise ValueError("it has no rows. Check that it was saved with its data.")
        frame = _without(folder.read_all(), options.missing)
        return Table(path, frame, parquet_scan=None if source.is_temporary else folder.scan())

    from . import cells, delimited, grid, records, workbook

    notes: list[Note] = []
    if source.format == "delimited":
        parsed = delimited.read_delimited(source, options, notes)
    elif source.format == "json":
        text = read_text(source.file, options.encoding, notes)
        parsed = cells.parse_columns(records.json_columns(text, notes), options, notes)
    else:
        sheet = workbook.read_sheet(source.file, options.sheet, notes)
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
