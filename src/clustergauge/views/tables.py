"""How tables are put together, and how values are written in their cells."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from .._base.words import number
from ..metrics.registry import SCORES
from .blocks import Table


def table_of(
    columns: dict[str, list[str]], words: Iterable[str], footnote: str = "", styles: Mapping[str, str] = {}
) -> Table:
    """Return a table without its empty columns. Those in ``words`` align left; ``styles`` adds classes."""
    kept = {heading: cells for heading, cells in columns.items() if set(cells) - {"", "–"}}
    classes = [f"{'words' if each in words else 'number'} {styles.get(each, '')}".strip() for each in kept]
    return Table([list(row) for row in zip(*kept.values(), strict=True)], list(kept), classes, footnote)


def cell(value: Any, form: Callable[[Any], str] = str) -> str:
    return "–" if value is None or (not isinstance(value, list | dict) and pd.isna(value)) else form(value)


def cells_of(table: pd.DataFrame, name: str, form: Callable[[Any], str]) -> list[str]:
    return [cell(value, form) for value in table[name]] if name in table else [""] * len(table)


def row_heading(names: pd.Index) -> str:
    """Return the heading of a column of rows' names."""
    return "Row" if names.name is None or names.name == "row" else "Id"


def with_counting(footnote: str, ids: pd.Index, every_row: pd.Index) -> str:
    """Add to a footnote where the rows' numbers start, if the listed ``ids`` are only such numbers."""
    if ids.name is None and isinstance(every_row, pd.RangeIndex):
        return f"{footnote} Rows are counted from {every_row.start}.".strip()
    return footnote


def score_text(value: float) -> str:
    return f"{value:.3f}" if abs(value) < 10 else number(value)


def form_of(name: str) -> Callable[[float], str]:
    """Return the function that writes a score. One in the data's own units may be far below 0.001."""
    return number if name in SCORES and SCORES[name].in_square_units else score_text
