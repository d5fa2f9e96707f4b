"""How a labeling's clusters lie on the peaks and valleys of the data."""

import numpy as np

from .._base.types import Array
from .gaussian_components import GaussianComponents, Line
from .multimodality import SURE, Grouping, Multimodality, joined_to_nearest

# Two clusters whose rows overlap this much on the same peaks have no valley between them.
_SHARED_PEAKS = 0.45
_DIP, DIP_ALONE = 2.0, 3.5  # standard errors; a dip needs more if no valley backs it
_DEEP = 0.3  # the middle over the emptier centre; a bent band seen end-on stays above this
_OFF_PEAK = 0.1  # the weight of a row that only lies nearest to a peak, which is a guess
_STRONG_RIVAL = 0.5  # of the overlap with the closest rival
_NEAREST_RIVALS = 5  # farther ones are joined through these, if at all
_MAJORITY = 0.5
_NEARLY_ALL = 0.8  # of a peak or a cluster; their edges never quite agree
REAL_PART = 0.1  # of a cluster; a smaller group beside its largest is not worth a split
_MANY_PARTS = 0.25  # unless there are enough of them to make up this much


def _parted_by(grouping: Grouping, codes: Array) -> Array:
    """For each pair of clusters, whether their rows lie on different peaks."""
    table = np.zeros((codes.max() + 2, grouping.count))
    np.add.at(table, (codes + 1, grouping.groups), np.where(grouping.on_peak, 1.0, _OFF_PEAK))
    table = table[1:]
    shares = table / table.sum(axis=1, keepdims=True)
    overlap = np.sqrt(shares) @ np.sqrt(shares).T
    np.fill_diagonal(overlap, 0)
    # Scattered over many peaks that are mostly others', a cluster overlaps no single rival by much.
    owned = (shares * table / np.maximum(table.sum(axis=0), 1e-300)).sum(axis=1)
    mingles = (owned < _MAJORITY)[:, None] & (overlap > _STRONG_RIVAL * overlap.max(axis=1, keepdims=True))
    return (overlap <= _SHARED_PEAKS) & ~mingles & ~mingles.T


def groups_without_gaps(
    multimodality: Multimodality, codes: Array, apart: Array | None = None
) -> tuple[Array, float]:
    """Join the clusters that neither a valley nor a dip along a line parts. Also returns the deepest dip.

    ``apart`` marks the pairs of clusters that are known to be parted.
    """
    count = codes.max() + 1
    parted = np.eye(count, dtype=bool) | (False if apart is None else apart)
    for grouping in (
        multimodality.groupings + multimodality.finer_groupings if multimodality.strength >= 1 else ()
    ):
        parted |= _parted_by(grouping, codes)
    # Noise goes back in, or any method could make a gap by discarding the rows in it.
    components = GaussianComponents.of(multimodality.points, joined_to_nearest(multimodality.points, codes))
    group_of, deepest = np.arange(count), 0.0
    owners = (
        _peak_owners(multimodality.groupings[0], codes) if multimodality.strength >= SURE else group_of[:0]
    )
    for cluster in range(count):
        rivals = np.flatnonzero(~parted[cluster])
        for rival in rivals[
            np.argsort(np.linalg.norm(components.means[rivals] - components.means[cluster], axis=1))[
                :_NEAREST_RIVALS
            ]
        ]:
            ends = group_of[[rival, cluster]]
            # A third cluster that touches both does not close the valley between two peaks.
            if ends[0] == ends[1] or np.isin(ends, group_of[owners]).all():
                continue
            line = components.line(cluster, rival)
            if is_gap(line, _DIP if multimodality.strength >= 1 else DIP_ALONE):
                deepest = max(deepest, line.dip()[0])
            elif multimodality.strength < 1 or not line.is_two_bells():
                group_of[group_of == group_of[rival]] = group_of[cluster]
    return group_of, deepest


def is_gap(line: Line, least_errors: float) -> bool:
    errors, ratio = line.dip()
    # A bent band also thins in the middle when seen end-on, but only a little, and it is not a bell.
    return errors >= least_errors and (ratio <= _DEEP or line.is_bell_shaped())


def _on_peaks(peaks: Grouping, codes: Array) -> Array:
    """How many rows of the noise, and then of each cluster, lie on each peak."""
    table = np.zeros((codes.max() + 2, peaks.count))
    np.add.at(table, (codes[peaks.on_peak] + 1, peaks.groups[peaks.on_peak]), 1)
    return table


def _peak_owners(peaks: Grouping, codes: Array) -> Array:
    """The clusters that are much the same rows as one peak."""
    table = _on_peaks(peaks, codes)
    most = np.maximum(table.sum(axis=0), np.bincount(codes + 1)[:, None])
    return np.flatnonzero((table > _NEARLY_ALL * most)[1:].any(axis=1))


def double_clusters(peaks: Grouping, codes: Array) -> Array:
    """The clusters that hold most of two peaks or more."""
    table = _on_peaks(peaks, codes)
    held = np.where(table > _MAJORITY * table.sum(axis=0), table, 0)
    return np.flatnonzero([is_several(*each) for each in zip(held[1:], table[1:].sum(axis=1), strict=True)])


def is_several(parts: Array, size: float) -> bool:
    """Whether a cluster of that size is worth splitting into groups of these sizes."""
    others = np.sort(parts)[:-1]
    return bool(others.max(initial=0) > REAL_PART * size or others.sum() > _MANY_PARTS * size)


def lost_share(peaks: Grouping, codes: Array) -> float:
    """The share of rows that lie on peaks which are mostly in no tested cluster."""
    sizes = np.bincount(peaks.groups[peaks.on_peak])
    loose = np.bincount(peaks.groups[peaks.on_peak], codes[peaks.on_peak] < 0)
    return float(sizes[loose > _NEARLY_ALL * sizes].sum() / len(codes))
