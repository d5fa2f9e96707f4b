"""Standardised Euclidean and Mahalanobis distance, which are Euclidean after a linear map."""

from dataclasses import replace

import numpy as np

from ..._base.errors import InputError, as_input_error
from ..._base.types import Array
from ...compute import blas
from ...data import summaries
from ...data.containers.sources import Block, Source
from ..embedding import Embedding
from .table import Kind, Params

_SINGULAR = 1e-13  # An axis with less than this share of the largest variance holds only rounding.
_ILL_CONDITIONED = 1e-4  # Below this share, one decomposition errs by over 1e-12, so a second follows.


def whiten(source: Source, embed: Embedding, kind: Kind, params: Params, weights: Array | None) -> Embedding:
    """Return the linear map after which Euclidean distance equals the seuclidean or Mahalanobis distance.

    ``embed`` is the user's scaling, which matters only if ``params`` gives V or VI.
    """
    n_rows, width = source.shape[0] if weights is None else weights.sum(), source.shape[1]
    with as_input_error(f"{kind.options[0]} must be numbers: "):
        options = {name: np.asarray(value, np.float64) for name, value in params.items()}
    mean, spread = summaries.mean_and_spread(source, embed.factor, weights)
    if not options:
        spread = np.where(spread > 0, spread, 1.0) * np.sqrt(n_rows / max(n_rows - 1, 1))
        embed = Embedding(embed.factor, mean, spread)
        return embed if kind.whitens == "columns" else _by_own_covariance(source, embed, weights)
    embed = Embedding(embed.factor, mean, np.ones(width) if embed.spread is None else embed.spread)
    if kind.whitens == "covariance":
        return replace(embed, mixing=_root_of(options["VI"], width))
    if options["V"].shape != (width,) or not (options["V"] > 0).all():
        raise InputError(f"V must hold one positive variance for each of the {width} columns.")
    return replace(embed, spread=embed.spread * np.sqrt(options["V"]))


def _root_of(inverse: Array, width: int) -> Array:
    """Return a matrix R with R Rᵀ = ``inverse``, the user's inverse covariance matrix."""
    if inverse.shape != (width, width) or not np.isfinite(inverse).all():
        raise InputError(f"VI must be a {width} × {width} inverse covariance matrix.")
    # The columns' units are divided out, or the decomposition would lose those whose entries are small.
    units = np.sqrt(np.where(inverse.diagonal() != 0, np.abs(inverse.diagonal()), 1.0))
    with blas.one_thread():
        weights, axes = np.linalg.eigh((inverse + inverse.T) / 2 / units / units[:, None])
    if weights[0] < -1e-9 * weights[-1]:
        raise InputError(
            "VI gives negative squared distances; it must be positive semi-definite. If the covariance is "
            "singular, invert it with np.linalg.pinv."
        )
    return np.ascontiguousarray(units[:, None] * axes * np.sqrt(np.maximum(weights, 0)))


def _by_own_covariance(source: Source, embed: Embedding, weights: Array | None) -> Embedding:
    n_rows, width = source.shape
    if n_rows <= width:
        raise InputError(
            f"Mahalanobis distance is undefined, because {n_rows:,} rows give {width:,} columns a singular "
            "covariance. It needs more rows than columns, or pass VI."
        )
    assert embed.centre is not None and embed.spread is not None
    variances, axes = _principal_axes(source, embed, weights)
    # Far from the origin, a column that is a sum of others still has the variance of its rounding errors.
    dtype = source.take(np.zeros(1, np.int64)).dtype
    precision = float(np.finfo(dtype if dtype.kind == "f" else np.float64).eps)
    rounding = precision * np.abs(embed.centre) / embed.spread
    if (variances <= _SINGULAR * variances[-1] + rounding**2 @ axes**2 / 4).any():
        raise InputError(
            "Mahalanobis distance is undefined, because the covariance is singular: some columns are "
            "constant or are sums of others, or one outlier dwarfs the rest. Leave those out, or pass VI."
        )
    embed = replace(embed, mixing=(mixing := np.ascontiguousarray(axes / np.sqrt(variances))))
    if variances[0] > _ILL_CONDITIONED * variances[-1]:
        return embed
    variances, axes = _principal_axes(source, embed, weights)
    with blas.one_thread():
        return replace(embed, mixing=mixing @ (axes / np.sqrt(variances)))


def _principal_axes(source: Source, embed: Embedding, weights: Array | None) -> tuple[Array, Array]:
    """Return the eigenvalues, in rising order, and eigenvectors of the embedded rows' covariance."""
    n_rows = source.shape[0] if weights is None else weights.sum()
    with blas.one_thread():
        moments = sum(source.map(_moments, embed, weights), np.zeros(1))
        sums, products = moments[0], moments[1:]
        return np.linalg.eigh((products - np.outer(sums, sums / n_rows)) / (n_rows - 1))


def _moments(block: Block, embed: Embedding, weights: Array | None) -> Array:
    rows = embed(block.raw)
    weighted = rows if weights is None else rows * weights[block.ids, None]
    return np.vstack([weighted.sum(axis=0), weighted.T @ rows])
