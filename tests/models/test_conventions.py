"""scikit-learn's own conventions: its settings, graphs, weights and parameters."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from hard_use import (
    GROUPS,
    QUICK,
    N,
    corner_table,
    corners,
    silhouette,
)
from samples import notes_of
from scipy import sparse
from sklearn.cluster import (
    DBSCAN,
    HDBSCAN,
    OPTICS,
    AgglomerativeClustering,
    KMeans,
    MeanShift,
)
from sklearn.compose import ColumnTransformer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clustergauge as cg


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_search_works_when_transformers_are_set_to_give_tables(container):
    """scikit-learn's transform_output setting must not reach the search's own projection."""
    with sklearn.config_context(transform_output=container):
        ranking = cg.search(corners(100, gap=12), methods=["kmeans"], n_jobs=1, **QUICK)
    assert adjusted_rand_score(GROUPS, ranking.best.labels) == 1


def test_a_pipeline_sees_the_callers_settings_on_every_thread():
    """scikit-learn's settings belong to a thread, and the groups must not fail on two that work on one."""
    rows = pd.concat(
        [corner_table().drop(columns="label").assign(site=site) for site in range(8)], ignore_index=True
    )
    picking = ColumnTransformer([("kept", "passthrough", ["a", "b"])])
    pipeline = make_pipeline(StandardScaler(), picking, KMeans(3, random_state=0))
    with sklearn.config_context(transform_output="pandas"):
        one, two = (cg.evaluate_by(rows, pipeline, by="site", n_jobs=jobs, **QUICK).table for jobs in (1, 2))
    assert one["reason"].isna().all()
    assert two["reason"].dropna().tolist() == []


def test_leiden_reads_a_sparse_matrix_of_distances_as_a_graph():
    """A pair that a neighbour graph does not store is far apart, as it is for DBSCAN, and not 0 apart."""
    graph = KNeighborsTransformer(n_neighbors=20).fit_transform(corners(gap=30))
    labels = cg.Leiden(metric="precomputed").fit_predict(graph)
    assert np.array_equal(labels, cg.Leiden().fit_predict(corners(gap=30)))
    ragged = sparse.csr_array(graph.multiply(graph.toarray() < 1))
    labels = cg.Leiden(metric="precomputed").fit_predict(ragged)
    assert len(set(labels)) < N / 2 and all(len(set(GROUPS[labels == label])) == 1 for label in set(labels))


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (DBSCAN(eps=0.6), {"eps": 2}),
        (DBSCAN(eps=2), {"eps": 0.6}),
        (DBSCAN(eps=1), {"min_samples": 12}),
        (cg.DBSCAN(eps=1), {"min_samples": 2}),
        (HDBSCAN(min_cluster_size=2, copy=True), {"min_cluster_size": 20}),
        (OPTICS(), {"xi": 0.3}),
        (AgglomerativeClustering(6), {"linkage": "single"}),
        (MeanShift(bandwidth=1, bin_seeding=True), {"bandwidth": 3}),
        (cg.Leiden(), {"resolution": 9}),
    ],
)
def test_the_labels_of_a_fitted_model_are_those_of_the_parameters_reported(model, change):
    """After set_params, the old labels must not be reported under the new parameters."""
    result = cg.evaluate(corners(), model.fit(corners()).set_params(**change), **QUICK)
    repeated = type(model)(**{**model.get_params(), **result.parameters}).fit_predict(corners())
    assert adjusted_rand_score(repeated, result.labels) == 1


def test_the_scorer_works_among_several_in_a_weighted_grid_search():
    """GridSearchCV asks each scorer of a dict whether it takes weights."""
    everything, scoring = [(np.arange(N), np.arange(N))], {"own": cg.metrics.cluster_scorer("silhouette")}
    search = GridSearchCV(
        KMeans(random_state=0), {"n_clusters": [2, 3]}, scoring=scoring, refit="own", cv=everything
    )
    assert search.fit(corners(), sample_weight=np.ones(N)).best_params_ == {"n_clusters": 3}


def test_stability_under_a_connectivity_matrix_is_given_or_explained():
    """Resamples need their own part of the matrix, and a stability that is left out needs a reason."""
    model = AgglomerativeClustering(3, connectivity=kneighbors_graph(corners(gap=20), 60))
    result = cg.evaluate(corners(gap=20), model, stability=True, **QUICK)
    assert result.clusters["stability"].tolist() == [1, 1, 1]


def test_a_stability_that_cannot_be_found_says_why():
    assert "stability_left_out" in notes_of(cg.evaluate(corners()[:20], KMeans(19), stability=True, **QUICK))


@pytest.mark.parametrize("routes", [False, True])
def test_a_grid_search_weighs_the_score_as_it_does_the_fit(routes):
    if sklearn.__version__.startswith("1.6.") and not routes:
        pytest.skip("This scikit-learn gives a scorer weights only through metadata routing")
    weights, everything = 1.0 + np.arange(N) % 7, [(np.arange(N), np.arange(N))]
    with sklearn.config_context(enable_metadata_routing=routes):
        model = (
            KMeans(random_state=0).set_fit_request(sample_weight=True) if routes else KMeans(random_state=0)
        )
        search = GridSearchCV(
            model, {"n_clusters": [3]}, scoring=cg.metrics.cluster_scorer("silhouette"), cv=everything
        )
        search.fit(corners(), sample_weight=weights)
    expected = cg.metrics.silhouette_score(corners(), search.best_estimator_.labels_, sample_weight=weights)
    assert search.best_score_ == pytest.approx(expected)


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_a_pipeline_that_is_set_to_give_tables_is_scored_on_them(container):
    expected = silhouette(cg.evaluate(corners(), make_pipeline(StandardScaler(), KMeans(3)), **QUICK))
    with sklearn.config_context(transform_output=container):
        result = cg.evaluate(corners(), make_pipeline(StandardScaler(), KMeans(3)), stability=True, **QUICK)
    assert silhouette(result) == pytest.approx(expected)
