"""Leiden as a scikit-learn estimator."""

from typing import Any

from .._base.types import Metric
from ..compute import blocks
from ..data.containers import distance_matrices
from ..geometry.space import Space
from ..neighbors.graph import is_graph
from .base_estimator import Estimator
from .leiden import check_settings, leiden


class Leiden(Estimator):
    """Communities in the graph of nearest neighbours. Use it to reproduce a winner of `search`.

    Parameters
    ----------
    resolution : float
        The resolution parameter of modularity. A higher value gives more clusters.
    n_neighbors : int
        How many other rows each row is linked to.
    whiten : bool
        Whether to rescale the principal axes first, so that neighbours differ equally in every direction.
        Variation within groups, such as size or brightness, then does not hide what separates them.
    metric : str or callable
        Any distance that the silhouette takes. With "precomputed", a sparse matrix is a graph of
        distances, in which a pair that is not stored has no link.
    random_state : int, optional
        The seed. None means 0.
    n_jobs : int, optional
        Threads to use; by default, all that the process is allowed.

    Attributes
    ----------
    labels_ : ndarray
        Each row's cluster, numbered from the largest. No row is noise.
    n_features_in_, feature_names_in_
        The number of columns seen by ``fit``, and their names if they had any.

    References
    ----------
    Traag, Waltman and van Eck (2019). From Louvain to Leiden: guaranteeing well-connected
    communities. Scientific Reports 9, 5233.

    Examples
    --------
    >>> Leiden(n_neighbors=2).fit_predict([[0], [1], [2], [10], [11], [12]])
    array([0, 0, 0, 1, 1, 1])
    """

    def __init__(
        self,
        resolution: float = 1.0,
        *,
        n_neighbors: int = 15,
        whiten: bool = False,
        metric: Metric = "euclidean",
        random_state: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.resolution = resolution
        self.n_neighbors = n_neighbors
        self.whiten = whiten
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None) -> "Leiden":
        """Cluster the rows of ``X``; ``y`` is ignored."""
        check_settings(self.resolution, self.n_neighbors, self.whiten, self.random_state)
        X = self._validated(X)
        with blocks.threads(self.n_jobs):
            space = Space.of(X, self.metric)
            if space.matrix is not None and not is_graph(space):
                distance_matrices.check_full_distances(space.matrix)
            seed = self.random_state or 0
            self.labels_ = leiden(space, self.resolution, self.n_neighbors, self.whiten, seed)
        return self
