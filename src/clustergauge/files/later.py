"""Reading the rows that a model is to label."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from .._base.types import Array
from ..data.later_rows import LaterRows, has_names_of
from ..data.saved_columns import SavedColumns, TableReader
from ..data.schema import Column
from ..data.sources import LocalSource, is_large
from .inputs import Inputs, Request, read_inputs, sides_in_blocks
from .streams import ParquetSource, is_parquet
from .table import Table


class _Matched(LocalSource):
    """A model's columns of a Parquet file or folder."""

    has_gaps = True

    def __init__(self, folder: Any, reader: TableReader) -> None:
        self.folder, self.reader, self.shape = folder, reader, (folder.n_rows, len(reader.names))
        self._parts = {(first, first + size): part for part, (first, size) in enumerate(folder.parts)}

    def spans(self) -> Sequence[tuple[int, int]]:
        return list(self._parts)

    def read(self, span: tuple[int, int]) -> Array:
        return self.reader.values(self.folder.read(self._parts[span], self.reader.keys))


def read_later(request: Request, columns: SavedColumns, schema: tuple[Column, ...]) -> Inputs:
    if not is_parquet(request.path):
        # A category that looks like numbers keeps its spelling.
        categories = tuple(column.name for column in schema if column.kind != "number")
        return read_inputs(
            replace(request, options=replace(request.options, label_columns=categories)), may_stream=True
        )
    from .formats.parquet import ParquetFolder

    folder = ParquetFolder(request.path, request.options.missing)
    if not is_large((folder.n_rows, max(columns.count, folder.shape[1]))):
        return read_inputs(request, may_stream=False)
    table = Table(request.path, folder, parquet_scan=folder.scan(), order_doubt=folder.order_doubt)
    decisions, index = list(folder.decisions), pd.RangeIndex(1, folder.n_rows + 1)
    if has_names_of(folder, columns):
        reader = TableReader(columns.names or (), schema, folder)
        reader.learn_levels(lambda key: (folder.read(part, [key])[key] for part in range(len(folder.parts))))
        rows = LaterRows.read_by(reader, _Matched(folder, reader), index)
    else:
        source = ParquetSource(folder)
        rows = LaterRows.in_order(source, source.column_names or (), columns, index, schema)
    return Inputs(rows, [], decisions, table, sides_in_blocks(request, table, decisions)[0])
