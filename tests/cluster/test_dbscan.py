import naive
import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given, settings, strategies as st
from samples import blobs, labelled_rows, standardised
from scipy import sparse
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

from clustergauge import DBSCAN, InputError
from clustergauge.cluster.methods.dbscan import by_cutting
from clustergauge.datasets import make_lanes
from clustergauge.geometry.space import Space


def same_as_scikit_learn(X, weights=None, **options):
    ours, theirs = (
        kind(**options).fit(X, sample_weight=weights) for kind in (DBSCAN, sklearn.cluster.DBSCAN)
    )
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert np.array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
    assert ours.components_.shape == theirs.components_.shape
    return ours.labels_


@settings(max_examples=150)
@given(
    labelled_rows(columns=(1, 2, 3, 17, 140), most=200),
    st.sampled_from(["euclidean", "manhattan", "chebyshev", "precomputed", "sparse"]),
    st.sampled_from([0.01, 0.05, 0.2, 0.9]),
    st.integers(1, 12),
    st.sampled_from([None, 0, -1]),
)
def test_it_matches_the_naive_implementation(data, form, share, min_samples, least_weight):
    X, labels = data
    metric = form if form in ("manhattan", "chebyshev") else "euclidean"
    D, weights = naive.distances(X, metric), None if least_weight is None else labels + least_weight
    eps = np.ceil(np.quantile(D, share) * 4 + 0.01) / 4  # Many pairs on the grid are exactly eps apart.
    X, metric = {"sparse": (sparse.csr_array(X), metric), "precomputed": (D, form)}.get(form, (X, metric))
    if weights is None or weights.any():
        fitted = DBSCAN(eps, min_samples=min_samples, metric=metric).fit(X, sample_weight=weights)
        expected, core = naive.dbscan(D, eps, min_samples, weights)
        assert np.array_equal(fitted.labels_, expected)
        assert np.array_equal(fitted.core_sample_indices_, np.flatnonzero(core))


@pytest.mark.parametrize(
    ("eps", "min_samples"), [(0.35, 600), (0.01, 4), (0.02, 20), (0.1, 3), (0.003, 1), (9, 5)]
)
@pytest.mark.parametrize("n_jobs", [1, 4])
def test_lanes(eps, min_samples, n_jobs):
    same_as_scikit_learn(
        standardised(make_lanes(7283, rng=0)[0]), eps=eps, min_samples=min_samples, n_jobs=n_jobs
    )


@pytest.mark.parametrize("eps", [0.1, 0.2, 0.3, 0.5])
def test_decimal_data_exactly_eps_apart(eps):
    same_as_scikit_learn(np.round(blobs(3000, 2, 20)[0], 1), eps=eps, min_samples=6)


@pytest.mark.parametrize(
    ("metric", "d", "eps"),
    [("cosine", 5, 0.002), ("cosine", 200, 0.024), ("correlation", 6, 0.002), ("haversine", 2, 0.01),
     ("sqeuclidean", 3, 0.002), ("canberra", 3, 0.15), ("euclidean", 40, 0.37)],
)  # fmt: skip
def test_other_distances(metric, d, eps):
    labels = same_as_scikit_learn(blobs(1200, d, 6, noise=0.1)[0] / 20, eps=eps, metric=metric)
    assert labels.min() == -1 and labels.max() > 0


def test_a_neighbour_graph_that_is_not_symmetric():
    graph = kneighbors_graph(blobs(800, 2, 5, noise=0.2)[0], 4, mode="distance")
    assert same_as_scikit_learn(graph, eps=0.8, min_samples=4, metric="precomputed").max() > 5


def test_a_zero_row_is_at_cosine_distance_one_from_every_other():
    X = [[0, 0], [0, 0], [1, 0], [2, 0]]
    assert DBSCAN(0.9, min_samples=2, metric="cosine").fit_predict(X).tolist() == [-1, -1, 0, 0]


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units(unit):
    X = blobs(500, 2, 4)[0]
    assert np.array_equal(DBSCAN(0.5 * unit).fit_predict(X * unit), DBSCAN(0.5).fit_predict(X))


def test_eps_as_a_length_on_the_earth():
    equator = np.radians([[0, 179.9], [0, -179.9]])  # 22.24 km apart
    for eps, label in (("23km", 0), ("22000 m", -1), ("14mi", 0)):
        assert DBSCAN(eps, min_samples=2, metric="haversine").fit_predict(equator).tolist() == [label] * 2


@pytest.mark.parametrize(
    "options", [{"eps": 0}, {"eps": -1}, {"eps": np.nan}, {"eps": "5km"}, {"min_samples": 0}]
)
def test_bad_parameters(options):
    with pytest.raises(InputError, match=next(iter(options))):
        DBSCAN(**options).fit([[0.0], [1.0]])


@given(labelled_rows(columns=(2, 17, 140), most=200), st.sampled_from([0.01, 0.05, 0.3]), st.integers(2, 35))
def test_a_cut_of_the_spanning_tree_gives_the_same_labels(data, share, min_samples):
    X, min_samples = data[0], min(min_samples, len(data[0]))
    eps = np.ceil(np.quantile(naive.distances(X), share) * 4 + 0.01) / 4
    expected = DBSCAN(eps, min_samples=min_samples).fit_predict(X)
    assert np.array_equal(by_cutting(Space.of(X), eps, min_samples), expected)


@parametrize_with_checks([DBSCAN()])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)
