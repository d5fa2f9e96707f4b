"""Figures: which plots a result has, how they are laid out, and how they are saved."""

import functools
import io
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._base.alerts import warn
from .._base.atomic import atomic_path
from .._base.errors import check_choice
from .._base.types import Array
from .._base.warning_capture import overhearing
from ..judge.results import Assessment, Division, Recommendation
from ..monitoring.results import Placement
from . import (
    cluster_plots,
    drift_plots,
    group_content,
    group_plots,
    level_plot,
    map_plot,
    ranking_content,
    ranking_plots,
    segment_content,
)
from .paging import Paged, Result

Painter = Callable[[Axes], None]
_SIZE, _MAP, _LARGE_MAP = (5.6, 4.6), (6.2, 5.2), (7.6, 6.6)
_MOST_ACROSS = 3  # plots in a row
_FEW_CLUSTERS = 12  # more need a larger map for their names
_STYLE_LOCK = threading.RLock()  # Matplotlib has one style for all threads
_FONT_SETTINGS = [f"font.{name}" for name in ("family", "serif", "sans-serif", "monospace")]
_NO_GLYPHS = (
    "The plot's font lacks some letters of your names, and draws boxes for them. "
    "Set font.family in Matplotlib's matplotlibrc file to a font that has them."
)
_OF_EVALUATION = {
    "map": map_plot.cluster_map,
    "close_up": map_plot.close_up,
    "silhouette": cluster_plots.silhouettes,
    "profiles": cluster_plots.profiles,
    "k_distance": cluster_plots.k_distance,
}
_OF_RANKING = {
    "ratings": ranking_plots.ratings,
    "eps": ranking_plots.ratings_by_eps,
    "levels": level_plot.levels,
    "by_k": ranking_plots.by_count,
}
_OF_ASSIGNMENT = {"shares": drift_plots.shares, "then": drift_plots.then, "now": drift_plots.now}
_OF_BREAKDOWN = {"scores": group_plots.scores}
_KINDS = {
    Assessment: _OF_EVALUATION,
    Recommendation: _OF_RANKING,
    Placement: _OF_ASSIGNMENT,
    Division: _OF_BREAKDOWN,
}


def painter(result: Result, kind: str | None) -> Painter:
    """By default, of its first kind."""
    kinds: Any = next(kinds for record, kinds in _KINDS.items() if isinstance(result, record))
    kind = next(iter(kinds)) if kind is None else kind
    check_choice("kind", kind, kinds)
    return functools.partial(kinds[kind], result)


def leader_painters(ranking: Recommendation) -> list[Painter]:
    leaders = ranking_content.leaders(ranking)
    return [
        functools.partial(ranking_plots.candidate_map, result, place) for place, result in enumerate(leaders)
    ]


def rating_painters(ranking: Recommendation) -> list[Painter]:
    kinds = ["ratings"] if ranking_plots.dbscan_runs(ranking).empty else ["ratings", "eps"]
    return [painter(ranking, kind) for kind in kinds]


def level_painters(ranking: Recommendation) -> list[Painter]:
    return [painter(ranking, "levels")] if ranking_content.level_grid(ranking) else []


def count_painters(ranking: Recommendation) -> list[Painter]:
    return [painter(ranking, "by_k")] if segment_content.count_grid(ranking) else []


def figures_of(result: Paged) -> dict[str, list[tuple[str, Painter, tuple[float, float]]]]:
    """Under the names that the sections of its page use: what each shows, its painter and its size."""
    if isinstance(result, Placement):
        size = _LARGE_MAP if len(result.clusters) > _FEW_CLUSTERS else _SIZE
        height = 2.0 + 0.22 * min(len(result.clusters), 24)
        return {
            "maps": [(f"Map of the rows {kind}", painter(result, kind), size) for kind in ("then", "now")],
            "shares": [("Each cluster's share, then and now", painter(result, "shares"), (5.6, height))],
        }
    return {
        "spreads": [
            (
                f"{group_content.title_of(name)} of each group",
                functools.partial(group_plots.spread, result, name),
                (4.2, 3),
            )
            for name in group_content.spread_names(result)
        ],
        "worst": [
            (
                f"Map of {group_content.key_text(key)}",
                functools.partial(group_plots.worst_map, result, key),
                (4.2, 3.9),
            )
            for key in result.worst
        ],
    }


