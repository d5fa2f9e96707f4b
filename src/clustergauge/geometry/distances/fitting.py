"""From a metric's name, a scaling and the data to a fitted ``Distance``."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..._base.types import Array, Metric, Scale
from ...data import summaries
from ...data.containers.arrays import is_sparse
from ...data.containers.sources import ArraySource, Block, Source
from ...sampling import evenly_spaced
from ..embedding import Embedding
from .base import Distance
from .borrowed import BorrowedDistance
from .dense import DenseDistance
from .sparse import SparseDistance
from .table import Kind, kind_of, power_of
from .whitening import whitening

_SAFE_EXPONENT = 200  # of 2
_TRIED_ROWS = 64
_SWAMPS = 2**20  # subtracting a centre so many times a value leaves that value ten digits
_NARROW = 64  # a column this much narrower than its distance from 0 would lose digits in sums of squares


def fit_distance(
    source: Source,
    largest: float,
    metric: Metric,
    options: dict[str, Any],
    scale: Scale,
    weights: Array | None = None,
) -> Distance:
    """``metric`` and ``options`` are canonical, and ``largest`` is the data's greatest magnitude."""
    kind = kind_of(metric, options)
    matrix = source.array if isinstance(source, ArraySource) and is_sparse(source.array) else None
    work = pair_work(source, metric, kind)
    factor = summaries.safe_factor(largest)
    embed = _scaling(source, factor, scale, matrix is not None, weights)
    if kind.norm is None:
        if scale == "none":
            embed = Embedding(_factor_for_power(largest, power_of(metric, options)))
        elif power_of(metric, options):
            embed = _among_the_rows(source, embed)
        borrowed = BorrowedDistance(
            embed,
            unit=1 / embed.factor if scale == "none" else 1.0,
            pair_work=work,
            metric=metric,
            options=options,
            takes_flags=kind.takes_flags,
        )
        return borrowed.tried_on(source) if callable(metric) else borrowed

    unit = 1 / factor if scale == "none" else 1.0
    if kind.on_earth:
        embed, unit = Embedding(np.pi / 180 if options.get("degrees") else 1.0, shape=kind.shape), 1.0
    elif kind.is_angle:
        embed, unit = replace(embed, shape=kind.shape), 1.0
    elif kind.whitens:
        embed, unit = whitening(source, embed, kind, options, weights), unit if options else 1.0
    elif kind.has_closed_form:  # the square of a length
        unit *= unit
    if embed.shape == "flat":
        embed = _among_the_rows(source, embed)
    has_blanks = kind.is_angle and any(source.map(_has_blank_row, embed))
    if matrix is None:
        return DenseDistance(embed, kind.norm, kind.link, unit, has_blanks, work)
    if not kind.is_angle:
        embed = replace(embed, centre=_full_column_origin(matrix) * factor)
    return SparseDistance(embed, kind.norm, kind.link, unit, has_blanks, work)


def pair_work(source: Source, metric: Metric, kind: Kind) -> float:
    """Count the operations for one pair of rows: a fixed overhead, and some for each stored value."""
    matrix = source.array if isinstance(source, ArraySource) and is_sparse(source.array) else None
    width = source.shape[1] if matrix is None else matrix.nnz / source.shape[0]
    if kind.norm is None:
        return 160_000 if callable(metric) else 320 + 64 * width
    return (96 if kind.on_earth else 8) + width if matrix is None else 96 + 2 * width


def _scaling(source: Source, factor: float, scale: Scale, sparse: bool, weights: Array | None) -> Embedding:
    if scale == "none":
        return Embedding(factor)
    centre, spread = summaries.mean_and_spread(source, factor, weights)
    if scale == "robust":
        low, centre, high = summaries.quartiles(source, factor, weights)
        spread = np.where(high > low, high - low, spread)
    return Embedding(factor, None if sparse else centre, np.where(spread > 0, spread, 1.0))


def _factor_for_power(largest: float, power: float) -> float:
    """A power of two that keeps that power of a difference within range."""
    exponent = math.frexp(largest)[1]
    return math.ldexp(1.0, min(-exponent, 1000)) if abs(exponent) * power > _SAFE_EXPONENT else 1.0


def _among_the_rows(source: Source, embed: Embedding) -> Embedding:
    """Move any centre that a few huge values dragged so far that subtracting it would erase the others.

    Only differences between rows count, so any centre gives the same distances.
    """
    if embed.centre is None:
        return embed
    rows = Embedding(embed.factor)(source.take(evenly_spaced(source.shape[0], _TRIED_ROWS)))
    smallest = rows[np.where(rows == 0, np.inf, np.abs(rows)).argmin(axis=0), np.arange(rows.shape[1])]
    swamped = (smallest != 0) & (np.abs(embed.centre) / _SWAMPS > np.abs(smallest))
    return replace(embed, centre=np.where(swamped, smallest, embed.centre))


def _full_column_origin(matrix: Any) -> Array:
    """A shift for the columns that every row stores far from 0, such as timestamps. Rows stay sparse.

    It is the smallest magnitude, which erases no value, and is subtracted exactly from those near it.
    """
    origin = np.zeros(matrix.shape[1])
    full = np.flatnonzero(np.bincount(matrix.indices, minlength=matrix.shape[1]) == matrix.shape[0])
    columns = matrix[:, full].toarray()
    smallest = columns[np.abs(columns).argmin(axis=0), np.arange(len(full))]
    is_near = np.abs(columns - smallest) <= np.abs(smallest) / _NARROW
    # A count that is mostly 1 has no digits to save, and shifting the rest would round them.
    is_narrow = (is_near.mean(axis=0) > 0.5) & (is_near & (columns != smallest)).any(axis=0)
    origin[full] = np.where(is_narrow | is_near.all(axis=0), smallest, 0.0)
    return origin


def _has_blank_row(block: Block, embed: Embedding) -> bool:
    if is_sparse(block.raw):
        return bool((abs(block.raw).sum(axis=1) == 0).any())
    rows = block.raw if embed.centre is None else embed.scaled(block.raw)
    # Most rows are cleared by one column, which spares a pass over all of them.
    if embed.shape == "unit":
        return not rows[rows[:, 0] == 0].any(axis=1).all()
    suspects = rows[rows[:, 0] == rows[:, -1]]
    return bool((suspects == suspects[:, :1]).all(axis=1).any())
