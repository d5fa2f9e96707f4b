"""A model that was fitted to these rows is judged by the labels that it has. Any other is fitted again."""

import naive
import numpy as np
import pandas as pd
import pytest
from samples import birds, blobs, notes_of, standardised
from scipy import sparse
from sklearn import cluster, mixture
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clustergauge as cg
from clustergauge import InputError

FLAT, OTHER = np.random.default_rng(0).random((2, 150, 2))
X, GROUPS = blobs(120, 2, 3, spread=0.5)


class Halves(BaseEstimator):
    """A clusterer that stores nothing of its rows but their labels."""

    def fit_predict(self, X):
        self.labels_ = (X[:, 0] > 0.5).astype(int)
        return self.labels_


def unrepeatable():
    """Return a k-means whose nine clusters of a uniform square depend on its seed."""
    return cluster.KMeans(9, n_init=1, random_state=5)


@pytest.mark.parametrize(
    "model",
    [
        unrepeatable(),
        cluster.MiniBatchKMeans(5, random_state=5),
        cluster.Birch(threshold=0.1),
        cluster.MeanShift(bandwidth=0.25, bin_seeding=True, cluster_all=False),
        cluster.DBSCAN(0.08),
        cg.DBSCAN(0.08),
        cluster.HDBSCAN(copy=True),
        cluster.OPTICS(),
        cluster.AgglomerativeClustering(4),
        cluster.AgglomerativeClustering(4, metric="cosine", linkage="average"),
        cluster.SpectralClustering(4, random_state=5),
        cluster.SpectralClustering(4, affinity="cosine", random_state=5),
        cluster.SpectralClustering(4, affinity="nearest_neighbors", random_state=5),
        mixture.GaussianMixture(4, random_state=5),
        mixture.BayesianGaussianMixture(n_components=3, random_state=5, max_iter=400),
        make_pipeline(StandardScaler(), unrepeatable()),
        make_pipeline(StandardScaler(), mixture.GaussianMixture(4, random_state=5)),
        Halves(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_each_kind_of_model_is_matched_to_the_rows_it_was_fitted_to(model):
    labels = model.fit_predict(FLAT)
    result = cg.evaluate(FLAT, model, scores=[])
    assert np.array_equal(result.labels, labels)
    assert {"own_labels", "refitted"} & set(notes_of(result)) == {"own_labels"}
    for rows in (OTHER, FLAT[:100]):
        assert {"own_labels", "refitted"} & set(notes_of(cg.evaluate(rows, model, scores=[]))) == {"refitted"}


@pytest.mark.parametrize("model", [cluster.DBSCAN(1), cluster.KMeans(3), cluster.AgglomerativeClustering(3)])
def test_the_same_rows_in_another_order_are_other_rows(model):
    result = cg.evaluate(X[::-1], model.fit(X), scores=[])
    assert adjusted_rand_score(GROUPS[::-1], result.labels) > 0.98 and "refitted" in notes_of(result)


def test_other_rows_that_are_sorted_alike_are_other_rows(rng):
    later = np.array([X[group == GROUPS].mean(axis=0) for group in GROUPS]) + rng.normal(0, 0.5, X.shape)
    trees = cluster.AgglomerativeClustering(20), cluster.AgglomerativeClustering(linkage="single")
    for model in (cluster.DBSCAN(1), cluster.OPTICS(), *trees, mixture.GaussianMixture(3)):
        assert "refitted" in notes_of(cg.evaluate(later, model.fit(X), scores=[]))


@pytest.mark.parametrize("model", [cluster.DBSCAN(1), cluster.KMeans(3, random_state=0)])
def test_a_fit_with_weights_is_kept(model):
    model.fit(X, sample_weight=np.where(GROUPS == 2, 1e-6, 1))
    assert adjusted_rand_score(GROUPS, model.labels_) < 1 or -1 in model.labels_
    assert np.array_equal(cg.evaluate(X, model, scores=[]).labels, model.labels_)


@pytest.mark.parametrize(
    "form", ["float32", "far off", "sparse", "scaled by us", "scaled by the user", "distances"]
)
def test_a_fit_is_recognised_whatever_form_its_rows_had(form):
    seen, given, options = {
        "float32": (FLAT.astype(np.float32), FLAT, {}),
        "far off": ((FLAT / 30 + 74).astype(np.float32),) * 2 + ({},),
        "sparse": (sparse.csr_matrix(FLAT), sparse.csr_matrix(FLAT), {}),
        "scaled by us": (FLAT, FLAT, {"scale": "standard"}),
        "scaled by the user": (standardised(FLAT), FLAT, {"scale": "standard"}),
        "distances": (naive.distances(FLAT), naive.distances(FLAT), {}),
    }[form]
    model = (cluster.DBSCAN(0.08, metric="precomputed") if form == "distances" else unrepeatable()).fit(seen)
    result = cg.evaluate(given, model, scores=[], **options)
    assert np.array_equal(result.labels, model.labels_) and "own_labels" in notes_of(result)


def test_a_model_fitted_to_some_columns_is_scored_in_those():
    clean = birds()[["bill", "wing"]].dropna()
    model = unrepeatable().fit(clean)
    result = cg.evaluate(birds(), model)
    assert result.space["columns"] == ["bill", "wing"] and "columns_from_model" in notes_of(result)
    assert np.array_equal(pd.Series(result.labels).dropna(), model.labels_)
    assert result.scores["silhouette"].value == pytest.approx(silhouette_score(clean, model.labels_))


@pytest.mark.parametrize(
    "model",
    [unrepeatable(), cluster.AgglomerativeClustering(9), make_pipeline(StandardScaler(), unrepeatable())],
)
def test_a_fit_is_kept_in_a_search_and_in_a_comparison_that_skips_a_row(model):
    labels = model.fit_predict(FLAT)
    ranking = cg.compare(FLAT, {"model": model, "holed": np.r_[np.nan, np.zeros(149)]}, scores=[])
    assert np.array_equal(ranking.best.labels[1:], labels[1:]) and "own_labels" in notes_of(ranking)
    assert np.array_equal(cg.search(FLAT, estimator=model, scores=[]).best.labels, labels)


def test_a_wrapper_stands_for_its_model():
    rows, pipeline = list(range(150)), make_pipeline(StandardScaler(), unrepeatable())
    search = GridSearchCV(
        pipeline, {"kmeans__n_clusters": [7, 9]}, scoring=cg.metrics.cluster_scorer(), cv=[(rows, rows)]
    )
    with pytest.raises(InputError, match="Fit it first"):
        cg.evaluate(FLAT, search)
    best = search.fit(FLAT).best_estimator_
    expected = cg.evaluate(FLAT, best).to_dict()
    for wrapper in (search, FrozenEstimator(best), FrozenEstimator(search)):
        assert cg.evaluate(FLAT, wrapper).to_dict() == expected
    assert "refitted" in notes_of(cg.evaluate(OTHER, FrozenEstimator(best), scores=[]))
    assert np.array_equal(best[-1].labels_, clone(best).fit_predict(FLAT))


@pytest.mark.parametrize("in_users_units", [True, False])
def test_starting_centres_follow_the_scaling(in_users_units):
    rows = 3000 + 50 * X
    centres = np.array(
        [(rows if in_users_units else standardised(rows))[g == GROUPS].mean(axis=0) for g in range(3)]
    )
    result = cg.evaluate(rows, cluster.KMeans(3, init=centres, n_init=1), scale="standard", scores=[])
    assert np.array_equal(result.labels, GROUPS)
    assert ("starting_centres" in notes_of(result)) == in_users_units


def test_the_variances_of_a_standardised_distance_divide_the_rows_once():
    rows, options = X * [1, 300], {"metric": "seuclidean", "metric_params": {"V": np.array([1, 300.0**2])}}
    model = cluster.OPTICS(cluster_method="dbscan", eps=0.4, algorithm="brute", **options)
    assert np.array_equal(cg.evaluate(rows, model, scores=[]).labels, model.fit_predict(rows))


def test_what_does_not_cluster_is_refused():
    with pytest.raises(InputError, match="StandardScaler is not a clusterer"):
        cg.evaluate(X, StandardScaler())


def test_a_count_that_was_changed_after_the_fit_gets_a_new_fit():
    result = cg.evaluate(X, cluster.KMeans(2).fit(X).set_params(n_clusters=3), scores=[])
    assert result.n_clusters == 3 and "refitted" in notes_of(result)


def test_a_clusterer_that_cannot_take_the_rows_fails_alone():
    ranking = cg.compare(sparse.csr_array(X), {"dense only": cluster.MeanShift(), "true": GROUPS}, scores=[])
    assert "dense" in ranking.table["reason"][1]
