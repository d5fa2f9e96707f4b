"""Groups as Gaussian mixtures, whose borders owe nothing to the chance links of a graph."""

import numpy as np

from .._base.overhearing import overhearing
from .._base.types import Array
from ..compute import blas

_ROUNDS = 12  # the borders settle in a few, and more only lets them wander
_FREE_ROUNDS = 40  # from k-means' start, which is farther off
_LEAST_VARIANCE = 1e-5  # of the mean, in every direction; copies of a row have none
_MOST_COMPONENTS, _ROWS_A_COMPONENT = 40, 8  # with more, each has too few rows to show a shape
_SEEDS = 2**32


def straightened(points: Array, codes: Array) -> Array:
    """The groups with flat borders: a mixture of one shared shape, by expectation-maximisation from them."""
    points = points - points.mean(axis=0)
    scatter, belief = points.T @ points, np.eye(codes.max() + 1)[codes]
    floor = np.eye(len(scatter)) * (_LEAST_VARIANCE * np.trace(scatter) / scatter.shape[0] or 1.0)
    for _ in range(_ROUNDS):
        belief = belief[:, belief.sum(axis=0) >= min(1.0, belief.sum(axis=0).max())]
        sizes = belief.sum(axis=0)
        means = belief.T @ points / sizes[:, None]
        slopes = np.linalg.solve((scatter - (means.T * sizes) @ means + floor) / len(points), means.T)
        fits = points @ slopes - (means.T * slopes).sum(axis=0) / 2 + np.log(sizes)
        belief = np.exp(fits - fits.max(axis=1, keepdims=True))
        belief /= belief.sum(axis=1, keepdims=True)
    return _renumbered(belief.argmax(axis=1))


def mixture_of(points: Array, count: int, seed: int) -> Array:
    """Up to so many groups, each of its own shape."""
    from sklearn.mixture import GaussianMixture

    variance = float(points.var(axis=0).mean())
    if not variance:
        return np.zeros(len(points), np.intp)
    count = min(count, _MOST_COMPONENTS, max(2, len(points) // _ROWS_A_COMPONENT))
    mixture = GaussianMixture(
        count, reg_covar=_LEAST_VARIANCE * variance, max_iter=_FREE_ROUNDS, random_state=seed % _SEEDS
    )
    with overhearing(), blas.one_thread():  # a fit that has not settled is still an opinion
        return _renumbered(mixture.fit_predict(points))


def _renumbered(codes: Array) -> Array:
    return np.unique(codes, return_inverse=True)[1]
