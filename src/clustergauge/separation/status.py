"""Whether each cluster can be trusted, from the links between neighbours and from the verdict's gaps."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np

from .._base.types import Array
from ..compute import blas, blocks
from ..data.labels.codes import Partition
from ..duplicates.copies import copies_of
from ..duplicates.distinct import FEWEST_JUDGED
from ..neighbors.graph import (
    rank_graph,
)
from ..neighbors.index import NeighborIndex
from ..neighbors.reference_rows import sample_of
from ..sampling import evenly_spaced
from .cluster_peaks import REAL_PART
from .connectivity import Connectivity
from .sweep_cuts import CutRatio, cut_ratio_between, sweep_cut

Status = Literal["sound", "merge", "split", "scattered", "unsure"]
STATUSES: tuple[Status, ...] = get_args(Status)
Cause = Literal[
    "apart",
    "unseen_gap",
    "mingled",
    "slice",
    "no_gap",
    "seam",
    "valley",
    "no_partner",
    "crumbs",
    "few_rows",
    "no_clusters",
]

_CRUMBS = 0.25  # of a cluster, in its largest connected piece
_THIN_CUT = 0.08  # of the links that a random cut would cross; one class's best cut usually crosses 0.2
_SPILLED = 8  # rows' worth of links cross any cut of a small cluster, since each row has thirty neighbours
# A seam is a gap if it is thin, or if it is fairly thin and the rows also dip there.
_THIN_SEAM, _FEWEST_BY_SEAM, _FAIRLY_THIN, _DEEP_DIP = 0.1, 15, 0.5, 3.0
_THICK_SEAM, _NO_DIP = 0.5, 2.5  # a cut through one mass has a seam of 1 and a dip of 0, give or take
_LEAD = 1.5  # times its links to any other; in a crowd of classes that all touch, none has such a partner
_MAIN_PARTNER = 1 / 3  # of its links to all others; a catch-all cluster has some to each
_CLOSED = 0.05  # of their links, or of the other clusters', that leave a set of clusters which run together
_PROBES = 64  # rows of a cluster that look for the nearest other


@dataclass(frozen=True)
class Gaps:
    """What the verdict found, in clusters' codes."""

    are_none: bool
    joined: list[Array]  # each set of clusters that run together
    double: Array  # the clusters that a valley runs through

    def group_of(self, code: int) -> Array:
        return next((group for group in self.joined if code in group), np.array([code]))


@dataclass(frozen=True)
class Diagnosis:
    status: Status
    cause: Cause
    partner: int = -1  # the code of the cluster to merge with, or else of the one that it is most bound to
    own: float = math.nan  # the share of its rows' neighbours that are in it
    by_chance: float = math.nan  # and what its size alone would give
    toward: float = math.nan  # the share that are in the partner
    cut_ratio: float = math.nan
    # The examined rows on each side of a split, or of a slice and its partner
    parts: tuple[Array, ...] = field(default=(), repr=False)


def diagnose(connectivity: Connectivity, gaps: Gaps) -> list[Diagnosis]:
    """One for each code."""
    diagnoses = [Diagnosis("unsure", "few_rows")] * len(connectivity.judged)
    if judged := np.flatnonzero(connectivity.judged).tolist():
        tests = _Tests(connectivity, gaps)
        with blas.one_thread():
            for code, found in zip(judged, blocks.run(tests.run, judged, "Examining clusters"), strict=True):
                diagnoses[code] = found
    return diagnoses


