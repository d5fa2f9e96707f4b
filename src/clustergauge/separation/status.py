"""Give each cluster a status, from the neighbour graph and from the gaps that the verdict found."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from .._base.types import Array
from ..compute import blas, blocks
from ..data.labels.codes import Partition
from ..duplicates.copies import copies_of
from ..duplicates.distinct import FEWEST_JUDGED
from ..geometry.space import Sample
from ..neighbors.graph import rank_graph
from ..neighbors.index import NeighborIndex
from ..neighbors.reference_rows import lend_neighbours, sample_of
from ..sampling import evenly_spaced
from .cluster_peaks import REAL_PART
from .connectivity import Connectivity
from .sweep_cuts import CutRatio, cut_ratio_between, sweep_cut

Status = Literal["sound", "merge", "split", "scattered", "unsure"]
STATUSES: tuple[Status, ...] = get_args(Status)
# The codes of a status's causes. ``views/sentences/statuses.py`` has the sentence for each.
_Fault = Literal["mingled", "slice", "no_gap", "low_cut_ratio", "valley", "no_partner", "fragmented"]
Cause = Literal["apart", "unseen_gap", "few_rows", "not_examined", "no_clusters", _Fault]

_FRAGMENT = 0.25  # A fragmented cluster's largest connected component holds less than this share of it.
_LOW_NCUT = 0.08  # The best normalised cut of a single class is usually about 0.2.
_SMALL_CUT_ROWS = 8  # With thirty links a row, about this many rows' links cross any cut of a small cluster.
# A border is a gap if its cut ratio is low and each side has enough rows, or is fairly low with a deep dip.
_LOW_RATIO, _FEWEST_BY_RATIO, _FAIRLY_LOW_RATIO, _DEEP_DIP = 0.1, 15, 0.5, 3.0
_HIGH_RATIO, _NO_DIP = 0.5, 2.5  # A cut through one mass has a ratio near 1, and a dip near 0.
# A cluster's main partner has 1.5 times the links of any other, and a third of all that leave the cluster.
# Among many touching classes, or for a catch-all cluster, there is no such partner.
_LEAD, _MAIN_PARTNER = 1.5, 1 / 3
_CLOSED = 0.05  # Joined clusters with a lower conductance than this form a group of their own.
_PROBES = 64  # the number of a cluster's rows that look for the nearest other cluster


class Gaps(NamedTuple):
    """The verdict's findings about gaps, in the clusters' codes."""

    are_none: bool  # whether the verdict is "none"
    joined: list[Array]  # each set of clusters that no gap separates
    double: Array  # the clusters that a valley runs through


@dataclass(frozen=True)
class Diagnosis:
    """One cluster's status, with the code of its cause and the figures that the cause's sentence quotes."""

    status: Status
    cause: Cause
    partner: int = -1  # the code of the cluster to merge with, or else of the closest one in the graph
    own: float = math.nan  # the weighted share of its rows' neighbours that are in it
    by_chance: float = math.nan  # that share under random labels
    toward: float = math.nan  # the share of its rows' neighbours that are in the partner
    cut_ratio: float = math.nan
    parts: tuple[Array, ...] = field(default=(), repr=False)  # the examined rows on each side of the border


def diagnose(connectivity: Connectivity, gaps: Gaps) -> list[Diagnosis]:
    """Return the diagnosis of each cluster, in the order of their codes."""
    found = {}
    if judged := np.flatnonzero(connectivity.judged).tolist():
        tests = _Tests(connectivity, gaps)
        with blas.one_thread():
            found = dict(zip(judged, blocks.run(tests.run, judged, "Examining clusters"), strict=True))
    too_small = Diagnosis("unsure", "few_rows")
    return [found.get(code, too_small) for code in range(len(connectivity.judged))]


def merged_sets(partners: Array) -> Array:
    """Return each cluster's connected component, if each is linked to its partner. -1 means no partner."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    linked = np.flatnonzero(partners >= 0)
    links = sparse.csr_matrix((np.ones(len(linked)), (linked, partners[linked])), (len(partners),) * 2)
    return connected_components(links, directed=False)[1]


