"""The index answers each request with a search that is exact enough for it."""

import naive
import numpy as np
import pytest
from samples import blobs

from clustergauge.cluster.methods.dbscan import by_cutting
from clustergauge.geometry.space import Space
from clustergauge.neighbors import index
from clustergauge.neighbors.graph import graph_of, links_of
from clustergauge.neighbors.index import NeighborIndex
from clustergauge.neighbors.searches.base import Search
from clustergauge.neighbors.spanning_tree import dendrogram_of
from clustergauge.pairwise.nearest import Neighbors


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("count", [1, 30])
@pytest.mark.parametrize(
    ("width", "metric"),
    [
        (2, "euclidean"),
        (3, "manhattan"),
        (3, "chebyshev"),
        (10, "euclidean"),
        (70, "cosine"),
        (4, "canberra"),
    ],
)
def test_each_search_finds_the_nearest_indexed_rows(width, metric, count, exact, rng):
    X = rng.normal(size=(200, width)) + 50
    space, D = Space.of(X, metric), naive.distances(X, metric)[80:, :80]
    found = NeighborIndex(space, np.arange(80))
    for rdists, rows in (
        found.query_rows(np.arange(80, 200), count, exact=exact),
        found.query(X[80:], count, exact=exact),
    ):
        assert (rows == np.argsort(D, axis=1)[:, :count]).all()
        lengths = space.distance.lengths(rdists) * space.distance.unit
        np.testing.assert_allclose(lengths, np.sort(D, axis=1)[:, :count], rtol=1e-9 if exact else 1e-5)


class Careless(Search):
    """An approximate search that takes the next rows for the nearest."""

    is_exact = False

    def suits_self_query(self, count):
        return True

    def self_query(self, count):
        rows = (np.arange(self.space.n_rows)[:, None] + np.arange(count)) % self.space.n_rows
        return Neighbors(np.tile(np.arange(count, dtype=float), (len(rows), 1)), rows.astype(np.int32))


def test_an_approximate_search_feeds_the_graph_and_never_a_spanning_tree_or_dbscan(monkeypatch):
    X, _ = blobs(200, 20, 3)
    D, heights = naive.distances(X), dendrogram_of(Space.of(X), 5).heights
    monkeypatch.setattr(index, "SEARCHES", [Careless, *index.SEARCHES])
    space = Space.of(X)
    assert graph_of(space)[[0]].nonzero()[1].tolist() == [*range(1, 16), *range(185, 200)]
    assert np.array_equal(dendrogram_of(space, 5).heights, heights)
    eps = np.median(np.sort(D)[:, 4]) * (1 + 1e-9)
    assert np.array_equal(by_cutting(space, eps, 5), naive.dbscan(D, eps, 5)[0])
    part = NeighborIndex(space).subset(np.arange(150), 16, exact=False)
    assert links_of(part, exact=True).lengths == pytest.approx(naive.nearest_lengths(D[:150, :150], 15))
