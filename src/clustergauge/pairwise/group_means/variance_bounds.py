"""Bounds on the variance of clusters whose covariance Σ is too large to keep. See ``shapes`` for u, v and V.

The arithmetic is in float32, and the most that rounding can have lost is added back: a dot product of n terms
errs by less than n·2⁻²³ times the product of its factors' lengths.
"""

import math

import numpy as np

from ..._base.types import Array
from ...compute import blas, blocks
from ...compute.jit import frozen
from ...data.labels.codes import Partition
from ...geometry.centroids.dense import Centroids
from ...geometry.distances.product_sums import fill_offsets
from ...sampling import evenly_spaced
from .shapes import Shapes

_EPSILON = 2.0**-23
FEWEST_BOUNDED = 64  # A cluster with fewer rows is quicker to measure than to bound.
_PART = 128  # the side of the Gram matrices in ``bound_top_variances``; larger ones cost more than they save
_SUMMED = 1024  # rows that go into one product
AXES = 64  # the rank of a ``LowRankBound``; on text and images, more axes rule out no further clusters


def bound_top_variances(shapes: Shapes, rows: Array, partition: Partition, centroids: Centroids) -> None:
    """Tighten ``shapes.top_variance``, the bound on each large cluster's variance in any one direction."""

    def measure(cluster: int) -> None:
        members, width = partition.members(cluster), centroids.means.shape[1]
        most = _PART if width > _PART else _SUMMED
        norm = 0.0  # The parts' norms add up to a bound on the whole, by the triangle inequality.
        for part in np.array_split(members, -(-len(members) // most)):
            v = _offsets(rows, part, centroids, cluster, spare=0)[0]
            gram = v @ v.T if len(v) < width else v.T @ v
            norm += _norm_bound(gram) + (max(v.shape) + 2) * _EPSILON * float(gram.trace(dtype=float))
        shapes.top_variance[cluster] = min(1.0, norm / len(members))

    large = np.flatnonzero((partition.sizes >= FEWEST_BOUNDED) & centroids.are_fine)
    if len(large):
        with blas.one_thread():
            blocks.each(measure, large.tolist())


class LowRankBound:
    """Lower bounds on the mean distance from any row to one cluster, from a low-rank model of its covariance.

    Scaled so that mean|v|² is 1, V is 4·wᵀΣw, where w is u with −1 appended and Σ is the covariance of v with
    (|v|² − 1) / 2 appended. For any B, wᵀΣw ≤ |Bᵀw|² + ‖Σ − BBᵀ‖·|w|², so B need only be a fair guess.
    """

    def __init__(self, rows: Array, centroids: Centroids, cluster: int, members: Array) -> None:
        def extended(chosen: Array) -> Array:
            v, squares = _offsets(rows, chosen, centroids, cluster, spare=1)
            v[:, -1] = (squares - 1) / 2
            return v

        self.rows, self.centroids, self.cluster = rows, centroids, cluster
        parts = blocks.spans(len(members), _SUMMED)
        covariance = np.zeros((centroids.means.shape[1] + 1,) * 2, np.float32)
        for low, high in parts:
            blocks.checkpoint()
            v = extended(members[low:high])
            covariance += v.T @ v
        covariance /= len(members)
        trace, count = float(covariance.trace(dtype=float)), min(AXES, len(covariance) // 4)
        # This is Nyström's approximation, after one step of the power method from some of the members.
        basis = np.linalg.qr(covariance @ extended(members[evenly_spaced(len(members), count)]).T)[0]
        images = covariance @ basis
        variances, rotation = np.linalg.eigh(basis.T @ images)
        self.axes = images @ (rotation / np.sqrt(np.maximum(variances, 1e-5 * trace)))
        covariance -= self.axes @ self.axes.T
        terms = _SUMMED + len(parts) + 2 * (len(covariance) + count)
        self.residual = _norm_bound(covariance) + terms * _EPSILON * (trace + _sum_of_squares(self.axes))

    def squared_bounds(self, chosen: Array) -> Array:
        """Return the square of a lower bound on each chosen row's mean distance to the cluster."""
        with np.errstate(all="ignore"):  # A row too far for float32 gets NaN, which rules out nothing.
            u, squares = _offsets(self.rows, chosen, self.centroids, self.cluster, spare=0)
            along, mean_squares = u @ self.axes[:-1] - self.axes[-1], squares + 1
            variances = 4 * (np.einsum("ij,ij->i", along, along) + self.residual * mean_squares)
            return self.centroids.spreads[self.cluster] * mean_squares / (1 + variances / mean_squares**2)


def _offsets(rows: Array, chosen: Array, centroids: Centroids, cluster: int, spare: int) -> tuple[Array, ...]:
    """Return v = (row − centroid) / RMS radius, followed by ``spare`` unset columns, and each |v|²."""
    offsets, squares = np.empty((len(chosen), rows.shape[1] + spare), np.float32), np.empty(len(chosen))
    origin, scale = frozen(centroids.means[cluster]), 1 / math.sqrt(centroids.spreads[cluster])
    fill_offsets(rows, np.ascontiguousarray(chosen), origin, scale, offsets, squares)
    return offsets, squares


def _sum_of_squares(matrix: Array) -> float:
    return float(np.vecdot(matrix, matrix).sum(dtype=float)) * (1 + matrix.shape[1] * _EPSILON)


def _norm_bound(symmetric: Array, squarings: int = 2) -> float:
    """Return (Σλ⁸)^(1/8) plus a rounding margin, which bounds |λ| for every eigenvalue λ of the matrix."""
    size = math.sqrt(_sum_of_squares(symmetric))
    if not squarings or size < _EPSILON**2:
        return max(size, _EPSILON**2)
    unit = symmetric / np.float32(size)
    return size * (math.sqrt(_norm_bound(unit @ unit.T, squarings - 1) + len(unit) * _EPSILON) + 2 * _EPSILON)
