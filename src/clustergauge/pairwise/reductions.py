"""The reductions over pairs of rows on which every score, DBSCAN and the neighbour index are built.

This class computes them from tiles of distances, which works for every distance. A subclass overrides those
that it can do faster for one layout of the rows or on one device, and must give the same answers.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._base.types import Array, Matrix
from ..data.labels.codes import Partition
from ..geometry.distances.base import Packed
from ..geometry.space import Space
from . import prim
from .diameters import diameter_rdists
from .group_means.by_pairs import Candidates, widths_by_pairs
from .group_means.widths import Widths
from .inverse_powers import cores_by_tiles
from .near_pairs import NearPairs
from .nearest import Neighbors, nearest_by_tiles
from .other_component import GroupSearch, Outgoing, TileSearch, lightest_by_group
from .prim import Delta, TieRule

TREE_COLUMNS = 16  # In more columns a search visits most leaves of a k-d tree, and tiles are faster.
_WEIGHTING_COST = 2.0  # extra nanoseconds per pair when rows have weights
_CLUSTER_COST = 2e5  # nanoseconds of overhead for each cluster's spanning tree


@dataclass(frozen=True)
class Reductions:
    """Nearest rows, pairs within a radius, and distances by group, for one space under any distance."""

    space: Space
    on_panels: ClassVar[bool] = False  # whether the rows are dense and the distance is a norm
    prim_step_cost: ClassVar[float] = 3e5  # nanoseconds of overhead to add one row in ``cluster_tree``

    def has_tree(self, most_columns: int = TREE_COLUMNS) -> bool:
        """Return whether a k-d tree can index the rows, and they have at most ``most_columns`` columns."""
        return False

    @property
    def has_screen(self) -> bool:
        """Return whether it pays to bound all distances in float32, and recompute only the doubtful ones."""
        return False

    @property
    def is_narrow(self) -> bool:
        """Return whether multipoles serve the rows, so that the time of a score grows about as they do."""
        return False

    def nearest(self, data: Matrix, rows: Array, targets: Packed, count: int) -> Neighbors:
        """Return the nearest targets to each of ``data[rows]``. Ties go to the earlier target."""
        return nearest_by_tiles(self.space.distance, data, rows, targets, count)

    def pairs_within(self, reach: float) -> NearPairs:
        """Return the pairs of rows whose reduced distance is at most ``reach``."""
        return NearPairs(self.space, reach, self.has_screen)

    def group_search(self, cores: Array) -> GroupSearch:
        """Return a search for each row's nearest row in another group, to be repeated as groups merge."""
        return TileSearch(self.space, cores, self.has_screen)

    def least_by_group(self, groups: Array, cores: Array) -> tuple[Array, Array, Array]:
        """Return the weight and the two rows of each group's lightest edge to another group.

        Groups are numbered from 0. An edge weighs max(reduced distance, the core distances of its two ends).
        """
        search, n_rows, n_groups = self.group_search(cores), len(groups), groups.max() + 1
        groups, found = groups[search.rows].astype(np.int64), Outgoing(np.zeros(n_rows), np.full(n_rows, -1))
        bounds, owners = np.full(n_groups, np.inf), np.full(n_groups, -1)
        search(groups, bounds, found)
        lightest_by_group(groups, found, bounds, owners)
        return bounds, search.rows[owners], search.rows[found.neighbor[owners]]

    def greatest_by_group(self, partition: Partition) -> Array:
        """Return the greatest reduced distance inside each cluster."""
        return diameter_rdists(self.space, partition, prune=self.on_panels)

    def means_by_group(self, partition: Partition) -> Widths:
        """Return each row's mean distance to its own cluster and to its nearest, in ``partition.order``."""
        return widths_by_pairs(self.space, partition)

    def means_cost(self, partition: Partition) -> float:
        """Estimate the nanoseconds that ``means_by_group`` takes on one core."""
        pairs = float(partition.n_members) ** 2 * (0.5 if self._halves_pairs(partition) else 1.0)
        return pairs * (self.space.distance.pair_cost + _WEIGHTING_COST * (partition.weights is not None))

    def _halves_pairs(self, partition: Partition) -> bool:
        """Return whether ``means_by_group`` computes each distance once and counts it for both its rows."""
        return False

    def nearest_group_candidates(self, partition: Partition) -> Candidates:
        """Return a filter that marks, for each row, the clusters that could be nearest by mean distance."""
        return Candidates(self.space.distance, partition.sizes)

    def inverse_power_means(
        self, members: list[Array], delta: Delta, dimension: int, ties: TieRule
    ) -> list[Array]:
        """Return DBCV's core distance for the rows of each cluster, fit for the chosen rule for ties."""
        return cores_by_tiles(self.space, members, delta, dimension)

    def cluster_trees_cost(self, partition: Partition) -> float:
        """Estimate the nanoseconds for the core distances and the spanning trees of all clusters."""
        each_pair = 3 * self.space.distance.pair_cost + 0.7 + 0.05 * math.log2(self.space.n_columns)
        each_row = np.minimum(partition.sizes * each_pair, self._most_tree_cost)
        steps = self.prim_step_cost * self.space.n_rows
        return float(partition.sizes @ each_row) + _CLUSTER_COST * partition.n_clusters + steps

    @property
    def _most_tree_cost(self) -> float:
        """The most nanoseconds that ``cluster_trees_cost`` counts for one row, however large its cluster."""
        return math.inf

    def cluster_tree(self, rows: Array, cores: Array, delta: Delta, ties: TieRule) -> tuple[Array, Array]:
        """Return the ends and weights of the edges in one cluster's spanning tree for DBCV."""
        return prim.cluster_tree(self.space, rows, cores, delta, ties.canonical, self.on_panels)