def merged_sets(partners: Array) -> Array:
    """One number for each set of clusters that name one another. A partner of -1 is none."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    naming = np.flatnonzero(partners >= 0)
    links = sparse.csr_matrix((np.ones(len(naming)), (naming, partners[naming])), (len(partners),) * 2)
    return connected_components(links, directed=False)[1]


class _Tests:
    def __init__(self, connectivity: Connectivity, gaps: Gaps) -> None:
        self.connectivity, self.gaps = connectivity, gaps
        # The copies that a thin cluster has kept link only to each other, and would pass for groups.
        self.distinct = sample_of(connectivity.space, copies_of(connectivity.space).firsts)
        self.shapes = Partition.of_codes(
            connectivity.members.codes[self.distinct.rows], len(connectivity.judged)
        )
        self.graph = rank_graph(self.distinct.space) if len(self.distinct.rows) > 1 else None

    def run(self, code: int) -> Diagnosis:
        connectivity = self.connectivity
        outward, partner = connectivity.outward(code)
        shares = connectivity.own[code], connectivity.shares[code], outward[partner] if partner >= 0 else 0.0
        found = Diagnosis("sound", "apart", partner, *map(float, shares))  # type: ignore[arg-type]
        if connectivity.scattered[code]:
            return replace(found, status="scattered", cause="no_partner")
        if (twin := connectivity.twin(code)) >= 0:
            return replace(found, status="merge", cause="mingled", partner=twin, toward=float(outward[twin]))
        return (
            self._if_divided(code, found)
            or self._if_a_slice(code, found, outward)
            or (self._among_no_clusters(code, found) if self.gaps.are_none else found)
        )

    def _if_divided(self, code: int, found: Diagnosis) -> Diagnosis | None:
        from scipy.sparse.csgraph import connected_components

        rows = self.shapes.members(code)
        by_valley = replace(found, status="split", cause="valley") if code in self.gaps.double else None
        # Rows that are known only by their distances cannot be spread over their steps.
        has_discrete_levels = (
            self.connectivity.has_discrete_levels and self.connectivity.space.distance.norm is None
        )
        if self.graph is None or len(rows) < 2 * FEWEST_JUDGED or has_discrete_levels:
            return by_valley
        graph = self.graph[rows][:, rows]
        pieces = np.bincount(connected_components(graph, directed=False)[1])
        if pieces.max() < min(_CRUMBS * len(rows), FEWEST_JUDGED):
            return replace(found, status="scattered", cause="crumbs")
        cut = sweep_cut(graph, max(FEWEST_JUDGED, math.ceil(REAL_PART * len(rows))))
        sides = sorted((rows[cut.side], rows[~cut.side]), key=len, reverse=True)
        parts = tuple(self.connectivity.rows[self.distinct.rows[side]] for side in sides)
        if cut.crossing <= max(_THIN_CUT, _SPILLED / len(rows)) and _is_gap(
            cut_ratio := cut_ratio_between(self.distinct.space, self.graph, *sides)
        ):
            return replace(found, status="split", cause="seam", cut_ratio=cut_ratio.at_most, parts=parts)
        return by_valley and replace(by_valley, parts=parts)

    def _if_a_slice(self, code: int, found: Diagnosis, outward: Array) -> Diagnosis | None:
        group, partner = self.gaps.group_of(code), found.partner
        if partner not in group:
            return None
        leads = outward[partner] >= _LEAD * np.delete(outward, partner).max()
        leads &= outward[partner] >= _MAIN_PARTNER * outward.sum()
        is_pair = leads and self.connectivity.outward(partner)[1] == code
        if not (is_pair or self.gaps.are_none or self.connectivity.leak(group) < _CLOSED):
            return None
        cut_ratio = self._seam(code, partner)
        is_slice = cut_ratio and cut_ratio.thickness > _THICK_SEAM and cut_ratio.dip < _NO_DIP
        parts = tuple(
            self.connectivity.rows[self.connectivity.members.members(each)] for each in (code, partner)
        )
        return replace(found, status="merge", cause="slice", parts=parts) if is_slice else None

    def _among_no_clusters(self, code: int, found: Diagnosis) -> Diagnosis:
        """Where the verdict finds none, a cluster is sound only if merging it would call for a split."""
        members, space, group = self.connectivity.members, self.connectivity.space, self.gaps.group_of(code)
        group = group[(group != code) & self.connectivity.rivals[group]]
        if not len(group):
            return replace(found, status="unsure", cause="no_clusters")
        if found.partner not in group:  # noise lies between them
            own, others = members.members(code), np.flatnonzero(np.isin(members.codes, group))
            near = NeighborIndex(space, others).query_rows(
                own[evenly_spaced(len(own), _PROBES)], 1, exact=True
            )
            found = replace(found, partner=int(members.codes[others[near.rows[near.rdists.argmin(), 0]]]))
        elif not members.n_left_out and (cut_ratio := self._seam(code, found.partner)) and _is_gap(cut_ratio):
            return replace(found, cause="unseen_gap")
        return replace(found, status="merge", cause="no_gap")

    def _seam(self, *pair: int) -> CutRatio | None:
        sides = list(map(self.shapes.members, sorted(pair)))
        return (
            cut_ratio_between(self.distinct.space, self.graph, *sides)
            if min(map(len, sides)) >= FEWEST_JUDGED
            else None
        )


def _is_gap(cut_ratio: CutRatio) -> bool:
    is_thin = cut_ratio.at_most < _THIN_SEAM and cut_ratio.fewest >= _FEWEST_BY_SEAM
    return is_thin or (cut_ratio.at_most < _FAIRLY_THIN and cut_ratio.dip > _DEEP_DIP)
