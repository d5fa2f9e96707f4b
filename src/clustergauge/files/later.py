"""Reading the new rows to which a saved model will assign labels."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from .._base.errors import InputError
from .._base.words import list_names
from ..data.columns.lookup import find_column
from ..data.columns.saved import SavedColumns, TableReader
from ..data.containers.schema import Column
from ..data.containers.sources import is_large
from ..monitoring.later_rows import LaterRows
from .formats.reader import read_file
from .inputs import Inputs, Request, inputs_of, sides_in_blocks
from .local import LocalFile, open_file, scratch_folder
from .read import pick_array, split_spec
from .streams import FolderSource, ParquetSource
from .table import ReadOptions, Table

WHOLE_TEXT_BYTES = 2**28  # A longer CSV file is read in parts, to save memory.


def read_later(
    request: Request, columns: SavedColumns, schema: tuple[Column, ...], stack: contextlib.ExitStack
) -> Inputs:
    """Read the rows, whole or in parts. Any temporary copy of the file lasts until ``stack`` closes."""
    # A category that looks like numbers keeps its spelling.
    levels = {each.name: set(map(str, each.levels)) for each in schema if each.kind != "number"}
    names = tuple(columns.keys) if columns.are_named else ()
    options = replace(request.options, label_columns=tuple(levels), names=names, levels=levels)
    with open_file(request.path) as local:
        folder = _in_parts(local, options, columns.count, stack)
        whole = read_file(request.path, local, options) if folder is None else None
    if whole is not None:
        if any(note.code == "repeated_names" for note in whole.decisions):
            _check_repeats(list(whole.data.columns), names)
        return inputs_of(whole, request, may_stream=True)
    table = Table(request.path, folder, batches=folder.batches, order_doubt=folder.order_doubt)
    decisions, index = list(folder.decisions), pd.RangeIndex(1, folder.n_rows + 1)
    if columns.are_matched_by_name(folder.columns):
        reader = TableReader(columns.keys, schema, folder)
        reader.learn_levels(lambda key: (folder.read(part, [key])[key] for part in range(len(folder.parts))))
        matched = FolderSource(folder, reader.keys, reader.values, len(reader.names))
        rows = LaterRows.read_by(reader, matched, index)
    else:
        source = ParquetSource(folder)
        rows = LaterRows.in_order(source, source.column_names or (), columns, index, schema)
    sides, _ = sides_in_blocks(request, table, decisions)
    return Inputs(replace(rows, folder=folder), [], decisions, table, sides)


def read_later_labels(
    request: Request, columns: SavedColumns, schema: tuple[Column, ...], stack: contextlib.ExitStack
) -> Inputs:
    """Read later rows that come with their own labels. The request's path is FILE or FILE:COLUMN."""
    from .label_tables import label_column

    path, column = split_spec(request.path)
    inputs = read_later(replace(request, path=path or request.path), columns, schema, stack)
    assert inputs.table is not None
    table, decisions = inputs.table, inputs.decisions
    try:
        if table.frame is None:
            if not table.arrays:
                raise InputError(
                    "a model is matched by measurements, so this must hold the rows and their labels. Give "
                    "the file that --out wrote, or a model."
                )
            labels = pick_array(table.arrays, column)
        else:
            labels = table.frame[label_column(table.frame, column, request.key, decisions)]
            if request.key is not None:
                labels = labels.set_axis(pd.Index(table.frame[find_column(table.frame, request.key)]))
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    return replace(inputs, labels=[(request.path, labels)])


def _check_repeats(keys: list[str], names: Sequence[str]) -> None:
    """Refuse reordered columns if several share a name, since only their order tells those apart."""
    saved, present = set(names), set(keys)
    numbered = [key for key in keys if key in saved and f"{key}_2" in present]
    if numbered and [key for key in keys if key in saved] != [name for name in names if name in present]:
        raise InputError(
            f"Several columns are named {list_names(numbered)}, and the columns are not in their saved "
            "order, so those cannot be told apart. Restore the order, or give each a name of its own."
        )


def _in_parts(local: LocalFile, options: ReadOptions, width: int, stack: contextlib.ExitStack) -> Any:
    """Return a large file as a ``ParquetFolder``, or None if it is to be read whole or memory-mapped."""
    if local.format == "parquet" and not local.is_temporary:
        from .formats.parquet import ParquetFolder

        folder = ParquetFolder(local.path, options.missing)
        return folder if is_large((folder.n_rows, max(width, folder.shape[1]))) else None
    if local.format != "delimited" or local.path.stat().st_size <= WHOLE_TEXT_BYTES:
        return None
    from .formats.large_csv import CsvInParts

    return CsvInParts.of(local, options, stack.enter_context(scratch_folder()) / "copy.parquet")
