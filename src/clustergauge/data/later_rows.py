"""Any container of later rows, as the columns that were measured at first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.notes import Note
from .._base.words import list_names
from .adapters import adapt, refuse_lazy_table
from .annotated import Annotated, annotated, is_anndata
from .beside import Beside, describers
from .column_lookup import keys_meant
from .columns import choose_columns
from .mixed_rows import adapt_mixed
from .saved_columns import SavedColumns, TableReader
from .schema import Column
from .sources import ArraySource, Source


@dataclass(frozen=True, eq=False)
class LaterRows:
    source: Source
    places: list[int] | None  # of the measured columns in its blocks, unless those are all
    index: pd.Index
    schema: tuple[Column, ...] = ()  # under Gower's distance, with any new levels
    new_levels: dict[str, Counter[str]] = field(default_factory=dict)  # the rows that have each, by column
    decisions: list[Note] = field(default_factory=list)
    table: pd.DataFrame | None = None
    measured: Sequence[Any] = ()  # among the table's columns
    cells: Annotated | None = None

    @classmethod
    def read_by(cls, reader: TableReader, source: Source, index: pd.Index, table: Any = None) -> "LaterRows":
        new = {each.column.name: each.new_counts for each in reader.levels.values() if each.new_counts}
        return cls(source, None, index, reader.schema, new, [], table, reader.keys)

    @classmethod
    def in_order(
        cls,
        source: Source,
        names: Sequence[Any],
        columns: SavedColumns,
        index: pd.Index,
        schema: tuple[Column, ...],
    ) -> "LaterRows":
        """The measurements of a table, for a model whose columns have no names."""
        decisions = [_taken_in_order(names)]
        return cls(source, columns.places_in_array(len(names), decisions), index, schema, {}, decisions)

    def beside(self, describe: Any) -> Beside:
        table = self.table if self.cells is None else self.cells.obs
        spare = None if table is None else table.loc[:, ~table.columns.isin(self.measured)]
        return describers(describe, table, spare, self.cells, len(self.index))


def later_rows(X: Any, columns: SavedColumns, schema: tuple[Column, ...]) -> LaterRows:
    if isinstance(X, LaterRows):
        return X
    if is_anndata(X):
        return _of_cells(X, columns, schema)
    refuse_lazy_table(X)
    if isinstance(X, np.ndarray) and X.shape == (columns.count,) and not X.dtype.names and X.dtype != object:
        raise InputError("This is one row, and assign takes a matrix of them. Pass [row].")
    found, decisions = adapt_mixed(X) if schema else adapt(X), list[Note]()
    if isinstance(found, Source) and all(column.kind == "number" for column in schema):
        places = columns.places_in_array(found.shape[1], decisions)
        return LaterRows(found, places, pd.RangeIndex(found.shape[0]), schema, decisions=decisions)
    if isinstance(found, Source):
        if not isinstance(found, ArraySource) or not isinstance(found.array, np.ndarray):
            raise InputError("The model measures categories, so it needs a table. Pass a DataFrame.")
        found = pd.DataFrame(found.array)
    if not len(found):
        raise InputError("The table has no rows. Check that it was saved with its data.")
    if not has_names_of(found, columns):
        return _by_position(found, columns, schema)
    return _by_name(found, columns.names or (), schema)


def has_names_of(table: Any, columns: SavedColumns) -> bool:
    """Whether to match by name. A table without a header only counts its columns, as an array does."""
    if columns.are_numbered:
        return columns.names is not None and all(keys_meant(table, name) for name in columns.names[:3])
    return not all(str(key).isdigit() for key in table.columns)


def _by_name(frame: pd.DataFrame, names: Sequence[str], schema: Sequence[Column]) -> LaterRows:
    reader = TableReader(names, schema, frame)
    reader.learn_levels(lambda key: [frame[key]])
    return LaterRows.read_by(reader, ArraySource(reader.values(frame), has_gaps=True), frame.index, frame)


def _by_position(frame: pd.DataFrame, columns: SavedColumns, schema: tuple[Column, ...]) -> LaterRows:
    if columns.are_numbered and frame.shape[1] not in (columns.count, columns.among):
        choice = choose_columns(frame)  # the model came from an array, and this table has more in it
        source = ArraySource(choice.values, has_gaps=True)
        found = LaterRows.in_order(source, choice.names, columns, frame.index, schema)
        return replace(found, table=frame, measured=choice.used)
    decisions = list[Note]()
    places = columns.places_in_array(frame.shape[1], decisions)
    chosen = frame if places is None else frame.iloc[:, places]
    if not all(str(key).isdigit() for key in chosen.columns):
        decisions.append(_taken_in_order(list(chosen.columns)))
    names = [
        f"{key} ({place})" if chosen.columns.has_duplicates else str(key) for place, key in enumerate(chosen)
    ]
    found = _by_name(chosen.set_axis(names, axis=1), names, schema)
    return replace(found, decisions=decisions, table=frame, measured=list(chosen.columns))


def _taken_in_order(names: Sequence[Any]) -> Note:
    return Note(
        "columns_by_position",
        f"The model's columns have no names, so {list_names(names)} were taken in order.",
    )


def _of_cells(X: Any, columns: SavedColumns, schema: tuple[Column, ...]) -> LaterRows:
    cells = annotated(X, columns.representation or ("X" if columns.are_named else None))
    assert cells is not None
    source, decisions = adapt(cells.rows), list(cells.decisions)
    assert isinstance(source, Source)
    if cells.names is not None and not columns.are_numbered:
        places = columns.places_among(cells.names)
    else:
        places = columns.places_in_array(source.shape[1], decisions)
    if cells.names is None:
        message = (
            f"Took {cells.key} to have the axes that it had when the model was saved. If it was computed "
            "afresh for these cells, the labels mean nothing: project them on the first axes instead."
        )
        decisions.append(Note("same_axes", message))
    return LaterRows(source, places, cells.obs.index, schema, {}, decisions, cells=cells)
