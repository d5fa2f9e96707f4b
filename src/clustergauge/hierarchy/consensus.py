"""What every labeling of some rows is rated against. It comes from the rows alone.

Valleys follow any shape, but see well only in a few dimensions. The levels of the graph see in any number,
but slice long shapes. So the valleys count for as much as three axes show of the data. Where there are no
valleys, or categories have a say and would break the graph into crumbs, segments replace its levels.
"""

from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..geometry.axes import ALL_AXES_UP_TO, GROUP_AXES, axes_of
from ..geometry.space import Space
from ..neighbors.graph import (
    links_of,
)
from ..separation.multimodality import Multimodality, continuous
from ..separation.projections import PLAIN_AXES
from .agreement import Ensemble
from .density_groups import GapGroups, gap_groups
from .levels import Level, levels_of, mixture_in
from .segments import Refits, weighed_divisions

_FINE = 2.4  # the resolution of communities that are small enough to show whether a projection mixes rows
# Of the neighbours that such communities keep, the share that they keep on those axes. Real data in many
# dimensions seldom passes the first, and shapes in any number of noisy columns reach the second.
_HIDDEN, _SHOWN = 0.85, 0.97
# The most say that gaps have. The levels keep a little to settle ties, and more where no sure valley speaks.
_SURE_GAPS, _DOUBTFUL_GAPS = 0.9, 0.4
_SUPPORTED = 0.5  # wide rows can hold real groups and show no valley; one mass gives its levels less support
_SUGGESTING = 3  # one in so many segmentations is tried as bells, since those of one count are much alike
_FEW_BELLS = range(2, 9)  # each is tried, as the levels can step over a small count


@dataclass(frozen=True)
class Consensus:
    levels: Ensemble | None  # of the rows that the gaps judge
    gaps: GapGroups | None
    gap_weight: float
    refits: Refits | None = None  # if its levels are segments, which need not be natural

    def credits(self, codes: Array) -> Array:
        """The adjusted Rand index with each of its labelings, times that one's weight. They add up to the
        agreement. The codes are of the survey's rows, with -1 for noise.
        """
        judged = codes if self.gaps is None else codes[self.gaps.judged]
        panels = [(self.levels, 1 - self.gap_weight), (self.gaps and self.gaps.panel, self.gap_weight)]
        return np.concatenate([[], *(say * panel.credits(judged) for panel, say in panels if panel)])


def consensus_of(sample: Space, multimodality: Multimodality, seed: int) -> Consensus:
    has_no_gaps = multimodality.strength < 1
    if multimodality.is_of_numbers:
        sample = continuous(sample, multimodality, seed)
    if sample.kind.is_mixed or (has_no_gaps and sample.n_columns <= ALL_AXES_UP_TO):
        return _by_segments(sample, multimodality, seed)
    space = _surveyed(sample, multimodality)
    levels = levels_of(space, seed)
    if has_no_gaps and max((level.support for level in levels), default=0) < _SUPPORTED:
        return _by_segments(sample, multimodality, seed)
    if not levels:
        return Consensus(None, gap_groups(multimodality, []), 1.0)
    members = [(codes, level.weight) for level in levels for codes in level.labelings]
    labelings, weights = zip(*members, strict=True)
    gaps, weight = None, float(np.interp(_plainness(space, levels), (_HIDDEN, _SHOWN), (0, 1)))
    if weight:
        mixtures = [mixture_in(space, count, seed) for count in _FEW_BELLS]
        gaps = gap_groups(multimodality, [*labelings, *(level.communities for level in levels), *mixtures])
        weight *= 0 if gaps is None else _SURE_GAPS if gaps.is_sure else _DOUBTFUL_GAPS
    # The levels give every row a group, so over strays they would count against a candidate's noise.
    judged = slice(None) if gaps is None else gaps.judged
    return Consensus(Ensemble([codes[judged] for codes in labelings], weights), gaps, weight)


def _by_segments(sample: Space, multimodality: Multimodality, seed: int) -> Consensus:
    space = sample if len(multimodality.rows) == sample.n_rows else sample.subset(multimodality.rows)
    refits = Refits.of(space, seed)
    divisions = weighed_divisions(refits, space, multimodality.strength >= 1)
    if not divisions:
        return Consensus(None, gap_groups(multimodality, []), 1.0)
    members = [(codes, weight) for division, weight in divisions for codes in division.labelings]
    labelings, weights = zip(*members, strict=True)
    gaps = None
    if not space.kind.is_mixed:  # bells can overlap too much for a valley
        mixtures = [mixture_in(space, count, seed) for count in _FEW_BELLS]
        gaps = gap_groups(multimodality, [*labelings[::_SUGGESTING], *mixtures])
        gaps = gaps if gaps and gaps.by_bells else None
    weight = 0.0 if gaps is None else _DOUBTFUL_GAPS
    judged = slice(None) if gaps is None else gaps.judged
    return Consensus(Ensemble([codes[judged] for codes in labelings], weights), gaps, weight, refits)


def _surveyed(sample: Space, multimodality: Multimodality) -> Space:
    """On a grid, copies would make each point a community, so there the rows are taken as spread."""
    if multimodality.has_discrete_levels and np.median(links_of(sample, 1, exact=False).lengths) == 0:
        return Space.euclidean(multimodality.points)
    return sample if len(multimodality.rows) == sample.n_rows else sample.subset(multimodality.rows)


def _plainness(space: Space, levels: list[Level]) -> float:
    """How well the first axes keep neighbours together, where 1 is as well as all the columns do."""
    codes = min(levels, key=lambda level: abs(level.resolution - _FINE)).communities
    projected = Space.euclidean(np.ascontiguousarray(axes_of(space, GROUP_AXES).points[:, :PLAIN_AXES]))
    in_full = neighbours_kept(space, codes)
    return neighbours_kept(projected, codes) / in_full if in_full else 1.0


def neighbours_kept(space: Space, codes: Array) -> float:
    """The share of the nearest neighbours of rows in clusters that are in the same cluster."""
    same = (codes[links_of(space, exact=False).rows] == codes[:, None])[codes >= 0]
    return float(same.mean()) if same.size else np.nan
