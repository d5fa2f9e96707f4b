"""The report, and its compact form for notebooks."""

import base64
import functools
import hashlib
import os
from importlib import resources
from typing import Any

import jinja2

from .. import __version__
from .._base import words
from .._base.atomic import atomic_path, check_writable
from ..judge.results import Assessment, Recommendation
from ..metrics import registry
from . import actions, content, ranking_content, segment_content, style
from .grids import clipped
from .page_data import page_data
from .paging import Paged, Result, page_of
from .privacy import without_rows
from .text import harmless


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
    environment.globals |= {
        "actions": actions,
        "content": content,
        "ranking_content": ranking_content,
        "segment_content": segment_content,
        "clipped": clipped,
        "words": words,
        "registry": registry,
        "style": style,
    }
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _as_text(value: Any) -> Any:
    """Every value on its way into a page, but for the markup of our own macros."""
    return value if hasattr(value, "__html__") else harmless(str(value))


def _parts(result: Assessment | Recommendation) -> dict[str, Any]:
    ranking = result if isinstance(result, Recommendation) else None
    return {"top": result, "ranking": ranking, "result": result if ranking is None else ranking.best}


def compact(result: Result) -> str:
    if isinstance(result, Paged):
        return _templates().get_template("compact_page.html").render(page=page_of(result))
    return _templates().get_template("compact.html").render(_parts(result))


def write_report(result: Result, path: str | os.PathLike[str], has_rows: bool) -> None:
    check_writable(path)
    result = result if has_rows else without_rows(result)
    page = _page(result, has_rows) if isinstance(result, Paged) else _report(result, has_rows)
    with atomic_path(path) as temporary:
        temporary.write_text(page, "utf-8", errors="replace")


def _page(result: Paged, has_rows: bool) -> str:
    from . import plots

    images = {
        name: [(text, _as_address(plots.encoded([[paint]], size=size))) for text, paint, size in figures]
        for name, figures in plots.figures_of(result).items()
    }
    template = _templates().get_template("page.html")
    return template.render(
        page=page_of(result, wide=True), images=images, has_rows=has_rows, version=__version__
    )


def _report(result: Assessment | Recommendation, has_rows: bool) -> str:
    from . import plots

    parts = _parts(result)
    image, places = plots.map_with_places(parts["result"])
    script = resources.files(__package__).joinpath("templates/report.js").read_text("utf-8")
    return (
        _templates()
        .get_template("report.html")
        .render(
            parts,
            images={"map": _as_address(image), **_images(parts["result"], parts["ranking"])},
            data=page_data(parts["result"], places, has_rows),
            script=script,
            # The browser then runs this script and no other, whatever the user's text holds.
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            has_rows=has_rows,
            version=__version__,
        )
    )


def _as_address(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _images(result: Assessment, ranking: Recommendation | None) -> dict[str, Any]:
    """One image for each plot, so that they can stack on a narrow screen."""
    from . import plots

    def image(paint: plots.Painter, size: tuple[float, float] = (5.2, 4.3)) -> str:
        return _as_address(plots.encoded([[paint]], size=size))

    picture, images = result._picture, dict[str, Any]()
    if picture.close_up is not None:
        images["close_up"] = image(plots.painter(result, "close_up"))
    if picture.silhouettes:
        images["silhouette"] = image(plots.painter(result, "silhouette"))
    if picture.contrasts.size and picture.has_named_profile:
        n_rows, n_columns = picture.contrasts.shape
        size = max(5.2, 1.8 + 0.5 * n_columns), 1.4 + 0.32 * min(n_rows, 21)
        images["profiles"] = image(plots.painter(result, "profiles"), size)
    if picture.k_distances is not None:
        images["k_distance"] = image(plots.painter(result, "k_distance"), (5.2, 3.4))
    if ranking is not None:
        images["leaders"] = [image(paint, (4.2, 3.9)) for paint in plots.leader_painters(ranking)]
        images["levels"] = [image(paint, (6.4, 4.6)) for paint in plots.level_painters(ranking)]
        images["by_k"] = [image(paint, (6.4, 4.0)) for paint in plots.count_painters(ranking)]
        images["ratings"] = [image(paint, (5.2, 3.4)) for paint in plots.rating_painters(ranking)]
    return images
