"""Labels for new clusters, in the style of the given ones."""

import itertools
from collections.abc import Iterable
from typing import Any

import pandas as pd

from ..._base.types import Array
from ..containers.arrays import EXACT_FLOATS
from .titles import key_of


class FreshLabels:
    """Hands out unused labels: the next free numbers, or among names, the parent's name with a number."""

    def __init__(self, given: Array, reserved: Iterable[Any]) -> None:
        self._is_numbered = given.dtype.kind in "iufb"
        self.are_numbers = self._is_numbered and given.max(initial=0) < EXACT_FLOATS / 2
        names: list[Any] = (given + 0).tolist() if self.are_numbers else pd.Index(given).tolist()
        self.given = [name.decode(errors="replace") if isinstance(name, bytes) else name for name in names]
        self._taken = {*map(key_of, [*self.given, *reserved])}
        self._numbers = itertools.count(int(max([-1, *names])) + 1 if self.are_numbers else 0)

    def child_of(self, code: int) -> Any:
        """Return a label for rows that leave the given cluster with this code, or the noise at -1."""
        stem = "noise" if code < 0 else self.given[code]
        options = self._numbers if self._is_numbered else (f"{stem}_{n}" for n in itertools.count(2))
        name = next(each for each in options if key_of(each) not in self._taken)
        self._taken.add(key_of(name))
        return name
