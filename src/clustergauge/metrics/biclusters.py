"""scikit-learn's score of biclusters, so that this package can replace its module."""

from collections.abc import Callable
from typing import Any

import sklearn.metrics

from ..data.containers.tensors import without_tensors


def consensus_score(
    a: tuple[Any, Any], b: tuple[Any, Any], *, similarity: str | Callable[..., float] = "jaccard"
) -> float:
    """Return how alike two sets of biclusters are, from 0 to 1, as scikit-learn computes it.

    Each set is a pair of masks, of rows and of columns, with a line for each bicluster.

    Examples
    --------
    >>> rows, columns = [[True, False], [False, True]], [[True, False], [False, True]]
    >>> consensus_score((rows, columns), (rows[::-1], columns[::-1]))
    1.0
    """
    first, second = (tuple(map(without_tensors, masks)) for masks in (a, b))
    return float(sklearn.metrics.consensus_score(first, second, similarity=similarity))
