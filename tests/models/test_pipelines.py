"""A pipeline is scored in the space that it clustered."""

import copy
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import birds, blobs, notes_of, rays, standardised
from sklearn.base import clone
from sklearn.cluster import DBSCAN, KMeans, SpectralClustering
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, OneHotEncoder, StandardScaler

import clustergauge as cg
from clustergauge import InputError

GROUPED, GROUPS = blobs(120, 3, 3, spread=0.6)
X = np.column_stack([GROUPED, np.random.default_rng(1).normal(0, 900, 120)])  # one wide column hides them
MEASUREMENTS = ["bill", "wing", "mass"]


def k_means(count=3):
    return KMeans(count, n_init=4, random_state=0)


def silhouette(result):
    return result.scores["silhouette"].value


def assert_scored_as_it_ran(result, pipeline, data, metric="euclidean"):
    pipeline = clone(pipeline)
    labels = pipeline.fit_predict(copy.copy(data))
    assert np.array_equal(pd.Series(result.labels).dropna(), labels)
    assert silhouette(result) == pytest.approx(
        silhouette_score(pipeline[:-1].transform(data), labels, metric=metric)
    )


@pytest.mark.parametrize(
    ("pipeline", "steps"),
    [
        (make_pipeline(StandardScaler(copy=False), k_means()), ["StandardScaler"]),
        (make_pipeline(StandardScaler(), "passthrough", PCA(2), k_means()), ["StandardScaler", "PCA"]),
        (make_pipeline(StandardScaler(), SimpleImputer(), k_means()), ["StandardScaler", "SimpleImputer"]),
        (make_pipeline(make_pipeline(StandardScaler(), PCA(2)), k_means()), ["StandardScaler", "PCA"]),
    ],
)
def test_a_pipeline_is_scored_on_the_output_of_its_last_transformer(pipeline, steps):
    rows = X.copy()
    result = cg.evaluate(rows, pipeline)
    assert np.array_equal(rows, X) and not hasattr(pipeline[-1], "labels_")
    assert_scored_as_it_ran(result, pipeline, X.copy())
    assert json.loads(json.dumps(result.to_dict()))["space"]["pipeline"]["steps"] == steps
    assert steps[-1] in notes_of(result)["pipeline_space"] and "output of the pipeline" in repr(result)
    np.testing.assert_allclose(result.clusters["centre"][0], X[result.labels == 0].mean(axis=0))


@pytest.mark.parametrize(
    ("data", "scale"), [(X, "none"), (pd.DataFrame(X, columns=list("abcd")), "standard")]
)
def test_a_search_over_a_pipeline_fits_each_transformer_once(data, scale):
    calls = []

    class Counted(StandardScaler):
        __reduce__ = lambda self: (StandardScaler, ())  # noqa: E731

        def fit(self, X, y=None):
            calls.append(len(X))
            return super().fit(X)

    pipeline = Pipeline([("scale", Counted()), ("means", k_means())])
    ranking = cg.search(data, estimator=pipeline, grid={"means__n_clusters": [2, 3, 5]}, scale=scale)
    assert (calls, ranking.best.n_clusters) == ([120], 3)
    assert silhouette(ranking.best) == pytest.approx(silhouette_score(standardised(X), ranking.best.labels))
    assert "Pipeline(n_clusters=5)" in repr(ranking)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_gets_the_table_that_it_was_made_for(library):
    table = library(birds().drop(columns="sex").to_dict("list"))
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer((numbers, MEASUREMENTS), (OneHotEncoder(), ["island"]))
    try:
        clone(columns).fit(table)
    except AttributeError:
        pytest.skip("This scikit-learn is too old to read this Polars")
    result = cg.evaluate(table, make_pipeline(columns, k_means()), truth="species")
    assert_scored_as_it_ran(result, make_pipeline(columns, k_means()), table)
    assert result.n_skipped == 0 and result.space["columns"][-1] == "onehotencoder__island_Skye"
    assert "text_columns" not in notes_of(result)
    means = birds()[MEASUREMENTS].groupby(result.labels).mean()
    np.testing.assert_allclose(result.clusters["centre"].tolist(), means)


def test_a_pipeline_never_sees_the_truth():
    table = pd.DataFrame(GROUPED, columns=list("abc")).assign(answer=1000 * GROUPS)
    everything = make_column_transformer((StandardScaler(), ["a"]), remainder="passthrough")
    assert len(cg.evaluate(table, make_pipeline(everything, k_means()), truth="answer").space["columns"]) == 3


def test_steps_that_take_only_numbers_get_the_measurements_of_the_complete_rows():
    pipeline = make_pipeline(StandardScaler(), PCA(2), k_means())
    result = cg.evaluate(birds(), pipeline)
    assert_scored_as_it_ran(result, pipeline, birds()[MEASUREMENTS].dropna())
    assert result.n_skipped == 2 and result.space["pipeline"]["described_by"] == MEASUREMENTS
    assert "island Skye (100%)" in " ".join(result.clusters["description"])


