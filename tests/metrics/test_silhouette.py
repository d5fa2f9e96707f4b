import naive
import numpy as np
import pytest
import sklearn.metrics
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from samples import blobs, labelled_rows
from scipy import sparse
from scipy.spatial.distance import cdist

from clustergauge import metrics
from clustergauge.compute.jit import frozen
from clustergauge.data.labels.codes import encode
from clustergauge.geometry.distances.product_sums import sums_between
from clustergauge.geometry.distances.table import METRICS
from clustergauge.geometry.space import Space
from clustergauge.metrics.silhouette.exact import exact_widths
from clustergauge.pairwise.group_means import by_products
from clustergauge.pairwise.group_means.by_pairs import Candidates
from clustergauge.pairwise.group_means.variance_bounds import LowRankBound, bound_top_variances

pytestmark = pytest.mark.usefixtures("either_route")


def agrees(X, labels, metric="euclidean", given_as=np.asarray, **options):
    expected = naive.silhouettes(naive.distances(X, metric, **options), labels)
    found = metrics.silhouette_samples(given_as(X), labels, metric=metric, **options)
    assert_allclose(found, expected, atol=1e-9, rtol=0)


@given(labelled_rows(), st.sampled_from(["euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine"]))
def test_twin(data, metric):
    agrees(*data, metric)


@given(labelled_rows(), st.sampled_from(["euclidean", "sqeuclidean", "manhattan", "cosine"]))
def test_sparse_twin(data, metric):
    X, labels = data
    agrees(X * (np.abs(X) > 0.9), labels, metric, sparse.csr_array)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "chebyshev", "correlation"])
@pytest.mark.parametrize(("d", "k", "spread"), [(3, 2, 1), (3, 4, 8), (5, 40, 1), (70, 3, 5), (3, 900, 1)])
def test_sizes_at_which_clusters_are_skipped_and_pairs_shared(metric, d, k, spread):
    agrees(*blobs(2300, d, k, spread=spread), metric)


@pytest.mark.parametrize("seed", range(6))
def test_skipping_is_safe_for_skewed_and_heavy_tailed_clusters(seed):
    rng = np.random.default_rng(seed)
    labels, d = rng.integers(12, size=1800), (1, 2, 40)[seed % 3]
    shapes = rng.standard_cauchy((1800, d)) if seed < 3 else rng.lognormal(0, 1.5, (1800, d))
    agrees(shapes * rng.lognormal(0, 1.5, (12, d))[labels] + rng.normal(0, 30, (12, d))[labels], labels)


@pytest.mark.parametrize("fault", ["far", "two scales", "copies", "wild first row"])
def test_dot_products_in_many_columns_do_not_cancel(fault):
    X, labels = blobs(1400, 60, 3, spread=4)
    labels[:1100] = labels[:1100] % 2  # two clusters share their pairs; the third is measured row by row
    if fault == "far":
        X += np.where(labels, 1.79e9, -4e11)[:, None]
    elif fault == "two scales":
        X = X * 1e-4 + 1e5 * (np.arange(1400) % 2)[:, None]
    elif fault == "copies":
        X = X[np.arange(1400) % 7]
    else:
        X[[np.argmax(labels == label) for label in range(3)]] *= 1e12
    agrees(X, labels)


def test_the_bound_on_a_wide_clusters_variance_is_true_and_tight():
    X, labels = blobs(1200, 100, 3)
    X[labels == 0, 0] *= 30
    space, partition = Space.of(X), encode(labels).partition("cluster")
    found = Candidates.bounded(space, partition)
    bound_top_variances(found.shapes, frozen(X), partition, found.centroids)
    for label, bound in enumerate(found.shapes.top_variance):
        variances = np.linalg.eigvalsh(np.cov(X[labels == label].T))
        assert 1 <= bound / (variances[-1] / variances.sum()) < 2.2


