"""Wide rows are screened in float32, which must never change a decision."""

import naive
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from clustergauge import DBSCAN, metrics
from clustergauge.geometry.distances import screening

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
def test_twins(kind, rng):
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