class _Tests:
    def __init__(self, connectivity: Connectivity, gaps: Gaps) -> None:
        self.connectivity, self.gaps = connectivity, gaps
        # Cuts use distinct rows only, since copies link just to each other and would pass for groups.
        self.sample = sample_of(connectivity.space, copies_of(connectivity.space).firsts)
        lend_neighbours(Sample(np.arange(connectivity.space.n_rows), connectivity.space), self.sample)
        codes = connectivity.members.codes[self.sample.rows]
        self.clusters = Partition.of_codes(codes, len(connectivity.judged))
        self.graph = rank_graph(self.sample.space) if len(self.sample.rows) > 1 else None

    def run(self, code: int) -> Diagnosis:
        """Return the first diagnosis that applies to a cluster: scattered, mingled, split, slice or sound."""
        connectivity = self.connectivity
        outward, partner = connectivity.outward(code)
        own, by_chance = float(connectivity.inside[code]), float(connectivity.shares[code])
        found = Diagnosis("sound", "apart", partner, own, by_chance, float(outward[partner]))
        if connectivity.scattered[code]:
            return replace(found, status="scattered", cause="no_partner")
        if (other := connectivity.mingled_with(code)) >= 0:
            toward = float(outward[other])
            return replace(found, status="merge", cause="mingled", partner=other, toward=toward)
        group = next((group for group in self.gaps.joined if code in group), np.array([code]))
        fault = self._split(code, found) or self._slice(code, found, group, outward)
        return fault or (self._under_verdict_none(code, found, group) if self.gaps.are_none else found)

    def _split(self, code: int, found: Diagnosis) -> Diagnosis | None:
        """Return a diagnosis if the cluster is in fragments, or a valley or a low cut ratio divides it."""
        from scipy.sparse.csgraph import connected_components

        rows, connectivity = self.clusters.members(code), self.connectivity
        by_valley = replace(found, status="split", cause="valley") if code in self.gaps.double else None
        # Rows that are known only by their distances cannot be dequantized, so each level would be cut off.
        is_discrete = connectivity.has_discrete_levels and connectivity.space.distance.norm is None
        if self.graph is None or len(rows) < 2 * FEWEST_JUDGED or is_discrete:
            return by_valley
        graph = self.graph[rows][:, rows]
        pieces = np.bincount(connected_components(graph, directed=False)[1])
        if pieces.max() < min(_FRAGMENT * len(rows), FEWEST_JUDGED):
            return replace(found, status="scattered", cause="fragmented")
        side, ncut = sweep_cut(graph, max(FEWEST_JUDGED, math.ceil(REAL_PART * len(rows))))
        sides = sorted((rows[side], rows[~side]), key=len, reverse=True)
        parts = tuple(connectivity.rows[self.sample.rows[each]] for each in sides)
        is_low = ncut <= max(_LOW_NCUT, _SMALL_CUT_ROWS / len(rows))
        if is_low and _is_gap(ratio := cut_ratio_between(self.sample.space, self.graph, *sides)):
            return replace(found, status="split", cause="low_cut_ratio", cut_ratio=ratio.at_most, parts=parts)
        return by_valley and replace(by_valley, parts=parts)

    def _slice(self, code: int, found: Diagnosis, group: Array, outward: Array) -> Diagnosis | None:
        """Return "merge" if the cluster and its partner, in one joined ``group``, are slices of one mass."""
        connectivity, partner = self.connectivity, found.partner
        if partner not in group:
            return None
        needed = max(_LEAD * np.delete(outward, partner).max(), _MAIN_PARTNER * outward.sum())
        is_pair = outward[partner] >= needed and connectivity.outward(partner)[1] == code
        is_suspect = is_pair or self.gaps.are_none or connectivity.conductance(group) < _CLOSED
        ratio = self._border(code, partner) if is_suspect else None
        if not (ratio and ratio.typical > _HIGH_RATIO and ratio.dip < _NO_DIP):
            return None
        parts = tuple(connectivity.rows[connectivity.members.members(each)] for each in (code, partner))
        return replace(found, status="merge", cause="slice", parts=parts)

    def _under_verdict_none(self, code: int, found: Diagnosis, group: Array) -> Diagnosis:
        """Under the verdict "none", return "merge" or "unsure", or "sound" if the cut ratio shows a gap."""
        members, space = self.connectivity.members, self.connectivity.space
        if not len(group := group[(group != code) & self.connectivity.mergeable[group]]):
            return replace(found, status="unsure", cause="no_clusters")
        if found.partner not in group:  # Noise lies between the clusters, so the nearest one is taken.
            own, others = members.members(code), np.flatnonzero(np.isin(members.codes, group))
            probes = own[evenly_spaced(len(own), _PROBES)]
            near = NeighborIndex(space, others).query_rows(probes, 1, exact=True)
            found = replace(found, partner=int(members.codes[others[near.rows[near.rdists.argmin(), 0]]]))
        elif not members.n_left_out and (ratio := self._border(code, found.partner)) and _is_gap(ratio):
            return replace(found, cause="unseen_gap")
        return replace(found, status="merge", cause="no_gap")

    def _border(self, *pair: int) -> CutRatio | None:
        """Return the cut ratio between two clusters, or None if either has too few distinct rows."""
        sides = list(map(self.clusters.members, sorted(pair)))
        is_testable = min(map(len, sides)) >= FEWEST_JUDGED
        return cut_ratio_between(self.sample.space, self.graph, *sides) if is_testable else None


def _is_gap(ratio: CutRatio) -> bool:
    is_low = ratio.at_most < _LOW_RATIO and ratio.fewest >= _FEWEST_BY_RATIO
    return is_low or (ratio.at_most < _FAIRLY_LOW_RATIO and ratio.dip > _DEEP_DIP)
