"""Labels that need not cover the data's rows: hints, a previous clustering, and the two files of match."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.notes import Note
from ..data.columns.kinds import is_id_name, is_key_name, name_words
from ..data.columns.lookup import are_positions, find_column, keys_meant
from ..data.containers.arrays import native
from ..data.metadata.row_ids import Keyed
from ..data.metadata.row_names import is_row_numbers
from .formats.arrays import read_npy, read_npz
from .formats.reader import read_file
from .label_tables import comparable_keys, label_column, lone_column, matched
from .local import open_file
from .read import pick_array, read_labels, split_spec
from .row_order import check_order
from .table import LabelInput, ReadOptions, Table

_ROW_NUMBERS = {"unnamed", "index", "level", "row"}  # words that mark a column as row numbers, not ids
_MOSTLY, _FEWEST_IDS = 0.9, 20


class LabelFile(NamedTuple):
    table: Table  # the whole file, or only the labels if it is an array
    labels: pd.Series
    notes: list[Note]


def read_label_file(spec: str, options: ReadOptions, key: str | None) -> LabelFile:
    """Read FILE or FILE:COLUMN by itself."""
    (path, column), notes = split_spec(spec), list[Note]()
    if path is None:
        raise InputError(f"There is no labels file {spec!r}. Check the path.")
    options = replace(options, label_columns=(column,) if column else None)
    with open_file(path) as local:
        if local.format in ("npy", "npz"):
            values = read_npy(local) if local.format == "npy" else pick_array(read_npz(local, notes), column)
            if values.ndim != 1 or values.dtype.kind == "V":
                raise InputError(f"it is a table of shape {values.shape}. Save the labels as one vector.")
            table = Table(path, pd.DataFrame({"label": native(values)}))
        elif column is None and (labels := lone_column(local, options, None, notes)) is not None:
            table = Table(path, pd.DataFrame({"label": labels}))
        else:
            table = read_file(path, local, options)
            if options.header is None and table.frame.shape[1] > 1 and _starts_with_an_index(table.frame):
                table = read_file(path, local, replace(options, header=True))
            notes += [note for note in table.decisions if note.code not in ("no_header", "decimal_comma")]
        frame = table.frame
        own_key = next(iter(keys_meant(frame, key)), None) if key is not None else _row_column(frame)
        labels = frame[label_column(frame, column if frame.shape[1] > 1 else None, own_key, notes)]
    return LabelFile(table, labels, [Note(note.code, f"{Path(path).name}: {note.marked}") for note in notes])


def _row_column(frame: pd.DataFrame) -> Any:
    """Return the name of the first column that looks like ids or row numbers, or None."""
    return next((name for name in frame.columns if is_id_name(name)), None) if frame.shape[1] > 1 else None


def _starts_with_an_index(frame: pd.DataFrame) -> bool:
    """Return whether a first row that was read as data is really the header above pandas' unnamed index."""
    return are_positions(frame.columns) and frame.iloc[:, 0].isna().to_numpy().nonzero()[0].tolist() == [0]


def shared_key(one: Any, other: Any, labels: Any, notes: list[Note]) -> str | None:
    """Return the name of a column of ids that both tables have, or None. ``labels`` names another column."""
    for place, name in enumerate(() if other is None else one.columns):
        is_named_so = is_id_name(name) or is_key_name(name) or (not place and one[name].dtype.kind in "OU")
        if name == labels or not is_named_so or len(keys_meant(other, name)) != 1:
            continue
        both = [each.dropna() for each in (one[name], other[find_column(other, name)])]
        if _is_index(name) and all(is_row_numbers(pd.Index(each)) for each in both):
            continue  # Each file only counts its own rows.
        if all(each.is_unique for each in both):
            notes.append(
                Note("shared_key", f"Matched the rows by {name!r}. Choose another column with --key.")
            )
            return str(name)
        is_mostly_unique = all(each.nunique() > _MOSTLY * len(each) for each in both)
        if is_mostly_unique and is_id_name(name) and not np.array_equal(*both):
            return str(name)  # The error on repeated ids then names the cause, unless the repeats agree.
    return None


def _is_index(name: Any) -> bool:
    return not _ROW_NUMBERS.isdisjoint(name_words(name))


def with_ids(files: list[LabelFile], key: str | None, notes: list[Note]) -> list[Any]:
    """Return two files' labels as Series by id, or as plain vectors if they share no column of ids."""
    for table, labels, _ in files:
        if len(labels) > _FEWEST_IDS and labels.is_unique:
            raise InputError(
                f"Every label in {table.path} differs, as ids do. Name the labels as FILE:COLUMN."
            )
    one, other = (each.table.frame for each in files)
    if (key := key or shared_key(one, other, files[0].labels.name, notes)) is None:
        try:
            check_order(one, files[0].labels.name, other, files[1].table.order_doubt)
        except InputError as error:
            raise InputError(
                f"Cannot match {files[0].table.path} to {files[1].table.path}: {error}"
            ) from None
        return [each.labels.array for each in files]
    keys = comparable_keys(*(_keys(each.table, key) for each in files))
    return [each.labels.set_axis(pd.Index(own)) for each, own in zip(files, keys, strict=True)]


def _keys(table: Table, key: str) -> pd.Series:
    try:
        if table.keyed is None:
            raise InputError("It has no named columns. Omit --key to match by position.")
        return table.keyed[find_column(table.keyed, key)]
    except InputError as error:
        raise InputError(f"Cannot match {table.path} by --key. {error}") from None


def read_known(spec: str, table: Table, options: ReadOptions, key: str | None, are_hints: bool) -> LabelInput:
    """Return hints or previous labels for the rows of ``table``, by id wherever the file has ids."""
    is_own = spec in table.arrays or (table.frame is not None and spec in table.frame.columns)
    if is_own or split_spec(spec)[0] is None:
        return read_labels(spec, table, options, key=key)
    found = read_label_file(spec, options.for_other_file(), key)
    frame, labels, notes = found.table.frame, found.labels, found.notes
    if frame.shape[1] > 1 and (key := key or shared_key(frame, table.keyed, labels.name, notes)) is not None:
        own, theirs = comparable_keys(_keys(found.table, key), _keys(table, key))
        if not are_hints:
            return LabelInput(spec, None, Keyed(labels.set_axis(pd.Index(own)), pd.Index(theirs)), notes)
        is_new = labels.notna() & ~pd.concat([own, labels], axis=1).duplicated()
        try:
            values = matched(labels[is_new], own[is_new], theirs, notes, ("hint", "hints"))
        except InputError as error:
            raise InputError(f"Cannot read {spec}: {error}") from None
        return LabelInput(spec, None, values.array, notes)
    others = frame.columns.drop(labels.name)
    name = others[0] if len(others) == 1 else _row_column(frame)
    if are_hints and len(frame) != table.data.shape[0] and name is not None:
        is_plain = frame[name].dtype.kind in "iuf" and (are_positions(frame.columns) or _is_index(name))
        if is_plain and name_words(name) != ["row"]:
            raise InputError(
                f"Cannot read {spec}: the numbers in its column {str(name)!r} may count rows from 0 or "
                "from 1. Name that column as the data's ids are, or name it row and number the rows as the "
                "report does."
            )
        return LabelInput(spec, None, labels.set_axis(pd.Index(frame[name])), notes)
    found_in_order = read_labels(spec, table, options, key=key)
    return replace(found_in_order, values=getattr(found_in_order.values, "array", found_in_order.values))
