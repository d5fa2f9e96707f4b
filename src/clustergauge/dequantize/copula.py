"""Categories and missing values, made continuous. Otherwise each combination of levels would be a cluster.

In a Gaussian copula, each column is a latent normal variable cut into intervals, and the latent variables may
be correlated (Hoff, 2007). Gibbs sampling of them fills the gaps between levels as a single cluster would.
Any density valley that remains is one that neither discreteness nor correlation explains.
"""

from collections.abc import Sequence

import numpy as np

from .._base.types import Array
from ..compute import blas, blocks
from ..geometry.coding import ColumnCode
from .discrete_levels import unrounded

_MOST_COLUMNS = 128  # Only the columns of most weight are used, since a round's cost grows with their square.
_ROUNDS = 30  # The correlations of flags have settled by then.
_PRIOR_ROWS = 0.5  # A prior of this many uncorrelated rows per column keeps small tables from overfitting.
_FARTHEST = 5.0  # Past this many standard deviations, the normal quantile function has no digits left.


class GaussianCopula:
    """A draw of the latent normal value behind each cell. Each of the rows' ``classes`` has its own mean."""

    def __init__(
        self, columns: Sequence[ColumnCode], rows: Array, rng: np.random.Generator, classes: Array
    ) -> None:
        self.columns = sorted(columns, key=lambda column: -column.weight)[:_MOST_COLUMNS]
        self.rows, self.rng = rows, rng
        shape = len(self.columns), len(rows)
        self.values, self._low, self._high = np.zeros(shape), np.full(shape, -np.inf), np.full(shape, np.inf)
        with blas.one_thread():
            self._start()
            for _ in range(_ROUNDS):
                blocks.checkpoint()
                self._gibbs_round(classes)

    def points(self) -> Array:
        """Return continuous rows. Numeric columns keep their shape, and a column's variance is its weight."""
        points = np.zeros((len(self.rows), max(len(self.columns), 1)))
        for at, (column, latent) in enumerate(zip(self.columns, self.values, strict=True)):
            known = ~np.isnan(own := self.rows[:, column.place])
            if column.has_shape and known.any():
                spread = unrounded((own[known, None] - column.origin) / column.spread, self.rng)
                latent = np.interp(latent, np.sort(latent[known]), np.sort(spread[:, 0]))
            points[:, at] = (latent - latent.mean()) / (latent.std() or 1.0) * column.weight**0.5
        return points

    def null_table(self) -> Array:
        """Return a table with the same marginals, missing values and correlations, but from one Gaussian."""
        drawn, table = self.rng.normal(size=self.values.T.shape), self.rows.copy()
        with blas.one_thread():
            variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(self.values)))
            # QR first makes the draws exactly uncorrelated, or chance would add to the correlations.
            drawn = np.linalg.qr(drawn - drawn.mean(axis=0))[0] @ (directions * np.sqrt(variances.clip(0))).T
        for column, latent, other in zip(self.columns, self.values, drawn.T, strict=True):
            known = np.flatnonzero(~np.isnan(table[:, column.place]))
            in_order = self.rows[known[np.argsort(latent[known])], column.place]
            table[known[np.argsort(other[known])], column.place] = in_order
        return table

    def _start(self) -> None:
        """Find the latent interval that each cell stands for, and draw a first value in it."""
        from scipy.special import ndtri

        parts = [column.coordinates(self.rows) for column in self.columns]
        points, ends = np.hstack([self.rows[:, :0], *parts]), np.cumsum([part.shape[1] for part in parts])
        for at, column in enumerate(self.columns):
            known = ~np.isnan(self.rows[:, column.place])
            values = self.rows[:, column.place] if column.is_amount else column.codes(self.rows)
            codes = np.unique(values[known], return_inverse=True)[1]
            if not column.is_amount and len(parts) > 1 and codes.max(initial=0) > 1:
                others = np.delete(points[known], np.s_[ends[at] - parts[at].shape[1] : ends[at]], axis=1)
                codes = _ranks_of_levels(codes, others)[codes]
            edges = ndtri(np.append(0, np.cumsum(np.bincount(codes))) / max(len(codes), 1))
            self._low[at, known], self._high[at, known] = edges[codes], edges[codes + 1]
            self._draw(at, 0.0, 1.0)

    def _gibbs_round(self, classes: Array) -> None:
        """Estimate the covariance within classes, and redraw each latent column given the others."""
        sizes, prior = np.maximum(np.bincount(classes), 1), _PRIOR_ROWS * len(self.columns)
        means = np.array([(np.bincount(classes, latent) / sizes)[classes] for latent in self.values])
        offsets = self.values - means
        scatter = offsets @ offsets.T + prior * np.eye(len(offsets))
        precisions = np.linalg.inv(scatter / (len(classes) + prior))
        for at, precision in enumerate(precisions):
            self._draw(at, self.values[at] - precision @ offsets / precision[at], precision[at] ** -0.5)
            offsets[at] = self.values[at] - means[at]

    def _draw(self, at: int, mean: Array | float, spread: float) -> None:
        """Draw the latent column ``at`` from a normal distribution, truncated to each cell's interval."""
        from scipy.special import ndtr, ndtri

        low, high = self._low[at], self._high[at]
        shares = self.rng.uniform(ndtr((low - mean) / spread), ndtr((high - mean) / spread))
        self.values[at] = (mean + spread * ndtri(shares).clip(-_FARTHEST, _FARTHEST)).clip(low, high)


def _ranks_of_levels(codes: Array, others: Array) -> Array:
    """Rank a nominal column's levels along the main axis of their means in the other columns, ``others``."""
    roots = np.sqrt(np.bincount(codes))
    sums = np.eye(len(roots))[codes].T @ (others - others.mean(axis=0))
    places = np.linalg.svd(sums / roots[:, None], full_matrices=False)[0][:, 0] / roots
    return np.argsort(np.argsort(places, kind="stable"))
