"""DBSCAN on our own kernels. Unlike the estimator, this needs no import of scikit-learn."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.notes import Note
from ..._base.types import Array
from ...geometry.geography import EARTH_RADIUS_KM
from ...geometry.space import Space
from ...neighbors.index import NeighborIndex
from ...neighbors.spanning_tree import dendrogram_of
from ...pairwise.backends import reductions_of
from ..brief import Brief
from ..clusterer import Clusterer, Fit
from ..dbscan import checked_radius, dbscan
from ..method import Method
from ..numbering import number_clusters

_MIN_SAMPLES = (2, 5, 12, 30)  # 2 is single linkage, which follows thin curves, and 30 ignores noise.
_USUAL_MIN_SAMPLES = 5  # DISCO builds the spanning tree for this value anyway.
_ROWS_PER_MIN_SAMPLES = 3  # With fewer rows than this many neighbourhoods, DBSCAN finds one cluster or none.
_CORE_SHARES = (0.6, 0.8, 0.9, 0.97)  # These shares of core rows range from much noise to almost none.
_MERGES_TRIED = 6  # Each merge costs a fit, and this many cover several levels of groups.
_FEWEST_MERGED, _SMALLEST_SHARE = 5, 100  # A branch with fewer rows, or under 1 in 100 of them, is ignored.
_FIRST_LIFETIME = 0.05  # The first merge has none before it, so it gets this short lifetime, in log eps.
_JUST_BELOW = 0.999
_IN_RANGE = 5  # This many values are spread over a range of eps that the user set.
_STEP, _MOST_STEPS = 1.1, 25  # The reported range of eps is accurate to 10%, and at most 11-fold each way.
# The best eps on a sample lies just below a merge, which can come at a lower eps among all the rows.
_SHRINKAGES = (0.9, 0.8, 0.7, 0.6)
_MOST_WORK = 1e11  # Without a k-d tree, a winner runs again on all rows only within this many operations.
_ROUNDING = 1e-12  # The tree's lengths can be equal where the reduced distances that DBSCAN compares are not.


@dataclass(frozen=True)
class Dbscan(Clusterer):
    """DBSCAN at one setting, as the judge runs it."""

    eps: float | str
    min_samples: int
    by_tree: bool = False  # whether to cut the cached spanning tree, which saves computing distances
    counts_weight: bool = True  # whether min_samples counts weights; a search's own settings count rows
    main_parameter = "eps"

    @classmethod
    def from_estimator(cls, estimator: Any) -> "Dbscan | None":
        """Return the equivalent of our or scikit-learn's DBSCAN estimator, or None for any other."""
        kind = type(estimator)
        is_known = kind.__module__.partition(".")[0] in ("clustergauge", "sklearn")
        return cls(estimator.eps, estimator.min_samples) if is_known and kind.__name__ == "DBSCAN" else None

    @property
    def name(self) -> str:
        return f"DBSCAN(eps={self.eps!r}, min_samples={self.min_samples})"

    short_name = name

    @property
    def parameters(self) -> dict[str, Any]:
        return {"eps": self.eps, "min_samples": self.min_samples}

    @property
    def takes_weights(self) -> bool:
        return self.counts_weight

    def decisions(self, space: Space) -> list[Note]:
        message = "DBSCAN's min_samples counts the weight of a row's neighbours, not their number."
        is_weighted = self.counts_weight and space.weights is not None
        return [Note("weighted_min_samples", message)] if is_weighted else []

    def radius(self, space: Space) -> float:
        """Return ``eps`` as a checked number. A length on the Earth becomes an angle."""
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
        """Return whether a k-d tree makes fitting all rows quick. A sample would distort ``min_samples``."""
        return reductions_of(space).has_tree()

    def walk(self, brief: Brief, upward: bool) -> Iterator[Clusterer]:
        eps = self.radius(brief.space)
        for _ in range(_MOST_STEPS + 1):
            yield replace(self, eps=_in_user_units(eps, brief))
            eps = _rounded_down(eps * (_STEP if upward else 1 / _STEP), brief)

    def scaled_up(self, brief: Brief) -> Iterator[Clusterer]:
        space = brief.space
        if not reductions_of(space).has_tree() and space.n_rows**2 * space.distance.pair_work > _MOST_WORK:
            return
        min_samples = round((self.min_samples - 1) * brief.space.n_rows / brief.sample.n_rows) + 1
        yield (whole := replace(self, min_samples=min_samples, by_tree=False))
        for shrinkage in _SHRINKAGES:
            eps = _rounded_down(shrinkage * self.radius(brief.space), brief)
            if eps >= brief.eps_range[0]:
                yield replace(whole, eps=_in_user_units(eps, brief))


