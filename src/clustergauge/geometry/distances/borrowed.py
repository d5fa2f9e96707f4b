"""Distances that something else computes: a rare name, or the user's callable."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..._base.alerts import alert
from ..._base.errors import InputError, as_input_error
from ..._base.types import Array, Matrix, Metric
from ...compute import blas
from ...data.containers import distance_matrices
from ...data.containers.sources import Source
from ...sampling import evenly_spaced
from .base import Distance, Packed
from .table import name_of_metric

_TRIED_ROWS = 16  # 256 calls show what kind of function it is
_LEAST_DUST = 1e-6  # float32's on a value of 1, for when the tried rows are all alike


@dataclass(frozen=True)
class BorrowedDistance(Distance):
    """Asks scikit-learn, and through it SciPy, for one tile at a time."""

    metric: Metric = ""
    options: dict[str, Any] = field(default_factory=dict)
    takes_flags: bool = False
    dust: float = np.inf  # how far below 0 rounding may take a value

    def pack(self, raw: Matrix, ids: Array) -> Packed:
        rows = self.embed(raw)
        return Packed(rows.astype(bool) if self.takes_flags else rows, ids)

    def tried_on(self, source: Source) -> "BorrowedDistance":
        """Refuse a callable that is a similarity, and warn of one that is not symmetric."""
        ids = evenly_spaced(source.shape[0], _TRIED_ROWS)
        rows = self.embed(source.take(ids))
        tile = self._between(rows, rows.copy())  # given one array twice, scikit-learn would mirror one half
        tile = np.where(np.isfinite(tile), tile, np.nan)
        dust = distance_matrices.ROUNDING_TOLERANCE * distance_matrices.typical_distance(tile)
        to_others = np.nansum(tile, axis=1) - np.nan_to_num(own := tile.diagonal())
        if len(ids) > 1 and np.mean(own > to_others / (len(ids) - 1) + dust) > 0.5:
            raise self._no_distance("is larger from a row to itself than to other rows")
        gaps = np.nan_to_num(np.abs(tile - tile.T) - distance_matrices.ROUNDING_TOLERANCE * np.abs(tile))
        if gaps.max() > dust:
            i, j = divmod(int(gaps.argmax()), len(ids))
            alert(distance_matrices.asymmetry_note(tile[i, j], tile[j, i], (int(ids[i]), int(ids[j]))))
        return replace(self, dust=max(dust, _LEAST_DUST))

    def _rdists(self, queries: Packed, targets: Packed, start: int, stop: int) -> Array:
        tile = self._between(queries.values, targets.values[start:stop])
        wrong = ~(np.isfinite(tile) & (tile >= -self.dust)) & (
            queries.ids[:, None] != targets.ids[start:stop]
        )
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            pair = f"rows {queries.ids[i]} and {targets.ids[start + j]} (counting from 0)"
            if np.isfinite(tile[i, j]):
                raise self._no_distance(f"is negative ({tile[i, j]:g}) between {pair}")
            raise InputError(
                f"The distance {self.metric!r} is undefined between {pair}. "
                "Drop those rows or choose another metric."
            )
        return np.maximum(tile, 0, out=tile)

    def _between(self, rows: Matrix, others: Matrix) -> Array:
        from sklearn.metrics import pairwise_distances

        with blas.one_thread(), as_input_error():
            tile = pairwise_distances(rows, others, self.metric, **self.options)
        return np.ascontiguousarray(tile, dtype=np.float64)

    def _no_distance(self, why: str) -> InputError:
        return InputError(
            f"The metric {name_of_metric(self.metric)!r} {why}, so it is not a distance. Is it a similarity? "
            f"{distance_matrices.CONVERT}"
        )
