"""The least time that this processor needs for some pairs of rows, from its rates as measured now."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from timing import THREADS, best_time

from clustergauge.compute.jit import kernel
from clustergauge.compute.simd import WIDTH, load, root, store
from clustergauge.metrics.inputs import prepare
from clustergauge.metrics.silhouette.exact import exact_widths


@kernel
def _roots(values, out, times):
    for _ in range(times):
        for start in range(0, len(values), WIDTH):
            store(out, (start,), load(out, (start,)) + root(load(values, (start,))))


@functools.cache
def seconds_a_root():
    """In float64, by the widest instruction, on all threads."""
    size, times = 1024, 20_000

    def work(_):
        _roots(np.random.default_rng(0).random(size), np.zeros(size), times)

    with ThreadPoolExecutor(THREADS) as pool:
        return best_time(lambda: list(pool.map(work, range(THREADS))))[1] / (size * times * THREADS)


@functools.cache
def seconds_a_multiply_add():
    """In float32, inside BLAS, on all threads."""
    a, b, out = (np.ones((2048, 2048), np.float32) for _ in range(3))
    return best_time(lambda: np.matmul(a, b, out=out))[1] / 2048**3


def half_a_product(X):
    return len(X) ** 2 / 2 * X.shape[1] * seconds_a_multiply_add()


def of_silhouette(X, labels):
    """Each row needs its own cluster and its nearest other, and a pair that both rows need counts once."""
    space, partition = prepare(X, labels, "cluster", "euclidean", {})
    sizes, shares = partition.sizes, np.zeros((partition.n_clusters,) * 2)
    np.add.at(shares, (partition.codes, exact_widths(space, partition).nearest), 1 / sizes[partition.codes])
    np.fill_diagonal(shares, 1)
    pairs = sizes @ (shares + shares.T - shares * shares.T) @ sizes / 2
    return pairs * max(seconds_a_root(), X.shape[1] * seconds_a_multiply_add())
