"""Label scores from information theory, in nats.

All are built from three sums, I(A, B), H(A|B) and H(B|A), so a perfect match gives exactly 1,
independence gives exactly 0, and no score is a small difference of two large entropies.
"""

import math
from numbers import Real
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from .._base.errors import OptionError, check_choice
from .._base.types import Vector
from ..data.labels.codes import encode
from .chance import expected_conditional_entropy
from .contingency import Contingency, contingency_of

Average = Literal["min", "geometric", "arithmetic", "max"]


class _Information(NamedTuple):
    shared: float  # I(true, predicted)
    true_only: float  # H(true | predicted)
    predicted_only: float  # H(predicted | true)


def _information(table: Contingency) -> _Information:
    counts = table.counts.astype(np.float64)
    n_rows = counts.sum()
    if not n_rows:
        return _Information(0.0, 0.0, 0.0)
    true = table.row_totals.astype(np.float64)[table.rows]
    predicted = table.column_totals.astype(np.float64)[table.columns]
    ratios = counts * n_rows / (true * predicted), predicted / counts, true / counts
    return _Information(*(max(float((counts * np.log(ratio)).sum() / n_rows), 0.0) for ratio in ratios))


def _excess(lower: float, spread: float, method: Average) -> float:
    """Return average(lower, lower + spread) − lower for two entropies, without cancellation."""
    if method == "geometric":
        return spread * lower / (math.sqrt(lower * (lower + spread)) + lower) if lower else 0.0
    return {"min": 0.0, "arithmetic": spread / 2, "max": spread}[method]


def mutual_info(table: Contingency) -> float:
    return _information(table).shared


def normalized_mutual_info(table: Contingency, average_method: Average = "arithmetic") -> float:
    if max(table.shape) <= 1:
        return 1.0
    shared, *own = _information(table)
    lower = shared + min(own)
    return shared / (lower + _excess(lower, max(own) - min(own), average_method)) if shared else 0.0


def adjusted_mutual_info(table: Contingency, average_method: Average = "arithmetic") -> float:
    if min(table.shape) <= 1:
        return float(max(table.shape) <= 1)
    shared, true_only, predicted_only = _information(table)
    if true_only > predicted_only:
        table, true_only, predicted_only = table.transposed(), predicted_only, true_only
    totals = [table.row_totals, table.column_totals]
    if table.counts.dtype.kind == "f":  # Chance permutes whole rows, so round the weights but keep their sum.
        totals = [np.diff(np.round(np.cumsum(np.sort(each))), prepend=0) for each in totals]
    by_chance = expected_conditional_entropy(*totals)
    attainable = by_chance + _excess(shared + true_only, predicted_only - true_only, average_method)
    return (by_chance - true_only) / attainable if attainable else 1.0


def homogeneity(table: Contingency) -> float:
    shared, true_only, _ = _information(table)
    return shared / (shared + true_only) if true_only else 1.0


def completeness(table: Contingency) -> float:
    return homogeneity(table.transposed())


def v_measure(table: Contingency, beta: float = 1.0) -> float:
    if not isinstance(beta, Real) or not 0 <= beta < math.inf:
        raise OptionError(f"beta must be a number from 0 up, not {beta!r}.")
    h, c = homogeneity(table), completeness(table)
    return float((1 + beta) * h * c / (beta * h + c)) if h and c else 0.0


def variation(table: Contingency) -> float:
    return sum(_information(table)[1:])


def mutual_info_score(
    labels_true: Vector, labels_pred: Vector, *, contingency: Any = None, sample_weight: Any = None
) -> float:
    """Return the mutual information of two labelings in nats. A ``contingency`` table replaces the labels.

    Examples
    --------
    >>> round(mutual_info_score([0, 0, 1, 1], [5, 5, 9, 9]), 3)
    0.693
    """
    if contingency is None:
        return mutual_info(contingency_of(labels_true, labels_pred, sample_weight))
    if sample_weight is not None:
        raise OptionError("A contingency table holds its weights already, so give no sample_weight with it.")
    return mutual_info(Contingency.of_matrix(contingency))


