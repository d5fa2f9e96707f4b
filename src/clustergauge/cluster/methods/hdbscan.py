"""HDBSCAN, from scikit-learn."""

import math
from collections.abc import Iterator
from dataclasses import replace

from sklearn.base import clone
from sklearn.cluster import HDBSCAN

from ...geometry.axes import MOST_AXES
from ..borrowed import MOST_PAIRED_ROWS, Borrowed
from ..brief import Brief
from ..clusterer import Clusterer
from ..method import Method

_MOST_ROWS = 25_000  # The time grows with the square of the rows.
_SIZES = (5, 15, 50)  # These values of min_cluster_size start at the default, and about triple each time.
_LARGE_CLUSTERS = 40  # One more size grows with the rows: that of this many equal clusters.
_MOST_NEIGHBOURS = 10  # A higher min_samples would turn the edges of clusters into noise.
_FEWEST_CLUSTERS = 3  # The rows must have room for this many clusters, or HDBSCAN finds one or none.


class _Hdbscan(Borrowed):
    def scaled_up(self, brief: Brief) -> Iterator[Clusterer]:
        if brief.space.n_rows <= (MOST_PAIRED_ROWS if brief.space.kind.is_mixed else _MOST_ROWS):
            growth, sizes = brief.space.n_rows / brief.sample.n_rows, ("min_cluster_size", "min_samples")
            larger = {name: round(self.setting(name) * growth) for name in sizes}
            yield replace(self, estimator=clone(self.estimator).set_params(**larger))


def _propose(brief: Brief) -> Iterator[Borrowed]:
    n_rows, axes = brief.sample.n_rows, brief.axes(MOST_AXES)
    least = math.ceil(brief.limits.min_cluster_size / (brief.space.n_rows / n_rows))
    for size in sorted({max(size, least) for size in (*_SIZES, n_rows // _LARGE_CLUSTERS)}):
        if min(_SIZES) <= size < n_rows / _FEWEST_CLUSTERS:
            yield _Hdbscan(HDBSCAN(size, min_samples=min(size, _MOST_NEIGHBOURS), copy=True), axes=axes)


METHOD = Method("HDBSCAN", 20, "distances", _propose, needs_valleys=True)
