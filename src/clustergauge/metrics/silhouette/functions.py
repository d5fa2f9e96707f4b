"""The silhouette's public functions."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..._base.errors import OptionError, Undefined, as_input_error, check_count
from ..._base.types import Array, Metric, Noise, Vector
from ...compute import blocks
from ...data.containers.adapters import labels_for, refuse_swapped
from ...data.labels.codes import Partition
from ...geometry.space import Space
from ...sampling import Seed, seed_from
from ..inputs import coverage_of, prepare, require_comparable, space_for_scores
from ..score import Score
from .estimate import estimate
from .exact import exact_totals, exact_widths


def silhouette_score(
    X: Any,
    labels: Vector,
    *,
    metric: Metric = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    noise: Noise = "cluster",
    sample_weight: Any = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Return how much nearer rows are to their own cluster than to the next, from -1 to 1. Higher is better.

    Parameters
    ----------
    X : array, sparse matrix or Dask array of shape (n_rows, n_columns)
        With ``metric="precomputed"``, the square matrix of distances.
    labels : array of shape (n_rows,)
    metric : str or callable
        Any distance that scikit-learn's silhouette takes, or "gower" for categories and missing values.
    sample_size : int, optional
        Score inside a subsample, drawn as scikit-learn draws it. The error is unknown, so prefer
        `silhouette_estimate`.
    random_state : int or numpy.random.RandomState, optional
        The seed of that subsample.
    noise : {"cluster", "exclude", "singletons"}
        How to treat rows labelled -1: as one cluster (as scikit-learn does), left out, or each alone.
    sample_weight : array of shape (n_rows,), optional
        How much each row counts. An integer weight is that many copies of the row, and 0 leaves it out.
    n_jobs : int, optional
        Threads to use; by default, all that the process is allowed.
    **kwds
        Options of the metric, such as ``p`` for Minkowski distance or ``column_weights`` for Gower's.

    References
    ----------
    Rousseeuw (1987). Silhouettes: a graphical aid to the interpretation and validation of cluster
    analysis. Journal of Computational and Applied Mathematics 20.

    Examples
    --------
    >>> round(silhouette_score([[0], [1], [10], [11], [99]], [0, 0, 1, 1, -1], noise="exclude"), 3)
    0.9
    """
    with blocks.threads(n_jobs):
        if sample_size is None:
            space, partition = prepare(X, labels, noise, metric, kwds, sample_weight)
            require_comparable(partition)
        else:
            refuse_swapped(X, labels)
            whole = space_for_scores(X, metric, kwds, sample_weight)
            space, partition = _subsample(whole, labels, noise, kwds, sample_size, random_state)
        return _exact_mean(space, partition)


def silhouette_samples(
    X: Any,
    labels: Vector,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    sample_weight: Any = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> Array:
    """Return the silhouette of each row. The arguments are those of `silhouette_score`.

    Returns
    -------
    ndarray of shape (n_rows,)
        0 for a row alone in its cluster, and NaN for a row that is left out.

    Examples
    --------
    >>> silhouette_samples([[0], [2], [8]], ["a", "a", "b"])
    array([0.75      , 0.66666667, 0.        ])
    """
    with blocks.threads(n_jobs):
        space, partition = prepare(X, labels, noise, metric, kwds, sample_weight)
        require_comparable(partition)
        return exact_widths(space.plain_if_small(), partition).silhouettes()


def silhouette_estimate(
    X: Any,
    labels: Vector,
    *,
    tol: float = 0.001,
    confidence: float = 0.99,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    sample_weight: Any = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    **kwds: Any,
) -> Score:
    """Estimate the mean silhouette to within ``tol``, in time linear in the rows.

    Parameters
    ----------
    X, labels, metric, noise, sample_weight, n_jobs, **kwds
        As in `silhouette_score`.
    tol : float
        The greatest half-width of the interval.
    confidence : float
        How often the interval should hold the exact value.
    rng : int or numpy.random.Generator
        The seed of the draw.

    Returns
    -------
    Score
        When the exact value is cheaper it is returned, with an interval of no width.

    Examples
    --------
    >>> from clustergauge.datasets import make_lanes
    >>> low, high = silhouette_estimate(*make_lanes(100_000, rng=0), noise="exclude").interval
    >>> round(low, 2), high - low <= 0.002
    (0.89, True)
    """
    if not (isinstance(tol, Real) and 0 < tol < np.inf):
        raise OptionError(f"tol must be a number above 0, not {tol!r}.")
    if not (isinstance(confidence, Real) and 0 < confidence < 1):
        raise OptionError(f"confidence must lie between 0 and 1, such as 0.99, not {confidence!r}.")
    with blocks.threads(n_jobs):
        space, partition = prepare(X, labels, noise, metric, kwds, sample_weight)
        require_comparable(partition)
        coverage = coverage_of(space, partition)
        found = estimate(space, partition, tol, confidence, seed_from(rng))
        if found is not None:
            return Score(found.value, found.interval, coverage=coverage)
        value = _exact_mean(space, partition)
        return Score(value, (value, value), coverage=coverage)


def _exact_mean(space: Space, partition: Partition) -> float:
    return math.fsum(exact_totals(space.plain_if_small(), partition)) / float(partition.masses.sum())


def _subsample(
    whole: Space, labels: Any, noise: Noise, kwds: dict[str, Any], size: int, random_state: Any
) -> tuple[Space, Partition]:
    """Return the space and partition of the subsample that scikit-learn's ``sample_size`` would draw."""
    check_count("sample_size", size)
    if isinstance(random_state, Integral):
        with as_input_error("random_state is not a valid seed: "):
            random_state = np.random.RandomState(int(random_state))
    if not (random_state is None or hasattr(random_state, "permutation")):
        raise OptionError(f"random_state must be an integer or a RandomState, not {random_state!r}.")
    encoded = labels_for(whole.source, labels)
    require_comparable(encoded.partition(noise))
    rows = np.sort((random_state or np.random).permutation(whole.n_rows)[:size])
    if whole.weights is not None:
        rows = rows[whole.weights[rows] > 0]
    weights = whole.weights_of(rows)
    partition = encoded.take(rows).partition(noise).with_weights(weights)
    try:
        require_comparable(partition)
    except Undefined as error:
        raise Undefined(
            f"sample_size={size} drew rows that cannot be scored. {error} "
            "Raise sample_size, or use silhouette_estimate, which never loses a cluster."
        ) from None
    if whole.kind.whitens:  # scikit-learn estimates such a metric's covariance from the subsample.
        return space_for_scores(whole.source.take(rows), whole.metric, kwds, weights), partition
    return whole.subset(rows), partition
