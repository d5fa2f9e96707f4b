"""What to tell a user about the columns that are measured as categories."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..._base.notes import Note
from ..._base.words import list_names
from ..containers.schema import Column
from .categories import look_like_amounts
from .cells import is_categorical


def category_notes(frame: pd.DataFrame, columns: dict[int, Column], stored: dict[Any, str]) -> Iterator[Note]:
    """`columns` are by position, and `stored` has the kinds that a file gave."""
    keys = frame.columns
    if respelt := [keys[at] for at, column in columns.items() if column.spellings]:
        yield Note(
            "category_spellings",
            f"Took values of {list_names(respelt)} that differ only in case, width, spacing or a full stop "
            "as one category. Rename any that are meant to differ.",
        )
    unordered = (at for at, column in columns.items() if column.kind != "ordered")
    if ordered := [keys[at] for at in unordered if stored.get(keys[at]) == "ordered"]:
        yield Note(
            "category_order",
            f"Took all levels of {list_names(ordered)} as equally far apart, since their order cannot be "
            "read from the file. To use the order, save the levels' places as plain numbers.",
        )
    undeclared = (at for at in columns if keys[at] not in stored and not is_categorical(frame.iloc[:, at]))
    if amounts := [keys[at] for at in undeclared if look_like_amounts(columns[at].levels)]:
        yield Note(
            "numbers_as_categories",
            f"Took {list_names(amounts)} as categories with no order, though most values look like numbers. "
            "To measure amounts, write plain numbers, and make any word a gap (--missing WORD).",
        )
