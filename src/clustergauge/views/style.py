"""Colours that colour-blind readers can tell apart, and text that Matplotlib leaves as text."""

from typing import Any

import numpy as np

from .._base.types import Array
from ..judge.results import Assessment
from .grids import clipped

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
NOISE = "#000000"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def places(result: Assessment) -> Array:
    """Each cluster's place in the palette. Where there are many, the largest get the distinct colours."""
    if result.n_clusters <= len(PALETTE):
        return np.arange(result.n_clusters)
    return np.argsort(np.argsort(-result.clusters["size"].to_numpy(), kind="stable"))


def colours(result: Assessment) -> list[str]:
    """By cluster code; the last, at -1, is the noise's."""
    return [*(PALETTE[place % len(PALETTE)] for place in places(result)), NOISE]


def label_of(result: Assessment, code: int) -> str:
    return "noise" if code < 0 else printable(result.clusters["label"].iloc[code], 22)


def printable(text: object, most: int) -> str:
    return clipped("".join(letter if letter.isprintable() else " " for letter in str(text)), most)
