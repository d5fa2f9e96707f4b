"""Latent classes, for tables with categories and gaps."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.types import Array
from ...geometry.space import Sample, Space
from ...models.model import call_text
from ..brief import Brief
from ..clusterer import BY_THE_MODEL, Clusterer, Fit
from ..latent_classes import Table
from ..method import Method
from ..predictor import Chain, Predictor

_SMALLEST = 2  # rows; a class that closed in on one is dropped. The others are numbered from the largest.
_GROWTH = 0.25  # a fit's cost grows with the count, so the steps lengthen


def table_of(space: Space) -> Table:
    """Shared by the fits of every count."""

    def build() -> Table:
        assert space.gower is not None
        order = space.neutral_order()
        return Table(space.gower.coding, space.data[order], space.weights_of(order))

    return space.keep("latent classes", build)


@dataclass(frozen=True)
class LatentClasses(Clusterer):
    n_classes: int
    random_state: int = 0

    @property
    def takes_weights(self) -> bool:
        return True

    @property
    def name(self) -> str:
        return call_text("LatentClasses", self.parameters)

    @property
    def short_name(self) -> str:
        return call_text("LatentClasses", {"n_classes": self.n_classes})

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(vars(self))

    @property
    def main_parameter(self) -> str:
        return "n_classes"

    def prepared(self, space: Space, seed: int) -> "LatentClasses":
        return replace(self, random_state=seed)

    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        classes, beliefs = table_of(space).fit(self.n_classes, self.random_state)
        sizes = np.bincount(beliefs.shares.argmax(axis=1), minlength=self.n_classes)
        kept = np.argsort(-sizes, kind="stable")[: max(np.sum(sizes >= _SMALLEST), 1)]
        classes = replace(classes, slopes=classes.slopes[kept], offsets=classes.offsets[kept])
        return Fit(classes.predict(space.data), classes)

    def predictors(self, fit: Fit, space: Space) -> Chain:
        return (Predictor.of_classes(fit.model),)

    def label(self, fit: Fit, sample: Sample, space: Space) -> tuple[Array, str]:
        return fit.model.predict(space.data), BY_THE_MODEL


def _with_count(brief: Brief, count: int) -> LatentClasses:
    return LatentClasses(count)


def _propose(brief: Brief) -> list[LatentClasses]:
    return list(map(LatentClasses, brief.counts_growing_by(_GROWTH)))


METHOD = Method("Latent classes", 25, "typed columns", _propose, takes_count=True, with_count=_with_count)
