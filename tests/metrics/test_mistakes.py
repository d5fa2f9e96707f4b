"""Bad input gets an error that names it, and likely mix-ups get a warning."""

import warnings

import naive
import numpy as np
import pytest
from samples import blobs
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

from clustergauge import InputError, metrics
from clustergauge.metrics.registry import INTERNAL, SCORES

X, LABELS = blobs(60, 2, 3)


@pytest.mark.parametrize("name", INTERNAL)
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("given_as", [np.asarray, sparse.csc_array])
def test_a_value_that_is_not_finite_is_located(name, value, word, given_as):
    corrupted = X.copy()
    corrupted[41, 1] = value
    with pytest.raises(InputError, match=f"{word} at row 41, column 1"):
        getattr(metrics, SCORES[name].public.name)(given_as(corrupted), LABELS)


@pytest.mark.parametrize(
    ("data", "labels", "options", "message"),
    [
        (X, LABELS[:50], {}, "50 entries but the data has 60 rows"),
        (X[:0], [], {}, "empty"),
        (X.astype(complex), LABELS, {}, "real numbers"),
        ([["a", "b"]] * 60, LABELS, {}, "must be numbers"),
        (X, LABELS, {"noise": "drop"}, "noise must be one of"),
        (X, LABELS, {"metric": "euclid"}, "metric must be one of"),
        (X, LABELS, {"n_jobs": 0}, "n_jobs"),
        (X, LABELS, {"metric": "precomputed"}, "square"),
        (-naive.distances(X), LABELS, {"metric": "precomputed"}, "Negative"),
        (X[:, [0, 0]], LABELS, {"metric": "mahalanobis"}, "undefined"),
        (0 * X, LABELS, {"metric": "braycurtis"}, "undefined between rows"),
        (sparse.eye_array(60, 2**20), LABELS, {"metric": "chebyshev"}, "needs dense rows"),
        (X, np.minimum(LABELS, 1) - 1, {"noise": "exclude"}, "1 once noise is left out"),
    ],
)
def test_refusals(data, labels, options, message):
    with pytest.raises(InputError, match=message):
        metrics.silhouette_score(data, labels, **options)


@pytest.mark.parametrize(
    ("data", "labels", "metric", "message"),
    [
        (X * 5, LABELS, "haversine", "radians"),
        (naive.distances(X), LABELS, "euclidean", "looks like a distance matrix"),
        (kneighbors_graph(X, 5, mode="distance"), LABELS, "precomputed", "neighbour graph"),
        (kneighbors_graph(X, 5, mode="distance").toarray(), LABELS, "precomputed", "neighbour graph"),
        (X, LABELS + 0.25, "euclidean", "continuous"),
    ],
)
def test_warnings_point_at_the_callers_line(data, labels, metric, message):
    with pytest.warns(UserWarning, match=message) as caught:
        metrics.silhouette_score(data, labels, metric=metric)
    assert caught[0].filename == __file__


def test_many_duplicate_rows_are_not_taken_for_a_neighbour_graph():
    with warnings.catch_warnings(action="error"):
        assert metrics.silhouette_score(naive.distances(LABELS[:, None]), LABELS, metric="precomputed") == 1
