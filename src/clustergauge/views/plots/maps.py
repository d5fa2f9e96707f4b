"""The map of the rows, with its clusters named."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from rich.cells import cell_len

from ..._base.errors import InputError
from ..._base.types import Array
from ..._base.words import counted, number, percent
from ...judge.explain.maps import Map
from ...judge.results import EvaluationRecord
from ..blocks import Size
from ..families import Family, top_families
from ..sentences.actions import title_of
from .anchors import anchor_of
from .style import (
    LITERAL,
    MARKERS,
    OUTLINED,
    PALETTE,
    Axes,
    colours,
    inks_for,
    is_for_browser,
    label_of,
    places,
    printable,
    set_title,
)

_FEW_CLUSTERS = 12
_MOST_NAMED, _MOST_WORDED = 120, 60  # the most clusters that get names, and that also get keywords
_IN_EVERY_FONT = 0x0530  # Latin, Greek and Cyrillic come before this letter
_USUAL_LETTERS = 7  # the usual length of a number with its keyword
_LETTER_WIDTH, _LINE_HEIGHT = 0.62, 1.15  # in font sizes
# A name tries these offsets from its cluster, in lines: above, below, then ever farther around.
_TURNS = np.exp(2j * np.pi * np.array([3, 9, 0, 6, 1.5, 4.5, 7.5, 10.5]) / 12)
_OFFSETS = np.concatenate([lines * _TURNS for lines in (1.0, 2.1, 3.2, 4.6, 6.2)])
_NAME_STYLE = {"ha": "center", "va": "center", "linespacing": 0.95, "fontweight": "bold", "in_layout": False}
_CAVEATS = {
    "neighbours": "For viewing only: it keeps neighbours together, but its gaps and sizes mean little.",
    "own": "Your own map, for viewing only: nothing is measured on it.",
}


@dataclass(frozen=True)
class Scene:
    """The rows that one map shows."""

    layout: Map
    points: Array
    codes: Array  # positions in the table of clusters, and -1 for noise
    clusters: pd.DataFrame
    n_rows: int  # the number of rows that the points were sampled from
    bounds: Array  # any points that span what is shown
    size: float  # the area of a dot
    families: Sequence[Family] = ()  # These are named in place of the clusters.


def map_size(n_clusters: int, usual: Size) -> Size:
    """Return the usual size of a map, or a larger one if many clusters need room for their names."""
    return (7.6, 6.6) if n_clusters > _FEW_CLUSTERS else usual


def dot_size(n_points: int) -> float:
    return float(np.clip(9000 / n_points, 4, 28))


def close_up(result: EvaluationRecord, ax: Axes) -> None:
    if result._picture.close_up is None:
        raise InputError(
            "There is no close-up, because the clusters are not crowded into a corner of the map."
        )
    cluster_map(result, ax, result._picture.close_up)
    set_title(ax, "Close-up of the crowded part")


def cluster_map(result: EvaluationRecord, ax: Axes, window: Array | None = None) -> None:
    layout, codes = result._picture.map, result._picture.map_codes
    points = layout.points
    if window is not None:
        inside = ((window[0] <= points) & (points <= window[1])).all(axis=1)
        points, codes = points[inside], codes[inside]
    size = dot_size(len(points))
    has_families = result.n_clusters > _MOST_WORDED and window is None and any(result.clusters["keywords"])
    families = top_families(result) if has_families else ()
    draw_scene(Scene(layout, points, codes, result.clusters, result.n_rows, points, size, families), ax)
    share, ink = percent(result.n_noise / result.n_rows), inks_for(ax).noise
    noise = f"{share} noise ({ink})" if result.n_noise else "no noise"
    set_title(ax, f"{counted(result.n_clusters, 'cluster')}, {noise}")


def draw_scene(scene: Scene, ax: Axes) -> None:
    (x, y), codes, size, inks = scene.points.T, scene.codes, scene.size, inks_for(ax)
    tints = np.array(colours(scene, inks))
    ax.scatter(x[codes < 0], y[codes < 0], s=size / 2, c=inks.noise, linewidths=0, alpha=0.6)
    shapes = np.append(places(scene) // len(PALETTE) % len(MARKERS), -1)[codes]
    for shape in np.unique(shapes[shapes >= 0]):
        own, area = shapes == shape, size * (2 if scene.layout.kind == "earth" else 1)
        ax.scatter(x[own], y[own], area, tints[codes[own]], marker=MARKERS[shape], linewidths=0, alpha=0.8)
    _label_axes(scene, ax)
    _name_clusters(scene, ax)


def _stretch(layout: Map, points: Array) -> float:
    """Return how much a projection's second axis is stretched, which it is if it would be a thin band."""
    width, height = np.ptp(points, axis=0)
    return width / height if layout.shown is not None and width > 8 * height > 1e-9 * width else 1.0


def true_aspect(layout: Map, points: Array) -> float | None:
    """Return the length of a unit up the map against one across it, or None if any will do."""
    if layout.kind == "earth":
        return float(1 / max(np.cos(np.radians((points[:, 1].min() + points[:, 1].max()) / 2)), 0.2))
    return 1.0 if layout.shown is not None and _stretch(layout, points) == 1 else None


def caveat_of(layout: Map, points: Array, n_drawn: int, n_rows: int) -> str:
    """Return what a reader must know so as not to trust the map too far."""
    caveats = [_CAVEATS.get(layout.kind, ""), f"A sample of {n_drawn:,} rows." * (n_drawn < n_rows)]
    if layout.shown is not None:
        caveats.append(f"This projection hides {percent(1 - layout.shown)} of the variance.")
    if (stretch := _stretch(layout, points)) > 1:
        caveats.append(f"Axis 2 is stretched about {number(stretch, 2)} times.")
    return " ".join(filter(None, caveats))


