"""Run small jobs that between them need every kernel, so that the cache holds them all."""

import math
import os
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from .. import metrics
from .._base.errors import InputError
from .._base.types import Array
from ..cluster.dbscan import TREE_COLUMNS
from ..cluster.estimator import DBSCAN
from ..compute import blocks, jit, kernel_cache
from ..data.labels.codes import SHORT
from ..geometry.distances.screening import COLUMNS, FEWEST_ROWS
from ..geometry.space import PLAIN_ROWS, Space
from ..hierarchy.agreement import Ensemble
from ..hierarchy.building import hierarchy_of
from ..monitoring.assigning import assign
from ..neighbors.graph import RANKED
from ..neighbors.index import NeighborIndex
from ..neighbors.searches.cells import EXACT_UP_TO
from ..pairwise.multipoles.densities import inverse_power_sums
from ..pairwise.pair_ranks import MOST_HELD
from .questions import choose_k, evaluate

Job = Callable[[], object]


def compile_kernels() -> tuple[int, Path]:
    """Compile every kernel. Return how many the cache now holds, and the folder that contains them."""
    if any(kernel_cache.folder_of(kernel) is None for kernel in jit.KERNELS):
        raise InputError("No folder for the kernels is writable. Name one in NUMBA_CACHE_DIR.")
    with warnings.catch_warnings(action="ignore"), blocks.threads(1):
        blocks.each(_quietly, list(_jobs()), "Compiling")
    folders = [str(kernel_cache.folder_of(kernel)) for kernel in jit.KERNELS]
    return sum(len(kernel.signatures) for kernel in jit.KERNELS), Path(os.path.commonpath(folders))


def _quietly(job: Job) -> None:
    with blocks.reporting(lambda *_: None):
        job()


def _blobs(n_rows: int, n_columns: int, n_clusters: int = 3, spread: float = 0.05) -> tuple[Array, Array]:
    rng, labels = np.random.default_rng(0), np.arange(n_rows) % n_clusters
    return rng.random((n_clusters, n_columns))[labels] + spread * rng.random((n_rows, n_columns)), labels


def _every_score(X: object, labels: Array, metric: str) -> None:
    noisy = np.where(np.arange(len(labels)) % 7, labels, -1)
    metrics.disco_score(X, noisy, metric=metric)
    metrics.dunn_score(X, labels, metric=metric)
    metrics.mcclain_rao_score(X, labels, metric=metric)
    for squared in (True, False):
        metrics.dbcv_score(X, labels, metric=metric, squared=squared, n_features=2)
    if metric != "gower":
        DBSCAN(0.02, metric=metric).fit(X)


def _assign(X: Array, labels: Array, metric: str) -> None:
    assign(evaluate(X, labels, metric=metric, scores=[])._to_reference(), X, None, 0)


def _jobs() -> Iterator[Job]:
    narrow, labels = _blobs(120, 2)
    # A kernel is compiled for each norm and link, and sums of squares have one norm for each width.
    for metric in ("euclidean", "cosine", "haversine", "manhattan", "chebyshev", "mahalanobis"):
        for width in (2, 20) if metric in ("euclidean", "cosine") else (2,):
            yield partial(_every_score, *_blobs(120, width), metric)
        for n_rows in (20, 20, 20, 2 * PLAIN_ROWS):  # The first calls on few rows compile nothing.
            yield partial(metrics.silhouette_score, *_blobs(n_rows, 2), metric=metric)
    for width, metric in ((2, "euclidean"), (3, "euclidean"), (2, "haversine")):
        # Weights make pairs slow, so that this many rows go by multipoles even in three columns.
        rows, many = _blobs(SHORT, width)
        yield partial(metrics.silhouette_score, rows, many, metric=metric, sample_weight=1.0 + many)
    yield partial(metrics.dbcv_score, *_blobs(SHORT, 2, 2))
    yield partial(inverse_power_sums, Space.of(_blobs(120, 3)[0]), np.arange(120), 3, 6)
    yield partial(evaluate, *_blobs(9, 2 * COLUMNS), metric="manhattan")
    yield partial(evaluate, *_blobs(120, 2, 30, 1e-3))
    yield partial(_every_score, *_blobs(FEWEST_ROWS, TREE_COLUMNS + 1), "euclidean")
    yield partial(metrics.disco_score, np.zeros((FEWEST_ROWS, COLUMNS)), np.arange(FEWEST_ROWS) % 2)
    yield partial(metrics.silhouette_score, *_blobs(PLAIN_ROWS + 1, COLUMNS))
    yield partial(_every_score, sparse.csr_array(narrow), labels, "cosine")
    distances = np.abs(narrow[:, None] - narrow).sum(axis=2)
    yield partial(_every_score, distances, labels, "precomputed")
    yield partial(metrics.silhouette_score, distances, labels, metric="precomputed")
    yield partial(DBSCAN(metric="precomputed").fit, sparse.csr_array(distances))
    yield partial(_every_score, pd.DataFrame(narrow), labels, "gower")
    for metric in ("euclidean", "manhattan", "chebyshev"):
        for width in (2, 8):  # The wider rows are searched in float32.
            yield partial(_assign, *_blobs(120, width), metric)
    for width in (2, 8):
        index = NeighborIndex(Space.of(_blobs(120, width)[0]))
        yield partial(index.query_rows, np.arange(9), RANKED, exact=False)
    yield partial(hierarchy_of, Space.of(_blobs(EXACT_UP_TO + 1, 12, 40)[0]), 0)
    yield partial(choose_k, narrow, (2, 3), scores="all")
    yield partial(Ensemble([(labels, 1.0)]).credits, labels)
    yield partial(metrics.c_index_score, *_blobs(math.isqrt(4 * MOST_HELD), 2))
    rows, many = _blobs(4 * SHORT, 2)
    yield partial(metrics.davies_bouldin_score, rows, many)
    yield partial(metrics.dbcv_score, rows[:SHORT], many[:SHORT])
    yield partial(metrics.silhouette_estimate, rows, many, tol=0.01)
    yield partial(metrics.adjusted_mutual_info_score, many, many[::-1])
