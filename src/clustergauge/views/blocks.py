"""The parts that a page is made of. Any text may quote a ``RowValue``, unless it is clipped afterwards."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar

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
    link: str = ""  # the anchor of the section where the reader can act on it


@dataclass(frozen=True)
class Items(Block[Sequence[Text]]):
    """A list. The style "numbered" numbers it, and with "folded" a browser shows only its title at first."""

    title: str = ""


class Mark(NamedTuple):
    """What ties a line or a card to its cluster on the map."""

    code: int
    light: str  # its colour on a light page
    dark: str
    name: str | None  # the user's name for it, or None where that is not to be shown


@dataclass(frozen=True)
class Table(Block[list[list[str]]]):
    headings: list[str]
    column_styles: list[str]  # "number" aligns right, "words" aligns left, and further classes may follow
    footnote: str = ""
    marks: Sequence[Mark] = ()  # one for each row
    is_searched: bool = False  # whether the report's search hides the rows that do not match
    is_matrix: bool = False  # whether it is read down its columns too, so that a phone must keep them in line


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
    mark: Mark | None = None
    words: str = ""  # after the title, where the reader can put a name instead


class Cards(_ForReport[Sequence[Card]]):
    """A grid of cards."""


class Plot(NamedTuple):
    paint: Painter
    alt: str  # what it shows, for a reader who cannot see it
    size: Size


class Plots(_ForReport[Sequence[Plot]]):
    """Plots side by side. Each is an image of its own, so that they can stack. A terminal leaves them out."""


class Columns(_ForReport[Sequence[Blocks]]):
    """Columns side by side, which stack on a phone."""


class Share(NamedTuple):
    label: str
    words: str
    share: float
    mark: Mark | None
    remark: str = ""


class Shares(_ForReport[Sequence[Share]]):
    """A bar for each of a few clusters or families."""


class Branch(NamedTuple):
    """A cluster in the tree beside the map, or a family if it has members."""

    label: str
    words: str
    size: str
    status: str = ""
    mark: Mark | None = None
    members: Sequence["Branch"] = ()
    number: int = -1  # a family's place in the script's list


@dataclass(frozen=True)
class Desk(Block[Plot]):
    """A map to search and zoom, with a tree beside it. A page has at most one. A notebook shows its plot."""

    # These are slow, and no summary needs them.
    tree: Callable[[], Sequence[Branch]]
    data: Callable[[], dict[str, Any]]  # what the report's script knows of the clusters and rows


class Downloads(_ForReport[bool]):
    """The buttons that save the reader's decisions."""
