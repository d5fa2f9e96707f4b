"""Segments: divisions of the rows that are useful whether or not gaps separate them.

For each count, k-means and (given categories) latent class models are refitted to subsamples. The count's
merit is the refits' mean adjusted Rand index with each other + the variation explained − a cost, and each
refit weighs exp(merit / 0.1). The cost is 0.15 ln(count) if the data has valleys, and else 0.005 count².
"""

import itertools
import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._base.warning_capture import capturing_warnings
from ..cluster.brief import ROWS_A_SEGMENT, SEGMENT_COUNTS
from ..cluster.latent_classes import Table
from ..compute import blas, blocks
from ..geometry.axes import axes_of, winsorise
from ..geometry.coding import Coding
from ..geometry.space import Space
from ..sampling import Stream, generator
from .agreement import match
from .variation import variation_explained

_REFITS, _SUBSAMPLE, _STARTS = 6, 0.7, 3  # the fits for each count, and the rows' share and starts of each
_WINSORISED = 0.98  # Rows past this quantile are drawn in, or outliers would make the most stable segment.
# These three come from ``benchmarks/mixed.py``, whose figures change little over a wide range of each.
_GROUP_COST = 0.15  # Twice as many groups must then explain a further tenth of the variation.
_SEGMENT_COST = 0.005  # More slices of one mass always explain more, but are of less use.
_TEMPERATURE = 0.1
_HOPELESS, _PATIENCE = 0.3, 2  # The search stops after this many counts whose merit is so far below the best.


class Division(NamedTuple):
    labelings: list[Array]  # one from each refit
    stability: float  # their mean adjusted Rand index with one another


@dataclass(frozen=True, eq=False)
class Refits:
    """Clusterings of subsamples, fitted on demand. It holds no ``Space``, so that a result can keep it."""

    points: Array
    order: Array  # the order of the rows before they are shuffled
    weights: Array | None
    typed: tuple[Coding, Array] | None  # the coding and rows of a table with categories, for latent classes
    seed: int
    _found: dict[int, Division] = field(default_factory=dict)

    @classmethod
    def of(cls, space: Space, seed: int) -> "Refits":
        """Prepare to refit a sample of a few thousand rows in memory."""
        if space.gower is None:
            points = winsorise(axes_of(space).points, _WINSORISED)
            return cls(points, space.neutral_order(), space.weights, None, seed)
        typed = space.gower.coding, space.data
        return cls(space.coordinates().data, space.neutral_order(), space.weights, typed, seed)

    def division(self, count: int) -> Division:
        """Return the refits with ``count`` segments, and how far they agree. The result is cached."""
        if count not in self._found:
            labelings = list(blocks.run(lambda turn: self._refit(count, turn), range(_REFITS)))
            stability = np.mean([match(*pair) for pair in itertools.combinations(labelings, 2)])
            self._found[count] = Division(labelings, float(stability))
        return self._found[count]

    def _refit(self, count: int, turn: int) -> Array:
        from sklearn.cluster import KMeans

        rng = generator(self.seed, Stream.SEGMENT_REFITS, turn)
        rows = rng.permutation(self.order)[: max(round(_SUBSAMPLE * len(self.order)), count)]
        weights, seed = None if self.weights is None else self.weights[rows], int(rng.integers(2**32))
        if self.typed is not None and turn % 2:
            coding, table = self.typed
            return Table(coding, table[rows], weights).fit(count, seed, _STARTS)[0].predict(table)
        with capturing_warnings(), blas.one_thread():  # k-means warns of too few distinct rows.
            model = KMeans(count, n_init=_STARTS, random_state=seed)
            return model.fit(self.points[rows], sample_weight=weights).predict(self.points)


def weighted_segments(refits: Refits, space: Space, has_valleys: bool) -> list[tuple[Array, float]]:
    """Return the labels and unnormalised weight of every refit. ``space`` holds the rows of ``refits``."""
    judged = space if space.kind.is_mixed else replace(Space.euclidean(refits.points), weights=space.weights)
    most = max(space.n_rows / ROWS_A_SEGMENT, min(SEGMENT_COUNTS[2], space.n_rows // 2))
    members, merits = [], list[float]()
    for count in SEGMENT_COUNTS:
        if count > most or (len(merits) > _PATIENCE and max(merits[-_PATIENCE:]) < max(merits) - _HOPELESS):
            break
        labelings, stability = refits.division(count)
        explained = np.mean([variation_explained(judged, codes) or 0 for codes in labelings[:2]])
        cost = _GROUP_COST * math.log(count) if has_valleys else _SEGMENT_COST * count**2
        merits.append(stability + float(explained) - cost)
        members += [(codes, math.exp(merits[-1] / _TEMPERATURE)) for codes in labelings]
    return members
