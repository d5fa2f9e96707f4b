"""The options for reading the user's X, and the columns that they select as measurements."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.types import Array
from ..._base.words import list_names
from ..containers.anndata import AnnDataParts
from ..containers.arrays import is_dask
from ..containers.schema import TO_USE_GOWER
from ..containers.sources import Source
from ..labels.codes import as_vector
from ..metadata.side_inputs import column_names
from .cells import kind_of_cells
from .choosing import Choice, Constants, choose_columns, text_columns
from .lookup import ColumnIndex, find_column, keys_meant, positions_of

MOST_NAMED = 4096  # A wider array's column numbers are not listed, since they would only swell the result.
_NONE_LEFT = "No column is left. Name at least one that is not ignored."


@dataclass(frozen=True)
class Reading:
    """The options that decide how the user's X and its metadata are read."""

    columns: Sequence[Any] | None
    ignore: Sequence[Any]
    scores: Sequence[str]  # the scores whose columns an earlier run may have added
    distances: bool = False  # whether X is a precomputed distance matrix
    needs_numbers: bool = True  # false for a pipeline, which can make numbers itself, as from text
    skips_missing: bool = True  # false for a pipeline that may impute missing values
    constants: Constants = "none"
    mixed: bool = False  # whether categories and rows with missing values are measured (Gower)
    may_be_mixed: bool = False  # whether a table with no numbers may switch to Gower's distance
    weights: Any = None
    noise_labels: Sequence[Any] = ()
    describe: Any = None
    ids: pd.Series | None = None  # the rows' ids, if the command line has found them
    batch: Any = None
    map: Any = None
    hints: Any = None
    previous: Any = None  # labels, a column's name, or a result or model that only ``api/`` can read
    by: Any = None  # what divides the rows into groups
    cells: AnnDataParts | None = None  # the AnnData that X came from

    def never_measured(self, frame: pd.DataFrame) -> list[Any]:
        """Return the columns that describe=, map= or batch= names. Only columns= makes them measured."""
        names = [*column_names(self.describe, len(frame)), *column_names(self.map, len(frame))]
        names += [self.batch] if names_a_column(self.batch) else []
        return keys_meant(frame, *names)

    def ignored_among(self, keys: Sequence[Any]) -> list[Any]:
        index = ColumnIndex(keys if self.ignore else ())
        return [index.keys[place] for name in self.ignore for place in index.find(name)]


def names_a_column(spec: Any) -> bool:
    return isinstance(spec, str | int | np.integer) and not isinstance(spec, bool)


def table_columns(frame: pd.DataFrame, named: list[Any], vectors: list[Any], reading: Reading) -> Choice:
    wanted = reading.columns
    asked = set(keys_meant(frame, *wanted or ()))
    metadata = [key for key in reading.never_measured(frame) if key not in asked]
    ignore = [*reading.ignore, *metadata, *filter(names_a_column, [reading.weights])]
    if reading.distances and wanted is None:  # a constant or id-like column is still a distance
        barred = {find_column(frame, name) for name in (*named, *ignore)}
        wanted = [key for key in frame.select_dtypes("number") if key not in barred]
    choose = functools.partial(
        choose_columns,
        frame,
        columns=wanted,
        ignore=ignore,
        reserved=named,
        scores=reading.scores,
        labelings=[values for spec in vectors if (values := _as_values(spec)) is not None],
        constants=reading.constants,
        keeps_infinity=reading.by is not None,  # With by=, an infinite value fails only its own group.
    )
    try:
        choice = _gower_if_needed(frame, choose) if reading.may_be_mixed else choose(mixed=reading.mixed)
    except InputError:
        if reading.map is not None and metadata:  # the map may be all that there is to measure
            return table_columns(frame, named, vectors, replace(reading, map=None))
        if reading.needs_numbers or not len(frame):
            raise
        return Choice([], [], np.empty((len(frame), 0)), text_columns(frame, [*named, *ignore]), [])
    if amounts := [key for key, column in frame[metadata].items() if column.dtype.kind in "iufb"]:
        message = (
            f"Left out {list_names(dict.fromkeys(amounts))}, which describe=, batch= or map= names. To "
            "measure such a column too, list all in columns= (--columns)."
        )
        choice.decisions.append(Note("beside_columns", message))
    return choice


