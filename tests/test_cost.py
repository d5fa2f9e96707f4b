"""Work follows the size of the data. It is counted in pairs, places and bytes, and never timed."""

import math
import tracemalloc

import naive
import numpy as np
import pytest
import sklearn.metrics
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import clustergauge as cg
from clustergauge.geometry.distances import panel_sums, panels
from clustergauge.metrics import disco_means


def peak_megabytes(function):
    tracemalloc.start()
    try:
        result = function()
        return tracemalloc.get_traced_memory()[1] / 2**20, result
    finally:
        tracemalloc.stop()


@pytest.fixture
def pairs(monkeypatch):
    """The number of keys in each tile, and of sums in each table, that the dense kernels are asked for."""
    counts = []

    def count(module, name, output):
        kernel = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: counts.append(given[output].size) or kernel(*given))

    count(panels, "fill_rdists", 4)
    count(panel_sums, "_fill_group_sums", 3)
    return counts


def islands(n_clusters, size, step=100.0):
    """Clusters with a spread of 1 on a square grid, numbered in no order."""
    rng, places = np.random.default_rng(0), np.repeat(np.arange(n_clusters), size)
    centres = step * np.column_stack(np.divmod(places, math.isqrt(n_clusters) + 1))
    return centres + rng.normal(size=centres.shape), rng.permutation(n_clusters)[places]


@pytest.mark.parametrize("score", [cg.metrics.silhouette_score, cg.metrics.davies_bouldin_score])
def test_tiny_clusters_are_measured_to_those_around_them(score, pairs):
    score(*islands(4096, 3))
    quarter = sum(pairs)
    score(*islands(16_384, 3))
    assert 3 < (sum(pairs) - quarter) / quarter < 5


@pytest.mark.parametrize(("step", "offset"), [(100, 0), (2, 0), (0.1, 1e9)])
def test_patches_miss_no_cluster(step, offset, monkeypatch):
    monkeypatch.setattr("clustergauge.geometry.space.PLAIN_ROWS", 0)
    monkeypatch.setattr("clustergauge.pairwise.group_means.by_rows._MOST_WORK", 0)
    X, labels = islands(1100, 2, step)
    X[labels == 5] *= 40  # a wide cluster is most like clusters that are far from it
    labels[:30] = -1
    moved = X + offset
    X, alone = moved - offset, np.where(labels < 0, 5000 + np.arange(len(X)), labels)
    found = cg.metrics.silhouette_samples(moved, labels, noise="singletons")
    expected = sklearn.metrics.silhouette_samples(cdist(X, X), alone, metric="precomputed")
    np.testing.assert_allclose(found, expected, atol=1e-12)
    centres = np.array([X[alone == label].mean(axis=0) for label in np.unique(alone)])
    radii = np.array(
        [cdist(X[alone == label], [at]).mean() for label, at in zip(np.unique(alone), centres, strict=True)]
    )
    likeness = (radii + radii[:, None]) / (cdist(centres, centres) + np.diag(np.full(len(radii), np.inf)))
    found = cg.metrics.davies_bouldin_score(moved, labels, noise="singletons")
    assert found == pytest.approx(likeness.max(axis=1).mean(), rel=1e-9)


def test_disco_sweeps_a_tiny_cluster_over_few_places(monkeypatch):
    swept, sweep = [], disco_means._sweep_clusters

    def counted(clusters, order, starts, line, means, room):
        for cluster in clusters[:, None]:
            room[0].fill(-1)
            sweep(cluster, order, starts, line, means, room)
            swept.append((room[0] >= 0).sum())

    monkeypatch.setattr(disco_means, "_sweep_clusters", counted)
    cg.metrics.disco_score(*islands(3000, 3))
    assert 3 <= np.mean(swept) < 200


@pytest.mark.parametrize("step", [100, 3, 0.5])
@pytest.mark.parametrize("size", [2, 3, 7])
def test_disco_of_tiny_clusters(step, size):
    X, labels = islands(240 // size, size, step)
    labels[::17] = -1
    np.testing.assert_allclose(
        cg.metrics.disco_samples(X, labels), naive.disco(cdist(X, X), labels), atol=1e-12
    )


def test_dunn_measures_a_repeated_row_at_most_twice(rng, pairs):
    labels = np.arange(20_000) % 2
    X = rng.integers(2, size=(20_000, 2)) + 10.0 * labels[:, None]
    assert cg.metrics.dunn_score(X, labels) == pytest.approx(9)
    assert sum(pairs) < 3 * len(X)


@pytest.mark.parametrize("given_as", [np.asarray, sparse.csr_array])
def test_dunn_keeps_the_distance_between_two_rows_of_zeros(given_as):
    X = np.repeat([[0.0, 0.0], [1.0, 0.0]], 300, axis=0)
    assert cg.metrics.dunn_score(given_as(X), X[:, 0] > 0, metric="cosine") == 1


def hashed_words(width):
    """200 documents of ten words in 20 topics, with 400 words in all hashed into this many columns."""
    rng, labels = np.random.default_rng(0), np.arange(200) % 20
    words = 20 * labels[:, None] + rng.integers(20, size=(200, 10))
    places = np.repeat(np.arange(200), 10), words.ravel() * (width // 400)
    counts = sparse.csr_matrix((rng.random(2000) + 0.5, places), shape=(200, width))
    counts.sum_duplicates()  # which an older SciPy leaves, and scikit-learn misreads
    return counts, labels


def test_empty_columns_take_no_memory_for_each_cluster():
    (narrow, labels), wide = hashed_words(400), hashed_words(2**20)[0]
    expected = cg.evaluate(narrow, labels)
    peak, result = peak_megabytes(lambda: cg.evaluate(wide, labels))
    assert result.scores["silhouette"].value == pytest.approx(expected.scores["silhouette"].value)
    assert peak < 100  # a dense row takes 8


def test_k_means_leaves_empty_columns_out_and_its_call_repeats_it():
    wide = hashed_words(2**17)[0]
    search = lambda: cg.search(wide, methods=["kmeans"], min_clusters=20, max_clusters=20, stability=False)  # noqa: E731
    search()
    peak, ranking = peak_megabytes(search)
    assert peak < 20  # which is one set of dense centres
    assert np.array_equal(ranking.best.labels, eval(ranking.best.name, {"KMeans": KMeans}).fit_predict(wide))


def test_mahalanobis_with_more_columns_than_rows_is_refused_before_the_covariance_is_built(rng):
    def refuse(rows):
        with pytest.raises(ValueError, match="rows"):
            cg.metrics.silhouette_score(rows, np.arange(20) % 2, metric="mahalanobis")

    refuse(rng.normal(size=(20, 30)))
    assert peak_megabytes(lambda: refuse(rng.normal(size=(20, 2000))))[0] < 15  # the covariance is 30


@pytest.mark.parametrize("noise", ["exclude", "cluster"])
def test_shared_scores_that_are_not_computed_again_are_those_of_the_shared_rows(noise):
    X, labels = cg.datasets.make_lanes(600, rng=0)
    table = cg.compare(X, {"three": labels, "two": labels.clip(max=1)}, noise=noise).table.set_index("name")
    expected = cg.evaluate(X[labels >= 0], labels[labels >= 0]).scores
    assert {name: table.loc["three", f"shared_{name}"] for name in expected} == pytest.approx(
        {name: score.value for name, score in expected.items()}, rel=1e-12
    )
