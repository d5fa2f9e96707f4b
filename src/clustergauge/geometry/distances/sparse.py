"""Euclidean, cosine and Manhattan distance between sparse rows, which are never made dense."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..._base.types import Array, Matrix
from ...compute.jit import helper, kernel
from ...compute.vectors import first_at_least
from .base import Distance, Packed
from .panels import ABSOLUTES
from .screening import Window

# A key this small beside its rows' norms has lost digits to cancellation, and is computed again.
_CANCELLED = 1e-4
_ROUNDING = 1e-10  # so no other key is further than this share from the sum of its differences


class _Rows(NamedTuple):
    starts: Array
    columns: Array
    values: Array
    norms: Array


class _Postings(NamedTuple):
    """The rows that use each column, for the columns that any row uses."""

    columns: Array
    starts: Array
    rows: Array
    values: Array


class SparseRows:
    def __init__(self, matrix: Matrix, absolute: bool) -> None:
        matrix.sort_indices()
        self.absolute = absolute
        self.owners = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        terms = np.abs(matrix.data) if absolute else matrix.data**2
        norms = np.bincount(self.owners, terms, matrix.shape[0]).astype(np.float64)
        self.rows = _Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data, norms)

    @functools.cached_property
    def postings(self) -> _Postings:
        order = np.argsort(self.rows.columns, kind="stable")
        columns, starts = np.unique(self.rows.columns[order], return_index=True)
        return _Postings(columns, np.append(starts, len(order)), self.owners[order], self.rows.values[order])

    def rdists_to(self, targets: "SparseRows", start: int, stop: int) -> Array:
        tile = np.zeros((len(self.rows.norms), stop - start))
        _fill_rdists(self.rows, targets.rows, targets.postings, int(start), self.absolute, tile)
        return tile


class SparseDistance(Distance):
    def pack(self, raw: Matrix, ids: Array) -> Packed:
        rows = SparseRows(self.embed(raw), self.norm == ABSOLUTES)
        return Packed(rows, ids, rows.rows.norms == 0 if self.has_blanks else None)

    def _rdists(self, queries: Packed, targets: Packed, start: int, stop: int) -> Array:
        return queries.values.rdists_to(targets.values, start, stop)

    def _rdists_in(self, window: Window, queries: Packed, targets: Packed, start: int, stop: int) -> Array:
        """A pair at the window's lower edge, which is DBSCAN's eps, falls on the side that dense rows do."""
        tile, rows = self._rdists(queries, targets, start, stop), queries.values
        if math.isfinite(window.low):
            _redo_near(window.low, rows.rows, targets.values.rows, start, rows.absolute, tile)
        return tile

    def _tile_pairs(self) -> int:
        return 2**21  # each tile searches the postings anew, so wide ones pay


@helper
def _direct_rdist(a: _Rows, i: int, b: _Rows, j: int, absolute: bool) -> float:
    p, p_stop, q, q_stop = a.starts[i], a.starts[i + 1], b.starts[j], b.starts[j + 1]
    rdist = 0.0
    while p < p_stop or q < q_stop:
        in_a = p < p_stop and (q == q_stop or a.columns[p] <= b.columns[q])
        in_b = q < q_stop and (p == p_stop or b.columns[q] <= a.columns[p])
        gap = (a.values[p] if in_a else 0.0) - (b.values[q] if in_b else 0.0)
        rdist += abs(gap) if absolute else gap * gap
        p += in_a
        q += in_b
    return rdist


@kernel
def _fill_rdists(a: _Rows, b: _Rows, postings: _Postings, start: int, absolute: bool, out: Array) -> None:
    """Start from the two rows' norms and correct for the columns that they share."""
    columns, starts, rows, values = postings
    norms = b.norms[start : start + out.shape[1]]
    for i in range(len(out)):
        shared = out[i]
        for p in range(a.starts[i], a.starts[i + 1]):
            slot = first_at_least(columns, 0, len(columns), a.columns[p])
            if slot == len(columns) or columns[slot] != a.columns[p]:
                continue
            x = a.values[p]
            low = first_at_least(rows, starts[slot], starts[slot + 1], start)
            for q in range(low, first_at_least(rows, low, starts[slot + 1], start + len(shared))):
                y = values[q]
                shared[rows[q] - start] += abs(x) + abs(y) - abs(x - y) if absolute else 2 * x * y
        own = a.norms[i]
        for j in range(len(shared)):
            both = own + norms[j]
            rdist = both - shared[j]
            shared[j] = rdist if rdist >= _CANCELLED * both else _direct_rdist(a, i, b, start + j, absolute)


@kernel
def _redo_near(edge: float, a: _Rows, b: _Rows, start: int, absolute: bool, tile: Array) -> None:
    for i in range(len(tile)):
        for j in range(tile.shape[1]):
            if abs(tile[i, j] - edge) <= _ROUNDING * edge:
                tile[i, j] = _direct_rdist(a, i, b, start + j, absolute)
