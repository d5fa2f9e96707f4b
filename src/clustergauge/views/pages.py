"""A result as a page of sections, which the terminal, the notebook and the report each lay out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._base.notes import Note
from .grids import Grid


@dataclass(frozen=True)
class Section:
    title: str
    grid: Grid | None = None
    aside: str = ""  # how to read it; the report alone has room
    figures: str = ""  # which of the result's go with it in the report
    cards: Sequence[dict[str, Any]] = ()  # a heading, and a record such as a cluster's


@dataclass(frozen=True)
class Page:
    headline: str
    tone: str  # a verdict, for its colour
    answer: str
    points: Sequence[Note]
    space: str
    sections: Sequence[Section]
    decisions: Sequence[Note]
    command: str
    prose: Sequence[str] = ()
