import naive
import numpy as np
import pandas as pd
import pytest
from samples import blobs, notes_of, topics

import clustergauge as cg
from clustergauge.geometry.space import Space
from clustergauge.neighbors import reference_rows
from clustergauge.neighbors.graph import directed_rank_graph


@pytest.mark.parametrize(("n_rows", "metric"), [(12, "euclidean"), (90, "euclidean"), (90, "manhattan")])
def test_the_vote_equals_its_twin(n_rows, metric):
    X, labels = blobs(n_rows, 3, 3, spread=5)
    D = naive.distances(X, metric)
    np.testing.assert_allclose(directed_rank_graph(Space.of(X, metric)).toarray(), naive.rank_weights(D))
    found = cg.evaluate(X, labels, metric=metric, scores=[]).points["confidence"]
    np.testing.assert_allclose(found, naive.confidence(D, labels))


@pytest.fixture
def few_reference_rows(monkeypatch):
    monkeypatch.setattr(reference_rows, "_USUAL_WORK", 0)
    monkeypatch.setattr(reference_rows, "_WANTED_ROWS", (300, 300))
    monkeypatch.setattr(reference_rows, "_MOST_IN_CELLS", 0)


def planted(X, truth):
    rng, count = np.random.default_rng(5), truth.max() + 1
    return (
        X,
        truth,
        np.where(rng.random(len(X)) < 0.1, (truth + rng.integers(1, count, len(X))) % count, truth),
    )


def check_found(points, truth, labels):
    flagged, wrong = points["misfiled"].to_numpy(), labels != truth
    caught = flagged & wrong
    assert caught.sum() >= 0.93 * max(flagged.sum(), wrong.sum())
    assert np.mean(points["suggested_cluster"][caught] == truth[caught]) >= 0.97
    assert (points["suggested_cluster"].notna() == flagged).all()
    assert points["confidence"][wrong].median() < 0.02 and points["confidence"][~wrong].median() > 0.9


def test_planted_rows_are_found_with_their_true_cluster():
    X, truth, labels = planted(*topics(600, 6, 70))
    result = cg.evaluate(X, labels, scores=[])
    check_found(result.points, truth, labels)
    assert result.clusters["n_misfiled"].sum() == result.points["misfiled"].sum()


@pytest.mark.parametrize("data", [topics(900, 6, 70), blobs(900, 3, 6, spread=0.5)], ids=["wide", "narrow"])
def test_a_reference_sample_checks_every_row_alike_on_any_threads(data, few_reference_rows):
    X, truth, labels = planted(*data)
    one, two = (cg.evaluate(X, labels, scores=[], n_jobs=n_jobs) for n_jobs in (1, 2))
    check_found(one.points, truth, labels)
    pd.testing.assert_frame_equal(one.points, two.points, check_exact=True)
    assert "about 300" in notes_of(one)["sampled_neighbours"]


def test_of_a_large_ranking_only_the_best_has_its_rows_checked(few_reference_rows):
    X, labels = blobs(400, 2, 4, spread=0.3)
    ranking = cg.compare(X, {"four": labels, "two": labels // 2}, scores=[])
    [other] = ranking.alternatives
    assert "misfiled" in ranking.best.points and "misfiled" not in other.points
    assert "only the best" in notes_of(other)["sampled_neighbours"] and "2 split" in repr(other)


def test_noise_gets_a_suggestion_only_inside_a_cluster_and_a_far_small_cluster_stays():
    X, labels = blobs(300, 2, 3, spread=0.5)
    middle = X[labels == 1].mean(axis=0)
    X = np.vstack([X, middle, middle + 4, [[60, 60]], middle + 0.01, [[np.nan, 0]]])
    points = cg.evaluate(pd.DataFrame(X), np.r_[labels, -1, -1, 7, 8, 0], scores=[]).points[300:]
    assert points["suggested_cluster"].fillna(-9).tolist() == [1, -9, -9, 1, -9]
    assert points["misfiled"].tolist() == [False, False, False, True, False]
    assert points["confidence"].isna().tolist() == [False] * 4 + [True]
    assert not cg.evaluate(X[:20], np.arange(20), scores=[]).points["misfiled"].any()
