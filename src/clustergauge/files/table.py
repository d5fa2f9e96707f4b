"""The options for reading a file, and the records that reading returns."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import InputError
from .._base.libraries import is_a
from .._base.notes import Note
from .._base.words import normalised_name
from ..data.columns.missing_marks import numbers_among


@dataclass(frozen=True)
class ReadOptions:
    """Settings for files that are ambiguous. A setting of None is inferred from the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    array: str | None = None
    missing: tuple[str, ...] = ()
    label_columns: tuple[str, ...] | None = ()  # These keep their spelling. None means all columns.
    # A saved model supplies the names of its measured columns, and the levels of its categories.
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
        """Return the non-numeric values of ``missing``. Numeric ones apply later, so --out keeps them."""
        return tuple(word for word in self.missing if not numbers_among([word]))

    def for_other_file(self) -> "ReadOptions":
        """Return the options that also apply to a file of labels or texts. The rest are for the data."""
        return ReadOptions(decimal=self.decimal, encoding=self.encoding, missing=self.missing)

    def is_label(self, key: Any) -> bool:
        return self.label_columns is None or normalised_name(key) in self._labels

    def levels_of(self, key: Any) -> Collection[str] | None:
        return self._levels.get(normalised_name(key))

    @functools.cached_property
    def _labels(self) -> set[str]:
        return set(map(normalised_name, self.label_columns or ()))

    @functools.cached_property
    def _levels(self) -> dict[str, Collection[str]]:
        return {normalised_name(name): levels for name, levels in self.levels.items()}


@dataclass(frozen=True)
class Table:
    """A file's contents: a DataFrame whose rows count from 1, an array, a sparse matrix or an AnnData."""

    path: str
    data: Any
    arrays: dict[str, Any] = field(default_factory=dict)
    decisions: list[Note] = field(default_factory=list)
    # --out writes these in place of the data: the columns that reading changed, or a Parquet file's rows.
    as_written: dict[Any, Any] = field(default_factory=dict, repr=False)
    batches: Callable[[], Iterable[Any]] | None = field(default=None, repr=False)
    order_doubt: str | None = None  # why another program may have seen the rows in another order
    ids: Any = None  # the Series that names the rows, if they are not only numbered

    @functools.cached_property
    def frame(self) -> Any:
        """Return the table of named columns, if any. For an AnnData that is obs, with the cells' names."""
        if not is_a(self.data, "anndata", "AnnData"):
            return self.data if hasattr(self.data, "columns") else None
        name = self.data.obs.index.name
        name = "obs_names" if name is None or name in self.data.obs else name
        return self.data.obs.reset_index(names=name, allow_duplicates=True)

    @property
    def keyed(self) -> Any:
        """Return the table in which another file's ids are sought, if there is one."""
        return self.ids.to_frame() if self.frame is None and self.ids is not None else self.frame

    def match_by_position(self, key: str | None, notes: list[Note]) -> None:
        """Allow another file's rows to be matched by position. Raise if this table's order is in doubt."""
        if self.order_doubt:
            raise unknown_order(f"in the data's folder {self.order_doubt}")
        if key is not None:
            notes.append(Note("labels_by_position", "It has no key column, so it is matched by position."))


def unknown_order(cause: str) -> InputError:
    return InputError(
        f"its rows would be matched to the data's by position, but {cause}. Keep its values in the data, "
        "or give both a column of ids and name that with --key."
    )


@dataclass(frozen=True)
class LabelInput:
    """One label for each row of the data, in its order, missing where a row has none."""

    name: str
    column: Any
    values: Any
    decisions: list[Note] = field(default_factory=list)
