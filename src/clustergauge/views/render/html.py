"""A page as HTML: in full as a report, or its summary for a notebook."""

import base64
import functools
import hashlib
import os
from importlib import resources
from typing import Any

import jinja2

from ... import __version__
from ..._base.atomic import atomic_path
from ..._base.row_values import with_row_values, without_row_values
from ..blocks import InteractiveMap, Plot
from ..page import Page, notes, shown
from ..text import harmless

_GRID = 2000  # the map's points are given to the script in this many steps along each side


def for_notebook(page: Page) -> str:
    return with_row_values(_templates().get_template("notebook.html").render(page=page))


def write_report(page: Page, path: str | os.PathLike[str], has_rows: bool) -> None:
    script = resources.files(__package__).joinpath("templates/report.js").read_text("utf-8")
    maps = (block for each in page.sections for block in each.blocks if isinstance(block, InteractiveMap))
    image, data = next(map(_drawn, maps), (None, None))
    # The report names its script by this hash, so a browser runs no other, whatever the user's text holds.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    values = {"map_image": image, "map_data": data, "script": script, "script_hash": digest}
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
    environment.globals |= {"shown": shown, "notes": notes, "image": _image}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _as_text(value: Any) -> Any:
    """Escape the control characters of every value in a template, except in the markup of our macros."""
    return value if hasattr(value, "__html__") else harmless(str(value))


def _image(plot: Plot) -> str:
    """Return the plot as the data URL of a PNG."""
    from ..plots.figures import encoded

    return "data:image/png;base64," + base64.b64encode(encoded([[plot.paint]], "png", plot.size)).decode()


def _drawn(block: InteractiveMap) -> tuple[str, dict[str, Any]]:
    """Return the map's image, and the data that tells the script where in it each row is."""
    drawn = []

    def paint(ax: Any) -> None:
        drawn.append(ax)
        block.content.paint(ax)

    image = _image(block.content._replace(paint=paint))
    x, y = (drawn[0].transData + drawn[0].figure.transFigure.inverted()).transform(block.points()).T
    x, y = ((share * _GRID).round().astype(int).tolist() for share in (x, 1 - y))
    return image, {"grid": _GRID, "x": x, "y": y, **block.rows()}
