"""k-means, from scikit-learn."""

import math
from dataclasses import replace

import numpy as np
from sklearn.base import clone
from sklearn.cluster import KMeans

from ...geometry.space import Space
from ..borrowed import Borrowed
from ..brief import Brief
from ..clusterer import Fit
from ..method import Method, over_counts

_STARTS = 3  # A single start often puts two centres in one group.
_GROWTH = 0.15  # A fit's cost grows with the count, so the steps lengthen.
_MOST_EMPTY = 2**14  # k-means holds its centres densely, and a hashed matrix has a million empty columns.


class _KMeans(Borrowed):
    """k-means that first drops a sparse matrix's empty columns, if there are very many."""

    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        used = np.unique(space.data.indices) if space.is_sparse else range(space.n_columns)
        if not 0 < len(used) < space.n_columns - _MOST_EMPTY:
            return super().fit(space, weight)
        narrow = replace(Space.euclidean(self.rows_in(space)[:, used]), weights=space.weights)
        # tol is relative to the columns' mean variance, so it is rescaled to stop where the full fit would.
        estimator = clone(self.estimator).set_params(tol=self.estimator.tol * len(used) / space.n_columns)
        return replace(Borrowed(estimator).fit(narrow), model=None)


def k_means(count: int, axes: int | None = None) -> Borrowed:
    return _KMeans(KMeans(count, n_init=_STARTS), f"KMeans(n_clusters={count})", axes, most_rows=math.inf)


def _with_count(brief: Brief, count: int) -> Borrowed:
    return k_means(count, brief.axes())


METHOD = Method("k-means", 30, "rows", over_counts(_with_count, _GROWTH), _with_count)