@pytest.mark.parametrize(("rival", "is_wanted"), [(10.02, False), (10.1, True)])
def test_a_cluster_with_no_member_near_is_ruled_out_beyond_its_centroid(rival, is_wanted):
    """From the origin, the last cluster's centroid is 10 away, and its members 10.099 on average."""
    X = np.array([[0, 0], [0, 0], [-rival, 0], [-rival, 0], [8, 0], [12, 0], [10, 2], [10, -2]])
    partition = encode(np.array([0, 0, 1, 1, 2, 2, 2, 2])).partition("cluster")
    assert Candidates.bounded(Space.of(X), partition)(X, partition.codes)[0, 2] == is_wanted


@pytest.mark.parametrize(("n_queries", "n_targets", "width"), [(1, 1, 33), (7, 50, 17), (101, 333, 700)])
def test_sums_by_products_of_ragged_shapes(n_queries, n_targets, width, rng):
    X = rng.normal(size=(400, width)) + 1e6
    targets, queries = rng.permutation(400)[:n_targets], rng.permutation(400)[:n_queries]
    forth, back = sums_between(X, queries, X, targets)
    lengths = cdist(X[queries], X[targets])
    assert_allclose(np.r_[forth, back], np.r_[lengths.sum(axis=1), lengths.sum(axis=0)], rtol=1e-13)
    forth, back = sums_between(X, targets[:n_queries], X, targets, is_triangle=True)
    lengths = np.triu(cdist(X[targets[:n_queries]], X[targets]), 1)
    assert_allclose(np.r_[forth, back], np.r_[lengths.sum(axis=1), lengths.sum(axis=0)], rtol=1e-13)


def embeddings(n, d, k, rng):
    """Return clusters that overlap, and vary mostly along a few axes of their own."""
    labels = rng.integers(k, size=n)
    axes = rng.normal(size=(k, 6, d)) * rng.lognormal(0, 0.5, (k, 6, 1))
    along = np.einsum("ia,iaj->ij", rng.standard_t(5, size=(n, 6)), axes[labels])
    return 2 * rng.normal(size=(k, d))[labels] + along + rng.normal(size=(n, d)), labels


@pytest.mark.parametrize("unit", [1, 1e-15, 1e40])
def test_a_projections_bound_is_true_and_close(unit, rng):
    X, labels = embeddings(1500, 60, 3, rng)
    X[0] *= 1e4
    X, partition = frozen(X * unit), encode(labels).partition("cluster")
    centroids = Candidates.bounded(Space.of(X), partition).centroids
    for label in range(3):
        bounds = LowRankBound(X, centroids, label, partition.members(label)).squared_bounds(np.arange(1500))
        squares = cdist(X, X[labels == label], "sqeuclidean")
        means = squares.mean(axis=1)
        ratios = bounds / (means / (1 + squares.var(axis=1) / means**2))
        assert ratios.max() <= 1 + 1e-9
        assert label == labels[0] or np.median(ratios) > 0.99


def test_wide_rows_whose_clusters_are_ruled_out_by_projections_and_partly_shared(rng, monkeypatch):
    monkeypatch.setattr(by_products, "_STRIPE", 300)
    X, labels = embeddings(2600, 50, 4, rng)
    labels[::50] = -1
    expected = naive.silhouettes(cdist(X, X)[labels >= 0][:, labels >= 0], labels[labels >= 0])
    found = [metrics.silhouette_samples(X, labels, noise="exclude", n_jobs=n)[labels >= 0] for n in (1, 3)]
    assert np.array_equal(*found)
    assert_allclose(found[0], expected, atol=1e-13, rtol=0)


def test_many_equal_wide_rows(rng):
    agrees(rng.normal(size=(4, 300))[rng.integers(4, size=600)], np.arange(600) % 2)


def test_most_clusters_are_skipped():
    X, labels = blobs(3000, 2, 50, spread=0.5)
    partition = encode(labels).partition("cluster")
    assert Candidates.bounded(Space.of(X), partition)(X, partition.codes).mean() < 0.06


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan"])
def test_far_from_the_origin(metric):
    X, labels = blobs(1500, 3, 8)
    agrees(X + np.where(labels % 2, 1.79e9, -4e11)[:, None], labels, metric)
    agrees(X + 1.79e9, labels, metric, sparse.csr_array)


