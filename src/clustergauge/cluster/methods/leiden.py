"""Leiden on the space's own neighbour graph. Unlike the estimator, this needs no import of scikit-learn."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.types import Array, Metric
from ...geometry.space import Sample, Space
from ...neighbors.graph import NEIGHBOURS, is_graph, most_linked_rows
from ...neighbors.index import NeighborIndex
from ...neighbors.vote import extend_labels
from ...neighbors.whitening import whitened
from ..brief import Brief
from ..clusterer import KEEP_THE_LABELS, Clusterer, Fit
from ..leiden import check_settings, leiden, linked_rows
from ..method import Method

_COARSEST, _FINEST = 0.01, 6.0  # These give the graph's components, and communities of a few neighbourhoods.
USEFUL_RESOLUTION = 0.05  # Lower resolutions serve only to keep long, thin shapes whole.
_GROWTH = 1.5  # Each resolution is this many times the last. The count grows by about its square root.
_BEYOND = 4  # The resolutions go on to this many times the hierarchy's own.
_LARGE = 10_000  # With more rows, fewer resolutions are tried.
_VOTE_NEIGHBOURS = 10  # This many sampled neighbours vote on each row outside the sample.
_STEP, _MOST_STEPS = 1.2, 15  # The reported range is accurate to 20%, and at most 15-fold each way.


@dataclass(frozen=True)
class Leiden(Clusterer):
    """Leiden at one setting, as the judge runs it."""

    resolution: float
    n_neighbors: int = NEIGHBOURS
    whiten: bool = False
    random_state: int | None = None
    metric: Metric | None = None  # the space's metric, if not Euclidean, so that ``name`` shows it
    main_parameter = "resolution"

    @classmethod
    def from_estimator(cls, estimator: Any) -> "Leiden | None":
        """Return the equivalent of our Leiden estimator, or None for any other."""
        if is_our_estimator(estimator, cls.__name__):
            settings = estimator.resolution, estimator.n_neighbors, estimator.whiten, estimator.random_state
            return cls(*(each.item() if isinstance(each, np.generic) else each for each in settings))
        return None

    @property
    def parameters(self) -> dict[str, Any]:
        usual = vars(Leiden(0.0))
        return {name: value for name, value in vars(self).items() if value != usual[name]}

    def prepared(self, space: Space, seed: int) -> "Leiden":
        check_settings(self.resolution, self.n_neighbors, self.whiten, self.random_state)
        seed = seed if self.random_state is None else self.random_state
        return replace(self, random_state=seed, metric=None if space.metric == "euclidean" else space.metric)

    def with_graph(self, space: Space, graph: Space | None) -> tuple[Clusterer, Space]:
        return self, graph or space

    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        space.require_memory()
        return Fit(leiden(space, self.resolution, self.n_neighbors, self.whiten, self.random_state or 0))

    def fit_part(self, space: Space, rows: Array) -> Fit:
        if is_graph(space):
            return super().fit_part(space, rows)
        linked, places = linked_rows(space)
        kept, places = np.unique(places[rows], return_inverse=True)
        index = NeighborIndex(whitened(linked) if self.whiten else linked)
        part = index.subset(kept, self.n_neighbors + 1, exact=False)
        return Fit(replace(self, whiten=False).fit(part).labels[places])

    def runs_on_every_row(self, space: Space) -> bool:
        return space.n_rows <= most_linked_rows(space)

    def walk(self, brief: Brief, upward: bool) -> Iterator[Clusterer]:
        yield self
        step = _STEP if upward else 1 / _STEP
        for steps in range(1, _MOST_STEPS + 1):
            yield replace(self, resolution=_rounded(self.resolution * step**steps))

    def halfway_to(self, other: Clusterer) -> Clusterer | None:
        if not isinstance(other, Leiden) or replace(other, resolution=self.resolution) != self:
            return None
        return replace(self, resolution=float(f"{math.sqrt(self.resolution * other.resolution):.3g}"))

    def label(self, fit: Fit, sample: Sample, space: Space) -> tuple[Array, str]:
        return by_vote(fit, sample, space)


def is_our_estimator(estimator: Any, name: str) -> bool:
    """Return whether this is our estimator of that name. Importing its class would load scikit-learn."""
    kind = type(estimator)
    return kind.__name__ == name and kind.__module__.partition(".")[0] == "clustergauge"


def by_vote(fit: Fit, sample: Sample, space: Space) -> tuple[Array, str]:
    """Extend a sample's labels to every row by a vote of neighbours, and say so."""
    how = "Each other row took the label that most of its nearest sampled rows have."
    return extend_labels(space, sample.rows, fit.labels, _VOTE_NEIGHBOURS), f"{how} {KEEP_THE_LABELS}"


def _rounded(resolution: float) -> float:
    return float(f"{resolution:.2g}")


def resolutions(coarsest: float, finest: float = _FINEST) -> list[float]:
    """Return the resolutions between two limits, from a fixed geometric series rounded to two digits."""
    series = (_rounded(_COARSEST * _GROWTH**step) for step in itertools.count())
    return [each for each in itertools.takewhile(lambda each: each <= finest, series) if each >= coarsest]


def _propose(brief: Brief) -> list[Leiden]:
    # A resolution of r seldom gives fewer than r clusters, so going up to min_clusters reaches that count.
    finest = max(_FINEST, min(brief.limits.min_clusters, brief.sample.n_rows))
    finest = max(finest, _BEYOND * brief.resolution)
    tried = resolutions(USEFUL_RESOLUTION if brief.is_quick else _COARSEST, finest)
    is_large = brief.graph is not None and brief.graph.n_rows > _LARGE
    # The majority cut usually wins among many groups, so these then only offer other levels.
    is_aside = brief.is_quick and brief.n_groups > 0
    whitenings = (False,) if is_aside or is_graph(brief.graph or brief.sample) else (False, True)
    stride = 1 + is_large + is_aside
    tried = tried[(len(tried) - 1) % stride :: stride]  # The finest is always among them.
    return [Leiden(each, whiten=whiten) for whiten in whitenings for each in tried]


METHOD = Method("Leiden", 60, "distances", _propose)
