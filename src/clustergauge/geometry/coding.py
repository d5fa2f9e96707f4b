"""Numbers, categories and gaps as plain coordinates, for the methods that cannot work from distances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..data.containers.schema import Column

FEW_VALUES = 4  # numbers that take no more have no bell to fit, and are counted as levels
_MOST_LEVELS = 24  # the rarer ones of a category share one more
_FARTHEST = 4.0  # standard deviations; a stray value would otherwise claim a cluster
_PILE, _TOWERS = 0.02, 4  # a pile holds that share of the rows, and so many times any value inside the range
_SPREAD = 0.5  # the standard deviation of a flag that is true in half the rows, and so of a number too


@dataclass(frozen=True)
class ColumnCode:
    place: int
    weight: float
    has_shape: bool  # whether the spacing of its values can show a gap
    is_amount: bool  # whether one coordinate holds it, or else one for each level
    is_discrete: bool  # whether it has few enough values to count each
    levels: Array  # the commonest values, in rising order
    shares: Array  # of each, and last of all the others, if there are any
    origin: float
    spread: float
    grain: float  # the variance, in its own, that rounding to its steps hides

    @classmethod
    def of(cls, place: int, column: Column, weight: float, known: Array) -> "ColumnCode":
        values, counts = np.unique(known, return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_LEVELS])
        shares = np.trim_zeros(np.append(counts[kept], len(known) - counts[kept].sum())) / len(known)
        extent = values[-1] - values[0]  # the unit, in which squares cannot overflow
        along = (values - values[0]) / extent
        mean = np.average(along, weights=counts)
        variance = np.average((along - mean) ** 2, weights=counts)
        return cls(
            place,
            weight,
            column.kind == "number" and len(values) > 2 and not _is_piled_up(counts),
            column.has_order and len(values) > 2,
            len(values) <= (FEW_VALUES if column.kind == "number" else _MOST_LEVELS) or not column.has_order,
            values[kept],
            shares,
            float(values[0] + mean * extent),
            float(np.sqrt(variance) * extent),
            float(np.average(np.gradient(along) ** 2, weights=counts**2.0) / variance / 6),
        )

    def codes(self, rows: Array) -> Array:
        """Places among the shares, with -1 for a gap."""
        column, last = rows[:, self.place], len(self.shares) - 1
        found = np.searchsorted(self.levels, column).clip(max=len(self.levels) - 1)
        return np.where(np.isnan(column), -1, np.where(self.levels[found] == column, found, last))

    def indicators(self, rows: Array) -> Array:
        return (self.codes(rows)[:, None] == np.arange(len(self.shares))).astype(np.float64)

    def scores(self, rows: Array) -> Array:
        """In standard deviations, with 0 for a gap."""
        return np.nan_to_num((rows[:, self.place] - self.origin) / self.spread).clip(-_FARTHEST, _FARTHEST)

    def coordinates(self, rows: Array) -> Array:
        """Two levels are 1 apart, and a gap is at the mean."""
        if self.is_amount:
            return _SPREAD * self.scores(rows)[:, None]
        held = self.indicators(rows)
        held -= held.sum(axis=1, keepdims=True) * self.shares
        return held[:, 1:] if len(self.shares) == 2 else held * 0.5**0.5


def _is_piled_up(counts: Array) -> bool:
    """At one end, as amounts are at 0 and at a cap. To lie there or not is a flag, and one flag is no gap."""
    return bool(counts[[0, -1]].max() >= max(_PILE * counts.sum(), _TOWERS * counts[1:-1].max()))


@dataclass(frozen=True)
class Coding:
    """The columns that vary and have a weight. Their weights average 1."""

    columns: tuple[ColumnCode, ...]

    @classmethod
    def of(cls, schema: Sequence[Column], weights: Array, rows: Array) -> "Coding":
        used = np.flatnonzero((weights > 0) & (np.fmax.reduce(rows) > np.fmin.reduce(rows))).tolist()
        unit = weights[used].mean() if used else 1.0
        return cls(
            tuple(
                ColumnCode.of(at, schema[at], weights[at] / unit, rows[~np.isnan(rows[:, at]), at])
                for at in used
            )
        )

    def coordinates(self, rows: Array) -> Array:
        parts = [column.coordinates(rows) * column.weight**0.5 for column in self.columns]
        return np.hstack(parts) if parts else np.zeros((len(rows), 1))
