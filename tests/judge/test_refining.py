import numpy as np
import pandas as pd
import pytest
from samples import blobs, topics
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_circles
from sklearn.metrics import adjusted_rand_score

import clustergauge as cg
from clustergauge.judge import judging

X, TRUTH = blobs(700, 8, 7)


def refined(*given, **options):
    return cg.refine(*given, scores=[], **options)


@pytest.fixture(scope="module")
def damaged():
    """Class 0 is halved, 1 holds 2, 8 has rows from everywhere, and one row of 4 is in 3."""
    labels = np.where(TRUTH == 2, 1, np.where((TRUTH == 0) & (np.arange(700) > 420), 7, TRUTH))
    labels[:30], labels[np.flatnonzero(TRUTH == 4)[-1]] = 8, 3
    return labels


def test_each_fault_is_mended_and_listed(damaged):
    better = refined(X, damaged)
    assert adjusted_rand_score(TRUTH, better.labels) == 1 and better.verdict == "clear"
    assert better.changes[["action", "label"]].to_numpy().tolist() == [
        ["dissolve", 8], ["split", 1], ["merge", 7], ["relabel", 3],
    ]  # fmt: skip
    assert better.changes["into"].tolist()[1:] == [[9], [0], [4]]
    assert better.changes["rows"].sum() == np.sum(better.labels != damaged)
    assert (better.points["cluster_before"] == damaged).all()
    # Clusters that were left alone keep their labels, and the labels that went are not used again.
    assert all((better.labels[own == TRUTH] == own).all() for own in (0, 3, 4, 5, 6))
    assert "split 1 cluster" in repr(better) and "before refining" in " ".join(repr(better).split())
    assert better.to_dict()["changes"][1] == {
        "action": "split",
        "label": 1,
        "into": [9],
        "rows": better.changes["rows"][1],
    }


def test_the_result_is_the_evaluation_of_its_labels_and_needs_no_more(damaged):
    better = refined(X, damaged)
    assert cg.evaluate(X, better.labels, scores=[]).quality == better.quality
    assert refined(X, better.labels).changes.empty and cg.evaluate(X, TRUTH, scores=[]).changes is None


def test_a_splits_sides_are_in_the_points(damaged):
    points = cg.evaluate(X, damaged, scores=[]).points
    assert (points["part"].notna() == (damaged == 1)).all()
    assert adjusted_rand_score(TRUTH[damaged == 1], points["part"].dropna()) == 1


@pytest.mark.parametrize("count", [1, 4, 16, 60])
def test_k_means_with_the_wrong_count_becomes_the_topics(count):
    rows, truth = topics()
    assert adjusted_rand_score(truth, refined(rows, KMeans(count, random_state=0)).labels) > 0.95


def test_slices_of_rings_become_the_rings():
    rows, truth = make_circles(800, noise=0.04, factor=0.5, random_state=0)
    for count in (2, 12):
        assert adjusted_rand_score(truth, refined(rows, KMeans(count, random_state=0)).labels) > 0.99


def test_good_labels_and_segments_of_one_mass_are_left_alone(rng):
    assert "no step would help" in repr(same := refined(X, TRUTH)) and np.array_equal(same.labels, TRUTH)
    assert refined(*load_iris(return_X_y=True)).n_clusters == 3
    segments = refined(rng.random((400, 3)), KMeans(5, random_state=0))
    assert segments.changes.empty and segments.n_clusters == 5 and "no groups to follow" in repr(segments)


def test_a_group_that_was_called_noise_becomes_a_cluster():
    better = refined(X, np.where(TRUTH == 6, -1, TRUTH))
    assert adjusted_rand_score(TRUTH, better.labels) == 1
    assert better.changes.to_numpy().tolist() == [["relabel", -1, [6], 100]]


@pytest.mark.parametrize(
    ("names", "options", "new"),
    [
        (np.array([*"abcde", "b_2"]), {}, "b_3"),
        (np.array([250, 251, 252, 253, 254, 255], np.uint8), {}, 256),
        (np.arange(-7, -1), {}, 0),
        (np.array([b"a", b"b", b"c", b"d", b"e", b"f"]), {}, "b_2"),
        (np.arange(6.0), {"noise_label": 6}, 7),
        (pd.date_range("2026-01-01", periods=6).to_numpy(), {}, "2026-01-02 00:00:00_2"),
    ],
)
def test_a_new_cluster_gets_a_label_that_means_nothing_else(names, options, new):
    given = names[np.array([0, 1, 1, 2, 3, 4, 5])[TRUTH]]
    better = refined(X, given, **options)
    assert better.changes["into"].tolist() == [[new]] and better.n_clusters == 7
    assert adjusted_rand_score(TRUTH, pd.factorize(better.labels)[0]) == 1


def test_labels_keep_their_type_and_value_if_no_new_one_is_needed():
    halved = np.where((TRUTH == 0) & (np.arange(700) > 420), 7, TRUTH)
    for names in 2**62 + np.arange(8), pd.date_range("2026-01-01", periods=8).to_numpy():
        assert np.array_equal(refined(X, names[halved]).labels, names[TRUTH])
        assert cg.evaluate(X, names[halved], scores=[]).status_counts["merge"] == 2


def test_a_named_label_outlives_a_larger_one_in_a_merge():
    better = refined(X, np.where((TRUTH == 0) & (np.arange(700) > 420), 7, TRUTH), names={7: "Refunds"})
    assert (better.labels[TRUTH == 0] == 7).all() and "Refunds" in better.clusters["title"].tolist()


def test_a_sound_cluster_gets_the_rest_of_its_group_from_the_noise(rng):
    assert np.array_equal(refined(X, np.where(rng.random(700) < 0.3, -1, TRUTH)).labels, TRUTH)


def test_skipped_rows_stay_skipped_and_copies_stay_together(damaged):
    rows, labels = pd.DataFrame(np.r_[X, X]).add_prefix("x"), np.r_[damaged, damaged]
    rows.iloc[[40, 740], 0] = np.nan
    better = refined(rows, labels)
    assert pd.isna(better.labels[40]) and pd.isna(better.points["cluster_before"].iloc[40])
    assert pd.Series(better.labels[:700]).equals(pd.Series(better.labels[700:])) and better.n_clusters == 7


def test_distances_samples_and_threads_give_the_same_labels(damaged, monkeypatch):
    expected = refined(X, damaged, n_jobs=1).labels
    assert np.array_equal(refined(X, damaged, n_jobs=3).labels, expected)
    assert np.array_equal(refined(cdist(X, X), damaged, metric="precomputed").labels, expected)
    monkeypatch.setattr(judging, "FIRST_LOOK", 500)
    monkeypatch.setattr("clustergauge.judge.study.MULTIMODALITY_ROWS", 500)
    assert adjusted_rand_score(refined(X, damaged).labels, expected) == 1


def test_a_saved_model_has_the_new_labels(tmp_path):
    better = refined(X, KMeans(3, random_state=0))
    better.save(tmp_path / "model.cgm")
    assert np.array_equal(cg.load(tmp_path / "model.cgm").assign(X + 0.01).labels, better.labels)


def test_what_cannot_be_refined_says_why():
    with pytest.raises(cg.InputError, match="no clusterer gives refined labels"):
        cg.refine(X, KMeans(3), stability=True)
    da = pytest.importorskip("dask.array")
    with pytest.raises(cg.InputError, match="in memory"):
        cg.refine(da.from_array(X, chunks=300), TRUTH)
