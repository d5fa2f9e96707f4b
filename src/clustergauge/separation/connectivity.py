"""How links between neighbours run within and between clusters, and which clusters have none of their own.

A *lift* is a count of links over the count that chance would give clusters of those sizes.
"""

import math

import numpy as np

from .._base.types import Array
from ..data.labels.codes import Partition
from ..duplicates.distinct import FEWEST_JUDGED, Distinct
from ..geometry.space import Space
from ..neighbors.graph import (
    rank_graph,
)
from ..neighbors.reference_rows import draw_reference_rows, reference_count
from .multimodality import Multimodality, continuous
from .sweep_cuts import sweep_cut

_ALL_UP_TO = 25_000  # rows; so many rows' neighbours are needed for their votes too
_WORK = 1.92e11  # operations
_SAMPLED, _ROWS_A_CLUSTER = 12_000, 60  # past that, enough for a hundred clusters, and for two sides of each
# The lift between two clusters over their own. Random halves reach 0.8, and classes that touch 0.3.
_MINGLED = 0.65
_AT_HOME = 0.55  # the same past chance, over the other's alone; rows from everywhere stay under 0.3
# Of the links that chance does not explain, the share that stay inside. Under the first, with under the lift
# beside it, a cluster has nothing of its own. Past the last it has, whatever it touches.
_FAINT, _FAINT_LIFT, _FIRM = 0.08, 3.0, 0.35
_CHANCE_LIFT, _CHANCE_ROWS = 0.05, 3  # an own lift is chance within this of 1, or within so many rows' worth
_SEALED, _ROUND = 0.95, 0.2  # the links that stay inside, and those that its thinnest cut crosses
_LEAK = 0.1  # those that leave, over the latter; a slice has about a half
_ALL_ROWS = 0.9  # of the links; clusters that have so many leave nothing to be set against


class Connectivity:
    """Among the distinct rows of a space, or a sample with enough of each cluster. The noise comes last."""

    def __init__(
        self, space: Space, codes: Array, n_clusters: int, multimodality: Multimodality, seed: int
    ) -> None:
        from scipy import sparse

        self.distinct = Distinct.of(space, codes)
        count = len(self.distinct.rows)
        if count > _ALL_UP_TO or reference_count(space, n_clusters) < count:
            count = min(_SAMPLED, int(math.sqrt(_WORK / space.distance.search_work)))
        sample = draw_reference_rows(space, self.distinct.rows, codes, count, _ROWS_A_CLUSTER, seed)[0]
        self.rows, self.space, self.members = (
            sample.rows,
            sample.space,
            Partition.of_codes(codes[sample.rows], n_clusters),
        )
        self.judged = self.members.sizes >= FEWEST_JUDGED
        self.scattered, self.has_discrete_levels = (
            np.zeros(n_clusters, bool),
            multimodality.has_discrete_levels,
        )
        if not self.judged.any():
            return
        if self.has_discrete_levels:
            self.space = continuous(sample.space, multimodality, seed)
        n_rows = len(self.rows)
        places = np.ones(n_rows), self.members.codes % (n_clusters + 1), np.arange(n_rows + 1)
        in_cluster = sparse.csr_array(places, (n_rows, n_clusters + 1))
        self.links = sparse.csr_array(in_cluster.T @ rank_graph(self.space) @ in_cluster)
        self.degrees = np.maximum(self.links.sum(axis=1), 1e-100)
        self.shares, self.own = self.degrees / self.degrees.sum(), self.links.diagonal() / self.degrees
        self.scattered[self.judged] = list(map(self._is_scattered, np.flatnonzero(self.judged).tolist()))

    @property
    def rivals(self) -> Array:
        """Whether each cluster is one that another could be merged with."""
        return self.judged & ~self.scattered

    def sealed(self) -> Array:
        """Whether each cluster has next to no links that leave it, though any cut through it crosses many.

        A slice of a mass cannot be so, since its border is such a cut.
        """
        sealed = self.judged & (self.members.sizes >= 2 * FEWEST_JUDGED)
        if sealed.any():
            sealed &= self.own[:-1] >= _SEALED
        for code in np.flatnonzero(sealed).tolist():
            rows = self.members.members(code)
            cut = sweep_cut(rank_graph(self.space)[rows][:, rows], max(FEWEST_JUDGED, len(rows) // 4))
            sealed[code] = 1 - self.own[code] < _LEAK * cut.crossing and cut.crossing >= _ROUND
        return sealed

    def outward(self, code: int) -> tuple[Array, int]:
        """The share of its links that go to each rival, and which of those it is most bound to, or -1."""
        outward = self.links[[code]].toarray()[0, :-1] / self.degrees[code] * self.rivals
        outward[code] = 0
        # By the root of its size: a large cluster has more links by chance, and a small one a wilder lift.
        strengths = outward / np.sqrt(self.shares[:-1])
        return outward, int(strengths.argmax()) if strengths.any() else -1

    def twin(self, code: int) -> int:
        """The rival whose rows are as bound to this cluster's as to their own, or -1."""
        other, mingling = self._most_mingled(code)
        return other if mingling >= _MINGLED else -1

    def _most_mingled(self, code: int) -> tuple[int, float]:
        lifts, own = (
            self.outward(code)[0] / self.shares[:-1],
            np.maximum(self.own / self.shares, _CHANCE_LIFT),
        )
        mingling = lifts / np.sqrt(own[code] * own[:-1])
        return int(mingling.argmax()) if mingling.any() else -1, float(mingling.max())

    def leak(self, group: Array) -> float:
        """The links between these rivals and the others, as a share of the links of the lesser side."""
        group, others = group[self.rivals[group]], np.setdiff1d(np.flatnonzero(self.rivals), group)
        lesser = min(self.degrees[group].sum(), self.degrees[others].sum())
        return float(self.links[group][:, others].sum() / lesser) if lesser else 1.0

    def _lift(self, code: int, other: int) -> float:
        return float(self.links[code, other] / self.degrees[code] / self.shares[other])

    def _is_scattered(self, code: int) -> bool:
        """Whether it has little of its own, and yet is not at home in any one other cluster."""
        share = self.shares[code]
        if share >= _ALL_ROWS or (kept := (self.own[code] - share) / (1 - share)) >= _FIRM:
            return False
        if (partner := self._most_mingled(code)[0]) < 0:
            return False
        own, across, home = (
            self._lift(code, code),
            self._lift(code, partner),
            self._lift(partner, partner) - 1,
        )
        if across < _MINGLED * own and not (kept < _FAINT and own < _FAINT_LIFT):
            return False
        if home <= max(_CHANCE_LIFT, _CHANCE_ROWS / self.members.sizes[partner]):
            is_half = share + self.shares[partner] >= _ALL_ROWS > self.shares[partner]
            return not is_half
        return across - 1 < _AT_HOME * home
