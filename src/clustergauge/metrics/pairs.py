"""Label scores that count pairs of rows. Their products can pass 2⁶³, so they use Python's integers."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Vector
from .contingency import Contingency, contingency_of


class _Pairs(NamedTuple):
    """Counts of ordered pairs of rows, by whether the truth and the prediction put them together."""

    neither: float
    predicted_only: float
    true_only: float
    both: float


def _pairs(table: Contingency) -> _Pairs:
    n_rows, is_whole = table.counts.sum().item(), table.counts.dtype.kind != "f"

    def together(sizes: Array) -> Any:
        if not is_whole:  # fsum ignores the order of its terms, so equal labelings score exactly 1.
            return math.fsum(sizes * sizes) - n_rows
        sizes = sizes if n_rows < 2**31 else sizes.astype(object)
        return int((sizes * sizes).sum()) - n_rows

    both, true, predicted = together(table.counts), together(table.row_totals), together(table.column_totals)
    return _Pairs(n_rows * (n_rows - 1) - true - predicted + both, predicted - both, true - both, both)


def rand(table: Contingency) -> float:
    pairs = _pairs(table)
    return (pairs.neither + pairs.both) / sum(pairs) if sum(pairs) else 1.0


def adjusted_rand(table: Contingency) -> float:
    neither, predicted_only, true_only, both = _pairs(table)
    if predicted_only == true_only == 0:
        return 1.0
    true, predicted = both + true_only, both + predicted_only
    denominator = true * (true_only + neither) + predicted * (predicted_only + neither)
    return 2 * (both * neither - true_only * predicted_only) / denominator


def fowlkes_mallows(table: Contingency) -> float:
    _, predicted_only, true_only, both = _pairs(table)
    return math.sqrt(both * both / ((both + predicted_only) * (both + true_only))) if both > 0 else 0.0


def pair_confusion_matrix(labels_true: Vector, labels_pred: Vector, *, sample_weight: Any = None) -> Array:
    """Count ordered pairs of rows: apart or together in the truth (down) and the prediction (across).

    Examples
    --------
    >>> pair_confusion_matrix([0, 0, 1, 1], [0, 0, 1, 2])
    array([[8, 0],
           [2, 2]])
    """
    pairs = _pairs(contingency_of(labels_true, labels_pred, sample_weight))
    return np.array(pairs, None if max(pairs) < 2**63 else object).reshape(2, 2)


def rand_score(labels_true: Vector, labels_pred: Vector, *, sample_weight: Any = None) -> float:
    """Return the share of pairs of rows on which two labelings agree (Rand, 1971), from 0 to 1.

    Examples
    --------
    >>> rand_score([0, 0, 1, 1], [0, 0, 0, 1])
    0.5
    """
    return rand(contingency_of(labels_true, labels_pred, sample_weight))


def adjusted_rand_score(labels_true: Vector, labels_pred: Vector, *, sample_weight: Any = None) -> float:
    """Return the Rand index, rescaled so that chance gives 0 and a match 1 (Hubert and Arabie, 1985).

    Examples
    --------
    >>> adjusted_rand_score(["a", "a", "b", "b"], [7, 7, 3, 3])
    1.0
    """
    return adjusted_rand(contingency_of(labels_true, labels_pred, sample_weight))


def fowlkes_mallows_score(labels_true: Vector, labels_pred: Vector, *, sample_weight: Any = None) -> float:
    """Return the geometric mean of pairwise precision and recall (Fowlkes and Mallows, 1983), from 0 to 1.

    Examples
    --------
    >>> round(fowlkes_mallows_score([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.707
    """
    return fowlkes_mallows(contingency_of(labels_true, labels_pred, sample_weight))
