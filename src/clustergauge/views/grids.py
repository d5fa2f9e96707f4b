"""Tables of text, and how a value is written in a cell."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._base.words import number


@dataclass(frozen=True)
class Grid:
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    footnote: str = ""
    keys: tuple[int, ...] = ()  # for a table of clusters, each row's code


def grid_of(
    columns: dict[str, list[str]], words: Iterable[str], footnote: str = "", keys: Iterable[int] = ()
) -> Grid:
    """Columns that are empty throughout are dropped; those named in ``words`` align left."""
    kept = {
        heading: cells for heading, cells in columns.items() if any(cell not in ("", "–") for cell in cells)
    }
    rows = [list(row) for row in zip(*kept.values(), strict=True)]
    return Grid(list(kept), rows, [heading not in words for heading in kept], footnote, tuple(keys))


def cell(value: Any, form: Callable[[Any], str] = str) -> str:
    return "–" if value is None or (not isinstance(value, list | dict) and pd.isna(value)) else form(value)


def cells_of(table: pd.DataFrame, name: str, form: Callable[[Any], str]) -> list[str]:
    return [cell(value, form) for value in table[name]] if name in table else [""] * len(table)


def score_text(value: float) -> str:
    return f"{value:.3f}" if abs(value) < 10 else number(value)


def clipped(text: object, most: int) -> str:
    line = " ".join(str(text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
