"""DBSCAN on our own kernels. Unlike the estimator, this needs no import of scikit-learn."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.notes import Note
from ...geometry.geography import EARTH_RADIUS_KM
from ...geometry.space import Space
from ...neighbors.spanning_tree import dendrogram_of
from ...pairwise.backends import reductions_of
from ..brief import Brief
from ..clusterer import Clusterer, Fit
from ..dbscan import checked_radius, dbscan
from ..dbscan_cut import by_cutting
from ..method import Method

_MIN_SAMPLES = (2, 5, 12, 30)  # from single linkage, which follows thin curves, to enough to ignore noise
_USUAL_MIN_SAMPLES = 5  # DISCO builds this one's spanning tree anyway
_ROOM = 3  # the rows must hold this many neighbourhoods, or it finds one cluster or none
_CORE_SHARES = (0.6, 0.8, 0.9, 0.97)  # from much noise to almost none
_LONGEST_LIVED = 6  # merges: enough for several levels of groups, at a fit each
_FEWEST_MERGED, _SMALLEST_SHARE = 5, 100  # a smaller branch, in rows or as one part in so many, is a crumb
_FIRST_LIFE = 0.05  # the first merge has none before it, so it is given a short life, in log eps
_JUST_SHORT = 0.999
_IN_RANGE = 5  # values spread over a range that the user set
_STEP, _MOST_STEPS = 1.1, 25  # the range that is reported is good to a tenth, and at most elevenfold each way
# The best eps on a sample lies just short of a merge, which all the rows can bring a little sooner.
_SHRINKAGES = (0.9, 0.8, 0.7, 0.6)


@dataclass(frozen=True)
class Dbscan(Clusterer):
    eps: float | str
    min_samples: int
    by_tree: bool = False  # whether the spanning tree of the rows is at hand, and saves work
    counts_weight: bool = True  # toward min_samples; a search's own settings come from counting rows

    @classmethod
    def standing_for(cls, estimator: Any) -> "Dbscan | None":
        """scikit-learn's DBSCAN gives our labels, so it runs on our kernels too."""
        kind = type(estimator)
        if kind.__name__ == "DBSCAN" and kind.__module__.partition(".")[0] in ("clustergauge", "sklearn"):
            return cls(estimator.eps, estimator.min_samples)
        return None

    @property
    def name(self) -> str:
        return f"DBSCAN(eps={self.eps!r}, min_samples={self.min_samples})"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"eps": self.eps, "min_samples": self.min_samples}

    @property
    def main_parameter(self) -> str:
        return "eps"

    @property
    def takes_weights(self) -> bool:
        return self.counts_weight

    def decisions(self, space: Space) -> list[Note]:
        message = "DBSCAN's min_samples counts the weight of a row's neighbours, not their number."
        return (
            [Note("weighted_min_samples", message)]
            if self.counts_weight and space.weights is not None
            else []
        )

    def radius(self, space: Space) -> float:
        return checked_radius(self.eps, self.min_samples, space.metric)

    def prepared(self, space: Space, seed: int) -> "Dbscan":
        self.radius(space)
        return self

    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        space.require_memory()
        if self.by_tree and weight == 1:
            return Fit(by_cutting(space, self.radius(space), self.min_samples))
        weights = space.weights if self.counts_weight else None
        return Fit(dbscan(space, self.radius(space), self.min_samples / weight, weights)[0])

    def runs_on_every_row(self, space: Space) -> bool:
        """The user's min_samples counts rows of the whole data, so it runs there if that is quick."""
        return reductions_of(space).has_tree()

    def walks(self, brief: Brief) -> Sequence[Iterator[Clusterer]]:
        def walk(step: float) -> Iterator[Clusterer]:
            eps = self.radius(brief.space)
            for _ in range(_MOST_STEPS + 1):
                yield replace(self, eps=_spelt(eps, brief))
                eps = _rounded_down(eps * step, brief)

        return walk(1 / _STEP), walk(_STEP)

    def scaled_up(self, brief: Brief) -> Iterator[Clusterer]:
        if not reductions_of(brief.space).has_tree():
            return
        min_samples = round((self.min_samples - 1) * brief.space.n_rows / brief.sample.n_rows) + 1
        yield Dbscan(self.eps, min_samples, counts_weight=self.counts_weight)
        for shrinkage in _SHRINKAGES:
            eps = _rounded_down(shrinkage * self.radius(brief.space), brief)
            if eps >= brief.eps_range[0]:
                yield Dbscan(_spelt(eps, brief), min_samples, counts_weight=self.counts_weight)


def _propose(brief: Brief) -> Iterator[Dbscan]:
    """Values of eps just short of the merges that take longest to come, and at set shares of core rows."""
    space, (low, high), unit = brief.sample, brief.eps_range, brief.sample.distance.unit
    crumb = max(min(_FEWEST_MERGED, space.n_rows // _FEWEST_MERGED), space.n_rows // _SMALLEST_SHARE)
    by_tree = not reductions_of(space).has_tree() and space.matrix is None  # else the direct way is as quick
    counts = (_USUAL_MIN_SAMPLES,) if brief.is_hurried else _MIN_SAMPLES
    for min_samples in (count for count in counts if count <= space.n_rows / _ROOM):
        tree = dendrogram_of(space, min_samples)
        merges = (
            np.unique(tree.heights[np.diff(tree.branches()).min(axis=1) >= max(crumb, min_samples)]) * unit
        )
        merges = merges[(merges > low) & (merges <= high)]
        lives = np.diff(np.log(merges), prepend=np.log(merges[:1]) - _FIRST_LIFE)
        values = list(merges[np.argsort(-lives, kind="stable")[:_LONGEST_LIVED]] * _JUST_SHORT)
        values += (
            list(np.quantile(tree.cores, _CORE_SHARES) * unit) if min_samples > min(_MIN_SAMPLES) else []
        )
        values += list(np.geomspace(low, high, _IN_RANGE)) if low > 0 and high < math.inf else [low, high]
        inside = {
            max(_rounded_down(eps, brief), low) for eps in values if 0 < eps < math.inf and low <= eps <= high
        }
        yield from (Dbscan(_spelt(eps, brief), min_samples, by_tree, False) for eps in sorted(inside))


def _rounded_down(eps: float, brief: Brief) -> float:
    """To three digits as the user will see it, so that the printed value is the one that ran."""
    unit = EARTH_RADIUS_KM if brief.in_km else 1.0
    step = 10.0 ** (math.floor(math.log10(eps * unit)) - 2)
    return math.floor(eps * unit / step + 1e-9) * step / unit


def _spelt(eps: float, brief: Brief) -> float | str:
    return f"{eps * EARTH_RADIUS_KM:.10g}km" if brief.in_km else float(f"{eps:.10g}")


METHOD = Method("DBSCAN", 10, "distances", _propose)
