"""The share of the columns' variation that lies between clusters."""

import numpy as np

from .._base.types import Array
from ..data.labels.codes import Partition, encode
from ..geometry.centroids.finding import centroids_of
from ..geometry.space import Space


def variation_explained(space: Space, codes: Array) -> float | None:
    """Return the weighted between-cluster share of the sum of squares, without noise, or None if undefined.

    Under Gower's distance it is the weighted mean of each column's ``share_between``.
    """
    if space.matrix is not None or codes.max(initial=-1) < 0:
        return None
    clusters = encode(codes).partition("exclude").with_weights(space.weights)
    if space.gower is None:
        centroids = centroids_of(space, clusters)
        between = centroids.squares_between()
        return between / whole if (whole := between + float(centroids.squares.sum())) else None
    columns = zip(space.gower.schema, space.data.T, strict=True)
    shares = np.array([share_between(values, column.has_order, clusters) for column, values in columns])
    weights = space.gower.weights * ~np.isnan(shares)
    return float(np.average(np.nan_to_num(shares), weights=weights)) if weights.any() else None


def share_between(values: Array, has_order: bool, clusters: Partition) -> float:
    """Return the share of one column's variation that the clusters explain, ignoring missing values.

    That is η² for an ordered column, and Goodman and Kruskal's τ for the codes of a category.
    """
    known = ~np.isnan(values) & (clusters.codes >= 0)
    values, codes, weights = values[known], clusters.codes[known], clusters.weights_of(known)
    if not len(values) or values.min() == values.max():
        return np.nan
    weights = np.ones(len(codes)) if weights is None else weights / weights.mean()
    masses = np.maximum(np.bincount(codes, weights), 1e-300)
    if has_order:
        values = (values - values.min()) / np.ptp(values)
        values -= np.average(values, weights=weights)
        return float((np.bincount(codes, weights * values) ** 2 / masses).sum() / (weights * values**2).sum())
    levels = values.astype(np.int64)
    cells = encode(levels * len(masses) + codes)
    alike = (np.bincount(cells.codes, weights) ** 2 / masses[cells.names % len(masses)]).sum()
    by_chance = (np.bincount(levels, weights) ** 2).sum() / len(codes)
    return float(max(alike - by_chance, 0) / (len(codes) - by_chance))
