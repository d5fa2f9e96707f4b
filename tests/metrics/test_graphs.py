"""Modularity and conductance equal NetworkX's, on the user's weights or on the rows' own graph."""

import naive
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, strategies as st
from samples import blobs
from scipy import sparse
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.neighbors import kneighbors_graph

import clustergauge as cg
from clustergauge import InputError
from clustergauge.metrics import cluster_scorer, conductance_score, modularity_score

X, LABELS = blobs(200, 3, 4, spread=4, noise=0.1)
LINKS = kneighbors_graph(X, 8)
LINKS = LINKS + LINKS.T


@given(st.integers(0, 10_000), st.booleans(), st.booleans(), st.sampled_from([1, 0.4, 3]))
def test_modularity_is_that_of_networkx(seed, is_directed, has_loops, resolution):
    rng = np.random.default_rng(seed)
    weights, labels = rng.random((30, 30)) * (rng.random((30, 30)) < 0.2), rng.integers(0, 4, 30)
    weights = (weights if is_directed else weights + weights.T) * (1 if has_loops else 1 - np.eye(30))
    graph = nx.from_numpy_array(weights, create_using=nx.DiGraph if is_directed else nx.Graph)
    groups = [set(group.tolist()) for group in naive.clusters_of(labels)]
    expected = nx.community.modularity(graph, groups, resolution=resolution)
    for matrix in (weights, sparse.coo_matrix(weights), sparse.csr_array(weights * 1e299)):
        assert modularity_score(matrix, labels, resolution=resolution) == pytest.approx(expected, abs=1e-12)
    parts = modularity_score(weights, labels, resolution=resolution, per_cluster=True)
    assert list(parts) == np.unique(labels).tolist() and sum(parts.values()) == pytest.approx(expected)
    if not is_directed:
        expected = [nx.conductance(graph, group, weight="weight") for group in groups]
        assert list(conductance_score(weights, labels, per_cluster=True).values()) == pytest.approx(expected)
        assert conductance_score(weights, labels) == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("score", [modularity_score, conductance_score])
def test_each_policy_for_noise(score):
    kept, alone = LABELS >= 0, np.where(LABELS < 0, 9 + np.arange(len(X)), LABELS)
    assert score(LINKS, LABELS, noise="exclude") == pytest.approx(score(LINKS[kept][:, kept], LABELS[kept]))
    assert score(LINKS, LABELS, noise="singletons") == pytest.approx(score(LINKS, alone))
    assert list(score(LINKS, LABELS, noise="singletons", per_cluster=True)) == [0, 1, 2, 3, -1]
    assert score(LINKS.astype(bool), LABELS) == score(LINKS.astype(bool).astype(float), LABELS)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_rows_are_linked_to_their_nearest(metric):
    D = naive.distances(X, metric)
    expected = pytest.approx(naive.modularity(naive.fuzzy_graph(D, 15), LABELS, 1), abs=1e-4)
    assert modularity_score(X, LABELS, metric=metric) == expected
    assert modularity_score(D, LABELS, metric="precomputed") == expected
    assert modularity_score(sparse.csr_array(X), LABELS, metric=metric) == expected


def test_a_result_has_each_clusters_part():
    result = cg.evaluate(X, LABELS, scores=["modularity", "conductance"])
    for name, score in (("modularity", modularity_score), ("conductance", conductance_score)):
        assert result.scores[name].value == score(X, LABELS, noise="exclude")
        assert result.clusters[name].tolist() == list(
            score(X, LABELS, noise="exclude", per_cluster=True).values()
        )
    assert [each.code for each in result.decisions].count("scored_graph") == 1


def test_the_users_own_neighbours_are_the_graph():
    theirs = kneighbors_graph(X[:, :1], 20, mode="distance")
    found = cg.evaluate(X, LABELS, scores=["modularity"], neighbors=theirs).scores["modularity"].value
    assert found == pytest.approx(modularity_score(X[:, :1], LABELS, noise="exclude"))


def test_the_scorer_takes_rows_or_affinities():
    model = KMeans(4, n_init=1, random_state=0).fit(X)
    assert cluster_scorer("conductance")(model, X) == -conductance_score(X, model.labels_)
    weights = np.exp(-naive.distances(X))
    model = SpectralClustering(4, affinity="precomputed", random_state=0).fit(weights)
    assert cluster_scorer("modularity")(model, weights) == modularity_score(weights, model.labels_)


def test_a_cluster_without_links_has_no_conductance():
    weights = sparse.block_diag([np.ones((4, 4)), [[0]]])
    parts = conductance_score(weights, [0, 0, 1, 1, 2], per_cluster=True)
    assert np.isnan(parts[2]) and conductance_score(weights, [0, 0, 1, 1, 2]) == parts[0] == 0.4


@pytest.mark.parametrize(
    ("graph", "labels", "message"),
    [
        (sparse.csr_array((3, 3)), [0, 0, 1], "no link"),
        (-np.eye(3), [0, 0, 1], "cannot be negative"),
        (np.full((3, 3), np.nan), [0, 0, 1], "NaN"),
        (np.ones((3, 3)), [0, 1], "2 entries"),
        ([[0, 1, 0], [1, 0, 0], [0, 0, 0]], [0, 0, 1], "inside one cluster"),
    ],
)
def test_bad_graphs_are_refused(graph, labels, message):
    with pytest.raises(InputError, match=message):
        conductance_score(graph, labels)


def test_labels_that_follow_the_rows_order_gain_nothing_from_ties(rng):
    rows = rng.integers(0, 2, (1000, 3)).astype(float)
    assert abs(modularity_score(rows, np.arange(1000) // 500)) < 0.03


def test_dropping_rows_gains_nothing_on_the_shared_rows(rng):
    candidates = {"full": LABELS.clip(0), "noisy": np.where(rng.random(200) < 0.5, -1, LABELS.clip(0))}
    table = cg.compare(X, candidates, scores="all", truth=LABELS).table
    assert table[["shared_modularity", "shared_conductance"]].nunique().tolist() == [1, 1]
    purity = table.set_index("name")["purity"]
    assert purity["noisy"] < purity["full"]


def test_the_arguments_of_networkx_are_refused():
    with pytest.raises(InputError, match="to_scipy_sparse_array"):
        modularity_score(nx.path_graph(3), [0, 0, 1])
    with pytest.raises(InputError, match="no argument weight="):
        modularity_score(LINKS, LABELS, weight="weight")
