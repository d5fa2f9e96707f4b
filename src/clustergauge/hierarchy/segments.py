"""Divisions of the rows that are useful, whether or not gaps part them.

For each count, unlike methods are fitted to parts of the rows. A count is good if they come to the same
segments, and if those explain more of the variation than so many would anyway.
"""

import itertools
import math
from dataclasses import dataclass, field, replace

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

_REFITS, _KEPT = 6, 0.7  # for each count, and the share of the rows that each sees
_BULK = 0.98  # of the rows; the rest are drawn in, or a few outliers would make the steadiest segment
_STARTS = 3
# These three come from ``benchmarks/mixed.py``, whose figures change little over a wide range of each.
_GROUP_COST = 0.15  # of merit, for each e-fold of groups: a doubling must explain a tenth more
_SEGMENT_COST = 0.005  # times the square of the count. Cuts of one mass always explain more, and serve less.
_DECISIVE = 0.1  # so much more merit makes a count e times as weighty
_HOPELESS, _PATIENCE = 0.3, 2  # after so many counts so far below the best merit, no more are tried
_SEEDS = 2**32


@dataclass(frozen=True)
class Division:
    count: int
    labelings: list[Array]
    stability: float  # their mean adjusted Rand index with one another


@dataclass(frozen=True, eq=False)
class Refits:
    """It holds arrays alone, so that a result can keep it for a plot that may never be drawn."""

    points: Array
    order: Array  # in which rows are drawn
    weights: Array | None
    typed: tuple[Coding, Array] | None  # the rows themselves, if latent classes can take them
    seed: int
    _found: dict[int, Division] = field(default_factory=dict)

    @classmethod
    def of(cls, space: Space, seed: int) -> "Refits":
        """The space is in memory and of a few thousand rows."""
        if space.gower is None:
            return cls(
                winsorise(axes_of(space).points, _BULK), space.neutral_order(), space.weights, None, seed
            )
        typed = space.gower.coding, space.data
        return cls(space.coordinates().data, space.neutral_order(), space.weights, typed, seed)

    def division(self, count: int) -> Division:
        if count not in self._found:
            labelings = list(blocks.run(lambda turn: self._refit(count, turn), range(_REFITS)))
            stability = np.mean([match(*pair) for pair in itertools.combinations(labelings, 2)])
            self._found[count] = Division(count, labelings, float(stability))
        return self._found[count]

    def _refit(self, count: int, turn: int) -> Array:
        from sklearn.cluster import KMeans

        rng = generator(self.seed, Stream.SEGMENT_REFITS, turn)
        rows = rng.permutation(self.order)[: max(round(_KEPT * len(self.order)), count)]
        weights, seed = None if self.weights is None else self.weights[rows], int(rng.integers(_SEEDS))
        if self.typed is not None and turn % 2:
            coding, table = self.typed
            return Table(coding, table[rows], weights).fit(count, seed, _STARTS)[0].predict(table)
        with capturing_warnings(), blas.one_thread():  # it warns if there are fewer distinct rows
            model = KMeans(count, n_init=_STARTS, random_state=seed)
            return model.fit(self.points[rows], sample_weight=weights).predict(self.points)


def weighed_divisions(refits: Refits, space: Space, has_valleys: bool) -> list[tuple[Division, float]]:
    """Each with its weight, in no particular unit. ``space`` holds the rows of ``refits``."""
    judged = space if space.kind.is_mixed else replace(Space.euclidean(refits.points), weights=space.weights)
    divisions, merits = [], list[float]()
    for count in SEGMENT_COUNTS:
        is_hopeless = len(merits) > _PATIENCE and max(merits[-_PATIENCE:]) < max(merits) - _HOPELESS
        if is_hopeless or count > max(
            space.n_rows / ROWS_A_SEGMENT, min(SEGMENT_COUNTS[2], space.n_rows // 2)
        ):
            break
        divisions.append(division := refits.division(count))
        explained = np.mean([variation_explained(judged, codes) or 0 for codes in division.labelings[:2]])
        cost = _GROUP_COST * math.log(count) if has_valleys else _SEGMENT_COST * count**2
        merits.append(division.stability + float(explained) - cost)
    return [(each, math.exp(merit / _DECISIVE)) for each, merit in zip(divisions, merits, strict=True)]