@pytest.mark.parametrize("holder", [list, pd.Series])
def test_texts(holder, rng):
    words = np.array([[f"{topic}{word}" for word in range(6)] for topic in ("bill", "login", "parcel")])
    texts = holder([" ".join(rng.choice(words[group], 5)) for group in GROUPS])
    pipeline = make_pipeline(TfidfVectorizer(), k_means())
    assert_scored_as_it_ran(cg.evaluate(texts, pipeline), pipeline, texts)


def test_the_last_steps_metric_counts():
    rows, _ = rays()
    pipeline = make_pipeline(MaxAbsScaler(), DBSCAN(0.05, metric="cosine"))
    result = cg.evaluate(rows, pipeline)
    assert_scored_as_it_ran(result, pipeline, rows, "cosine")
    assert result.space["metric"] == "cosine"
    overruled = cg.evaluate(rows, pipeline, metric="manhattan")
    assert (
        np.array_equal(overruled.labels, result.labels) and "manhattan" in notes_of(overruled)["shared_space"]
    )


@pytest.mark.parametrize(
    "last_steps",
    [
        [KNeighborsTransformer(n_neighbors=9), DBSCAN(1, metric="precomputed")],
        [FunctionTransformer(rbf_kernel), SpectralClustering(3, affinity="precomputed", random_state=0)],
    ],
    ids=["graph", "kernel"],
)
def test_a_graph_or_a_kernel_for_the_last_step_is_not_the_space(last_steps):
    pipeline = make_pipeline(StandardScaler(), *last_steps)
    result, labels = cg.evaluate(GROUPED, pipeline, noise="cluster"), clone(pipeline).fit_predict(GROUPED)
    assert silhouette(result) == pytest.approx(silhouette_score(standardised(GROUPED), labels))


def test_scale_comes_before_the_pipeline():
    pipeline = make_pipeline(PCA(2), k_means())
    assert_scored_as_it_ran(cg.evaluate(X, pipeline, scale="standard"), pipeline, standardised(X))


@pytest.mark.parametrize(
    ("other", "rows", "named"),
    [
        (make_pipeline(StandardScaler(), PCA(1), k_means(2)), standardised(X), "StandardScaler"),
        (make_pipeline(PCA(2), k_means()), X, "own columns"),
        (k_means(), X, "own columns"),
    ],
)
def test_pipelines_with_different_spaces_are_scored_in_one_space(other, rows, named):
    own = make_pipeline(StandardScaler(), PCA(2), k_means())
    ranking = cg.compare(X, {"own": own, "other": other}, scores=["silhouette"])
    assert named in notes_of(ranking)["shared_space"]
    for result in (ranking.best, *ranking.alternatives):
        assert silhouette(result) == pytest.approx(silhouette_score(rows, result.labels))
        assert (
            adjusted_rand_score(
                result.labels, clone({"own": own, "other": other}[result.name]).fit_predict(X)
            )
            == 1
        )


def test_a_pipeline_that_fails_is_named_and_the_others_go_on():
    broken = make_pipeline(PCA(99), k_means())
    with pytest.raises(InputError, match="pipeline's PCA failed"):
        cg.evaluate(X, broken)
    ranking = cg.compare(
        X, {"broken": broken, "sound": make_pipeline(StandardScaler(), k_means())}, scores=[]
    )
    assert ranking.best.name == "sound" and "PCA failed" in ranking.table["reason"][1]


def test_a_fitted_and_an_unfitted_pipeline_share_their_space():
    table, pipeline = (
        pd.DataFrame(X, columns=list("abcd")),
        make_pipeline(StandardScaler(), PCA(3), k_means()),
    )
    ranking = cg.compare(table, {"fitted": clone(pipeline).fit(table), "unfitted": pipeline}, scores=[])
    assert "PCA" in notes_of(ranking)["pipeline_space"]


def test_a_new_fit_honours_ignore_and_an_old_one_says_that_it_cannot():
    table, pipeline = pd.DataFrame(X, columns=list("abcd")), make_pipeline(StandardScaler(), k_means())
    assert cg.evaluate(table, pipeline.fit(table[:90]), ignore="d", scores=[]).space["columns"] == list("abc")
    assert (
        "ignore="
        in notes_of(cg.evaluate(table, pipeline.fit(table), ignore="d", scores=[]))["pipeline_space"]
    )


def test_flags_reach_a_pipeline():
    table = pd.get_dummies(pd.DataFrame({"x": X[:, 3], "kind": np.array(list("abc"))[GROUPS]}))
    pipeline = make_pipeline(StandardScaler(), k_means())
    assert_scored_as_it_ran(cg.evaluate(table, pipeline), pipeline, table)


def test_a_metric_for_radians_is_not_used_on_the_degrees_before_them():
    places = pd.DataFrame(GROUPED[:, :2] * 3, columns=["lat", "lon"])
    on_earth = make_pipeline(FunctionTransformer(np.radians), DBSCAN(0.06, metric="haversine"))
    ranking = cg.compare(
        places, {"earth": on_earth, "flat": make_pipeline(StandardScaler(), k_means())}, scores=[]
    )
    assert ranking.best.space["metric"] == "euclidean"
    named = cg.evaluate(places, on_earth, lat="lat", lon="lon")
    assert named.space["unit"] == "km" and silhouette(named) == pytest.approx(
        silhouette(cg.evaluate(places, on_earth))
    )
