import json

import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.cluster
from samples import birds, blobs, every_score, standardised
from scipy import sparse
from sklearn.datasets import make_moons

import clustergauge as cg
from clustergauge import InputError, metrics
from clustergauge.judge import scoring
from clustergauge.metrics.registry import INTERNAL, SCORES, by_default


def codes(notes):
    return {note.code for note in notes}


def values(result):
    return {name: score.value for name, score in result.scores.items()}


def test_the_main_job():
    X, truth = cg.datasets.make_lanes(7283, rng=0)
    result = cg.evaluate(X, cg.DBSCAN(eps=0.35, min_samples=600), scale="standard", truth=truth)
    labels = sklearn.cluster.DBSCAN(eps=0.35, min_samples=600).fit_predict(standardised(X))
    assert np.array_equal(result.labels, labels)
    assert (result.n_clusters, result.n_noise, result.verdict) == (3, np.sum(labels == -1), "clear")
    assert result.scores["silhouette"].coverage == np.mean(labels >= 0)
    assert result.scores["disco"].coverage == 1
    assert list(result.scores) == by_default(SCORES)
    np.testing.assert_allclose(
        result.clusters["centre"].tolist(), [X[labels == c].mean(axis=0) for c in range(3)]
    )
    assert "noise_against_truth" in codes(result.decisions)
    assert result.contingency.to_numpy().sum() == 7283


@pytest.mark.parametrize("noise", ["exclude", "cluster", "singletons"])
def test_scores_are_the_metrics_own_and_noise_is_never_a_cluster(noise):
    X, labels = blobs(300, 3, 3, noise=0.1)
    result = cg.evaluate(X, labels, noise=noise, scale="robust", scores=INTERNAL)
    scaled = X / np.subtract(*np.quantile(X, [0.75, 0.25], axis=0))
    for name in INTERNAL:
        options = {} if name in ("disco", "dbcv") else {"noise": noise}
        assert result.scores[name].value == pytest.approx(
            getattr(metrics, SCORES[name].public.name)(scaled, labels, **options)
        )
    assert result.clusters["label"].tolist() == [0, 1, 2]
    each = metrics.silhouette_samples(scaled, labels, noise=noise)
    np.testing.assert_allclose(result.points["silhouette"], each, atol=1e-12)
    np.testing.assert_allclose(result.clusters["silhouette"], [each[labels == c].mean() for c in range(3)])


def test_the_tables_in_closed_form():
    result = cg.evaluate(
        [[0], [2], [4], [10], [12], [30], [31], [99]], ["a", "a", "a", "b", "b", "c", "c", "-1"]
    )
    table = result.clusters.set_index("label")
    assert table["centre"].tolist() == [[2], [11], [30.5]]
    assert table["mean_distance"].tolist() == pytest.approx([8 / 3, 2, 1])
    assert table["nearest_cluster"].tolist() == ["b", "a", "b"]
    assert (table.loc["a", "typical_rows"][0], table.loc["a", "doubtful_rows"][0]) == (1, 2)
    assert result.points["silhouette"][0] == pytest.approx(8 / 11)
    assert result.points.iloc[-1].isna().tolist() == [False, True, True, False, True, False, True, False]


def test_discarding_rows_does_not_help_against_the_truth():
    X, truth = blobs(300, 2, 3)
    half = np.where(np.arange(300) % 2, truth, -1)
    alone = np.where(half < 0, 10 + np.arange(300), half)
    assert cg.evaluate(X, half, truth=truth).scores["adjusted_rand"].value == metrics.adjusted_rand_score(
        truth, alone
    )
    assert cg.evaluate(X, half, truth=half).scores["adjusted_rand"].value == 1


def test_a_partial_truth_judges_only_its_rows():
    X, labels = blobs(90, 2, 3)
    result = cg.evaluate(X, labels, truth=np.where(np.arange(90) < 30, labels, np.nan))
    assert result.n_rows == 90
    assert (result.scores["v_measure"].value, result.scores["v_measure"].coverage) == (1, 1 / 3)