def _overview(result: Result) -> list[list[Painter]]:
    if isinstance(result, Paged):
        rows = [[paint for _, paint, _ in figures] for figures in figures_of(result).values()]
        return (
            [rows[0] + rows[1]]
            if isinstance(result, Placement)
            else [row[:_MOST_ACROSS] for row in rows if row]
        )
    if isinstance(result, Assessment):
        kinds = (
            ["map", "silhouette"] if result._picture.close_up is None else ["map", "close_up", "silhouette"]
        )
        return [[painter(result, kind) for kind in kinds]]
    choosing = count_painters(result) + level_painters(result) + rating_painters(result)
    return [leader_painters(result), choosing[:_MOST_ACROSS]]


def plot(result: Result, kind: str | None, ax: Axes | None) -> Figure:
    if ax is not None:
        painter(result, kind)(ax)
        return cast(Figure, ax.figure)
    from matplotlib import pyplot  # so that pyplot.show() finds it

    rows = _overview(result) if kind is None else [[painter(result, kind)]]
    return draw(rows, pyplot.figure, _size_for(result, kind))


def _size_for(result: Result, kind: str | None = None) -> tuple[float, float]:
    is_crowded = isinstance(result, Assessment) and result.n_clusters > _FEW_CLUSTERS
    return _LARGE_MAP if is_crowded and kind in (None, "map") else _SIZE


def draw(rows: list[list[Painter]], new: Callable[..., Figure], size: tuple[float, float] = _SIZE) -> Figure:
    across = max(map(len, rows))
    figure = new(figsize=(size[0] * min(across, 2.7), size[1] * len(rows)), layout="constrained")
    for band, painters in zip(figure.add_gridspec(len(rows), 1), rows, strict=True):  # type: ignore[call-overload]
        for place, paint in zip(band.subgridspec(1, len(painters)), painters, strict=True):
            ax = figure.add_subplot(place)
            ax.spines[["top", "right"]].set_visible(False)
            paint(ax)
    return figure


def encoded(rows: list[list[Painter]], form: str = "png", size: tuple[float, float] = _SIZE) -> bytes:
    """On white, whatever style the user's own figures have. Their fonts stay: labels may need them."""
    buffer = io.BytesIO()
    with _STYLE_LOCK, overhearing() as caught:
        fonts = {key: matplotlib.rcParams[key] for key in _FONT_SETTINGS}  # type: ignore[index]
        with matplotlib.style.context(["default", fonts]):
            draw(rows, Figure, size).savefig(buffer, format=form, dpi=150)
    for message in {each.message for each in caught}:
        warn(_NO_GLYPHS if message.startswith("Glyph") else message)
    return buffer.getvalue()


def map_with_places(result: Assessment) -> tuple[bytes, Array]:
    """The map as a PNG, and where each row is on it, in parts of its sides."""
    drawn: list[Axes] = []

    def paint(ax: Axes) -> None:
        drawn.append(ax)
        map_plot.cluster_map(result, ax)

    image = encoded([[paint]], size=_LARGE_MAP if result.n_clusters > _FEW_CLUSTERS else _MAP)
    to_picture = drawn[0].transData + drawn[0].figure.transFigure.inverted()
    return image, to_picture.transform(result._picture.map.points)


def save(result: Result, path: str | os.PathLike[str]) -> None:
    data = encoded(_overview(result), Path(path).suffix[1:].lower(), _size_for(result))
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)
