"""The plots that compare a model's original rows with later ones. Each is drawn on the axes it is given."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.words import counted, percent
from ...monitoring.results import AssignmentRecord
from ..selection import shown_saved_clusters
from ..sentences.drift import saved_words
from .maps import Scene, dot_size, draw_scene
from .style import LITERAL, Axes, inks_for, printable, set_title

_NOVEL, _MOST_BARS = "#CC3311", 24
_BULK = (0.002, 0.998)  # the quantiles that bound the map, so that a few far rows do not shrink the rest


def then(result: AssignmentRecord, ax: Axes) -> None:
    _side(result, ax, False)
    set_title(ax, f"Then: {counted(result._n_then, 'row')}")


def now(result: AssignmentRecord, ax: Axes) -> None:
    _side(result, ax, True)
    title = f"Now: {counted(result.n_rows, 'row')}, {percent(result.novel['share'])} novel"
    set_title(ax, title)


def _side(result: AssignmentRecord, ax: Axes, is_later: bool) -> None:
    """Draw the saved rows or the later ones. Both maps have the same coordinates, limits and colours."""
    pictured, k = result._pictured, len(result.clusters)
    layout, points = pictured.map, pictured.map.points
    codes, are_later = pictured.codes[layout.rows], layout.rows >= pictured.rows[0].shape[0]
    corners = np.vstack([np.quantile(points, _BULK, axis=0), points[~are_later], points[codes != k + 1]])
    is_inside = ((corners.min(axis=0) <= points) & (points <= corners.max(axis=0))).all(axis=1)
    own, is_novel = is_inside & (are_later == is_later), codes == k + 1
    labels = [*result.clusters["label"], *(f"new {group}" for group in result.new_groups["group"])]
    sizes = np.append(result.clusters["reference_share"], np.zeros(len(result.new_groups)))
    table = pd.DataFrame({"label": labels, "size": sizes, "status": "", "keywords": "", "markers": ""})
    table["title"] = [*map(saved_words, result.clusters.to_dict("records")), *[""] * len(result.new_groups)]
    table["named"] = table["title"] != ""
    codes = np.select([codes < k, codes > k + 1], [codes, codes - 2], -1)
    ax.update_datalim(corners)
    size = dot_size(max(are_later.sum(), (~are_later).sum()))
    x, y = points[own & is_novel].T
    ax.scatter(x, y, s=size * 1.5, c=_NOVEL, marker="x", linewidths=0.7, zorder=2)
    n_rows = result.n_rows if is_later else result._n_then
    layout = replace(layout, graph=None, rows=layout.rows[are_later == is_later])
    shown = own & ~is_novel
    draw_scene(Scene(layout, points[shown], codes[shown], table, n_rows, corners, size), ax)
    if len(x):
        which = " in no new group" if is_later and len(result.new_groups) else ""
        ax.set_xlabel(f"{ax.get_xlabel()}\nRed crosses are novel rows{which}.".lstrip(), **LITERAL)


def shares(result: AssignmentRecord, ax: Axes) -> None:
    shown = shown_saved_clusters(result, _MOST_BARS).to_dict("records")
    lines = [(printable(f"{each['label']} {saved_words(each)}", 28), each) for each in shown]
    lines += [("noise", result.noise)] if result.noise else []
    lines += [("novel", result.novel)]
    places, inks = np.arange(len(lines)), inks_for(ax)
    before, after = (np.array([line[key] for _, line in lines]) for key in ("reference_share", "share"))
    changed = np.array([line.get("share_changed", line["drifted"]) for _, line in lines])
    ax.barh(places - 0.2, before, 0.38, color="0.68", label="then")
    for rows, colour, label in ((~changed, 0, "now"), (changed, 5, "now, changed")):
        if rows.any():
            ax.barh(places[rows] + 0.2, after[rows], 0.38, color=inks.palette[colour], label=label)
    ax.set_yticks(places, [name for name, _ in lines], size=10 if len(lines) < 16 else 8, **LITERAL)
    ax.set_ylim(len(lines) - 0.4, -0.6)
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    some = f"\n{_MOST_BARS} of the clusters: those that drifted, then the largest."
    ax.set_xlabel(f"share of the rows{some * (len(result.clusters) > _MOST_BARS)}")
    above: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 0.99)}
    ax.legend(frameon=False, ncols=3, fontsize=9, columnspacing=1, handlelength=1, **above)
    set_title(ax, "Shares")