def normalized_mutual_info_score(
    labels_true: Vector,
    labels_pred: Vector,
    *,
    average_method: Average = "arithmetic",
    sample_weight: Any = None,
) -> float:
    """Return the mutual information over an average of the entropies (Strehl and Ghosh, 2002), from 0 to 1.

    Examples
    --------
    >>> round(normalized_mutual_info_score([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.8
    """
    check_choice("average_method", average_method, get_args(Average))
    return normalized_mutual_info(contingency_of(labels_true, labels_pred, sample_weight), average_method)


def adjusted_mutual_info_score(
    labels_true: Vector,
    labels_pred: Vector,
    *,
    average_method: Average = "arithmetic",
    sample_weight: Any = None,
) -> float:
    """Return the mutual information, rescaled so that chance gives 0 and a match 1 (Vinh et al., 2010).

    Examples
    --------
    >>> round(adjusted_mutual_info_score([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.571
    """
    check_choice("average_method", average_method, get_args(Average))
    return adjusted_mutual_info(contingency_of(labels_true, labels_pred, sample_weight), average_method)


def homogeneity_score(labels_true: Vector, labels_pred: Vector, *, sample_weight: Any = None) -> float:
    """Return how nearly each cluster holds only one class (Rosenberg and Hirschberg, 2007), from 0 to 1.

    Examples
    --------
    >>> homogeneity_score([0, 0, 1, 1], [0, 0, 1, 2])
    1.0
    """
    return homogeneity(contingency_of(labels_true, labels_pred, sample_weight))


def completeness_score(labels_true: Vector, labels_pred: Vector, *, sample_weight: Any = None) -> float:
    """Return how nearly each class lies in only one cluster (Rosenberg and Hirschberg, 2007), from 0 to 1.

    Examples
    --------
    >>> completeness_score([0, 0, 1, 2], [0, 0, 1, 1])
    1.0
    """
    return completeness(contingency_of(labels_true, labels_pred, sample_weight))


def v_measure_score(
    labels_true: Vector, labels_pred: Vector, *, beta: float = 1.0, sample_weight: Any = None
) -> float:
    """Return the harmonic mean of homogeneity and completeness, which has ``beta`` times the weight.

    Examples
    --------
    >>> round(v_measure_score([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.8
    """
    return v_measure(contingency_of(labels_true, labels_pred, sample_weight), beta)


def homogeneity_completeness_v_measure(
    labels_true: Vector, labels_pred: Vector, *, beta: float = 1.0, sample_weight: Any = None
) -> tuple[float, float, float]:
    """Return the homogeneity, completeness and V-measure, counting the labels only once.

    Examples
    --------
    >>> homogeneity_completeness_v_measure([0, 0, 1, 1], [0, 0, 0, 0])
    (0.0, 1.0, 0.0)
    """
    table = contingency_of(labels_true, labels_pred, sample_weight)
    return homogeneity(table), completeness(table), v_measure(table, beta)


def variation_of_information(labels_true: Vector, labels_pred: Vector, *, sample_weight: Any = None) -> float:
    """Return H(A) + H(B) − 2·I(A, B) in nats (Meilă, 2007), a distance between labelings. Lower is better.

    Examples
    --------
    >>> variation_of_information([0, 0, 1], [1, 1, 0])
    0.0
    """
    return variation(contingency_of(labels_true, labels_pred, sample_weight))


def expected_mutual_information(contingency: Any, n_samples: int) -> float:
    """Return the mean mutual information of random labelings with this table's totals.

    ``n_samples`` is there for scikit-learn's signature; the table's own sum is used.

    Examples
    --------
    >>> round(expected_mutual_information([[2, 0], [0, 2]], 4), 3)
    0.231
    """
    table = Contingency.of_matrix(contingency)
    shared, true_only, _ = _information(table)
    return max(shared + true_only - expected_conditional_entropy(table.row_totals, table.column_totals), 0.0)


def entropy(labels: Vector) -> float:
    """Return the entropy of one labeling in nats. As in scikit-learn, an empty labeling gives 1.

    Examples
    --------
    >>> round(entropy(["a", "b"]), 3)
    0.693
    """
    counts = encode(labels).counts
    return float((counts * np.log(counts.sum() / counts)).sum() / counts.sum()) if len(counts) else 1.0
