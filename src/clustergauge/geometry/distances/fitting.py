"""Build a fitted ``Distance`` from a metric, a scaling and the data."""

import math
from dataclasses import replace

import numpy as np

from ..._base.types import Array, Matrix, Metric, Scale
from ...data import summaries
from ...data.containers.arrays import is_sparse
from ...data.containers.sources import ArraySource, Block, Source
from ...sampling import evenly_spaced
from ..embedding import Embedding
from .base import Distance
from .borrowed import BorrowedDistance
from .dense import DenseDistance
from .sparse import SparseDistance
from .table import Params, kind_of, power_of
from .whitening import whiten

_SAFE_EXPONENT = 200  # Values within 2 ** ±200 are far from overflow and underflow.
_TRIED_ROWS = 64
_FARTHEST_CENTRE = 2**20  # Subtracting a centre this many times a value leaves ten digits of the value.
_NARROW = 64  # A column this many times narrower than its distance from 0 loses digits in sums of squares.


def fit_distance(
    source: Source, largest: float, metric: Metric, options: Params, scale: Scale, weights: Array | None
) -> Distance:
    """Fit the scaling and a canonical metric to the rows, whose greatest magnitude is ``largest``."""
    kind, matrix, factor = kind_of(metric, options), _sparse_matrix(source), summaries.safe_factor(largest)
    embed = _scaling(source, factor, scale, matrix is not None, weights)
    if kind.norm is None and scale == "none":
        embed = Embedding(_factor_for_power(largest, power_of(metric, options)))
    unit = 1 / embed.factor if scale == "none" else 1.0
    if kind.norm is None:
        embed = _with_safe_centre(source, embed) if power_of(metric, options) else embed
    elif kind.on_earth:
        embed, unit = Embedding(np.pi / 180 if options.get("degrees") else 1.0, shape=kind.shape), 1.0
    elif kind.is_angle:
        embed, unit = replace(embed, shape=kind.shape), 1.0
    else:
        if kind.whitens:
            embed, unit = whiten(source, embed, kind, options, weights), unit if options else 1.0
        elif kind.has_closed_form:  # The distance is a squared length, so its unit is squared too.
            unit *= unit
        embed = _with_safe_centre(source, embed)
        if matrix is not None:
            embed = replace(embed, centre=_full_column_origin(matrix) * factor)
    has_blanks = kind.is_angle and any(source.map(_has_blank_row, embed))
    distance = new_distance(source, metric, options, embed, unit, has_blanks)
    if isinstance(distance, BorrowedDistance) and callable(metric):
        return distance.tried_on(source)
    return distance


def new_distance(
    source: Source, metric: Metric, options: Params, embed: Embedding, unit: float, has_blanks: bool
) -> Distance:
    """Return the ``Distance`` that suits the metric and the layout of the rows, given a fitted ``embed``."""
    kind, matrix = kind_of(metric, options), _sparse_matrix(source)
    # The work for a pair is a fixed overhead, plus some operations for each stored value.
    width = source.shape[1] if matrix is None else matrix.nnz / source.shape[0]
    if kind.norm is None:
        work = 160_000 if callable(metric) else 320 + 64 * width
        return BorrowedDistance(embed, metric, options, unit=unit, pair_work=work)
    work = (96 if kind.on_earth else 8) + width if matrix is None else 96 + 2 * width
    layout = DenseDistance if matrix is None else SparseDistance
    return layout(embed, norm=kind.norm, link=kind.link, unit=unit, has_blanks=has_blanks, pair_work=work)


def _sparse_matrix(source: Source) -> Matrix | None:
    return source.array if isinstance(source, ArraySource) and is_sparse(source.array) else None


def _scaling(source: Source, factor: float, scale: Scale, sparse: bool, weights: Array | None) -> Embedding:
    if scale == "none":
        return Embedding(factor)
    centre, spread = summaries.mean_and_spread(source, factor, weights)
    if scale == "robust":
        low, centre, high = summaries.quartiles(source, factor, weights)
        spread = np.where(high > low, high - low, spread)
    return Embedding(factor, None if sparse else centre, np.where(spread > 0, spread, 1.0))


def _factor_for_power(largest: float, power: float) -> float:
    """Return a power of two by which to scale the rows, so that difference ** ``power`` fits in float64."""
    exponent = math.frexp(largest)[1]
    return math.ldexp(1.0, min(-exponent, 1000)) if abs(exponent) * power > _SAFE_EXPONENT else 1.0


def _with_safe_centre(source: Source, embed: Embedding) -> Embedding:
    """Replace any column's centre that outliers have dragged so far that subtracting it would lose digits.

    Only differences between rows count, so any centre gives the same distances.
    """
    if embed.centre is None:
        return embed
    rows = Embedding(embed.factor)(source.take(evenly_spaced(source.shape[0], _TRIED_ROWS)))
    smallest = rows[np.where(rows == 0, np.inf, np.abs(rows)).argmin(axis=0), np.arange(rows.shape[1])]
    is_too_far = (smallest != 0) & (np.abs(embed.centre) / _FARTHEST_CENTRE > np.abs(smallest))
    return replace(embed, centre=np.where(is_too_far, smallest, embed.centre))


def _full_column_origin(matrix: Matrix) -> Array:
    """Return a shift for each column of a sparse matrix that is always far from 0, such as a timestamp.

    The shift is the column's value nearest to 0, which is subtracted exactly from the values near it. Other
    columns get 0.
    """
    origin = np.zeros(matrix.shape[1])
    full = np.flatnonzero(np.bincount(matrix.indices, minlength=matrix.shape[1]) == matrix.shape[0])
    columns = matrix[:, full].toarray()
    smallest = columns[np.abs(columns).argmin(axis=0), np.arange(len(full))]
    is_near = np.abs(columns - smallest) <= np.abs(smallest) / _NARROW
    # A count that is mostly 1 loses no digits, and shifting it would round its other values.
    is_narrow = (is_near.mean(axis=0) > 0.5) & (is_near & (columns != smallest)).any(axis=0)
    origin[full] = np.where(is_narrow | is_near.all(axis=0), smallest, 0.0)
    return origin


def _has_blank_row(block: Block, embed: Embedding) -> bool:
    if is_sparse(block.raw):
        return bool((abs(block.raw).sum(axis=1) == 0).any())
    rows = block.raw if embed.centre is None else embed.scaled(block.raw)
    # One column rules out most rows, which spares a pass over the others.
    if embed.shape == "unit":
        return not rows[rows[:, 0] == 0].any(axis=1).all()
    suspects = rows[rows[:, 0] == rows[:, -1]]
    return bool((suspects == suspects[:, :1]).all(axis=1).any())
