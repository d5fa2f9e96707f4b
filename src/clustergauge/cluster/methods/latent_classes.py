"""Latent classes, for tables with categories and missing values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..._base.types import Array
from ...geometry.space import Sample, Space
from ..brief import Brief
from ..clusterer import BY_THE_MODEL, Clusterer, Fit
from ..latent_classes import Table
from ..method import Method, over_counts
from ..predictor import Chain, Predictor

_MOST_ROWS = 100_000  # A winner is fitted again to all the rows, if there are no more than this.
_SMALLEST = 2  # A class with fewer rows is dropped. The others are numbered from the largest.
_GROWTH = 0.25  # A fit's cost grows with the count, so the steps lengthen.


@dataclass(frozen=True)
class LatentClasses(Clusterer):
    """A latent class model, which puts each row in its likeliest class."""

    n_classes: int
    random_state: int = 0
    main_parameter = "n_classes"
    takes_weights = True

    def prepared(self, space: Space, seed: int) -> "LatentClasses":
        return replace(self, random_state=seed)

    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        def encoded() -> Table:
            assert space.gower is not None
            order = space.neutral_order()
            return Table(space.gower.coding, space.data[order], space.weights_of(order))

        classes, posterior = space.keep("latent classes", encoded).fit(self.n_classes, self.random_state)
        sizes = np.bincount(posterior.shares.argmax(axis=1), minlength=self.n_classes)
        kept = np.argsort(-sizes, kind="stable")[: max(np.sum(sizes >= _SMALLEST), 1)]
        classes = replace(classes, slopes=classes.slopes[kept], offsets=classes.offsets[kept])
        return Fit(classes.predict(space.data), classes)

    def scaled_up(self, brief: Brief) -> Iterator[Clusterer]:
        return iter([self] * (brief.space.n_rows <= _MOST_ROWS))

    def predictors(self, fit: Fit, space: Space) -> Chain:
        return (Predictor.of_classes(fit.model),)

    def label(self, fit: Fit, sample: Sample, space: Space) -> tuple[Array, str]:
        return fit.model.predict(space.data), BY_THE_MODEL


def _with_count(brief: Brief, count: int) -> LatentClasses:
    return LatentClasses(count)


METHOD = Method("Latent classes", 25, "typed columns", over_counts(_with_count, _GROWTH), _with_count)
