"""Six classic indices that need only the centroids and a few passes over the rows, so they can stream."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.errors import Undefined
from .._base.types import Array, Noise, Vector
from ..compute import blocks
from ..data.containers.sources import Block
from ..data.labels.codes import Partition
from ..data.metadata.weights import lightness_of
from ..geometry.centroids.dense import Centroids
from ..geometry.centroids.finding import centroids_of
from ..geometry.distances.panels import PARALLEL
from ..geometry.embedding import Embedding
from .centroid_cases import COINCIDENT, centroid_case, centroids_in, radius_sums, same_centroid
from .inputs import require_a_cluster
from .measuring import Case, Measurement


def inertia_score(
    X: Any, labels: Vector, *, noise: Noise = "cluster", sample_weight: Any = None, n_jobs: int | None = None
) -> float:
    """Return the sum of the rows' squared distances to their own centroids, which k-means minimises.

    It falls as clusters are added, so compare it only at one count, or look for its elbow with `choose_k`.
    The arguments are those of `calinski_harabasz_score`. One cluster is enough.

    Examples
    --------
    >>> inertia_score([[0], [2], [10], [14]], [0, 0, 1, 1])
    10.0
    """
    value = _scored(inertia, X, labels, noise, sample_weight, n_jobs)
    # Light weights were scaled up, which changes no other score. This sum must be k-means' own.
    return value if sample_weight is None else value * lightness_of(sample_weight)


def ball_hall_score(
    X: Any, labels: Vector, *, noise: Noise = "cluster", sample_weight: Any = None, n_jobs: int | None = None
) -> float:
    """Return the mean over clusters of their mean squared distance to the centroid. Lower is tighter.

    The arguments are those of `calinski_harabasz_score`. One cluster is enough.

    References
    ----------
    Ball and Hall (1965). ISODATA, a novel method of data analysis and pattern classification.

    Examples
    --------
    >>> ball_hall_score([[0], [2], [10], [14]], [0, 0, 1, 1])
    2.5
    """
    return _scored(ball_hall, X, labels, noise, sample_weight, n_jobs)


def pbm_score(
    X: Any, labels: Vector, *, noise: Noise = "cluster", sample_weight: Any = None, n_jobs: int | None = None
) -> float:
    """Return (T / W × the greatest distance between centroids / k)². Higher is better.

    T sums the rows' distances to the overall mean, and W those to their own centroids. The arguments are
    those of `calinski_harabasz_score`.

    References
    ----------
    Pakhira, Bandyopadhyay and Maulik (2004). Validity index for crisp and fuzzy clusters. Pattern
    Recognition 37(3).

    Examples
    --------
    >>> pbm_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    625.0
    """
    return _scored(pbm, X, labels, noise, sample_weight, n_jobs)


def ratkowsky_lance_score(
    X: Any, labels: Vector, *, noise: Noise = "cluster", sample_weight: Any = None, n_jobs: int | None = None
) -> float:
    """Return √(R / k), where R is the mean share of a column's variance that lies between clusters.

    Higher is better. A column that never changes has no such share, and is skipped. The arguments are those
    of `calinski_harabasz_score`.

    References
    ----------
    Ratkowsky and Lance (1978). A criterion for determining the number of groups in a classification.
    Australian Computer Journal 10(3).

    Examples
    --------
    >>> ratkowsky_lance_score([[0, 0], [0, 1], [5, 0], [5, 1]], [0, 0, 1, 1])
    0.5
    """
    return _scored(ratkowsky_lance, X, labels, noise, sample_weight, n_jobs)


def ray_turi_score(
    X: Any, labels: Vector, *, noise: Noise = "cluster", sample_weight: Any = None, n_jobs: int | None = None
) -> float:
    """Return the mean squared distance to the centroid over the least one between centroids. Lower is better.

    The arguments are those of `calinski_harabasz_score`.

    References
    ----------
    Ray and Turi (1999). Determination of number of clusters in k-means clustering and application in colour
    image segmentation. ICAPRDT.

    Examples
    --------
    >>> ray_turi_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    0.01
    """
    return _scored(ray_turi, X, labels, noise, sample_weight, n_jobs)


def wemmert_gancarski_score(
    X: Any, labels: Vector, *, noise: Noise = "cluster", sample_weight: Any = None, n_jobs: int | None = None
) -> float:
    """Return how much nearer rows are to their own centroid than to any other, from 0 to 1.

    A cluster's part is 1 less its rows' mean ratio of those two distances, or 0 if that is negative. The
    score is the mean of the parts by size. The arguments are those of `calinski_harabasz_score`.

    References
    ----------
    Wemmert, Gançarski and Korczak (2000). A collaborative approach to combine multiple learning methods.
    International Journal on Artificial Intelligence Tools 9(1).

    Examples
    --------
    >>> round(wemmert_gancarski_score([[0], [2], [10], [12]], [0, 0, 1, 1]), 3)
    0.899
    """
    return _scored(wemmert_gancarski, X, labels, noise, sample_weight, n_jobs)


def _scored(
    measure: Callable[[Case], Measurement],
    X: Any,
    labels: Any,
    noise: Noise,
    weights: Any,
    n_jobs: int | None,
) -> float:
    with blocks.threads(n_jobs):
        return measure(centroid_case(X, labels, noise, weights, require_a_cluster)).value


def inertia(case: Case) -> Measurement:
    return _in_square_units(case, centroids_in(case, require_a_cluster).squares.sum())


def ball_hall(case: Case) -> Measurement:
    spreads = centroids_in(case, require_a_cluster).spreads
    return _in_square_units(case, np.average(spreads, weights=case.partition.repeats))


def _in_square_units(case: Case, square: float) -> Measurement:
    """Turn a squared distance between embedded rows into the user's units."""
    unit = case.space.distance.unit  # Where the distance is itself a square, its unit is one already.
    value = float(square) * unit * (1.0 if case.space.kind.has_closed_form else unit)
    if not math.isfinite(value):
        raise Undefined("This score is in squared units, and is too large for a float. Scale the data down.")
    return Measurement(value)


