"""A new row's nearest indexed rows, and their vote, agree with the naive implementations."""

import naive
import numpy as np
import pytest
from hypothesis import given, strategies as st
from samples import blobs, labelled_rows

from clustergauge.geometry.space import Space
from clustergauge.monitoring.classifier import Classifier
from clustergauge.neighbors.index import NeighborIndex

NORMS = ["euclidean", "manhattan", "chebyshev"]


def check_nearest(kept, new, metric, tolerance, wanted=16):
    found = NeighborIndex(Space.of(kept, metric)).query(new, wanted, exact=False)
    D, count = naive.distances(np.vstack([new, kept]), metric)[: len(new), len(new) :], min(wanted, len(kept))
    expected, rows = np.sort(D)[:, :count], found.rows[:, :count]
    lengths = found.rdists ** (0.5 if metric == "euclidean" else 1)
    np.testing.assert_allclose(lengths[:, :count], expected, rtol=1e-5, atol=tolerance)
    np.testing.assert_allclose(np.take_along_axis(D, rows, 1), expected, rtol=1e-5, atol=tolerance)
    assert np.isinf(lengths[:, count:]).all() and (np.diff(np.sort(rows)) > 0).all()


@given(labelled_rows(columns=(1, 2, 3, 7, 16, 40)), st.sampled_from(NORMS), st.sampled_from([16, 30]))
def test_few_rows_with_ties(data, metric, wanted):
    check_nearest(data[0][::2], data[0][1::2], metric, 1e-5, wanted)


@pytest.mark.parametrize("metric", NORMS)
@pytest.mark.parametrize(("n", "d"), [(4500, 2), (1000, 9)])
def test_many_boxes_far_from_the_origin(n, d, metric):
    X = blobs(n + 50, d, 5, noise=0.05)[0] + 1e7
    check_nearest(X[50:], X[:50], metric, 1e-5)
    check_nearest(X[50:], X[:50], metric, 1e-5, 32)


def test_tight_clusters_far_apart_keep_their_digits():
    X = blobs(650, 8, 3, spread=1e-7)[0]
    check_nearest(X[50:], X[:50], "euclidean", 0)


@given(labelled_rows(columns=(2, 3, 40)), st.booleans(), st.integers(0, 99))
def test_the_vote(data, is_sharp, seed):
    (X, labels), rng = data, np.random.default_rng(seed)
    kept, new = X + rng.normal(0, 0.1, X.shape), rng.normal(size=(9, X.shape[1]))
    weights = rng.uniform(1, 3, 6)
    classifier = Classifier(Space.of(kept, "euclidean"), labels, weights, np.zeros(6), is_sharp)
    found = classifier.vote(classifier.nearest(new))
    D = naive.distances(np.vstack([new, kept]))[:9, 9:]
    winners, shares = zip(*(naive.vote(lengths, labels, weights, is_sharp) for lengths in D), strict=True)
    assert found.codes.tolist() == list(winners)
    np.testing.assert_allclose([found.support, found.lengths], [shares, D.min(axis=1)], rtol=1e-6)
