"""Handing a file to the reader for its format.

The readers are imported late, so that NumPy's formats load neither pandas nor DuckDB.
"""

from typing import Any

from ..._base.errors import InputError
from ..._base.notes import Note
from ..local import LocalFile
from ..missing import blank_table
from ..table import ReadOptions, Table
from ..text import read_text
from .arrays import read_arrays


def read_file(path: str, local: LocalFile, options: ReadOptions) -> Table:
    if local.format in ("npy", "npz"):
        return read_arrays(path, local, options)
    if local.format == "hdf5":
        from .h5ad import read_h5ad

        originals: dict[Any, Any] = {}
        return Table(path, read_h5ad(local, options.missing, originals), as_written=originals)
    if local.format == "parquet":
        from .parquet import ParquetFolder

        folder = ParquetFolder(local.path, options.missing)
        if not folder.n_rows:
            raise InputError("it has no rows. Check that it was saved with its data.")
        batches = list(folder.batches()).copy if local.is_temporary else folder.batches
        return Table(
            path, folder.read_all(), {}, folder.decisions, batches=batches, order_doubt=folder.order_doubt
        )

    from ..sniff import cells, grid
    from . import delimited, records, workbook

    notes: list[Note] = []
    if local.format == "delimited":
        parsed = delimited.read_delimited(local, options, notes)
    elif local.format == "json":
        text = read_text(local.path, options.encoding, notes)
        columns, fields = records.json_columns(text, notes)
        parsed = cells.parse_columns(columns, options, notes)
        records.apply_schema(parsed, fields)
    else:
        sheet = workbook.read_sheet(local.path, options.sheet, notes)
        parsed = cells.parse_columns(grid.find_table(sheet, options, notes), options, notes)
    return Table(
        path, blank_table(parsed.frame, options.missing, parsed.as_written), {}, notes, parsed.as_written
    )


def read_other_file(local: LocalFile, options: ReadOptions, notes: list[Note]) -> Any:
    """Read a file of labels or texts. Add its notes to ``notes``, except those that suit only a data file."""
    table = read_file("", local, options)
    notes += [note for note in table.decisions if note.code not in ("no_header", "decimal_comma")]
    return table.data
