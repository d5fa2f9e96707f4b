"""Leiden's steps and Ward's linkage, beside their slow twins."""

import tracemalloc

import naive
import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

from clustergauge.cluster import ward as ward_module
from clustergauge.cluster.communities import Graph, communities_of, settled
from clustergauge.cluster.ward import cut, ward


@pytest.fixture
def weights(rng):
    upper = np.triu(rng.random((60, 60)) * (rng.random((60, 60)) < 0.12), 1)
    upper[:, 7] = upper[7] = 0  # This node has no links.
    return upper + upper.T


def dense(graph):
    return sparse.csr_array((graph.weights, graph.targets, graph.starts), (len(graph.volumes),) * 2).toarray()


def test_a_contracted_graph_sums_the_links_between_parts(weights, rng):
    parts = rng.permutation(np.arange(60) % 9)
    graph = Graph.of(sparse.csr_array(weights)).contracted(parts)
    assert dense(graph) == pytest.approx(naive.contracted(weights, parts))
    assert graph.volumes == pytest.approx(np.bincount(parts, weights.sum(axis=1)))


def test_a_graph_among_some_nodes_has_only_their_links(weights):
    nodes = np.arange(1, 60, 3)
    graph = Graph.of(sparse.csr_array(weights)).among(nodes)
    assert np.array_equal(dense(graph), weights[np.ix_(nodes, nodes)])
    assert graph.volumes == pytest.approx(dense(graph).sum(axis=1))


@pytest.mark.parametrize("resolution", [0.3, 1, 6])
def test_once_nodes_stop_moving_no_single_move_raises_the_modularity(weights, resolution, rng):
    graph, codes = Graph.of(sparse.csr_array(weights)), rng.integers(4, size=60)
    for _ in range(10):
        codes = settled(graph, resolution, codes, rng)
    reached = naive.modularity(weights, codes, resolution)
    for node in range(60):
        for other in {*codes[weights[node] > 0], 60}:
            moved = np.where(np.arange(60) == node, other, codes)
            assert naive.modularity(weights, moved, resolution) <= reached + 1e-9


@pytest.mark.parametrize("resolution", [0.3, 1, 6])
def test_communities_are_connected_and_as_good_as_single_moves(weights, resolution, rng):
    graph = Graph.of(sparse.csr_array(weights))
    codes, by_moves = communities_of(graph, resolution, rng), settled(graph, resolution, np.arange(60), rng)
    assert connected_components(weights * (codes[:, None] == codes))[0] == codes.max() + 1
    assert (
        naive.modularity(weights, codes, resolution)
        >= naive.modularity(weights, by_moves, resolution) - 0.005
    )


@pytest.mark.parametrize("count", [2, 5, 11])
def test_wards_linkage_of_weighted_points_matches_its_twin(count, rng):
    X, sizes = rng.normal(size=(19, 3)), rng.integers(1, 30, 19)
    assert adjusted_rand_score(naive.ward(X, sizes, count), cut(ward(X, sizes), count)) == 1


def test_wards_linkage_matches_scipys_in_linear_memory(rng, monkeypatch):
    monkeypatch.setattr(ward_module, "_PAIRS_AT_ONCE", 10**6)
    X = rng.normal(size=(1500, 5)) * 1e-100 + 1e-97
    ward(X[:3])
    tracemalloc.start()
    linkage = ward(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * X.nbytes
    for count in (3, 40, 700):
        theirs = hierarchy.fcluster(hierarchy.ward(X * 1e100), count, "maxclust")
        assert adjusted_rand_score(theirs, cut(linkage, count)) == 1


def test_wards_linkage_never_parts_equal_points():
    labels = np.arange(40) % 3
    assert adjusted_rand_score(labels, cut(ward(np.eye(3)[labels]), 8)) == 1
