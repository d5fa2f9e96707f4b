"""DISCO, DBCV and Dunn, and the spanning tree under them."""

import naive
import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from samples import blobs, labelled_rows, standardised
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.cluster import KMeans
from sklearn.datasets import make_moons

from clustergauge import InputError, metrics
from clustergauge.datasets import make_lanes
from clustergauge.geometry.space import Space
from clustergauge.neighbors.spanning_tree import dendrogram_of
from clustergauge.pairwise import inverse_powers, prim

DISTANCES = st.sampled_from(["euclidean", "manhattan", "chebyshev", "canberra"])


@given(labelled_rows(noise=True), DISTANCES, st.sampled_from([1, 2, 5]))
def test_disco_twin(data, metric, min_points):
    X, labels = data
    expected = naive.disco(naive.distances(X, metric), labels, min_points)
    assert_allclose(
        metrics.disco_samples(X, labels, metric=metric, min_points=min_points), expected, atol=1e-9
    )


@given(labelled_rows(noise=True), st.sampled_from(["one cluster and noise", "one cluster", "all noise"]))
def test_disco_with_fewer_than_two_clusters(data, kind):
    X, labels = data
    labels = {"one cluster and noise": np.where(labels == 0, 0, -1), "one cluster": 0 * labels}.get(
        kind, 0 * labels - 1
    )
    assert_allclose(metrics.disco_samples(X, labels), naive.disco(naive.distances(X), labels), atol=1e-9)


@pytest.mark.parametrize(("d", "k"), [(2, 5), (2, 150), (8, 5), (30, 5)])
@pytest.mark.parametrize("coarse", [False, True])
def test_disco_on_a_deep_tree(d, k, coarse):
    X, labels = blobs(500, d, k, spread=0.7, noise=0.1)
    X = np.round(X) if coarse else X
    assert_allclose(metrics.disco_samples(X, labels), naive.disco(naive.distances(X), labels), atol=1e-9)


@pytest.mark.parametrize("d", [1, 2, 5, 20])
def test_the_spanning_tree_is_a_minimum(d):
    X, _ = blobs(2500, d, 30, spread=0.4, noise=0.05)
    D = naive.distances(X)
    core = np.sort(D, axis=1)[:, 4]
    expected = minimum_spanning_tree(np.triu(np.maximum(D, np.maximum.outer(core, core)), 1)).data
    assert_allclose(np.sort(dendrogram_of(Space.of(X), 5).heights), np.sort(expected), rtol=1e-12)


def test_a_space_builds_its_tree_once():
    space = Space.of(blobs(100, 2, 2)[0])
    assert dendrogram_of(space, 5) is dendrogram_of(space, 5)


@given(labelled_rows(noise=True, most=50), DISTANCES, st.booleans())
def test_dbcv_canonical_twin(data, metric, squared):
    X, labels = data
    expected = naive.dbcv(X, naive.distances(X, metric) ** (1 + squared), labels)
    assert metrics.dbcv_score(X, labels, metric=metric, squared=squared) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_dbcv_row_order_twin_with_duplicates(seed):
    X, labels = blobs(150, (2, 3, 20)[seed % 3], 3, spread=3, noise=0.1, seed=seed)
    X, labels = np.vstack([X, X[:20]]), np.r_[labels, labels[:20]]
    expected = naive.dbcv(X, naive.distances(X) ** 2, labels, "row-order")
    assert metrics.dbcv_score(X, labels, ties="row-order") == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("unit", [0.1, 3.0, 1e-7])
