"""The groups that gaps mark out: the peaks between valleys, or Gaussian bells where those fit better."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..compute import blas
from ..data.labels.codes import encode
from ..metrics.contingency import contingency_of
from ..separation.cluster_peaks import REAL_PART
from ..separation.gaussian_components import GaussianComponents
from ..separation.multimodality import SURE, Grouping, Multimodality, joined_to_nearest
from ..separation.subgroups import clusters_with_parts
from ..separation.valleys import is_lopsided
from .agreement import Ensemble

SMALLEST_BELL = 5  # rows; fewer have no shape
_MOST_BELLS = 128  # each is tried on every row, and a survey has too few rows for more
_MOSTLY = 0.9  # of the rows: all but the stragglers that any method misplaces or calls noise


@dataclass(frozen=True)
class GapGroups:
    panel: Ensemble  # of the judged rows
    judged: Array  # all but the rows that are far sparser than their group
    count: int
    by_bells: bool
    is_sure: bool  # whether there are sure valleys, and no group is known to hold further ones
    overruled: Array | None = None  # the valleys' groups of the judged rows, where bells cut them finer


def gap_groups(multimodality: Multimodality, suggestions: Sequence[Array]) -> GapGroups | None:
    """The bells are the best of the ``suggestions``, which are labelings of the survey's rows."""
    groupings = multimodality.groupings
    sure = groupings[0] if groupings and multimodality.strength >= 1 else None
    judged = np.ones(len(multimodality.rows), bool) if sure is None else ~sure.is_background
    offered = [codes[judged] for codes in (*suggestions, *(each.groups for each in groupings[:1]))]
    with blas.one_thread():
        components = _bell_groups(multimodality.points[judged], offered, sure, judged)
    if components is not None:
        count, overruled = int(components.max()) + 1, None if sure is None else sure.groups[judged]
        return GapGroups(
            Ensemble([components], [1.0]), judged, count, True, multimodality.strength >= SURE, overruled
        )
    if not groupings:
        return None
    panel = Ensemble([each.groups[judged] for each in groupings], [each.weight for each in groupings])
    with blas.one_thread():
        is_sure = multimodality.strength >= SURE and not len(
            clusters_with_parts(multimodality, groupings[0].groups)
        )
    return GapGroups(panel, judged, groupings[0].count, False, is_sure)


def _bell_groups(points: Array, labelings: list[Array], sure: Grouping | None, judged: Array) -> Array | None:
    """The best-fitting labeling's clusters, if those that no valley vouches for are real bells."""
    peaks = None if sure is None else np.where(sure.on_peak, sure.groups, -1)[judged]
    groups = np.zeros(len(points), int) if sure is None else sure.groups[judged]
    codes = _best_fit(points, labelings, peaks, groups)
    if codes is None:
        return None
    homes = _homes(codes, groups)
    doubted = np.bincount(homes)[homes] > 1
    return codes if doubted.any() and GaussianComponents.of(points, codes).are_distinct(doubted) else None


def _best_fit(points: Array, labelings: list[Array], peaks: Array | None, groups: Array) -> Array | None:
    """Of the labelings that cover the rows and keep the sure peaks apart, the best as Gaussians."""
    best, best_fit = None, -np.inf
    for codes in map(without_crumbs, labelings):
        if np.mean(codes >= 0) < _MOSTLY or not 1 <= codes.max() < _MOST_BELLS:
            continue
        codes = joined_to_nearest(points, codes)
        largest = np.bincount(codes).max()
        if is_lopsided(len(codes) - largest, largest, len(codes)):
            continue
        if peaks is not None and (not _keeps_apart(codes, peaks) or _has_fringe(codes, groups)):
            continue
        if (fit := GaussianComponents.of(points, codes).fit()) > best_fit:
            best, best_fit = codes, fit
    return best


def without_crumbs(codes: Array) -> Array:
    """Renumbered from 0, with the clusters that are too small to have a shape made noise."""
    sizes = np.bincount(codes + 1)
    kept = np.where(sizes[codes + 1] >= SMALLEST_BELL, codes, -1)
    return encode(kept).partition("exclude").codes


def _homes(codes: Array, groups: Array) -> Array:
    """The group that holds most of each cluster."""
    return contingency_of(codes, groups).to_array().argmax(axis=1)


def _has_fringe(codes: Array, groups: Array) -> bool:
    """Whether a cluster is tiny beside another of its group. Strays around a bell fit as one more."""
    sizes, homes = np.bincount(codes), _homes(codes, groups)
    return any(size < REAL_PART * sizes[homes == home].max() for size, home in zip(sizes, homes, strict=True))


def _keeps_apart(codes: Array, peaks: Array) -> bool:
    """Whether nearly every row on a peak is in a cluster that belongs to that peak."""
    table = contingency_of(codes[peaks >= 0], peaks[peaks >= 0]).to_array()
    return bool(table.max(axis=1).sum() >= _MOSTLY * table.sum())
