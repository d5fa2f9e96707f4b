"""Groups as Gaussian mixtures, whose borders owe nothing to the chance links of a graph.

A yardstick takes dozens of fits, so each round of expectation-maximisation is two matrix products.
"""

import numpy as np

from .._base.types import Array
from .._base.warning_capture import capturing_warnings

_ROUNDS = 12  # from communities the borders settle in a few, and more only lets them wander
_MOST_FREE_ROUNDS, _SETTLED = 40, 1e-3  # from k-means, until the mean log-likelihood gains less than this
_LEAST_VARIANCE = 1e-5  # of the mean, in every direction; copies of a row have none
_MOST_COMPONENTS, _ROWS_A_COMPONENT = 40, 8  # with more, each has too few rows to show a shape
_SEEDS = 2**32


def straightened(points: Array, codes: Array) -> Array:
    """The groups with flat borders: a mixture of one shared shape, fitted from them."""
    points, belief = _standardised(points), np.eye(codes.max() + 1)[codes]
    scatter, floor = points.T @ points, _LEAST_VARIANCE * np.eye(points.shape[1])
    for _ in range(_ROUNDS):
        belief, sizes = _without_empty(belief)
        means = belief.T @ points / sizes[:, None]
        slopes = np.linalg.solve((scatter - (means.T * sizes) @ means) / len(points) + floor, means.T)
        belief = _beliefs(points @ slopes - (means.T * slopes).sum(axis=0) / 2 + np.log(sizes))[0]
    return _codes(belief)


def mixture_of(points: Array, count: int, seed: int) -> Array:
    """Up to so many groups, each of its own shape."""
    from sklearn.cluster import KMeans

    points, width = _standardised(points), points.shape[1]
    count = min(count, _MOST_COMPONENTS, max(2, len(points) // _ROWS_A_COMPONENT))
    with capturing_warnings():  # it warns if there are fewer distinct rows, and those are then the groups
        belief = np.eye(count)[KMeans(count, n_init=1, random_state=seed % _SEEDS).fit_predict(points)]
    left, right = np.triu_indices(width)
    terms, fit = np.hstack([points, points[:, left] * points[:, right]]), -np.inf
    for _ in range(_MOST_FREE_ROUNDS):
        belief, sizes = _without_empty(belief)
        means, products = np.split(belief.T @ terms / sizes[:, None], [width], axis=1)
        shapes = np.empty((len(sizes), width, width))
        shapes[:, left, right] = shapes[:, right, left] = products - means[:, left] * means[:, right]
        shapes += _LEAST_VARIANCE * np.eye(width)
        inverses = np.linalg.inv(shapes)
        slopes = np.einsum("kij,kj->ki", inverses, means)
        curves = inverses[:, left, right] * np.where(left == right, -0.5, -1)
        offsets = np.log(sizes) - (np.linalg.slogdet(shapes)[1] + (slopes * means).sum(axis=1)) / 2
        before, (belief, fit) = fit, _beliefs(terms @ np.hstack([slopes, curves]).T + offsets)
        if fit - before < _SETTLED:
            break
    return _codes(belief)


def _standardised(points: Array) -> Array:
    centred = points - points.mean(axis=0)
    return centred / (np.sqrt((centred**2).mean()) or 1.0)


def _without_empty(belief: Array) -> tuple[Array, Array]:
    sizes = belief.sum(axis=0)
    kept = sizes >= min(1.0, sizes.max())
    return belief[:, kept], sizes[kept]


def _beliefs(log_densities: Array) -> tuple[Array, float]:
    """Each row's share in each group, and the mean log-likelihood."""
    highest = log_densities.max(axis=1, keepdims=True)
    # Far smaller shares would be subnormal numbers, on which arithmetic is slow.
    densities = np.exp(np.maximum(log_densities - highest, np.log(1e-100)))
    totals = densities.sum(axis=1, keepdims=True)
    return densities / totals, float((highest + np.log(totals)).mean())


def _codes(belief: Array) -> Array:
    return np.unique(belief.argmax(axis=1), return_inverse=True)[1]
