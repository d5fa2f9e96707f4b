"""Find, in later data, the columns that a saved model measures."""

import hashlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.types import Array
from ..._base.words import counted, list_names, normalised_name
from ..containers.principal_axes import Loadings
from ..containers.schema import Column
from ..dataset import Dataset
from .cells import to_values
from .choosing import refuse_infinity, stacked
from .known_levels import KnownLevels
from .lookup import IN_A_VECTOR, ColumnIndex, are_positions

_MOST_LISTED = 8  # the most candidate columns that a message lists


@dataclass(frozen=True)
class SavedColumns:
    names: tuple[str, ...] | None  # An array's names are its column numbers, or None if it is very wide.
    count: int
    among: int  # the number of the input's columns, measured or not
    are_named: bool  # false if the columns are known only by position
    representation: str | None  # the matrix of an AnnData
    constant: tuple[str, ...] = ()  # the columns that were left out because they never changed
    ignored: tuple[str, ...] = ()  # hashes of the names, since an ignored column must appear nowhere
    loadings: Loadings = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Dataset) -> "SavedColumns":
        names, table = dataset.given_names or dataset.columns, dataset.frame
        return cls(
            tuple(names) if names else None,
            dataset.source.shape[1],
            (dataset.unskipped if table is None else table).shape[1],
            dataset.given_names is not None,
            dataset.representation,
            tuple(map(str, dataset.constant)),
            tuple(sorted(map(_digest, dataset.ignored))),
            dataset.loadings,
        )

    @property
    def keys(self) -> Sequence[str]:
        """Return the columns' names, or their numbers if they have no names."""
        return self.names or list(map(str, range(self.count)))

    def ignored_among(self, keys: Sequence[Any]) -> list[Any]:
        digests = set(self.ignored)
        return [key for key in keys if _digest(key) in digests] if digests else []

    def are_matched_by_name(self, keys: Sequence[Any]) -> bool:
        """Return whether to match the later columns by name. If either side has no names, order is used."""
        spelt = set(map(str, keys))
        if spelt.issuperset(self.keys):
            return True
        if self.are_named:
            return not are_positions(keys)
        # Numbered columns that overlap the saved ones are matched by name, so a missing one is reported.
        return all(map(str.isdigit, spelt)) and not are_positions(keys) and not spelt.isdisjoint(self.keys)

    def places_in_array(self, width: int, decisions: list[Note]) -> list[int] | None:
        """Return the columns to use of a later array of this width, or None to use all."""
        places = list(map(int, self.names)) if self.names and not self.are_named else [width]
        if width == self.among and max(places) < width:
            return None if places == list(range(width)) else places
        if width != self.count:
            which = f": {list_names(self.keys)}" * self.are_named
            raise InputError(
                f"The data has {counted(width, 'column')}, and the model measures {self.count:,}{which}. "
                "Give the same columns as when it was saved."
            )
        if self.are_named:
            message = f"The data's columns have no names, so they were taken to be {list_names(self.keys)}."
            decisions.append(Note("columns_by_position", message))
        return None

    def places_among(self, names: Sequence[str]) -> list[int] | None:
        """Return each saved column's index in ``names``, or None if those are the saved names in order."""
        wanted, places = self.keys, defaultdict[str, list[int]](list)
        if list(names) == list(wanted):
            return None
        for place, name in enumerate(names):
            places[name].append(place)
        _refuse_missing([name for name in wanted if name not in places], [])
        counts = Counter(wanted)
        repeated = [name for name, count in counts.items() if count > 1 or len(places[name]) > 1]
        turns = {name: itertools.cycle(places[name]) for name in counts}
        found = [next(turns[name]) for name in wanted]
        # Columns that share a name can be told apart only if the order of all columns is unchanged.
        is_changed = found != sorted(found) or any(counts[name] != len(places[name]) for name in repeated)
        if repeated and is_changed:
            raise InputError(
                f"Several columns are named {list_names(repeated)}, and the columns are not in their saved "
                "order, so those cannot be told apart. Restore the order, or give each a name of its own and "
                "save again."
            )
        return found


def _digest(name: Any) -> str:
    return hashlib.sha256(normalised_name(name).encode(errors="replace")).hexdigest()[:16]


class TableReader:
    """Reads the saved columns from a later table, or from any part of it, as a matrix."""

    def __init__(self, names: Sequence[str], schema: Sequence[Column], table: Any) -> None:
        self.names, self._schema, index = names, schema, ColumnIndex(table.columns)
        found = [_origin_of(name, index) for name in names]
        # If both t and T were saved, a later column T matches only T, although case is usually ignored.
        claims, self._origins, lost = Counter(found), list[tuple[Any, Any]](), []
        for name, origin in zip(names, found, strict=True):
            if origin and (claims[origin] == 1 or str(origin[0]) == name):
                self._origins.append(origin)
            else:
                lost.append(part[1] if (part := IN_A_VECTOR.fullmatch(name)) and len(names) > 8 else name)
        self.keys = list(dict.fromkeys(key for key, _ in self._origins))
        is_used = table.columns.isin(self.keys)
        _refuse_missing(list(dict.fromkeys(lost)), list(table.columns[~is_used]))
        if len(twice := table.columns[table.columns.duplicated() & is_used]):
            raise InputError(f"Several columns are named {str(twice[0])!r}. Give them different names.")
        self.levels = {at: KnownLevels(each) for at, each in enumerate(schema) if each.kind != "number"}

    @property
    def schema(self) -> tuple[Column, ...]:
        """Return the saved schema, with the new levels that ``learn_levels`` found."""
        return tuple(self.levels[at].column if at in self.levels else c for at, c in enumerate(self._schema))

    def learn_levels(self, parts_of: Callable[[Any], Iterable[pd.Series]]) -> None:
        for at, levels in self.levels.items():
            levels.learn(parts_of(self._origins[at][0]))

    def values(self, frame: pd.DataFrame) -> Array:
        vectors = sorted((origin for origin in self._origins if origin[1] is not None), key=lambda o: o[1])
        widths = {key: place + 1 for key, place in vectors}
        held = {key: _vectors(frame[key], width) for key, width in widths.items()}
        columns = []
        for at, (key, place) in enumerate(self._origins):
            if at in self.levels:
                columns.append(self.levels[at].codes(frame[key]))
            else:
                columns.append(_numbers(frame[key]) if place is None else held[key][:, place])
        matrix = stacked(columns)
        refuse_infinity(matrix, self.names, frame.index, is_needed=True)
        return matrix


def _origin_of(name: str, index: ColumnIndex) -> tuple[Any, Any] | None:
    """Find a saved column in a later table. Return its key and its index in a vector cell, or else None."""
    keys = [index.keys[place] for place in index.find(name)[:_MOST_LISTED]]
    if keys and (found := IN_A_VECTOR.fullmatch(str(keys[0]))) and found[1] == name:
        keys = []  # The model measures one number, but the table has a vector of that name.
    if len(set(keys)) > 1:
        raise InputError(f"The columns {list_names(keys)} could each be {name!r}. Rename all but one.")
    if keys:
        return keys[0], None
    part = IN_A_VECTOR.fullmatch(name)
    keys = [index.keys[place] for place in index.find(part[1])[:_MOST_LISTED]] if part else []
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
            f"model measures {width:,}. Compute the vectors as you did for the saved model."
        )
    return values
