"""Groups that are many and small, or are repeated rows."""

import math

import numpy as np
import pytest
from sklearn.cluster import DBSCAN, KMeans

import clustergauge as cg
from clustergauge.geometry.space import Space
from clustergauge.judge import study
from clustergauge.separation.multimodality import multimodality_of
from clustergauge.separation.tuned import SURE

pytestmark = pytest.mark.usefixtures("no_votes")


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """Shrink the sample, so that it breaks up small clusters as it would in a hundred thousand rows."""
    monkeypatch.setattr(study, "_MOST_MULTIMODALITY_ROWS", study.MULTIMODALITY_ROWS)


def islands(sizes, width=2):
    """Return clusters with a spread of 1, on a square grid with a step of 100."""
    labels, side = np.repeat(np.arange(len(sizes)), sizes), math.isqrt(len(sizes)) + 1
    centres = np.pad(100.0 * np.column_stack(np.divmod(labels, side)), ((0, 0), (0, width - 2)))
    return centres + np.random.default_rng(0).normal(size=centres.shape), labels


def judged(X, labels):
    result = cg.evaluate(X, labels, scores=[])
    return result.verdict, [
        note.code for note in result.findings if note.code in ("no_gap", "group_in_noise")
    ]


@pytest.mark.parametrize(
    ("sizes", "width"),
    [([3] * 15, 2), ([4] * 5000, 2), ([10] * 5000, 2), ([3] * 300, 20), ([1500] * 2 + [4] * 500, 2)],
    ids=["15 of 3", "5,000 of 4", "5,000 of 10", "20 columns", "with large ones"],
)
def test_small_far_apart_groups_are_clear(sizes, width):
    assert judged(*islands(sizes, width)) == ("clear", [])


def test_they_are_found_in_data_that_is_read_in_blocks():
    da = pytest.importorskip("dask.array")
    X, labels = islands([4] * 2000)
    assert judged(da.from_array(X, chunks=(3001, 2)), da.from_array(labels, chunks=3001)) == ("clear", [])


def test_their_shuffled_labels_are_not(rng):
    X, labels = islands([6] * 100)
    assert judged(X, rng.permutation(labels))[0] == "none"


def test_the_halves_of_one_of_them_are_still_told_to_merge():
    X, labels = islands([20] * 40)
    halved = np.where((labels == 0) & (X[:, 0] > 0), 40, labels)
    messages = [note.message for note in cg.evaluate(X, halved, scores=[]).findings if note.code == "no_gap"]
    assert len(messages) == 1 and "clusters: 0 and 40." in messages[0]


@pytest.mark.parametrize(
    ("n_points", "copies", "width"), [(30, 40, 5), (60, 40, 5), (30, 40, 1), (500, 3, 2)]
)
def test_far_apart_points_that_are_each_repeated_are_clear(n_points, copies, width, rng):
    labels = np.repeat(np.arange(n_points), copies)
    assert judged(100 * rng.normal(size=(n_points, width))[labels], labels) == ("clear", [])


def test_many_copies_are_valleys_and_a_few_are_not(rng):
    points = rng.normal(size=(60, 3))
    assert multimodality_of(Space.of(np.repeat(points, 3, axis=0)), 0).strength < 1
    assert multimodality_of(Space.of(np.repeat(points, 40, axis=0)), 0).groupings[0].count == 60
    assert multimodality_of(Space.of(np.repeat(points, 8, axis=0)), 0, n_rows=60 * 40).strength >= SURE


@pytest.mark.parametrize("width", [1, 2, 10])
@pytest.mark.parametrize(("copies", "count"), [(1, 200), (2, 3), (3, 150)])
def test_slices_of_one_mass_are_no_islands(width, copies, count, rng):
    X = np.repeat(rng.random((600 // copies, width)), copies, axis=0)
    assert judged(X, KMeans(count, random_state=0))[0] == "none"


def test_rows_that_bunch_by_chance_among_noise_are_no_islands(rng):
    X = rng.random((900, 2))
    assert judged(X, DBSCAN(0.005, min_samples=2).fit_predict(X))[0] == "none"


def test_the_cells_of_a_grid_are_no_islands(rng):
    X = rng.integers(0, 6, (400, 2))
    assert judged(X, X @ [6, 1])[0] == "none"


def test_many_copies_of_one_row_beside_one_mass_are_a_group(rng):
    X, labels = np.r_[rng.normal(size=(500, 4)), np.full((30, 4), 20.0)], np.repeat([0, 1], [500, 30])
    assert cg.evaluate(X, labels, scores=[]).verdict == "clear"


def test_rows_that_are_all_equal_have_no_groups():
    result = cg.refine(np.ones((300, 3)), np.arange(300) % 3, scores=[])
    assert result.verdict == "none" and result.quality.value == 0 and result.changes.empty


def test_a_few_repeated_rows_in_a_tail_are_no_group(rng):
    X, labels = np.r_[rng.normal(size=600), 6 + rng.random(5) / 10], np.repeat([0, 1], [600, 5])
    assert cg.evaluate(X.repeat(3)[:, None], labels.repeat(3), scores=[]).verdict == "none"