def test_dbcv_on_a_grid_ignores_row_order_and_units(unit, rng):
    X, labels = blobs(400, 2, 3, spread=2, noise=0.05)
    X, order = np.round(2 * X), rng.permutation(400)
    assert metrics.dbcv_score(X[order] * unit, labels[order]) == pytest.approx(
        metrics.dbcv_score(X, labels), abs=1e-9
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(("d", "squared"), [(1, False), (2, True), (3, False), (3, True)])
@pytest.mark.parametrize("kind", ["plain", "grid", "copies", "two scales"])
def test_dbcv_on_the_route_for_large_clusters(kind, d, squared, metric, monkeypatch):
    monkeypatch.setattr(inverse_powers, "_FEWEST_SHARING", 2)
    monkeypatch.setattr(prim, "_FEWEST_SORTED", 20)
    X, labels = blobs(171, d + (metric == "cosine"), 2, spread=2, noise=0.05)
    if kind == "two scales":
        X[:40] *= 1e-55 if metric == "euclidean" else 1
    X = {"grid": np.round(2 * X) + 0.25, "copies": X[np.arange(171) % 150]}.get(kind, X)
    expected = naive.dbcv(X, naive.distances(X, metric) ** (1 + squared), labels)
    assert metrics.dbcv_score(X, labels, metric=metric, squared=squared) == pytest.approx(expected, abs=1e-9)


def test_dbcv_ignores_the_order_of_rows_that_differ_only_in_late_columns(rng):
    X = np.column_stack([np.zeros((144, 5)), *np.divmod(np.arange(144), 12)])
    labels, order = (X[:, 5] + X[:, 6] // 4 > 6).astype(int), rng.permutation(144)
    assert metrics.dbcv_score(X[order], labels[order]) == pytest.approx(
        metrics.dbcv_score(X, labels), abs=1e-12
    )


def test_dbcv_in_768_float32_columns():
    X, labels = blobs(90, 768, 3, spread=3)
    X = (X * 100).astype(np.float32)
    assert metrics.dbcv_score(X, labels) == pytest.approx(
        naive.dbcv(X, naive.distances(X) ** 2, labels), abs=1e-9
    )


@pytest.mark.parametrize("labels", [[0, 0, 0, 0], [-1, -1, -1, -1], [0, 0, 1, -1]])
def test_dbcv_needs_two_clusters(labels):
    with pytest.raises(InputError, match="at least two"):
        metrics.dbcv_score([[0], [1], [5], [6]], labels)


@given(labelled_rows(), DISTANCES)
def test_dunn_twin(data, metric):
    X, labels = data
    assert metrics.dunn_score(X, labels, metric=metric) == pytest.approx(
        naive.dunn(naive.distances(X, metric), labels)
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_dunn_where_inner_rows_are_skipped(metric):
    X, labels = blobs(2000, 3, 3, noise=0.05)
    expected = naive.dunn(naive.distances(X[labels >= 0], metric), labels[labels >= 0])
    assert metrics.dunn_score(X, labels, metric=metric, noise="exclude") == pytest.approx(expected)


@pytest.mark.parametrize("form", ["cosine", "haversine", "sparse", "precomputed"])
def test_other_forms_of_distance(form):
    X, labels = blobs(120, 2, 3, noise=0.1)
    X, metric = X / 10, form if form in ("cosine", "haversine") else "euclidean"
    D = naive.distances(X, metric)
    data, metric = {"sparse": (sparse.csr_array(X), metric), "precomputed": (D, form)}.get(form, (X, metric))
    assert_allclose(metrics.disco_samples(data, labels, metric=metric), naive.disco(D, labels), atol=1e-7)
    assert metrics.dunn_score(data, labels, metric=metric) == pytest.approx(naive.dunn(D, labels))
    assert metrics.dbcv_score(data, labels, metric=metric, n_features=2) == pytest.approx(
        naive.dbcv(X, D**2, labels)
    )


@pytest.mark.parametrize("score", [metrics.disco_score, metrics.dbcv_score])
def test_true_moons_beat_the_k_means_split(score):
    X, truth = make_moons(600, noise=0.05, random_state=0)
    split = KMeans(2, random_state=0).fit_predict(X)
    assert metrics.silhouette_score(X, split) > metrics.silhouette_score(X, truth)
    assert score(X, truth) > score(X, split) + 0.3


@pytest.mark.parametrize("score", [metrics.disco_score, metrics.dbcv_score])
def test_true_lanes_beat_calling_one_lane_noise(score):
    X, truth = make_lanes(2000, rng=0)
    assert score(standardised(X), truth) > score(standardised(X), np.where(truth == 2, -1, truth)) + 0.1
