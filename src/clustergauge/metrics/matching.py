"""Accuracy under the best one-to-one matching of clusters to classes."""

from typing import Any

import numpy as np

from .._base.types import Array, Vector
from .contingency import Contingency, contingency_of


def matched_accuracy_score(labels_true: Vector, labels_pred: Vector, *, sample_weight: Any = None) -> float:
    """Return the share of rows labelled correctly under the best one-to-one matching of clusters to classes.

    Examples
    --------
    >>> matched_accuracy_score(["a", "a", "b", "b"], [1, 1, 1, 0])
    0.75
    """
    return matched_accuracy(contingency_of(labels_true, labels_pred, sample_weight))


def matched_accuracy(table: Contingency) -> float:
    n_rows = table.counts.sum().item()
    return min(_heaviest_matching(table.rows, table.columns, table.counts) / n_rows, 1.0) if n_rows else 1.0


def _heaviest_matching(rows: Array, columns: Array, weights: Array) -> float:
    """Return the weight of a maximum-weight bipartite matching (Kao, Lam, Sung and Ting, 2001).

    The heaviest cells are removed in layers, each an unweighted matching. That is fast on huge, sparse tables
    of small counts, where weighted solvers take quadratic time. SciPy's solver takes a small remainder.
    """
    from scipy.optimize import linear_sum_assignment

    matched = 0.0
    while len(weights):
        row_names, rows = np.unique(rows, return_inverse=True)
        column_names, columns = np.unique(columns, return_inverse=True)
        shape = len(row_names), len(column_names)
        if shape[0] * shape[1] <= 2**22:
            dense = np.zeros(shape)
            dense[rows, columns] = weights
            return matched + float(dense[linear_sum_assignment(dense, maximize=True)].sum())
        dominant = _dominant_cells(rows, columns, weights, shape)
        if len(dominant) > min(shape) // 64:
            matched += float(weights[dominant].sum())
            kept = ~np.isin(rows, rows[dominant]) & ~np.isin(columns, columns[dominant])
        else:
            top = weights == weights.max()
            in_rows, in_columns = _minimum_vertex_cover(rows[top], columns[top], shape)
            step = (weights.max() - weights[~top].max(initial=0)).item()
            matched += step * int(in_rows.sum() + in_columns.sum())
            weights = weights - step * in_rows[rows] - step * in_columns[columns]
            kept = weights > 0
        rows, columns, weights = rows[kept], columns[kept], weights[kept]
    return matched


def _dominant_cells(rows: Array, columns: Array, weights: Array, shape: tuple[int, int]) -> Array:
    """Return the cells that outweigh the next best of their row and column together, so must be matched."""
    order = np.argsort(-weights, kind="stable")
    leads, rivals = np.ones(len(weights), bool), np.zeros_like(weights)
    for lines, count in zip((rows, columns), shape, strict=True):
        first = np.zeros(len(weights), bool)
        first[order[np.unique(lines[order], return_index=True)[1]]] = True
        second = np.zeros(count, weights.dtype)
        np.maximum.at(second, lines[~first], weights[~first])
        leads, rivals = leads & first, rivals + second[lines]
    return np.flatnonzero(leads & (weights >= rivals))


def _minimum_vertex_cover(rows: Array, columns: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """Return masks of the fewest rows and columns that cover every cell, by König's theorem."""
    from scipy.sparse import csgraph, csr_array

    n_rows, start, ends = shape[0], sum(shape), (rows.astype(np.int32), columns.astype(np.int32))
    cells = csr_array((np.ones(len(rows), bool), ends), shape=shape)
    partner = csgraph.maximum_bipartite_matching(cells, perm_type="column")
    free, taken = np.flatnonzero(partner < 0), np.flatnonzero(partner >= 0)
    # Alternating paths start at the unmatched rows, go to a column by any cell, and return by a matched one.
    tails = np.concatenate([np.full(len(free), start), rows, n_rows + partner[taken]]).astype(np.int32)
    heads = np.concatenate([free, n_rows + columns, taken]).astype(np.int32)
    walks = csr_array((np.ones(len(tails)), (tails, heads)), shape=(start + 1, start + 1))
    reached = np.zeros(start + 1, bool)
    reached[csgraph.breadth_first_order(walks, start, return_predecessors=False)] = True
    return ~reached[:n_rows], reached[n_rows:start]
