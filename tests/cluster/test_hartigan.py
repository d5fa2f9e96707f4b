"""Our own k-means ends where no single move helps, and labels other rows by the nearest centroid."""

import naive
import numpy as np
from hypothesis import given
from samples import blobs, labelled_rows
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from clustergauge.cluster.hartigan import k_means_at


def clustered(fitted, rows, counts):
    return list(k_means_at(cdist(fitted, rows, "sqeuclidean"), counts, np.random.default_rng(0)))


@given(labelled_rows(most=30))
def test_no_single_move_lowers_the_inertia(data):
    X, counts = data[0], [1, 2, 3, 7]
    for count, labels in zip(counts, clustered(X, X, counts), strict=True):
        assert len(set(labels)) == min(count, len(np.unique(X, axis=0)))
        assert naive.is_hartigan_optimum(X, labels)


def test_other_rows_join_the_nearest_centroid():
    X, _ = blobs(300, 3, 4, spread=5)
    [labels] = clustered(X[:100], X, [6])
    centres = [X[:100][labels[:100] == code].mean(axis=0) for code in range(6)]
    assert np.array_equal(labels[100:], cdist(X[100:], centres).argmin(axis=1))


def test_it_does_as_well_as_many_starts_of_lloyds_method():
    X, counts = blobs(500, 4, 12, spread=2)[0], [2, 5, 12, 40]
    for count, labels in zip(counts, clustered(X, X, counts), strict=True):
        assert naive.inertia(X, labels) <= 1.005 * KMeans(count, n_init=20, random_state=0).fit(X).inertia_
