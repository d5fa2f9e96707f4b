"""`choose_k` gives our count with its reason, and each classic rule's curve and vote."""

import json

import naive
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import blobs
from scipy import sparse
from sklearn import metrics
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

import clustergauge as cg
from clustergauge import InputError
from clustergauge.geometry.space import Space
from clustergauge.judge.choose.counts import counting, rules, simulations
from clustergauge.judge.choose.trials import Trials

X, TRUTH = blobs(320, 5, 4, seed=3)
RULES = ["rating", "elbow", "gap", "prediction_strength", "silhouette", "calinski_harabasz", "davies_bouldin"]


@pytest.fixture(scope="module")
def four():
    return cg.choose_k(X, range(2, 13), truth=TRUTH)


def titles(figure):
    return [ax.get_title("left") for ax in figure.axes]


def test_every_rule_finds_plain_groups(four):
    assert list(four.votes.items()) == [(rule, 4) for rule in RULES]
    assert four.best.scores["adjusted_rand"].value == 1 and not four.findings
    assert repr(four).startswith("k = 4. ") and "Every classic rule that has an answer agrees" in four.reason
    assert four.command == "clustergauge.choose_k(X, range(2, 13), truth=truth)"


def test_the_curves_are_those_of_a_scikit_learn_loop(four):
    assert four.by_k["n_clusters"].tolist() == list(range(2, 13))
    for row in four.by_k.to_dict("records"):
        model = KMeans(row["n_clusters"], n_init=3, random_state=0).fit(X)
        assert row["inertia"] == pytest.approx(naive.inertia(X, model.labels_))
        for name in RULES[4:]:
            assert row[name] == pytest.approx(getattr(metrics, f"{name}_score")(X, model.labels_))
    assert four.by_k["rating"].max() == four.table["rating"][0]


def test_one_picture_has_every_curve_over_the_whole_range(four):
    for figure in (four.plot(), four.plot("by_k")):
        assert [title.rpartition(": ")[2] for title in titles(figure)] == ["4"] * 7 + ["Each rule's count"]
        for ax, column in zip(figure.axes, ["rating", "inertia", *RULES[2:]], strict=False):
            assert ax.lines[0].get_xydata().tolist() == four.by_k[["n_clusters", column]].to_numpy().tolist()
    assert titles(four.plot("gap")) == ["Gap statistic: 4"]


def test_the_json_and_the_report_hold_the_curves(four, tmp_path):
    document = json.loads(json.dumps(four.to_dict(), allow_nan=False))
    assert document["votes"] == four.votes
    pd.testing.assert_frame_equal(pd.DataFrame(document["by_k"]), four.by_k, check_dtype=False)
    four.to_html(tmp_path / "k.html", rows=False)
    page = (tmp_path / "k.html").read_text("utf-8")
    assert "Gap statistic at each number of clusters" in page and "4 ←" in page


def test_the_threads_change_nothing(four):
    pd.testing.assert_frame_equal(
        cg.choose_k(X, range(2, 13), truth=TRUTH, n_jobs=1).by_k, four.by_k, check_exact=True
    )


def test_one_mass_is_one_cluster_unless_only_segments_are_asked_for(rng):
    rows = rng.normal(size=(400, 3))
    ranking = cg.choose_k(rows, range(2, 7))
    assert (ranking.votes["rating"], ranking.votes["gap"], ranking.votes["prediction_strength"]) == (1, 1, 1)
    assert ranking.verdict == "none" and not ranking.best.labels.any()
    count = ranking.alternatives[0].n_clusters
    assert count > 1 and f"(--counts {count})" in ranking.reason and "Do not rely" not in repr(ranking)
    assert ranking.by_k["n_clusters"].tolist() == [2, 3, 4, 5, 6]
    alone = cg.choose_k(rows, [count])
    assert alone.votes == dict.fromkeys(RULES) | {"rating": count} and "classic" not in alone.reason
    segments = cg.choose_k(rows, [3, 4])
    assert segments.best.n_clusters > 1 and "It gives the best segments" in repr(segments)


