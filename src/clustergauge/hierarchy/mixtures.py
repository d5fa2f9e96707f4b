"""Gaussian mixtures, whose borders do not depend on the chance links of a neighbour graph.

A consensus takes dozens of fits, so each round of expectation-maximisation (EM) is two matrix products.
"""

import numpy as np

from .._base.types import Array
from .._base.warning_capture import capturing_warnings
from ..compute import blas
from ..geometry.axes import GROUP_AXES, MOST_AXES, axes_of
from ..geometry.space import Space

_TIED_ROUNDS = 12  # From communities, the borders settle in a few rounds, and more only let them wander.
_MOST_ROUNDS, _TOLERANCE = 40, 1e-3  # A free fit stops once a round gains less mean log-likelihood than this.
_RIDGE = 1e-5  # This is added to every variance, since copies of a row have none.
_MOST_COMPONENTS, _ROWS_A_COMPONENT = 40, 8  # With more components, each has too few rows to show a shape.


@blas.one_thread()
def tied_mixture(points: Array, codes: Array) -> Array:
    """Return the labels of a mixture with one shared covariance (so flat borders), fitted from ``codes``."""
    points, posteriors = _standardised(points), np.eye(codes.max() + 1)[codes]
    scatter, ridge = points.T @ points, _RIDGE * np.eye(points.shape[1])
    for _ in range(_TIED_ROUNDS):
        posteriors, sizes = _without_empty(posteriors)
        means = posteriors.T @ points / sizes[:, None]
        slopes = np.linalg.solve((scatter - (means.T * sizes) @ means) / len(points) + ridge, means.T)
        posteriors = _e_step(points @ slopes - (means.T * slopes).sum(axis=0) / 2 + np.log(sizes))[0]
    return np.unique(posteriors.argmax(axis=1), return_inverse=True)[1]


@blas.one_thread()
def mixture_in(space: Space, count: int, seed: int) -> Array:
    """Return the labels of ``free_mixture`` on a space's leading principal axes. The result is cached."""
    points = axes_of(space, GROUP_AXES).points[:, :MOST_AXES]
    return space.keep(("mixture", count, seed), lambda: free_mixture(points, count, seed))


def free_mixture(points: Array, count: int, seed: int) -> Array:
    """Return the labels of a mixture of up to ``count`` Gaussians with free covariances, begun by k-means."""
    from sklearn.cluster import KMeans

    points, width = _standardised(points), points.shape[1]
    count = min(count, _MOST_COMPONENTS, max(2, len(points) // _ROWS_A_COMPONENT))
    with capturing_warnings():  # k-means warns if there are fewer distinct rows than clusters.
        posteriors = np.eye(count)[KMeans(count, n_init=1, random_state=seed % 2**32).fit_predict(points)]
    # A Gaussian's log density is linear in the terms x_i and x_i x_j.
    left, right = np.triu_indices(width)
    terms, fit = np.hstack([points, points[:, left] * points[:, right]]), -np.inf
    for _ in range(_MOST_ROUNDS):
        posteriors, sizes = _without_empty(posteriors)
        means, products = np.split(posteriors.T @ terms / sizes[:, None], [width], axis=1)
        covariances = np.empty((len(sizes), width, width))
        upper = products - means[:, left] * means[:, right]
        covariances[:, left, right] = covariances[:, right, left] = upper
        covariances += _RIDGE * np.eye(width)
        inverses = np.linalg.inv(covariances)
        slopes = np.einsum("kij,kj->ki", inverses, means)
        quadratic = inverses[:, left, right] * np.where(left == right, -0.5, -1)
        offsets = np.log(sizes) - (np.linalg.slogdet(covariances)[1] + (slopes * means).sum(axis=1)) / 2
        before, (posteriors, fit) = fit, _e_step(terms @ np.hstack([slopes, quadratic]).T + offsets)
        if fit - before < _TOLERANCE:
            break
    return np.unique(posteriors.argmax(axis=1), return_inverse=True)[1]


def _standardised(points: Array) -> Array:
    centred = points - points.mean(axis=0)
    return centred / (np.sqrt((centred**2).mean()) or 1.0)


def _without_empty(posteriors: Array) -> tuple[Array, Array]:
    sizes = posteriors.sum(axis=0)
    kept = sizes >= min(1.0, sizes.max())
    return posteriors[:, kept], sizes[kept]


def _e_step(log_densities: Array) -> tuple[Array, float]:
    """Return each row's posterior probability of each component, and the mean log-likelihood."""
    highest = log_densities.max(axis=1, keepdims=True)
    # Far smaller densities would be subnormal numbers, on which arithmetic is slow.
    densities = np.exp(np.maximum(log_densities - highest, np.log(1e-100)))
    totals = densities.sum(axis=1, keepdims=True)
    return densities / totals, float((highest + np.log(totals)).mean())
