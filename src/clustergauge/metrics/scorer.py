"""Scores as objectives for scikit-learn's searches and for Optuna."""

import copy
import inspect
import math
from dataclasses import dataclass
from typing import Any

from .._base.alerts import warn
from .._base.errors import InputError, Undefined, as_input_error, check_choice
from ..data.containers.tensors import without_tensors
from ..geometry.distances.table import canonical, name_of_metric
from ..models.fitted import is_fitted, own_labels
from ..models.metric import MetricSpec, metric_spec_of, warn_of_similarities
from ..models.model import UserModel, takes_similarities
from .inputs import space_for_scores
from .registry import SCORES, ScoreInfo


def cluster_scorer(score: str = "disco", **options: Any) -> "_Scorer":
    """Make a ``scorer(estimator, X, y=None)`` for which higher is always better.

    The scorer uses the estimator's own metric, and scores a pipeline on the input of its last step. Labels
    come from ``predict``. An estimator without one, such as DBSCAN, gives its ``labels_`` if it was fitted
    to ``X``, and otherwise clusters ``X`` again. An undefined score is NaN, which ``GridSearchCV`` ranks
    last and Optuna skips.

    Parameters
    ----------
    score : str
        A score's name, as in ``Evaluation.scores``. The default judges noise, so it suits DBSCAN.
        Scores against true labels take them from ``y``.
    **options
        Passed to the score's function, such as ``noise``, or a ``metric`` in place of the estimator's.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from clustergauge import DBSCAN, datasets
    >>> X, _ = datasets.make_lanes(900, rng=0)
    >>> grid, all_rows = {"eps": [0.3, 2, 15]}, [(list(range(900)), list(range(900)))]
    >>> search = GridSearchCV(DBSCAN(min_samples=30), grid, scoring=cluster_scorer(), cv=all_rows)
    >>> search.fit(X).best_params_
    {'eps': 2}
    """
    check_choice("score", score, SCORES)
    return _Scorer(score, options)


@dataclass(frozen=True)
class _Scorer:
    """The result of `cluster_scorer`. Users pickle it, so its name, module and fields must not change."""

    score: str
    options: dict[str, Any]

    def _accept_sample_weight(self) -> bool:
        """Tell scikit-learn's searches whether to pass a fit's sample weights on to this scorer."""
        return "sample_weight" in inspect.signature(SCORES[self.score].public.load()).parameters

    def get_metadata_routing(self) -> Any:
        """Request the sample weights, if the score takes them, under ``enable_metadata_routing``."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._accept_sample_weight())
        return request

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        if sample_weight is not None:
            return _Scorer(self.score, self.options | {"sample_weight": sample_weight})(estimator, X, y)
        info, model = SCORES[self.score], UserModel.of(estimator)
        if info.needs == "truth" and y is None:
            raise InputError(f"The score {self.score!r} needs the true labels; pass them as y.")
        if info.needs not in ("truth", "graph") and "metric" not in self.options:
            warn_of_similarities(model.last)
        with as_input_error():
            X = without_tensors(X)  # Few estimators can read an array on a GPU.
            for transformer in model.transformers:
                X = transformer.transform(X)
            labels = _labels(model.last, X)
        try:
            if info.needs == "truth":
                value = info.public(y, labels, **self.options)
            else:
                value = self._measured(info, model.last, X, labels)
        except Undefined:
            return math.nan
        return value if info.direction == "higher" else -value

    def _measured(self, info: ScoreInfo, clusterer: Any, X: Any, labels: Any) -> float:
        options = dict(self.options)
        if info.needs == "graph" and takes_similarities(clusterer) and "metric" not in options:
            return info.public(X, labels, **options)
        if "metric" in options:
            spec = MetricSpec(*canonical(options.pop("metric"), {}))
        else:
            spec = metric_spec_of(clusterer) or MetricSpec("euclidean", {})
        if info.needs != "centroids":
            return info.public(X, labels, **{"metric": spec.metric, **spec.options, **self.options})
        if not spec.is_euclidean:
            space = space_for_scores(X, *spec)
            if not space.kind.has_centroids:
                warn(
                    f"{info.title} measures from centroids, and {name_of_metric(spec.metric)} distance has "
                    "none, so it is NaN. Choose another score, or give cluster_scorer metric='euclidean'."
                )
                return math.nan
            X = space.distance.embed(space.data)
        return info.public(X, labels, **options)


def _labels(clusterer: Any, X: Any) -> Any:
    from sklearn.base import clone

    if hasattr(clusterer, "predict"):
        return clusterer.predict(X)
    own = own_labels(clusterer, [X], checks_parameters=False) if is_fitted(clusterer) else None
    # X is copied because some clusterers, such as HDBSCAN, overwrite a matrix of distances.
    return own.labels if own and own.sure else clone(clusterer).fit_predict(copy.deepcopy(X))
