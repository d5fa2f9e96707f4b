"""Find markers, which are the named features that are high in one group of rows. Sparse data stays sparse.

There are no p-values, since the clusters came from the same data.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.types import Array, Matrix
from ...compute import blocks
from ...data.containers.arrays import as_dense, is_sparse, stored_values
from ...data.metadata.features import Features, by_rows, rows_of

MARKERS = 10
_LEAST_EFFECT = 0.5  # Cohen's "medium"
_CHANCE_MARGIN = 1.0  # the standard errors that are required beyond the best that chance gives
_FEWEST_ROWS = 3
_DEPTH = 1e4  # the usual total that each cell's counts are scaled to
_LEAST_VARIANCE = 0.01  # as a share of the overall variance; it keeps the effect of a constant finite
_LARGEST = 1e140  # a larger value has no square, and counts as missing
_TRIED_ROWS, _VALUES_AT_ONCE = 200, 2**20


@dataclass(frozen=True)
class Moments:
    """The count, sum and sum of squares of each feature in each group, ignoring missing values."""

    features: Features
    origin: Array  # this is subtracted before squaring
    unit: Array
    level: Array  # a row "has" a feature above this: 0 for counts, and else the overall mean
    counts: Array
    sums: Array
    squares: Array
    having: Array

    @classmethod
    def of(cls, features: Features, groups: Array, n_groups: int, weights: Array | None = None) -> "Moments":
        """Sum the features by group. ``groups`` has an entry for each row, which is -1 to leave it out."""
        from scipy import sparse

        matrix, width = by_rows(features.matrix), len(features.names)

        def read(start: int, stop: int) -> Matrix:
            rows = rows_of(matrix, start, stop)
            rows = _log_normalised(rows) if features.are_counts else rows
            if len(hidden := features.hidden):  # a feature that is always zero cannot be a marker
                where = np.isin(rows.indices, hidden) if is_sparse(rows) else np.s_[:, hidden]
                stored_values(rows)[where] = 0
            return rows

        head = read(0, _TRIED_ROWS)
        per_row = max(head.nnz // head.shape[0], 1) if is_sparse(head) else width
        spans = blocks.spans(len(groups), max(_VALUES_AT_ONCE // per_row, n_groups))
        origin, unit = _origin_and_unit(head)
        # The weights are scaled to average 1, so that no marker looks more certain than its rows make it.
        weights = np.ones(len(groups)) if weights is None else weights / weights[groups >= 0].mean()

        def totals(values_of: Any) -> list[Array]:
            def of_block(span: tuple[int, int]) -> list[Matrix]:
                own = groups[slice(*span)]
                rows = np.flatnonzero(own >= 0)
                adding = sparse.csr_array((weights[span[0] + rows], (own[rows], rows)), (n_groups, len(own)))
                with np.errstate(over="ignore"):
                    return [adding @ values for values in values_of(read(*span))]

            found: list[Any] = []
            for parts in blocks.run(of_block, spans, "Finding markers"):
                found = [total + part for total, part in zip(found, parts, strict=True)] if found else parts
            return list(map(as_dense, found))

        missing, sums, squares, positive, negative = totals(lambda rows: _powers(rows, origin, unit))
        counts = np.bincount(groups + 1, weights, n_groups + 1)[1:, None] - missing
        is_count = ~negative.any(axis=0) & (positive.sum(axis=0) < counts.sum(axis=0) * (1 - 1e-12))
        level, having = np.zeros(width), positive
        if not is_sparse(head) and not is_count.all():
            means = origin + unit * sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
            level = np.where(is_count, 0, means)
            [having] = totals(lambda rows: [rows > level])
        return cls(features, origin, unit, level, counts, sums, squares, having)

    @property
    def n_known(self) -> int:
        """The number of groups that can have markers. One more group, the last, holds all other rows."""
        return len(self.counts) - 1

    @functools.cached_property
    def _whole(self) -> list[Array]:
        return [each.sum(axis=0) for each in (self.counts, self.sums, self.squares, self.having)]

    def _stats(self, group: int | Array, against: int | None = None) -> tuple["_Stats", "_Stats", "_Stats"]:
        tables = self.counts, self.sums, self.squares, self.having
        own = [each[np.atleast_1d(group)].sum(axis=0) for each in tables]
        others = map(np.subtract, self._whole, own) if against is None else (each[against] for each in tables)
        return _Stats(*own), _Stats(*others), _Stats(*self._whole)

    def markers(self, group: int | Array, against: int | None = None) -> list[dict[str, Any]]:
        """Return the markers of some groups, ranked by Cohen's d against another or else all other rows."""
        inside, outside, whole = self._stats(group, against)
        variance = np.maximum((inside.variance + outside.variance) / 2, _LEAST_VARIANCE * whole.variance)
        effect = (inside.mean - outside.mean) / np.sqrt(np.where(variance > 1e-20, variance, np.inf))
        error = np.sqrt(1 / np.maximum(inside.count, 1) + 1 / np.maximum(outside.count, 1))
        least = np.maximum(_LEAST_EFFECT, (np.sqrt(2 * np.log(len(effect) + 1)) + _CHANCE_MARGIN) * error)
        kept = np.flatnonzero((effect >= least) & (np.minimum(inside.count, outside.count) >= _FEWEST_ROWS))
        return [
            {
                "name": self.features.names[at],
                "effect_size": float(effect[at]),
                "share_inside": float(inside.having[at] / inside.count[at]),
                "share_outside": float(outside.having[at] / outside.count[at]),
                "above": float(self.level[at]),
            }
            for at in kept[np.argsort(-effect[kept], kind="stable")[:MARKERS]].tolist()
        ]

    def contrasts(self, group: int) -> tuple[Array, Array, Array]:
        """Return the group's means, the overall means, and their differences in standard deviations."""
        inside, _, whole = self._stats(group)
        known = (inside.count > 0) & (whole.variance > 1e-20)
        contrast = (inside.mean - whole.mean) / np.sqrt(np.where(known, whole.variance, np.inf))
        return self.origin + self.unit * inside.mean, self.origin + self.unit * whole.mean, contrast


