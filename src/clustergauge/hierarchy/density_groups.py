"""The groups that density shows: the peaks between valleys, or Gaussian components that divide those further.

Gaussian components replace the peaks only if they keep the peaks apart, and those that share a peak are
peaked and unambiguous or have dips between them. Slices of one mass are flat, so they fail.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..cluster.numbering import without_small_clusters
from ..compute import blas
from ..metrics.contingency import contingency_of
from ..separation.gaussian_components import GaussianComponents
from ..separation.multimodality import Multimodality, with_noise_assigned
from ..separation.tuned import REAL_PART, SURE
from ..separation.valleys import is_lopsided
from .agreement import Ensemble
from .subgroups import clusters_with_subgroups

_SMALLEST_COMPONENT = 5  # Fewer rows have no shape.
_MOST_COMPONENTS = 128  # Each is evaluated on every row, and the sample has too few rows for more.
_MOSTLY = 0.9  # Any method misplaces some rows or calls them noise, so this share counts as all.


@dataclass(frozen=True)
class DensityGroups:
    """The labelings that density gives a sample: one for each set of valleys, or one by Gaussians."""

    ensemble: Ensemble  # labelings of the judged rows
    judged: Array  # whether each row is judged, as all are but the sparse background
    count: int
    by_gaussians: bool
    is_sure: bool  # whether there are sure valleys, and no group is known to hold subgroups
    overruled: Array | None = None  # the judged rows' peaks, if Gaussian components replaced those


def density_groups(multimodality: Multimodality, labelings: Sequence[Array]) -> DensityGroups | None:
    """Return the groups that density shows in the rows of the multimodality test, or None if it shows none.

    They are the best of ``labelings`` if its clusters are real Gaussian components, and otherwise the peaks.
    """
    groupings, is_sure = multimodality.groupings, multimodality.strength >= SURE
    judged, groups, on_peak = np.ones(len(multimodality.rows), bool), None, None
    if groupings and multimodality.strength >= 1:
        judged = ~groupings[0].is_background
        groups, on_peak = groupings[0].groups[judged], groupings[0].on_peak[judged]
    offered = [codes[judged] for codes in (*labelings, *(each.groups for each in groupings[:1]))]
    if (codes := _best_gaussians(multimodality.points[judged], offered, groups, on_peak)) is not None:
        return DensityGroups(Ensemble([(codes, 1.0)]), judged, int(codes.max()) + 1, True, is_sure, groups)
    if not groupings:
        return None
    ensemble = Ensemble([(each.groups[judged], each.weight) for each in groupings])
    is_sure = is_sure and not len(clusters_with_subgroups(multimodality, groupings[0].groups))
    return DensityGroups(ensemble, judged, groupings[0].count, False, is_sure)


@blas.one_thread()
def _best_gaussians(
    points: Array, labelings: list[Array], groups: Array | None, on_peak: Array | None
) -> Array | None:
    """Return the labeling with the best Gaussian ICL, or None unless it really subdivides ``groups``.

    ``groups`` and ``on_peak`` come from the best grouping by valleys, and are None if there is no valley.
    """
    best, best_icl = None, -np.inf
    for codes in map(without_tiny_clusters, labelings):
        if np.mean(codes >= 0) < _MOSTLY or not 1 <= codes.max() < _MOST_COMPONENTS:
            continue
        largest = np.bincount(codes := with_noise_assigned(points, codes)).max()
        if is_lopsided(len(codes) - largest, largest, len(codes)):
            continue
        is_allowed = groups is None or _refines(codes, groups, on_peak)
        if is_allowed and (icl := GaussianComponents.of(points, codes).icl()) > best_icl:
            best, best_icl = codes, icl
    if best is None:
        return None
    parents = np.zeros(best.max() + 1, int) if groups is None else _parents(best, groups)
    doubted = np.bincount(parents)[parents] > 1
    return best if doubted.any() and GaussianComponents.of(points, best).are_distinct(doubted) else None


def without_tiny_clusters(codes: Array) -> Array:
    """Return the codes with clusters too small to have a shape made noise, and the rest renumbered from 0."""
    return without_small_clusters(codes, _SMALLEST_COMPONENT)


def _parents(codes: Array, groups: Array) -> Array:
    """Return, for each cluster, the group that holds most of its rows."""
    return contingency_of(codes, groups).to_array().argmax(axis=1)


def _refines(codes: Array, groups: Array, on_peak: Array | None) -> bool:
    """Return whether no cluster spans two peaks, and none is tiny beside the largest in its group."""
    table = contingency_of(codes[on_peak], groups[on_peak]).to_array()
    if table.max(axis=1).sum() < _MOSTLY * table.sum():
        return False
    sizes, parents = np.bincount(codes), _parents(codes, groups)
    return bool((sizes >= REAL_PART * (sizes * (parents == parents[:, None])).max(axis=1)).all())
