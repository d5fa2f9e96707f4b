"""Purity and B-cubed, which ask of each row how much of its cluster is in its class."""

from typing import Any

import numpy as np

from .._base.types import Vector
from .contingency import Contingency, contingency_of


def purity_score(labels_true: Vector, labels_pred: Vector, *, sample_weight: Any = None) -> float:
    """Return the share of the rows that are in their cluster's commonest class.

    Splitting a cluster never lowers it, so compare it only between labelings with as many clusters.

    Examples
    --------
    >>> purity_score(["a", "a", "b", "b"], [1, 1, 1, 0])
    0.75
    """
    return purity(contingency_of(labels_true, labels_pred, sample_weight))


def bcubed_score(labels_true: Vector, labels_pred: Vector, *, sample_weight: Any = None) -> float:
    """Return the harmonic mean of B-cubed precision and recall, each a mean over the rows.

    A row's precision is the share of its cluster that is in its class, and its recall the share of its class
    that is in its cluster.

    References
    ----------
    Bagga and Baldwin (1998). Entity-based cross-document coreferencing using the vector space model. COLING.

    Examples
    --------
    >>> round(bcubed_score(["a", "a", "b", "b"], [1, 1, 1, 0]), 3)
    0.706
    """
    return bcubed(contingency_of(labels_true, labels_pred, sample_weight))


def purity(table: Contingency) -> float:
    if not len(table.counts):
        return 1.0
    commonest = np.zeros(table.shape[1], table.counts.dtype)
    np.maximum.at(commonest, table.columns, table.counts)
    return min(float(commonest.sum() / table.counts.sum()), 1.0)


def bcubed(table: Contingency) -> float:
    if not len(table.counts):
        return 1.0
    precision = np.average(table.counts / table.column_totals[table.columns], weights=table.counts)
    recall = np.average(table.counts / table.row_totals[table.rows], weights=table.counts)
    return min(float(2 * precision * recall / (precision + recall)), 1.0)
