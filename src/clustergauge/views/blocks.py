"""The parts that a page is made of. Any text may quote a ``RowValue``, unless it is clipped afterwards."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from .._base.types import Array

Medium = Literal["summary", "report"]
Painter = Callable[[Any], None]  # draws on the Matplotlib axes that it is given
Size = tuple[float, float]  # in inches
_Content = TypeVar("_Content")


@dataclass(frozen=True)
class Block(Generic[_Content]):
    """A part of a page. A block with no content is not shown."""

    content: _Content
    only: Medium | None = field(default=None, kw_only=True)  # None shows the block in both
    style: str = field(default="", kw_only=True)  # a class in report.css


Blocks = Sequence[Block[Any] | None]


class Heading(Block[str]):
    """The page's headline, or a heading within a section or a card."""


@dataclass(frozen=True)
class Text(Block[str]):
    """A paragraph or list item. The style "answer" colours all of it, and "verdict" colours only its lead."""

    lead: str = ""  # bold words before the content
    remark: str = ""  # faint words after it


@dataclass(frozen=True)
class Items(Block[Sequence[Text]]):
    """A list. The style "numbered" numbers it, and with "folded" a browser shows only its title at first."""

    title: str = ""


@dataclass(frozen=True)
class Table(Block[list[list[str]]]):
    headings: list[str]
    column_styles: list[str]  # "number" aligns right, "words" aligns left, and further classes may follow
    footnote: str = ""
    marks: Sequence[tuple[int, str]] = ()  # each row's cluster code and colour, which link it to the map


class Counts(Block[Mapping[str, int]]):
    """The number of clusters with each status."""


@dataclass(frozen=True)
class _ForReport(Block[_Content]):
    only: Medium | None = field(default="report", kw_only=True)


class Keywords(_ForReport[Sequence[str]]):
    """Words that are shown as tags."""


@dataclass(frozen=True)
class Card(Block[Blocks]):
    title: str
    remark: str
    badge: str = ""  # a status
    mark: tuple[int, str] | None = None  # the cluster's code and colour


class Cards(_ForReport[Sequence[Card]]):
    """A grid of cards."""


class Plot(NamedTuple):
    paint: Painter
    alt: str  # what it shows, for a reader who cannot see it
    size: Size


class Plots(_ForReport[Sequence[Plot]]):
    """Plots side by side. Each is an image of its own, so that they can stack."""


@dataclass(frozen=True)
class InteractiveMap(_ForReport[Plot]):
    """A map whose rows the reader can point at. A page has at most one."""

    points: Callable[[], Array]  # returns the plot's points, whose layout is slow and which no summary needs
    rows: Callable[[], dict[str, Any]]  # returns what report.js knows of those points
    hint: str
