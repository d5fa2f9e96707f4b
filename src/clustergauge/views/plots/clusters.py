"""The plots of one clustering, other than its map. Each is drawn on the Matplotlib axes that it is given."""

import textwrap
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.words import number
from ...judge.results import EvaluationRecord
from .style import LITERAL, PALETTE, Axes, colours, inks_for, name_of, printable, set_title


def silhouettes(result: EvaluationRecord, ax: Axes) -> None:
    curves, score = result._picture.silhouettes, result.scores.get("silhouette")
    if not curves or score is None or score.value is None:
        reason = "It was not asked for." if score is None else score.reason or "No cluster has scored rows."
        ax.text(0.5, 0.5, textwrap.fill(f"No silhouette. {reason}", 44), ha="center", va="center", **LITERAL)
        ax.set_axis_off()
        return
    codes = list(curves) if result.n_clusters > len(PALETTE) else sorted(curves)
    sizes = result.clusters["size"].to_numpy()[codes]
    heights = np.maximum(sizes / sizes.sum(), 0.9 / max(len(codes), 20))  # a small cluster stays readable
    tops, tints = np.cumsum(heights + 0.008) - heights, colours(result, inks_for(ax))
    for code, top, height in zip(codes, tops, heights, strict=True):
        rows = np.linspace(top, top + height, len(curves[code]))
        ax.fill_betweenx(rows, 0, curves[code][::-1], color=tints[code], linewidth=0)
    ax.axvline(0, color="0.5", linewidth=0.8)
    ax.axvline(score.value, color=inks_for(ax).noise, linestyle="--", linewidth=1)
    names = [name_of(result, code) for code in codes]
    ax.set_yticks(tops + heights / 2, names, size=10 if len(codes) < 16 else 8, **LITERAL)
    lowest = min(curve[0] for curve in curves.values())
    ax.set(ylim=(tops[-1] + heights[-1] + 0.008, 0), xlim=(min(-0.1, lowest - 0.03), 1))
    some = f"\nThe {len(codes)} largest clusters." if len(codes) < result.n_clusters else ""
    ax.set_xlabel(f"silhouette of each row (below 0: nearer another cluster){some}")
    estimated = "about " if score.interval else ""
    set_title(ax, f"Silhouette: mean {estimated}{score.value:.2f} (dashed)")


def profiles(result: EvaluationRecord, ax: Axes) -> None:
    picture = result._picture
    if not picture.contrasts.size:
        raise InputError("There are no profiles to draw: these rows have no columns of measurements.")
    codes = picture.profile_codes
    shown = np.flatnonzero((np.arange(len(codes)) < 20) | (codes < 0))
    if result.n_clusters <= len(PALETTE):
        shown = shown[np.lexsort((codes[shown], codes[shown] < 0))]
    values = picture.contrasts[shown]
    ax.imshow(values, cmap="PuOr_r", vmin=-2.5, vmax=2.5, aspect="auto")
    ax.grid(False)
    for (row, column), value in np.ndenumerate(values):
        text = f"{value:+.1f}" if abs(value) >= 0.05 else "0"
        colour = "white" if abs(value) > 1.4 else "black"
        ax.text(column, row, text, ha="center", va="center", color=colour, size=9)
    names = [printable(name, 24) for name in picture.profile_columns]
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), names, **(slant if sum(map(len, names)) > 45 else {}), **LITERAL)
    ax.set_yticks(range(len(shown)), [name_of(result, code) for code in codes[shown]], **LITERAL)
    set_title(ax, "Standard deviations from the overall mean")


def k_distance(result: EvaluationRecord, ax: Axes) -> None:
    found = result._picture.k_distances
    if found is None:
        raise InputError(
            "The k-distance plot needs a run of DBSCAN whose min_samples is no more than the rows."
        )
    ax.plot(np.linspace(0, 100, len(found.distances)), found.distances, color=PALETTE[0], linewidth=2)
    ax.axhline(found.eps, color=PALETTE[5], linestyle="--")
    text = f"eps = {number(found.eps)} {found.unit}: rows below it are core"
    ax.annotate(text, (0, found.eps), (0, 5), textcoords="offset points", color=PALETTE[5], fontweight="bold")
    high, typical = max(found.distances[-1], found.eps), min(np.median(found.distances), found.eps)
    if found.distances[0] > 0 and high > 30 * typical:
        ax.set_yscale("log")
    ax.margins(y=0.12)
    unit = f" ({found.unit})" if found.unit else ""
    ax.set(xlabel="rows, densest first (%)", ylabel=f"distance to {found.min_samples:,} rows{unit}")
    set_title(ax, "Is eps near the bend?")
