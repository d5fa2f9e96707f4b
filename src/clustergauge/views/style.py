"""Colours that colour-blind readers can tell apart, and text that Matplotlib leaves as text."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._base.types import Array
from ..judge.results import Assessment
from .grids import clipped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette without its black, which is for noise, then three of Paul Tol's muted colours
PALETTE = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#C9BC1F",
    "#332288",
    "#882255",
    "#999999",
)
MARKERS = "os^Dv"  # a colour that comes round again gets another shape
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


class Inks(NamedTuple):
    """The colours that show on one kind of background."""

    palette: tuple[str, ...]
    noise: str  # also for lines and marks
    paper: str


ON_LIGHT = Inks(PALETTE, "black", "white")
ON_DARK = Inks((*PALETTE[:7], "#9E8CF0", "#EE6677", PALETTE[9]), "white", "black")  # two are too dim there


def inks_for(ax: "Axes") -> Inks:
    """By what lies behind the plot: the axes, or the figure where those are transparent."""
    behind: Any = (ax.get_facecolor(), ax.figure.get_facecolor(), (1, 1, 1, 1))
    red, green, blue, _ = next(colour for colour in behind if colour[3] > 0.5)
    return ON_DARK if 0.2126 * red + 0.7152 * green + 0.0722 * blue < 0.5 else ON_LIGHT


def places(result: Assessment) -> Array:
    """Each cluster's place in the palette. Where there are many, the largest get the distinct colours."""
    if result.n_clusters <= len(PALETTE):
        return np.arange(result.n_clusters)
    return np.argsort(np.argsort(-result.clusters["size"].to_numpy(), kind="stable"))


def colours(result: Assessment, inks: Inks = ON_LIGHT) -> list[str]:
    """By cluster code; the last, at -1, is the noise's."""
    return [*(inks.palette[place % len(PALETTE)] for place in places(result)), inks.noise]


def label_of(result: Assessment, code: int) -> str:
    return "noise" if code < 0 else printable(result.clusters["label"].iloc[code], 22)


def printable(text: object, most: int) -> str:
    return clipped("".join(letter if letter.isprintable() else " " for letter in str(text)), most)
