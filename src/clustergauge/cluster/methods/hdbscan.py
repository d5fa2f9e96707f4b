"""HDBSCAN, from scikit-learn."""

import math

from sklearn.cluster import HDBSCAN

from ...geometry.axes import MOST_AXES
from ..borrowed import Borrowed
from ..brief import Brief
from ..method import Method

_SIZES = (5, 15, 50)  # from its default, about threefold each time
_LARGE_CLUSTERS = 40  # and a size that grows with the rows: that of so many equal clusters
_MOST_NEIGHBOURS = 10  # more would turn the edges of clusters into noise
_ROOM = 3  # the rows must hold this many clusters of the size, or it finds one or none


def _propose(brief: Brief) -> list[Borrowed]:
    n_rows, least = brief.sample.n_rows, math.ceil(brief.limits.min_cluster_size / brief.weight)
    sizes = {max(size, least) for size in (*_SIZES, n_rows // _LARGE_CLUSTERS)}
    return [
        Borrowed(
            HDBSCAN(min_cluster_size=size, min_samples=min(size, _MOST_NEIGHBOURS), copy=True),
            "min_cluster_size",
            axes=brief.axes(MOST_AXES),
        )
        for size in sorted(sizes)
        if min(_SIZES) <= size < n_rows / _ROOM
    ]


METHOD = Method("HDBSCAN", 20, "distances", _propose, needs_valleys=True)
