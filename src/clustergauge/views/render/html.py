"""A page as HTML: in full as a report, or its summary for a notebook."""

import base64
import functools
import hashlib
import json
import os
import re
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup, escape

from ... import __version__
from ..._base.atomic import atomic_path
from ..._base.row_values import with_row_values, without_row_values
from ..._base.words import percent
from ..blocks import Desk, Plot, Table
from ..page import Page, notes, shown
from ..text import escaped_json, inert

_SCRIPTS = ("common", "tables", "model", "map", "names", "panel", "decisions", "main")
# A table that needs more characters than these puts each row's cells under one another: on a phone, on paper.
_PHONE_WIDTH, _PAPER_WIDTH = 42, 125
_CELL_PADDING, _LONGEST_WORD, _LONG_WIDTH = 1.5, 18, 24  # in characters

_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc\u200c\u200d"
# A run goes on through commas, numbers and names such as iPhone, but not through our own words or brackets.
_WITHIN_A_RUN = r"(?:[ ,.!?'\"/\d-]|\b(?=[a-z]*[A-Z])[A-Za-z]+\b)*+"
_RUN = re.compile(f"([{_RIGHT_TO_LEFT}]++(?:{_WITHIN_A_RUN}[{_RIGHT_TO_LEFT}]++)*+…?)")


def for_notebook(page: Page) -> str:
    return with_row_values(_templates().get_template("notebook.html").render(page=page))


def write_report(page: Page, path: str | os.PathLike[str], has_rows: bool) -> None:
    folder = resources.files(__package__).joinpath("templates/script")
    script = "\n".join(folder.joinpath(f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    sections = [each for each in page.sections if shown(each.blocks)]
    blocks = [block for each in sections for block in shown(each.blocks)]
    values = {
        "sections": sections,
        "data": next((block.data() for block in blocks if isinstance(block, Desk)), None),
        "is_searched": any(isinstance(each, Desk) or getattr(each, "is_searched", False) for each in blocks),
        "script": script,
        # The report names its script by this hash, so a browser runs no other, whatever the texts hold.
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    marked = _templates().get_template("report.html").render(values, page=page, version=__version__)
    with atomic_path(path) as temporary:
        text = with_row_values(marked) if has_rows else without_row_values(marked)
        temporary.write_text(text, "utf-8", errors="replace")


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"shown": shown, "notes": notes, "image": _image, "classes": _classes}
    environment.filters |= {"isolated": _isolated, "percent": percent, "as_json": _as_json}
    return environment


def _as_text(value: Any) -> Any:
    """Escape the control characters of every value in a template, except in the markup of our macros."""
    return value if hasattr(value, "__html__") else inert(str(value))


def _isolated(text: str) -> Markup:
    """Set each right-to-left phrase of a sentence apart, so that it reorders none of the words around it."""
    parts = enumerate(map(escape, _RUN.split(inert(text))))
    return Markup().join(Markup("<bdi>{}</bdi>").format(part) if place % 2 else part for place, part in parts)


def _as_json(data: dict[str, Any]) -> Markup:
    return Markup(escaped_json(json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))))


def _classes(table: Table) -> tuple[str, list[str]]:
    """Return the classes that say where a table is too wide, and those of each of its columns."""
    width, styles = 0.0, []
    for heading, style, *cells in zip(table.headings, table.column_styles, *table.content, strict=True):
        longest = max(map(len, cells if "number" in style else " ".join(cells).split()), default=0)
        longest = max(longest, *map(len, heading.split(" ")))
        # Only a column with very long words may break inside them, or every heading would.
        styles.append(style + " breakable" * (longest > _LONGEST_WORD))
        width += _CELL_PADDING + (_LONG_WIDTH if "long" in style else min(longest, _LONGEST_WORD))
    return " ".join(["wide"] * (width > _PHONE_WIDTH) + ["vast"] * (width > _PAPER_WIDTH)), styles


def _image(plot: Plot) -> str:
    from ..plots.figures import for_browser

    return "data:image/svg+xml;base64," + base64.b64encode(for_browser(plot)).decode()
