"""An integer weight is that many copies of a row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import blobs, mixed
from scipy import sparse
from scipy.spatial.distance import cdist

import clustergauge as cg
from clustergauge import metrics
from clustergauge.metrics.registry import AGAINST_TRUTH, SCORES

pytestmark = pytest.mark.usefixtures("either_route")

X, LABELS = blobs(90, 3, 4, spread=4, noise=0.1)
LABELS[0], X[1] = 7, 0  # a cluster of one row, and a row with no direction
WEIGHTS = np.r_[3, 2, np.random.default_rng(0).integers(0, 5, 88)]
COPIES = np.repeat(np.arange(90), WEIGHTS)
NOISE = pytest.mark.parametrize("noise", ["cluster", "exclude", "singletons"])


@NOISE
@pytest.mark.parametrize(
    ("rows", "metric"),
    [
        *(
            (X, name)
            for name in ("euclidean", "sqeuclidean", "cosine", "manhattan", "seuclidean", "mahalanobis")
        ),
        (np.abs(X) + 1, "braycurtis"),
        (sparse.csr_array(X.clip(0)), "cosine"),
        (sparse.csr_array(X.clip(0)), "euclidean"),
        (cdist(X, X), "precomputed"),
        (mixed(90)[0], "gower"),
        (mixed(90, missing=0.1)[0], "gower"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_silhouette(rows, metric, noise):
    repeated = rows.iloc[COPIES] if metric == "gower" else rows[COPIES]
    repeated = repeated[:, COPIES] if metric == "precomputed" else repeated
    options = {"metric": metric, "noise": noise}
    expected = metrics.silhouette_samples(repeated, LABELS[COPIES], **options)
    found = metrics.silhouette_samples(rows, LABELS, sample_weight=WEIGHTS, **options)
    assert_allclose(found[COPIES], expected, atol=1e-9)
    assert np.isnan(found[WEIGHTS == 0]).all()
    mean = metrics.silhouette_score(rows, LABELS, sample_weight=WEIGHTS, **options)
    assert mean == pytest.approx(np.nanmean(expected))


@pytest.mark.parametrize("metric", ["manhattan", "gower"])
def test_the_silhouette_by_sorted_columns(metric, rng):
    (table, labels), weights = mixed(1500), rng.integers(1, 4, 1500)
    table = table if metric == "gower" else table[["income", "visits"]]
    copies = np.repeat(np.arange(1500), weights)
    found = metrics.silhouette_score(table, labels, metric=metric, sample_weight=weights)
    assert found == pytest.approx(metrics.silhouette_score(table.iloc[copies], labels[copies], metric=metric))


def test_an_estimate_holds_the_weighted_value():
    rows, labels = blobs(12_000, 2, 3, spread=3)
    weights = np.exp(rows[:, 0] / 4)
    exact = metrics.silhouette_score(rows, labels, sample_weight=weights)
    low, high = metrics.silhouette_estimate(rows, labels, sample_weight=weights, tol=0.01).interval
    assert low < exact < high
    assert not low < metrics.silhouette_score(rows, labels) < high


@NOISE
@pytest.mark.parametrize("form", [np.asarray, lambda rows: rows + 1e7, sparse.csr_array])
@pytest.mark.parametrize("score", [metrics.calinski_harabasz_score, metrics.davies_bouldin_score])
def test_centroid_scores(score, form, noise):
    found = score(form(X), LABELS, sample_weight=WEIGHTS, noise=noise)
    assert found == pytest.approx(score(form(X[COPIES]), LABELS[COPIES], noise=noise), rel=1e-9)


@pytest.mark.parametrize("name", AGAINST_TRUTH)
def test_scores_against_other_labels(name, rng):
    score, other = SCORES[name].public, np.where(rng.random(90) < 0.7, LABELS, 1)
    assert score(LABELS, other, sample_weight=WEIGHTS) == pytest.approx(score(LABELS[COPIES], other[COPIES]))
    nearly = score(LABELS, other, sample_weight=WEIGHTS * (1 + 1e-9))
    assert nearly == pytest.approx(score(LABELS[COPIES], other[COPIES]), abs=1e-6)
    if SCORES[name].bounds[1] == 1:
        assert score(LABELS, 9 - LABELS, sample_weight=rng.random(90)) == pytest.approx(1, abs=1e-12)


def test_tables_keep_the_fractions_of_weights():
    found = metrics.contingency_matrix(list("aab"), [0, 1, 1], sample_weight=[1.5, 0, 2])
    assert found.tolist() == [[1.5, 0], [0, 2]]


@pytest.mark.parametrize("score", [metrics.silhouette_score, metrics.calinski_harabasz_score])
def test_equal_weights_that_sum_to_one_change_nothing(score):
    assert score(X, LABELS, sample_weight=np.full(90, 1 / 90)) == pytest.approx(score(X, LABELS))


@pytest.mark.parametrize("score", [metrics.disco_score, metrics.dbcv_score, metrics.dunn_score])
def test_a_score_that_cannot_use_weights_says_so(score):
    with pytest.raises(cg.InputError, match="cannot use sample_weight"):
        score(X, LABELS, sample_weight=WEIGHTS)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (-WEIGHTS, "is -3 at row 0"),
        (np.r_[1, np.nan, np.ones(88)], "is missing at row 1"),
        (np.full(90, np.inf), "is inf at row 0"),
        (np.zeros(90), "no row counts"),
        (WEIGHTS[:5], "5 entries but the data has 90"),
        (2.0, "a number for each row"),
        (["heavy"] * 90, "a number for each row"),
    ],
)
def test_wrong_weights(weights, message):
    for call in metrics.silhouette_score, metrics.davies_bouldin_score, cg.evaluate:
        with pytest.raises(cg.InputError, match=message):
            call(X, LABELS, sample_weight=weights)
