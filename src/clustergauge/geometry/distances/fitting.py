"""From a metric's name, a scaling and the data to a fitted ``Distance``."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._base.errors import InputError, OptionError, borrowing
from ..._base.types import Array, Metric, Scale
from ...compute import blas
from ...data import summaries
from ...data.arrays import is_sparse
from ...data.sources import ArraySource, Block, Source
from ..embedding import Embedding
from .base import Distance
from .borrowed import BorrowedDistance
from .dense import DenseDistance
from .sparse import SparseDistance
from .table import KINDS, Kind, kind_of


def fit_distance(
    source: Source, largest: float, metric: Metric, options: dict[str, Any], scale: Scale
) -> Distance:
    """``metric`` and ``options`` are canonical, and ``largest`` is the data's greatest magnitude."""
    kind = kind_of(metric, options)
    matrix = source.array if isinstance(source, ArraySource) and is_sparse(source.array) else None
    width = source.shape[1] if matrix is None else matrix.nnz / source.shape[0]
    if matrix is not None and not kind.takes_sparse:
        others = ", ".join(
            name for name, other in KINDS.items() if other.takes_sparse and other.norm is not None
        )
        raise OptionError(f"The metric {metric!r} needs dense rows. Use X.toarray(), or one of {others}.")
    factor = summaries.safe_factor(largest)
    embed = _scaling(source, factor, scale, matrix is not None)
    if kind.norm is None:
        embed = Embedding() if scale == "none" else embed
        cost = 5000.0 if callable(metric) else 10.0 + 2 * width
        borrowed = BorrowedDistance(
            embed, pair_cost=cost, metric=metric, options=options, takes_flags=kind.takes_flags
        )
        return borrowed.tried_on(source) if callable(metric) else borrowed

    unit = 1 / factor if scale == "none" else 1.0
    if kind.on_earth:
        embed, unit = Embedding(np.pi / 180 if options.get("degrees") else 1.0, shape=kind.shape), 1.0
    elif kind.is_angle:
        embed, unit = replace(embed, shape=kind.shape), 1.0
    elif kind.whitens:
        embed, unit = _whitening(source, embed, kind, options), unit if options else 1.0
    elif kind.has_closed_form:  # the square of a length
        unit *= unit
    has_blanks = kind.is_angle and any(source.map(_has_blank_row, embed))
    if matrix is None:
        cost = (3.0 if kind.on_earth else 0.25) + width / 32
        return DenseDistance(embed, kind.norm, kind.link, unit, has_blanks, cost)
    if not kind.is_angle:
        embed = replace(embed, centre=_full_column_origin(matrix) * factor)
    return SparseDistance(embed, kind.norm, kind.link, unit, has_blanks, 3.0 + width / 16)


def _scaling(source: Source, factor: float, scale: Scale, sparse: bool) -> Embedding:
    if scale == "none":
        return Embedding(factor)
    centre, variance = summaries.mean_and_variance(source, factor)
    spread = np.sqrt(variance)
    if scale == "robust":
        if sparse:
            raise InputError("Sparse columns have no useful quartiles. Use scale 'standard' or 'none'.")
        low, centre, high = summaries.quartiles(source, factor)
        spread = np.where(high > low, high - low, spread)
    return Embedding(factor, None if sparse else centre, np.where(spread > 0, spread, 1.0))


def _full_column_origin(matrix: Any) -> Array:
    """A shift for the columns that every row stores, such as timestamps, which keeps rows sparse."""
    full = np.bincount(matrix.indices, minlength=matrix.shape[1]) == matrix.shape[0]
    return np.where(full, matrix[[0]].toarray()[0], 0.0)


def _has_blank_row(block: Block, embed: Embedding) -> bool:
    if is_sparse(block.raw):
        return bool((abs(block.raw).sum(axis=1) == 0).any())
    rows = block.raw if embed.centre is None else embed.scaled(block.raw)
    # Most rows are cleared by one column, which spares a pass over all of them.
    if embed.shape == "unit":
        return not rows[rows[:, 0] == 0].any(axis=1).all()
    suspects = rows[rows[:, 0] == rows[:, -1]]
    return bool((suspects == suspects[:, :1]).all(axis=1).any())


def _whitening(source: Source, embed: Embedding, kind: Kind, options: dict[str, Any]) -> Embedding:
    """Standardised Euclidean and Mahalanobis distance are Euclidean after a linear map."""
    n_rows, width = source.shape
    with borrowing(f"{kind.options[0]} must be numbers: "):
        options = {name: np.asarray(value, np.float64) for name, value in options.items()}
    mean, variance = summaries.mean_and_variance(source, embed.factor)
    spread = np.ones(width) if embed.spread is None else embed.spread
    if not options:
        spread = np.sqrt(np.where(variance > 0, variance, 1.0) * n_rows / max(n_rows - 1, 1))
    elif "V" in options:
        variances = options["V"]
        if variances.shape != (width,) or not (variances > 0).all():
            raise InputError(f"V must hold one positive variance for each of the {width} columns.")
        spread = spread * np.sqrt(variances)
    embed = Embedding(embed.factor, mean, spread)
    if kind.whitens == "columns":
        return embed
    with blas.one_thread():
        if options:
            inverse = options["VI"]
            if inverse.shape != (width, width) or not np.isfinite(inverse).all():
                raise InputError(f"VI must be a {width} × {width} inverse covariance matrix.")
            weights, axes = np.linalg.eigh((inverse + inverse.T) / 2)
            if weights[0] < -1e-9 * weights[-1]:
                raise InputError("VI gives negative squared distances; it must be positive semi-definite.")
        else:
            variances, axes = np.linalg.eigh(np.sum(list(source.map(_scatter, embed)), axis=0) / (n_rows - 1))
            if variances[0] <= 1e-13 * variances[-1]:
                raise InputError(
                    "Mahalanobis distance is undefined, because some columns are constant or are sums of "
                    "others, or there are fewer rows than columns. Leave those columns out, or pass VI."
                )
            weights = 1 / variances
    return replace(embed, mixing=np.ascontiguousarray(axes * np.sqrt(np.maximum(weights, 0))))


def _scatter(block: Block, embed: Embedding) -> Array:
    rows = embed(block.raw)
    return rows.T @ rows
