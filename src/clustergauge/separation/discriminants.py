"""Linear discriminant analysis (LDA) on the principal axes, which settles close votes among neighbours.

A distance weighs all directions alike. LDA weighs most those in which clusters differ and are tight.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blas, blocks
from ..geometry.axes import GROUP_AXES, Axes, axes_of
from ..geometry.filling import filled_in, has_columns
from ..geometry.space import Space

_FEWEST_COLUMNS = 4  # In fewer columns, neighbours are reliable, and clusters are often not Gaussian.
_SHRINKAGE = 0.02  # This share of the mean variance is added to the covariance's diagonal.
_TEMPERATURE = 2  # The log odds are divided by this, since real clusters have longer tails than Gaussians.
_VALUES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Discriminants:
    """A fitted LDA model: the log odds of cluster c at the point x are slopes[c] · x + offsets[c]."""

    axes: Axes
    slopes: Array
    offsets: Array

    @classmethod
    def of(
        cls, space: Space, labels: Array, trust: Array, noise: int, sample: Space
    ) -> "Discriminants | None":
        """Fit LDA to the rows of ``space``, weighted by ``trust``, on the principal axes of ``sample``.

        ``noise`` is the highest label, and is left out. Return None if the space has too few columns.
        """
        if not has_columns(space) or space.n_columns < _FEWEST_COLUMNS:
            return None
        axes, members = axes_of(sample, GROUP_AXES), np.flatnonzero(labels < noise)
        points, labels, trust = _projected(axes, space, members), labels[members], trust[members]
        weights = np.bincount(labels, trust, noise) + 1e-300
        sums = np.column_stack([np.bincount(labels, trust * column, noise) for column in points.T])
        means = sums / weights[:, None]
        within = np.zeros((points.shape[1],) * 2)
        with blas.one_thread(), np.errstate(all="ignore"):
            for part in itertools.starmap(slice, blocks.spans(len(points), _VALUES_AT_ONCE // len(within))):
                offsets = points[part] - means[labels[part]]
                within += (offsets.T * trust[part]) @ offsets / weights.sum()
            if not 1e-24 < (ridge := _SHRINKAGE * within.diagonal().mean()) < np.inf:
                return None
            slopes = np.linalg.solve(within + ridge * np.eye(len(within)), means.T).T
        offsets = np.log(weights) - (means * slopes).sum(axis=1) / 2
        return cls(axes, slopes / _TEMPERATURE, offsets / _TEMPERATURE)

    def posteriors(self, space: Space, rows: Array, support: Matrix) -> Array:
        """Return a probability for each stored entry of ``support``, a sparse matrix of rows by labels.

        Among a row's m stored labels, the noise gets 1 / m, and the clusters share the rest by their odds.
        """
        n_labels = np.diff(support.indptr)
        shares, places = np.repeat(1 / n_labels, n_labels), np.repeat(np.arange(len(rows)), n_labels)
        if len(asked := np.flatnonzero((n_labels > 1)[places] & (support.indices < len(self.offsets)))):
            contested, starts, places = np.unique(places[asked], return_index=True, return_inverse=True)
            points, clusters = _projected(self.axes, space, rows[contested]), support.indices[asked]
            log_odds = self.offsets[clusters]
            for column, slopes in zip(points.T, self.slopes.T, strict=True):
                log_odds += column[places] * slopes[clusters]
            odds = np.exp(log_odds - np.maximum.reduceat(log_odds, starts)[places])
            scales = np.add.reduceat(shares[asked], starts) / np.add.reduceat(odds, starts)
            shares[asked] = odds * scales[places]
        return shares


def _projected(axes: Axes, space: Space, rows: Array) -> Array:
    points = np.empty((len(rows), axes.points.shape[1]))
    for low, high in blocks.spans(len(rows), max(1, _VALUES_AT_ONCE // space.n_columns)):
        part = filled_in(space.subset(rows[low:high]))
        points[low:high] = axes.of(part.distance.embed(part.data))
    return points
