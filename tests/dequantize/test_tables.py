"""A sparse matrix or a matrix of distances gets the verdict of its table."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import clustergauge as cg
from clustergauge.dequantize.tables import table_of, with_columns
from clustergauge.geometry.space import Space

pytestmark = pytest.mark.usefixtures("no_votes")

RNG = np.random.default_rng(2)
RATINGS = RNG.integers(1, 6, (400, 2)).astype(np.float64)
HIGH, HALVES = (RATINGS[:, 0] > 3).astype(int), np.arange(400) % 2
MIXED = np.column_stack([np.log1p(RNG.poisson(2, 400)), RNG.normal(size=(400, 2)) * [0.1, 0.2]])
COUNTS = np.random.default_rng(3).poisson(2, (400, 1)).astype(np.float64)
PEAKS = np.random.default_rng(3).poisson(np.where(HALVES, 22, 3))[:, None].astype(np.float64)
BLOBS = np.round(np.random.default_rng(3).normal(size=(400, 2)) * 1.5 + 8 * HALVES[:, None])
TABLES = {
    "counts": (COUNTS, COUNTS[:, 0] > 2, "none"),
    "counts with two peaks": (PEAKS, HALVES, "clear"),
    "rounded blobs": (BLOBS, HALVES, "clear"),
    "ratings": (RATINGS, HIGH, "none"),
    "logged counts with measurements": (MIXED, MIXED[:, 0] > 1, "none"),
    "two groups of ratings": (RATINGS + 9 * HALVES[:, None], HALVES, "clear"),
    "a hidden gap": (RNG.normal(size=(400, 2)) * [1000, 1] + np.outer(HALVES, [0, 12]), HALVES, "weak"),
}


def verdict(X, labels, scores=(), **options):
    return cg.evaluate(X, labels, scores=list(scores), **options).verdict


@pytest.mark.parametrize(("X", "labels", "expected"), TABLES.values(), ids=TABLES)
def test_every_container_gets_the_same_verdict(X, labels, expected):
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 1000))], format="csr")
    verdicts = [verdict(table, labels) for table in (X, sparse.csr_array(X), wide)]
    verdicts += [verdict(cdist(X, X).astype(kind), labels, metric="precomputed") for kind in ("f8", "f4")]
    assert verdicts == [expected] * 5


@pytest.mark.parametrize("metric", ["cityblock", "sqeuclidean"])
def test_a_grid_is_known_by_other_distances_too(metric):
    apart = TABLES["two groups of ratings"][0]
    assert verdict(cdist(RATINGS, RATINGS, metric), HIGH, metric="precomputed") == "none"
    assert verdict(cdist(apart, apart, metric), HALVES, metric="precomputed") != "none"


def test_distances_give_back_their_table_with_its_discrete_column():
    distances = cdist(MIXED, MIXED)
    table = table_of(Space.of(distances, "precomputed")).data
    np.testing.assert_allclose(cdist(table, table), distances / distances.max(), atol=1e-9)
    assert min(len(np.unique(column)) for column in table.T) == len(np.unique(MIXED[:, 0]))


def test_columns_are_replaced_alike_in_dense_and_sparse_tables():
    expected = np.column_stack([RATINGS[:, 0], MIXED[:, 1], RATINGS[:, 1]])
    assert np.array_equal(with_columns(MIXED, np.array([0, 2]), RATINGS), expected)
    assert np.array_equal(
        with_columns(sparse.csr_array(MIXED), np.array([0, 2]), RATINGS).toarray(), expected
    )


@pytest.mark.parametrize("width", [14, 20, 25])
def test_a_half_hidden_gap_gets_one_verdict_whatever_the_scores_or_the_container(width):
    labels, rng = np.repeat([0, 1, 2], 60), np.random.default_rng(0)
    groups = rng.normal(size=(180, 2)) + np.array([[0, 0], [12, 0], [0, 12]])[labels]
    X = np.column_stack([groups, width * rng.normal(size=180)])
    expected = cg.evaluate(X, labels).verdict
    assert verdict(X, labels, ["calinski_harabasz"]) == verdict(sparse.csr_array(X), labels) == expected
    assert verdict(cdist(X, X), labels, metric="precomputed") == expected
