"""The plots of one clustering, each onto an axes."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from .._base.errors import InputError
from .._base.types import Array
from .._base.words import counted, number, percent
from ..judge.results import Assessment
from .style import LITERAL, MARKERS, PALETTE, colours, inks_for, label_of, places, printable

_MOST_NAMED = 30


def close_up(result: Assessment, ax: Axes) -> None:
    if result._picture.close_up is None:
        raise InputError(
            "There is no close-up, because the clusters are not crowded into a corner of the map."
        )
    cluster_map(result, ax, result._picture.close_up)
    ax.set_title("Close-up of the crowded part", loc="left", fontweight="bold")


def cluster_map(result: Assessment, ax: Axes, window: Array | None = None) -> None:
    layout, codes = result._picture.map, result._picture.codes
    inside = (
        slice(None)
        if window is None
        else ((window[0] <= layout.points) & (layout.points <= window[1])).all(axis=1)
    )
    points, codes = layout.points[inside], codes[inside]
    (x, y), inks = points.T, inks_for(ax)
    size, tints = float(np.clip(9000 / len(x), 4, 28)), np.array(colours(result, inks))
    ax.scatter(x[codes < 0], y[codes < 0], s=size / 2, c=inks.noise, linewidths=0, alpha=0.6)
    shapes = np.append(places(result) // len(PALETTE) % len(MARKERS), -1)[codes]
    for shape in np.unique(shapes[shapes >= 0]):
        own = shapes == shape
        ax.scatter(
            x[own],
            y[own],
            s=size * (2 if layout.on_earth else 1),
            c=tints[codes[own]],
            marker=MARKERS[shape],
            linewidths=0,
            alpha=0.8,
        )

    noise = (
        f"{percent(result.n_noise / result.n_rows)} noise ({inks.noise})" if result.n_noise else "no noise"
    )
    ax.set_title(f"{counted(result.n_clusters, 'cluster')}, {noise}", loc="left", fontweight="bold")
    caveats = [f"A sample of {len(layout.rows):,} rows."] if len(layout.rows) < result.n_rows else []
    if layout.shown is not None:
        caveats.append(f"This projection hides {percent(1 - layout.shown)} of the variance.")
        ax.set(xticks=[], yticks=[])
        if np.ptp(x) > 8 * np.ptp(y) > 1e-9 * np.ptp(x):
            caveats.append(f"\nAxis 2 is stretched about {number(np.ptp(x) / np.ptp(y), 2)} times.")
        else:
            ax.set_aspect("equal", adjustable="datalim")
    elif layout.on_earth:
        give: Any = "box" if np.ptp(x) > 180 else "datalim"  # latitudes past the poles are no use
        ax.set_aspect(1 / max(np.cos(np.radians((y.min() + y.max()) / 2)), 0.2), adjustable=give)
        ax.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 3, 6, 10]))
        ax.xaxis.set_major_formatter(lambda value, _: f"{(value + 180) % 360 - 180:g}°")
        ax.yaxis.set_major_formatter(lambda value, _: f"{value:g}°" if abs(value) <= 90 else "")
        ax.grid(alpha=0.25)
    ax.set_xlabel("\n".join([printable(layout.titles[0], 50), " ".join(caveats)]).strip(), **LITERAL)
    ax.set_ylabel(printable(layout.titles[1], 50), **LITERAL)
    _name_clusters(result, ax, points, codes)


def _name_clusters(result: Assessment, ax: Axes, points: Array, codes: Array) -> None:
    """Write each name on a row of its cluster, largest first, unless a name is there already."""
    taken: list[tuple[Array, int]] = []
    extent = np.maximum(np.ptp(points, axis=0), 1e-300)
    extent = np.full(2, extent.max()) if ax.get_aspect() != "auto" else extent
    for code in np.argsort(-result.clusters["size"].to_numpy(), kind="stable")[:_MOST_NAMED].tolist():
        own, name = points[codes == code], label_of(result, code)
        if not len(own):
            continue
        spot = own[np.abs((own - np.median(own, axis=0)) / extent).sum(axis=1).argmin()]
        if all(
            (np.abs(spot - other) / extent > [0.011 * (len(name) + width) + 0.01, 0.04]).any()
            for other, width in taken
        ):
            taken.append((spot, len(name)))
            halo = [withStroke(linewidth=3, foreground=inks_for(ax).paper)]
            ax.annotate(
                name,
                spot,
                (0, 5),
                textcoords="offset points",
                ha="center",
                fontweight="bold",
                color=inks_for(ax).noise,
                path_effects=halo,
                **LITERAL,
            )


def silhouettes(result: Assessment, ax: Axes) -> None:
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
    ax.set_yticks(
        tops + heights / 2,
        [label_of(result, code) for code in codes],
        size=10 if len(codes) < 16 else 8,
        **LITERAL,
    )
    ax.set(
        ylim=(tops[-1] + heights[-1] + 0.008, 0),
        xlim=(min(-0.1, min(curve[0] for curve in curves.values()) - 0.03), 1),
    )
    some = f"\nThe {len(codes)} largest clusters." if len(codes) < result.n_clusters else ""
    ax.set_xlabel(f"silhouette of each row (below 0: nearer another cluster){some}")
    estimated = "about " if score.interval else ""
    ax.set_title(f"Silhouette: mean {estimated}{score.value:.2f} (dashed)", loc="left", fontweight="bold")


def profiles(result: Assessment, ax: Axes) -> None:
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
        ax.text(
            column,
            row,
            text,
            ha="center",
            va="center",
            color="white" if abs(value) > 1.4 else "black",
            size=9,
        )
    names = [printable(name, 24) for name in picture.profile_columns]
    slant: dict[str, Any] = (
        {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if sum(map(len, names)) > 45 else {}
    )
    ax.set_xticks(range(len(names)), names, **slant, **LITERAL)
    ax.set_yticks(range(len(shown)), [label_of(result, code) for code in codes[shown]], **LITERAL)
    ax.set_title("Standard deviations from the overall mean", loc="left", fontweight="bold")


def k_distance(result: Assessment, ax: Axes) -> None:
    found = result._picture.k_distances
    if found is None:
        raise InputError(
            "The k-distance plot needs a run of DBSCAN whose min_samples is no more than the rows."
        )
    ax.plot(np.linspace(0, 100, len(found.distances)), found.distances, color=PALETTE[0], linewidth=2)
    ax.axhline(found.eps, color=PALETTE[5], linestyle="--")
    text = f"eps = {number(found.eps)} {found.unit}: rows below it are core"
    ax.annotate(text, (0, found.eps), (0, 5), textcoords="offset points", color=PALETTE[5], fontweight="bold")
    if found.distances[0] > 0 and max(found.distances[-1], found.eps) > 30 * min(
        np.median(found.distances), found.eps
    ):
        ax.set_yscale("log")
    ax.margins(y=0.12)
    unit = f" ({found.unit})" if found.unit else ""
    ax.set(xlabel="rows, densest first (%)", ylabel=f"distance to {found.min_samples:,} rows{unit}")
    ax.set_title("Is eps near the bend?", loc="left", fontweight="bold")