@pytest.mark.parametrize(
    ("X", "labels", "undefined"),
    [
        (blobs(40, 2, 2)[0], [0] * 40, INTERNAL),
        (blobs(40, 2, 2)[0], [-1] * 40, INTERNAL),
        (blobs(40, 2, 2)[0], range(40), set(INTERNAL) - {"disco"}),
        ([[1.0, 2.0]], [0], INTERNAL),
        ([[-1], [1], [-3], [3], [0], [0]], [0, 0, 1, 1, 0, 1], ["davies_bouldin"]),
        (np.ones((40, 3)), [0, 1] * 20, ["calinski_harabasz", "davies_bouldin", "dunn"]),
    ],
)
def test_an_undefined_score_has_a_reason_and_no_number(X, labels, undefined, tmp_path):
    result = cg.evaluate(X, labels)
    assert {name for name, score in result.scores.items() if score.value is None} == set(
        by_default(undefined)
    )
    assert all(result.scores[name].reason for name in by_default(undefined))
    assert result.verdict == "none"
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["n_rows"] == len(X)
    result.to_html(tmp_path / "report.html")
    assert '<header class="none">' in (tmp_path / "report.html").read_text("utf-8")


def test_centroid_scores_follow_the_metric():
    X, labels = blobs(120, 5, 3)
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    assert values(cg.evaluate(X, labels, metric="cosine"))["davies_bouldin"] == pytest.approx(
        naive.davies_bouldin(unit, labels)
    )
    assert "has none" in cg.evaluate(X, labels, metric="manhattan").scores["calinski_harabasz"].reason


@pytest.mark.parametrize("form", ["sparse", "precomputed", "polars", "callable"])
def test_other_forms_of_the_same_data(form):
    X, _ = blobs(150, 3, 3, noise=0.05)
    data, metric = {
        "sparse": (sparse.csr_array(X), "euclidean"),
        "precomputed": (naive.distances(X), "precomputed"),
        "polars": (pl.DataFrame(X), "euclidean"),
        "callable": (X, lambda a, b: np.linalg.norm(a - b)),
    }[form]
    result, expected = (
        cg.evaluate(rows, cg.DBSCAN(2), metric=name) for rows, name in ((data, metric), (X, "l2"))
    )
    assert np.array_equal(result.labels, expected.labels)
    assert result.verdict == expected.verdict == "clear"
    no_centroids = ["calinski_harabasz", "davies_bouldin"]
    undefined = {"precomputed": [*no_centroids, "dbcv"], "callable": no_centroids}.get(form, [])
    assert values(result) == pytest.approx(every_score(expected) | dict.fromkeys(undefined))


def test_a_table_is_read_as_a_person_would():
    table = birds().set_index(pd.Index([f"bird {i}" for i in range(150)]))
    result = cg.evaluate(table, "species")
    assert result.space["columns"] == ["bill", "wing", "mass"]
    assert (result.n_rows, result.n_skipped, result.n_noise) == (148, 2, 0)
    assert {"id_columns", "date_columns", "text_columns", "skipped_rows"} <= codes(result.decisions)
    assert result.points.index.equals(table.index)
    assert np.flatnonzero(pd.isna(result.labels)).tolist() == [3, 40]
    clean = table.dropna(subset="wing")
    assert every_score(result) == every_score(
        cg.evaluate(clean[["bill", "wing", "mass"]].to_numpy(), clean["species"])
    )
    tern = result.clusters.set_index("label").loc["tern"]
    assert "island Skye (100%)" in tern["description"]
    assert table.loc[tern["typical_rows"], "species"].tolist() == ["tern"] * 3
    assert cg.evaluate(table, "species", ignore=["wing"]).n_skipped == 0
    assert cg.evaluate(table, "species", columns=["year", "bill"]).space["columns"] == ["year", "bill"]


def test_skipped_rows_are_missing_and_labels_stay_integers():
    result = cg.evaluate(birds(), cg.DBSCAN(0.5), scale="standard")
    assert str(result.points["cluster"].dtype) == "Int64"
    assert result.points["cluster"].isna().sum() == 2
    assert every_score(cg.evaluate(birds(), result.labels, scale="standard")) == every_score(result)


def test_coordinates_across_the_date_line(rng):
    places = np.repeat([[-17, 180], [60, 10]], 40, axis=0) + rng.normal(0, 0.05, (80, 2))
    table = pd.DataFrame({"y": places[:, 0], "x": (places[:, 1] + 180) % 360 - 180, "depth": rng.random(80)})
    result = cg.evaluate(table, cg.DBSCAN("25km"), lat="y", lon="x")
    assert result.n_clusters == 2
    assert np.abs(result.clusters["centre"][0]) == pytest.approx([17, 180], abs=0.03)
    assert result.clusters["span_km"][0] == pytest.approx(
        naive.distances(np.radians(places[:40]), "haversine").max() * 6371.0088
    )
    with pytest.raises(InputError, match="swapped"):
        cg.evaluate(table, cg.DBSCAN("25km"), lat="x", lon="y")
    with pytest.raises(InputError, match="Scaling"):
        cg.evaluate(table, cg.DBSCAN("25km"), lat="y", lon="x", scale="standard")


