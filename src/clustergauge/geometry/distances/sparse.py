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

# An rdist under this share of its rows' norms has lost digits to cancellation, and is computed again.
_CANCELLED = 1e-4
_ROUNDING = 1e-10  # Any other rdist is then within this relative error of the direct sum.


class _Rows(NamedTuple):
    starts: Array
    columns: Array
    values: Array
    norms: Array


class _Postings(NamedTuple):
    """An inverted index: for each column that is used, the rows that store it and their values."""

    columns: Array
    starts: Array
    rows: Array
    values: Array


class SparseRows:
    """Sparse rows with their norms: sums of magnitudes if ``absolute``, and else sums of squares."""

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

    def rdists_to(self, targets: "SparseRows", part: slice) -> Array:
        tile = np.zeros((len(self.rows.norms), part.stop - part.start))
        _fill_rdists(self.rows, targets.rows, targets.postings, int(part.start), self.absolute, tile)
        return tile


class SparseDistance(Distance):
    _tile_pairs = 2**21  # Each tile searches the inverted index again, so wide tiles are quicker.

    def pack(self, raw: Matrix, ids: Array) -> Packed:
        rows = SparseRows(self.embed(raw), self.norm == ABSOLUTES)
        return Packed(rows, ids, rows.rows.norms == 0 if self.has_blanks else None)

    def _rdists(self, queries: Packed, targets: Packed, part: slice, window: Window | None) -> Array:
        tile = queries.values.rdists_to(targets.values, part)
        # The window's lower edge is DBSCAN's eps. Pairs near it must fall on the same side as dense rows do.
        if window is not None and math.isfinite(window.low):
            a, b = queries.values, targets.values
            _redo_near(window.low, a.rows, b.rows, part.start, a.absolute, tile)
        return tile


@helper
def _direct_rdist(a: _Rows, i: int, b: _Rows, j: int, absolute: bool) -> float:
    p, p_stop, q, q_stop = a.starts[i], a.starts[i + 1], b.starts[j], b.starts[j + 1]
    rdist = 0.0
    while p < p_stop or q < q_stop:
        in_a = p < p_stop and (q == q_stop or a.columns[p] <= b.columns[q])
        in_b = q < q_stop and (p == p_stop or b.columns[q] <= a.columns[p])
        delta = (a.values[p] if in_a else 0.0) - (b.values[q] if in_b else 0.0)
        rdist += abs(delta) if absolute else delta * delta
        p += in_a
        q += in_b
    return rdist


@kernel
def _fill_rdists(a: _Rows, b: _Rows, postings: _Postings, start: int, absolute: bool, out: Array) -> None:
    """Fill ``out`` with rdists: the sum of two rows' norms, corrected for the columns that both store."""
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
