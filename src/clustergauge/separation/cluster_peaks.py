"""Compare a labeling with the density of a sample, to find clusters that should be joined or split.

Throughout, ``codes`` gives the cluster of each row that the multimodality test saw, with -1 for noise.
"""

import itertools

import numpy as np

from .._base.types import Array
from ..cluster.leiden import leiden
from ..compute import blas
from ..geometry.space import Space
from ..neighbors.graph import NEIGHBOURS
from .gaussian_components import GaussianComponents
from .multimodality import SURE, Grouping, Multimodality, with_noise_assigned

FEW_AXES = 3  # In this many dimensions, even small groups show their valleys.
REAL_PART = 0.1  # A subgroup is worth splitting off if it holds more than this share of its cluster,
_MANY_PARTS = 0.25  # or if all subgroups but the largest together hold more than this share.
_MOST_OVERLAP = 0.45  # Two clusters whose peaks overlap more than this have no valley between them.
_MAJORITY = 0.5  # A cluster owns a peak if it holds more than this share of the peak's rows.
_LARGE_OVERLAP = 0.5  # as a share of the cluster's largest overlap with any other
_OFF_PEAK = 0.1  # the weight of a row that is on no peak, and was only assigned to the nearest one
_DIP, _DIP_ALONE = 2.0, 3.5  # the standard errors that a dip needs, in data with and without valleys
_NEAREST_TESTED = 5  # A cluster is tested against this many others. Farther ones join it through those.
_NEARLY_ALL = 0.8  # The edges of a peak and of its cluster never quite agree, so this share is enough.
_RESOLUTION = 1.0  # Leiden's communities are then finer than most groups.
_SMALLEST_COMMUNITY = 12  # Fewer rows cannot show a deep dip.


@blas.one_thread()
def groups_without_gaps(
    multimodality: Multimodality, codes: Array, apart: Array | bool = False
) -> tuple[list[Array], float]:
    """Return the sets of clusters that no valley or dip separates, and the deepest dip in standard errors.

    ``apart`` is a Boolean matrix of the pairs of clusters that are already known to be separate.
    """
    if (count := codes.max() + 1) < 2:
        return [], 0.0
    separate, has_valleys = np.eye(count, dtype=bool) | apart, multimodality.strength >= 1
    for grouping in multimodality.groupings + multimodality.finer_groupings if has_valleys else ():
        separate |= _on_different_peaks(grouping, codes)
    # Noise rows are put back, or any method could make a gap by discarding the rows in it.
    components = GaussianComponents.of(multimodality.points, with_noise_assigned(multimodality.points, codes))
    group_of, deepest, whole_peaks = np.arange(count), 0.0, _whole_peaks(multimodality, codes)
    for cluster in range(count):
        others = np.flatnonzero(~separate[cluster])
        distances = np.linalg.norm(components.means[others] - components.means[cluster], axis=1)
        for other in others[np.argsort(distances)[:_NEAREST_TESTED]]:
            pair = group_of[[other, cluster]]
            # A third cluster that touches two peaks does not close the valley between them.
            if pair[0] == pair[1] or np.isin(pair, group_of[whole_peaks]).all():
                continue
            line = components.line(cluster, other)
            if line.has_gap(_DIP if has_valleys else _DIP_ALONE):
                deepest = max(deepest, line.dip()[0])
            elif not (has_valleys and line.is_two_gaussians()):
                group_of[group_of == pair[0]] = pair[1]
    return [np.flatnonzero(group_of == group) for group in np.unique(group_of)], deepest


def _peak_table(peaks: Grouping, codes: Array, off_peak: float = 0.0) -> Array:
    """Return the contingency table of the noise (row 0) and the clusters against the density peaks."""
    table = np.zeros((codes.max() + 2, peaks.count))
    np.add.at(table, (codes + 1, peaks.groups), np.where(peaks.on_peak, 1.0, off_peak))
    return table


