import naive
import numpy as np
import pytest
from samples import blobs, topics
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris, make_blobs, make_circles, make_moons

import clustergauge as cg
from clustergauge.geometry.space import Space
from clustergauge.separation.valleys import find_valleys, rows_needed

pytestmark = pytest.mark.usefixtures("no_votes")


def one_group(kind, n, d):
    rng = np.random.default_rng(n + d)
    normal, angle = rng.normal(size=(n, d)), rng.uniform(0, np.pi, n)
    return {
        "uniform": rng.random((n, d)),
        "Gaussian": normal,
        "tilted": normal @ rng.normal(size=(d, d)),
        "skewed": np.exp(normal),
        "heavy-tailed": rng.standard_t(2, (n, d)),
        "curved": np.pad(np.column_stack([np.cos(angle), np.sin(angle)]), ((0, 0), (0, d - 2)))
        + 0.12 * normal,
        "rounded": np.round(1.5 * normal),
        "repeated": np.repeat(normal[: n // 10], 10, axis=0),
    }[kind]


def test_one_group_gets_none():
    kinds = "uniform", "Gaussian", "tilted", "skewed", "heavy-tailed", "curved", "rounded", "repeated"
    sets = [one_group(kind, n, d) for kind in kinds for n, d in ((300, 2), (300, 30), (1200, 2), (1200, 5))]
    assert np.mean([cg.evaluate(X, KMeans(3), scores=[]).verdict != "none" for X in sets]) <= 0.05


@pytest.mark.parametrize(
    "data",
    [
        make_moons(300, noise=0.06, random_state=0),
        make_circles(500, noise=0.05, factor=0.5, random_state=0),
        load_iris(return_X_y=True),
        load_digits(return_X_y=True),
        topics(),
        blobs(12, 2, 3, spread=0.1),
        blobs(6000, 3, 300, spread=0.03),
        (np.repeat([[0.0, 0], [5, 7], [9, 2]], 30, axis=0), np.repeat([0, 1, 2], 30)),
    ],
    ids=["moons", "rings", "iris", "digits", "topics", "twelve rows", "300 clusters", "three repeated rows"],
)
def test_evident_groups_do_not_but_their_shuffled_labels_do(data, rng):
    X, labels = data
    assert cg.evaluate(X, labels, scores=[]).verdict != "none"
    assert cg.evaluate(X, rng.permutation(labels), scores=[]).verdict == "none"


def test_cutting_across_real_groups_is_not_a_clustering():
    X, _ = make_circles(600, noise=0.04, factor=0.5, random_state=0)
    result = cg.evaluate(X, X[:, 0] > 0)
    assert result.verdict == "none"
    assert "shows 2 groups" in result.evidence


def test_groups_that_a_dominant_column_hides_are_not_clear_in_that_space():
    X, labels = blobs(450, 2, 3, spread=0.3)
    X = np.column_stack([X, 5000 * (np.random.default_rng(1).normal(size=450) + 9 * (labels == 0))])
    assert cg.evaluate(X, labels).verdict == "weak"
    assert cg.evaluate(X, labels, scale="standard").verdict == "clear"


def test_a_sparse_cluster_that_touches_two_others_does_not_join_them(rng):
    labels = np.repeat([0, 1, 2], [200, 200, 60])
    X = np.vstack([rng.normal([-3, 0], 0.2, (200, 2)), rng.normal([3, 0], 0.2, (200, 2))])
    result = cg.evaluate(np.vstack([X, rng.uniform(-5, 5, (60, 2))]), labels)
    assert result.verdict == "weak"


def test_a_gap_made_by_calling_rows_noise_does_not_count(rng):
    X = rng.random((1500, 2))
    assert cg.evaluate(X, np.select([X[:, 0] < 0.35, X[:, 0] > 0.65], [0, 1], -1)).verdict == "none"


def test_a_valleys_strength_against_its_definition():
    X, labels = make_moons(300, noise=0.12, random_state=0)
    found = find_valleys(Space.of(X), 10)
    start, middle, stop = found.bounds[found.strengths.argmax()]
    sides, D = (found.rows[start:middle], found.rows[middle:stop]), naive.distances(X)
    core, heaviest = naive.connectivity(D, 10)
    height = heaviest[sides[0][0], sides[1][0]]
    counts = [
        (D[np.ix_(side[np.argsort(core[side])[:5]], side)] < height * (1 - 1e-9)).sum() / 5 for side in sides
    ]
    assert found.strengths.max() == pytest.approx(min(counts) / rows_needed(10, 300))
    assert abs(labels[sides[0]].mean() - labels[sides[1]].mean()) > 0.9


@pytest.mark.parametrize(
    ("sizes", "verdict"),
    [((20_000, 150), "clear"), ((100_000, 300), "clear"), ((1000, 20), "clear"), ((1000, 6), "none")],
)
def test_a_small_far_off_cluster_is_not_called_a_slice(sizes, verdict):
    X, labels = make_blobs(sizes, centers=[[0, 0], [12, 0]], random_state=0)
    result = cg.evaluate(X, labels, scores=[])
    assert result.verdict == verdict
    assert "slices" not in result.evidence


def test_real_groups_among_many_tiny_clusters_are_not_clear():
    X, _ = make_blobs(120, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
    result = cg.evaluate(X, cg.DBSCAN(0.6, min_samples=2))
    assert (result.n_clusters, result.verdict) == (11, "weak")


def test_the_verdict_does_not_depend_on_the_scores_that_are_asked_for():
    X, labels = blobs(450, 2, 3, spread=0.3)
    X = np.column_stack([X, 5000 * (np.random.default_rng(1).normal(size=450) + 9 * (labels == 0))])
    results = [cg.evaluate(X, labels, scores=scores) for scores in (None, [], ["dunn"], ["silhouette"])]
    assert (
        len({result.evidence for result in results}) == 1 and len({result.quality for result in results}) == 1
    )
