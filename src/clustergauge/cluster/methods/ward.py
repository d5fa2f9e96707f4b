"""Ward's merging, from SciPy. It is reported as scikit-learn's estimator, which gives the same clusters."""

from scipy.cluster import hierarchy
from sklearn.cluster import AgglomerativeClustering

from ...geometry.space import Space
from ..borrowed import Borrowed
from ..brief import Brief
from ..clusterer import Fit
from ..method import Method

_GROWTH = 0.017  # one tree gives every count, so none under 118 is stepped over


class _Ward(Borrowed):
    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        tree = space.keep(("ward", self.axes), lambda: hierarchy.ward(self.rows_in(space)))
        return Fit(hierarchy.fcluster(tree, self.estimator.n_clusters, "maxclust") - 1)


def _with_count(brief: Brief, count: int) -> Borrowed:
    shown_as = f"AgglomerativeClustering({count})"
    return _Ward(AgglomerativeClustering(count), "n_clusters", shown_as, axes=brief.axes())


def _propose(brief: Brief) -> list[Borrowed]:
    return [_with_count(brief, count) for count in brief.counts_growing_by(_GROWTH)]


METHOD = Method("Ward", 40, "dense rows", _propose, takes_count=True, with_count=_with_count)
