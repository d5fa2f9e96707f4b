"""All valleys of a sample, and the groups that they mark out."""

import functools
import statistics
from dataclasses import dataclass, replace

import numpy as np

from .._base.types import Array
from ..compute import blas, blocks
from ..geometry.distances.dense import DenseDistance
from ..geometry.space import Space
from ..geometry.trees.neighbours import neighbours_among
from .projections import MOST_AXES, flattened, main_axes, projections_of, unrounded
from .valleys import NEIGHBOURS, Valleys, find_valleys

SURE, CLEAR = 1.2, 1.5  # thin curves break by chance at strengths up to about the first, and rarely past it
_FEWEST_DISTINCT = 30  # rows; with fewer, their copies are all the evidence that there is
_NEAR_DEEPEST = 0.9  # of the deepest valley's strength; chance could put such valleys in either order
_MOST_EVIDENCE = 2  # in log strength, so that one very deep valley does not outweigh several sure ones
_DECISIVENESS = 3  # a power on the evidence, so that the best-attested grouping all but decides
_NEGLIGIBLE = 0.01  # of the best grouping's weight; it could not change an order
_ROWS_A_NEIGHBOUR = 6  # two branches must each hold a few neighbourhoods
_UNLIKE_SCALES = 3  # the widest column over the median one; it then has nine times the say
_BACKGROUND = 5  # a row this many times farther from its neighbours than its group's rows is background


@dataclass(frozen=True)
class Grouping:
    """One way in which valleys divide the sample."""

    groups: Array  # of every row
    on_peak: Array  # whether the row is surely in its group
    is_background: Array
    weight: float

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1


@dataclass(frozen=True)
class Survey:
    rows: Array  # which rows of the surveyed space were looked at
    points: Array  # their first main axes
    found: list[Valleys]
    rescaled: bool = False  # whether the valleys show only once the columns are standardised

    @property
    def strength(self) -> float:
        """Of the deepest valley."""
        return max((float(valleys.strengths.max(initial=0)) for valleys in self.found), default=0.0)

    @functools.cached_property
    def groupings(self) -> list[Grouping]:
        """Best attested first, with weights that add up to 1. If no valley is sure, the deepest stand in."""
        least = min(SURE, _NEAR_DEEPEST * self.strength)
        evidence = [
            np.clip(np.log(valleys.strengths / least), 0, _MOST_EVIDENCE).sum() ** _DECISIVENESS
            for valleys in self.found
        ]
        ranked = sorted(zip(evidence, self.found, strict=True), key=lambda pair: -pair[0])
        kept = [(weight, valleys) for weight, valleys in ranked if weight > _NEGLIGIBLE * ranked[0][0]]
        whole = sum(weight for weight, _ in kept)
        return [_grouping(valleys, least, weight / whole) for weight, valleys in kept]

    @functools.cached_property
    def finer_groupings(self) -> list[Grouping]:
        """Once some valley is sure, those that are only likely. They can bear out labels, but pick none."""
        likely = [each for each in self.found if ((each.strengths >= 1) & (each.strengths < SURE)).any()]
        return [_grouping(valleys, 1.0, 0.0) for valleys in likely] if self.strength >= SURE else []

    @functools.cached_property
    def clear_grouping(self) -> Grouping | None:
        """By the clear valleys alone, in the projection that has most of them."""
        if self.strength < CLEAR:
            return None
        return _grouping(max(self.found, key=lambda each: np.sum(each.strengths >= CLEAR)), CLEAR, 1.0)


def survey(space: Space, seed: int) -> Survey:
    """Look for valleys in a space that is in memory and of a few thousand rows."""
    if not isinstance(space.distance, DenseDistance):
        return _survey(space, None)
    raw = unrounded(space.data, np.random.default_rng(seed))
    found = _survey(space, raw)
    if found.strength >= SURE or space.distance.embed.shape != "flat":
        return found
    # One wide column can hide the groups that the others show. Rule that out before saying there are none.
    spreads = space.distance.embed(raw).std(axis=0)
    if not spreads.any() or spreads.max() <= _UNLIKE_SCALES * statistics.median_low(spreads[spreads > 0]):
        return found
    rescaled = _survey(Space.of(raw, scale="standard"), None)
    return replace(rescaled, rescaled=True) if rescaled.strength >= SURE else found


def _survey(space: Space, raw: Array | None) -> Survey:
    with blas.one_thread():
        points = main_axes(space, raw).points
    # Copies of a row say nothing about gaps, unless there is little else.
    rows = np.sort(np.unique(np.round(points, 12), axis=0, return_index=True)[1])
    rows = rows if len(rows) >= _FEWEST_DISTINCT else np.arange(len(points))
    projections = [(projection, Space.euclidean(projection)) for projection in projections_of(points[rows])]
    work = [
        (*projection, k)
        for k in NEIGHBOURS
        for projection in projections
        if k <= max(len(rows) / _ROWS_A_NEIGHBOUR, min(len(rows), 2))
    ]
    found = list(blocks.run(lambda task: find_valleys(*task), work, "Looking for gaps"))
    axes = points[rows, :MOST_AXES]
    with blas.one_thread():
        return Survey(rows, axes if space.distance.embed.shape == "flat" else flattened(axes), found)


def _grouping(valleys: Valleys, least: float, weight: float) -> Grouping:
    peaks = valleys.peaks(least)
    groups = joined_to_nearest(valleys.points, peaks)
    cores = np.empty(len(groups))
    cores[valleys.rows] = valleys.cores
    usual = np.array([np.median(cores[peaks == peak]) for peak in range(peaks.max() + 1)])
    return Grouping(groups, peaks >= 0, cores > _BACKGROUND * usual[groups], weight)


def joined_to_nearest(points: Array, codes: Array) -> Array:
    """The codes, with each -1 replaced by the code of the nearest row that has one."""
    labelled, loose = np.flatnonzero(codes >= 0), np.flatnonzero(codes < 0)
    joined = codes.copy()
    if len(loose):
        space = Space.euclidean(points)
        joined[loose] = codes[labelled[neighbours_among(space, loose, 1, space.pack(labelled)).rows[:, 0]]]
    return joined