@pytest.mark.parametrize("reach", [0.001, 0.3, 1.5])
def test_haversine_from_a_town_to_the_whole_globe(reach):
    X, labels = blobs(1500, 2, 7)
    agrees(X / np.abs(X).max() * [reach, 2 * reach], labels, "haversine")


@pytest.mark.filterwarnings("ignore:Data was converted", "ignore:.*every value but 0")
@pytest.mark.parametrize(
    "metric", sorted(set(METRICS) - {"precomputed", "haversine", "wminkowski", "matching", "gower"})
)
def test_every_name_agrees_with_scikit_learn(metric):
    X, labels = blobs(90, 12, 3, spread=5)
    X = X if metric in ("correlation", "mahalanobis", "cosine") else np.maximum(X + 3, 0)
    expected = sklearn.metrics.silhouette_samples(X, labels, metric=metric)
    assert_allclose(metrics.silhouette_samples(X, labels, metric=metric), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 1, "w": np.array([1, 2, 3.0])}),
        ("seuclidean", {"V": np.array([1, 20, 3.0])}),
        ("mahalanobis", {"VI": np.array([[2, 1, 0], [1, 2, 0], [0, 0, 0.1]])}),
        (lambda a, b: np.abs(a - b).max() ** 0.5, {}),
    ],
)
def test_metric_options_and_callables(metric, options):
    agrees(*blobs(60, 3, 3), metric, **options)


@pytest.mark.parametrize("metric", ["euclidean", "seuclidean", "precomputed"])
def test_sample_size_draws_scikit_learns_rows(metric):
    X, labels = blobs(300, 3, 4, spread=4)
    X = naive.distances(X) if metric == "precomputed" else X
    options = {"metric": metric, "sample_size": 50, "random_state": 7}
    assert metrics.silhouette_score(X, labels, **options) == pytest.approx(
        sklearn.metrics.silhouette_score(X, labels, **options), abs=1e-9
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "precomputed", "canberra"])
def test_noise_policies(metric):
    X, labels = blobs(400, 3, 3, noise=0.1)
    D, noise = naive.distances(X, metric.replace("precomputed", "euclidean")), labels == -1
    X = D if metric == "precomputed" else X
    left_out = metrics.silhouette_samples(X, labels, metric=metric, noise="exclude")
    assert np.isnan(left_out[noise]).all()
    assert_allclose(left_out[~noise], naive.silhouettes(D[~noise][:, ~noise], labels[~noise]), atol=1e-9)
    alone = naive.silhouettes(D, np.where(noise, 10 + np.arange(400), labels))
    assert_allclose(
        metrics.silhouette_samples(X, labels, metric=metric, noise="singletons"), alone, atol=1e-9
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_nearest_cluster(metric):
    X, labels = blobs(2500, 3, 4, spread=4)
    D = naive.distances(X, metric)
    means = np.column_stack([np.where(labels == c, np.inf, D[:, labels == c].mean(axis=1)) for c in range(4)])
    widths = exact_widths(Space.of(X, metric), encode(labels).partition("cluster"))
    assert np.array_equal(widths.nearest, means.argmin(axis=1))


def test_rows_that_all_point_one_way_have_no_cosine_structure(rng):
    assert metrics.silhouette_score(rng.random((50, 1)) * [3, 7], np.arange(50) % 2, metric="cosine") == 0


@pytest.mark.parametrize("name", ["silhouette_score", "calinski_harabasz_score", "davies_bouldin_score"])
def test_sparse_input_is_never_made_dense(name):
    X, labels = blobs(300, 5, 3)
    rows, columns = np.indices(X.shape).reshape(2, -1)
    wide = sparse.csr_array(
        (X.ravel(), (rows, columns * 1_000_000)), shape=(300, 5_000_000)
    )  # 12 GB if dense
    assert getattr(metrics, name)(wide, labels) == pytest.approx(getattr(metrics, name)(X, labels), rel=1e-9)
