import numpy as np
import pandas as pd
import pytest
from samples import blobs, notes_of, topics
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_moons

import clustergauge as cg
from clustergauge.judge import judging

WANTED = {0: "merge", 1: "split", 3: "sound", 4: "sound", 5: "sound", 6: "merge", 7: "scattered", 8: "unsure"}


def statuses(X, labels, **options):
    return cg.evaluate(X, labels, scores=[], **options).clusters.set_index("label")["status"].to_dict()


@pytest.fixture(scope="module")
def damaged():
    X, labels = topics(600, 6, 40)
    rng = np.random.default_rng(1)
    labels = np.where(labels == 2, 1, np.where((labels == 0) & (rng.random(600) < 0.5), 6, labels))
    labels[:30], labels[np.flatnonzero(labels == 5)[-4:]] = 7, 8
    return X, labels


def test_each_fault_is_named_with_its_evidence_and_what_to_do(damaged):
    result = cg.evaluate(*damaged, scores=[])
    table = result.clusters.set_index("label")
    assert table["status"].to_dict() == WANTED
    assert table["merge_with"].dropna().to_dict() == {0: 6, 6: 0}
    assert "among those of 6" in table["evidence"][0] and "It has 4 rows" in table["evidence"][8]
    assert table["neighbours_kept"][7] < 0.1 < 0.8 < table["neighbours_kept"][3]
    assert [action.code for action in result.actions] == ["dissolve", "merge", "split", "relabel", "look"]
    assert repr(result).splitlines()[2] == "Status: 3 sound, 2 merge, 1 split, 1 scattered, 1 unsure"
    # The scattered cluster touches every other, but closes no gap and is not told to merge.
    assert result.verdict == "weak" and "scattered" in result.evidence
    assert "7" not in notes_of(result, "findings")["no_gap"]
    # The halves are not told to swap rows.
    assert not result.points["suggested_cluster"][np.isin(damaged[1], (0, 6))].isin([0, 6]).any()


def test_other_forms_of_the_rows_get_the_same_statuses(damaged, monkeypatch):
    X, labels = damaged
    assert statuses(sparse.csr_array(X), labels) == WANTED
    assert statuses(cdist(X, X), labels, metric="precomputed") == WANTED
    monkeypatch.setattr(judging, "FIRST_LOOK", 500)
    monkeypatch.setattr("clustergauge.judge.study.MULTIMODALITY_ROWS", 500)
    assert statuses(X, labels) == WANTED


def test_a_group_that_k_means_cut_in_three_is_merged():
    X, labels = blobs(900, 2, 3, spread=0.5)
    labels[labels == 0] = 3 + KMeans(3, random_state=0).fit_predict(X[labels == 0])
    assert statuses(X, labels) == {1: "sound", 2: "sound", 3: "merge", 4: "merge", 5: "merge"}


@pytest.mark.parametrize("n_columns", [2, 20, 100])
@pytest.mark.parametrize("n_smaller", [150, 60, 25])
def test_a_cluster_of_two_unequal_groups_that_lie_far_apart_is_split(rng, n_columns, n_smaller):
    X = rng.normal(size=(600 + n_smaller, n_columns))
    X[300:600, 1] += 60
    X[600:, 0] += 30
    labels = np.repeat([0, 1, 0], [300, 300, n_smaller])
    assert statuses(X, labels) == {0: "split", 1: "sound"}
    assert np.array_equal(cg.refine(X, labels, scores=[]).labels, np.repeat([0, 1, 2], [300, 300, n_smaller]))


def test_k_means_across_two_moons_is_split_along_them():
    X, moons = make_moons(1000, noise=0.07, random_state=0)
    labels = KMeans(2, random_state=0).fit_predict(X)
    assert statuses(X, labels) == {0: "split", 1: "split"}
    assert cg.metrics.adjusted_rand_score(moons, cg.refine(X, labels, scores=[]).labels) > 0.98


