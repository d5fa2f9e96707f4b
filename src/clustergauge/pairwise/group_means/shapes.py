"""Clusters' higher moments, which bracket and approximate the mean Euclidean distance to them.

Write v for a member's offset from the centroid and u for a row's. The squared distance to a member
has the mean m = |u|² + mean|v|² and the variance V = 4·uᵀΣu − 4·u·mean(v|v|²) + var|v|². By Jensen's
and Hölder's inequalities the mean distance lies between max(|u|, √(m / (1 + V/m²))) and √m. If no member
is nearer than r√m, the mean is also at least √m·(1 − V/m² / 2(1 + r)²), which is up to four times as tight.
In the kernels, ``squares`` holds |u|² for each row and cluster.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute.jit import frozen, helper, kernel
from ...compute.stack import on_stack
from ...compute.vectors import add_scaled, dot
from ...data.containers.sources import Block
from ...data.labels.codes import Partition
from ...geometry.centroids.dense import Centroids
from ...geometry.distances.panels import ARC
from ...geometry.embedding import Embedding
from ...geometry.space import Space

_COVARIANCE_COLUMNS, _COVARIANCE_VALUES = 32, 2**18  # Wider or more covariances cost more than they save.
MARGIN = 1 + 1e-7  # Upper bounds are multiplied by this, which far exceeds the rounding in any moment.
_Arrays = tuple[Array, ...]
_new_offset = on_stack(_COVARIANCE_COLUMNS + 1)


class Shapes(NamedTuple):
    """Each cluster's moments of v, a member's offset from the centroid, scaled so that mean|v|² is 1."""

    spreads: Array  # mean|v|² before that scaling, which keeps powers from overflowing
    top_variance: Array  # an upper bound on the largest eigenvalue of the covariance Σ
    squares_std: Array  # the standard deviation of |v|²
    radius: Array  # the largest |v|
    skew: Array  # mean(v|v|²), with no columns if the covariances are not kept
    covariance: Array
    on_sphere: bool


def shapes_of(space: Space, partition: Partition, centroids: Centroids) -> Shapes:
    """Return each cluster's moments about its centroid, from one pass over the rows."""
    k, width = centroids.means.shape
    kept = width if width <= _COVARIANCE_COLUMNS and k * width * width <= _COVARIANCE_VALUES else 0
    excess, radius, moments = np.zeros(k), np.zeros(k), np.zeros((k, kept + 1, kept))
    embed, on_sphere = space.distance.embed, space.distance.link == ARC
    for part in space.source.map(_block_moments, embed, centroids, kept, codes=partition.codes):
        excess, radius, moments = excess + part[0], np.maximum(radius, part[1]), moments + part[2]
    moments /= centroids.sizes[:, None, None]
    skew, covariance = moments[:, -1].copy(), moments[:, :-1].copy()
    # The Frobenius norm bounds every eigenvalue, and so does the trace, which is 1 in these units.
    top_variance = np.sqrt(np.einsum("cij,cij->c", covariance, covariance)) if kept else np.ones(k)
    squares_std = np.sqrt(excess / centroids.sizes)
    return Shapes(centroids.spreads, top_variance, squares_std, np.sqrt(radius), skew, covariance, on_sphere)


def _block_moments(block: Block, embed: Embedding, centroids: Centroids, kept: int) -> _Arrays:
    rows, codes, k = frozen(embed(block.raw)), frozen(block.codes, np.int32), len(centroids.sizes)
    scales = 1 / np.sqrt(np.where(centroids.squares > 0, centroids.spreads, np.inf))
    sums = np.zeros(k), np.zeros(k), np.zeros((k, kept + 1, kept))
    clusters = centroids.means, centroids.residues, scales
    _add_moments(rows, codes, centroids.squared_to_own(rows, codes), clusters, sums)
    return sums


