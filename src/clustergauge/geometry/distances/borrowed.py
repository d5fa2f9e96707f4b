"""Distances that scikit-learn or SciPy computes: the rarer metrics, and the user's own function."""

from dataclasses import dataclass, replace

import numpy as np

from ..._base.alerts import alert
from ..._base.errors import InputError, as_input_error
from ..._base.types import Array, Matrix, Metric
from ...compute import blas
from ...data.containers import distance_matrices
from ...data.containers.sources import Source
from ...sampling import evenly_spaced
from .base import Distance, Packed
from .table import Params, kind_of, name_of_metric

_TRIED_ROWS = 16  # Their 256 pairs are enough to show whether a function is a distance.
_LEAST_TOLERANCE = 1e-6  # This allows for float32's rounding, in case the tried rows are all equal.


@dataclass(frozen=True)
class BorrowedDistance(Distance):
    """A distance whose tiles come from scikit-learn's ``pairwise_distances``."""

    metric: Metric
    options: Params
    tolerance: float = np.inf  # how far below 0 rounding may take a value
    _is_zero_to_itself = False

    def pack(self, raw: Matrix, ids: Array) -> Packed:
        rows = self.embed(raw)
        return Packed(rows.astype(bool) if kind_of(self.metric).takes_flags else rows, ids)

    def tried_on(self, source: Source) -> "BorrowedDistance":
        """Test the metric on a few rows, and return a copy whose ``tolerance`` suits the values seen.

        Refuse a similarity, and warn of an asymmetric function.
        """
        ids = evenly_spaced(source.shape[0], _TRIED_ROWS)
        rows = self.embed(source.take(ids))
        tile = self._between(rows, rows.copy())  # Given one array twice, scikit-learn would mirror one half.
        tile = np.where(np.isfinite(tile), tile, np.nan)
        tolerance = distance_matrices.ROUNDING_TOLERANCE * distance_matrices.typical_distance(tile)
        to_others = np.nansum(tile, axis=1) - np.nan_to_num(own := tile.diagonal())
        if len(ids) > 1 and np.mean(own > to_others / (len(ids) - 1) + tolerance) > 0.5:
            raise self._no_distance("is larger from a row to itself than to other rows")
        asymmetry = np.nan_to_num(np.abs(tile - tile.T) - distance_matrices.ROUNDING_TOLERANCE * np.abs(tile))
        if asymmetry.max() > tolerance:
            i, j = divmod(int(asymmetry.argmax()), len(ids))
            alert(distance_matrices.asymmetry_note(tile[i, j], tile[j, i], (int(ids[i]), int(ids[j]))))
        return replace(self, tolerance=max(tolerance, _LEAST_TOLERANCE))

    def _rdists(self, queries: Packed, targets: Packed, part: slice, window: object) -> Array:
        tile, ids = self._between(queries.values, targets.values[part]), targets.ids[part]
        wrong = ~(np.isfinite(tile) & (tile >= -self.tolerance)) & (queries.ids[:, None] != ids)
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            pair = f"rows {queries.ids[i]} and {ids[j]} (counting from 0)"
            if np.isfinite(tile[i, j]):
                raise self._no_distance(f"is negative ({tile[i, j]:g}) between {pair}")
            remedy = "Drop those rows or choose another metric."
            raise InputError(f"The distance {self.metric!r} is undefined between {pair}. {remedy}")
        return np.maximum(tile, 0, out=tile)

    def _between(self, rows: Matrix, others: Matrix) -> Array:
        from sklearn.metrics import pairwise_distances

        with blas.one_thread(), as_input_error():
            tile = pairwise_distances(rows, others, self.metric, **self.options)
        return np.ascontiguousarray(tile, dtype=np.float64)

    def _no_distance(self, why: str) -> InputError:
        problem = f"The metric {name_of_metric(self.metric)!r} {why}, so it is not a distance."
        return InputError(f"{problem} Is it a similarity? {distance_matrices.CONVERT}")
