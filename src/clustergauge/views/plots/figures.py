"""Arrange a page's plots in a figure, and save figures."""

import contextlib
import io
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from ..._base.alerts import warn
from ..._base.atomic import atomic_path
from ..._base.errors import check_choice
from ..._base.warning_capture import capturing_warnings
from ..blocks import Painter, Plot, Size
from ..page import PLOT_SIZE, Page
from .style import FOR_BROWSER, OUTLINED

_STYLE_LOCK = threading.RLock()  # Matplotlib has one style for all threads
_FONT_SETTINGS = [f"font.{name}" for name in ("family", "serif", "sans-serif", "monospace")]
_OUTLINE = f"[id^={OUTLINED}] text{{paint-order:stroke;stroke:white;stroke-width:2.5px}}"
_NO_GLYPHS = (
    "The plot's font lacks some letters of your labels, and draws boxes for them. "
    "Set font.family in Matplotlib's matplotlibrc file to a font that has them."
)


def plot(page: Page, kind: str | None, ax: Axes | None) -> Figure:
    """Draw one ``kind`` of plot. Without a kind, draw the default plot on ``ax``, or else the overview."""
    default = next(iter(page.plots), None)
    chosen = default if kind is None else kind
    check_choice("kind", chosen, page.plots)
    paint = page.plots[cast(str, chosen)]
    if ax is not None:
        paint(ax)
        return cast(Figure, ax.figure)
    from matplotlib import pyplot  # pyplot must make the figure, or pyplot.show() would not find it

    rows = page.overview if kind in (None, page.overview_kind) and page.overview else [[paint]]
    return draw(
        rows,
        pyplot.figure,
        page.plot_size if chosen == default else page.other_sizes.get(str(chosen), PLOT_SIZE),
    )


def draw(rows: Sequence[Sequence[Painter]], new: Callable[..., Figure], size: Size) -> Figure:
    across = max(map(len, rows))
    figure = new(figsize=(size[0] * min(across, 2.7), size[1] * len(rows)), layout="constrained")
    for band, painters in zip(figure.add_gridspec(len(rows), 1), rows, strict=True):  # type: ignore[call-overload]
        for place, paint in zip(band.subgridspec(1, len(painters)), painters, strict=True):
            ax = figure.add_subplot(place)
            ax.spines[["top", "right"]].set_visible(False)
            paint(ax)
    return figure


@contextlib.contextmanager
def _default_style(settings: dict[str, Any]) -> Iterator[None]:
    """Draw in the default style. The user's fonts stay, as labels may need them."""
    with _STYLE_LOCK, capturing_warnings() as caught:
        fonts = {key: matplotlib.rcParams[key] for key in _FONT_SETTINGS}  # type: ignore[index]
        with matplotlib.style.context(["default", fonts | settings]):
            yield
    for message in {each.message for each in caught}:
        if not message.startswith(("Glyph", "Matplotlib currently does not support")):
            warn(message)
        elif settings is not FOR_BROWSER:
            warn(_NO_GLYPHS)


def for_browser(plot: Plot) -> bytes:
    """Return a plot as SVG whose text is still text, so that a browser can draw any script."""
    buffer = io.StringIO()
    with _default_style(FOR_BROWSER):
        figure = draw([[plot.paint]], Figure, plot.size)
        for dots in figure.findobj(PathCollection):
            dots.set_rasterized(True)  # Thousands of shapes would be large and slow.
        figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return buffer.getvalue().replace("</style>", f"{_OUTLINE}</style>", 1).encode(errors="replace")


def save(page: Page, path: str | os.PathLike[str]) -> None:
    buffer = io.BytesIO()
    with _default_style({}):
        draw(page.overview, Figure, page.plot_size).savefig(
            buffer, format=Path(path).suffix[1:].lower(), dpi=150
        )
    with atomic_path(path) as temporary:
        temporary.write_bytes(buffer.getvalue())
