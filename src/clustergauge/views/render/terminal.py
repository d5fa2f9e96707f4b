"""A page's summary as text for a terminal."""

import io
import sys
from collections.abc import Iterator
from typing import Any

import rich.table
from rich import box
from rich.console import Console, Group, RenderableType

from ..blocks import Block, Counts, Heading, Items, Table, Text
from ..page import Page
from ..text import plain, within

_TONES = {"clear": "bold green", "weak": "bold yellow", "none": "bold blue"}


def summary(page: Page) -> RenderableType:
    return Group(*(line for block in page.summary() for line in _lines(block, _TONES[page.tone])))


def as_text(page: Page) -> str:
    console = Console(file=(buffer := io.StringIO()), width=100, color_system=None, force_jupyter=False)
    console.print(summary(page))
    text = "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())
    return within(text, getattr(sys.stdout, "encoding", None))


def _lines(block: Block[Any], tone: str) -> Iterator[RenderableType]:
    match block:
        case Heading():
            yield plain(block.content, "bold")
        case Text():
            line = plain(
                " ".join(filter(None, [block.lead, block.content, block.remark])),
                tone * (block.style == "answer"),
            )
            line.stylize(tone if block.style == "verdict" else "bold", 0, len(plain(block.lead)))
            yield line
        case Counts():
            counts = ", ".join(f"{count:,} {status}" for status, count in block.content.items())
            yield from _lines(Text(counts, "Status:"), tone)
        case Items():
            yield from ("", plain(block.title, "bold")) if block.title else ()
            grid = rich.table.Table.grid(padding=(0, 1))
            grid.add_column(overflow="fold")
            grid.add_column(overflow="fold")
            for place, item in enumerate(block.content, 1):
                bullet = f"{place}." if block.style == "numbered" else item.lead or "-"
                grid.add_row(plain(bullet), plain(f"{item.content} {item.remark}".rstrip()))
            yield grid
        case Table():
            table = rich.table.Table(
                box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
            )
            for heading, style in zip(block.headings, block.column_styles, strict=True):
                table.add_column(
                    plain(heading), justify="right" if "number" in style else "left", overflow="fold"
                )
            for row in block.content:
                table.add_row(*map(plain, row))
            yield from ("", table)
            yield from [plain(block.footnote, "dim")] if block.footnote else ()
