"""What reading takes and gives."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import InputError
from .._base.libraries import is_a
from .._base.notes import Note
from .._base.words import loosely
from ..data.columns.missing_marks import numbers_among


@dataclass(frozen=True)
class ReadOptions:
    """Settings for files that are ambiguous. None means: work it out from the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    array: str | None = None
    missing: tuple[str, ...] = ()
    label_columns: tuple[str, ...] | None = ()  # their spelling matters; None means every column
    # What a saved model knows of the table: the names of its measured columns, and its categories' levels
    names: tuple[str, ...] = ()
    levels: Mapping[str, Collection[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.separator is not None:
            separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator, self.separator)
            if len(separator) != 1 or separator in '"\r\n':
                raise InputError(f"--separator takes one character, 'tab' or 'space', not {separator!r}.")
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError(f"--skip-rows takes a count of 0 or more, not {self.skip_rows}.")
        object.__setattr__(self, "missing", tuple(word.strip() for word in self.missing or ()))

    @property
    def missing_words(self) -> tuple[str, ...]:
        """Marks that are numbers are left until the cells have their types, so that --out can keep them."""
        return tuple(word for word in self.missing if not numbers_among([word]))

    def is_label(self, key: Any) -> bool:
        return self.label_columns is None or loosely(key) in self._labels

    def levels_of(self, key: Any) -> Collection[str] | None:
        return self._levels.get(loosely(key))

    @functools.cached_property
    def _labels(self) -> set[str]:
        return set(map(loosely, self.label_columns or ()))

    @functools.cached_property
    def _levels(self) -> dict[str, Collection[str]]:
        return {loosely(name): levels for name, levels in self.levels.items()}


@dataclass(frozen=True)
class Table:
    """A file's contents: a DataFrame whose rows count from 1, an array, a sparse matrix or an AnnData."""

    path: str
    data: Any
    arrays: dict[str, Any] = field(default_factory=dict)
    decisions: list[Note] = field(default_factory=list)
    # For writing the table back unharmed: the cells that reading changed, and Parquet's own batches.
    as_written: dict[Any, Any] = field(default_factory=dict, repr=False)
    batches: Callable[[], Iterable[Any]] | None = field(default=None, repr=False)
    order_doubt: str | None = None  # why another program may have seen the rows in another order

    @functools.cached_property
    def frame(self) -> Any:
        """Where columns are looked up by name. An AnnData's are its obs, after the cells' names."""
        if not is_a(self.data, "anndata", "AnnData"):
            return self.data if hasattr(self.data, "columns") else None
        name = self.data.obs.index.name
        name = "obs_names" if name is None or name in self.data.obs else name
        return self.data.obs.reset_index(names=name, allow_duplicates=True)


@dataclass(frozen=True)
class LabelInput:
    """One label for each row of the data, in its order, missing where a row has none."""

    name: str
    column: Any
    values: Any
    decisions: list[Note] = field(default_factory=list)
