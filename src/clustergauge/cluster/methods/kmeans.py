"""k-means, from scikit-learn."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone
from sklearn.cluster import KMeans

from ...geometry.space import Space
from ..borrowed import Borrowed
from ..brief import Brief
from ..clusterer import Fit
from ..method import Method

_STARTS = 3  # one start often puts two centres in one group
_GROWTH = 0.15  # a fit's cost grows with the count, so the steps lengthen
_MOST_EMPTY = 2**14  # columns; k-means holds its centres densely, and a hashed matrix has a million


class _KMeans(Borrowed):
    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        used = np.unique(space.data.indices) if space.is_sparse else range(space.n_columns)
        if not 0 < len(used) < space.n_columns - _MOST_EMPTY:
            return super().fit(space, weight)
        narrow = replace(Space.euclidean(self.rows_in(space)[:, used]), weights=space.weights)
        # Its tolerance is a share of the columns' mean variance, so this one stops where the named call does.
        estimator = clone(self.estimator).set_params(tol=self.estimator.tol * len(used) / space.n_columns)
        return replace(Borrowed(estimator).fit(narrow), model=None)


def _with_count(brief: Brief, count: int) -> Borrowed:
    return _KMeans(
        KMeans(count, n_init=_STARTS), "n_clusters", f"KMeans(n_clusters={count})", axes=brief.axes()
    )


def _propose(brief: Brief) -> list[Borrowed]:
    return [_with_count(brief, count) for count in brief.counts_growing_by(_GROWTH)]


METHOD = Method("k-means", 30, "rows", _propose, takes_count=True, with_count=_with_count)
