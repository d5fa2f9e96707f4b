"""The scores as objectives of GridSearchCV and Optuna."""

import math

import optuna
import pytest
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from clustergauge import DBSCAN, datasets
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
    with pytest.raises(ValueError, match="noise"):
        cluster_scorer("silhouette", noise="drop")(DBSCAN(), X)
