"""The consensus of a sample: weighted labelings that join the hierarchy in rating where groups are few.

Density groups follow any shape, but are reliable only in a few dimensions. The levels of the neighbour graph
work in any number, but slice long shapes. So density weighs more if three principal axes show the data well.
Segments replace the levels if there are no valleys, or if categories would break the graph into fragments.
"""

from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..cluster.leiden import leiden
from ..geometry.axes import ALL_AXES_UP_TO, FEW_AXES, GROUP_AXES, axes_of
from ..geometry.space import Space
from ..neighbors.graph import NEIGHBOURS, links_of
from ..separation.multimodality import Multimodality, continuous
from .agreement import Ensemble
from .density_groups import DensityGroups, density_groups
from .mixtures import mixture_in
from .sample_levels import sample_levels
from .segments import Refits, weighted_segments

_FINE = 2.9  # At this resolution, communities are small enough to show whether a projection mixes rows.
# Flatness rises from 0 to 1 between these ratios of ``neighbours_kept`` on three axes to that in full.
# Real data in many dimensions seldom passes the first, and shapes in any noisy columns reach the second.
_HIDDEN, _SHOWN = 0.85, 0.97
_SURE_WEIGHT, _DOUBTFUL_WEIGHT = 0.9, 0.4  # the most weight of density groups that are sure, and that are not
_LEAST_SUPPORT = 0.5  # Wide rows can hold groups with no valley. One mass gives its levels less support.
_SEGMENTS_STRIDE = 3  # Only every third segmentation is tried as Gaussians, since those of a count are alike.
_MIXTURE_COUNTS = range(2, 9)  # Each of these counts is tried too, since the levels can skip a small count.


class Consensus(NamedTuple):
    """An ensemble in which density groups weigh ``gap_weight``, and graph levels or segments the rest."""

    levels: Ensemble | None  # labelings of the rows that ``gaps`` judges
    gaps: DensityGroups | None
    gap_weight: float
    refits: Refits | None = None  # given if the levels are segments, which need not be natural groups

    def credits(self, codes: Array) -> Array:
        """Return weight × adjusted Rand index of ``codes`` with each labeling. Their sum is the agreement.

        ``codes`` labels the rows of the multimodality test, with -1 for noise.
        """
        judged = codes if self.gaps is None else codes[self.gaps.judged]
        parts = [(self.levels, 1 - self.gap_weight), (self.gaps and self.gaps.ensemble, self.gap_weight)]
        return np.concatenate([[], *(weight * each.credits(judged) for each, weight in parts if each)])


def consensus_of(sample: Space, multimodality: Multimodality, seed: int) -> Consensus:
    """Return the consensus on the rows of ``sample`` that the multimodality test saw."""
    has_valleys = multimodality.strength >= 1
    if multimodality.is_of_numbers:
        sample = continuous(sample, multimodality, seed)
    tested = sample if len(multimodality.rows) == sample.n_rows else sample.subset(multimodality.rows)
    if sample.kind.is_mixed or (not has_valleys and sample.n_columns <= ALL_AXES_UP_TO):
        return _by_segments(tested, multimodality, seed)
    # On a grid, copies would make each point a community, so the dequantized rows are used.
    on_grid = multimodality.has_discrete_levels and np.median(links_of(sample, 1, exact=False).lengths) == 0
    levels = sample_levels(space := Space.euclidean(multimodality.points) if on_grid else tested, seed)
    if not has_valleys and all(level.support < _LEAST_SUPPORT for level in levels):
        return _by_segments(tested, multimodality, seed)
    if not levels:
        return Consensus(None, density_groups(multimodality, []), 1.0)
    members, gaps = [(codes, level.weight) for level in levels for codes in level.labelings], None
    if weight := flatness(space, seed):
        offered = [codes for codes, _ in members] + [level.communities for level in levels]
        gaps = density_groups(multimodality, offered + [mixture_in(space, n, seed) for n in _MIXTURE_COUNTS])
        weight *= 0 if gaps is None else _SURE_WEIGHT if gaps.is_sure else _DOUBTFUL_WEIGHT
    return Consensus(_ensemble(members, gaps), gaps, weight)


def _by_segments(space: Space, multimodality: Multimodality, seed: int) -> Consensus:
    refits, gaps = Refits.of(space, seed), None
    if not (members := weighted_segments(refits, space, multimodality.strength >= 1)):
        return Consensus(None, density_groups(multimodality, []), 1.0)
    if not space.kind.is_mixed:  # Gaussian groups can be real, yet overlap too much for a valley.
        offered = [codes for codes, _ in members[::_SEGMENTS_STRIDE]]
        gaps = density_groups(multimodality, offered + [mixture_in(space, n, seed) for n in _MIXTURE_COUNTS])
        gaps = gaps if gaps and gaps.by_gaussians else None
    return Consensus(_ensemble(members, gaps), gaps, 0.0 if gaps is None else _DOUBTFUL_WEIGHT, refits)


def _ensemble(members: list[tuple[Array, float]], gaps: DensityGroups | None) -> Ensemble:
    """Return the weighted labelings without the background rows, which a candidate may fairly call noise."""
    return Ensemble([(codes if gaps is None else codes[gaps.judged], weight) for codes, weight in members])


def flatness(space: Space, seed: int) -> float:
    """Return how well three principal axes show a sample, from 0 to 1."""
    codes = leiden(space, _FINE, NEIGHBOURS, False, seed)
    projected = Space.euclidean(np.ascontiguousarray(axes_of(space, GROUP_AXES).points[:, :FEW_AXES]))
    kept = neighbours_kept(projected, codes) / in_full if (in_full := neighbours_kept(space, codes)) else 1.0
    return float(np.interp(kept, (_HIDDEN, _SHOWN), (0, 1)))


def neighbours_kept(space: Space, codes: Array) -> float:
    """Return the share of clustered rows' nearest neighbours that are in the same cluster as the row."""
    links = links_of(space, exact=False)
    same = (codes[links.rows] == codes[:, None])[(codes >= 0)[:, None] & np.isfinite(links.lengths)]
    return float(same.mean()) if same.size else np.nan
