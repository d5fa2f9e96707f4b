"""A model taken apart into the transformers that make its space and the step that clusters there."""

import copy
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._base.errors import InputError, as_input_error

_UNNAMED = {"n_jobs", "copy"}  # they change no label


@dataclass(frozen=True)
class UserModel:
    whole: Any
    transformers: tuple[Any, ...]
    last: Any

    @classmethod
    def of(cls, estimator: Any) -> "UserModel":
        from sklearn.pipeline import make_pipeline

        whole = unwrapped(estimator)
        *transformers, last = list(_steps(whole)) or [whole]
        # A neighbour graph or a kernel is the last step's working, not a space to measure in.
        if transformers and (takes_similarities(last) or _makes_graph_for(transformers[-1], last)):
            last = make_pipeline(transformers.pop(), last)
        return cls(whole, tuple(transformers), last)

    def in_one_piece(self) -> "UserModel":
        return UserModel(self.whole, (), self.whole) if self.transformers else self


def is_model(value: Any) -> bool:
    """As opposed to labels. A wrapper has ``fit`` alone."""
    return not isinstance(value, type) and any(
        callable(getattr(value, name, None)) for name in ("fit_predict", "fit")
    )


def unwrapped(estimator: Any) -> Any:
    """The model that a fitted search or a ``FrozenEstimator`` stands for."""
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
    return type(final_step(estimator)).__name__


def _steps(estimator: Any) -> Iterator[Any]:
    from sklearn.pipeline import Pipeline

    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _steps(step)
    elif not (estimator is None or isinstance(estimator, str)):  # or else "passthrough"
        yield estimator


def takes_similarities(estimator: Any) -> bool:
    return any(str(getattr(estimator, name, "")).startswith("precomputed") for name in ("affinity", "kernel"))


def _makes_graph_for(transformer: Any, last: Any) -> bool:
    is_graph = hasattr(transformer, "kneighbors_graph") or hasattr(transformer, "radius_neighbors_graph")
    return is_graph and getattr(last, "metric", None) == "precomputed"


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy that gives the same labels every time, on one thread."""
    from sklearn.base import clone

    with as_input_error():
        fresh = clone(estimator, safe=False)
        settings = fresh.get_params() if hasattr(fresh, "get_params") else {}
    changes: dict[str, Any] = {
        name: seed for name in settings if name.endswith("random_state") and settings[name] is None
    }
    changes |= {name: 1 for name in settings if name.endswith("n_jobs") and settings[name] not in (None, 1)}
    return fresh.set_params(**changes) if changes else fresh


def parameters_of(estimator: Any) -> dict[str, Any]:
    """The number of clusters, and the parameters that differ from their defaults."""
    if not hasattr(estimator, "get_params"):
        return {}
    defaults = inspect.signature(type(estimator)).parameters
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if name not in _UNNAMED
        and (name.startswith("n_c") or repr(value) != repr(getattr(defaults.get(name), "default", None)))
    }


def call_text(title: str, parameters: dict[str, Any]) -> str:
    arguments = ", ".join(f"{name}={value!r}" for name, value in parameters.items())
    return f"{title}({' '.join(arguments.split())})"
