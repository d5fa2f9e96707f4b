"""The index of nearest rows. Every request says whether it needs the exact answer.

Exact and approximate lists are cached apart, so an approximate list never reaches DBSCAN or a score.
"""

from collections.abc import Sequence

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..geometry.space import Space
from ..pairwise.nearest import Neighbors
from .searches.base import Queries, Search
from .searches.boxes import BoxSearch
from .searches.brute_force import BruteForce
from .searches.cells import CellSearch
from .searches.kd_tree import KDTreeSearch
from .searches.products import ProductSearch
from .searches.screened import ScreenedSearch

# A request goes to the first of these that suits it and is exact enough.
SEARCHES: list[type[Search]] = [
    CellSearch,
    KDTreeSearch,
    ScreenedSearch,
    BoxSearch,
    ProductSearch,
    BruteForce,
]
LISTED = 31  # A row and its thirty nearest serve every graph and most spanning trees, so they are cached.
_AT_ONCE = 2**14  # rows


class NeighborIndex:
    """An index of nearest neighbours among a space's rows, or only those in ``among``, numbered from 0."""

    def __init__(
        self, space: Space, among: Array | None = None, searches: Sequence[type[Search]] = ()
    ) -> None:
        self._whole, self._space = space, space if among is None else space.subset(among)
        self._n_kept = min(LISTED, self._space.n_rows)
        ids = np.arange(space.n_rows) if among is None else among
        self._searches = [search(self._space, ids) for search in searches or SEARCHES]

    def self_query(self, count: int, *, exact: bool) -> Neighbors:
        """Return ``count`` or more nearest rows of each indexed row, itself included, or all if too few."""
        count = min(count, self._space.n_rows)
        if count <= LISTED:
            search = self._self_search(self._n_kept, exact)
            found = self._kept(search)[0]
            if found.rows.shape[1] >= count:  # ``subset`` may have cached shorter lists.
                return found
        return self._self_search(count, exact).self_query(count)

    def recall(self) -> float | None:
        """Return the measured recall of the lists that ``exact=False`` gives, or None if they are exact."""
        search = self._self_search(self._n_kept, False)
        return None if search.is_exact else self._kept(search)[1]

    def query(self, rows: Matrix, count: int, *, exact: bool) -> Neighbors:
        """Return the ``count`` nearest indexed rows to new rows, which are in the user's units."""
        return self._query(Queries(rows, np.arange(rows.shape[0]), True), count, exact)

    def query_rows(self, rows: Array, count: int, *, exact: bool) -> Neighbors:
        """Return the ``count`` nearest indexed rows to the rows of the space that have these numbers."""
        return self._query(Queries(self._whole.data, rows, False), count, exact)

    def subset(self, rows: Array, count: int, *, exact: bool) -> Space:
        """Return a space of these rows, whose lists of ``count`` neighbours are taken from this index."""
        subset, places = self._space.subset(rows), np.full(self._space.n_rows, -1, np.int32)
        places[rows] = np.arange(len(rows))
        if count <= min(LISTED, len(rows)):
            self.lend(subset, places, count, exact=exact)
        return subset

    def lend(self, other: Space, places: Array, count: int, *, exact: bool) -> None:
        """Give a space of mostly the same rows its lists of ``count`` neighbours from this index's.

        ``places`` are the indexed rows' numbers in ``other``, or -1. Lists that come up short are searched.
        """
        search = self._self_search(self._n_kept, exact)

        def build() -> tuple[Neighbors, float]:
            (rdists, rows), recall = self._kept(search)
            found = Neighbors(np.empty((other.n_rows, count)), np.full((other.n_rows, count), -1, np.int32))
            for span in blocks.spans(len(shared := np.flatnonzero(places >= 0)), _AT_ONCE):
                listed = places[rows[own := shared[slice(*span)]]]
                first = np.argsort(listed < 0, axis=1, kind="stable")[:, :count]
                found.rdists[places[own]] = np.take_along_axis(rdists[own], first, 1)
                found.rows[places[own]] = np.take_along_axis(listed, first, 1)
            if len(short := np.flatnonzero(found.rows[:, -1] < 0)):
                found.rdists[short], found.rows[short] = NeighborIndex(other).query_rows(
                    short, count, exact=True
                )
            return found, recall

        other.keep(("neighbors", search.is_exact), build)

    def _kept(self, search: Search) -> tuple[Neighbors, float]:
        key = "neighbors", search.is_exact
        return self._space.keep(key, lambda: (search.self_query(self._n_kept), search.recall))

    def _self_search(self, count: int, exact: bool) -> Search:
        return next(s for s in self._searches if (s.is_exact or not exact) and s.suits_self_query(count))

    def _query(self, queries: Queries, count: int, exact: bool) -> Neighbors:
        search = next(s for s in self._searches if (s.is_exact or not exact) and s.suits_query(count))
        return search.query(queries, count)
