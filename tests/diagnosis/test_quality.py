import numpy as np
import pandas as pd
import pytest
from samples import blobs, topics
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_circles
from sklearn.metrics import adjusted_rand_score

import clustergauge as cg

pytestmark = pytest.mark.usefixtures("no_votes")


def quality(X, labels, **options):
    return cg.evaluate(X, labels, scores=[], **options).quality


def test_it_is_near_1_for_the_lanes_and_for_rings():
    lanes = cg.datasets.make_lanes(7283, rng=0)[0]
    assert quality(lanes, cg.DBSCAN(eps=0.35, min_samples=600), scale="standard").value > 0.95
    assert quality(*make_circles(600, noise=0.04, factor=0.5, random_state=0)).value > 0.95


@pytest.mark.parametrize("width", [2, 10, 100])
def test_it_is_near_0_for_shuffled_labels_and_slices_of_one_mass(width, rng):
    X, labels = blobs(600, width, 4)
    assert quality(X, rng.permutation(labels)).value < 0.02
    sliced = quality(rng.normal(size=(600, width)), KMeans(4, random_state=0))
    assert sliced.value < 0.02 and sliced.interval[1] < 0.15


def test_it_follows_the_truth_across_data_sets(rng):
    truths, found = [], []
    for X, classes in (load_digits(return_X_y=True), topics(), blobs(600, 5, 6)):
        damaged = np.where(rng.random(len(X)) < 0.4, rng.permutation(classes), classes)
        for labels in (damaged, *(KMeans(count, random_state=0).fit_predict(X) for count in (3, 8, 25))):
            truths.append(adjusted_rand_score(classes, labels))
            found.append(quality(X, labels))
    assert np.abs(np.subtract(truths, [each.value for each in found])).mean() < 0.08
    assert (
        np.mean(
            [each.interval[0] <= truth <= each.interval[1] for truth, each in zip(truths, found, strict=True)]
        )
        >= 0.75
    )


def test_discarding_rows_lowers_it():
    X, labels = blobs(600, 5, 3)
    assert quality(X, np.where(np.arange(600) % 2, labels, -1)).value < 0.5 < 0.9 < quality(X, labels).value


@pytest.mark.parametrize("label", [0, -1])
def test_without_two_clusters_it_is_0(label):
    assert quality(blobs(200, 2, 3)[0], np.full(200, label)).value == 0


def test_every_kind_of_result_opens_with_it():
    X, labels = blobs(300, 3, 3)
    result = cg.evaluate(X, labels, scores=[])
    ranking = cg.compare(X, {"true": labels, "joined": labels.clip(max=1)}, scores=[])
    groups = cg.evaluate_by(
        np.r_[X, X], np.r_[labels, labels.clip(max=1)], by=[0] * 300 + [1] * 300, scores=[]
    )
    for each in (result, ranking, groups):
        assert any(line.startswith("Quality: ") for line in repr(each).splitlines()[:2])
    assert result.to_dict()["quality"]["interval"] == list(result.quality.interval)
    assert ranking.quality == result.quality and ranking.to_dict()["quality"] == result.to_dict()["quality"]
    columns = ["quality", "quality_low", "quality_high"]
    pd.testing.assert_frame_equal(groups.table[columns].reset_index(drop=True), ranking.table[columns])
    assert groups.table[["sound", "split"]].to_numpy().tolist() == [[3, 0], [1, 1]]


def test_shuffled_labels_of_much_repeated_rows_do_not_pass_by_their_majority(rng):
    labels = np.repeat(np.arange(30), 40)
    X = 100 * rng.normal(size=(30, 5))[labels]
    shuffled = cg.evaluate(X, rng.permutation(labels), scores=[])
    assert shuffled.verdict == "none" and shuffled.quality.value < 0.02 and quality(X, labels).value > 0.95
