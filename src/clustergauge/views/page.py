"""A page is a result laid out once for all media.

The terminal and the notebook show a page's summary, and the report shows the page at full length.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._base.notes import Note
from .blocks import Block, Blocks, Items, Medium, Painter, Plot, Plots, Size, Text

PLOT_SIZE = (5.6, 4.6)
BLANK_LINE = Text(" ", only="summary", style="blank")


@dataclass(frozen=True)
class Section:
    title: str  # shown in the report only
    blocks: Blocks
    summary_rank: int | None = 0  # a summary sorts its sections by this, and leaves out those with None
    anchor: str = ""
    is_scripted: bool = False  # whether it is of use only where scripts run


@dataclass(frozen=True)
class Page:
    title: str  # of the browser's tab
    header: Blocks
    sections: Sequence[Section]  # in the report's order
    tone: str = "clear"  # the verdict whose colour the page has
    decisions: Sequence[Note] = ()
    command: str = ""
    method: Blocks = ()  # how it was measured, which the report gives last
    plots: Mapping[str, Painter] = field(default_factory=dict)  # each kind of plot(), the default first
    overview: Sequence[Sequence[Painter]] = ()  # the rows of plots that plot() draws if no kind is given
    plot_size: Size = PLOT_SIZE  # of the default plot, and of each plot in the overview
    other_sizes: Mapping[str, Size] = field(default_factory=dict)  # of the kinds that need unusual room
    overview_kind: str | None = None  # a kind that also means the overview, unless it is drawn on one axes

    def summary(self) -> list[Block[Any]]:
        """Return the blocks that the terminal and the notebook show."""
        sections = [each for each in self.sections if each.summary_rank is not None]
        sections.sort(key=lambda each: each.summary_rank or 0)
        decided = notes(self.decisions, "Decided for you", style="folded")
        return shown(
            [*self.header, *(block for each in sections for block in each.blocks), decided], "summary"
        )


def shown(blocks: Blocks, medium: Medium = "report") -> list[Block[Any]]:
    return [block for block in blocks if block and block.content and block.only in (None, medium)]


def notes(found: Iterable[Note], title: str = "", **options: Any) -> Items:
    return Items([Text(note.marked) for note in found], title, **options)


def aside(text: str) -> Text:
    """Return small print for the report, such as how to read a table."""
    return Text(text, only="report", style="aside")


def rows_notice(has_rows: bool, what: str) -> Text:
    """Return the report's notice of whether it holds the user's rows. ``what`` names the parts it holds."""
    if has_rows:
        return aside(f"This page holds the {what}. To leave them out, write it with rows=False (--no-rows).")
    return aside("This page holds no row's id or text. A map still has a dot for each row.")


def plain_header(answer: str, findings: list[Note], space: str) -> Blocks:
    steps = notes(findings, style="numbered")
    return [Text(answer, style="answer"), steps, BLANK_LINE, Text(space, only="summary", style="aside")]


def one_plot(paint: Painter, alt: str, size: Size = (5.2, 4.3)) -> Plots:
    return Plots([Plot(paint, alt, size)], style="alone")


def short_and_full(make: Callable[..., Block[Any] | None], *arguments: Any, style: str = "") -> Blocks:
    """Return ``make(*arguments, False)`` for the summary, and ``make(*arguments, True)`` for the report."""
    short, full = make(*arguments, False), make(*arguments, True)
    return short and replace(short, only="summary"), full and replace(full, only="report", style=style)
