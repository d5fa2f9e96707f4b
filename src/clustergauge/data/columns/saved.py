"""Finding, in later data, the columns that were measured at first."""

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
from ..._base.words import counted, list_names, loosely
from ..containers.principal_axes import Loadings
from ..containers.schema import Column
from ..dataset import Dataset
from .cells import to_values
from .choosing import stacked
from .known_levels import KnownLevels
from .lookup import IN_A_VECTOR, ColumnIndex, are_positions

_MOST_LISTED = 8  # columns in a message


@dataclass(frozen=True)
class SavedColumns:
    names: tuple[str, ...] | None  # an array's are its columns' numbers; None where those are legion
    count: int
    among: int  # the columns of the input, measured or not
    are_named: bool  # or else they have only their places
    representation: str | None  # the matrix of an AnnData
    constant: tuple[str, ...] = ()  # the columns that were left out because they never changed
    ignored: tuple[str, ...] = ()  # a digest of each name, since an ignored column is to appear nowhere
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
        """The names, or else the numbers."""
        return self.names or list(map(str, range(self.count)))

    def ignored_among(self, keys: Sequence[Any]) -> list[Any]:
        digests = set(self.ignored)
        return [key for key in keys if _digest(key) in digests] if digests else []

    def are_matched_by_name(self, keys: Sequence[Any]) -> bool:
        """Whether to find these among later columns by name. If either side has none, order must do."""
        spelt = set(map(str, keys))
        if spelt.issuperset(self.keys):
            return True
        if self.are_named:
            return not are_positions(keys)
        # Numbers that are only some of the saved ones are names too, and a column is then missing.
        return all(map(str.isdigit, spelt)) and not are_positions(keys) and not spelt.isdisjoint(self.keys)

    def places_in_array(self, width: int, decisions: list[Note]) -> list[int] | None:
        """None for all of its columns."""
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
            message = (
                f"The data's columns have no names, so they were taken to be {list_names(self.names or ())}."
            )
            decisions.append(Note("columns_by_position", message))
        return None

    def places_among(self, names: Sequence[str]) -> list[int] | None:
        """Of genes, or the like, whose names must match exactly. None for all, in their order."""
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
        # Columns of one name can be told apart only by their order, so all must have kept theirs.
        if repeated and (
            found != sorted(found) or any(counts[name] != len(places[name]) for name in repeated)
        ):
            raise InputError(
                f"Several columns are named {list_names(repeated)}, and the columns are not in their saved "
                "order, so those cannot be told apart. Restore the order, or give each a name of its own and "
                "save again."
            )
        return found


def _digest(name: Any) -> str:
    return hashlib.sha256(loosely(name).encode(errors="replace")).hexdigest()[:16]


class TableReader:
    """From a table, or any part of it, to the matrix of the saved columns."""

    def __init__(self, names: Sequence[str], schema: Sequence[Column], table: Any) -> None:
        self.names, self._schema, index = names, schema, ColumnIndex(table.columns)
        found = [_origin_of(name, index) for name in names]
        # If both t and T were saved, a column T is not also t in another case.
        claims = Counter(found)
        self._origins = [
            origin if origin and (claims[origin] == 1 or str(origin[0]) == name) else None
            for name, origin in zip(names, found, strict=True)
        ]
        lost = (name for name, origin in zip(names, self._origins, strict=True) if origin is None)
        self.keys = list(dict.fromkeys(origin[0] for origin in self._origins if origin))
        stems = (
            part[1] if (part := IN_A_VECTOR.fullmatch(name)) and len(names) > 8 else name for name in lost
        )
        is_used = table.columns.isin(self.keys)
        _refuse_missing(list(dict.fromkeys(stems)), list(table.columns[~is_used]))
        if len(twice := table.columns[table.columns.duplicated() & is_used]):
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


def _origin_of(name: str, index: ColumnIndex) -> tuple[Any, Any] | None:
    """The key of its column and, if that holds vectors, its place in them."""
    keys = [index.keys[place] for place in index.find(name)[:_MOST_LISTED]]
    if keys and (found := IN_A_VECTOR.fullmatch(str(keys[0]))) and found[1] == name:
        keys = []  # one number, where the table has a vector of that name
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
            f"model measures {width:,}. Make them as they were made when it was saved."
        )
    return values
