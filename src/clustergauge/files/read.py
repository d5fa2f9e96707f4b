"""Reading a data file, and the labels that go with it."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._base.errors import InputError
from .._base.notes import Note
from ..data.containers.arrays import native
from .formats.arrays import read_npy, read_npz
from .formats.reader import read_file
from .local import open_file
from .missing import blank_vector
from .table import LabelInput, ReadOptions, Table

__all__ = ["LabelInput", "ReadOptions", "Table", "column_meant", "read_labels", "read_table"]

_DEFAULTS = ReadOptions()


def read_table(path: str, options: ReadOptions = _DEFAULTS) -> Table:
    """Read a file, a folder of Parquet files, or standard input ("-")."""
    with open_file(path) as local:
        return read_file(path, local, options)


def column_meant(spec: str, frame: Any) -> Any:
    """Return the column of the data that ``spec`` names, or None if it names a file."""
    if spec not in frame.columns and split_spec(spec)[0] is not None:
        return None
    from ..data.columns.lookup import find_column

    try:
        return find_column(frame, spec)
    except InputError as error:
        raise InputError(f"{error} No file is named {spec!r} either.") from error


def read_labels(
    spec: str, table: Table, options: ReadOptions = _DEFAULTS, *, key: str | None = None
) -> LabelInput:
    """Return labels for the rows of ``table``.

    ``spec`` is a column of the data, an array of its .npz, a file, or FILE:COLUMN.
    A file's rows are matched by position, or by the column ``key`` that both have.
    """
    n_rows, arrays, frame = table.data.shape[0], table.arrays, table.frame
    if spec in arrays:
        return LabelInput(spec, None, _vector(arrays[spec], n_rows, spec, options))
    if frame is not None and (found := column_meant(spec, frame)) is not None:
        return LabelInput(str(found), found, frame[found])
    path, column = split_spec(spec)
    if path is None:
        others = f" The data's other arrays are {', '.join(arrays)}." if arrays else ""
        raise InputError(f"There is no labels file {spec!r}. Check the path.{others}")
    if key is not None and table.keyed is None:
        raise InputError("--key needs data with named columns. Omit it to match by position.")

    notes: list[Note] = []
    with open_file(path) as local:
        if local.format in ("npy", "npz"):
            labels = read_npy(local) if local.format == "npy" else pick_array(read_npz(local, notes), column)
            table.match_by_position(key, notes)
        elif local.format == "hdf5":
            raise InputError("labels cannot be read from another HDF5 file. Save them as CSV or Parquet.")
        else:
            from .label_tables import read_label_table

            shared = options.for_other_file()
            if options.is_label(spec):  # Weights are read here too, but their spelling does not matter.
                shared = replace(shared, label_columns=(column,) if column else None)
            labels = read_label_table(local, shared, column, table, key, notes)
    name = Path(path).name + (f":{column}" if column else "")
    notes = [Note(note.code, f"{name}: {note.marked}") for note in notes]
    return LabelInput(name, None, _vector(labels, n_rows, name, options), notes)


def split_spec(spec: str) -> tuple[str | None, str | None]:
    """Split FILE:COLUMN at the longest path that exists, since both may contain colons."""
    if spec == "-" or os.path.exists(spec):
        return spec, None
    for at in reversed(range(len(spec))):
        if spec[at] == ":" and os.path.exists(spec[:at]):
            return spec[:at], spec[at + 1 :]
    return None, None


def pick_array(arrays: dict[str, Any], name: str | None) -> Any:
    vectors = [key for key, array in arrays.items() if array.ndim == 1]
    if name is None and (len(vectors) == 1 or "labels" in vectors):
        name = "labels" if "labels" in vectors else vectors[0]
    if name is None or name not in arrays:
        raise InputError(f"it holds the arrays {', '.join(arrays)}. Name the labels as FILE:ARRAY.")
    return arrays[name]


def _vector(labels: Any, n_rows: int, name: str, options: ReadOptions) -> Any:
    if labels.ndim == 2 and 1 in labels.shape:
        labels = labels.reshape(-1)
    if labels.ndim != 1 or labels.dtype.kind == "V":
        raise InputError(f"{name} is a table of shape {labels.shape}. Save the labels as one plain vector.")
    if len(labels) != n_rows:
        raise InputError(
            f"{name} has {len(labels):,} labels, but the data has {n_rows:,} rows. "
            "Give one label per row, or match two tables on a shared column with --key."
        )
    return labels if hasattr(labels, "index") else blank_vector(native(labels), options.missing)
