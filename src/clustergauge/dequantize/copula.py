"""Categories and gaps, made continuous. Otherwise each combination of levels would be a cluster.

Each column is read as a cut of a hidden normal scale, and the scales may be correlated (Hoff, 2007). Drawing
their values by Gibbs sampling fills the steps between levels as one mass of rows would fill them. A gap that
is left is then one that neither a single step nor correlation explains.
"""

from collections.abc import Sequence

import numpy as np

from .._base.types import Array
from ..compute import blas, blocks
from ..geometry.coding import ColumnCode
from .discrete_levels import unrounded

MOST_SCALES = 128  # columns, the heaviest first; a round's cost grows with their square
_ROUNDS = 30  # the correlations of flags have settled by then
_PRIOR_ROWS = 0.5  # for each column; rows of no correlation, which keep a small table from inventing any
_FARTHEST = 5.0  # standard deviations; past that, the normal's inverse has no digits left


class GaussianCopula:
    """``values`` has a scale for each of ``columns``. ``classes`` of rows each get a middle of their own."""

    def __init__(
        self,
        columns: Sequence[ColumnCode],
        rows: Array,
        rng: np.random.Generator,
        classes: Array | None = None,
    ) -> None:
        self.columns = sorted(columns, key=lambda column: -column.weight)[:MOST_SCALES]
        self.rows, self.rng = rows, rng
        shape = len(self.columns), len(rows)
        self.values, self._low, self._high = np.zeros(shape), np.full(shape, -np.inf), np.full(shape, np.inf)
        with blas.one_thread():
            self._cut()
            for _ in range(_ROUNDS):
                blocks.checkpoint()
                self._draw_again(np.zeros(len(rows), int) if classes is None else classes)

    def points(self) -> Array:
        """Numbers keep their own shape, and so their gaps. Each column's variance is its weight."""
        points = np.zeros((len(self.rows), max(len(self.columns), 1)))
        for at, (column, scale) in enumerate(zip(self.columns, self.values, strict=True)):
            known = ~np.isnan(own := self.rows[:, column.place])
            if column.has_shape and known.any():
                spread = unrounded((own[known, None] - column.origin) / column.spread, self.rng)
                scale = np.interp(scale, np.sort(scale[known]), np.sort(spread[:, 0]))
            points[:, at] = (scale - scale.mean()) / (scale.std() or 1.0) * column.weight**0.5
        return points

    def one_mass(self) -> Array:
        """A table with the same values, gaps and correlations, from scales that make a single bell."""
        drawn, table = self.rng.normal(size=self.values.T.shape), self.rows.copy()
        with blas.one_thread():
            variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(self.values)))
            # Exactly uncorrelated first, or chance would add to the correlations.
            drawn = np.linalg.qr(drawn - drawn.mean(axis=0))[0] @ (directions * np.sqrt(variances.clip(0))).T
        for column, scale, other in zip(self.columns, self.values, drawn.T, strict=True):
            known = np.flatnonzero(~np.isnan(table[:, column.place]))
            table[known[np.argsort(other[known])], column.place] = self.rows[
                known[np.argsort(scale[known])], column.place
            ]
        return table

    def _cut(self) -> None:
        """Find the stretch of its scale that each value stands for, and draw a first place on it."""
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

    def _draw_again(self, classes: Array) -> None:
        sizes, prior = np.maximum(np.bincount(classes), 1), _PRIOR_ROWS * len(self.columns)
        middles = np.array([(np.bincount(classes, scale) / sizes)[classes] for scale in self.values])
        offsets = self.values - middles
        scatter = offsets @ offsets.T + prior * np.eye(len(offsets))
        precisions = np.linalg.inv(scatter / (len(classes) + prior))
        for at, precision in enumerate(precisions):
            self._draw(at, self.values[at] - precision @ offsets / precision[at], precision[at] ** -0.5)
            offsets[at] = self.values[at] - middles[at]

    def _draw(self, at: int, mean: Array | float, spread: float) -> None:
        from scipy.special import ndtr, ndtri

        low, high = self._low[at], self._high[at]
        shares = self.rng.uniform(ndtr((low - mean) / spread), ndtr((high - mean) / spread))
        self.values[at] = (mean + spread * ndtri(shares).clip(-_FARTHEST, _FARTHEST)).clip(low, high)


def _ranks_of_levels(codes: Array, others: Array) -> Array:
    """Categories have no order, so give them the one along which the other columns change most."""
    roots = np.sqrt(np.bincount(codes))
    sums = np.eye(len(roots))[codes].T @ (others - others.mean(axis=0))
    places = np.linalg.svd(sums / roots[:, None], full_matrices=False)[0][:, 0] / roots
    return np.argsort(np.argsort(places, kind="stable"))
