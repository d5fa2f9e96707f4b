"""A 64-bit hash of each row, which is the same for equal rows whatever their type or layout.

Saved models store these hashes, so the function must never change.
"""

import numpy as np

from .._base.types import Array, Matrix
from ..compute.jit import frozen, kernel
from .containers.arrays import is_sparse


def fingerprints_of(rows: Matrix) -> Array:
    """Return the hash of each row. A sparse matrix must have no duplicate entries."""
    if is_sparse(rows):
        values, columns, starts = rows.data, rows.indices, rows.indptr
    else:
        values, columns, starts = rows, np.empty(0), np.arange(len(rows) + 1) * rows.shape[1]
    bits, found = frozen(values).reshape(-1).view(np.uint64), np.empty(rows.shape[0], np.uint64)
    _add_up(frozen(bits, np.uint64), frozen(columns, np.int64), frozen(starts, np.int64), found)
    return found


@kernel
def _add_up(bits: Array, columns: Array, starts: Array, found: Array) -> None:
    """Sum SplitMix64 hashes of each row's (column, value) pairs. Zeros add nothing; all NaN hash alike."""
    for row in range(len(found)):
        total = np.uint64(0)
        for at in range(starts[row], starts[row + 1]):
            value = bits[np.uint64(at)]
            size = value & np.uint64(0x7FFF_FFFF_FFFF_FFFF)
            value = np.uint64(0x7FF8_0000_0000_0000) if size > np.uint64(0x7FF0_0000_0000_0000) else value
            column = columns[np.uint64(at)] if len(columns) else at - starts[row]
            value += np.uint64(column + 1) * np.uint64(0x9E3779B97F4A7C15)
            value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            total += value ^ (value >> np.uint64(31)) if size else np.uint64(0)
        found[row] = total
