"""Calinski-Harabasz (1974) and Davies-Bouldin (1979): one or two passes, O(nd + k²d)."""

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
from ..geometry.centroids.patches import least_gaps, patches_of, suits_patches
from ..geometry.distances.panels import PARALLEL
from ..geometry.embedding import Embedding
from ..geometry.fitness import FINEST
from ..geometry.space import Space
from .inputs import partition_for, require_comparable, space_for_scores
from .measuring import Case, Measurement

# Centroids this close, beside their clusters' radii, differ only by rounding.
_COINCIDENT = 1e-13


def calinski_harabasz_score(
    X: Any, labels: Vector, *, noise: Noise = "cluster", sample_weight: Any = None, n_jobs: int | None = None
) -> float:
    """The spread between clusters over the spread within them. Higher is better.

    Parameters
    ----------
    X : array, sparse matrix or Dask array of shape (n_rows, n_columns)
    labels : array of shape (n_rows,)
    noise : {"cluster", "exclude", "singletons"}
        How to treat rows labelled -1: as one cluster (as scikit-learn does), left out, or each alone.
    sample_weight : array of shape (n_rows,), optional
        How much each row counts. A whole weight is that many copies of the row, and 0 leaves it out.
    n_jobs : int, optional
        Threads to use; by default, all that the process is allowed.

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
    return calinski_harabasz(partition, centroids) if centroids.squares.any() else 1.0


def davies_bouldin_score(
    X: Any,
    labels: Vector,
    *,
    q: int = 1,
    noise: Noise = "cluster",
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> float:
    """How much each cluster resembles its most similar neighbour, on average. Lower is better.

    Parameters
    ----------
    X, labels, noise, sample_weight, n_jobs
        As in `calinski_harabasz_score`.
    q : {1, 2}
        A cluster's radius is the mean (1, as in scikit-learn) or the root mean square (2) of its
        members' distances to the centroid.

    Returns
    -------
    float
        As in scikit-learn, a pair of clusters with the same centroid is passed over.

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
        return _likeness(*_prepare(X, labels, noise, sample_weight), q)[0]


def _prepare(X: Any, labels: Any, noise: Noise, weights: Any) -> tuple[Space, Partition, Centroids]:
    """A pass to check the data would cost as much as the score, so let the centroids vouch for it."""
    refuse_swapped(X, labels)
    space = Space.euclidean(as_source(X)).plain_if_small()
    if weights is not None:
        space = replace(space, weights=weights_for(space.source, weights))
    partition = partition_for(space, labels, noise)
    may_be_distances = space.n_rows == space.n_columns
    if not (space.is_sparse or may_be_distances or partition.n_left_out):
        with np.errstate(all="ignore"):
            centroids = checked_centroids(space, partition)
        if _from_ordinary_values(centroids):
            return space, partition, centroids
    space = space_for_scores(space.source).plain_if_small()
    return space, partition, checked_centroids(space, partition)


def _from_ordinary_values(centroids: Centroids) -> bool:
    """Whether every member is finite, and neither the largest value nor the spread needs rescaling."""
    at_least = float(np.abs(centroids.means).max())
    at_most = at_least + math.sqrt(centroids.squares.max())
    has_spread = centroids.spreads.max() > FINEST**2
    return (
        has_spread
        and at_least > 0
        and math.isfinite(at_most)
        and safe_factor(at_least) == safe_factor(at_most) == 1
    )


def checked_centroids(space: Space, partition: Partition) -> Centroids:
    require_comparable(partition)
    if not space.kind.has_centroids:
        name = space.metric if isinstance(space.metric, str) else "this"
        raise Undefined(f"This score measures from centroids, and {name} distance has none.")
    found = centroids_of(space, partition)
    if space.kind.is_angle:
        return replace(found, squares=np.where(found.spreads < PARALLEL, 0.0, found.squares))
    return found


def calinski_harabasz(partition: Partition, centroids: Centroids) -> float:
    within, k = float(centroids.squares.sum()), float(partition.repeats.sum())
    if within == 0:
        raise Undefined("Each cluster is one repeated row, so the spread within clusters, the divisor, is 0.")
    return centroids.squares_between() / within * (float(centroids.sizes.sum()) - k) / (k - 1)


