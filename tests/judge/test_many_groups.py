"""Searching, comparing and judging where the groups are too many for a sample to show."""

import numpy as np
import pandas as pd
import pytest
from samples import blobs, notes_of, sized_groups
from scipy import sparse
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import clustergauge as cg
from clustergauge import InputError
from clustergauge.cluster.borrowed import Borrowed
from clustergauge.judge import scoring, study
from clustergauge.judge.choose import extension, searching
from clustergauge.judge.explain import trust
from clustergauge.neighbors import reference_rows

X, TRUTH = sized_groups(np.arange(200) % 20 + 8, d=100, apart=0.75)
QUICK = {"scores": [], "stability": False}


@pytest.fixture(scope="module")
def ranking():
    return cg.search(X, metric="cosine")


def test_search_finds_hundreds_of_groups_and_its_call_repeats_them(ranking):
    assert len(X) > study.MULTIMODALITY_ROWS and ranking.verdict != "none"
    assert adjusted_rand_score(TRUTH, ranking.best.labels) > 0.95
    for result in (ranking.best, *ranking.alternatives):
        clusterer = eval(result.name, {"Leiden": cg.Leiden, "LeidenConsensus": cg.LeidenConsensus})
        assert np.array_equal(clusterer.fit_predict(X), result.labels)
    assert ranking.table["n_clusters"].iloc[0] == ranking.best.n_clusters
    assert ranking.best.clusters["stability"].median() > 0.9
    assert f"exact neighbour graph of all {len(X):,} rows" in notes_of(ranking)["neighbour_graph"]


def test_a_limit_on_the_count_is_met():
    assert 20 <= cg.search(X, min_clusters=20, max_clusters=30, **QUICK).best.n_clusters <= 30


def test_a_least_size_makes_smaller_clusters_noise_and_the_call_repeats_that():
    best = cg.search(X, min_cluster_size=15, **QUICK).best
    is_large = np.bincount(TRUTH)[TRUTH] >= 15
    assert best.clusters["size"].min() >= 15 and np.mean((best.labels >= 0) == is_large) > 0.97
    assert adjusted_rand_score(TRUTH[is_large], best.labels[is_large]) > 0.95
    assert np.array_equal(cg.LeidenConsensus(**best.parameters).fit_predict(X), best.labels)
    with pytest.raises(ValueError, match="min_cluster_size"):
        cg.LeidenConsensus(min_cluster_size=0.5).fit(X)


@pytest.mark.parametrize("far_families", [1, 2])
def test_a_far_family_of_groups_is_not_one_cluster(far_families):
    rows, truth = sized_groups([35] * 100, d=32, apart=2)
    rows[:, 0] += 1000 * (truth % 3).clip(max=far_families)
    assert adjusted_rand_score(truth, cg.search(rows, **QUICK).best.labels) > 0.95


def test_a_method_that_takes_a_count_is_offered_the_hierarchys():
    assert cg.search(X, methods="ward", **QUICK).best.n_clusters == pytest.approx(200, rel=0.15)


def test_compare_orders_labelings_as_the_truth_does_and_rates_each_alone(rng):
    coarse = {str(count): KMeans(count, random_state=0).fit_predict(X) for count in (12, 60)}
    labelings = coarse | {"true": TRUTH, "cut": TRUTH * 4 + rng.integers(4, size=len(X))}
    few, more = (
        cg.compare(X, each, scores=[]).table.set_index("name")["rating"] for each in (coarse, labelings)
    )
    assert more.index.tolist() == sorted(
        labelings, key=lambda name: -adjusted_rand_score(TRUTH, labelings[name])
    )
    assert few.to_dict() == more[list(coarse)].to_dict()


def test_groups_that_no_valley_shows_are_not_called_one_mass(rng):
    rows, truth = sized_groups([12] * 200, d=300, apart=0.45)
    assert cg.search(rows, **QUICK).verdict != "none"
    assert cg.evaluate(rows, truth, scores=[]).verdict != "none"
    halves = cg.evaluate(rows, rng.integers(2, size=len(rows)), scores=[])
    assert halves.verdict == "none" and "use search to find them" in halves.evidence


def test_hundreds_of_groups_in_two_columns_are_found():
    rng, truth = np.random.default_rng(0), np.arange(6000) % 225
    rows = 9 * np.column_stack(divmod(truth, 15)) + rng.normal(size=(6000, 2))
    assert adjusted_rand_score(truth, cg.search(rows, **QUICK).best.labels) > 0.95


def test_a_winner_from_a_sample_is_fitted_again_to_every_row(monkeypatch):
    monkeypatch.setattr(searching, "FITTED_ROWS", 400)
    monkeypatch.setattr(study, "MULTIMODALITY_ROWS", 400)
    rows, _ = blobs(2000, 3, 4, spread=2.5)
    best = cg.search(rows, methods="kmeans", **QUICK).best
    assert np.array_equal(eval(best.name).fit_predict(rows), best.labels)


def test_a_refit_that_differs_from_the_samples_winner_can_win_itself(monkeypatch):
    monkeypatch.setattr(searching, "FITTED_ROWS", 400)
    monkeypatch.setattr(study, "MULTIMODALITY_ROWS", 400)
    monkeypatch.setattr(extension, "_does_as_well", lambda *arguments: False)
    rows, _ = sized_groups([400] * 3, d=3, apart=9)
    found = cg.search(rows, methods="hdbscan", scores=[])
    assert np.array_equal(eval(found.best.name, {"HDBSCAN": HDBSCAN}).fit_predict(rows), found.best.labels)
    assert found.table["name"].iloc[0] == found.best.name and "searched_sample" not in notes_of(found)


