"""k-means, from scikit-learn."""

from sklearn.cluster import KMeans

from ..borrowed import Borrowed
from ..brief import Brief
from ..method import Method

_STARTS = 3  # one start often puts two centres in one group
_GROWTH = 0.15  # a fit's cost grows with the count, so the steps lengthen


def _with_count(brief: Brief, count: int) -> Borrowed:
    return Borrowed(
        KMeans(count, n_init=_STARTS), "n_clusters", f"KMeans(n_clusters={count})", axes=brief.axes()
    )


def _propose(brief: Brief) -> list[Borrowed]:
    return [_with_count(brief, count) for count in brief.counts_growing_by(_GROWTH)]


METHOD = Method("k-means", 30, "rows", _propose, takes_count=True, with_count=_with_count)
