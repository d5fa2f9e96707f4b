"""The table of metrics: how each is computed, and what it supports."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np

from ..._base.errors import check_choice
from ..._base.types import Metric
from ...data.containers.tensors import without_tensors
from ..embedding import Shape
from .panels import ABSOLUTES, ARC, HALF, LARGEST, ROOT, SAME, SQUARES

Params = dict[str, Any]  # a metric's options, such as Minkowski's p


@dataclass(frozen=True)
class Kind:
    """How a metric is computed, and what it supports.

    Our own distances are a ``norm`` between embedded rows, then a ``link``. Most others use scikit-learn.
    """

    norm: int | None = None
    link: int = SAME
    shape: Shape = "flat"
    whitens: Literal["columns", "covariance"] | None = None  # what a fitted linear map standardises
    options: tuple[str, ...] = ()  # those that we handle; any other sends the metric to scikit-learn
    takes_sparse: bool = False
    takes_flags: bool = False  # whether it reads each value as true or false
    counts_matches: bool = False  # whether it asks only if two values are equal
    is_relative: bool = False  # whether it divides by the size of both rows
    has_power: bool = False  # whether it raises differences to its option p
    may_be_scaled: bool = True
    wants_scaling: bool = True  # whether the command line standardises before it clusters
    is_precomputed: bool = False
    is_mixed: bool = False  # whether it takes categories and missing values, and scales columns itself

    @property
    def has_centroids(self) -> bool:
        """Return whether the metric rises with the Euclidean distance between the embedded rows."""
        return self.norm == SQUARES

    @property
    def has_closed_form(self) -> bool:
        """Return whether a sum of distances to a cluster follows from its centroid and sum of squares."""
        return self.has_centroids and self.link in (SAME, HALF)

    @property
    def is_angle(self) -> bool:
        """Return whether the metric compares directions, as cosine and correlation distance do."""
        return self.link == HALF

    @property
    def counts_every_flag(self) -> bool:
        """Return whether the metric is for flags or codes, so that even a constant flag can affect it."""
        return self.takes_flags or self.counts_matches

    @property
    def constants(self) -> Literal["none", "flags", "all"]:
        """Return which constant columns affect the metric, and so must not be dropped."""
        return "all" if self.is_angle or self.is_relative else "flags" if self.counts_every_flag else "none"

    @property
    def on_earth(self) -> bool:
        return self.shape == "sphere"


GOWER = "gower"
EUCLIDEAN = Kind(SQUARES, ROOT, takes_sparse=True)
_FLAGS = Kind(takes_flags=True, may_be_scaled=False, wants_scaling=False)
KINDS = {
    "euclidean": EUCLIDEAN,
    "sqeuclidean": Kind(SQUARES, takes_sparse=True),
    "manhattan": Kind(ABSOLUTES, takes_sparse=True),
    "chebyshev": Kind(LARGEST),
    "cosine": Kind(SQUARES, HALF, "unit", takes_sparse=True, wants_scaling=False),
    "correlation": Kind(SQUARES, HALF, "centred unit", wants_scaling=False),
    "haversine": Kind(SQUARES, ARC, "sphere", options=("degrees",), may_be_scaled=False, wants_scaling=False),
    "seuclidean": Kind(SQUARES, ROOT, whitens="columns", options=("V",)),
    "mahalanobis": Kind(SQUARES, ROOT, whitens="covariance", options=("VI",)),
    "precomputed": Kind(takes_sparse=True, may_be_scaled=False, wants_scaling=False, is_precomputed=True),
    GOWER: Kind(options=("column_weights",), may_be_scaled=False, wants_scaling=False, is_mixed=True),
    "braycurtis": Kind(is_relative=True, wants_scaling=False),
    "canberra": Kind(wants_scaling=False),
    "dice": _FLAGS,
    "hamming": Kind(counts_matches=True, wants_scaling=False),
    "jaccard": _FLAGS,
    "minkowski": Kind(has_power=True),
    "rogerstanimoto": _FLAGS,
    "russellrao": _FLAGS,
    "sokalsneath": _FLAGS,
    "yule": _FLAGS,
}
_CALLABLE = Kind(takes_sparse=True)
_ALIASES = {"l2": "euclidean", "nan_euclidean": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_ALIASES |= {"matching": "hamming", "wminkowski": "minkowski"}
METRICS = (*KINDS, *_ALIASES)


def canonical(metric: Metric, options: Params) -> tuple[Metric, Params]:
    """Return the metric's standard name and options, so that every alias takes the fast path."""
    if callable(metric):
        return metric, options
    check_choice("metric", metric, METRICS)
    metric = _ALIASES.get(metric, metric)
    options = {name: without_tensors(value) for name, value in options.items() if value is not None}
    if metric == "euclidean" and options.pop("squared", False):
        return "sqeuclidean", options
    if metric == "minkowski" and set(options) <= {"p"}:
        named = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}.get(options.get("p", 2))
        if named:
            return named, {}
    return metric, options


def kind_of(metric: Metric, options: Params | None = None) -> Kind:
    """Return the metric's ``Kind``. An option that we do not handle makes scikit-learn compute it."""
    metric, options = canonical(metric, options or {})
    if callable(metric):
        return _CALLABLE
    kind = KINDS[metric]
    if set(options) <= set(kind.options) or kind.is_precomputed:
        return kind
    return replace(kind, norm=None, link=SAME, takes_sparse=False)


def power_of(metric: Metric, options: Params) -> float:
    """Return Minkowski's p if SciPy computes that distance, and 0 for any other metric."""
    power = options.get("p", 2) if kind_of(metric, options).has_power else 0
    return float(power) if isinstance(power, Real) and 0 < float(power) < np.inf else 0.0


def name_of_metric(metric: Metric) -> str:
    return metric if isinstance(metric, str) else getattr(metric, "__name__", "custom")
