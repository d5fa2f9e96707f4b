"""Nearest rows from all the distances, which serves every metric and every request."""

import functools
from dataclasses import replace

import numpy as np

from ..._base.types import Array
from ...geometry.distances.base import Packed
from ...pairwise.backends import reductions_of
from ...pairwise.nearest import Neighbors
from .base import Queries, Search


class BruteForce(Search):
    """An exact search that measures each query to every indexed row."""

    is_exact = True

    def suits_self_query(self, count: int) -> bool:
        return True

    def self_query(self, count: int) -> Neighbors:
        rows = np.arange(self.space.n_rows)
        return BruteForce(self.space, rows).query(Queries(self.space.data, rows, False), count)

    def suits_query(self, count: int) -> bool:
        return True

    def query(self, queries: Queries, count: int) -> Neighbors:
        order, targets = self._for_new_rows if queries.are_new else self._for_own_rows
        rdists, places = reductions_of(self.space).nearest(queries.data, queries.rows, targets, count)
        return Neighbors(rdists, order[places])

    @functools.cached_property
    def _for_own_rows(self) -> tuple[Array, Packed]:
        """Return an order of the indexed rows that breaks ties, and the rows packed in that order.

        Under Gower's distance it follows a hash of the values, so that the order of the data does not matter.
        """
        order = self.space.neutral_order().astype(np.int32)
        return order, replace(self.space.pack(order.astype(np.intp)), ids=self.ids[order])

    @functools.cached_property
    def _for_new_rows(self) -> tuple[Array, Packed]:
        """Return the indexed rows' own order, by which a saved model breaks ties, and the rows packed in it.

        The ids are negative because a query and a target with the same id count as the same row.
        """
        order = np.arange(self.space.n_rows)
        return order.astype(np.int32), replace(self.space.pack(order), ids=-1 - order)
