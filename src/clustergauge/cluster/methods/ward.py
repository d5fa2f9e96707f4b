"""Ward's linkage. It is reported as scikit-learn's estimator, which gives the same clusters."""

from sklearn.cluster import AgglomerativeClustering

from ...geometry.space import Space
from ..borrowed import Borrowed
from ..brief import Brief
from ..clusterer import Fit
from ..method import Method, over_counts
from ..ward import cut, ward

_MOST_ROWS = 25_000  # The time grows with the square of the rows, and so does the memory of the printed call.
_GROWTH = 0.017  # One tree gives every count cheaply, so none under 118 is skipped.


class _Ward(Borrowed):
    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        tree = space.keep(("ward", self.axes), lambda: ward(self.rows_in(space)))
        return Fit(cut(tree, self.estimator.n_clusters))


def _with_count(brief: Brief, count: int) -> Borrowed:
    return _Ward(
        AgglomerativeClustering(count),
        f"AgglomerativeClustering({count})",
        brief.axes(),
        most_rows=_MOST_ROWS,
    )


METHOD = Method("Ward", 40, "dense rows", over_counts(_with_count, _GROWTH), _with_count)
