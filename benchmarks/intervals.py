"""How often silhouette_estimate's 99% interval holds the exact value: intervals.py [SEEDS]."""

import sys

import numpy as np
from sklearn.datasets import make_blobs

from clustergauge.metrics import silhouette_estimate, silhouette_score

ROWS = 60_000


def cases():
    rng = np.random.default_rng(0)
    X, labels = make_blobs(ROWS, 8, centers=6, cluster_std=2, random_state=0)
    yield "blobs", X, labels, "euclidean"
    yield "skewed", np.exp(X / 4), labels, "euclidean"
    yield "overlapping", *make_blobs(ROWS, 3, centers=6, cluster_std=7, random_state=0), "euclidean"
    tiny = X[labels == 0].mean(axis=0) + 4 + 0.1 * rng.normal(size=(5, 8))
    yield "one tiny cluster", np.vstack([X, tiny]), np.r_[labels, [6] * 5], "euclidean"
    wild = (rng.random((ROWS, 1)) < 0.005) * 30 * rng.standard_t(2, X.shape)
    yield "heavy outliers", X + wild, labels, "euclidean"
    yield "heavy outliers, Chebyshev", X + wild, labels, "chebyshev"


def main(seeds=500):
    print("| Data | Intervals that hold the exact value | Widest | Largest error | Runs that were exact |")
    print("| --- " * 5 + "|")
    for name, X, labels, metric in cases():
        exact = silhouette_score(X, labels, metric=metric)
        scores = [silhouette_estimate(X, labels, metric=metric, rng=seed) for seed in range(seeds)]
        low, high = np.array([score.interval for score in scores]).T
        held, error = (
            np.mean((low <= exact) & (exact <= high)),
            max(abs(score.value - exact) for score in scores),
        )
        print(
            f"| {name} | {held:.1%} | ±{(high - low).max() / 2:.5f} | {error:.5f} | {np.sum(low == high)} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
