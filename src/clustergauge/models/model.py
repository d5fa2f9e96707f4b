"""Inspect, copy and name a user's estimator, which may be a pipeline, a fitted search or frozen."""

import copy
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._base.errors import InputError, as_input_error

_UNREPORTED = {"n_jobs", "copy"}  # These parameters change no label.
_GRAPH_METHODS = ("kneighbors_graph", "radius_neighbors_graph")


@dataclass(frozen=True)
class UserModel:
    """An estimator, split into the transformers that make its space and the last step, which clusters."""

    whole: Any
    transformers: tuple[Any, ...]
    last: Any

    @classmethod
    def of(cls, estimator: Any) -> "UserModel":
        from sklearn.pipeline import make_pipeline

        whole = unwrapped(estimator)
        *transformers, last = list(_steps(whole)) or [whole]
        makes_graph = any(hasattr(step, name) for step in transformers[-1:] for name in _GRAPH_METHODS)
        reads_graph = makes_graph and getattr(last, "metric", None) == "precomputed"
        # A neighbour graph or a kernel belongs to the last step, because it is no space to measure in.
        if transformers and (reads_graph or takes_similarities(last)):
            last = make_pipeline(transformers.pop(), last)
        return cls(whole, tuple(transformers), last)

    def in_one_piece(self) -> "UserModel":
        """Return the model with its whole pipeline as the last step, so that it is scored on its input."""
        return UserModel(self.whole, (), self.whole) if self.transformers else self


def is_model(value: Any) -> bool:
    """Return whether ``value`` is an estimator rather than labels. A wrapper may have only ``fit``."""
    methods = (getattr(value, name, None) for name in ("fit_predict", "fit"))
    return not isinstance(value, type) and any(map(callable, methods))


def unwrapped(estimator: Any) -> Any:
    """Return the model inside a fitted search or a ``FrozenEstimator``, or else the estimator itself."""
    from sklearn.frozen import FrozenEstimator
    from sklearn.pipeline import Pipeline

    if isinstance(estimator, FrozenEstimator):
        return unwrapped(estimator.estimator)
    if hasattr(estimator, "best_estimator_"):
        return unwrapped(estimator.best_estimator_)
    if all(hasattr(estimator, name) for name in ("estimator", "cv", "refit")):
        raise InputError(
            f"This {type(estimator).__name__} has no best model yet. Fit it first, with refit=True, or give "
            "its estimator and grid to search()."
        )
    if isinstance(estimator, Pipeline) and estimator.steps:
        name, last = estimator.steps[-1]
        estimator = copy.copy(estimator)
        estimator.steps = [*estimator.steps[:-1], (name, unwrapped(last))]
    return estimator


def final_step(estimator: Any) -> Any:
    return [estimator, *_steps(estimator)][-1]


def title_of(estimator: Any) -> str:
    """Return the class name of the estimator, or of a pipeline's last step."""
    return type(final_step(estimator)).__name__


def _steps(estimator: Any) -> Iterator[Any]:
    from sklearn.pipeline import Pipeline

    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _steps(step)
    elif not (estimator is None or isinstance(estimator, str)):  # None and "passthrough" are empty steps.
        yield estimator


def takes_similarities(estimator: Any) -> bool:
    return any(str(getattr(estimator, name, "")).startswith("precomputed") for name in ("affinity", "kernel"))


def seeded(estimator: Any, seed: int) -> Any:
    """Return an unfitted copy that gives the same labels every time, on one thread."""
    from sklearn.base import clone

    with as_input_error():
        fresh = clone(estimator, safe=False)
        settings = fresh.get_params() if hasattr(fresh, "get_params") else {}
    changes = {name: seed for name in settings if name.endswith("random_state") and settings[name] is None}
    changes |= {name: 1 for name in settings if name.endswith("n_jobs") and settings[name] not in (None, 1)}
    return fresh.set_params(**changes) if changes else fresh


def parameters_of(estimator: Any) -> dict[str, Any]:
    """Return the number of clusters, and the parameters that differ from their defaults."""
    if not hasattr(estimator, "get_params"):
        return {}
    defaults = inspect.signature(type(estimator)).parameters
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if name not in _UNREPORTED
        and (name.startswith("n_c") or repr(value) != repr(getattr(defaults.get(name), "default", None)))
    }


def call_text(title: str, parameters: dict[str, Any]) -> str:
    """Return a constructor call on one line, such as ``KMeans(n_clusters=3)``."""
    arguments = ", ".join(f"{name}={value!r}" for name, value in parameters.items())
    return f"{title}({' '.join(arguments.split())})"