def _gower_if_needed(frame: pd.DataFrame, choose: Callable[..., Choice]) -> Choice:
    """Choose the columns, switching to Gower's distance if the table has categories and no numbers."""

    def without_numbers() -> Choice | None:
        try:
            mixed = choose(mixed=True)
        except InputError:
            return None
        kinds = {column.kind for column in mixed.schema or ()}
        if "number" in kinds or kinds == {"flag"}:
            return None
        message = f"The table has categories and no numbers, so it is measured by {TO_USE_GOWER}."
        return replace(mixed, decisions=[Note("metric_from_table", message), *mixed.decisions])

    try:
        plain = choose()
    except InputError:
        if (mixed := without_numbers()) is None:
            raise
        return mixed
    used = frame.loc[:, frame.columns.isin(plain.used)]
    are_flags = all(kind_of_cells(column) == "flags" for _, column in used.items())
    return (without_numbers() if are_flags else None) or plain


def _as_values(labels: Any) -> Array | None:
    """Return labels as a float or object array that table columns can be compared with, or else None."""
    if labels is None or is_dask(labels):
        return None
    try:
        vector = pd.Series(as_vector(labels, "labels"))
    except (TypeError, ValueError):  # Encoding the labels reports this mistake later.
        return None
    with contextlib.suppress(TypeError, ValueError):
        return vector.to_numpy(np.float64, na_value=np.nan)
    return vector.to_numpy(object)


def unused_annotations(obs: pd.DataFrame, used: list[Any], reading: Reading) -> pd.DataFrame:
    names = [*filter(names_a_column, used), *reading.ignore, *column_names(reading.map, len(obs))]
    return obs.drop(columns=keys_meant(obs, *names))


def cell_columns(source: Source, reading: Reading) -> tuple[list[str] | None, list[int] | None]:
    """Do as ``array_columns`` does, for an AnnData. ``ignore`` may also name metadata: genes or ``obs``."""
    cells = reading.cells
    assert cells is not None
    genes = cells.expression.names if cells.expression and reading.ignore else ()
    own, others = ColumnIndex(cells.names or ()), ColumnIndex([*cells.obs.columns, *genes])
    ignore = [name for name in reading.ignore if name in own.keys or not others.find(name)]
    first = None if cells.n_axes is None else (cells.names or range(source.shape[1]))[: cells.n_axes]
    wanted = first if reading.columns is None else reading.columns
    if cells.names is None:
        return array_columns(source, replace(reading, columns=wanted, ignore=ignore))
    places = positions_of(pd.DataFrame(columns=cells.names), wanted, ignore)
    if not places:
        raise InputError(_NONE_LEFT)
    return [cells.names[place] for place in places], None if wanted is None and not ignore else places


def array_columns(source: Source, reading: Reading) -> tuple[list[str] | None, list[int] | None]:
    """Return the names of the columns to use, and their positions, which are None if all are used."""
    width, wanted, ignore = source.shape[1], reading.columns, reading.ignore
    if source.column_names is not None:  # A table that is read in blocks has already chosen its columns.
        return list(source.column_names), None
    if wanted is None and not len(ignore):
        return [str(column) for column in range(width)] if width <= MOST_NAMED else None, None
    for name in (*(() if wanted is None else wanted), *ignore):
        if not str(name).isdigit() or int(name) >= width:
            raise InputError(
                f"An array's columns are numbered from 0 to {width - 1}, so there is no {name!r}."
            )
    barred = {int(name) for name in ignore}
    places = [int(name) for name in (range(width) if wanted is None else wanted) if int(name) not in barred]
    if not places:
        raise InputError(_NONE_LEFT)
    return [str(place) for place in places], places
