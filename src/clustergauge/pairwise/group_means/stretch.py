"""Bounds on uᵀΣu for clusters whose covariances are too large to keep. The terms are those of ``shapes``.

All of it is in float32, with the most that rounding can have lost added back: a product of n terms errs by
less than n·2⁻²³ times the product of its factors' lengths.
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
FEWEST_BOUNDED = 64  # rows of a cluster; fewer are quicker to measure than to bound
_PART = 128  # the side of the squares that ``tighten`` multiplies; larger ones cost more than they save
_SUMMED = 1024  # rows that go into one product
AXES = 64  # of ``Outline``; on text and images more rule out no further clusters


def tighten(shapes: Shapes, rows: Array, partition: Partition, centroids: Centroids) -> None:
    """Lower each large cluster's ``stretch``, the bound on the largest eigenvalue of its covariance."""

    def measure(cluster: int) -> None:
        members, width = partition.members(cluster), centroids.means.shape[1]
        most = _PART if width > _PART else _SUMMED
        norm = 0.0  # the parts add up, by the triangle inequality
        for part in np.array_split(members, -(-len(members) // most)):
            v = _offsets(rows, part, centroids, cluster)[0]
            gram = v @ v.T if len(v) < width else v.T @ v
            norm += _above_norm(gram) + (max(v.shape) + 2) * _EPSILON * float(gram.trace(dtype=float))
        shapes.stretch[cluster] = min(1.0, norm / len(members))

    large = np.flatnonzero((partition.sizes >= FEWEST_BOUNDED) & centroids.are_fine)
    if len(large):
        with blas.one_thread():
            blocks.each(measure, large.tolist())


class Outline:
    """A cluster's main axes and a bound on what they leave, which give V to within a small part.

    In units of the spread, V is 4·wᵀΣw, where w is u with −1 appended and Σ is the covariance of v with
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
        # Nyström's approximation, after one step of the power method from some of the members
        basis = np.linalg.qr(covariance @ extended(members[evenly_spaced(len(members), count)]).T)[0]
        images = covariance @ basis
        variances, turns = np.linalg.eigh(basis.T @ images)
        self.axes = images @ (turns / np.sqrt(np.maximum(variances, 1e-5 * trace)))
        covariance -= self.axes @ self.axes.T
        terms = _SUMMED + len(parts) + 2 * (len(covariance) + count)
        self.rest = _above_norm(covariance) + terms * _EPSILON * (trace + _squares(self.axes))

    def least_squares(self, chosen: Array) -> Array:
        """For these rows, the square of a lower bound on the mean distance: m / (1 + V/m²)."""
        with np.errstate(all="ignore"):  # a row too far for float32 gets NaN, which rules out nothing
            u, gaps = _offsets(self.rows, chosen, self.centroids, self.cluster)
            along, mean_squares = u @ self.axes[:-1] - self.axes[-1], gaps + 1
            variances = 4 * (np.einsum("ij,ij->i", along, along) + self.rest * mean_squares)
            return self.centroids.spreads[self.cluster] * mean_squares / (1 + variances / mean_squares**2)


def _offsets(
    rows: Array, chosen: Array, centroids: Centroids, cluster: int, spare: int = 0
) -> tuple[Array, Array]:
    """From the rounded centroid, in units of the cluster's spread, and their squares."""
    offsets, squares = np.empty((len(chosen), rows.shape[1] + spare), np.float32), np.empty(len(chosen))
    scale = 1 / math.sqrt(centroids.spreads[cluster])
    fill_offsets(
        rows, np.ascontiguousarray(chosen), frozen(centroids.means[cluster]), scale, offsets, squares
    )
    return offsets, squares


def _squares(matrix: Array) -> float:
    return float(np.vecdot(matrix, matrix).sum(dtype=float)) * (1 + matrix.shape[1] * _EPSILON)


def _above_norm(symmetric: Array, squarings: int = 2) -> float:
    """At least its largest eigenvalue in magnitude: (Σλ⁸)^(1/8), with what rounding can have lost."""
    size = math.sqrt(_squares(symmetric))
    if not squarings or size < _EPSILON**2:
        return max(size, _EPSILON**2)
    unit = symmetric / np.float32(size)
    return size * (math.sqrt(_above_norm(unit @ unit.T, squarings - 1) + len(unit) * _EPSILON) + 2 * _EPSILON)
