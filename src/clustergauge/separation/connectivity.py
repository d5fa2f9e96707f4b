"""The weights of the neighbour graph, summed within and between clusters.

A cluster's *volume* is the total weight of its rows' links, and its *share* is volume / total volume.
lift(a, b) = (weight from a to b / volume of a) / share of b, which is 1 for random labels.
"""

import math

import numpy as np

from .._base.types import Array
from ..data.labels.codes import Partition
from ..duplicates.distinct import FEWEST_JUDGED, Distinct, without_repeats
from ..geometry.space import Space
from ..neighbors.graph import most_linked_rows, rank_graph
from ..neighbors.reference_rows import draw_reference_rows, lend_neighbours, reference_count
from ..neighbors.searches.cells import has_cells
from .multimodality import Multimodality, continuous
from .sweep_cuts import sweep_cut

_ALL_UP_TO = 25_000  # Up to this many rows all are used, as the misfiled-row vote needs their neighbours too.
_ROWS_A_CLUSTER = 60  # With fewer rows, most of a cluster's neighbours would be in other clusters.
_SAMPLED, _MOST_SAMPLED = 12_000, 200_000
_WORK = 1.92e11  # the most operations that the sample's neighbour search may take
_MINGLED = 0.65  # Random halves of one group reach a mingling of 0.8, and classes that only touch 0.3.
# Cluster a belongs to b if (lift(a, b) − 1) / (lift(b, b) − 1) reaches this. Random rows stay under 0.3.
_BELONGS = 0.55
# Cohesion is (weight inside / volume − share) / (1 − share). A cluster is incoherent if its cohesion and
# its own lift are both low, and it is never scattered if its cohesion is high.
_LOW_COHESION, _LOW_LIFT, _HIGH_COHESION = 0.08, 3.0, 0.35
_CHANCE_LIFT, _CHANCE_ROWS = 0.05, 3  # Chance explains an own lift of up to 1 + max(0.05, 3 / size).
_NEARLY_ALL = 0.9  # Clusters with this share of the volume leave too little to be compared with.
# An isolated cluster keeps 95% of its weight inside, and its best normalised cut is at least 0.2. The share
# of its weight that leaves is under 0.1 of that cut. For a slice of one mass, that ratio is about 0.5.
_INSIDE, _LEAST_NCUT, _MOST_LEAVING = 0.95, 0.2, 0.1


def _sample_size(space: Space, n_clusters: int) -> int:
    """Return how many rows to draw. If their graph is quick to find, that grows with the clusters."""
    if math.isinf(most_linked_rows(space)):
        return int(np.clip(_ROWS_A_CLUSTER * n_clusters, _SAMPLED, _MOST_SAMPLED))
    return min(_SAMPLED, int(math.sqrt(_WORK / space.distance.search_work)))


class Connectivity:
    """The link weights between clusters, among a space's distinct rows or a stratified sample of those."""

    def __init__(
        self, space: Space, codes: Array, n_clusters: int, multimodality: Multimodality, seed: int
    ) -> None:
        from scipy import sparse

        self.distinct, self.has_discrete_levels = Distinct.of(space, codes), multimodality.has_discrete_levels
        count = len(self.distinct.rows)
        if reference_count(space, n_clusters) < count or (count > _ALL_UP_TO and not has_cells(space)):
            count = _sample_size(space, n_clusters)
        sample = draw_reference_rows(space, self.distinct.rows, codes, count, _ROWS_A_CLUSTER, seed)[0]
        if len(sample.rows) == len(self.distinct.rows):
            lend_neighbours(without_repeats(space)[0], sample)
        self.rows, self.space = sample.rows, sample.space
        self.members = Partition.of_codes(codes[sample.rows], n_clusters)
        self.judged, self.scattered = self.members.sizes >= FEWEST_JUDGED, np.zeros(n_clusters, bool)
        if not self.judged.any():
            return
        if self.has_discrete_levels:
            self.space = continuous(sample.space, multimodality, seed)
        # From here on, the noise is one more cluster, at the end.
        one_hot = sparse.eye_array(n_clusters + 1, format="csr")[self.members.codes]
        self.links = sparse.csr_array(one_hot.T @ rank_graph(self.space) @ one_hot)
        self.volumes = np.maximum(self.links.sum(axis=1), 1e-100)
        self.shares, self.inside = self.volumes / self.volumes.sum(), self.links.diagonal() / self.volumes
        self.scattered[self.judged] = list(map(self._is_scattered, np.flatnonzero(self.judged).tolist()))

    @property
    def mergeable(self) -> Array:
        return self.judged & ~self.scattered

    def is_isolated(self, code: int) -> bool:
        """Return whether far less weight leaves a cluster than crosses any balanced cut through it."""
        if self.members.sizes[code] < 2 * FEWEST_JUDGED or self.inside[code] < _INSIDE:
            return False
        rows = self.members.members(code)
        ncut = sweep_cut(rank_graph(self.space)[rows][:, rows], max(FEWEST_JUDGED, len(rows) // 4))[1]
        return ncut >= _LEAST_NCUT and 1 - self.inside[code] < _MOST_LEAVING * ncut

    def outward(self, code: int) -> tuple[Array, int]:
        """Return the share of a cluster's volume going to each other cluster, and the closest one or -1."""
        outward = self.links[[code]].toarray()[0, :-1] / self.volumes[code] * self.mergeable
        outward[code] = 0
        # The root is a compromise: raw weight favours large clusters, and the lift is noisy for small ones.
        closeness = outward / np.sqrt(self.shares[:-1])
        return outward, int(closeness.argmax()) if closeness.any() else -1

    def mingled_with(self, code: int, least: float = _MINGLED) -> int:
        """Return the cluster whose rows mingle most with this one's, or -1 if no mingling reaches ``least``.

        The mingling of a and b is lift(a, b) / √(lift(a, a) × lift(b, b)).
        """
        own_lifts = np.maximum(self.inside / self.shares, _CHANCE_LIFT)
        mingling = self.outward(code)[0] / self.shares[:-1] / np.sqrt(own_lifts[code] * own_lifts[:-1])
        return int(mingling.argmax()) if mingling.any() and mingling.max() >= least else -1

    def conductance(self, group: Array) -> float:
        """Return the conductance between ``group`` and the other clusters, except tiny or scattered ones."""
        group, others = group[self.mergeable[group]], np.setdiff1d(np.flatnonzero(self.mergeable), group)
        smaller = min(self.volumes[group].sum(), self.volumes[others].sum())
        return float(self.links[group][:, others].sum() / smaller) if smaller else 1.0

    def _lift(self, code: int, other: int) -> float:
        return float(self.links[code, other] / self.volumes[code] / self.shares[other])

    def _is_scattered(self, code: int) -> bool:
        """Return whether a cluster's rows neither hold together nor belong to any one other cluster."""
        share = self.shares[code]
        if share >= _NEARLY_ALL or (cohesion := (self.inside[code] - share) / (1 - share)) >= _HIGH_COHESION:
            return False
        if (other := self.mingled_with(code, least=0)) < 0:
            return False
        own, across, excess = self._lift(code, code), self._lift(code, other), self._lift(other, other) - 1
        if across < _MINGLED * own and not (cohesion < _LOW_COHESION and own < _LOW_LIFT):
            return False
        if excess <= max(_CHANCE_LIFT, _CHANCE_ROWS / self.members.sizes[other]):
            # The other is incoherent too. The two are merged only if they are halves of nearly all the data.
            return not share + self.shares[other] >= _NEARLY_ALL > self.shares[other]
        return across - 1 < _BELONGS * excess
