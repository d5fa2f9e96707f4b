"""Whole-column statistics, gathered a block at a time."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.types import Array, Matrix
from ..compute.jit import frozen, kernel
from ..sampling import evenly_spaced
from .containers.arrays import is_sparse, refuse_non_finite, stored_values
from .containers.sources import ArraySource, Block, Source
from .labels.codes import SHORT
from .metadata.weights import weighted_quantiles

_QUANTILE_ROWS = 200_000  # Quantiles of data that is not in memory come from this many evenly spaced rows.
_LARGEST = 1e300
_Factor = float | Array  # one for all columns, or one for each
_TINY_VARIANCE = 1e-280  # A smaller variance may have lost digits to underflow.


def largest_magnitude(source: Source, columns: Sequence[str] | None) -> float:
    """Return the greatest absolute value in the data, and refuse NaN, infinity and values above 1e300."""
    largest = 0.0
    for found in source.map(_magnitude, columns, source.shape[0] > SHORT, doing="Checking the data"):
        if isinstance(found, InputError):
            raise found
        largest = max(largest, found)
    if largest > _LARGEST:
        raise InputError(
            f"The data holds a value of magnitude {largest!r}, past the limit of {_LARGEST:g}. If that is a "
            "fill value, drop its rows (in a file, with --missing and its sign); if not, use a larger unit."
        )
    return largest


def _magnitude(block: Block, columns: Sequence[str] | None, is_long: bool) -> float | InputError:
    values = stored_values(block.raw)
    if is_long and values.dtype == np.float64 and values.flags.c_contiguous:
        bits = _largest_bits(frozen(values.reshape(-1).view(np.int64), np.int64))
        largest = float(np.int64(bits).view(float))
    else:
        largest = max(float(values.max()), -float(values.min())) if values.size else 0.0
    try:
        if not math.isfinite(largest):
            refuse_non_finite(block.raw, block.start, columns)
    except InputError as error:  # The caller raises it in block order, so the first bad row is named.
        return error
    return largest


@kernel
def _largest_bits(floats: Array) -> int:
    """Return the bit pattern of the largest magnitude among floats viewed as integers. NaN ranks highest."""
    largest = 0
    for i in range(len(floats)):
        largest = max(largest, floats[i] & 0x7FFF_FFFF_FFFF_FFFF)
    return largest


def safe_factor(largest: float) -> float:
    """Return a power of two by which to multiply the data so that ``largest`` ** 4 fits in a float64."""
    if largest == 0 or 2.0**-60 < largest < 2.0**200:
        return 1.0
    return math.ldexp(1.0, min(100 - math.frexp(largest)[1], 1000))


def mean_and_spread(source: Source, factor: float, weights: Array | None = None) -> tuple[Array, Array]:
    """Return the mean and standard deviation of each column times ``factor``. Constants get exactly 0."""
    mean, variance = _mean_and_variance(source, factor, weights)
    suspects = np.flatnonzero(variance < _TINY_VARIANCE)
    if not len(suspects):
        return mean, np.sqrt(variance)
    # A factor that suits the largest column can underflow a small column's squares, so that gets its own.
    if isinstance(source, ArraySource) and is_sparse(source.array):
        peaks = np.zeros(source.shape[1])
        np.maximum.at(peaks, source.array.indices, np.abs(source.array.data))
        peaks = peaks[suspects]
    else:
        peaks = np.max(list(source.map(_block_peaks, suspects, doing="Scaling")), axis=0)
    tiny, factors = (peaks > 0) & (peaks * factor < _TINY_VARIANCE**0.25), np.full(len(mean), factor)
    if tiny.any():
        factors[suspects[tiny]] = [safe_factor(peak) for peak in peaks[tiny]]
        variance = _mean_and_variance(source, factors, weights)[1]
    return mean, np.sqrt(variance) / factors * factor


def _block_peaks(block: Block, columns: Array) -> Array:
    return np.abs(block.raw[:, columns].astype(np.float64)).max(axis=0)


def _mean_and_variance(source: Source, factor: _Factor, weights: Array | None) -> tuple[Array, Array]:
    if isinstance(source, ArraySource) and is_sparse(source.array):
        return _sparse_mean_and_variance(source.array, factor, weights)
    origin = source.take(np.zeros(1, np.int64))[0].astype(np.float64) * factor
    count, mean, squares = 0.0, np.zeros(source.shape[1]), np.zeros(source.shape[1])
    for size, block_mean, block_squares in source.map(_column_sums, origin, factor, weights, doing="Scaling"):
        step = block_mean - mean
        squares += block_squares + step * step * (count * size / (count + size))
        count += size
        mean += step * (size / count)
    return origin + mean, squares / count


def _column_sums(block: Block, origin: Array, factor: _Factor, weights: Array | None) -> tuple[Any, ...]:
    columns = np.array(block.raw.T, dtype=np.float64, order="C")
    columns *= np.reshape(factor, (-1, 1))
    columns -= origin[:, None]
    own = None if weights is None else weights[block.ids]
    mean = np.average(columns, axis=1, weights=own)
    columns -= mean[:, None]
    if own is None:
        return columns.shape[1], mean, np.einsum("ij,ij->i", columns, columns)
    return own.sum(), mean, np.einsum("ij,ij,j->i", columns, columns, own)


def _sparse_mean_and_variance(matrix: Matrix, factor: _Factor, weights: Array | None) -> tuple[Array, Array]:
    (n_rows, width), columns = matrix.shape, matrix.indices
    values = matrix.data * np.broadcast_to(factor, width)[columns]
    weights = np.ones(n_rows) if weights is None else weights
    own, whole = np.repeat(weights, np.diff(matrix.indptr)), weights.sum()
    mean = np.bincount(columns, own * values, width) / whole
    has_zeros = np.bincount(columns, None, width) < n_rows
    zeros = np.maximum(whole - np.bincount(columns, own, width), 0) * has_zeros
    variance = (np.bincount(columns, own * (values - mean[columns]) ** 2, width) + zeros * mean**2) / whole
    return mean, np.where(variance > (1e-14 * mean) ** 2, variance, 0.0)


def quartiles(source: Source, factor: float, weights: Array | None) -> Array:
    """Return the three quartiles of each column times ``factor``."""
    if isinstance(source, ArraySource):
        rows = source.array
    else:
        rows = source.take(evenly_spaced(source.shape[0], _QUANTILE_ROWS))
    columns, shares = (column.astype(np.float64) * factor for column in rows.T), [0.25, 0.5, 0.75]
    if weights is None:
        return np.array([np.quantile(column, shares) for column in columns]).T
    return np.array([weighted_quantiles(column, weights, shares) for column in columns]).T
