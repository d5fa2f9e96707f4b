"""Wide rows are screened in float32, which must never change a decision."""

import naive
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from clustergauge import DBSCAN, metrics
from clustergauge.cluster import dbscan
from clustergauge.geometry.distances import screening
from clustergauge.geometry.space import Space
from clustergauge.neighbors.index import NeighborIndex
from clustergauge.neighbors.searches import screened
from clustergauge.pairwise import near_pairs
from clustergauge.pairwise.near_pairs import NearPairs
from clustergauge.pairwise.other_component import LowerBounds

ROWS, COLUMNS = 1100, 70


def wide(kind, rng):
    labels = np.arange(ROWS) % 4
    centres, spread = rng.normal(size=(4, COLUMNS))[labels], rng.normal(size=(ROWS, COLUMNS))
    X = {
        "plain": centres + spread,
        "ties and duplicates": np.round(2 * centres) + (spread > 2),
        "two scales": 1e5 * centres + spread,
        "under float32": 1e-24 * (centres + spread),
        "over float32": 1e19 * (centres + spread),
    }
    return X[kind], labels


KINDS = ["plain", "ties and duplicates", "two scales", "under float32", "over float32"]


@pytest.mark.parametrize("kind", KINDS)
def test_dbscan_and_dunn_match_their_naive_versions(kind, rng):
    X, labels = wide(kind, rng)
    D = cdist(X, X)
    typical = np.median(np.sort(D, axis=1)[:, 8])
    eps = 1.0 if kind == "ties and duplicates" else typical * (1 + 1e-10)
    expected, core = naive.dbscan(D, eps, 9)
    assert 0 < core.sum() < ROWS
    assert np.array_equal(DBSCAN(eps, min_samples=9).fit_predict(X), expected)
    assert metrics.dunn_score(X, labels) == pytest.approx(naive.dunn(D, labels), rel=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_same_bits_as_without_the_screen(kind, metric, rng, monkeypatch):
    X, labels = wide(kind, rng)
    X[7], labels[:40] = 0, -1

    def scores():
        return np.r_[
            metrics.disco_samples(X, labels, metric=metric), metrics.dbcv_score(X, labels, metric=metric)
        ]

    assert screening.COLUMNS <= COLUMNS
    screened = scores()
    monkeypatch.setattr(screening, "COLUMNS", COLUMNS + 1)
    assert np.array_equal(screened, scores())


@pytest.mark.parametrize("kind", KINDS)
def test_shortlists_give_the_neighbours_that_exact_distances_give(kind, rng, monkeypatch):
    monkeypatch.setattr(screened, "SIDE", 256)
    X, _ = wide(kind, rng)
    lists = NeighborIndex(Space.of(X)).self_query(12, exact=True)
    monkeypatch.setattr(screening, "COLUMNS", COLUMNS + 1)
    for found, expected in zip(lists, NeighborIndex(Space.of(X)).self_query(12, exact=True), strict=True):
        assert np.array_equal(found, expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_groups", [2, 90])
def test_lower_bounds_are_true_and_close(kind, n_groups, rng):
    X, _ = wide(kind, rng)
    space, groups = Space.of(X), rng.permutation(ROWS) % n_groups
    rdists = (cdist(X, X) / space.distance.unit) ** 2
    cores = np.median(rdists) * rng.random(ROWS)
    weights = np.maximum(rdists, np.maximum.outer(cores, cores))
    bounds = LowerBounds(space, groups, cores)
    for merged in (groups, groups % 2):
        expected = np.where(merged[:, None] != merged, weights, np.inf).min(axis=1)
        assert (bounds.among(merged) <= expected * (1 + 1e-12)).all()
        assert kind != "plain" or (bounds.among(merged) > 0.999 * expected).all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("links_fit", [True, False])
def test_dbscan_from_all_pairs(kind, links_fit, rng, monkeypatch):
    monkeypatch.setattr(dbscan, "TREE_COLUMNS", 0)
    if not links_fit:
        monkeypatch.setattr(NearPairs, "keeping", lambda self, stripe, links: links)
    X, _ = wide(kind, rng)
    D = cdist(X, X)
    eps = 1.0 if kind == "ties and duplicates" else np.median(np.sort(D, axis=1)[:, 8]) * (1 + 1e-10)
    assert np.array_equal(DBSCAN(eps, min_samples=9).fit_predict(X), naive.dbscan(D, eps, 9)[0])


def test_links_are_kept_only_while_they_fit(rng, monkeypatch):
    monkeypatch.setattr(near_pairs, "_LEAST_ROOM", 0)
    space = Space.of(rng.random((ROWS, 2)), "canberra")
    for reach, fits in ((1e-3, True), (9.0, False)):
        pairs = NearPairs(space, reach)
        first = pairs.stripes[0]
        links = np.concatenate(list(pairs.keeping(first, pairs.links(first))))
        assert (first in pairs._kept) == fits
        assert np.array_equal(np.concatenate(list(pairs.links(first))), links)
