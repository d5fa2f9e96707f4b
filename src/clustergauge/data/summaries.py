"""Whole-column statistics, gathered a block at a time."""

import math
from collections.abc import Sequence

import numpy as np

from .._base.errors import InputError
from .._base.types import Array, Matrix
from ..compute.jit import frozen, kernel
from .arrays import is_sparse, refuse_non_finite, stored_values
from .sources import ArraySource, Block, Source

QUANTILE_ROWS = 200_000  # quantiles of data that is not in memory come from this many evenly spaced rows
_LARGEST = 1e300


def largest_magnitude(source: Source, columns: Sequence[str] | None) -> float:
    """The greatest absolute value. This is also the one check for NaN and infinity."""
    largest = 0.0
    for found in source.map(_magnitude, columns, doing="Checking the data"):
        if isinstance(found, InputError):
            raise found
        largest = max(largest, found)
    if largest > _LARGEST:
        raise InputError(f"The data holds {largest:g}, past the limit of {_LARGEST:g}. Use a larger unit.")
    return largest


def _magnitude(block: Block, columns: Sequence[str] | None) -> float | InputError:
    values = stored_values(block.raw)
    if values.dtype == np.float64 and values.flags.c_contiguous and values.size > 2**16:
        largest = float(
            np.int64(_largest_bits(frozen(values.reshape(-1).view(np.int64), np.int64))).view(float)
        )
    else:
        largest = max(float(values.max()), -float(values.min())) if values.size else 0.0
    try:
        if not math.isfinite(largest):
            refuse_non_finite(block.raw, block.start, columns)
    except InputError as error:  # returned, so that the first bad row is named whichever block ends first
        return error
    return largest


@kernel
def _largest_bits(floats: Array) -> int:
    """Without their signs, floats rank as their bits do, with NaN on top. That takes one pass, not two."""
    largest = 0
    for i in range(len(floats)):
        largest = max(largest, floats[i] & 0x7FFF_FFFF_FFFF_FFFF)
    return largest


def safe_factor(largest: float) -> float:
    """A power of two that keeps fourth powers of differences within range, and changes no digit."""
    if largest == 0 or 2.0**-60 < largest < 2.0**200:
        return 1.0
    return math.ldexp(1.0, min(100 - math.frexp(largest)[1], 1000))


def mean_and_variance(source: Source, factor: float) -> tuple[Array, Array]:
    """Of each column times ``factor``. A constant column has a variance of exactly 0."""
    if isinstance(source, ArraySource) and is_sparse(source.array):
        return _sparse_mean_and_variance(source.array * factor)
    origin = source.take(np.zeros(1, np.int64))[0].astype(np.float64) * factor
    count, mean, squares = 0, np.zeros(source.shape[1]), np.zeros(source.shape[1])
    for size, block_mean, block_squares in source.map(_column_sums, origin, factor, doing="Scaling"):
        step = block_mean - mean
        squares += block_squares + step * step * (count * size / (count + size))
        count += size
        mean += step * (size / count)
    return origin + mean, squares / count


def _column_sums(block: Block, origin: Array, factor: float) -> tuple[int, Array, Array]:
    columns = np.array(block.raw.T, dtype=np.float64, order="C")
    columns *= factor
    columns -= origin[:, None]
    mean = columns.mean(axis=1)
    columns -= mean[:, None]
    return columns.shape[1], mean, np.einsum("ij,ij->i", columns, columns)


def _sparse_mean_and_variance(matrix: Matrix) -> tuple[Array, Array]:
    columns, values = matrix.indices, matrix.data
    n_rows, width = matrix.shape
    mean = np.bincount(columns, values, width) / n_rows
    zeros = n_rows - np.bincount(columns, minlength=width)
    variance = (np.bincount(columns, (values - mean[columns]) ** 2, width) + zeros * mean**2) / n_rows
    return mean, np.where(variance > (1e-14 * mean) ** 2, variance, 0.0)


def quartiles(source: Source, factor: float) -> Array:
    """The three quartiles of each column times ``factor``."""
    if isinstance(source, ArraySource):
        rows = source.array
    else:
        rows = source.take(evenly_spaced(source.shape[0], QUANTILE_ROWS))
    by_column = [np.quantile(column.astype(np.float64) * factor, [0.25, 0.5, 0.75]) for column in rows.T]
    return np.array(by_column).T


def evenly_spaced(n_rows: int, count: int) -> Array:
    """At most ``count`` distinct row numbers, spread over all rows."""
    count = min(count, n_rows)
    return np.arange(count) * n_rows // max(count, 1)
