"""The table of how many rows have each pair of labels, from which every label score follows."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from .._base.errors import InputError, OptionError, as_input_error
from .._base.types import Array, Vector
from ..compute import blocks
from ..compute.jit import frozen, kernel
from ..data.containers.arrays import EXACT_FLOATS, has_fractions, is_dask, is_sparse
from ..data.containers.tensors import without_tensors
from ..data.labels.codes import as_vector, check_length, encode, noise_place, small_range
from ..data.metadata.weights import checked_weights

_BLOCK_ROWS = 2**20
_MOST_DENSE_CELLS = 2**30


@dataclass(frozen=True)
class Contingency:
    """A sparse table of row counts, with true labels down and predicted labels across, both sorted."""

    row_names: Array
    column_names: Array
    rows: Array
    columns: Array
    counts: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_names), len(self.column_names)

    @functools.cached_property
    def row_totals(self) -> Array:
        return np.bincount(self.rows, self.counts, self.shape[0]).astype(self.counts.dtype)

    @functools.cached_property
    def column_totals(self) -> Array:
        return np.bincount(self.columns, self.counts, self.shape[1]).astype(self.counts.dtype)

    def transposed(self) -> "Contingency":
        return Contingency(self.column_names, self.row_names, self.columns, self.rows, self.counts)

    def to_array(self, dtype: Any = np.int64) -> Array:
        table = np.zeros(self.shape, dtype)
        table[self.rows, self.columns] = self.counts
        return table

    def with_noise_alone(self, most: float = math.inf) -> "Contingency":
        """Return the table with each row labelled -1, on either side, as a cluster of its own.

        Weights can stand for more rows than memory holds. So noise of a total weight above ``most`` is
        split evenly into about ``most`` clusters.
        """
        return self._split_noise_row(most).transposed()._split_noise_row(most).transposed()

    def _split_noise_row(self, most: float) -> "Contingency":
        noise = noise_place(self.row_names)
        if noise is None:
            return self
        kept = self.rows != noise
        counts = self.counts[~kept]
        parts = np.ceil(counts * min(1, most / counts.sum())).astype(np.int64)
        alone = np.repeat(self.columns[~kept], parts)
        sizes = np.ones(len(alone), np.int64) if (parts == counts).all() else np.repeat(counts / parts, parts)
        n_kept = self.shape[0] - 1
        rows = np.concatenate([self.rows[kept] - (self.rows[kept] > noise), n_kept + np.arange(len(alone))])
        columns = np.concatenate([self.columns[kept], alone])
        counts = np.concatenate([self.counts[kept], sizes])
        return Contingency(np.arange(n_kept + len(alone)), self.column_names, rows, columns, counts)

    @classmethod
    def of_matrix(cls, matrix: Any) -> "Contingency":
        """Check and convert a dense or sparse table of counts that the user supplied."""
        with as_input_error("contingency must be a table of counts: "):
            matrix = without_tensors(matrix)
            matrix = matrix.tocsr() if is_sparse(matrix) else np.asarray(matrix, np.float64)
        values = matrix.data if is_sparse(matrix) else matrix
        if matrix.ndim != 2 or not np.isfinite(values).all() or (values < 0).any():
            raise InputError("contingency must be a 2D table of finite counts, none of them negative.")
        rows, columns = matrix.nonzero()
        counts = np.asarray(matrix[rows, columns], np.float64).ravel() if len(rows) else np.empty(0)
        return cls(np.arange(matrix.shape[0]), np.arange(matrix.shape[1]), rows, columns, counts)


def contingency_matrix(
    labels_true: Vector,
    labels_pred: Vector,
    *,
    eps: float | None = None,
    sparse: bool = False,
    dtype: Any = np.int64,
    sample_weight: Any = None,
) -> Any:
    """Count the rows that have each true label (down) and each predicted label (across).

    Parameters
    ----------
    labels_true, labels_pred : array or Dask array of shape (n_rows,)
    eps : float, optional
        Added to every cell of a dense table.
    sparse : bool
        Return a ``scipy.sparse.csr_matrix``.
    dtype : data type
        An integer type is replaced by float64 if the weights have fractions.
    sample_weight : array of shape (n_rows,), optional
        How much each row counts. Every score against other labels takes it too.

    Examples
    --------
    >>> contingency_matrix(["oak", "oak", "elm"], [0, 1, 1])
    array([[0, 1],
           [1, 1]])
    """
    if eps is not None and (sparse or not isinstance(eps, Real) or eps < 0):
        raise OptionError("eps fills every cell, so it must be a number from 0 up and needs sparse=False.")
    table = contingency_of(labels_true, labels_pred, sample_weight)
    dtype = np.float64 if table.counts.dtype.kind == "f" and np.dtype(dtype).kind != "f" else dtype
    if sparse:
        from scipy.sparse import csr_matrix

        return csr_matrix((table.counts, (table.rows, table.columns)), shape=table.shape, dtype=dtype)
    if table.shape[0] * table.shape[1] > _MOST_DENSE_CELLS:
        raise InputError("A dense {:,} × {:,} table is too large. Pass sparse=True.".format(*table.shape))
    return table.to_array(dtype) if eps is None else table.to_array(dtype) + eps


def contingency_of(labels_true: Vector, labels_pred: Vector, sample_weight: Any = None) -> Contingency:
    """Count the rows, or sum their weights, for each pair of a true and a predicted label."""
    if sample_weight is None and (is_dask(labels_true) or is_dask(labels_pred)):
        return _merged(_count_on_workers(labels_true, labels_pred))
    true, pred = as_vector(labels_true, "labels_true"), as_vector(labels_pred, "labels_pred")
    check_length("labels_pred", len(pred), len(true), "labels_true")
    if (weights := checked_weights(sample_weight, len(true))) is not None:
        a, b = (encode(*each).take(weights > 0) for each in ((true, "labels_true"), (pred, "labels_pred")))
        return _tally((a.names, b.names), a.codes, b.codes, weights[weights > 0])
    if len(true) <= _BLOCK_ROWS or true.dtype.kind not in "iub" or pred.dtype.kind not in "iub":
        return _count_block(true, pred, 0)
    spans = blocks.spans(len(true), _BLOCK_ROWS)
    return _merged(list(blocks.run(lambda s: _count_block(true[slice(*s)], pred[slice(*s)], s[0]), spans)))


def _count_on_workers(labels_true: Any, labels_pred: Any) -> list[Contingency]:
    from ..data.containers import dask_source

    true, pred = (
        dask_source.as_dask_vector(labels, what) if is_dask(labels) else as_vector(labels, what)
        for labels, what in ((labels_true, "labels_true"), (labels_pred, "labels_pred"))
    )
    check_length("labels_pred", len(pred), len(true), "labels_true")
    return dask_source.map_vectors(_count_chunks, true, pred)


def _count_chunks(true: Any, pred: Any, first_row: int) -> Contingency:
    """Count one pair of Dask chunks. They may be masked arrays, so ``as_vector`` checks them first."""
    return _count_block(as_vector(true, "labels_true"), as_vector(pred, "labels_pred"), first_row)


def _count_block(true: Array, pred: Array, first_row: int) -> Contingency:
    down, across = small_range(true), small_range(pred)
    if down and across and down[1] * across[1] <= 2 * len(true) + 1024:
        cells = np.zeros((down[1], across[1]), np.int64)
        _count(frozen(true, np.int64), down[0], frozen(pred, np.int64), across[0], cells)
        used_rows, used_columns = np.flatnonzero(cells.any(axis=1)), np.flatnonzero(cells.any(axis=0))
        if (len(used_rows), len(used_columns)) != cells.shape:
            cells = cells[np.ix_(used_rows, used_columns)]
        rows, columns = cells.nonzero()
        names = (used_rows + down[0]).astype(true.dtype), (used_columns + across[0]).astype(pred.dtype)
        return Contingency(*names, rows, columns, cells[rows, columns])
    a, b = encode(true, "labels_true", first_row=first_row), encode(pred, "labels_pred", first_row=first_row)
    return _tally((a.names, b.names), a.codes, b.codes, None)


def _tally(names: Sequence[Array], rows: Array, columns: Array, counts: Array | None) -> Contingency:
    row_names, column_names = names
    cells = encode(rows.astype(np.int64) * len(column_names) + columns)
    totals = cells.counts if counts is None else np.bincount(cells.codes, counts)
    if totals.dtype.kind == "f" and not has_fractions(totals) and totals.sum() <= EXACT_FLOATS:
        totals = totals.astype(np.int64)
    return Contingency(row_names, column_names, *np.divmod(cells.names, max(len(column_names), 1)), totals)


def _merged(parts: Sequence[Contingency]) -> Contingency:
    names, codes = [], []
    for tables in (parts, [part.transposed() for part in parts]):
        labels = encode(np.concatenate([table.row_names for table in tables]))
        new_codes = np.split(labels.codes, np.cumsum([table.shape[0] for table in tables])[:-1])
        names.append(labels.names)
        codes.append(np.concatenate([new[table.rows] for new, table in zip(new_codes, tables, strict=True)]))
    return _tally(names, codes[0], codes[1], np.concatenate([part.counts for part in parts]))


@kernel
def _count(true: Array, true_low: int, pred: Array, pred_low: int, cells: Array) -> None:
    for i in range(len(true)):
        cells[np.uint64(true[i] - true_low), np.uint64(pred[i] - pred_low)] += 1
