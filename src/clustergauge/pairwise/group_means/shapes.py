"""Clusters' higher moments, which bracket and approximate the mean Euclidean distance to them.

Write v for a member's offset from the centroid and u for a row's. The squared distance to a member
has the mean m = |u|² + mean|v|² and the variance V = 4·uᵀΣu − 4·u·mean(v|v|²) + var|v|². By Jensen's
and Hölder's inequalities the mean distance lies between max(|u|, √(m / (1 + V/m²))) and √m. If no member
is nearer than r√m, it is also at least √m·(1 − V/m² / 2(1 + r)²), which is up to four times as close.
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

_COVARIANCE_COLUMNS, _COVARIANCE_VALUES = 32, 2**18  # wider or more covariances cost more than they save
MARGIN = 1 + 1e-7  # far above the rounding in any moment
_new_offset = on_stack(_COVARIANCE_COLUMNS + 1)


class Shapes(NamedTuple):
    """Moments of v in units of the cluster's own spread, so that no power overflows or vanishes."""

    spreads: Array  # mean|v|², the unit
    stretch: Array  # at least the largest eigenvalue of Σ
    ripple: Array  # the standard deviation of |v|²
    radius: Array  # the largest |v|
    skew: Array  # mean(v|v|²), with no columns if the covariances are not kept
    covariance: Array
    on_sphere: bool


def shapes_of(space: Space, partition: Partition, centroids: Centroids) -> Shapes:
    k, width = centroids.means.shape
    kept = width if width <= _COVARIANCE_COLUMNS and k * width * width <= _COVARIANCE_VALUES else 0
    ripple, radius, moments = np.zeros(k), np.zeros(k), np.zeros((k, kept + 1, kept))
    for part in space.source.map(
        _block_moments, space.distance.embed, centroids, kept, codes=partition.codes
    ):
        ripple, radius, moments = ripple + part[0], np.maximum(radius, part[1]), moments + part[2]
    moments /= centroids.sizes[:, None, None]
    skew, covariance = moments[:, -1].copy(), moments[:, :-1].copy()
    # The Frobenius norm bounds every eigenvalue, and so does the trace, which is 1 in these units.
    stretch = np.sqrt(np.einsum("cij,cij->c", covariance, covariance)) if kept else np.ones(k)
    ripple = np.sqrt(ripple / centroids.sizes)
    return Shapes(
        centroids.spreads, stretch, ripple, np.sqrt(radius), skew, covariance, space.distance.link == ARC
    )


def _block_moments(block: Block, embed: Embedding, centroids: Centroids, kept: int) -> tuple[Array, ...]:
    rows, codes, k = frozen(embed(block.raw)), frozen(block.codes, np.int32), len(centroids.sizes)
    scales = 1 / np.sqrt(np.where(centroids.squares > 0, centroids.spreads, np.inf))
    sums = np.zeros(k), np.zeros(k), np.zeros((k, kept + 1, kept))
    _add_moments(
        rows, codes, centroids.own_gaps(rows, codes), (centroids.means, centroids.residues), scales, sums
    )
    return sums


@kernel
def _add_moments(
    rows: Array,
    codes: Array,
    gaps: Array,
    centres: tuple[Array, Array],
    scales: Array,
    sums: tuple[Array, ...],
) -> None:
    (means, residues), (ripple, radius, moments) = centres, sums
    kept = moments.shape[2]
    v = _new_offset()
    for i in range(len(rows)):
        cluster = codes[i]
        if cluster < 0:
            continue
        v[kept] = square = gaps[i] * scales[cluster] * scales[cluster]
        ripple[cluster] += (square - 1) ** 2
        radius[cluster] = max(radius[cluster], square)
        for j in range(kept):
            v[j] = (rows[i, j] - means[cluster, j] - residues[cluster, j]) * scales[cluster]
        for a in range(kept + 1):
            add_scaled(moments[cluster, a], v, v[a])


@helper
def _ceiling(shapes: Shapes, cluster: int, gap: float) -> float:
    """The square of an upper bound on the mean distance."""
    mean_square = gap + shapes.spreads[cluster]
    if not shapes.on_sphere:
        return mean_square
    # An arc is at most 1 + (π/2 − 1)(chord / 2)² times its chord.
    longest = math.sqrt(gap) + shapes.radius[cluster] * math.sqrt(shapes.spreads[cluster])
    return mean_square * (1 + 0.571 * min(longest * longest / 4, 1.0)) ** 2


@kernel
def mark_candidates(shapes: Shapes, gaps: Array, codes: Array, wanted: Array) -> None:
    """Mark each row's own cluster, and every other that could be its nearest."""
    for i in range(len(gaps)):
        ceiling = np.inf
        for cluster in range(gaps.shape[1]):
            if gaps[i, cluster] < ceiling and cluster != codes[i]:
                ceiling = min(ceiling, _ceiling(shapes, cluster, gaps[i, cluster]))
        ceiling *= MARGIN
        for cluster in range(gaps.shape[1]):
            gap, spread = gaps[i, cluster], shapes.spreads[cluster]
            possible = gap <= ceiling
            if possible and gap + spread > ceiling:
                share = spread / (gap + spread)
                # √V / m, by the triangle inequality on |u|² − 2u·v + |v|²
                noise = 2 * math.sqrt(shapes.stretch[cluster] * share * (gap / (gap + spread)))
                variance = (noise + shapes.ripple[cluster] * share) ** 2
                r = max(math.sqrt(gap / (gap + spread)) - shapes.radius[cluster] * math.sqrt(share), 0.0)
                kept = max(1 / (1 + variance), max(1 - variance / (2 * (1 + r) ** 2), 0.0) ** 2)
                possible = (gap + spread) * kept <= ceiling
            wanted[i, cluster] = possible or cluster == codes[i]


@kernel
def approximate_means(
    shapes: Shapes, rows: Array, means: Array, gaps: Array, wanted: Array, out: Array
) -> None:
    """Where wanted, √m·(1 + V/m²)^(−1/8): near the mean distance, and never below the bound |u|."""
    kept = shapes.skew.shape[1]
    u, image = _new_offset()[:kept], _new_offset()[:kept]
    for i in range(len(gaps)):
        for cluster in range(gaps.shape[1]):
            if not wanted[i, cluster]:
                continue
            gap, spread = gaps[i, cluster], shapes.spreads[cluster]
            length = math.sqrt(gap + spread)
            if spread > 0:
                share, inverse = spread / (gap + spread), 1 / length
                along, lean = (1 - share) / rows.shape[1], 0.0  # a round cluster, unless we know better
                if kept:
                    for j in range(kept):
                        u[j], image[j] = (rows[i, j] - means[cluster, j]) * inverse, 0.0
                    for j in range(kept):
                        add_scaled(image, shapes.covariance[cluster, j], u[j])
                    along, lean = dot(u, image), dot(u, shapes.skew[cluster])
                variance = (
                    4 * share * (along - lean * math.sqrt(share)) + (shapes.ripple[cluster] * share) ** 2
                )
                length = max(length / math.sqrt(math.sqrt(math.sqrt(1 + max(variance, 0.0)))), math.sqrt(gap))
            out[i, cluster] = 2 * math.asin(min(length / 2, 1.0)) if shapes.on_sphere else length
