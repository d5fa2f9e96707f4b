"""The distance that a model clusters by."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from .._base.alerts import alert
from .._base.errors import InputError, OptionError
from .._base.notes import Note
from .._base.types import Metric
from ..geometry.distances.table import EUCLIDEAN, canonical, kind_of
from .model import takes_similarities


class MetricSpec(NamedTuple):
    """A metric under its canonical name, with its options."""

    metric: Metric
    options: dict[str, Any]

    @property
    def is_euclidean(self) -> bool:
        return kind_of(*self) is EUCLIDEAN

    def __str__(self) -> str:
        return f"{self.metric!r} {self.options or ''}".strip()


def takes_a_metric(estimator: Any) -> bool:
    return hasattr(estimator, "metric") and getattr(estimator, "linkage", None) != "ward"


def metric_spec_of(estimator: Any) -> MetricSpec | None:
    """Return the estimator's metric, or None. For a pipeline, use its first step if that builds a graph."""
    steps = getattr(estimator, "steps", None)
    if steps and hasattr(steps[0][1], "mode"):
        estimator = steps[0][1]
    if not takes_a_metric(estimator):
        return None
    options = dict(getattr(estimator, "metric_params", None) or {})
    if estimator.metric == "minkowski":
        options.setdefault("p", getattr(estimator, "p", None))
    try:
        return MetricSpec(*canonical(estimator.metric or "euclidean", options))
    except OptionError as error:
        raise OptionError(f"{type(estimator).__name__}'s {error}") from None


def agreed_metric_spec(chosen: MetricSpec, estimators: Iterable[Any]) -> MetricSpec:
    """Return the one metric for clustering and scoring: the user's ``chosen`` one, or the estimators'."""
    named = [spec for spec in map(metric_spec_of, estimators) if spec is not None]
    if not chosen.is_euclidean:  # A clusterer that was left at its default follows the user's choice.
        named = [spec for spec in named if not spec.is_euclidean]
    if len(distinct := set(map(str, named))) > 1:
        raise InputError(
            f"The clusterers use different metrics ({', '.join(sorted(distinct))}), so their scores "
            "cannot be compared. Give them all the same metric, or pass their labels."
        )
    if named and not chosen.is_euclidean and named[0].metric != chosen.metric:
        raise InputError(
            f"The clusterer uses the metric {named[0].metric!r} but the scores use {chosen.metric!r}. "
            "Clustering and scoring must share one; give it once, as metric=."
        )
    return named[0] if named and not chosen.options else chosen


def warn_of_similarities(estimator: Any) -> None:
    """Warn if the estimator reads the data as a matrix of similarities, which the scores cannot do."""
    if takes_similarities(estimator):
        message = (
            f"{type(estimator).__name__} reads the data as precomputed affinities, or similarities, but the "
            "scores read each row as a list of measurements, so do not rely on them. Pass its labels with "
            "the original rows, or with their distances and metric='precomputed'."
        )
        alert(Note("looks_like_similarities", message))
