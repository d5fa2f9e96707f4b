"""DBSCAN on precomputed distances.

A nearest-neighbour graph need not be symmetric, so clusters grow outward along its rows, as they do
in scikit-learn. A sparse matrix's missing entries are out of reach; its stored zeros are not.
"""

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..compute.jit import kernel
from ..data.containers.arrays import is_sparse


def on_graph(
    matrix: Matrix, rows: Array, eps: float, min_samples: float, weights: Array
) -> tuple[Array, Array]:
    """Return DBSCAN's labels and core mask for ``rows``, from a matrix of distances among all rows."""
    if len(rows) < matrix.shape[0]:
        matrix = matrix[rows][:, rows]
    n_rows = len(rows)
    labels = np.full(n_rows, -1, np.intp)
    if is_sparse(matrix):
        owners = np.repeat(np.arange(n_rows), np.diff(matrix.indptr))
        near = (matrix.data <= eps) & (owners != matrix.indices)
        owners, neighbours = owners[near], matrix.indices[near].astype(np.int64)
        own = np.where(matrix.diagonal() <= eps, weights, 0.0)
        core = np.bincount(owners, weights[neighbours], n_rows) + own >= min_samples
        starts = np.searchsorted(owners, np.arange(n_rows + 1))
        _grow(starts, neighbours, core, labels, np.empty(n_rows, np.int64))
        return labels, core

    def count(span: tuple[int, int]) -> Array:
        return np.einsum("ij,j->i", matrix[slice(*span)] <= eps, weights)

    spans = blocks.spans(n_rows, max(1, 2**20 // n_rows))
    core = np.concatenate(list(blocks.run(count, spans, "DBSCAN: counting neighbours"))) >= min_samples
    unlabelled, number = np.ones(n_rows, bool), 0
    for seed in np.flatnonzero(core).tolist():
        if unlabelled[seed]:
            unlabelled[seed], labels[seed], stack = False, number, [seed]
            while stack:
                reached = np.flatnonzero((matrix[stack.pop()] <= eps) & unlabelled)
                unlabelled[reached], labels[reached] = False, number
                stack += reached[core[reached]].tolist()
            number += 1
    return labels, core


@kernel
def _grow(starts: Array, neighbours: Array, core: Array, labels: Array, stack: Array) -> None:
    """Label each cluster by a depth-first search of the CSR graph from its first core row."""
    number = 0
    for seed in range(len(core)):
        if not core[seed] or labels[seed] >= 0:
            continue
        labels[seed], stack[0], depth = number, seed, 1
        while depth:
            depth -= 1
            row = stack[depth]
            for other in neighbours[starts[row] : starts[row + 1]]:
                if labels[other] < 0:
                    labels[other], stack[depth] = number, other
                    depth += core[other]
        number += 1