@pytest.mark.parametrize(("counts", "chosen", "side"), [([2, 3], 3, "highest"), (range(6, 9), 6, "lowest")])
def test_a_choice_at_the_edge_says_so(counts, chosen, side):
    ranking = cg.choose_k(X, counts)
    [finding] = ranking.findings
    assert ranking.votes["rating"] == chosen and finding.code == "edge_of_range"
    assert f"{chosen} is the {side} count" in finding.message and finding.message in ranking.reason
    assert titles(ranking.plot())[0] == f"Our rating: {chosen} (edge)"


def test_a_peak_just_before_the_edge_says_so_if_the_data_has_more_groups(monkeypatch):
    rate = Trials.rating_of

    def with_a_dip(trials, clusters):
        rating = rate(trials, clusters)
        return rating._replace(value=rating.value * (clusters.n_clusters != 6))

    monkeypatch.setattr(Trials, "rating_of", with_a_dip)
    ranking = cg.choose_k(blobs(400, 5, 10, spread=0.3)[0], range(2, 7))
    assert "5 is near the highest count" in ranking.reason and "about 10 groups" in ranking.reason
    assert "(--counts 3-20)" in ranking.reason


def test_two_is_no_edge_since_one_was_weighed_too():
    ranking = cg.choose_k(X[TRUTH < 2], range(2, 6))
    assert ranking.votes["rating"] == ranking.votes["elbow"] == 2 and not ranking.findings


@pytest.mark.parametrize(
    "estimator",
    [AgglomerativeClustering(), GaussianMixture(), make_pipeline(PCA(n_components=3), KMeans(n_init=2))],
    ids=["ward", "gmm", "pipeline"],
)
def test_any_estimator_with_a_count(estimator):
    before = repr(estimator)
    ranking = cg.choose_k(X, [3, 4, 5], estimator)
    assert {ranking.votes[rule] for rule in ("rating", "gap", "prediction_strength", "silhouette")} == {4}
    assert sorted(ranking.table["n_clusters"]) == [3, 4, 5] and repr(estimator) == before


def test_a_rule_that_needs_rows_gives_its_reason_for_distances():
    estimator = AgglomerativeClustering(metric="precomputed", linkage="complete")
    ranking = cg.choose_k(naive.distances(X), range(2, 7), estimator)
    of_rows, both = cg.choose_k(X, range(2, 7), AgglomerativeClustering(linkage="complete")), RULES[3:5]
    assert_allclose(ranking.by_k[both], of_rows.by_k[both])
    assert ranking.votes["rating"] == 4
    assert ranking.votes["gap"] is None and "only their distances" in " ".join(repr(ranking).split())
    assert "only their distances" in " ".join(ranking.plot("gap").axes[0].texts[0].get_text().split())


def test_a_distance_without_centroids_borrows_those_of_k_means(four):
    ranking = cg.choose_k(X, range(2, 13), metric="manhattan")
    assert_allclose(ranking.by_k[["inertia", "gap"]], four.by_k[["inertia", "gap"]])
    assert "euclidean_curves" in [note.code for note in ranking.decisions]


def test_each_score_that_is_asked_for_has_a_vote():
    ranking = cg.choose_k(X, [3, 4, 5], scores=["c_index", "ball_hall", "modularity"])
    assert list(ranking.votes) == [*RULES, "c_index", "modularity"] and ranking.votes["c_index"] == 4
    assert ranking.by_k["ball_hall"].notna().all()


def test_the_winner_of_a_sample_is_fitted_to_every_row(monkeypatch):
    monkeypatch.setattr(counting, "_FITTED_ROWS", 3000)
    rows, truth = blobs(3500, 2, 3, spread=0.3)
    ranking = cg.choose_k(rows, [2, 3, 4])
    assert metrics.adjusted_rand_score(truth, ranking.best.labels) == 1
    assert np.array_equal(ranking.best.labels, eval(ranking.best.name).fit_predict(rows))


def test_few_distinct_rows_pass_for_no_more_clusters():
    votes = cg.choose_k(X[:3].repeat(30, axis=0), range(2, 7)).votes
    assert votes["rating"] == votes["gap"] == votes["prediction_strength"] == 3
    assert set(cg.choose_k(np.ones((30, 2)), range(2, 5)).votes.values()) == {1, None}


