"""Calinski-Harabasz (1974) and Davies-Bouldin (1979), in one or two passes over the rows: O(nd + k²d)."""

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.errors import Undefined, check_choice
from .._base.types import Array, Noise, Vector
from ..compute import blocks
from ..compute.jit import frozen, kernel
from ..data.containers.adapters import as_source, refuse_swapped
from ..data.containers.sources import Block
from ..data.labels.codes import SHORT, Partition
from ..data.metadata.weights import weights_for
from ..data.summaries import safe_factor
from ..geometry.centroids.dense import Centroids
from ..geometry.centroids.finding import centroids_of
from ..geometry.centroids.patches import least_squared_distances, patches_of, suits_patches
from ..geometry.distances.panels import PARALLEL
from ..geometry.embedding import Embedding
from ..geometry.fitness import FINEST
from ..geometry.space import Space
from .inputs import partition_for, require_comparable, space_for_scores
from .measuring import Case, Measurement

_COINCIDENT = 1e-13  # Centroids closer than this share of their clusters' radii differ only by rounding.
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
        _, partition, centroids = _prepare(X, labels, noise, sample_weight)
    return _variance_ratio(partition, centroids) if centroids.squares.any() else 1.0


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
        return _davies_bouldin(*_prepare(X, labels, noise, sample_weight), q)[0]


def _prepare(X: Any, labels: Any, noise: Noise, weights: Any) -> tuple[Space, Partition, Centroids]:
    """Return the space, the partition and its centroids, checking the data only if those look unusual.

    A separate pass to check for NaN and extreme values would cost as much as the score itself.
    """
    refuse_swapped(X, labels)
    space = Space.euclidean(as_source(X)).plain_if_small()
    if weights is not None:
        space = replace(space, weights=weights_for(space.source, weights))
    partition = partition_for(space, labels, noise)
    may_be_distances = space.n_rows == space.n_columns
    if not (space.is_sparse or may_be_distances or partition.n_left_out):
        with np.errstate(all="ignore"):
            centroids = _checked_centroids(space, partition)
        low = float(np.abs(centroids.means).max())  # The rows' greatest magnitude lies between low and high.
        high = low + math.sqrt(centroids.squares.max())
        in_range = low > 0 and math.isfinite(high) and safe_factor(low) == safe_factor(high) == 1
        if in_range and centroids.spreads.max() > FINEST**2:
            return space, partition, centroids
    space = space_for_scores(space.source, "euclidean", {}).plain_if_small()
    return space, partition, _checked_centroids(space, partition)


def _checked_centroids(space: Space, partition: Partition) -> Centroids:
    require_comparable(partition)
    if not space.kind.has_centroids:
        name = space.metric if isinstance(space.metric, str) else "this"
        raise Undefined(f"This score measures from centroids, and {name} distance has none.")
    found = centroids_of(space, partition)
    if space.kind.is_angle:
        return replace(found, squares=np.where(found.spreads < PARALLEL, 0.0, found.squares))
    return found


def _variance_ratio(partition: Partition, centroids: Centroids) -> float:
    within, k = float(centroids.squares.sum()), float(partition.repeats.sum())
    if within == 0:
        raise Undefined("Each cluster is one repeated row, so the score would divide by a spread of 0.")
    return centroids.squares_between() / within * (float(centroids.sizes.sum()) - k) / (k - 1)


def _shared_centroids(case: Case) -> Centroids:
    if "centroids" not in case.kept:
        case.kept["centroids"] = _checked_centroids(case.space, case.partition)
    return case.kept["centroids"]


def measure_calinski_harabasz(case: Case) -> Measurement:
    return Measurement(_variance_ratio(case.partition, _shared_centroids(case)))


def measure_davies_bouldin(case: Case) -> Measurement:
    value, coincident = _davies_bouldin(case.space, case.partition, _shared_centroids(case), 1)
    if coincident:
        first, second = case.partition.names[coincident].tolist()
        raise Undefined(f"Clusters {first} and {second} have the same centroid, so the score divides by 0.")
    return Measurement(value)


def _davies_bouldin(space: Space, partition: Partition, centroids: Centroids, q: int) -> tuple[float, _Pair]:
    """Return the index, skipping clusters that share a centroid, and the first pair of such clusters."""
    if q == 2:
        radii = np.sqrt(centroids.spreads)
    else:
        arguments = space.distance.embed, centroids, partition.weights
        radii = sum(space.source.map(_radius_sums, *arguments, codes=partition.codes)) / centroids.sizes

    k, tol = len(radii), math.sqrt(PARALLEL) * space.kind.is_angle
    if suits_patches(k, centroids.means.shape[1]) and not space.is_sparse:
        batches, worst = patches_of(centroids), _worst_nearby
    else:
        batches, worst = [np.arange(*span) for span in blocks.spans(k, centroids.rows_per_block)], _worst
    found = blocks.run(functools.partial(worst, centroids, radii, tol), batches, "Davies-Bouldin")
    values, pairs = zip(*found, strict=True)
    similarities = np.empty(k)
    similarities[np.concatenate(batches)] = np.concatenate(values)
    mean = np.average(similarities, weights=partition.repeats if partition.n_alone else None)
    return float(mean), min(filter(None, pairs), default=[])


def _worst(centroids: Centroids, radii: Array, tol: float, clusters: Array) -> tuple[Array, _Pair]:
    """Return each of ``clusters``' greatest similarity to another, and the first pair with one centroid."""
    distances, radius_sums = np.sqrt(centroids.between(clusters)), radii[clusters, None] + radii
    same, pair = distances <= np.maximum(_COINCIDENT * radius_sums, tol), []
    if same.any():
        (first, second), distances[same] = np.argwhere(same)[0], np.inf
        pair = [int(clusters[first]), int(second)]
    return (radius_sums / distances).max(axis=1), pair


def _worst_nearby(centroids: Centroids, radii: Array, tol: float, clusters: Array) -> tuple[Array, _Pair]:
    """Return ``_worst`` for a patch of adjacent clusters, skipping the clusters too far away to matter."""

    def among(chosen: Array) -> tuple[Array, _Pair]:
        values, pair = _worst(centroids.only(chosen), radii[chosen], tol, chosen.searchsorted(clusters))
        return values, chosen[pair].tolist()

    lower_bounds = np.sqrt(least_squared_distances(centroids.means[clusters], centroids))
    may_beat = among(clusters)[0].min() * lower_bounds < (radii + radii[clusters].max()) * (1 + 1e-9)
    return among(np.flatnonzero(may_beat | (lower_bounds <= 2 * max(tol, _COINCIDENT * radii.max()))))


def _radius_sums(block: Block, embed: Embedding, centroids: Centroids, weights: Array | None) -> Array:
    squares, sums = centroids.squared_to_own(embed(block.raw), block.codes), np.zeros(len(centroids.sizes))
    if weights is None and len(squares) >= SHORT:  # Unlike bincount, the kernel releases the GIL.
        _add_roots(squares, frozen(block.codes, np.int32), sums)
        return sums
    lengths = np.sqrt(squares) if weights is None else np.sqrt(squares) * weights[block.ids]
    return np.bincount(block.codes + np.intp(1), lengths, len(sums) + 1)[1:]


@kernel
def _add_roots(squares: Array, codes: Array, sums: Array) -> None:
    for i in range(len(codes)):
        if codes[i] >= 0:
            sums[codes[i]] += math.sqrt(squares[i])
