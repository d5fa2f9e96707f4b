"""Finding, in later data, the columns that were measured at first."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.notes import Note
from .._base.types import Array
from .._base.words import counted, list_names
from .cells import to_values
from .column_lookup import keys_meant
from .columns import stacked
from .dataset import Dataset
from .known_levels import KnownLevels
from .schema import Column

_IN_A_VECTOR = re.compile(r"(.*)\.(\d+)", re.DOTALL)


@dataclass(frozen=True)
class SavedColumns:
    names: tuple[str, ...] | None  # an array's are its columns' numbers; None where those are legion
    count: int
    among: int  # the columns of the input, measured or not
    are_named: bool  # whether they came from a table or from genes
    representation: str | None  # the matrix of an AnnData

    @classmethod
    def of(cls, dataset: Dataset) -> "SavedColumns":
        names, count, table = dataset.columns, dataset.source.shape[1], dataset.frame
        are_genes = dataset.representation == "X"
        if are_genes and names is None:
            genes = (each.names for each in dataset.beside.features if each.are_genes)
            names = next((list(each) for each in genes if len(each) == count), None)
        is_table = table is not None or dataset.unskipped.column_names is not None
        return cls(
            names and tuple(names),  # type: ignore[arg-type]
            count,
            (dataset.unskipped if table is None else table).shape[1],
            names is not None and (is_table or are_genes),
            dataset.representation,
        )

    @property
    def are_numbered(self) -> bool:
        return self.names is None or all(map(str.isdigit, self.names))

    def places_in_array(self, width: int, decisions: list[Note]) -> list[int] | None:
        """None for all of its columns."""
        places = list(map(int, self.names)) if self.names and self.are_numbered else [width]
        if width == self.among and max(places) < width:
            return None if places == list(range(width)) else places
        if width != self.count:
            which = "" if self.are_numbered else f": {list_names(self.names or ())}"
            raise InputError(
                f"The data has {counted(width, 'column')}, and the model measures {self.count:,}{which}. "
                "Give the same columns as when it was saved."
            )
        if not self.are_numbered:
            message = (
                f"The data's columns have no names, so they were taken to be {list_names(self.names or ())}."
            )
            decisions.append(Note("columns_by_position", message))
        return None

    def places_among(self, names: Sequence[str]) -> list[int] | None:
        """Of genes, or the like, whose names must match exactly."""
        wanted = list(self.names or ())
        if list(names) == wanted:
            return None
        places = {name: place for place, name in enumerate(names)}
        _refuse_missing([name for name in wanted if name not in places], [])
        return [places[name] for name in wanted]


class TableReader:
    """From a table, or any part of it, to the matrix of the saved columns."""

    def __init__(self, names: Sequence[str], schema: Sequence[Column], table: Any) -> None:
        self.names, self._schema = names, schema
        self._origins = [_origin_of(name, table) for name in names]
        lost = (name for name, origin in zip(names, self._origins, strict=True) if origin is None)
        self.keys = list(dict.fromkeys(origin[0] for origin in self._origins if origin))
        stems = (
            found[1] if (found := _IN_A_VECTOR.fullmatch(name)) and len(names) > 8 else name for name in lost
        )
        _refuse_missing(list(dict.fromkeys(stems)), [key for key in table.columns if key not in self.keys])
        if twice := [key for key in table.columns[table.columns.duplicated()] if key in self.keys]:
            raise InputError(f"Several columns are named {str(twice[0])!r}. Give them different names.")
        self.levels = {at: KnownLevels(each) for at, each in enumerate(schema) if each.kind != "number"}

    @property
    def schema(self) -> tuple[Column, ...]:
        """With the new levels."""
        return tuple(
            self.levels[at].column if at in self.levels else each for at, each in enumerate(self._schema)
        )

    def learn_levels(self, parts_of: Callable[[Any], Iterable[pd.Series]]) -> None:
        for at, levels in self.levels.items():
            levels.learn(parts_of(self._key_at(at)))

    def _key_at(self, at: int) -> Any:
        return (self._origins[at] or (None,))[0]

    def values(self, frame: pd.DataFrame) -> Array:
        vectors = [origin for origin in self._origins if origin and origin[1] is not None]
        widths = {key: place + 1 for key, place in sorted(vectors, key=lambda origin: origin[1] or 0)}
        held = {key: _vectors(frame[key], width or 0) for key, width in widths.items()}
        columns = []
        for at, (key, place) in enumerate(filter(None, self._origins)):
            if at in self.levels:
                columns.append(self.levels[at].codes(frame[key]))
            else:
                columns.append(_numbers(frame[key]) if place is None else held[key][:, place])
        matrix = stacked(columns)
        if (infinite := np.isinf(matrix)).any():
            row, column = divmod(int(infinite.argmax()), len(self.names))
            raise InputError(
                f"Column {self.names[column]!r} is infinite in row {frame.index[row]}. Correct or empty it."
            )
        return matrix


def _origin_of(name: str, table: Any) -> tuple[Any, Any] | None:
    """The key of its column and, if that holds vectors, its place in them."""
    keys = keys_meant(table, name)
    if keys and (found := _IN_A_VECTOR.fullmatch(str(keys[0]))) and found[1] == name:
        keys = []  # one number, where the table has a vector of that name
    if len(set(keys)) > 1:
        raise InputError(f"The columns {list_names(keys)} could each be {name!r}. Rename all but one.")
    if keys:
        return keys[0], None
    part = _IN_A_VECTOR.fullmatch(name)
    keys = keys_meant(table, part[1]) if part else []
    return (keys[0], int(part[2])) if part and len(keys) == 1 and str(keys[0]) != f"{part[1]}.0" else None


def _refuse_missing(names: list[str], spare: list[Any]) -> None:
    if names:
        others = f" Its other columns are {list_names(spare, 12)}." if spare else ""
        them = "them" if names[1:] else "it"
        raise InputError(
            f"The data has no column {list_names(names)}, which the model measures. Add or rename "
            f"{them}.{others}"
        )


def _numbers(series: pd.Series) -> Array:
    values = to_values(series, is_needed=True)
    if values.ndim > 1:
        raise InputError(f"Column {str(series.name)!r} holds lists, where the model measures one number.")
    return values


def _vectors(series: pd.Series, width: int) -> Array:
    if series.isna().all():
        return np.full((len(series), width), np.nan)
    values = to_values(series, is_needed=True).reshape(len(series), -1)
    if values.shape[1] != width:
        raise InputError(
            f"Column {str(series.name)!r} holds {counted(values.shape[1], 'number')} in each row, and the "
            f"model measures {width:,}. Make them as they were made when it was saved."
        )
    return values
