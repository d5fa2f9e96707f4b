"""Calinski-Harabasz (1974) and Davies-Bouldin (1979), in one or two passes over the rows: O(nd + k²d)."""

import functools
import math
from typing import Any

import numpy as np

from .._base.errors import Undefined, check_choice
from .._base.types import Array, Noise, Vector
from ..compute import blocks
from ..data.labels.codes import Partition
from ..geometry.centroids.dense import Centroids
from ..geometry.centroids.patches import least_squared_distances, patches_of, suits_patches
from ..geometry.distances.panels import PARALLEL
from .centroid_cases import COINCIDENT, centroid_case, centroids_in, radius_sums, same_centroid
from .measuring import Case, Measurement

_Pair = list[int]  # the codes of two clusters, or an empty list


def calinski_harabasz_score(
    X: Any, labels: Vector, *, noise: Noise = "cluster", sample_weight: Any = None, n_jobs: int | None = None
) -> float:
    """Return the spread between clusters over the spread within them. Higher is better.

    Parameters
    ----------
    X, labels, noise, sample_weight, n_jobs
        As in `silhouette_score`. The distance is Euclidean.

    Returns
    -------
    float
        As in scikit-learn, 1 when no cluster has any spread.

    References
    ----------
    Caliński and Harabasz (1974). A dendrite method for cluster analysis. Communications in Statistics 3.

    Examples
    --------
    >>> calinski_harabasz_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    50.0
    """
    with blocks.threads(n_jobs):
        centroids = centroids_in(case := centroid_case(X, labels, noise, sample_weight))
    return _variance_ratio(case.partition, centroids) if centroids.squares.any() else 1.0


def davies_bouldin_score(
    X: Any,
    labels: Vector,
    *,
    q: int = 1,
    noise: Noise = "cluster",
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> float:
    """Return the mean similarity of each cluster to the one most like it. Lower is better.

    The similarity of two clusters is the sum of their radii over the distance between their centroids.

    Parameters
    ----------
    X, labels, noise, sample_weight, n_jobs
        As in `silhouette_score`. The distance is Euclidean.
    q : {1, 2}
        A cluster's radius is the mean (1, as in scikit-learn) or the root mean square (2) of its
        members' distances to the centroid.

    Returns
    -------
    float
        As in scikit-learn, a pair of clusters with the same centroid is skipped.

    References
    ----------
    Davies and Bouldin (1979). A cluster separation measure. IEEE Transactions on PAMI 1(2).

    Examples
    --------
    >>> davies_bouldin_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    0.2
    """
    check_choice("q", q, (1, 2))
    with blocks.threads(n_jobs):
        return _davies_bouldin(centroid_case(X, labels, noise, sample_weight), q)[0]


def _variance_ratio(partition: Partition, centroids: Centroids) -> float:
    within, k = float(centroids.squares.sum()), float(partition.repeats.sum())
    if within == 0:
        raise Undefined("Each cluster is one repeated row, so the score would divide by a spread of 0.")
    return centroids.squares_between() / within * (float(centroids.sizes.sum()) - k) / (k - 1)


def measure_calinski_harabasz(case: Case) -> Measurement:
    return Measurement(_variance_ratio(case.partition, centroids_in(case)))


def measure_davies_bouldin(case: Case) -> Measurement:
    value, coincident = _davies_bouldin(case, 1)
    if coincident:
        raise same_centroid(case.partition, coincident)
    return Measurement(value)


def _davies_bouldin(case: Case, q: int) -> tuple[float, _Pair]:
    """Return the index, skipping clusters that share a centroid, and the first pair of such clusters."""
    space, partition, centroids = case.space, case.partition, centroids_in(case)
    radii = (
        np.sqrt(centroids.spreads) if q == 2 else radius_sums(space, partition, centroids) / centroids.sizes
    )
    k, tol = len(radii), math.sqrt(PARALLEL) * space.kind.is_angle
    if suits_patches(k, centroids.means.shape[1]) and not space.is_sparse:
        batches, worst = patches_of(centroids), _worst_nearby
    else:
        batches, worst = centroids.batches, _worst
    found = blocks.run(functools.partial(worst, centroids, radii, tol), batches, "Davies-Bouldin")
    values, pairs = zip(*found, strict=True)
    similarities = np.empty(k)
    similarities[np.concatenate(batches)] = np.concatenate(values)
    mean = np.average(similarities, weights=partition.repeats if partition.n_alone else None)
    return float(mean), min(filter(None, pairs), default=[])


def _worst(centroids: Centroids, radii: Array, tol: float, clusters: Array) -> tuple[Array, _Pair]:
    """Return each of ``clusters``' greatest similarity to another, and the first pair with one centroid."""
    distances, widths = np.sqrt(centroids.between(clusters)), radii[clusters, None] + radii
    same, pair = distances <= np.maximum(COINCIDENT * widths, tol), []
    if same.any():
        (first, second), distances[same] = np.argwhere(same)[0], np.inf
        pair = [int(clusters[first]), int(second)]
    return (widths / distances).max(axis=1), pair


def _worst_nearby(centroids: Centroids, radii: Array, tol: float, clusters: Array) -> tuple[Array, _Pair]:
    """Return ``_worst`` for a patch of adjacent clusters, skipping the clusters too far away to matter."""

    def among(chosen: Array) -> tuple[Array, _Pair]:
        values, pair = _worst(centroids.only(chosen), radii[chosen], tol, chosen.searchsorted(clusters))
        return values, chosen[pair].tolist()

    lower_bounds = np.sqrt(least_squared_distances(centroids.means[clusters], centroids))
    may_beat = among(clusters)[0].min() * lower_bounds < (radii + radii[clusters].max()) * (1 + 1e-9)
    return among(np.flatnonzero(may_beat | (lower_bounds <= 2 * max(tol, COINCIDENT * radii.max()))))
