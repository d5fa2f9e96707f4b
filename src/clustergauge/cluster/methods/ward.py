"""Ward's linkage, from SciPy. It is reported as scikit-learn's estimator, which gives the same clusters."""

from scipy.cluster import hierarchy
from sklearn.cluster import AgglomerativeClustering

from ...geometry.space import Space
from ..borrowed import Borrowed
from ..brief import Brief
from ..clusterer import Fit
from ..method import Method, over_counts

_GROWTH = 0.017  # One tree gives every count cheaply, so none under 118 is skipped.


class _Ward(Borrowed):
    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        tree = space.keep(("ward", self.axes), lambda: hierarchy.ward(self.rows_in(space)))
        return Fit(hierarchy.fcluster(tree, self.estimator.n_clusters, "maxclust") - 1)


def _with_count(brief: Brief, count: int) -> Borrowed:
    return _Ward(AgglomerativeClustering(count), f"AgglomerativeClustering({count})", brief.axes())


METHOD = Method("Ward", 40, "dense rows", over_counts(_with_count, _GROWTH), _with_count)
