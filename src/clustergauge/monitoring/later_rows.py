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
from ..data.columns.choosing import choose_columns
from ..data.columns.lookup import are_positions
from ..data.columns.saved import SavedColumns, TableReader
from ..data.containers.adapters import adapt, refuse_lazy_table
from ..data.containers.anndata import AnnDataParts, annotated, is_anndata
from ..data.containers.frames import coordinate_names
from ..data.containers.mixed_rows import adapt_mixed
from ..data.containers.principal_axes import are_pca_scores, have_other_loadings
from ..data.containers.schema import Column
from ..data.containers.sources import ArraySource, Source
from ..data.metadata.record import Metadata, metadata_of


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
    cells: AnnDataParts | None = None
    has_own_axes: bool = False  # whether it looks like the scores of a new principal component analysis
    folder: Any = None  # a table that is read a column at a time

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

    def metadata(self, describe: Any, columns: SavedColumns) -> Metadata:
        table = self.table if self.cells is None else self.cells.obs
        spare = None if table is None else table.loc[:, ~table.columns.isin(self.measured)]
        return metadata_of(describe, table, spare, self.cells, len(self.index), columns.ignored_among)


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
        places = _places_in_matrix(found, coordinate_names(X), columns, decisions)
        index, has_own_axes = pd.RangeIndex(found.shape[0]), _has_own_axes(found, columns)
        return LaterRows(found, places, index, schema, decisions=decisions, has_own_axes=has_own_axes)
    if isinstance(found, Source):
        if not isinstance(found, ArraySource) or not isinstance(found.array, np.ndarray):
            raise InputError("The model measures categories, so it needs a table. Pass a DataFrame.")
        found = pd.DataFrame(found.array)
    if not len(found):
        raise InputError("The table has no rows. Check that it was saved with its data.")
    if not columns.are_matched_by_name(found.columns):
        return _by_position(found, columns, schema)
    if len(set(columns.keys)) < columns.count:
        return _at_places(found, columns.places_among(list(map(str, found.columns))), schema)
    return _by_name(found, columns.keys, schema)


def _places_in_matrix(
    source: Source, names: list[str] | None, columns: SavedColumns, decisions: list[Note]
) -> list[int] | None:
    if names is not None and columns.are_matched_by_name(names):
        return columns.places_among(names)
    decisions += [] if names is None else [_taken_in_order(names)]
    return columns.places_in_array(source.shape[1], decisions)


def _has_own_axes(source: Source, columns: SavedColumns) -> bool:
    is_dense = isinstance(source, ArraySource) and isinstance(source.array, np.ndarray)
    return columns.representation not in (None, "X") and is_dense and are_pca_scores(source.array)  # type: ignore[attr-defined]


def _by_name(frame: pd.DataFrame, names: Sequence[str], schema: Sequence[Column]) -> LaterRows:
    reader = TableReader(names, schema, frame)
    reader.learn_levels(lambda key: [frame[key]])
    return LaterRows.read_by(reader, ArraySource(reader.values(frame), has_missing=True), frame.index, frame)


def _by_position(frame: pd.DataFrame, columns: SavedColumns, schema: tuple[Column, ...]) -> LaterRows:
    if not columns.are_named and frame.shape[1] not in (columns.count, columns.among):
        choice = choose_columns(frame)  # the model came from an array, and this table has more in it
        source = ArraySource(choice.values, has_missing=True)
        found = LaterRows.in_order(source, choice.names, columns, frame.index, schema)
        return replace(found, table=frame, measured=choice.used)
    decisions = list[Note]()
    places = columns.places_in_array(frame.shape[1], decisions)
    found = _at_places(frame, places, schema)
    if not are_positions(frame.columns):
        decisions.append(_taken_in_order(found.measured))
    return replace(found, decisions=decisions)


def _at_places(frame: pd.DataFrame, places: list[int] | None, schema: tuple[Column, ...]) -> LaterRows:
    chosen = frame if places is None else frame.iloc[:, places]
    has_repeats = chosen.columns.has_duplicates
    names = [f"{key} ({place})" if has_repeats else str(key) for place, key in enumerate(chosen)]
    found = _by_name(chosen.set_axis(names, axis=1), names, schema)
    return replace(found, table=frame, measured=list(chosen.columns))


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
    places = _places_in_matrix(source, cells.names, columns, decisions)
    has_own_axes = have_other_loadings(X, columns.loadings) or _has_own_axes(source, columns)
    if cells.key != "X" and cells.names is None:
        message = (
            f"Took {cells.key} to have the axes that it had when the model was saved. If it was computed "
            "afresh for these cells, the labels mean nothing: project them on the first axes instead."
        )
        decisions.append(Note("same_axes", message))
    index = cells.obs.index
    return LaterRows(source, places, index, schema, {}, decisions, cells=cells, has_own_axes=has_own_axes)
