"""Leiden on the space's own neighbour graph. Unlike the estimator, this needs no import of scikit-learn."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.types import Array, Metric
from ...geometry.space import Sample, Space
from ...models.model import call_text
from ...neighbors.graph import (
    NEIGHBOURS,
)
from ...neighbors.index import NeighborIndex
from ...neighbors.vote import extend_labels
from ...neighbors.whitening import can_be_whitened, whitened
from ..brief import Brief
from ..clusterer import KEEP_THE_LABELS, Clusterer, Fit
from ..leiden import check_settings, leiden
from ..method import Method

_COARSEST, _FINEST = 0.01, 6.0  # from the graph's loose pieces to communities of a few neighbourhoods
USEFUL_RESOLUTION = 0.05  # lower ones serve only to keep long, thin shapes whole
_GROWTH = 1.5  # of the resolution; the count of clusters grows by about its root
_VOTING = 10  # the sampled neighbours that vote on each other row
_STEP, _MOST_STEPS = 1.2, 15  # the range that is reported is good to a fifth, and at most 15-fold each way


@dataclass(frozen=True)
class Leiden(Clusterer):
    resolution: float
    n_neighbors: int = NEIGHBOURS
    whiten: bool = False
    random_state: int | None = None
    metric: Metric | None = None  # the space's, where the estimator would have to be told

    @classmethod
    def standing_for(cls, estimator: Any) -> "Leiden | None":
        kind = type(estimator)
        if kind.__name__ == cls.__name__ and kind.__module__.partition(".")[0] == "clustergauge":
            settings = estimator.resolution, estimator.n_neighbors, estimator.whiten, estimator.random_state
            return cls(*(each.item() if isinstance(each, np.generic) else each for each in settings))
        return None

    @property
    def name(self) -> str:
        return call_text("Leiden", self.parameters)

    @property
    def short_name(self) -> str:
        hidden = ("metric", "random_state")
        return call_text(
            "Leiden", {name: value for name, value in self.parameters.items() if name not in hidden}
        )

    @property
    def parameters(self) -> dict[str, Any]:
        usual = vars(Leiden(0.0))
        return {name: value for name, value in vars(self).items() if value != usual[name]}

    @property
    def main_parameter(self) -> str:
        return "resolution"

    def prepared(self, space: Space, seed: int) -> "Leiden":
        check_settings(self.resolution, self.n_neighbors, self.whiten, self.random_state)
        return replace(
            self,
            random_state=seed if self.random_state is None else self.random_state,
            metric=None if space.metric == "euclidean" else space.metric,
        )

    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        space.require_memory()
        return Fit(leiden(space, self.resolution, self.n_neighbors, self.whiten, self.random_state or 0))

    def fit_part(self, space: Space, rows: Array) -> Fit:
        index = NeighborIndex(whitened(space) if self.whiten else space)
        part = index.subset(rows, self.n_neighbors + 1, exact=False)
        return replace(self, whiten=False).fit(part)

    def walks(self, brief: Brief) -> Sequence[Iterator[Clusterer]]:
        def walk(step: float) -> Iterator[Clusterer]:
            yield self
            for steps in range(1, _MOST_STEPS + 1):
                yield replace(self, resolution=_rounded(self.resolution * step**steps))

        return walk(1 / _STEP), walk(_STEP)

    def halfway_to(self, other: Clusterer) -> Clusterer | None:
        if not isinstance(other, Leiden) or replace(other, resolution=self.resolution) != self:
            return None
        return replace(self, resolution=float(f"{math.sqrt(self.resolution * other.resolution):.3g}"))

    def label(self, fit: Fit, sample: Sample, space: Space) -> tuple[Array, str]:
        how = "Each other row took the label that most of its nearest sampled rows have."
        return extend_labels(space, sample.rows, fit.labels, _VOTING), f"{how} {KEEP_THE_LABELS}"


def _rounded(resolution: float) -> float:
    return float(f"{resolution:.2g}")


def resolutions(coarsest: float, finest: float = _FINEST) -> list[float]:
    ladder = (_rounded(_COARSEST * _GROWTH**step) for step in itertools.count())
    return [each for each in itertools.takewhile(lambda each: each <= finest, ladder) if each >= coarsest]


def _propose(brief: Brief) -> list[Leiden]:
    """A resolution seldom gives fewer clusters than its value, so the ladder reaches the count asked for."""
    finest = max(_FINEST, min(brief.limits.min_clusters, brief.sample.n_rows))
    return [
        Leiden(resolution, whiten=whiten)
        for whiten in ((False, True) if can_be_whitened(brief.sample) else (False,))
        for resolution in resolutions(USEFUL_RESOLUTION if brief.is_hurried else _COARSEST, finest)
    ]


METHOD = Method("Leiden", 60, "distances", _propose)