def test_a_clusterer_is_fitted_in_the_scored_space_and_left_untouched():
    X, truth = blobs(200, 4, 3)
    X, model = X * np.random.default_rng(0).uniform(1, 50, (200, 1)), sklearn.cluster.KMeans(3)
    assert values(cg.evaluate(X, model, metric="cosine", truth=truth))["adjusted_rand"] == 1
    assert model.random_state is None and not hasattr(model, "labels_")
    assert cg.evaluate(X, cg.DBSCAN(0.05, metric="cosine")).space["metric"] == "cosine"
    with pytest.raises(InputError, match="share one"):
        cg.evaluate(X, cg.DBSCAN(metric="cosine"), metric="manhattan")


def test_past_a_count_of_work_scores_are_estimated_or_left_out(monkeypatch, soon_estimated):
    monkeypatch.setattr(scoring, "LEAVE_OUT_PAST", 1e6)
    X, labels = blobs(30_000, 2, 3)
    result, exact = cg.evaluate(X, labels), cg.evaluate(X, labels, exact=True, scores=["silhouette", "disco"])
    low, high = result.scores["silhouette"].interval
    assert low <= exact.scores["silhouette"].value <= high
    assert result.points["silhouette_estimated"].all() and "silhouette_estimated" not in exact.points
    assert "--scores disco" in result.scores["disco"].reason
    assert exact.scores["disco"].value == pytest.approx(metrics.disco_score(X, labels))


def test_stability_tells_real_clusters_from_slices(rng):
    X = np.vstack([rng.normal(size=(300, 5)), rng.normal(30, 0.1, (100, 5))])
    result = cg.evaluate(X, sklearn.cluster.KMeans(6), stability=True)
    stability = result.clusters["stability"]
    assert stability[result.labels[-1]] > 0.9 > 0.7 > stability.min()
    assert "unstable_clusters" in codes(result.findings)


def finding_cases():
    X, labels = blobs(400, 3, 4, spread=0.5)
    moons, sides = make_moons(400, noise=0.04, random_state=0)
    yield "much_noise", X, np.where(np.arange(400) % 2, labels, -1)
    yield "dominant_cluster", X, np.arange(400) < 10
    yield "dominant_column", X * [1, 1000, 1], labels
    yield "rows_nearer_another", X, np.roll(labels, 1)
    yield "scores_disagree", moons, sides
    yield "duplicate_rows", np.tile(X, (2, 1)), np.tile(labels, 2)
    yield "skewed_columns", np.exp(2 * np.random.default_rng(0).normal(size=(400, 3))), labels
    yield "flat_coordinates", pd.DataFrame(X, columns=["lat", "lon", "z"]), labels
    yield "no_gap", X, np.where((labels == 0) & (X[:, 0] > np.median(X[labels == 0, 0])), 4, labels)
    yield "looks_like_two", X, labels // 2
    yield "group_in_noise", X, labels - 1


@pytest.mark.parametrize(
    ("code", "X", "labels"), list(finding_cases()), ids=lambda value: value if isinstance(value, str) else ""
)
def test_findings(code, X, labels):
    assert code in codes(cg.evaluate(X, labels).findings)


def test_a_good_clustering_has_no_findings():
    assert cg.evaluate(*blobs(400, 3, 4, spread=0.5)).findings == []


def test_the_same_result_on_any_number_of_threads():
    X, _ = blobs(6000, 20, 5, spread=3)
    first, second = (
        cg.evaluate(X, sklearn.cluster.KMeans(5), n_jobs=count, stability=True) for count in (1, 3)
    )
    assert every_score(first) and first.to_dict() == second.to_dict()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scores": ["silouette"]}, "must be one of"),
        ({"scores": ["rand"]}, "needs true labels"),
        ({"scale": "z"}, "scale must be"),
        ({"stability": True}, "needs a clusterer"),
        ({"lat": 0}, "both"),
        ({"columns": ["x"]}, "numbered from 0 to 1"),
        ({"truth": "kind"}, "not a table"),
        ({"truth": [0, 1]}, "truth has 2 entries"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        cg.evaluate(*blobs(30, 2, 2), **options)


def test_a_mistyped_option_names_the_function():
    with pytest.raises(TypeError, match=r"evaluate\(\).*'scales'"):
        cg.evaluate(*blobs(30, 2, 2), scales="standard")