@kernel
def _add_moments(rows: Array, codes: Array, squares: Array, clusters: _Arrays, sums: _Arrays) -> None:
    (means, residues, scales), (excess, radius, moments) = clusters, sums
    v, kept = _new_offset(), moments.shape[2]
    for i in range(len(rows)):
        cluster = codes[i]
        if cluster < 0:
            continue
        v[kept] = square = squares[i] * scales[cluster] * scales[cluster]
        excess[cluster] += (square - 1) ** 2
        radius[cluster] = max(radius[cluster], square)
        for j in range(kept):
            v[j] = (rows[i, j] - means[cluster, j] - residues[cluster, j]) * scales[cluster]
        for a in range(kept + 1):
            add_scaled(moments[cluster, a], v, v[a])


@helper
def _upper_bound(shapes: Shapes, cluster: int, square: float) -> float:
    """Return the square of an upper bound on the mean distance from a row to a cluster, given |u|²."""
    mean_square = square + shapes.spreads[cluster]
    if not shapes.on_sphere:
        return mean_square
    # An arc is at most 1 + (π/2 − 1)(chord / 2)² times its chord.
    longest = math.sqrt(square) + shapes.radius[cluster] * math.sqrt(shapes.spreads[cluster])
    return mean_square * (1 + 0.571 * min(longest * longest / 4, 1.0)) ** 2


@kernel
def mark_candidates(shapes: Shapes, squares: Array, codes: Array, wanted: Array) -> None:
    """Set ``wanted`` for each row's own cluster, and for every other cluster that could be its nearest."""
    for i in range(len(squares)):
        bound = np.inf
        for cluster in range(squares.shape[1]):
            if squares[i, cluster] < bound and cluster != codes[i]:
                bound = min(bound, _upper_bound(shapes, cluster, squares[i, cluster]))
        bound *= MARGIN
        for cluster in range(squares.shape[1]):
            square, spread = squares[i, cluster], shapes.spreads[cluster]
            possible = square <= bound
            if possible and square + spread > bound:
                share, outside = spread / (square + spread), square / (square + spread)
                # This bounds V / m², by the triangle inequality on |u|² − 2u·v + |v|².
                cross_term = 2 * math.sqrt(shapes.top_variance[cluster] * share * outside)
                variance = (cross_term + shapes.squares_std[cluster] * share) ** 2
                r = max(math.sqrt(outside) - shapes.radius[cluster] * math.sqrt(share), 0.0)
                factor = max(1 / (1 + variance), max(1 - variance / (2 * (1 + r) ** 2), 0.0) ** 2)
                possible = (square + spread) * factor <= bound
            wanted[i, cluster] = possible or cluster == codes[i]


@kernel
def approximate_means(
    shapes: Shapes, rows: Array, means: Array, squares: Array, wanted: Array, out: Array
) -> None:
    """Write to ``out`` an estimate of each wanted mean distance from a row to a cluster, from its moments.

    The estimate is √m·(1 + V/m²)^(−1/8), where m and V are the mean and variance of the squared distances.
    """
    kept = shapes.skew.shape[1]
    u, image = _new_offset()[:kept], _new_offset()[:kept]
    for i in range(len(squares)):
        for cluster in range(squares.shape[1]):
            if not wanted[i, cluster]:
                continue
            square, spread = squares[i, cluster], shapes.spreads[cluster]
            length = math.sqrt(square + spread)
            if spread > 0:
                share, inverse = spread / (square + spread), 1 / length
                along, skew = (1 - share) / rows.shape[1], 0.0  # These are the values for a round cluster.
                if kept:
                    for j in range(kept):
                        u[j], image[j] = (rows[i, j] - means[cluster, j]) * inverse, 0.0
                    for j in range(kept):
                        add_scaled(image, shapes.covariance[cluster, j], u[j])
                    along, skew = dot(u, image), dot(u, shapes.skew[cluster])
                variance = 4 * share * (along - skew * math.sqrt(share))
                variance = max(variance + (shapes.squares_std[cluster] * share) ** 2, 0.0)
                length = max(length / math.sqrt(math.sqrt(math.sqrt(1 + variance))), math.sqrt(square))
            out[i, cluster] = 2 * math.asin(min(length / 2, 1.0)) if shapes.on_sphere else length
