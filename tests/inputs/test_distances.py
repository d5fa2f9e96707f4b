"""A distance must be one. What is not is named for what it is, and rounding is tolerated."""

import io

import naive
import numpy as np
import pandas as pd
import pytest
from samples import blobs, notes_of, rays, topics
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn import cluster

import clustergauge as cg
from clustergauge import InputError
from clustergauge.metrics import silhouette_score

X, GROUPS = blobs(90, 2, 3, spread=0.6)
D = naive.distances(X)
SCORERS = [cg.evaluate, silhouette_score]


def fit_dbscan(rows, _, metric):
    return cg.DBSCAN(0.5, metric=metric).fit(rows)


@pytest.mark.parametrize("entry", [*SCORERS, fit_dbscan])
@pytest.mark.parametrize(
    "similarity",
    [
        lambda u, v: u @ v / np.sqrt((u @ u) * (v @ v)),
        lambda u, v: np.exp(-np.sum((u - v) ** 2) / 50),
        lambda u, v: -np.abs(u - v).sum(),
    ],
    ids=["cosine", "never negative", "minus a distance"],
)
def test_a_callable_that_is_a_similarity(entry, similarity):
    with pytest.raises(InputError, match="Is it a similarity"):
        entry(X, GROUPS, metric=similarity)


def test_a_callable_that_is_negative_for_one_pair():
    def distance(u, v):
        return -1.0 if {u[0], v[0]} == {X[1, 0], X[2, 0]} else np.abs(u - v).sum()

    with pytest.raises(InputError, match=r"negative \(-1\) between rows [12] and [12]"):
        silhouette_score(X, GROUPS, metric=distance)


@pytest.mark.parametrize("entry", SCORERS)
@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.exp(-D), "similarities"),
        (-D, "similarity"),
        (1e-9 * np.exp(-D), "similarities"),
        (np.triu(D), "one triangle.* below"),
        (sparse.csr_array(np.tril(D)), "one triangle.* above"),
        (np.where(np.tri(90), D, np.nan), "one triangle.* above"),
        (pd.DataFrame(np.where(np.tri(90, k=-1), D, np.nan)), "one triangle.* above"),
        (pdist(X), "squareform"),
        (pdist(X).tolist(), "squareform"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_matrices_that_are_refused(entry, matrix, message):
    with pytest.raises(InputError, match=message) as refusal:
        entry(matrix, GROUPS, metric="precomputed")
    assert "reshape" not in str(refusal.value)


def test_dbscan_takes_what_scikit_learns_takes_but_warns():
    for matrix, message in (
        (np.exp(-D), "similarities"),
        (np.triu(D), "triangle"),
        (D + np.tril(D), "symmetric"),
    ):
        with pytest.warns(UserWarning, match=message):
            labels = fit_dbscan(matrix, None, "precomputed").labels_
        assert np.array_equal(labels, cluster.DBSCAN(0.5, metric="precomputed").fit_predict(matrix))
    with pytest.raises(InputError, match="squareform"):
        fit_dbscan(pdist(X), None, "precomputed")


@pytest.mark.parametrize(
    "model",
    [
        cluster.SpectralClustering(3, affinity="precomputed"),
        cluster.AffinityPropagation(affinity="precomputed"),
    ],
)
def test_a_models_similarities_are_not_measured_as_columns_in_silence(model):
    with pytest.warns(UserWarning, match="similarities"):
        assert "looks_like_similarities" in notes_of(
            cg.evaluate(np.exp(-D / 9), model, scores=[]), "findings"
        )


@pytest.mark.parametrize(
    ("code", "data", "labels", "metric"),
    [
        ("lopsided_distances", D + 3 * np.triu(D), GROUPS, "precomputed"),
        ("lopsided_distances", X, GROUPS, lambda u, v: np.abs(u - v).sum() + max(u[0] - v[0], 0)),
        ("looks_like_similarities", np.exp(-D / 9) - np.eye(90), GROUPS, "precomputed"),
        ("partial_distances", np.where(D < 2, D, 0), GROUPS, "precomputed"),
        ("looks_like_distances", D + 1e-7 * np.eye(90), GROUPS, "euclidean"),
        ("looks_like_degrees", X * 5, GROUPS, "haversine"),
        ("continuous_labels", X, GROUPS + 0.5, "euclidean"),
        ("clusterer_warning", np.round(X / 99), cluster.KMeans(3), "euclidean"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_warning_is_in_the_saved_result(code, data, labels, metric):
    with pytest.warns(UserWarning) as caught:
        result = cg.evaluate(data, labels, metric=metric, scores=["silhouette"])
    saved = {note["code"]: note["message"] for note in result.to_dict()["findings"]}
    assert [str(each.message) in saved[code] for each in caught] == [True]


def test_a_ranking_keeps_the_warnings_of_the_data_and_of_its_alternatives():
    rows = np.repeat(X[:4], 20, axis=0)
    with pytest.warns(UserWarning, match="distinct clusters"):
        ranking = cg.compare(rows, {"right": np.arange(80) // 20, "too many": cluster.KMeans(9)}, scores=[])
    assert "too many warned" in str(ranking.to_dict()["findings"]) and "too many warned" in repr(ranking)
    with pytest.warns(UserWarning, match="radians"):
        ranking = cg.search(X * 5, metric="haversine", methods="dbscan", scores=[], stability=False)
    assert ranking.to_dict()["best"]["findings"][0]["code"] == "looks_like_degrees"


def rounded():
    """Cosine distances in float32, with some rows twice, and rounding errors on the diagonal and off it."""
    rows, labels = rays()
    rows[3:6] = rows[:3]
    exact = cdist(rows, rows, "cosine")
    errors = np.random.default_rng(0).integers(-2, 3, exact.shape) * np.finfo(np.float32).eps
    return (
        (exact + errors).astype(np.float32),
        naive.silhouettes(exact * (1 - np.eye(120)), labels).mean(),
        labels,
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("holder", ["float32", "widened", "text", "large units"])
def test_rounding_errors_are_tolerated(holder):
    matrix, expected, labels = rounded()
    given = {
        "float32": matrix,
        "widened": matrix.astype(float),
        "text": pd.read_csv(io.StringIO(pd.DataFrame(matrix).to_csv(index=False))),
        "large units": matrix * 1e6,
    }[holder]
    assert silhouette_score(given, labels, metric="precomputed") == pytest.approx(expected, abs=1e-5)
    result = cg.evaluate(given, cluster.HDBSCAN(20, metric="precomputed", copy=True))
    assert result.scores["silhouette"].value == pytest.approx(expected, abs=1e-5)


def test_only_scikit_learns_functions_refuse_one_tiny_value_on_the_diagonal():
    matrix = D.copy()
    matrix[7, 7] = 1e-9
    assert cg.evaluate(matrix, GROUPS, metric="precomputed").verdict == "clear"
    with pytest.raises(InputError, match="row 7"):
        silhouette_score(matrix, GROUPS, metric="precomputed")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "chebyshev", "hamming"])
def test_real_distances_raise_no_alarm(metric, rng):
    for rows in (
        X,
        topics(60)[0],
        rng.random((12, 3)),
        rng.standard_cauchy((70, 2)),
        rng.integers(1, 3, (80, 3)),
    ):
        result = cg.evaluate(
            cdist(rows, rows, metric), np.arange(len(rows)) % 2, metric="precomputed", scores=[]
        )
        assert not [code for code in notes_of(result, "findings") if "distances" in code or "similar" in code]
