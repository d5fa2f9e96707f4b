"""How to read the user's X, and which of its columns that makes the measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.notes import Note
from .._base.types import Array
from .._base.words import list_names
from .annotated import Annotated
from .arrays import is_dask
from .columns import Choice, choose_columns, find_column, keys_meant, positions_of, text_columns
from .labels import as_vector
from .side_inputs import column_names
from .sources import Source

MOST_NAMED = 4096  # past this, a list of column numbers would only swell the result


@dataclass(frozen=True)
class Reading:
    """How to read the user's X."""

    columns: Sequence[Any] | None
    ignore: Sequence[Any]
    scores: Sequence[str]  # those whose columns an earlier run may have added
    distances: bool = False  # each column is the distance to one row
    needs_numbers: bool = True  # a pipeline can make its own, from text for one
    skips_gaps: bool = True  # and it may fill them in
    all_flags: bool = False  # the distance counts even a flag that never changes
    noise_labels: Sequence[Any] = ()
    describe: Any = None
    batch: Any = None
    map: Any = None
    cells: Annotated | None = None  # the AnnData that X came from

    def never_measured(self, frame: pd.DataFrame) -> list[Any]:
        """The table's columns that stand beside the measurements. ``columns`` can still ask for them."""
        names = [*column_names(self.describe, len(frame)), *column_names(self.map, len(frame))]
        names += [self.batch] if names_a_column(self.batch) else []
        return [key for name in names for key in keys_meant(frame, name)]


def names_a_column(spec: Any) -> bool:
    return isinstance(spec, str | int) and not isinstance(spec, bool)


def table_columns(frame: pd.DataFrame, named: list[Any], vectors: list[Any], reading: Reading) -> Choice:
    wanted = reading.columns
    asked = {key for name in wanted or () for key in keys_meant(frame, name)}
    aside = [key for key in reading.never_measured(frame) if key not in asked]
    ignore = [*reading.ignore, *aside]
    if reading.distances and wanted is None:  # a constant or id-like column is still a distance
        barred = {find_column(frame, name) for name in (*named, *ignore)}
        wanted = [key for key in frame.select_dtypes("number") if key not in barred]
    copies = [numbers for spec in vectors if (numbers := _as_numbers(spec)) is not None]
    try:
        choice = choose_columns(
            frame,
            columns=wanted,
            ignore=ignore,
            reserved=named,
            scores=reading.scores,
            labelings=copies,
            all_flags=reading.all_flags,
        )
    except InputError:
        if reading.map is not None and aside:  # the map may be all that there is to measure
            return table_columns(frame, named, vectors, replace(reading, map=None))
        if reading.needs_numbers or not len(frame):
            raise
        return Choice([], [], np.empty((len(frame), 0)), text_columns(frame, [*named, *ignore]), [])
    if amounts := [key for key, column in frame[aside].items() if column.dtype.kind in "iufb"]:
        message = (
            f"Left out {list_names(dict.fromkeys(amounts))}, which describe=, batch= or map= names. To "
            "measure such a column too, list all in columns= (--columns)."
        )
        choice.decisions.append(Note("beside_columns", message))
    return choice


def _as_numbers(labels: Any) -> Array | None:
    """For finding the column that the labels were taken from."""
    if labels is None or is_dask(labels):
        return None
    try:
        return pd.Series(as_vector(labels, "labels")).to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError):  # text, or a mistake that is reported when they are encoded
        return None


def spare_annotations(obs: pd.DataFrame, used: list[Any], reading: Reading) -> pd.DataFrame:
    names = [*filter(names_a_column, used), *reading.ignore, *column_names(reading.map, len(obs))]
    return obs.drop(columns=[key for name in names for key in keys_meant(obs, name)])


def cell_columns(source: Source, reading: Reading) -> tuple[list[str] | None, list[int] | None]:
    """``ignore`` may also name columns of ``obs``, which then describe nothing."""
    assert reading.cells is not None
    ignore = [name for name in reading.ignore if not keys_meant(reading.cells.obs, name)]
    if (genes := reading.cells.names) is None:
        return array_columns(source, replace(reading, ignore=ignore))
    places = positions_of(pd.DataFrame(columns=genes), reading.columns, ignore)
    if not places:
        raise InputError("No column is left. Name at least one that is not ignored.")
    names = [genes[place] for place in places] if len(places) <= MOST_NAMED else None
    return names, None if reading.columns is None and not ignore else places


def array_columns(source: Source, reading: Reading) -> tuple[list[str] | None, list[int] | None]:
    """The names of the columns to use and, unless those are all, their places."""
    width, wanted, ignore = source.shape[1], reading.columns, reading.ignore
    if source.column_names is not None:  # a table that is read in blocks has chosen already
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
        raise InputError("No column is left. Name at least one that is not ignored.")
    return [str(place) for place in places], places
