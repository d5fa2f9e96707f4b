"""The columns that a name means, forgiving case and spacing."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.words import list_names


def find_column(frame: Any, name: Any) -> Any:
    """The key of the one column that `name` means."""
    found = _positions(frame.columns, name)
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {str(name)!r}. Give them different names.")
    return frame.columns[found[0]]


def keys_meant(frame: Any, name: Any) -> list[Any]:
    """The keys of the columns that `name` means, which may be none."""
    try:
        return list(frame.columns[_positions(frame.columns, name)])
    except InputError:
        return []


def positions_of(frame: pd.DataFrame, columns: Sequence[Any] | None, barred: Sequence[Any]) -> list[int]:
    """Where `columns`, by default all, stand, less those that are `barred`."""
    wanted = range(frame.shape[1]) if columns is None else all_positions(frame, columns)
    left_out = set(all_positions(frame, barred))
    return [at for at in wanted if at not in left_out]


def all_positions(frame: pd.DataFrame, names: Sequence[Any]) -> list[int]:
    names = [names] if isinstance(names, str) else names
    return list(dict.fromkeys(position for name in names for position in _positions(frame.columns, name)))


def _positions(keys: pd.Index, name: Any) -> list[int]:
    if name in keys:
        return np.atleast_1d(np.arange(len(keys))[keys.get_loc(name)]).tolist()
    spelt = [str(key) for key in keys]
    for spelling in (str, _loosely):
        if found := [at for at, text in enumerate(spelt) if spelling(text) == spelling(str(name))]:
            return found
    if found := [at for at, text in enumerate(spelt) if re.fullmatch(rf"{re.escape(str(name))}\.\d+", text)]:
        return found  # a vector that is spread over columns, as JSON's are
    close = difflib.get_close_matches(str(name), spelt)
    hint = f"Did you mean {list_names(close)}?" if close else f"The columns are {list_names(spelt, 20)}."
    raise InputError(f"There is no column {str(name)!r}. {hint}")


def _loosely(name: str) -> str:
    """macOS can hand over an accent apart from its letter."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()


def measured_places(measured: Any, name: Any, option: str) -> list[int]:
    """Where a name that was given to ``option`` stands among the measured columns."""
    try:
        return _positions(pd.Index(measured), name)
    except InputError as error:
        hint = str(error).removeprefix(f"There is no column {str(name)!r}. ")
        raise InputError(f"{option} names {str(name)!r}, which is not a measured column. {hint}") from None
