import numpy as np
import pytest
from samples import blobs
from scipy import sparse

from clustergauge import InputError
from clustergauge.metrics import silhouette_estimate, silhouette_score


def is_estimate(score):
    return score.interval[0] < score.value < score.interval[1]


@pytest.mark.parametrize("kind", ["blobs", "skewed", "tiny cluster", "outliers"])
def test_the_interval_is_narrow_and_holds_the_exact_value(kind, rng):
    X, labels = blobs(20_000, 3, 4, spread=3)
    if kind == "skewed":
        X = np.exp(X / 6)
    elif kind == "tiny cluster":
        X[:3], labels[:3] = X[labels == 0].mean(axis=0) + rng.normal(size=(3, 3)), 9
    elif kind == "outliers":
        X += 0.1 * rng.standard_t(2, X.shape)
    exact = silhouette_score(X, labels)
    scores = [silhouette_estimate(X, labels, tol=0.003, rng=seed) for seed in range(25)]
    assert all(is_estimate(score) and score.interval[1] - score.interval[0] <= 0.006 for score in scores)
    assert sum(score.interval[0] <= exact <= score.interval[1] for score in scores) >= 24


@pytest.mark.parametrize(
    ("metric", "given_as"),
    [
        ("chebyshev", np.asarray),
        ("canberra", np.asarray),
        ("haversine", np.asarray),
        ("euclidean", sparse.csr_array),
    ],
)
def test_other_distances(metric, given_as):
    X, labels = blobs(6000, 2, 3, noise=0.05)
    options = {"metric": metric, "noise": "exclude"}
    score = silhouette_estimate(given_as(X / 10), labels, tol=0.005, **options)
    assert is_estimate(score)
    assert score.interval[0] <= silhouette_score(given_as(X / 10), labels, **options) <= score.interval[1]
    assert score.coverage == np.mean(labels >= 0)


@pytest.mark.parametrize(
    ("n", "metric", "tol"), [(500, "euclidean", 1e-3), (50_000, "cosine", 1e-3), (9000, "euclidean", 1e-9)]
)
def test_the_exact_value_when_that_is_cheaper(n, metric, tol):
    X, labels = blobs(n, 3, 3)
    exact = silhouette_score(X, labels, metric=metric)
    assert silhouette_estimate(X, labels, metric=metric, tol=tol).interval == (exact, exact)


def test_the_seed_alone_decides_the_draw():
    X, labels = blobs(100_000, 3, 4, spread=3)
    first, again, other = (
        silhouette_estimate(X, labels, rng=s, n_jobs=j) for s, j in ((1, 1), (1, 3), (2, 3))
    )
    assert first == again != other


@pytest.mark.parametrize("options", [{"tol": 0}, {"confidence": 99}, {"rng": "x"}])
def test_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options))):
        silhouette_estimate(*blobs(50, 2, 2), **options)


def test_hundreds_of_clusters_need_few_draws_for_a_true_interval():
    X, labels = blobs(20_000, 40, 300, spread=9)
    exact = silhouette_score(X, labels)
    scores = [silhouette_estimate(X, labels, tol=0.001, rng=seed) for seed in range(3)]
    assert all(is_estimate(score) and score.interval[0] <= exact <= score.interval[1] for score in scores)