def pbm(case: Case) -> Measurement:
    centroids = centroids_in(case)
    if not centroids.squares.any():
        raise Undefined("Each cluster is one repeated row, so the score would divide by a spread of 0.")

    def farthest(some: Array) -> float:
        squares = centroids.between(some)
        return float(squares.max(where=squares < np.inf, initial=0.0))

    within = radius_sums(case.space, case.partition, centroids).sum()
    total = radius_sums(case.space, *_as_one_cluster(case)).sum()
    widest = max(blocks.run(farthest, centroids.batches, "PBM"))
    return _in_square_units(case, float(total / within / case.partition.repeats.sum()) ** 2 * widest)


def _as_one_cluster(case: Case) -> tuple[Partition, Centroids]:
    """Return all the clustered rows as one cluster, and its centroid."""
    whole = case.keep("one cluster", case.partition.as_one_cluster)
    return whole, case.keep("overall centroid", lambda: centroids_of(case.space, whole))


def ratkowsky_lance(case: Case) -> Measurement:
    centroids, (whole, overall) = centroids_in(case), _as_one_cluster(case)
    arguments = case.space.distance.embed, overall, whole.weights
    totals = sum(case.space.source.map(_column_squares, *arguments, codes=whole.codes), np.zeros(1))
    varies = totals > PARALLEL * overall.sizes[0] * case.space.kind.is_angle
    if not varies.any():
        raise Undefined("All the clustered rows are the same, so no column has a variance to share out.")
    between = overall.squares_by_column(centroids.means, centroids.sizes, centroids.residues)
    share = min(float(np.mean(between[varies] / totals[varies])), 1.0)
    return Measurement(math.sqrt(share / case.partition.repeats.sum()))


def _column_squares(block: Block, embed: Embedding, overall: Centroids, weights: Array | None) -> Array:
    counted = (block.codes >= 0) * (1.0 if weights is None else weights[block.ids])
    return overall.squares_by_column(embed(block.raw), counted)


def ray_turi(case: Case) -> Measurement:
    centroids = centroids_in(case)

    def nearest(some: Array) -> tuple[float, int, int]:
        squares = centroids.between(some)
        row, other = divmod(int(squares.argmin()), squares.shape[1])
        return float(squares[row, other]), int(some[row]), other

    least, *pair = min(blocks.run(nearest, centroids.batches, "Ray-Turi"))
    rounding = (COINCIDENT * np.sqrt(centroids.spreads[pair]).sum()) ** 2
    if least <= max(rounding, PARALLEL * case.space.kind.is_angle):
        raise same_centroid(case.partition, [int(code) for code in pair])
    return Measurement(float(centroids.squares.sum() / centroids.sizes.sum() / least))


def wemmert_gancarski(case: Case) -> Measurement:
    centroids, partition = centroids_in(case), case.partition
    arguments = case.space.distance.embed, centroids, partition.weights
    sums = case.space.source.map(_ratio_sums, *arguments, codes=partition.codes, doing="Wemmert-Gancarski")
    parts = np.maximum(1 - sum(sums, np.zeros(1)) / centroids.sizes, 0.0)
    return Measurement(float(np.average(parts, weights=centroids.sizes)), by_cluster=parts)


def _ratio_sums(block: Block, embed: Embedding, centroids: Centroids, weights: Array | None) -> Array:
    """Sum, by cluster, each row's distance to its own centroid over that to the nearest other."""
    sums = np.zeros(len(centroids.sizes))
    for part in block.split(centroids.rows_per_block):
        blocks.checkpoint()
        squares, rows = centroids.squared_distances(embed(part.raw)), np.arange(len(part.codes))
        own, squares[rows, part.codes] = squares[rows, part.codes], np.inf
        other = squares[rows, squares.argmin(axis=1)]
        with np.errstate(all="ignore"):  # A row that lies on two centroids is as near to one as to the other.
            ratios = np.where(own == other, 1.0, np.sqrt(own / other))
            ratios = ratios if weights is None else ratios * weights[part.ids]
        sums += np.bincount(part.codes + np.intp(1), ratios, len(sums) + 1)[1:]
    return sums
