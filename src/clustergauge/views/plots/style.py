"""Colours that colour-blind readers can tell apart, and text that Matplotlib leaves as text."""

import functools
import itertools
import unicodedata
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pandas as pd

from ..._base.types import Array
from ..text import clipped

if TYPE_CHECKING:
    import matplotlib.axes

Axes: TypeAlias = "matplotlib.axes.Axes"  # a string, so that a page can name its plots without Matplotlib

# Okabe and Ito's palette without its black, which is for noise, then three of Paul Tol's muted colours
_OKABE_ITO = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#C9BC1F"
PALETTE = (*_OKABE_ITO, "#332288", "#882255", "#999999")
_MOST_COLOURS = 64
_JOINERS = "\u200c\u200d"  # Persian and Indic spelling needs these, although they have no shape.
MARKERS = "os^Dv"  # each ten clusters get another shape, for readers to whom further colours look alike
OUTLINED = "outlined"  # how the id of a text starts if a browser is to outline it
FOR_BROWSER = {"svg.fonttype": "none", "svg.hashsalt": "clustergauge"}  # A fixed salt gives the same bytes.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


class Clustered(Protocol):
    @property
    def clusters(self) -> pd.DataFrame: ...


class Inks(NamedTuple):
    """The colours that show on one kind of background."""

    palette: tuple[str, ...]
    noise: str  # also for lines and marks
    paper: str


ON_LIGHT = Inks(PALETTE, "black", "white")
ON_DARK = Inks((*_OKABE_ITO, "#9E8CF0", "#EE6677", PALETTE[9]), "white", "black")  # two are made brighter


def inks_for(ax: Axes) -> Inks:
    """Return the colours for the axes' background, or for the figure's if the axes are transparent."""
    behind: Any = (ax.get_facecolor(), ax.figure.get_facecolor(), (1, 1, 1, 1))
    red, green, blue, _ = next(colour for colour in behind if colour[3] > 0.5)
    return ON_DARK if 0.2126 * red + 0.7152 * green + 0.0722 * blue < 0.5 else ON_LIGHT


def is_for_browser() -> bool:
    """Return whether the text that is being drawn stays text, for which a browser then finds fonts."""
    import matplotlib

    # Many users set the type of font themselves, so only the salt shows that these are our settings.
    return bool(matplotlib.rcParams["svg.hashsalt"] == FOR_BROWSER["svg.hashsalt"])


def places(result: Clustered) -> Array:
    """Return each cluster's position in the palette. Of many, the largest get the clearest colours."""
    if len(result.clusters) <= len(PALETTE):
        return np.arange(len(result.clusters))
    return np.argsort(np.argsort(-result.clusters["size"].to_numpy(), kind="stable"))


def colours(result: Clustered, inks: Inks = ON_LIGHT) -> list[str]:
    """Return each cluster's colour by code. The last, at -1, is the noise's."""
    palette = inks.palette if len(result.clusters) <= len(PALETTE) else _extended(inks)
    return [*(palette[place % len(palette)] for place in places(result)), inks.noise]


@functools.cache
def _extended(inks: Inks) -> list[str]:
    """Extend the palette, each time by the colour farthest from all before it (Glasbey et al., 2007)."""
    grid = np.array(list(itertools.product(np.linspace(0, 1, 16), repeat=3)))
    coordinates = _oklab(grid)
    # Colours that are too pale or too dark vanish on the background, or look like the noise.
    is_visible = (coordinates[:, 0] > (0.36 if inks is ON_LIGHT else 0.52)) & (coordinates[:, 0] < 0.85)
    grid, coordinates, palette = grid[is_visible], coordinates[is_visible], list(inks.palette)
    taken = _oklab(np.array([list(bytes.fromhex(colour[1:])) for colour in palette]) / 255)
    distances = np.linalg.norm(coordinates[:, None] - taken, axis=2).min(axis=1)
    while len(palette) < _MOST_COLOURS:
        farthest = distances.argmax()
        palette.append("#" + bytes(round(255 * part) for part in grid[farthest]).hex())
        distances = np.minimum(distances, np.linalg.norm(coordinates - coordinates[farthest], axis=1))
    return palette


def _oklab(rgb: Array) -> Array:
    """Return Oklab coordinates (Ottosson, 2020), in which equal steps look equal. Lightness is first."""
    cones = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
    axes = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]
    return np.cbrt(rgb**2.2 @ np.transpose(cones)) @ np.transpose(axes)


def set_title(ax: Axes, title: str, **options: Any) -> None:
    ax.set_title(title, **{"loc": "left", "fontweight": "bold", **LITERAL, **options})


def band(
    ax: Axes, x: tuple[float, float], left: tuple[float, float], right: tuple[float, float], colour: Any
) -> None:
    """Draw a band of an alluvial plot. ``left`` and ``right`` are its top and its height at each end."""
    along = np.linspace(0, 1, 24)
    top, height = np.outer(np.subtract(right, left), along**2 * (3 - 2 * along)) + np.array(left)[:, None]
    ax.fill_between(x[0] + along * (x[1] - x[0]), top, top + height, color=colour, alpha=0.35, linewidth=0)


def label_of(result: Clustered, code: int) -> str:
    return "noise" if code < 0 else printable(result.clusters["label"].iloc[code], 22)


def name_of(result: Clustered, code: int) -> str:
    """Return a cluster's label, with the user's name for it if there is one."""
    is_named = code >= 0 and "named" in result.clusters and result.clusters["named"].iloc[code]
    return label_of(result, code) + (
        f" {printable(result.clusters['title'].iloc[code], 22)}" if is_named else ""
    )


def printable(text: object, most: int) -> str:
    line = clipped(
        "".join(each if each.isprintable() or each in _JOINERS else " " for each in str(text)), most
    )
    is_right_to_left = any(unicodedata.bidirectional(each) in ("R", "AL") for each in line)
    # These marks tell a browser to lay the text out in its own direction.
    return f"\u2068{line}\u2069" if is_right_to_left and is_for_browser() else line
