"""Find columns by name, ignoring case and spacing if there is no exact match."""

import difflib
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.words import list_names, normalised_name

IN_A_VECTOR = re.compile(r"(.*)\.(\d+)", re.DOTALL)  # the name of one value of a vector, such as emb.7


class ColumnIndex:
    """An index of column names, in which each look-up takes constant time."""

    def __init__(self, keys: Iterable[Any]) -> None:
        self.keys = keys if isinstance(keys, pd.Index) else pd.Index(list(keys), tupleize_cols=False)

    def find(self, name: Any) -> list[int]:
        """Return the positions of the columns that ``name`` matches, which may be none."""
        if name in self.keys:
            found = self.keys.get_loc(name)
            return [found] if isinstance(found, int) else np.ravel(np.arange(len(self.keys))[found]).tolist()
        as_text, loose, vectors = self._by_spelling
        return as_text.get(str(name)) or loose.get(normalised_name(name)) or vectors.get(str(name), [])

    def require(self, name: Any, problem: str = "") -> list[int]:
        if found := self.find(name):
            return found
        spelt = list(map(str, self.keys))
        close = difflib.get_close_matches(str(name), spelt)
        hint = f"Did you mean {list_names(close)}?" if close else f"The columns are {list_names(spelt, 20)}."
        raise InputError(f"{problem or f'There is no column {str(name)!r}'}. {hint}")

    @functools.cached_property
    def _by_spelling(self) -> list[dict[str, list[int]]]:
        """Index the columns by text, by normalised text, and by vector name (emb for emb.0, emb.1, ...)."""
        as_text, loose, vectors = (defaultdict[str, list[int]](list) for _ in range(3))
        for position, text in enumerate(map(str, self.keys)):
            as_text[text].append(position)
            loose[normalised_name(text)].append(position)
            if part := IN_A_VECTOR.fullmatch(text):
                vectors[part[1]].append(position)
        return [as_text, loose, vectors]


def find_column(frame: Any, name: Any) -> Any:
    """Return the key of the one column that ``name`` matches."""
    found = ColumnIndex(frame.columns).require(name)
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {str(name)!r}. Give them different names.")
    return frame.columns[found[0]]


def keys_meant(frame: Any, *names: Any) -> list[Any]:
    """Return the keys of the columns that the names match, which may be none."""
    index = ColumnIndex(frame.columns)
    return list(frame.columns[[position for name in names for position in index.find(name)]])


def positions_of(frame: pd.DataFrame, columns: Sequence[Any] | None, barred: Sequence[Any]) -> list[int]:
    """Return the positions of ``columns``, or of all columns if that is None, except ``barred``."""
    wanted = range(frame.shape[1]) if columns is None else all_positions(frame, columns)
    left_out = set(all_positions(frame, barred))
    return [at for at in wanted if at not in left_out]


def all_positions(frame: pd.DataFrame, names: Sequence[Any]) -> list[int]:
    names, index = [names] if isinstance(names, str) else names, ColumnIndex(frame.columns)
    return list(dict.fromkeys(position for name in names for position in index.require(name)))


def are_positions(keys: Iterable[Any]) -> bool:
    """Return whether the keys are 0, 1, 2 and so on, as in a table with no header."""
    return all(str(key) == str(position) for position, key in enumerate(keys))


def measured_places(measured: Any, name: Any, option: str) -> list[int]:
    """Return the positions, among the measured columns, of a name that was given to ``option``."""
    return ColumnIndex(measured).require(
        name, f"{option} names {str(name)!r}, which is not a measured column"
    )