def test_counts_that_the_rows_cannot_hold_are_left_out():
    ranking = cg.choose_k(X[:6])
    assert ranking.by_k["n_clusters"].tolist() == [1, 2, 3, 4, 5]
    assert "counts_left_out" in [note.code for note in ranking.decisions]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((10,), r"as range\(2, 31\) does"),
        (([2.5],), "whole number"),
        ((range(5),), "at least 1, not 0"),
        (([1],), "from 2 up"),
        ((range(2, 10**12),), "At most 500"),
        (([320],), "need more rows"),
        (([2], DBSCAN()), "no n_clusters or n_components"),
        (([2], KMeans), "must be a scikit-learn clusterer"),
        (
            ([2], AgglomerativeClustering(None, distance_threshold=1)),
            "No count could be used.*distance_threshold",
        ),
    ],
)
def test_bad_arguments_say_what_to_give(arguments, message):
    with pytest.raises(InputError, match=message):
        cg.choose_k(X, *arguments)


@pytest.mark.parametrize("layout", ["dense", "sparse", "wide"])
def test_the_gap_agrees_with_r(layout):
    """These come from clusGap(iris, kmeans, 8, B=500, d.power=2, nstart=50), in R's package cluster."""
    gaps = np.array([0.072, 0.59, 0.874, 1.001, 1.042, 1.063, 1.058, 1.081])
    errors = np.array([0.062, 0.047, 0.042, 0.041, 0.041, 0.039, 0.039, 0.039])
    iris = load_iris().data
    rows = {"dense": iris, "sparse": sparse.csr_array(iris), "wide": np.pad(iris, ((0, 0), (0, 200)))}[layout]
    found, error = simulations.gap_statistic(Space.of(rows), range(1, 9), simulations.by_k_means, 100, 0)
    assert (np.abs(found - gaps) < errors / 2).all()
    assert_allclose(error, errors, rtol=0.25)


def test_prediction_strength_equals_its_definition():
    seen = []

    def divide(space, rows, counts, rng):
        seen.append((rows, labels := rng.integers(0, 3, space.n_rows)))
        return [labels]

    [found] = simulations.prediction_strength(Space.of(X[:61]), [3], divide, 1, 0)
    (first, a), (second, b) = seen
    assert sorted([*first, *second]) == list(range(61))
    both = naive.prediction_strength(a[first], b[first]), naive.prediction_strength(b[second], a[second])
    assert found == pytest.approx(np.mean(both))


def test_each_rule_reads_its_curve():
    def curve(*values):
        return pd.Series(values, [1, 2, 3, 5, 9], float)

    assert rules.elbow_of(curve(100, 60, 20, 15, 10)) == 3
    assert rules.elbow_of(curve(100, 99, 98, 90, 10)) is None
    assert rules.first_within_error(curve(0, 1, 1.05, 3, 0), curve(*[0.1] * 5)) == 2
    assert rules.first_within_error(curve(0, 1, 2, np.nan, 4), curve(*[0.1] * 5)) == 9
    assert rules.last_strong(curve(1, 0.5, 0.8, 0.7, np.nan)) == 3


def test_a_search_draws_the_whole_range_that_was_asked_for():
    ranking = cg.search(X, methods=["ward"], min_clusters=4, max_clusters=30, stability=False)
    drawn = ranking.by_k["n_clusters"].tolist()
    assert drawn == sorted(set(ranking.table["n_clusters"])) and (drawn[0], drawn[-1]) == (4, 30)
    assert ranking.plot("by_k").axes[0].lines[0].get_xdata().tolist() == drawn and ranking.votes is None


def test_the_command(run):
    pd.DataFrame(X * [1, 1, 1, 1, 1000], columns=list("abcde")).to_csv("rows.csv", index=False)
    status, output, _ = run(
        "choose-k", "rows.csv", "--counts", "2-4, 6-10:2", "--json", "--out", "k.npy", "--plot", "k.png"
    )
    document = json.loads(output)
    assert status == 0 and [each["n_clusters"] for each in document["by_k"]] == [2, 3, 4, 6, 8, 10]
    assert document["votes"]["rating"] == 4 and metrics.adjusted_rand_score(TRUTH, np.load("k.npy")) == 1
    for text, message in (("9-2", "rising ranges"), ("two", "rising ranges"), ("2-99999", "At most 500")):
        status, _, errors = run("choose-k", "rows.csv", "--counts", text)
        assert status == 2 and message in errors
