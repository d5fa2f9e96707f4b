"""The map from rows in the user's units to the float64 rows between which distance is measured."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..compute.jit import frozen, helper, kernel
from ..compute.vectors import add_scaled, dot
from ..data.containers.arrays import is_sparse
from ..data.containers.sources import BLOCK_VALUES

Shape = Literal["flat", "unit", "centred unit", "sphere"]
_TINY, _LIFT = 1e-250, 2.0**600  # A smaller sum of squares may have underflowed, so its row is scaled up.


@dataclass(frozen=True)
class Embedding:
    """The map x → ((x · factor − centre) / spread) @ mixing, followed by a projection onto ``shape``.

    "unit" scales each row to length 1, "centred unit" subtracts the row's mean first, and "sphere" turns
    latitude and longitude into a 3D unit vector. Each row is mapped independently of the others.
    """

    factor: float = 1.0
    centre: Array | None = None
    spread: Array | None = None
    mixing: Array | None = None
    shape: Shape = "flat"
    is_plain: bool = False  # whether NumPy, and not a kernel, scales rows to unit length

    def __call__(self, raw: Matrix) -> Matrix:
        if is_sparse(raw):
            return self._sparse(raw)
        rows = self.scaled(raw)
        if self.mixing is not None:
            mixed = np.zeros((len(rows), self.mixing.shape[1]))
            _multiply(frozen(rows), self.mixing, mixed)
            rows = mixed
        if self.shape == "sphere":
            latitude, longitude = rows.T
            ring = np.cos(latitude)
            return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
        if self.shape == "centred unit":
            rows = rows - rows[:, :1]  # This makes a constant row exactly zero.
            rows -= rows.mean(axis=1, keepdims=True)
        if self.shape != "flat":
            rows = rows.copy() if np.may_share_memory(rows, raw) else rows
            (_normalise_with_numpy if self.is_plain else _normalise)(rows)
        return rows

    def is_same(self, other: "Embedding") -> bool:
        """Return whether two embeddings have equal fields. Arrays are compared by identity, for speed."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return all(a is b or (np.isscalar(a) and a == b) for a, b in pairs)

    def whole(self, raw: Array) -> Array:
        """Embed many dense rows block by block, with no temporary copy. An identity map returns a view."""
        first = self(raw[:1])
        if np.may_share_memory(first, raw) and raw.flags.c_contiguous:
            return frozen(raw)
        rows = np.empty((len(raw), first.shape[1]))

        def fill(span: tuple[int, int]) -> None:
            rows[slice(*span)] = self(raw[slice(*span)])

        blocks.each(fill, blocks.spans(len(raw), max(1, BLOCK_VALUES // raw.shape[1])))
        return frozen(rows)

    def scaled(self, raw: Array) -> Array:
        """Return dense rows after ``factor``, ``centre`` and ``spread``, without ``mixing`` or ``shape``."""
        rows = np.ascontiguousarray(raw, dtype=np.float64)
        if self.factor != 1:
            rows = rows * self.factor
        if self.centre is not None:
            rows = rows - self.centre
        return rows if self.spread is None else rows / self.spread

    def _sparse(self, raw: Matrix) -> Matrix:
        """Embed sparse rows. Only stored values change, so ``centre`` must be 0 unless a column is full."""
        rows = raw * self.factor
        if self.centre is not None:
            rows.data -= self.centre[rows.indices]
        if self.spread is not None:
            rows.data /= self.spread[rows.indices]
        if self.shape == "unit":
            _normalise_sparse(rows.indptr.astype(np.int64), rows.data)
        return rows


def _normalise_with_numpy(rows: Array) -> None:
    rows[np.einsum("ij,ij->i", rows, rows) < _TINY] *= _LIFT
    squares = np.einsum("ij,ij->i", rows, rows)
    rows *= 1 / np.sqrt(np.where(squares > 0, squares, np.inf))[:, None]


@kernel
def _multiply(rows: Array, matrix: Array, out: Array) -> None:
    # BLAS would round a row differently by its position in the matrix, and equal rows must stay equal.
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            add_scaled(out[i], matrix[j], rows[i, j])


@helper
def _to_unit_length(row: Array) -> None:
    squares = dot(row, row)
    if squares < _TINY:
        for j in range(len(row)):
            row[j] *= _LIFT
        squares = dot(row, row)
    inverse = 1 / math.sqrt(squares) if squares > 0 else 0.0
    for j in range(len(row)):
        row[j] *= inverse


@kernel
def _normalise(rows: Array) -> None:
    for i in range(len(rows)):
        _to_unit_length(rows[i])


@kernel
def _normalise_sparse(starts: Array, values: Array) -> None:
    for i in range(len(starts) - 1):
        _to_unit_length(values[starts[i] : starts[i + 1]])
