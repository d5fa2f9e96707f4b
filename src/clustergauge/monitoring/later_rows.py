"""Find a model's measured columns in any container of later rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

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

Schema = tuple[Column, ...]


@dataclass(frozen=True, eq=False)
class LaterRows:
    """Rows to be assigned, with where the model's columns are in them and what else came with them."""

    source: Source
    places: list[int] | None  # the measured columns of the source's blocks, or None for all
    index: pd.Index
    schema: Schema = ()  # under Gower's distance, the saved columns with any new levels
    new_levels: dict[str, Counter[str]] = field(default_factory=dict)  # by column, each one's number of rows
    decisions: list[Note] = field(default_factory=list)
    table: pd.DataFrame | None = None
    measured: Sequence[Any] = ()  # the names of the table's measured columns
    cells: AnnDataParts | None = None
    has_own_axes: bool = False  # whether the rows look like the scores of a new principal component analysis
    folder: Any = None  # a large table on disk, which is read a column at a time

    @classmethod
    def read_by(cls, reader: TableReader, source: Source, index: pd.Index, table: Any = None) -> Self:
        """Return the rows of a table whose columns ``reader`` has matched by name."""
        new = {each.column.name: each.new_counts for each in reader.levels.values() if each.new_counts}
        return cls(source, None, index, reader.schema, new, [], table, reader.keys)

    @classmethod
    def in_order(
        cls, source: Source, names: Sequence[Any], columns: SavedColumns, index: pd.Index, schema: Schema
    ) -> Self:
        """Return the rows of a table whose columns are taken in order, because the model's have no names."""
        decisions = [_taken_in_order(names)]
        return cls(source, columns.places_in_array(len(names), decisions), index, schema, {}, decisions)

    def metadata(self, describe: Any, columns: SavedColumns, ids: pd.Series | None) -> Metadata:
        """Return what describes the rows: ``describe``, and the columns that are not measured."""
        table = self.table if self.cells is None else self.cells.obs
        spare = None if table is None else table.loc[:, ~table.columns.isin(self.measured)]
        return metadata_of(describe, table, spare, self.cells, len(self.index), columns.ignored_among, ids)


def later_rows(X: Any, columns: SavedColumns, schema: Schema) -> LaterRows:
    """Match the columns of ``X`` to a model's: by name if both have names, and else by position."""
    if isinstance(X, LaterRows):
        return X
    if is_anndata(X):
        return _from_anndata(X, columns, schema)
    refuse_lazy_table(X)
    if isinstance(X, np.ndarray) and X.shape == (columns.count,) and not X.dtype.names and X.dtype != object:
        raise InputError("This is one row, and assign takes a matrix of them. Pass [row].")
    found, decisions = adapt_mixed(X) if schema else adapt(X), list[Note]()
    if isinstance(found, Source) and all(column.kind == "number" for column in schema):
        places = _places_in_matrix(found, coordinate_names(X) or _names_in(found), columns, decisions)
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


def _names_in(source: Source) -> list[str] | None:
    return None if source.column_names is None else list(source.column_names)


def _places_in_matrix(
    source: Source, names: list[str] | None, columns: SavedColumns, decisions: list[Note]
) -> list[int] | None:
    if names is not None and columns.are_matched_by_name(names):
        return columns.places_among(names)
    decisions += [] if names is None else [_taken_in_order(names)]
    return columns.places_in_array(source.shape[1], decisions)


def _has_own_axes(source: Source, columns: SavedColumns) -> bool:
    """Return whether an embedding's columns are exactly centred and uncorrelated, as after a new PCA."""
    is_dense = isinstance(source, ArraySource) and isinstance(source.array, np.ndarray)
    return columns.representation not in (None, "X") and is_dense and are_pca_scores(source.array)  # type: ignore[attr-defined]


def _by_name(frame: pd.DataFrame, names: Sequence[str], schema: Sequence[Column]) -> LaterRows:
    reader = TableReader(names, schema, frame)
    reader.learn_levels(lambda key: [frame[key]])
    return LaterRows.read_by(reader, ArraySource(reader.values(frame), has_missing=True), frame.index, frame)


def _by_position(frame: pd.DataFrame, columns: SavedColumns, schema: Schema) -> LaterRows:
    if not columns.are_named and frame.shape[1] not in (columns.count, columns.among):
        choice = choose_columns(frame)  # The model came from an array, and this table has other columns too.
        source = ArraySource(choice.values, has_missing=True)
        found = LaterRows.in_order(source, choice.names, columns, frame.index, schema)
        return replace(found, table=frame, measured=choice.used)
    decisions = list[Note]()
    places = columns.places_in_array(frame.shape[1], decisions)
    found = _at_places(frame, places, schema)
    if not are_positions(frame.columns):
        decisions.append(_taken_in_order(found.measured))
    return replace(found, decisions=decisions)


def _at_places(frame: pd.DataFrame, places: list[int] | None, schema: Schema) -> LaterRows:
    chosen = frame if places is None else frame.iloc[:, places]
    has_repeats = chosen.columns.has_duplicates
    names = [f"{key} ({place})" if has_repeats else str(key) for place, key in enumerate(chosen)]
    found = _by_name(chosen.set_axis(names, axis=1), names, schema)
    return replace(found, table=frame, measured=list(chosen.columns))


def _taken_in_order(names: Sequence[Any]) -> Note:
    message = f"The model's columns have no names, so {list_names(names)} were taken in order."
    return Note("columns_by_position", message)


def _from_anndata(X: Any, columns: SavedColumns, schema: Schema) -> LaterRows:
    cells = annotated(X, columns.representation or ("X" if columns.are_named else None))
    assert cells is not None
    source, decisions = adapt(cells.rows), list(cells.decisions)
    assert isinstance(source, Source)
    places = _places_in_matrix(source, cells.names, columns, decisions)
    has_own_axes = have_other_loadings(X, columns.loadings) or _has_own_axes(source, columns)
    if cells.key != "X" and cells.names is None:
        message = (
            f"Assumed that {cells.key} has the same axes as when the model was saved. If it was computed "
            "afresh for these cells, the labels mean nothing: project the cells on the saved axes instead."
        )
        decisions.append(Note("same_axes", message))
    index = cells.obs.index
    return LaterRows(source, places, index, schema, {}, decisions, cells=cells, has_own_axes=has_own_axes)
