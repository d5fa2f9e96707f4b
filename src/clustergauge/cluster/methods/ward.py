"""Ward's linkage. It is reported as scikit-learn's estimator, which gives the same clusters."""

from scipy.cluster import hierarchy
from sklearn.cluster import AgglomerativeClustering

from ...geometry.space import Space
from ..borrowed import Borrowed
from ..brief import Brief
from ..clusterer import Fit
from ..method import Method, over_counts
from ..ward import cut, ward

_MOST_ROWS = 25_000  # The time grows with the square of the rows, and so does the memory of the printed call.
_MOST_PAIRED = 3000  # SciPy breaks ties as the printed call does, and needs only 70 MB for this many rows.
_GROWTH = 0.017  # One tree gives every count cheaply, so none under 118 is skipped.


class _Ward(Borrowed):
    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        count, is_small = self.estimator.n_clusters, space.n_rows <= _MOST_PAIRED
        linkage = hierarchy.ward if is_small else ward
        tree = space.keep(("ward", self.axes), lambda: linkage(self.rows_in(space)))
        return Fit(hierarchy.fcluster(tree, count, "maxclust") - 1 if is_small else cut(tree, count))


def _with_count(brief: Brief, count: int) -> Borrowed:
    return _Ward(
        AgglomerativeClustering(count),
        f"AgglomerativeClustering({count})",
        brief.axes(),
        most_rows=_MOST_ROWS,
    )


METHOD = Method("Ward", 40, "dense rows", over_counts(_with_count, _GROWTH), _with_count)
