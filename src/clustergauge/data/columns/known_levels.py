"""Encode later values of a categorical column by the levels that the saved model knows."""

import contextlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.types import Array
from ..containers.schema import Column
from .categories import MISSING_LEVELS, normalised_level

_MOST_NEW = 200  # This many new levels get a code each. Rarer ones share one more code.
_OTHER_NEW = "(other new values)"
_MISSING = -1
_FLAGS = {"true": 1, "yes": 1, "y": 1, "t": 1, "false": 0, "no": 0, "n": 0, "f": 0}


class KnownLevels:
    """Matches a value to a level: as written, then ignoring case and spacing, and then as a number."""

    def __init__(self, column: Column) -> None:
        self.column, self.new_counts = column, Counter[str]()
        self._codes = dict[Any, int]()
        # Exports spell a flag in many ways.
        self._is_flag = {_flag_of(level) for level in column.levels} == {0, 1}
        for code, level in enumerate(column.levels):
            for key in self._keys_of(level):
                self._codes.setdefault(key, code)

    def learn(self, parts: Iterable[pd.Series]) -> None:
        """Count the unknown values and add them as levels. In an ordered column they count as missing."""
        names, counts = dict[Any, str](), Counter[Any]()
        for part in parts:
            codes, distinct = pd.factorize(part)
            for value, count in zip(distinct.tolist(), np.bincount(codes + 1)[1:].tolist(), strict=True):
                if self._code_of(value) is None:
                    names.setdefault(key := self._keys_of(value)[1], str(value))
                    counts[key] += count
        keys = sorted(counts, key=lambda key: (-counts[key], key))
        self.new_counts = Counter({names[key]: counts[key] for key in keys})
        if keys and self.column.kind != "ordered":
            self._codes |= {key: code for code, key in enumerate(keys[:_MOST_NEW], len(self.column.levels))}
            levels = [names[key] for key in keys[:_MOST_NEW]] + [_OTHER_NEW] * (len(keys) > _MOST_NEW)
            self.column = replace(self.column, kind="category", levels=(*self.column.levels, *levels))

    def codes(self, series: pd.Series) -> Array:
        codes, distinct = pd.factorize(series)
        unknown = _MISSING if self.column.kind == "ordered" else len(self.column.levels) - 1
        found = [unknown if code is None else code for code in map(self._code_of, distinct.tolist())]
        places = np.array([*found, _MISSING], np.float64)
        return np.where(places == _MISSING, np.nan, places)[codes]

    def _code_of(self, value: Any) -> int | None:
        code = next((self._codes[key] for key in self._keys_of(value) if key in self._codes), None)
        return _MISSING if code is None and normalised_level(value) in MISSING_LEVELS else code

    def _keys_of(self, value: Any) -> list[Any]:
        """Return a value's look-up keys: its text, its normalised text and, if it is numeric, its number."""
        keys: list[Any] = [("as written", str(value)), ("normalised", normalised_level(value))]
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            keys.append(("as a number", int(value) if isinstance(value, int) else float(value)))
        flag = _flag_of(value) if self._is_flag else None
        return keys if flag is None else [*keys, ("as a number", flag)]


def _flag_of(value: Any) -> int | None:
    return _FLAGS.get(normalised_level(value).casefold())
