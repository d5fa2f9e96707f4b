"""DBSCAN as a scikit-learn estimator."""

from typing import Any

import numpy as np

from .._base.alerts import warn
from .._base.errors import InputError, as_input_error, check_choice, check_count
from .._base.types import Array, Metric
from ..compute import blocks
from ..data.containers import distance_matrices
from ..data.containers.tensors import without_tensors
from ..geometry.distances.table import kind_of
from ..geometry.space import Space
from .base_estimator import Estimator
from .dbscan import checked_radius, dbscan


class DBSCAN(Estimator):
    """Density-based clustering with scikit-learn's labels, in memory linear in the rows.

    Parameters
    ----------
    eps : float or str
        The greatest distance at which two rows are neighbours. Under great-circle distance it is an
        angle in radians, or a length on the Earth such as ``"25km"``, ``"500m"`` or ``"3mi"``.
    min_samples : int
        How many neighbours (or how much weight), the row itself included, make a row core.
    metric : str or callable
        Any distance that the silhouette takes. ``"precomputed"`` also takes a sparse neighbour graph.
    metric_params : dict, optional
        Options of the metric, such as ``column_weights`` for ``"gower"``.
    algorithm, leaf_size
        Accepted for compatibility. They never change the labels, and the method is chosen from the data.
    p : float, optional
        The power of the Minkowski distance.
    n_jobs : int, optional
        Threads to use; by default, all that the process is allowed.

    Attributes
    ----------
    labels_ : ndarray
        Each row's cluster, or -1 for noise.
    core_sample_indices_, components_ : ndarray
        The indices of the core rows, and a copy of those rows.
    n_features_in_, feature_names_in_
        The number of columns seen by ``fit``, and their names if they had any.

    References
    ----------
    Ester, Kriegel, Sander and Xu (1996). A density-based algorithm for discovering clusters in
    large spatial databases with noise. KDD.

    Examples
    --------
    >>> DBSCAN(eps=1.5, min_samples=2).fit_predict([[0], [1], [10], [11], [50]])
    array([ 0,  0,  1,  1, -1])
    """

    def __init__(
        self,
        eps: float | str = 0.5,
        *,
        min_samples: int = 5,
        metric: Metric = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> "DBSCAN":
        """Cluster the rows of ``X``. A row counts as ``sample_weight`` rows; ``y`` is ignored."""
        check_choice("algorithm", self.algorithm, ("auto", "ball_tree", "kd_tree", "brute"))
        check_count("leaf_size", self.leaf_size)
        radius = checked_radius(self.eps, self.min_samples, self.metric)
        if kind_of(self.metric).is_precomputed:
            distance_matrices.refuse_condensed(X)
        X = self._validated(X)
        weights = _checked_weights(sample_weight, X.shape[0])
        with blocks.threads(self.n_jobs):
            space = Space.of(X, self.metric, options=self._metric_options())
            if space.matrix is not None:
                distance_matrices.warn_unless_distances(space.matrix)
                # As in scikit-learn, a NumPy eps keeps its own precision against float32 distances.
                radius = self.eps if isinstance(self.eps, np.floating) else radius
            self.labels_, core = dbscan(space, radius, self.min_samples, weights)
        self.core_sample_indices_ = np.flatnonzero(core)
        X = space.data if space.kind.is_mixed else X
        self.components_ = X[self.core_sample_indices_] if core.any() else np.empty((0, X.shape[1]))
        return self

    def fit_predict(self, X: Any, y: object = None, sample_weight: Any = None) -> Array:
        """Cluster the rows of ``X`` and return their labels."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def _metric_options(self) -> dict[str, Any]:
        with as_input_error("metric_params must be a dict: "):
            options = dict(self.metric_params or {})
        if "p" in options and self.p is not None:
            warn("p is given twice; the one in metric_params is used.", SyntaxWarning)
        if self.metric == "minkowski":
            options.setdefault("p", self.p)
        return options


def _checked_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    with as_input_error("sample_weight must be numbers: "):
        weights = np.asarray(without_tensors(sample_weight), np.float64)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,) or not np.isfinite(weights).all():
        raise InputError(f"sample_weight must hold one finite number for each of the {n_rows:,} rows.")
    if not weights.any():
        raise InputError("Every sample weight is zero, so no row can be core. Give some row a weight.")
    return weights