def by_cutting(space: Space, eps: float, min_samples: int) -> Array:
    """Return DBSCAN's labels by cutting the cached spanning tree. The distance must be symmetric."""
    tree, eps_rdist = dendrogram_of(space, min_samples), space.distance.rdist_of(eps)
    length = space.distance.lengths(np.array(eps_rdist))
    if np.isclose(tree.heights, length, _ROUNDING, 0).any():
        return dbscan(space, eps, min_samples)[0]
    rdists, rows = NeighborIndex(space).self_query(min_samples, exact=True)
    core, starts = rdists[:, min_samples - 1] <= eps_rdist, np.r_[True, tree.heights > length]
    roots, labels = np.flatnonzero(starts)[np.cumsum(starts) - 1], np.empty(space.n_rows, np.intp)
    labels[tree.rows] = number_clusters(roots, tree.rows, core[tree.rows])
    # Fewer than min_samples rows are within eps of a border row, so all of them are in its list.
    lowest = np.where(core[rows] & (rdists <= eps_rdist), labels[rows], space.n_rows).min(axis=1)
    return np.where(core | (lowest == space.n_rows), labels, lowest)


def _propose(brief: Brief) -> Iterator[Dbscan]:
    """Yield DBSCAN settings. Values of eps come from the dendrogram, the core distances and the user's range.

    An eps lies just below a merge of two large clusters, preferring merges far above the one before, or at a
    quantile of the core distances, which makes that share of the rows core.
    """
    space, (low, high), unit = brief.sample, brief.eps_range, brief.sample.distance.unit
    smallest = max(min(_FEWEST_MERGED, space.n_rows // _FEWEST_MERGED), space.n_rows // _SMALLEST_SHARE)
    by_tree = not reductions_of(space).has_tree() and space.matrix is None  # Otherwise DBSCAN is as quick.
    counts = (_USUAL_MIN_SAMPLES,) if brief.is_quick else _MIN_SAMPLES
    for min_samples in (count for count in counts if count <= space.n_rows / _ROWS_PER_MIN_SAMPLES):
        tree = dendrogram_of(space, min_samples)
        is_large = np.diff(tree.branches()).min(axis=1) >= max(smallest, min_samples)
        merges = np.unique(tree.heights[is_large]) * unit
        merges = merges[(merges > low) & (merges <= high)]
        lifetimes = np.diff(np.log(merges), prepend=np.log(merges[:1]) - _FIRST_LIFETIME)
        values = list(merges[np.argsort(-lifetimes, kind="stable")[:_MERGES_TRIED]] * _JUST_BELOW)
        if min_samples > min(_MIN_SAMPLES):
            values += list(np.quantile(tree.cores, _CORE_SHARES) * unit)
        values += list(np.geomspace(low, high, _IN_RANGE)) if low > 0 and high < math.inf else [low, high]
        allowed = (eps for eps in values if 0 < eps < math.inf and low <= eps <= high)
        inside = {max(_rounded_down(eps, brief), low) for eps in allowed}
        yield from (Dbscan(_in_user_units(eps, brief), min_samples, by_tree, False) for eps in sorted(inside))


def _rounded_down(eps: float, brief: Brief) -> float:
    """Round ``eps`` down to three digits in the user's unit, so that the printed value is the one run."""
    unit = EARTH_RADIUS_KM if brief.in_km else 1.0
    step = 10.0 ** (math.floor(math.log10(eps * unit)) - 2)
    return math.floor(eps * unit / step + 1e-9) * step / unit


def _in_user_units(eps: float, brief: Brief) -> float | str:
    return f"{eps * EARTH_RADIUS_KM:.10g}km" if brief.in_km else float(f"{eps:.10g}")


METHOD = Method("DBSCAN", 10, "distances", _propose)
