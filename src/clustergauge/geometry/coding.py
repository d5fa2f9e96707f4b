"""Numbers, categories and missing values as Euclidean coordinates, for methods that need coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..data.containers.schema import Column

_FEW_VALUES = 4  # A numeric column with no more values than this is modelled as discrete levels.
_MOST_LEVELS = 24  # Rarer levels are pooled into one more.
_FARTHEST = 4.0  # Z-scores are clipped to this, so that an outlier cannot become a cluster.
_SPIKE_SHARE, _SPIKE_RATIO = 0.02, 4  # A spike's least share of the rows, and ratio to any inner count
_SPREAD = 0.5  # Numbers get the standard deviation of a flag that is true in half of the rows.


@dataclass(frozen=True)
class ColumnCode:
    """How the column at index ``place`` is standardised or one-hot encoded."""

    place: int
    weight: float
    has_shape: bool  # whether the spacing of its values can show a density valley
    is_amount: bool  # whether it becomes one coordinate, and not one for each level
    is_discrete: bool  # whether it has few enough values to be modelled by their frequencies
    levels: Array  # the commonest values, in rising order
    shares: Array  # each level's share of the rows, and then the pooled share of any other values
    origin: float  # the mean
    spread: float  # the standard deviation
    grain: float  # the variance that rounding to discrete levels hides, over the column's variance

    @classmethod
    def of(cls, place: int, column: Column, weight: float, known: Array) -> "ColumnCode":
        """Fit the encoding to ``known``, the column's values that are not missing."""
        values, counts = np.unique(known, return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_LEVELS])
        shares = np.trim_zeros(np.append(counts[kept], len(known) - counts[kept].sum())) / len(known)
        extent = values[-1] - values[0]  # Dividing by the range keeps the squares from overflowing.
        scaled = (values - values[0]) / extent
        mean = np.average(scaled, weights=counts)
        variance = np.average((scaled - mean) ** 2, weights=counts)
        return cls(
            place,
            weight,
            column.kind == "number" and len(values) > 2 and not _has_end_spike(counts),
            column.has_order and len(values) > 2,
            len(values) <= (_FEW_VALUES if column.kind == "number" else _MOST_LEVELS) or not column.has_order,
            values[kept],
            shares,
            float(values[0] + mean * extent),
            float(np.sqrt(variance) * extent),
            float(np.average(np.gradient(scaled) ** 2, weights=counts**2.0) / variance / 6),
        )

    def codes(self, rows: Array) -> Array:
        """Return each row's level as an index into ``shares``, or -1 for a missing value."""
        column, last = rows[:, self.place], len(self.shares) - 1
        found = np.searchsorted(self.levels, column).clip(max=len(self.levels) - 1)
        return np.where(np.isnan(column), -1, np.where(self.levels[found] == column, found, last))

    def indicators(self, rows: Array) -> Array:
        """Return the one-hot encoding of the column. A missing value gives a row of zeros."""
        return (self.codes(rows)[:, None] == np.arange(len(self.shares))).astype(np.float64)

    def scores(self, rows: Array) -> Array:
        """Return the column's clipped z-scores, with 0 for a missing value."""
        return np.nan_to_num((rows[:, self.place] - self.origin) / self.spread).clip(-_FARTHEST, _FARTHEST)

    def coordinates(self, rows: Array) -> Array:
        """Return centred coordinates, in which two categories are 1 apart and a missing value is at 0."""
        if self.is_amount:
            return _SPREAD * self.scores(rows)[:, None]
        dummies = self.indicators(rows)
        dummies -= dummies.sum(axis=1, keepdims=True) * self.shares
        return dummies[:, 1:] if len(self.shares) == 2 else dummies * 0.5**0.5


def _has_end_spike(counts: Array) -> bool:
    """Return whether the least or greatest value is far commoner than the rest, as at 0 or at a cap.

    Such a spike acts as a flag, and a single flag is no evidence of clusters.
    """
    return bool(counts[[0, -1]].max() >= max(_SPIKE_SHARE * counts.sum(), _SPIKE_RATIO * counts[1:-1].max()))


@dataclass(frozen=True)
class Coding:
    """The encodings of a table's columns that vary and have a weight. The weights are scaled to average 1."""

    columns: tuple[ColumnCode, ...]

    @classmethod
    def of(cls, schema: Sequence[Column], weights: Array, rows: Array) -> "Coding":
        used = np.flatnonzero((weights > 0) & (np.fmax.reduce(rows) > np.fmin.reduce(rows))).tolist()
        unit = weights[used].mean() if used else 1.0
        known = ((at, rows[~np.isnan(rows[:, at]), at]) for at in used)
        return cls(tuple(ColumnCode.of(at, schema[at], weights[at] / unit, values) for at, values in known))

    def coordinates(self, rows: Array) -> Array:
        parts = [column.coordinates(rows) * column.weight**0.5 for column in self.columns]
        return np.hstack(parts) if parts else np.zeros((len(rows), 1))
