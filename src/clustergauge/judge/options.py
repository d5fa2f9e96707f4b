"""The options of `evaluate`, `compare` and `search`. Each field is a keyword of theirs, with its default."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, get_args

import numpy as np

from .._base.errors import InputError, OptionError, check_choice
from .._base.types import ColumnKeys, Metric, Noise, Scale
from ..cluster.brief import Limits
from ..cluster.method import Method, all_methods
from ..data.containers.schema import TO_USE_GOWER
from ..data.containers.tensors import without_tensors
from ..data.labels.titles import titles_by_label
from ..geometry.distances.table import canonical, kind_of
from ..metrics.registry import EVERY_SCORE, INTERNAL, SCORES
from ..models.metric import MetricSpec
from ..models.model import is_model
from ..sampling import Seed, seed_from


class _Default(str):
    """A default string, whose type tells it apart from an equal string that the user passed."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """The validated keywords that all the public calls share. ``evaluate`` documents each of them."""

    truth: Any = None
    metric: Metric = _Default("euclidean")  # noqa: RUF009
    scale: Scale = "none"
    noise: Noise = "exclude"
    noise_label: Any = None
    scores: Iterable[str] | None = None
    rng: Seed = 0
    n_jobs: int | None = None
    columns: ColumnKeys | None = None
    ignore: ColumnKeys | None = None
    lat: Any = None
    lon: Any = None
    exact: bool = False
    stability: bool = False
    describe: Any = None
    batch: Any = None
    map: Any = None
    use_rep: str | None = None
    column_weights: Any = None
    log: ColumnKeys | None = None
    sample_weight: Any = None
    neighbors: Any = None
    names: Any = None
    previous: Any = None  # `evaluate_by` does not take this
    hints: Any = None  # nor do it and `evaluate` take this

    def __post_init__(self) -> None:
        # Any option may be a tensor, as labels.max() is, and the code that reads it expects NumPy's types.
        for field in fields(self):
            object.__setattr__(self, field.name, without_tensors(getattr(self, field.name)))
        check_choice("scale", self.scale, get_args(Scale))
        check_choice("noise", self.noise, get_args(Noise))
        if not all(isinstance(label, str | bytes | Real | np.bool_) for label in self.noise_labels):
            raise OptionError(f"noise_label must be a label or a list of labels, not {self.noise_label!r}.")
        for name in self.score_names or ():
            check_choice("each of scores (--scores)", name, (*SCORES, EVERY_SCORE))
            if SCORES[name].needs == "truth" and self.truth is None:
                raise InputError(f"The score {name!r} needs true labels. Give them with truth= (--truth).")
        if self.names is not None and not self.titles:
            raise OptionError(
                "names= (--names) holds no name. Give a title for each label that should have one."
            )
        if (self.lat is None) != (self.lon is None):
            raise InputError("Coordinates need both lat= and lon= (--lat and --lon).")
        has_other_metric = self.in_degrees and self.metric not in (Options.metric, "haversine")
        if has_other_metric or (self.in_degrees and self.columns is not None):
            raise InputError("lat= and lon= (--lat, --lon) set the columns and the metric, so give neither.")

    @property
    def in_degrees(self) -> bool:
        return self.lat is not None

    @property
    def metric_spec(self) -> MetricSpec:
        if self.in_degrees:
            return MetricSpec("haversine", {"degrees": True})
        return MetricSpec(*canonical(self.metric if self.has_metric else str(self.metric), {}))

    @property
    def has_metric(self) -> bool:
        """Whether the user passed ``metric=``, even with the default's value."""
        return not isinstance(self.metric, _Default)

    def with_column_weights(self, metric_spec: MetricSpec) -> MetricSpec:
        """Return the metric with ``column_weights`` as its option. Only Gower's distance accepts them."""
        if self.column_weights is None:
            return metric_spec
        if not kind_of(*metric_spec).is_mixed:
            raise OptionError(f"column_weights= (--column-weights) needs {TO_USE_GOWER}. Give both or none.")
        return MetricSpec(metric_spec.metric, {"column_weights": self.column_weights})

    @functools.cached_property
    def seed(self) -> int:
        return seed_from(self.rng)

    @functools.cached_property
    def noise_labels(self) -> list[Any]:
        if isinstance(self.noise_label, Iterable) and not isinstance(self.noise_label, str | bytes):
            return list(self.noise_label)
        return [] if self.noise_label is None else [self.noise_label]

    @functools.cached_property
    def titles(self) -> dict[str, str]:
        return titles_by_label(self.names)

    @functools.cached_property
    def score_names(self) -> list[str] | None:
        """The scores that were asked for, with "all" spelled out, or None for the default ones."""
        names, every = _as_list(self.scores), INTERNAL if self.truth is None else SCORES
        return names and [each for name in names for each in (every if name == EVERY_SCORE else [name])]

    @functools.cached_property
    def wanted_columns(self) -> list[Any] | None:
        return [self.lat, self.lon] if self.in_degrees else _as_list(self.columns)

    @functools.cached_property
    def logged_columns(self) -> list[Any]:
        if isinstance(self.log, bool):
            raise OptionError("log must name the columns to take logarithms of, such as ['spend'].")
        return _as_list(self.log) or []

    @functools.cached_property
    def ignored_columns(self) -> list[Any]:
        return _as_list(self.ignore) or []


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Limits, Options):
    """The keywords of ``search``: the shared ones, the limits on candidates, and the user's own grid."""

    stability: bool = True
    estimator: Any = None
    grid: Mapping[str, Iterable[Any]] | Sequence[Mapping[str, Iterable[Any]]] | None = None

    def __post_init__(self) -> None:
        Options.__post_init__(self)
        Limits.__post_init__(self)
        if self.estimator is None and self.grid is not None:
            raise InputError("A grid needs the estimator= whose parameters it lists.")
        if self.estimator is not None and not is_model(self.estimator):
            raise OptionError("estimator must be a scikit-learn clusterer, such as KMeans().")
        for name in self._method_names:
            check_choice("each of methods (--methods)", name, all_methods())

    @functools.cached_property
    def _method_names(self) -> list[str]:
        return _as_list(self.methods) or (list(all_methods()) if self.estimator is None else [])

    @property
    def chosen_methods(self) -> dict[str, Method]:
        return {name: method for name, method in all_methods().items() if name in self._method_names}


def _as_list(names: Any) -> list[Any] | None:
    return None if names is None else [names] if isinstance(names, str | int) else list(names)
