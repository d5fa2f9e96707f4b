"""The faster reductions for each layout of the rows, and the one place that chooses among them."""

import math

from .._base.types import Array
from ..data.labels.codes import Partition
from ..geometry.distances import screening
from ..geometry.distances.panels import ABSOLUTES, SQUARES
from ..geometry.space import Space
from . import boruvka
from .group_means.by_columns import cost_by_columns, widths_by_columns
from .group_means.by_halves import MOST_SUMS, widths_by_halves
from .group_means.by_multipoles import widths_by_multipoles, work_of
from .group_means.by_pairs import Candidates, widths_by_bounded_pairs
from .group_means.by_patches import suits_by_patches, widths_by_patches
from .group_means.by_products import suits_plain_products, suits_products, widths_by_products
from .group_means.by_rows import rounds_like_numpy, suits_rows, widths_by_rows
from .group_means.widths import Widths
from .inverse_powers import cores_on_panels
from .kdtree import tree_of
from .multipoles.laws import PLANE, SPACE, shape_of
from .other_component import GroupSearch, TreeSearch
from .prim import Delta, TieRule
from .reductions import TREE_COLUMNS, Reductions

_MOST_TREE_COST: dict[int | None, float] = {PLANE: 4000, SPACE: 30_000}  # nanoseconds for each row


def reductions_of(space: Space) -> Reductions:
    """Return the fastest implementation of the pairwise reductions for this space's rows and distance."""
    if space.has_dense_points and not space.distance.has_blanks:
        return PanelReductions(space)
    if space.is_plain:
        return PlainReductions(space)
    return GowerReductions(space) if space.gower else Reductions(space)


class PanelReductions(Reductions):
    """The reductions for dense rows under a norm, by SIMD kernels that read panels of sixteen rows."""

    on_panels, prim_step_cost = True, 0.0

    def has_tree(self, most_columns: int = TREE_COLUMNS) -> bool:
        return self.space.n_columns <= most_columns

    @property
    def has_screen(self) -> bool:
        return self.space.distance.norm == SQUARES and screening.pays(*self.space.source.shape)

    @property
    def is_narrow(self) -> bool:
        return shape_of(self.space) is not None

    def group_search(self, cores: Array) -> GroupSearch:
        if not self.has_tree():
            return super().group_search(cores)
        tree = tree_of(self.space)
        return TreeSearch(tree, cores[tree.rows])

    def means_by_group(self, partition: Partition) -> Widths:
        space = self.space
        work = work_of(space, partition)
        if work and work.by_multipoles <= work.by_pairs:
            return widths_by_multipoles(space, partition)
        if self._columns_cost(partition) < super().means_cost(partition):
            return widths_by_columns(space, partition)
        if partition.weights is not None:
            return (widths_by_halves if _sums_fit(partition) else widths_by_bounded_pairs)(space, partition)
        if suits_rows(space, partition):
            return widths_by_rows(space, partition)
        if suits_by_patches(space, partition):
            return widths_by_patches(space, partition)
        if suits_products(space, partition):
            return widths_by_products(space, partition)
        return widths_by_bounded_pairs(space, partition)

    def means_cost(self, partition: Partition) -> float:
        # Multipoles hold all rows, so they must not tempt an estimate of streamed rows to become exact.
        work = None if self.space.is_streamed else work_of(self.space, partition)
        by_multipoles = work.by_multipoles * self.space.distance.pair_cost if work else math.inf
        return min(super().means_cost(partition), self._columns_cost(partition), by_multipoles)

    def _columns_cost(self, partition: Partition) -> float:
        is_separable = self.space.in_memory and self.space.distance.norm == ABSOLUTES
        return cost_by_columns(self.space, partition) if is_separable else math.inf

    def _halves_pairs(self, partition: Partition) -> bool:
        return self.space.in_memory if partition.weights is None else _sums_fit(partition)

    def nearest_group_candidates(self, partition: Partition) -> Candidates:
        return Candidates.bounded(self.space, partition)

    def inverse_power_means(
        self, members: list[Array], delta: Delta, dimension: int, ties: TieRule
    ) -> list[Array]:
        return cores_on_panels(self.space, members, delta, dimension, ties)

    @property
    def _most_tree_cost(self) -> float:
        return _MOST_TREE_COST.get(shape_of(self.space), math.inf)

    def cluster_tree(self, rows: Array, cores: Array, delta: Delta, ties: TieRule) -> tuple[Array, Array]:
        is_large = shape_of(self.space) in (PLANE, SPACE) and len(rows) >= boruvka.FEWEST_ROWS
        if is_large and not ties.needs_pairs(cores):
            return boruvka.cluster_tree(self.space, rows, cores, delta.squared)
        return super().cluster_tree(rows, cores, delta, ties)


class PlainReductions(Reductions):
    """The reductions for a few dense rows in plain NumPy, so that a first call compiles nothing."""

    def means_by_group(self, partition: Partition) -> Widths:
        if rounds_like_numpy(self.space) and partition.weights is None:
            return widths_by_rows(self.space, partition, is_plain=True)
        if suits_plain_products(self.space, partition):
            return widths_by_products(self.space, partition, is_plain=True)
        return widths_by_halves(self.space, partition)

    def _halves_pairs(self, partition: Partition) -> bool:
        return True


class GowerReductions(Reductions):
    """The reductions for Gower's distance, which is a sum over the columns unless values are missing."""

    def means_by_group(self, partition: Partition) -> Widths:
        if self.means_cost(partition) < super().means_cost(partition):
            return widths_by_columns(self.space, partition)
        if _sums_fit(partition):
            return widths_by_halves(self.space, partition)
        return super().means_by_group(partition)

    def means_cost(self, partition: Partition) -> float:
        assert self.space.gower is not None
        cost = super().means_cost(partition)
        return cost if len(self.space.gower.incomplete) else min(cost, cost_by_columns(self.space, partition))

    def _halves_pairs(self, partition: Partition) -> bool:
        return _sums_fit(partition)


def _sums_fit(partition: Partition) -> bool:
    """Return whether a table of each row's summed distance to each cluster fits in ``MOST_SUMS`` values."""
    return partition.n_members * partition.n_clusters <= MOST_SUMS
