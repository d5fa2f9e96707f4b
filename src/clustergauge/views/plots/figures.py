"""Arrange a page's plots in a figure, and save figures."""

import io
import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..._base.alerts import warn
from ..._base.atomic import atomic_path
from ..._base.errors import check_choice
from ..._base.warning_capture import capturing_warnings
from ..blocks import Painter, Size
from ..page import PLOT_SIZE, Page

_STYLE_LOCK = threading.RLock()  # Matplotlib has one style for all threads
_FONT_SETTINGS = [f"font.{name}" for name in ("family", "serif", "sans-serif", "monospace")]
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


def encoded(rows: Sequence[Sequence[Painter]], form: str, size: Size) -> bytes:
    """Return the figure's bytes, in the default style. The user's fonts stay, as labels may need them."""
    buffer = io.BytesIO()
    with _STYLE_LOCK, capturing_warnings() as caught:
        fonts = {key: matplotlib.rcParams[key] for key in _FONT_SETTINGS}  # type: ignore[index]
        with matplotlib.style.context(["default", fonts]):
            draw(rows, Figure, size).savefig(buffer, format=form, dpi=150)
    for message in {each.message for each in caught}:
        warn(_NO_GLYPHS if message.startswith("Glyph") else message)
    return buffer.getvalue()


def save(page: Page, path: str | os.PathLike[str]) -> None:
    data = encoded(page.overview, Path(path).suffix[1:].lower(), page.plot_size)
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)
