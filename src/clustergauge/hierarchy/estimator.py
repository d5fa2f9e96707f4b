"""The hierarchy's majority cut as a scikit-learn estimator."""

from typing import Any

import numpy as np

from .._base.types import Metric
from ..cluster.base_estimator import Estimator
from ..compute import blocks
from ..data.containers import distance_matrices
from ..geometry.space import Space
from ..neighbors.given import given_matrix, graph_among
from . import clusterer


class LeidenConsensus(Estimator):
    """The clusters on which Leiden's resolutions mostly agree. Use it to reproduce a winner of `search`.

    It needs no resolution and no count. Large and small clusters can stand together, and rows that belong to
    none are noise.

    Parameters
    ----------
    min_cluster_size : int
        A cluster with fewer rows becomes noise. At least three distinct rows are needed in any case.
    metric : str or callable
        Any distance that the silhouette takes.
    random_state : int, optional
        The seed. None means 0.
    n_jobs : int, optional
        Threads to use; by default, all that the process is allowed.

    Attributes
    ----------
    labels_ : ndarray
        Each row's cluster, numbered from the one with most distinct rows. Noise is -1.
    n_features_in_, feature_names_in_
        The number of columns seen by ``fit``, and their names if they had any.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(2000, n_features=20, centers=50, random_state=0)
    >>> int(LeidenConsensus().fit_predict(X).max()) + 1
    50
    """

    def __init__(
        self,
        *,
        min_cluster_size: int = 1,
        metric: Metric = "euclidean",
        random_state: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None, neighbors: Any = None) -> "LeidenConsensus":
        """Cluster the rows of ``X``; ``y`` is ignored. ``neighbors`` is a sparse graph of distances."""
        X, given = self._validated(X), None
        with blocks.threads(self.n_jobs):
            space = Space.of(X, self.metric)
            if space.matrix is not None:
                distance_matrices.check_full_distances(space.matrix)
            if neighbors is not None:
                given = graph_among(given_matrix(neighbors, X, space.n_rows), np.arange(space.n_rows), space)
            method = clusterer.LeidenConsensus(self.min_cluster_size, self.random_state, given=given)
            self.labels_ = method.prepared(space, 0).fit(space).labels
        return self
