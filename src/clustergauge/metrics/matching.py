"""Accuracy under the best one-to-one matching of clusters to classes."""

from typing import Any

import numpy as np

from .._base.types import Array, Vector
from .contingency import Contingency, contingency_of


def matched_accuracy_score(labels_true: Vector, labels_pred: Vector, *, sample_weight: Any = None) -> float:
    """The share of rows that are right when each cluster is matched to at most one class, at best.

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
    """Peel the heaviest cells off in layers (Kao, Lam, Sung and Ting, 2001).

    Each layer is an unweighted matching, so this is quick on the huge, sparse tables of small
    counts where weighted solvers take quadratic time. What is left once it is small goes to one.
    """
    from scipy.optimize import linear_sum_assignment

    matched = 0.0
    while len(weights):
        (row_names, rows), (column_names, columns) = (
            np.unique(x, return_inverse=True) for x in (rows, columns)
        )
        shape = len(row_names), len(column_names)
        if shape[0] * shape[1] <= 2**22:
            dense = np.zeros(shape)
            dense[rows, columns] = weights
            return matched + float(dense[linear_sum_assignment(dense, maximize=True)].sum())
        sure = _beats_its_rivals(rows, columns, weights, shape)
        if len(sure) > min(shape) // 64:
            matched += float(weights[sure].sum())
            kept = ~np.isin(rows, rows[sure]) & ~np.isin(columns, columns[sure])
        else:
            top = weights == weights.max()
            in_rows, in_columns = _least_cover(rows[top], columns[top], shape)
            step = (weights.max() - weights[~top].max(initial=0)).item()
            matched += step * int(in_rows.sum() + in_columns.sum())
            weights = weights - step * in_rows[rows] - step * in_columns[columns]
            kept = weights > 0
        rows, columns, weights = rows[kept], columns[kept], weights[kept]
    return matched


def _beats_its_rivals(rows: Array, columns: Array, weights: Array, shape: tuple[int, int]) -> Array:
    """Cells that outweigh the next best of their row and of their column together, and so are matched."""
    order, leads, rivals = (
        np.argsort(-weights, kind="stable"),
        np.ones(len(weights), bool),
        np.zeros_like(weights),
    )
    for lines, count in zip((rows, columns), shape, strict=True):
        first = np.zeros(len(weights), bool)
        first[order[np.unique(lines[order], return_index=True)[1]]] = True
        second = np.zeros(count, weights.dtype)
        np.maximum.at(second, lines[~first], weights[~first])
        leads, rivals = leads & first, rivals + second[lines]
    return np.flatnonzero(leads & (weights >= rivals))


def _least_cover(rows: Array, columns: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """The fewest rows and columns that touch every cell: one for each cell of a largest matching (König)."""
    from scipy.sparse import csgraph, csr_array

    n_rows, start = shape[0], sum(shape)
    cells = csr_array(
        (np.ones(len(rows), bool), (rows.astype(np.int32), columns.astype(np.int32))), shape=shape
    )
    partner = csgraph.maximum_bipartite_matching(cells, perm_type="column")
    free, taken = np.flatnonzero(partner < 0), np.flatnonzero(partner >= 0)
    # Walk from the unmatched rows, rightward along any cell and back along matched ones.
    tails = np.concatenate([np.full(len(free), start), rows, n_rows + partner[taken]]).astype(np.int32)
    heads = np.concatenate([free, n_rows + columns, taken]).astype(np.int32)
    walks = csr_array((np.ones(len(tails)), (tails, heads)), shape=(start + 1, start + 1))
    reached = np.zeros(start + 1, bool)
    reached[csgraph.breadth_first_order(walks, start, return_predecessors=False)] = True
    return ~reached[:n_rows], reached[n_rows:start]