def _on_different_peaks(peaks: Grouping, codes: Array) -> Array:
    """Return, for each pair of clusters, whether their rows lie on different density peaks."""
    table = _peak_table(peaks, codes, _OFF_PEAK)[1:]
    shares = table / table.sum(axis=1, keepdims=True)
    overlap = np.sqrt(shares) @ np.sqrt(shares).T  # the Bhattacharyya coefficient
    np.fill_diagonal(overlap, 0)
    # A cluster that is a minority on many peaks overlaps no other by much, so its larger overlaps count.
    owned = (shares * table / np.maximum(table.sum(axis=0), 1e-300)).sum(axis=1)
    mingles = (owned < _MAJORITY)[:, None] & (overlap > _LARGE_OVERLAP * overlap.max(axis=1, keepdims=True))
    return (overlap <= _MOST_OVERLAP) & ~mingles & ~mingles.T


def _whole_peaks(multimodality: Multimodality, codes: Array) -> Array:
    """Return the clusters that have nearly the same rows as one density peak, if a valley reaches SURE."""
    if multimodality.strength < SURE:
        return np.zeros(0, int)
    table = _peak_table(multimodality.groupings[0], codes)
    larger = np.maximum(table.sum(axis=0), np.bincount(codes + 1)[:, None])
    return np.flatnonzero((table > _NEARLY_ALL * larger)[1:].any(axis=1))


def multimodal_clusters(peaks: Grouping, codes: Array) -> Array:
    """Return the clusters that hold most of the rows of two or more density peaks."""
    table = _peak_table(peaks, codes)
    held = np.where(table > _MAJORITY * table.sum(axis=0), table, 0)
    return np.flatnonzero(list(map(_is_worth_splitting, held[1:], table[1:].sum(axis=1))))


def lost_share(peaks: Grouping, codes: Array) -> float:
    """Return the share of all rows that lie on density peaks which the labeling treats as noise."""
    sizes = (table := _peak_table(peaks, codes)).sum(axis=0)
    return float(sizes[table[0] > _NEARLY_ALL * sizes].sum() / len(codes))


@blas.one_thread()
def clusters_with_subgroups(multimodality: Multimodality, codes: Array) -> Array:
    """Return the clusters that hold Leiden communities with deep dips in density between them.

    The valley test misses such subgroups when they are many and lie in many dimensions.
    """
    points = multimodality.points
    large = np.flatnonzero(np.bincount(codes + 1)[1:] >= 2 * _SMALLEST_COMMUNITY)
    if points.shape[1] <= FEW_AXES or not len(large):
        return large[:0]
    communities = leiden(Space.euclidean(points), _RESOLUTION, NEIGHBOURS, False, seed=0)
    return large[[_has_subgroups(points[codes == each], communities[codes == each]) for each in large]]


def _has_subgroups(points: Array, communities: Array) -> bool:
    """Return whether one cluster is worth splitting, after joining its communities that no dip separates."""
    kept = np.bincount(communities)[communities] >= _SMALLEST_COMMUNITY
    names, parts = np.unique(communities[kept], return_inverse=True)
    if len(names) < 2:
        return False
    components, group_of = GaussianComponents.of(points[kept], parts), np.arange(len(names))
    pairs, means = itertools.combinations(range(len(names)), 2), components.means
    for a, b in sorted(pairs, key=lambda pair: float(np.linalg.norm(means[pair[0]] - means[pair[1]]))):
        if group_of[a] != group_of[b] and not components.line(a, b).has_gap(_DIP_ALONE):
            group_of[group_of == group_of[b]] = group_of[a]
    return _is_worth_splitting(np.bincount(group_of, components.sizes), len(points))


def _is_worth_splitting(part_sizes: Array, cluster_size: float) -> bool:
    others = np.sort(part_sizes)[:-1]
    return bool(others.max(initial=0) > REAL_PART * cluster_size or others.sum() > _MANY_PARTS * cluster_size)
