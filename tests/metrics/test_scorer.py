"""The scores as objectives of GridSearchCV and Optuna."""

import math

import naive
import numpy as np
import optuna
import pytest
from samples import blobs, rays
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.metrics import silhouette_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from clustergauge import DBSCAN, InputError, datasets
from clustergauge.metrics import adjusted_rand_score, cluster_scorer

X, TRUTH = datasets.make_lanes(1200, rng=0)


@pytest.mark.parametrize("score", ["silhouette", "davies_bouldin", "adjusted_rand"])
def test_grid_search_over_k_on_held_out_rows(score):
    pipeline = make_pipeline(StandardScaler(), KMeans(n_init=3, random_state=0))
    search = GridSearchCV(pipeline, {"kmeans__n_clusters": [2, 3, 6]}, scoring=cluster_scorer(score), cv=3)
    assert search.fit(X[TRUTH >= 0], TRUTH[TRUTH >= 0]).best_params_ == {"kmeans__n_clusters": 3}


def test_optuna_finds_the_lanes():
    def model(eps):
        return make_pipeline(StandardScaler(), DBSCAN(eps, min_samples=40))

    scorer = cluster_scorer("disco")
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(
        lambda trial: scorer(model(trial.suggest_float("eps", 0.01, 2, log=True)).fit(X), X), n_trials=20
    )
    assert adjusted_rand_score(TRUTH, model(**study.best_params).fit_predict(X)) > 0.9


def test_an_undefined_score_is_nan_but_bad_input_still_raises():
    assert math.isnan(cluster_scorer("silhouette")(DBSCAN(eps=1000), X))
    with pytest.raises(InputError, match="noise"):
        cluster_scorer("silhouette", noise="drop")(DBSCAN(), X)


def in_its_metric(metric):
    rows, _ = blobs(90, 2, 3, spread=0.4)
    return {
        "cosine": (rays()[0], DBSCAN(0.05, metric=metric), {}),
        "minkowski": (rows, DBSCAN(1, metric=metric, p=3), {"p": 3}),
        "haversine": (np.radians(rows) + np.array([0, np.pi]), DBSCAN(0.02, metric=metric), {}),
        "precomputed": (naive.distances(rows), DBSCAN(1, metric=metric), {}),
        "manhattan": (rows, AgglomerativeClustering(3, metric=metric, linkage="average"), {}),
    }[metric]


@pytest.mark.parametrize("metric", ["cosine", "minkowski", "haversine", "precomputed", "manhattan"])
def test_the_scorer_measures_by_the_estimators_own_metric(metric):
    rows, model, options = in_its_metric(metric)
    expected = silhouette_score(rows, model.fit(rows).labels_, metric=metric, **options)
    assert cluster_scorer("silhouette")(model, rows) == pytest.approx(expected)
    assert cluster_scorer("silhouette")(make_pipeline("passthrough", model), rows) == pytest.approx(expected)


def test_a_metric_given_to_the_scorer_overrides_the_estimators():
    rows, model, _ = in_its_metric("cosine")
    labels = model.fit_predict(rows)
    assert cluster_scorer("silhouette", metric="l2")(model, rows) == pytest.approx(
        silhouette_score(rows, labels)
    )
    assert cluster_scorer("davies_bouldin", metric="l2")(model, rows) == pytest.approx(
        -naive.davies_bouldin(rows, labels)
    )


def test_centroids_follow_the_metric_or_have_no_score():
    rows, model, _ = in_its_metric("cosine")
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    assert cluster_scorer("davies_bouldin")(model, rows) == pytest.approx(
        -naive.davies_bouldin(unit, model.fit_predict(rows))
    )
    rows, model, _ = in_its_metric("manhattan")
    with pytest.warns(UserWarning, match="manhattan distance has none"):
        assert math.isnan(cluster_scorer("davies_bouldin")(model, rows))


def test_a_fit_to_these_rows_is_scored_as_it_is():
    model = DBSCAN(2, min_samples=30).fit(X, sample_weight=np.where(TRUTH == 2, 0.01, 1))
    assert cluster_scorer("adjusted_rand")(model, X, model.labels_) == 1
    assert cluster_scorer("adjusted_rand")(model, X[::-1], TRUTH[::-1]) > 0.9


def test_a_model_that_cannot_predict_gives_its_own_labels_every_time():
    rows = np.random.default_rng(0).random((100, 2))
    model = SpectralClustering(7).fit(rows)
    assert cluster_scorer("rand")(model, rows, model.labels_) == 1


def test_a_model_that_works_in_place_does_not_spoil_the_distances():
    distances = naive.distances(blobs(90, 2, 3, spread=0.4)[0])
    given, model = distances.copy(), HDBSCAN(10, metric="precomputed", copy=False)
    found = cluster_scorer("silhouette")(model, given)
    assert found == pytest.approx(
        silhouette_score(distances, model.fit_predict(given.copy()), metric="precomputed")
    )
    assert np.array_equal(given, distances)


def test_a_models_similarities_are_warned_of():
    similarities = np.exp(-naive.distances(blobs(60, 2, 3)[0]) / 9)
    with pytest.warns(UserWarning, match="similarities"):
        cluster_scorer("silhouette")(SpectralClustering(3, affinity="precomputed"), similarities)