def _label_axes(scene: Scene, ax: Axes) -> None:
    layout, aspect = scene.layout, true_aspect(scene.layout, scene.bounds)
    caveat = caveat_of(layout, scene.bounds, len(layout.rows), scene.n_rows)
    if aspect is not None:
        # Latitudes past the poles are no use.
        is_world = layout.kind == "earth" and np.ptp(scene.bounds[:, 0]) > 180
        ax.set_aspect(aspect, adjustable="box" if is_world else "datalim")
    if layout.kind in ("neighbours", "axes"):
        ax.set(xticks=[], yticks=[])
        if layout.kind == "neighbours":
            ax.spines[:].set_visible(False)
    elif layout.kind == "earth":
        ax.locator_params("x", nbins=7, steps=[1, 2, 3, 6, 10])
        ax.xaxis.set_major_formatter(lambda value, _: f"{(value + 180) % 360 - 180:g}°")
        ax.yaxis.set_major_formatter(lambda value, _: f"{value:g}°" if abs(value) <= 90 else "")
        ax.grid(alpha=0.25)
    caveat = textwrap.fill(caveat, max(30, int(_size_of(ax)[0] / 5)))
    ax.set_xlabel(f"{printable(layout.titles[0], 50)}\n{caveat}".strip(), **LITERAL)
    ax.set_ylabel(printable(layout.titles[1], 50), **LITERAL)


def _size_of(ax: Axes) -> Array:
    """Return the axes' width and height in points, before the layout enlarges them a little."""
    return np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size) * 72 / ax.figure.dpi


def _name_clusters(scene: Scene, ax: Axes) -> None:
    """Write the clusters' names, the largest first, each in the free place nearest to its centre."""
    from matplotlib.patheffects import withStroke

    points, codes = scene.points, scene.codes
    extent, room, inks = np.maximum(np.ptp(scene.bounds, axis=0), 1e-300), _size_of(ax), inks_for(ax)
    scale = room / extent if ax.get_aspect() == "auto" else np.full(2, (room / extent).min())
    order = np.argsort(-scene.clusters["size"].to_numpy(), kind="stable")
    order = order[np.isin(order, codes)][:_MOST_NAMED]
    letters = sum(max(len(label_of(scene, code)), _USUAL_LETTERS) for code in order.tolist())
    font = float(np.clip(np.sqrt(room.prod() / max(letters, 1)) / 2.8, 6.5, 10))
    is_worded = len(order) <= min(_MOST_WORDED, room.prod() / 2500)
    groups = [(np.array([code]), _names_of(scene, code, is_worded)) for code in order.tolist()]
    if scene.families:
        groups, font = [(each.codes, _family_names(scene, each)) for each in scene.families], 8.5
    middle, taken = (scene.bounds.min(axis=0) + extent / 2), np.empty((0, 4))
    line = {"arrowstyle": "-", "linewidth": 0.5, "color": inks.noise, "shrinkA": 0, "shrinkB": 0}
    # An outline would turn the letters into shapes, so a browser gets its own in figures.py.
    halo = [] if is_for_browser() else [withStroke(linewidth=2.5, foreground=inks.paper)]
    for rank, (members, names) in enumerate(groups):
        if not len(own := points[np.isin(codes, members)]):
            continue
        spot, gid = anchor_of(own, extent), f"{OUTLINED}-{rank}"
        for name in names:
            lines = name.split("\n")
            width = max(map(cell_len, lines)) * _LETTER_WIDTH + 0.4
            half = np.array([width, len(lines) * _LINE_HEIGHT]) * font / 2
            reach = half - font * _LINE_HEIGHT / 2
            shifts = np.column_stack([_OFFSETS.real, _OFFSETS.imag]) * font
            shifts += np.sign(shifts.round(6)) * reach
            centres = (spot - middle) * scale + shifts
            is_free = (np.abs(centres[:, None] - taken[:, :2]) >= half + taken[:, 2:]).any(axis=2).all(axis=1)
            is_free &= (np.abs(centres) + half <= room * 0.57).all(axis=1)
            if is_free.any():
                place = int(is_free.argmax())
                taken = np.vstack([taken, np.r_[centres[place], half]])
                arrow = line if place >= len(_TURNS) else None
                text = ax.annotate(
                    name, tuple(spot), shifts[place], textcoords="offset points", arrowprops=arrow
                )
                text.set(size=font, color=inks.noise, path_effects=halo, gid=gid, **_NAME_STYLE, **LITERAL)
                break


def _can_draw(words: str) -> bool:
    return is_for_browser() or max(map(ord, words.replace("…", " ")), default=0) < _IN_EVERY_FONT


def _family_names(scene: Scene, family: Family) -> list[str]:
    if not family.members:
        return _names_of(scene, family.codes[0], True)
    words = [printable(word, 18) for word in family.title.split(", ")[:2]]
    return ["\n".join(words), words[0]] if _can_draw(family.title) else []


def _names_of(scene: Scene, code: int, is_worded: bool) -> list[str]:
    """Return the ways to name a cluster on the map, the longest first."""
    label, cluster = label_of(scene, code), scene.clusters.iloc[code]
    if cluster["status"] == "scattered":  # its name stands among other clusters' rows
        return [f"{label} scattered", label]
    title = title_of(cluster, 36).removeprefix(f"{label} (").removesuffix(")")
    words = textwrap.wrap(title, 18) if cluster.get("named") else title.split(", ")
    has_words = is_worded and (label.isdigit() or cluster.get("named")) and words != [label]
    if not has_words or not _can_draw("".join(words)):
        return [label]
    first, *others = (printable(word, 18) for word in words)
    return [*(f"{label} {first}\n{other}" for other in others[:1]), f"{label} {first}", label]
