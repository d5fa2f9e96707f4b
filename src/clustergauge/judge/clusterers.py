"""Run a clusterer in the space in which its labels will be scored."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.notes import Note
from .._base.types import Array, Matrix
from ..cluster.dbscan import checked_radius, dbscan
from ..compute import blas
from ..geometry.distances.fitting import canonical
from ..geometry.distances.panels import ROOT
from ..geometry.space import Space
from .dataset import Reading

_UNNAMED = {"n_jobs", "copy"}  # they change no label


@dataclass(frozen=True)
class Density:
    """DBSCAN's two parameters. Unlike the estimator, this needs no import of scikit-learn."""

    eps: float | str
    min_samples: int

    def __str__(self) -> str:
        return f"DBSCAN(eps={self.eps!r}, min_samples={self.min_samples})"

    def radius(self, space: Space) -> float:
        return checked_radius(self.eps, self.min_samples, space.metric)


def is_clusterer(labels: Any) -> bool:
    return isinstance(labels, Density) or (hasattr(labels, "fit_predict") and not isinstance(labels, type))


def as_density(clusterer: Any) -> Density | None:
    """scikit-learn's DBSCAN gives our labels, so it runs on our kernels too."""
    if isinstance(clusterer, Density):
        return clusterer
    kind = type(clusterer)
    if kind.__name__ == "DBSCAN" and kind.__module__.partition(".")[0] in ("clustergauge", "sklearn"):
        return Density(clusterer.eps, clusterer.min_samples)
    return None


def parameters_of(clusterer: Any) -> dict[str, Any]:
    """The parameters that differ from their defaults."""
    if density := as_density(clusterer):
        return {"eps": density.eps, "min_samples": density.min_samples}
    if not hasattr(clusterer, "get_params"):
        return {}
    defaults = inspect.signature(type(clusterer)).parameters
    return {
        name: value
        for name, value in clusterer.get_params(deep=False).items()
        if name not in _UNNAMED
        and (name.startswith("n_c") or repr(value) != repr(getattr(defaults.get(name), "default", None)))
    }


def name_of(clusterer: Any) -> str:
    if density := as_density(clusterer):
        return str(density)
    arguments = ", ".join(f"{name}={value!r}" for name, value in parameters_of(clusterer).items())
    return f"{type(clusterer).__name__}({' '.join(arguments.split())})"


def with_their_metric(reading: Reading, clusterers: Iterable[Any]) -> tuple[Reading, list[Note]]:
    """A clusterer that names a metric sets the space's, unless the user chose another."""
    chosen = "haversine" if reading.lat is not None else canonical(reading.metric, reading.metric_options)[0]
    named = [_metric_of(clusterer) for clusterer in clusterers if _takes_a_metric(clusterer)]
    if chosen != "euclidean":  # a clusterer that was left at its default follows the user's choice
        named = [(metric, options) for metric, options in named if metric != "euclidean"]
    if len(distinct := {f"{metric!r} {options or ''}".strip() for metric, options in named}) > 1:
        raise ValueError(
            f"The clusterers use different metrics ({', '.join(sorted(distinct))}), and scores under one "
            "cannot be set beside another's. Give them all the same one, or pass their labels."
        )
    metric, options = named[0] if named else (chosen, {})
    if metric == chosen and not options:
        return reading, []
    if chosen not in ("euclidean", metric):
        raise ValueError(
            f"The clusterer uses the metric {metric!r} but the scores use {chosen!r}. "
            "Clustering and scoring must share one; give it once, as metric=."
        )
    note = Note("metric_from_clusterer", f"Scored with the clusterer's own metric, {metric!r}.")
    return replace(reading, metric=metric, metric_options=options), [note]


def _takes_a_metric(clusterer: Any) -> bool:
    return hasattr(clusterer, "metric") and getattr(clusterer, "linkage", None) != "ward"


def _metric_of(clusterer: Any) -> tuple[Any, dict[str, Any]]:
    options = dict(getattr(clusterer, "metric_params", None) or {})
    if clusterer.metric == "minkowski":
        options.setdefault("p", getattr(clusterer, "p", None))
    return canonical(clusterer.metric or "euclidean", options)


def ready(clusterer: Any, space: Space, seed: int) -> Any:
    """A copy that is seeded, single-threaded, and told the metric if it cannot get it from its rows."""
    if density := as_density(clusterer):
        density.radius(space)
        return density
    from sklearn.base import clone

    copy = clone(clusterer, safe=False)
    settings = copy.get_params() if hasattr(copy, "get_params") else {}
    changes: dict[str, Any] = {
        name: seed for name in settings if name.endswith("random_state") and settings[name] is None
    }
    changes |= {name: 1 for name in settings if name.endswith("n_jobs") and settings[name] not in (None, 1)}
    if "metric" in settings and not space.has_centroids and _takes_a_metric(copy):
        changes["metric"] = space.metric
    return copy.set_params(**changes) if changes else copy


def rows_for(clusterer: Any, space: Space) -> Matrix:
    """The rows on which the clusterer's own distance is the space's, or rises with it."""
    metric = getattr(clusterer, "metric", None)
    if space.matrix is not None:
        if metric != "precomputed":
            raise ValueError(
                f"{type(clusterer).__name__} needs rows of measurements, not precomputed distances."
            )
        return space.matrix[space.data[:, 0]][:, space.data[:, 0]].astype(np.float64)
    embed = space.distance.embed
    if metric in (None, "euclidean", "l2", "minkowski"):
        rows = embed(space.data)
    else:  # it applies the metric itself, so it wants only the scaling
        rows = embed(space.data) if space.is_sparse else embed.scaled(space.data)
    return rows if space.is_sparse else np.array(rows)  # a copy, since some clusterers work in place


def fit(clusterer: Any, space: Space, weight: float = 1.0) -> Array:
    """The labels of a clusterer that is ``ready``. For DBSCAN each row may stand for ``weight`` rows."""
    space.require_memory()
    if isinstance(clusterer, Density):
        return dbscan(space, clusterer.radius(space), clusterer.min_samples / weight)[0]
    from sklearn.base import clone

    with blas.one_thread():
        return np.asarray(clone(clusterer, safe=False).fit_predict(rows_for(clusterer, space)))


def notes_on(clusterer: Any, space: Space) -> list[Note]:
    """Say so if the clusterer could not use the space's own distance."""
    if isinstance(clusterer, Density) or getattr(clusterer, "metric", None) == space.metric:
        return []
    if space.has_centroids and (space.distance.link == ROOT or space.metric == "sqeuclidean"):
        return []
    how = (
        "on rows of unit length, where its distance rises with ours"
        if space.has_centroids
        else "by its own distance"
    )
    return [
        Note(
            "clusterer_distance",
            f"{type(clusterer).__name__} has no {space.metric} distance, so it ran {how}.",
        )
    ]
