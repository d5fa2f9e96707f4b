"""A saved row keeps its label, and a saved k-means or mixture labels as it would itself."""

import numpy as np
import pytest
import sklearn
from hard_use import embeddings, far_blobs, reloaded, said
from samples import model_of
from scipy import sparse
from sklearn.cluster import HDBSCAN, KMeans, MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import clustergauge as cg
from clustergauge.cluster.predictor import predictions


def test_the_rows_that_a_model_was_saved_from_have_not_drifted():
    """HDBSCAN calls two fifths of the digits noise, and the very same rows are then assigned."""
    from sklearn.datasets import load_digits

    rows = PCA(15, random_state=0).fit_transform(load_digits().data)
    labels = HDBSCAN(min_cluster_size=15, copy=True).fit_predict(rows)
    again = reloaded(cg.evaluate(rows, labels, scores=["silhouette"])).assign(rows)
    assert not again.drifted, said(again)


def test_a_saved_row_keeps_its_k_means_segment():
    """Six segments of one mass; a row that is assigned again must get the label that was saved for it."""
    rows = np.random.default_rng(0).normal(size=(1000, 10))
    model = KMeans(6, random_state=0).fit(rows)
    again = reloaded(cg.evaluate(rows, model, scores=["silhouette"])).assign(rows)
    kept = np.mean(np.asarray(again.labels) == model.labels_)
    assert kept == 1


def test_a_saved_row_keeps_its_label_though_the_model_keeps_only_a_sample(monkeypatch):
    monkeypatch.setattr("clustergauge.judge.reference_sample.MOST_VALUES", 3 * 400)
    rows, labels = far_blobs(3000, 3, 0, apart=1)
    again = model_of(rows, labels).assign(rows)
    assert np.array_equal(again.labels, labels) and not again.drifted and again.psi < 1e-3


FIRST, LATER = np.random.default_rng(0).normal(size=(2, 500, 4)) * [1, 2, 3, 40] + 100


def assert_labels_as(model, later, predicted):
    points = model.assign(later).points
    assert np.array_equal(points["suggested_cluster"].fillna(points["cluster"]), predicted)
    assert points["novel"].mean() < 0.05


@pytest.mark.parametrize("scale", ["none", "standard"])
@pytest.mark.parametrize(
    "estimator",
    [
        KMeans(6, random_state=0),
        MiniBatchKMeans(6, random_state=0),
        *(
            GaussianMixture(4, covariance_type=each, random_state=0)
            for each in ("full", "tied", "diag", "spherical")
        ),
        BayesianGaussianMixture(n_components=4, random_state=0, max_iter=500),
    ],
)
def test_new_rows_get_what_the_fitted_model_predicts(estimator, scale):
    estimator = sklearn.clone(estimator)
    scaled = (StandardScaler() if scale == "standard" else FunctionTransformer()).fit(FIRST).transform
    if isinstance(estimator, KMeans):  # An unfitted model is fitted in the scaled space.
        expected = sklearn.clone(estimator).fit(scaled(FIRST)).predict(scaled(LATER))
        assert_labels_as(model_of(FIRST, estimator, scale=scale), LATER, expected)
    assert_labels_as(model_of(FIRST, estimator.fit(FIRST), scale=scale), LATER, estimator.predict(LATER))
    estimator.fit(scaled(FIRST))
    assert_labels_as(model_of(FIRST, estimator, scale=scale), LATER, estimator.predict(scaled(LATER)))


def test_sparse_rows_get_what_their_k_means_predicts():
    first, later = (sparse.csr_matrix(np.where(each > 100, each - 100, 0)) for each in (FIRST, LATER))
    estimator = KMeans(5, random_state=0).fit(first)
    assert_labels_as(model_of(first, estimator), later, estimator.predict(later))


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        ("wide", "kmeans"),
        ("wide", "gmm"),
        *(("customers", each) for each in ("kmeans", "gmm", "latent_classes")),
    ],
)
def test_the_winner_of_a_search_keeps_its_own_rule(method, kind):
    rows = (
        embeddings(300, 0, width=120, spread=2)[0]
        if kind == "wide"
        else cg.datasets.make_customers(300, rng=0)[0]
    )
    limits = {"min_clusters": 6, "max_clusters": 6, "stability": False}
    best = cg.search(
        rows, methods=[method], metric="cosine" if kind == "wide" else "gower", scores=[], **limits
    ).best
    reference = reloaded(best)._reference
    assert np.array_equal(predictions(reference.predictors, reference.space, reference.rows), reference.codes)
