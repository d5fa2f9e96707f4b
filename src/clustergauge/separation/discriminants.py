"""How much a row is like each cluster as a whole, by linear discriminants on the main axes.

Distance weighs every column alike. This weighs most those in which clusters differ and their rows agree, so
it can settle what the neighbours leave open.
"""

from dataclasses import dataclass

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blas, blocks
from ..geometry.axes import GROUP_AXES, Axes, axes_of
from ..geometry.filling import filled_in, has_columns
from ..geometry.space import Space

_FEWEST_COLUMNS = 4  # in fewer, neighbours see all there is, and clusters are often not round
_SHRINKAGE = 0.02  # of the mean variance, added in every direction
_CAUTION = 2  # divides the log odds, as real clusters have longer tails than bells
_VALUES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Discriminants:
    axes: Axes
    slopes: Array  # a row for each cluster
    offsets: Array

    @classmethod
    def of(
        cls, voters: Space, labels: Array, trust: Array, count: int, typical: Space
    ) -> "Discriminants | None":
        """Labels from ``count`` on are in no cluster. The axes are those of ``typical``."""
        if not has_columns(voters) or voters.n_columns < _FEWEST_COLUMNS:
            return None
        axes, members = axes_of(typical, GROUP_AXES), np.flatnonzero(labels < count)
        points, labels, trust = _projected(axes, voters, members), labels[members], trust[members]
        weights = np.bincount(labels, trust, count) + 1e-300
        sums = np.column_stack([np.bincount(labels, trust * column, count) for column in points.T])
        means = sums / weights[:, None]
        points -= means[labels]
        with blas.one_thread(), np.errstate(all="ignore"):
            within = (points.T * trust) @ points / weights.sum()
            floor = _SHRINKAGE * within.diagonal().mean()
            if not 1e-24 < floor < np.inf:
                return None
            slopes = np.linalg.solve(within + floor * np.eye(len(within)), means.T).T
        return cls(axes, slopes / _CAUTION, (np.log(weights) - (means * slopes).sum(axis=1) / 2) / _CAUTION)

    def among(self, space: Space, rows: Array, support: Matrix) -> Array:
        """For each stored entry, that cluster's share of the row's likeness to the clusters that it hears of.

        The noise, which is like nothing, gets an even share.
        """
        heard = np.diff(support.indptr)
        shares, places = np.repeat(1 / heard, heard), np.repeat(np.arange(len(rows)), heard)
        asked = np.flatnonzero((heard > 1)[places] & (support.indices < len(self.offsets)))
        if len(asked):
            open_rows, starts, places = np.unique(places[asked], return_index=True, return_inverse=True)
            points, clusters = _projected(self.axes, space, rows[open_rows]), support.indices[asked]
            odds = self.offsets[clusters]
            for column, slopes in zip(points.T, self.slopes.T, strict=True):
                odds += column[places] * slopes[clusters]
            odds = np.exp(odds - np.maximum.reduceat(odds, starts)[places])
            shares[asked] = (
                odds * (np.add.reduceat(shares[asked], starts) / np.add.reduceat(odds, starts))[places]
            )
        return shares


def _projected(axes: Axes, space: Space, rows: Array) -> Array:
    points = np.empty((len(rows), axes.points.shape[1]))
    for low, high in blocks.spans(len(rows), max(1, _VALUES_AT_ONCE // space.n_columns)):
        part = filled_in(space.subset(rows[low:high]))
        points[low:high] = axes.of(part.distance.embed(part.data))
    return points
