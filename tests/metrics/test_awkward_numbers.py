"""Sparse rows, parallel rows, huge values and singular covariances: the right value, or the cause."""

import naive
import numpy as np
import pytest
from samples import blobs, every_score
from scipy import sparse
from sklearn import cluster

import clustergauge as cg
from clustergauge import InputError, metrics

pytestmark = pytest.mark.usefixtures("either_route")

X, LABELS = blobs(80, 2, 2, spread=2)
BY_DISTANCE = metrics.silhouette_score, metrics.dunn_score, metrics.disco_score, metrics.dbcv_score


def counts(seed):
    """Return small integers, so that many distances tie."""
    return np.random.default_rng(seed).poisson(0.7 + 3 * np.eye(5)[LABELS]) + np.eye(5)[4]


def silhouette(D, labels):
    return pytest.approx(naive.silhouettes(D, labels).mean(), abs=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "chebyshev", "correlation"])
@pytest.mark.parametrize("unit", [1, 0.1])
def test_sparse_equals_dense(metric, unit):
    for rows in (counts(seed) * unit for seed in range(3)):
        thin = sparse.csr_array(rows)
        for score in BY_DISTANCE:
            assert score(thin, LABELS, metric=metric) == pytest.approx(score(rows, LABELS, metric=metric))
        model = cg.DBSCAN(2 * unit if metric[:2] != "co" else 0.05, metric=metric)
        assert model.fit_predict(thin).tolist() == model.fit_predict(rows).tolist()


@pytest.mark.parametrize(("metric", "scale"), [("euclidean", "robust"), ("cosine", "standard")])
def test_sparse_equals_dense_when_scaled(metric, scale):
    thin, full = (
        every_score(cg.evaluate(holder(counts(0)), LABELS, metric=metric, scale=scale))
        for holder in (sparse.csr_array, np.asarray)
    )
    assert thin == pytest.approx(full)


def test_a_sparse_column_that_is_far_from_0_and_mostly_equal():
    rows = np.c_[X, np.where(np.arange(80) % 4, 1e12, 2e12)]
    labels = LABELS + 2 * (rows[:, 2] > 1e12)
    for score in (*BY_DISTANCE, metrics.calinski_harabasz_score, metrics.davies_bouldin_score):
        assert score(sparse.csr_array(rows), labels) == pytest.approx(score(rows, labels), rel=1e-9)
    found = metrics.silhouette_score(sparse.csr_array(rows), labels, metric="sqeuclidean")
    assert found == silhouette(naive.distances(rows, "sqeuclidean"), labels)


def test_a_float32_graph_meets_eps_in_its_own_precision():
    graph = sparse.diags_array([0.1, 0.1], offsets=[-1, 1], shape=(8, 8), dtype=np.float32).tocsr()
    settings = {"eps": 0.1, "min_samples": 3, "metric": "precomputed"}
    assert cg.DBSCAN(**settings).fit_predict(graph).tolist() == [0] * 8
    assert cluster.DBSCAN(**settings).fit_predict(graph).tolist() == [0] * 8


def test_search_takes_64_bit_indices():
    thin = sparse.csr_array(X + 40 * LABELS[:, None])
    thin.indices, thin.indptr = thin.indices.astype(np.int64), thin.indptr.astype(np.int64)
    best = cg.search(thin, methods=["kmeans"], max_clusters=3, stability=False).best
    assert metrics.adjusted_rand_score(LABELS, best.labels) == 1


@pytest.mark.parametrize("holder", [np.asarray, sparse.csr_array])
def test_under_cosine_a_multiple_of_a_row_is_that_row(holder, rng):
    rows, labels = np.repeat(rng.integers(1, 30, (20, 8)) + 20.0 * np.eye(8)[LABELS[:20]], 3, 0), LABELS[:20]
    labels, stretched = np.repeat(labels, 3), rows * rng.integers(1, 12, (60, 1))
    for score in BY_DISTANCE:
        expected = score(rows, labels, metric="cosine")
        assert score(holder(stretched), labels, metric="cosine") == pytest.approx(expected)
    scores = cg.evaluate(holder(stretched), np.arange(60) // 3, metric="cosine").scores
    assert scores["silhouette"].value == pytest.approx(1)
    assert "repeated row" in scores["dunn"].reason and "repeated row" in scores["calinski_harabasz"].reason


@pytest.mark.parametrize("fill", [1e20, -3.4e38, 1e60])
@pytest.mark.parametrize("holder", [np.asarray, sparse.csr_array])
@pytest.mark.filterwarnings("ignore:.*missing value")
def test_a_fill_value_among_the_noise_changes_no_score_that_leaves_noise_out(fill, holder):
    names = ["silhouette", "calinski_harabasz", "davies_bouldin", "dunn"]
    corrupted = cg.evaluate(holder(np.vstack([[fill, 1], X])), np.r_[-1, LABELS], scores=names)
    assert every_score(corrupted) == pytest.approx(
        every_score(cg.evaluate(X, LABELS, scores=names)), rel=1e-9
    )


@pytest.mark.parametrize(
    "score", [*BY_DISTANCE, metrics.calinski_harabasz_score, metrics.davies_bouldin_score]
)
def test_a_value_that_dwarfs_all_others_is_named(score):
    with pytest.raises(InputError, match=r"orders of magnitude: next to 1e\+200, at row 80, column 1"):
        score(np.vstack([X, [0, 1e200]]), np.r_[LABELS, 2])


def test_memberships_that_are_all_but_certain_are_scored(rng):
    labels = np.sort(LABELS)
    shares = np.maximum(np.eye(2)[labels], 10 ** rng.uniform(-130, -90, (80, 2)))
    assert metrics.silhouette_score(shares, labels) == 1
    expected = naive.calinski_harabasz(shares, labels)
    assert metrics.calinski_harabasz_score(shares, labels) == pytest.approx(expected)


@pytest.mark.parametrize("options", [{}, {"V": [1.0, 4.0]}])
def test_standardised_distance_with_a_fill_value(options):
    rows, labels = np.vstack([X, [1e20, 1e20]]), np.r_[LABELS, 2]
    scaled = rows / np.sqrt(options.get("V", rows.var(axis=0)))
    found = metrics.silhouette_score(rows, labels, metric="seuclidean", **options)
    assert found == silhouette(naive.distances(scaled), labels)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_columns_unit_does_not_change_a_whitened_distance(metric):
    expected = silhouette(naive.distances(X, metric), LABELS)
    assert metrics.silhouette_score(X * [1e200, 1e-30], LABELS, metric=metric) == expected


def test_mahalanobis_of_columns_that_are_nearly_equal():
    rows = np.round(X * 2**10)  # so that the mixing below is exact
    found = metrics.silhouette_score(rows @ [[1, 1], [0, 2**-17]], LABELS, metric="mahalanobis")
    assert found == silhouette(naive.distances(rows, "mahalanobis"), LABELS)


@pytest.mark.parametrize(
    "rows",
    [
        1.7e12 + np.random.default_rng(0).normal(size=(10, 10)),
        1.7e12 + np.c_[X, X.sum(axis=1)],
        np.c_[X, X.sum(axis=1)].astype(np.float32) + 1000,
        np.c_[X, np.full(80, 0.1)],
        np.c_[X, np.eye(3)[np.arange(80) % 3]],
    ],
    ids=["few rows", "a sum far from 0", "a sum in float32", "a constant", "every dummy"],
)
def test_a_singular_covariance_is_refused(rows):
    with pytest.raises(InputError, match="singular"):
        metrics.silhouette_score(rows, np.arange(len(rows)) % 2, metric="mahalanobis")