def group_codes(members: Sequence[Array], n_rows: int, fill: int) -> Array:
    """Return each row's group, given the rows of each group. A row in none gets ``fill``."""
    codes = np.full(n_rows, fill)
    for code, rows in enumerate(members):
        codes[rows] = code
    return codes


class _Stats:
    def __init__(self, count: Array, sums: Array, squares: Array, having: Array) -> None:
        divisor = np.where(count > 1e-9, count, 1)
        self.count, self.having, self.mean = count, having, sums / divisor
        self.variance = np.maximum(squares / divisor - self.mean**2, 0)


def _log_normalised(counts: Matrix) -> Matrix:
    """Turn counts into log(1 + counts per 10,000), in place."""
    values = np.nan_to_num(stored_values(counts))
    if is_sparse(counts):
        owners = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        totals = np.bincount(owners, values, counts.shape[0])[owners]
    else:
        totals = values.sum(axis=1, keepdims=True)
    stored_values(counts)[:] = np.log1p(np.abs(stored_values(counts)) * _DEPTH / np.maximum(totals, 1))
    return counts


def _origin_and_unit(head: Matrix) -> tuple[Array, Array]:
    """Return a shift and a scale that keep the squares of large or extreme values accurate."""
    if is_sparse(head):
        return np.zeros(head.shape[1]), np.ones(head.shape[1])
    known = np.isfinite(head)
    origin = np.where(known, head, 0)[known.argmax(axis=0), np.arange(head.shape[1])]
    unit = np.abs(np.where(known, head - origin, 0)).max(axis=0)
    return origin, np.where(unit > 0, unit, 1.0)


def _powers(rows: Matrix, origin: Array, unit: Array) -> list[Matrix]:
    """Return the terms to sum: missing flags, values, squares, and flags for above and below 0."""
    if not is_sparse(rows):
        scaled = (rows - origin) / unit
        missing = ~(np.abs(scaled) < _LARGEST)
        scaled[missing] = 0
        return [missing, scaled, scaled * scaled, (rows > 0) & ~missing, rows < 0]
    missing = ~(np.abs(rows.data) < _LARGEST)
    values = np.where(missing, 0, rows.data)
    parts = missing, values, values * values, values > 0, values < 0
    new, at, shape = type(rows), (rows.indices, rows.indptr), rows.shape
    return [new((each.astype(float), *at), shape) if each.any() else new(shape) for each in parts]