def test_a_dominant_cluster_is_not_scattered_by_a_random_cluster_in_it(rng):
    labels = (np.arange(800) >= 680).astype(int)
    X = rng.normal(size=(800, 5)) + 9 * labels[:, None]
    labels[::20] = 2
    assert statuses(X, labels) == {0: "sound", 1: "sound", 2: "scattered"}


def test_length_curves_copies_and_discrete_levels_are_no_reason_to_split(rng):
    turn, labels = rng.uniform(0, 2 * np.pi, 600), np.arange(600) % 2
    rings = np.c_[np.cos(turn), np.sin(turn)] * (1 + 2 * labels[:, None]) + rng.normal(0, 0.05, (600, 2))
    X, some = blobs(60, 3, 2)
    ratings = np.c_[rng.integers(1, 4, 600), labels * 9 + rng.normal(0, 0.1, 600)]
    for rows, own in ((rings, labels), (np.repeat(X, 40, 0), np.repeat(some, 40)), (ratings, labels)):
        assert statuses(rows, own) == {0: "sound", 1: "sound"}


def test_nothing_is_sound_where_there_are_no_clusters(rng):
    X, labels = blobs(300, 3, 3)
    assert set(statuses(rng.random((400, 3)), KMeans(5)).values()) == {"merge"}
    assert statuses(rng.random((200, 3)), np.zeros(200, int)) == {0: "unsure"}
    assert statuses(X, np.zeros(300, int)) == {0: "split"}
    shuffled = cg.evaluate(X, rng.permutation(labels), scores=[])
    assert shuffled.status_counts["scattered"] == 3 and "order of the rows" in shuffled.actions[0].message


def test_many_plain_topics_are_clear_though_sixteen_axes_cannot_separate_them(rng):
    labels = np.arange(3000) % 100
    result = cg.evaluate(
        rng.normal(size=(100, 120))[labels] + rng.normal(size=(3000, 120)), labels, scores=[]
    )
    assert (result.verdict, result.status_counts["sound"]) == ("clear", 100)


def test_advice_fits_the_method():
    X, labels = blobs(300, 2, 4, spread=0.3)
    for spec, wanted in (
        (KMeans(2), "a larger n_clusters"),
        (cg.DBSCAN(9), "a smaller eps"),
        (pd.Series(labels // 2, name="leiden_0.5"), "a higher resolution"),
        (labels // 2, "more clusters"),
    ):
        text = " ".join(repr(cg.evaluate(X, spec, scores=[])).split())
        assert wanted in text and ("eps" in wanted or "eps" not in text)


def test_no_setting_is_advised_in_both_directions(damaged):
    text = " ".join(repr(cg.evaluate(damaged[0], pd.Series(damaged[1], name="leiden_1"), scores=[])).split())
    assert "Merge" in text and "Split" in text and "resolution" not in text


def test_two_gaussians_that_touch_are_sound_but_the_halves_of_a_band_are_not(rng):
    assert set(statuses(*load_iris(return_X_y=True)).values()) == {"sound"}
    X = rng.random((600, 2)) * [3, 1] + [0, 9] * (np.arange(600) % 3 == 0)[:, None]
    assert statuses(X, np.where(X[:, 1] > 5, 2, X[:, 0] > 1.5)) == {0: "merge", 1: "merge", 2: "sound"}


def test_a_small_far_group_that_the_test_of_valleys_misses_is_sound(rng):
    sizes = 14_000, 14_000, 50
    labels = np.repeat([0, 1, 2], sizes)
    assert statuses(rng.normal(size=(len(labels), 2)) + 15 * labels[:, None], labels) == dict.fromkeys(
        range(3), "sound"
    )


@pytest.mark.filterwarnings("error")
def test_rows_that_all_seem_far_from_their_peak_are_still_judged(monkeypatch):
    real = judging._peaks
    monkeypatch.setattr(
        judging, "_peaks", lambda *given: real(*given)._replace(is_background=np.ones(300, bool))
    )
    result = cg.evaluate(*blobs(300, 2, 3, spread=0.5), scores=[])
    assert result.verdict == "clear" and result.quality.value > 0.9