def test_density_scores_of_large_wide_data_are_computed_only_on_request(monkeypatch):
    monkeypatch.setattr(scoring, "_LEAVE_OUT_OF_WIDE_PAST", 1e6)
    rows, truth = sized_groups([100] * 3, d=40)
    scores = cg.evaluate(rows, truth).scores
    assert [name for name, score in scores.items() if score.value is None] == ["dunn", "disco", "dbcv"]
    assert "--scores dbcv" in scores["dbcv"].reason
    assert cg.evaluate(rows, truth, scores=["dbcv"]).scores["dbcv"].value > 0
    assert cg.evaluate(rows[:, :8], truth).scores["dbcv"].value > 0


def test_of_a_large_ranking_only_the_best_has_its_rows_checked(monkeypatch):
    monkeypatch.setattr(trust, "_ALL_CHECKED_UP_TO", 100)
    rows, truth = sized_groups([100] * 4)
    found = cg.compare(rows, {"true": truth, "paired": truth // 2}, scores=[])
    assert set(found.best.clusters["status"]) == {"sound"} and "misfiled" in found.best.points
    assert (
        set((other := found.alternatives[0]).clusters["status"]) == {"split"}
        and "misfiled" not in other.points
    )


@pytest.mark.parametrize("most_in_one_graph", [0, 10**6])
def test_a_sample_does_not_make_many_far_clusters_touch(monkeypatch, most_in_one_graph):
    for name, value in {"_USUAL_WORK": 0, "_WANTED_ROWS": (600, 600), "_MOST_IN_CELLS": 0}.items():
        monkeypatch.setattr(reference_rows, name, value)
    monkeypatch.setattr(reference_rows, "MOST_FOR_MANY", most_in_one_graph)
    monkeypatch.setattr("clustergauge.judge.judging.FIRST_LOOK", 600)
    rows, truth = sized_groups([70] * 100, d=100, apart=1)
    found = cg.evaluate(rows, truth, scores=[])
    assert found.verdict == "clear" and set(found.clusters["status"]) == {"sound"}
    assert found.points["confidence"].notna().all() or not most_in_one_graph


def test_a_refit_that_breaks_a_limit_is_not_recommended(monkeypatch):
    monkeypatch.setattr(searching, "FITTED_ROWS", 400)
    monkeypatch.setattr(study, "MULTIMODALITY_ROWS", 400)
    rows, fit = sized_groups([500] * 4)[0], Borrowed.fit

    def with_noise_on_all_rows(self, space, weight=1.0):
        found = fit(self, space, weight)
        found.labels[:20] = -1 if space.n_rows == len(rows) else found.labels[:20]
        return found

    monkeypatch.setattr(Borrowed, "fit", with_noise_on_all_rows)
    assert cg.search(rows, methods="kmeans", **QUICK).best.n_noise == 20
    assert cg.search(rows, methods="kmeans", min_coverage=1.0, **QUICK).best.n_noise == 0


class TestOwnGraph:
    """The rows have a strong batch effect, and the graph was built without it."""

    clean, truth = sized_groups([60] * 8)
    batch = np.arange(480) % 2
    rows = clean + 20 * np.outer(batch, np.ones(24))
    graph = kneighbors_graph(clean, 15, mode="distance")

    def test_it_decides_the_ratings(self):
        labelings = {"types": self.truth, "by batch": 2 * self.truth + self.batch}
        assert cg.compare(self.rows, labelings, scores=[]).best.name == "by batch"
        found = cg.compare(self.rows, labelings, scores=[], neighbors=self.graph)
        assert found.best.name == "types" and "your own" in notes_of(found.best)["neighbour_graph"]

    def test_a_search_clusters_it_and_the_calls_repeat_that(self):
        best = cg.search(self.rows, neighbors=self.graph, methods="leiden").best
        assert adjusted_rand_score(self.truth, best.labels) == 1 and best.clusters["stability"].min() > 0.9
        assert np.array_equal(cg.Leiden(**best.parameters).fit_predict(self.graph), best.labels)
        best = cg.search(self.rows, neighbors=self.graph, methods="consensus", **QUICK).best
        assert np.array_equal(cg.LeidenConsensus().fit(self.rows, neighbors=self.graph).labels_, best.labels)

    def test_one_that_links_nearly_all_of_a_few_rows_is_taken(self):
        rows = self.clean[:35]
        graph = kneighbors_graph(rows, 34)
        assert len(cg.LeidenConsensus().fit(rows, neighbors=graph).labels_) == 35

    def test_skipped_rows_and_rows_with_no_links_keep_their_places(self):
        table, graph = pd.DataFrame(self.rows).add_prefix("x"), self.graph.tolil()
        table.iloc[:40:2, 0], graph[45], graph[:, 45] = np.nan, 0, 0
        labels = cg.search(table, neighbors=graph, methods="consensus", **QUICK).best.labels
        assert labels[45] == -1 and adjusted_rand_score(self.truth[46:], labels[46:].astype(int)) > 0.99

    @pytest.mark.parametrize(
        ("spoiled", "message"),
        [
            (lambda graph: graph.power(-1), "similarities"),
            (lambda graph: graph[::-1][:, ::-1], "no nearer to each other"),
            (lambda graph: graph[:50, :50], "same rows"),
            (lambda graph: graph.toarray(), "sparse matrix"),
            (lambda graph: -graph, "not negative"),
            (lambda graph: sparse.csr_array(graph.shape), "some distances"),
            (lambda graph: "distances", "not an AnnData"),
        ],
    )
    def test_a_wrong_one_is_refused(self, spoiled, message):
        with pytest.raises(InputError, match=message):
            cg.evaluate(self.clean, self.truth, neighbors=spoiled(self.graph))
