"""From a metric's name, a scaling and the data to a fitted ``Distance``."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._base.errors import OptionError, check_choice
from ..._base.types import Array, Metric, Scale
from ...compute import blas
from ...data import summaries
from ...data.arrays import is_sparse
from ...data.sources import ArraySource, Block, Source
from ..embedding import Embedding
from .base import Distance
from .dense import DenseDistance
from .given import BorrowedDistance
from .panels import ABSOLUTES, ARC, HALF, LARGEST, ROOT, SAME, SQUARES
from .sparse import SparseDistance

_NATIVE = {  # the norm, the link, and the options that we handle ourselves
    "euclidean": (SQUARES, ROOT, set()),
    "sqeuclidean": (SQUARES, SAME, set()),
    "manhattan": (ABSOLUTES, SAME, set()),
    "chebyshev": (LARGEST, SAME, set()),
    "cosine": (SQUARES, HALF, set()),
    "correlation": (SQUARES, HALF, set()),
    "haversine": (SQUARES, ARC, {"degrees"}),
    "seuclidean": (SQUARES, ROOT, {"V"}),
    "mahalanobis": (SQUARES, ROOT, {"VI"}),
}
_SPARSE = ("euclidean", "sqeuclidean", "manhattan", "cosine")
_ALIASES = {"l2": "euclidean", "nan_euclidean": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_ALIASES |= {"matching": "hamming", "wminkowski": "minkowski"}
_BORROWED = "braycurtis canberra dice hamming jaccard minkowski rogerstanimoto russellrao sokalsneath yule"
METRICS = (*_NATIVE, "precomputed", *_BORROWED.split(), *_ALIASES)


def canonical(metric: Metric, options: dict[str, Any]) -> tuple[Metric, dict[str, Any]]:
    """One name for each distance, so that every spelling takes the fast path."""
    if callable(metric):
        return metric, options
    check_choice("metric", metric, METRICS)
    metric = _ALIASES.get(metric, metric)
    options = {name: value for name, value in options.items() if value is not None}
    if metric == "euclidean" and options.pop("squared", False):
        return "sqeuclidean", options
    if metric == "minkowski" and set(options) <= {"p"}:
        named = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}.get(options.get("p", 2))
        if named:
            return named, {}
    return metric, options


def fit_distance(
    source: Source, largest: float, metric: Metric, options: dict[str, Any], scale: Scale
) -> Distance:
    """``metric`` and ``options`` are canonical, and ``largest`` is the data's greatest magnitude."""
    matrix = source.array if isinstance(source, ArraySource) and is_sparse(source.array) else None
    width = source.shape[1] if matrix is None else matrix.nnz / source.shape[0]
    if matrix is not None and not callable(metric) and (metric not in _SPARSE or options):
        raise OptionError(
            f"The metric {metric!r} needs dense rows. Use X.toarray(), or one of {', '.join(_SPARSE)}."
        )
    factor = summaries.safe_factor(largest)
    embed = _scaling(source, factor, scale, matrix is not None)
    if callable(metric) or metric not in _NATIVE or not set(options) <= _NATIVE[metric][2]:
        embed = Embedding() if scale == "none" else embed
        cost = 5000.0 if callable(metric) else 10.0 + 2 * width
        return BorrowedDistance(embed, pair_cost=cost, metric=metric, options=options)

    norm, link, _ = _NATIVE[metric]
    unit = 1 / factor if scale == "none" else 1.0
    if metric == "haversine":
        embed, unit = Embedding(np.pi / 180 if options.get("degrees") else 1.0, shape="sphere"), 1.0
    elif link == HALF:
        embed, unit = replace(embed, shape="unit" if metric == "cosine" else "centred unit"), 1.0
    elif metric in ("seuclidean", "mahalanobis"):
        embed, unit = _whitening(source, embed, metric, options), unit if options else 1.0
    elif metric == "sqeuclidean":
        unit *= unit
    has_blanks = link == HALF and any(source.map(_has_blank_row, embed))
    if matrix is None:
        return DenseDistance(embed, norm, link, unit, has_blanks, (3.0 if link == ARC else 0.25) + width / 32)
    if link != HALF:
        embed = replace(embed, centre=_full_column_origin(matrix) * factor)
    return SparseDistance(embed, norm, link, unit, has_blanks, 3.0 + width / 16)


def _scaling(source: Source, factor: float, scale: Scale, sparse: bool) -> Embedding:
    if scale == "none":
        return Embedding(factor)
    centre, variance = summaries.mean_and_variance(source, factor)
    spread = np.sqrt(variance)
    if scale == "robust":
        if sparse:
            raise ValueError("Sparse columns have no useful quartiles. Use scale 'standard' or 'none'.")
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


def _whitening(source: Source, embed: Embedding, metric: str, options: dict[str, Any]) -> Embedding:
    """Standardised Euclidean and Mahalanobis distance are Euclidean after a linear map."""
    n_rows, width = source.shape
    mean, variance = summaries.mean_and_variance(source, embed.factor)
    spread = np.ones(width) if embed.spread is None else embed.spread
    if not options:
        spread = np.sqrt(np.where(variance > 0, variance, 1.0) * n_rows / max(n_rows - 1, 1))
    elif "V" in options:
        variances = np.asarray(options["V"], np.float64)
        if variances.shape != (width,) or not (variances > 0).all():
            raise ValueError(f"V must hold one positive variance for each of the {width} columns.")
        spread = spread * np.sqrt(variances)
    embed = Embedding(embed.factor, mean, spread)
    if metric == "seuclidean":
        return embed
    with blas.one_thread():
        if options:
            inverse = np.asarray(options["VI"], np.float64)
            if inverse.shape != (width, width):
                raise ValueError(f"VI must be a {width} × {width} inverse covariance matrix.")
            weights, axes = np.linalg.eigh((inverse + inverse.T) / 2)
            if weights[0] < -1e-9 * weights[-1]:
                raise ValueError("VI gives negative squared distances; it must be positive semi-definite.")
        else:
            variances, axes = np.linalg.eigh(np.sum(list(source.map(_scatter, embed)), axis=0) / (n_rows - 1))
            if variances[0] <= 1e-13 * variances[-1]:
                raise ValueError(
                    "Mahalanobis distance is undefined, because some columns are constant or are sums of "
                    "others, or there are fewer rows than columns. Leave those columns out, or pass VI."
                )
            weights = 1 / variances
    return replace(embed, mixing=np.ascontiguousarray(axes * np.sqrt(np.maximum(weights, 0))))


def _scatter(block: Block, embed: Embedding) -> Array:
    rows = embed(block.raw)
    return rows.T @ rows
