"""A sample of a space as plain coordinates, along its main axes first."""

from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..compute import blas
from ..sampling import constant_generator
from .filling import filled_in
from .space import Space

MOST_AXES = 16  # the most that the k-d tree searches quickly
GROUP_AXES = 50  # further ones hold little but noise, even in text and images
ALL_AXES_UP_TO = 64  # in more columns than this, all distances look alike
_TAMED_PAST = 0.9  # the quantile of distance from the middle; outliers are fewer than the rest
_ITERATIONS = 5  # the axes need only span the main directions, not equal them
_ROUNDING_MARGIN = 20  # few false axes can be lopsided by chance
_EUCLIDEAN = 1e-5  # of the first axis' variance; a negative one that is no larger comes from rounding


@dataclass(frozen=True)
class Axes:
    points: Array  # at most 64 columns
    shares: Array  # of the variance, along each of the first axes
    is_euclidean: bool = True  # whether some table has these distances as its straight lines
    mapping: tuple[Array, float, Array] | None = None  # the origin, unit and directions, if there are columns

    def of(self, embedded: Array) -> Array:
        """Further rows along these axes."""
        assert self.mapping is not None
        origin, unit, directions = self.mapping
        with blas.one_thread():
            return (embedded - origin) / unit @ directions


def axes_of(space: Space, count: int = MOST_AXES) -> Axes:
    """Found once, as from distances they take long."""
    with blas.one_thread():
        return space.keep(("main axes", count), lambda: main_axes(space, count))


def main_axes(space: Space, count: int = MOST_AXES) -> Axes:
    """Principal components of the rows, or classical scaling of distances. Narrow rows keep all of theirs."""
    space = filled_in(space.coordinates())
    if not space.has_dense_points:
        return _from_distances(space, count)
    rows = space.distance.embed(space.data)
    rows = rows - (origin := np.median(rows, axis=0))
    rows /= (unit := max(float(np.abs(rows).max()), 1e-300))
    # Draw the farthest tenth in, so that a few outliers cannot claim the axes.
    winsorised = winsorise(rows, _TAMED_PAST)
    winsorised -= winsorised.mean(axis=0)
    if rows.shape[1] <= ALL_AXES_UP_TO:
        directions = np.linalg.eigh(winsorised.T @ winsorised)[1][:, ::-1]
    else:
        directions = _leading_directions(winsorised, count)
    points = rows @ directions
    shares = points.var(axis=0) / max(float(rows.var(axis=0).sum()), 1e-300)
    return Axes(points, shares, mapping=(origin, unit, directions))


def winsorise(rows: Array, share: float) -> Array:
    """With no row farther from 0 than that share of them are."""
    lengths = np.maximum(np.linalg.norm(rows, axis=1), 1e-300)
    return rows * np.minimum(1, (np.quantile(lengths, share) + 1e-12) / lengths)[:, None]


def _leading_directions(matrix: Array, count: int) -> Array:
    """The first right singular vectors, by subspace iteration from a fixed start."""
    basis = constant_generator().normal(size=(matrix.shape[1], min(2 * count, *matrix.shape)))
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    return basis @ np.linalg.svd(matrix @ basis, full_matrices=False)[2][:count].T


def _from_distances(space: Space, count: int) -> Axes:
    gram = space.rdists()
    gram /= max(float(gram.max()), 1e-300)
    if not space.kind.has_centroids:  # there the keys are squares already
        gram *= gram
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    gram *= -0.5
    directions = _leading_directions(gram, count)
    variances = np.einsum("ij,ij->j", directions, gram @ directions)
    is_euclidean = bool(variances.min() >= -_EUCLIDEAN * variances.max())
    # Rounded distances make false axes, with variances about as large on one side of 0 as on the other.
    false = -_ROUNDING_MARGIN * variances.min() if is_euclidean else 0
    kept = (variances > max(1e-9 * variances.max(), false)) | (np.arange(len(variances)) == 0)
    variances = np.maximum(variances[kept], 0)
    return Axes(
        directions[:, kept] * np.sqrt(variances),
        variances / max(float(np.trace(gram)), variances.sum(), 1e-300),
        is_euclidean,
    )
