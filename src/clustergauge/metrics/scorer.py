"""Scores as objectives for scikit-learn's searches and for Optuna."""

import math
from dataclasses import dataclass
from typing import Any

from .. import metrics
from .._base.errors import Undefined, check_choice
from .registry import SCORES


def cluster_scorer(score: str = "disco", **options: Any) -> "_Scorer":
    """Make a ``scorer(estimator, X, y=None)`` for which higher is always better.

    It takes labels from ``predict`` or, for an estimator such as DBSCAN that has none, by clustering
    ``X`` afresh. A pipeline is scored in the space that its last step sees. An undefined score is
    NaN, which ``GridSearchCV`` ranks last and Optuna skips.

    Parameters
    ----------
    score : str
        A score's name, as in ``Evaluation.scores``. The default judges noise, so it suits DBSCAN.
        Scores against true labels take them from ``y``.
    **options
        Passed to the score's function, such as ``metric`` or ``noise``.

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
    score: str
    options: dict[str, Any]

    def __call__(self, estimator: Any, X: Any, y: Any = None) -> float:
        from sklearn.base import clone
        from sklearn.pipeline import Pipeline

        while isinstance(estimator, Pipeline):
            X, estimator = estimator[:-1].transform(X) if len(estimator) > 1 else X, estimator[-1]
        labels = estimator.predict(X) if hasattr(estimator, "predict") else clone(estimator).fit_predict(X)
        info = SCORES[self.score]
        if info.needs == "truth" and y is None:
            raise ValueError(f"The score {self.score!r} needs the true labels; pass them as y.")
        try:
            value = getattr(metrics, info.function)(y if info.needs == "truth" else X, labels, **self.options)
        except Undefined:
            return math.nan
        return value if info.direction == "higher" else -value
