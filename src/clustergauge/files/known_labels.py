"""Labels that need not cover the data's rows: hints, a previous clustering, and the two files of match."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from .._base.errors import InputError
from .._base.notes import Note
from ..data.columns.kinds import is_id_name, is_key_name, name_words
from ..data.columns.lookup import find_column, keys_meant
from ..data.containers.arrays import native
from ..data.metadata.row_ids import Keyed
from .formats.arrays import read_npy, read_npz
from .formats.reader import read_file
from .label_tables import comparable_keys, label_column, lone_column, matched
from .local import open_file
from .read import pick_array, read_labels, split_spec
from .table import LabelInput, ReadOptions, Table

_ROW_NUMBERS = {"unnamed", "index", "level", "row"}  # words that mark a column as row numbers, not ids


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
            notes += [note for note in table.decisions if note.code not in ("no_header", "decimal_comma")]
        frame = table.frame
        own_key = next(iter(keys_meant(frame, key)), None) if key is not None else _row_column(frame)
        labels = frame[label_column(frame, column if frame.shape[1] > 1 else None, own_key, notes)]
    return LabelFile(table, labels, [Note(note.code, f"{Path(path).name}: {note.marked}") for note in notes])


def _row_column(frame: pd.DataFrame) -> Any:
    """Return the name of the first column that looks like ids or row numbers, or None."""
    return next((name for name in frame.columns if is_id_name(name)), None) if frame.shape[1] > 1 else None


def shared_key(one: Any, other: Any, notes: list[Note]) -> str | None:
    """Return the name of a column of unique ids that both tables have, or None."""
    for name in () if one is None or other is None else one.columns:
        is_named_so = is_id_name(name) or is_key_name(name) or name == "obs_names"
        if not is_named_so or _ROW_NUMBERS & set(name_words(name)) or len(keys_meant(other, name)) != 1:
            continue
        if one[name].dropna().is_unique and other[find_column(other, name)].dropna().is_unique:
            notes.append(
                Note("shared_key", f"Matched the rows by {name!r}. Choose another column with --key.")
            )
            return str(name)
    return None


def with_ids(files: list[LabelFile], key: str | None, notes: list[Note]) -> list[Any]:
    """Return two files' labels as Series by id, or as plain vectors if they share no column of ids."""
    frames = [each.table.frame for each in files]
    if (key := key or shared_key(frames[0], frames[1], notes)) is None:
        return [each.labels.array for each in files]
    keys = comparable_keys(*(_keys(each.table, key) for each in files))
    return [each.labels.set_axis(pd.Index(own)) for each, own in zip(files, keys, strict=True)]


def _keys(table: Table, key: str) -> pd.Series:
    try:
        if table.frame is None:
            raise InputError("It has no named columns. Omit --key to match by position.")
        return table.frame[find_column(table.frame, key)]
    except InputError as error:
        raise InputError(f"Cannot match {table.path} by --key. {error}") from None


def read_known(spec: str, table: Table, options: ReadOptions, key: str | None, are_hints: bool) -> LabelInput:
    """Return hints or previous labels for the rows of ``table``, by id wherever the file has ids."""
    is_own = spec in table.arrays or (table.frame is not None and spec in table.frame.columns)
    if is_own or split_spec(spec)[0] is None:
        return read_labels(spec, table, options, key=key)
    found = read_label_file(spec, options.for_other_file(), key)
    frame, labels, notes = found.table.frame, found.labels, found.notes
    if frame.shape[1] > 1 and (key := key or shared_key(frame, table.frame, notes)) is not None:
        own, theirs = comparable_keys(_keys(found.table, key), _keys(table, key))
        if not are_hints:
            return LabelInput(spec, None, Keyed(labels.set_axis(pd.Index(own)), pd.Index(theirs)), notes)
        is_new = labels.notna() & ~pd.concat([own, labels], axis=1).duplicated()
        try:
            values = matched(labels[is_new], own[is_new], theirs, notes, ("hint", "hints"))
        except InputError as error:
            raise InputError(f"Cannot read {spec}: {error}") from None
        return LabelInput(spec, None, values.array, notes)
    if are_hints and len(frame) != table.data.shape[0] and (name := _row_column(frame)) is not None:
        return LabelInput(spec, None, labels.set_axis(pd.Index(frame[name])), notes)
    found_in_order = read_labels(spec, table, options, key=key)
    return replace(found_in_order, values=getattr(found_in_order.values, "array", found_in_order.values))