def _shared_centroids(case: Case) -> Centroids:
    if "centroids" not in case.kept:
        case.kept["centroids"] = checked_centroids(case.space, case.partition)
    return case.kept["centroids"]


def measure_calinski_harabasz(case: Case) -> Measurement:
    return Measurement(calinski_harabasz(case.partition, _shared_centroids(case)))


def measure_davies_bouldin(case: Case) -> Measurement:
    value, coincident = _likeness(case.space, case.partition, _shared_centroids(case), 1)
    if coincident:
        first, second = case.partition.names[coincident].tolist()
        raise Undefined(
            f"Clusters {first} and {second} have the same centroid, so their distance, the divisor, is 0."
        )
    return Measurement(value)


def _likeness(space: Space, partition: Partition, centroids: Centroids, q: int) -> tuple[float, list[int]]:
    """The index without coincident pairs, and the first such pair if there is one."""
    if q == 2:
        radii = np.sqrt(centroids.spreads)
    else:
        arguments = space.distance.embed, centroids, partition.weights
        radii = sum(space.source.map(_radius_sums, *arguments, codes=partition.codes)) / centroids.sizes

    k, parallel = len(radii), math.sqrt(PARALLEL) * space.kind.is_angle
    if suits_patches(k, centroids.means.shape[1]) and not space.is_sparse:
        work, worst = patches_of(centroids), _worst_around
    else:
        work, worst = [np.arange(*span) for span in blocks.spans(k, centroids.rows_per_block)], _worst
    found = blocks.run(functools.partial(worst, centroids, radii, parallel), work, "Davies-Bouldin")
    discriminants, pairs = np.empty(k), []
    for some, (values, pair) in zip(work, found, strict=True):
        discriminants[some] = values
        pairs += [pair] if pair else []
    if not partition.n_alone:
        return float(discriminants.sum()) / k, min(pairs, default=[])
    return float(np.average(discriminants, weights=partition.repeats)), min(pairs, default=[])


def _worst(centroids: Centroids, radii: Array, parallel: float, some: Array) -> tuple[Array, list[int]]:
    """Each one's greatest likeness to another cluster, and the first coincident pair if there is one."""
    apart, reach = np.sqrt(centroids.between(some)), radii[some, None] + radii
    same, pair = apart <= np.maximum(_COINCIDENT * reach, parallel), []
    if same.any():
        (first, second), apart[same] = np.argwhere(same)[0], np.inf
        pair = [int(some[first]), int(second)]
    return (reach / apart).max(axis=1), pair


def _worst_around(
    centroids: Centroids, radii: Array, parallel: float, some: Array
) -> tuple[Array, list[int]]:
    """The same for a patch of clusters, from those alone that are near enough to matter."""

    def among(chosen: Array) -> tuple[Array, list[int]]:
        discriminants, pair = _worst(
            centroids.only(chosen), radii[chosen], parallel, chosen.searchsorted(some)
        )
        return discriminants, chosen[pair].tolist()

    apart = np.sqrt(least_gaps(centroids.means[some], centroids))
    may_beat = among(some)[0].min() * apart < (radii + radii[some].max()) * (1 + 1e-9)
    return among(np.flatnonzero(may_beat | (apart <= 2 * max(parallel, _COINCIDENT * radii.max()))))


def _radius_sums(block: Block, embed: Embedding, centroids: Centroids, weights: Array | None) -> Array:
    squares, sums = centroids.own_gaps(embed(block.raw), block.codes), np.zeros(len(centroids.sizes))
    if weights is None and len(squares) >= SHORT:  # bincount would keep the other threads waiting
        _add_roots(squares, frozen(block.codes, np.int32), sums)
        return sums
    lengths = np.sqrt(squares) if weights is None else np.sqrt(squares) * weights[block.ids]
    return np.bincount(block.codes + np.intp(1), lengths, len(sums) + 1)[1:]


@kernel
def _add_roots(squares: Array, codes: Array, sums: Array) -> None:
    for i in range(len(codes)):
        if codes[i] >= 0:
            sums[codes[i]] += math.sqrt(squares[i])
