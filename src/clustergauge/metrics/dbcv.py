"""DBCV (Moulavi et al., 2014): each cluster's sparsest inner link against its gap to the others.

It takes O(m²) time for a cluster of m rows, and O(n) memory. δ is the distance or its square.
A cluster of one row counts as noise.
"""

import functools
import itertools
import math
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from .._base.errors import Undefined, check_choice, check_count
from .._base.types import Array, Matrix, Metric, Vector
from ..compute import blocks
from ..data.labels.codes import Partition
from ..geometry.space import Space
from ..neighbors.spanning_tree import dendrogram_cost
from ..pairwise.backends import reductions_of
from ..pairwise.contrast import contrast
from ..pairwise.prim import Delta
from .disco import MIN_POINTS
from .inputs import prepare
from .measuring import Case, Measurement

Ties = Literal["canonical", "row-order"]
_SUMMED_AT_ONCE = 64  # rows
_LEADING_COLUMNS = 4  # they settle the order of most wide rows


def dbcv_score(
    X: Any,
    labels: Vector,
    *,
    metric: Metric = "euclidean",
    squared: bool = True,
    ties: Ties = "canonical",
    n_features: int | None = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Density-based clustering validation, from -1 to 1. Higher is better; noise (-1) adds 0.

    Parameters
    ----------
    X, labels, metric, n_jobs, **kwds
        As in `silhouette_score`, but ``X`` must fit in memory.
    squared : bool
        Use squared distances, as the authors' program does.
    ties : {"canonical", "row-order"}
        How to choose among equally heavy edges. The default does not depend on row order, label
        names or units. ``"row-order"`` reproduces the authors' program and R's dbscan.
    n_features : int, optional
        The dimension in the density estimate; by default the number of columns. Precomputed
        distances need it.

    Raises
    ------
    InputError
        If fewer than two clusters have two rows or more.

    References
    ----------
    Moulavi, Jaskowiak, Campello, Zimek and Sander (2014). Density-based clustering validation. SDM.

    Examples
    --------
    >>> round(dbcv_score([[0], [1], [10], [11], [50]], [0, 0, 1, 1, -1]), 3)
    0.79
    """
    check_choice("ties", ties, get_args(Ties))
    if n_features is not None:
        check_count("n_features", n_features)
    with blocks.threads(n_jobs):
        space, partition = prepare(X, labels, "exclude", metric, kwds)
        return dbcv(space, partition, bool(squared), ties, n_features).value


class Validity(NamedTuple):
    value: float
    by_cluster: Array  # NaN for a cluster of one row


def measure(case: Case) -> Measurement:
    found = dbcv(case.space, case.partition)
    return Measurement(found.value, by_cluster=found.by_cluster)


def cost(space: Space, partition: Partition) -> float:
    """All pairs within each cluster, and a search between clusters that is a third of a spanning tree."""
    each_pair = 3 * space.distance.pair_cost + 0.7 + 0.05 * math.log2(space.n_columns)
    steps = reductions_of(space).prim_step_cost * space.n_rows
    within = float((partition.sizes.astype(np.float64) ** 2).sum()) * each_pair + 2e5 * partition.n_clusters
    return dendrogram_cost(space, MIN_POINTS) / 3 + within + steps


def dbcv(
    space: Space,
    partition: Partition,
    squared: bool = True,
    ties: Ties = "canonical",
    dimension: int | None = None,
) -> Validity:
    space.require_memory()
    clusters = np.flatnonzero(partition.sizes > 1)
    if len(clusters) < 2:
        raise Undefined(
            f"DBCV needs at least two clusters of 2 rows or more, but the labels name {len(clusters)}."
        )
    if dimension is None and space.matrix is not None:
        raise Undefined(
            "DBCV needs the data's dimension, which distances do not show: dbcv_score takes n_features=."
        )
    delta, canonical = Delta(space.distance, squared), ties == "canonical"
    members = [partition.members(cluster) for cluster in clusters]
    members = [_canonical_order(space, rows) for rows in members] if canonical else members
    cores = reductions_of(space).inverse_power_means(members, delta, int(dimension or space.n_columns))
    grow = functools.partial(_inner_part, space, delta, canonical)
    parts = blocks.run(grow, list(zip(members, cores, strict=True)), "DBCV: spanning trees")
    sparseness, inner_rows, inner_cores = zip(*parts, strict=True)

    groups = np.repeat(np.arange(len(clusters)), [len(rows) for rows in inner_rows])
    core = np.concatenate(inner_cores)
    rdists, near, far = reductions_of(space.subset(np.concatenate(inner_rows))).least_by_group(
        groups, delta.rdists_of(core)
    )
    separation = np.maximum(delta(rdists), np.maximum(core[near], core[far]))
    by_cluster = np.full(partition.n_clusters, np.nan)
    by_cluster[clusters] = contrast(separation, np.array(sparseness))
    return Validity(math.fsum((by_cluster * partition.sizes)[clusters]) / space.n_rows, by_cluster)


def _canonical_order(space: Space, rows: Array) -> Array:
    """By coordinates or, where rows have none to sort, by a sum of distances that ignores their order."""
    if space.matrix is None and not space.is_sparse:
        leading = space.data[rows, :_LEADING_COLUMNS]
        order = np.lexsort(leading.T[::-1])
        is_settled = (np.abs(np.diff(leading[order].astype(float), axis=0)) > 0).any(axis=1).all()
        if is_settled or space.n_columns <= _LEADING_COLUMNS:
            return rows[order]
        return rows[np.lexsort(space.data[rows].T[::-1])]
    if space.is_sparse:
        return rows[_sparse_order(space.data[rows])]
    parts = (rows[slice(*span)] for span in blocks.spans(len(rows), _SUMMED_AT_ONCE))
    sums = [math.fsum(rdists) for part in parts for rdists in space.rdists(part, np.arange(space.n_rows))]
    return rows[np.argsort(sums, kind="stable")]


def _sparse_order(matrix: Matrix) -> list[int]:
    """The order of the same rows held densely.

    Where one row stores a value in an earlier column than another, its sign decides between them. So each
    value is preceded by a place that falls away from 0, the end of a row, as its column comes earlier.
    """
    matrix.eliminate_zeros()
    matrix.sort_indices()
    places = np.sign(matrix.data) * (matrix.shape[1] - matrix.indices)
    terms = np.column_stack([places, matrix.data]).ravel().tolist()
    ordered = [
        [*terms[2 * start : 2 * stop], 0.0] for start, stop in itertools.pairwise(matrix.indptr.tolist())
    ]
    return sorted(range(len(ordered)), key=ordered.__getitem__)


def _inner_part(
    space: Space, delta: Delta, canonical: bool, cluster: tuple[Array, Array]
) -> tuple[float, Array, Array]:
    """A cluster's sparseness, and the rows and core distances of its tree's internal nodes."""
    rows, cores = cluster
    ends, weights = reductions_of(space).prim_tree(rows, cores, delta, canonical)
    internal = np.bincount(ends.ravel(), minlength=len(rows)) >= min(2, len(rows) - 1)
    inner_edges = internal[ends].all(axis=1)
    return (
        float(weights[inner_edges].max() if inner_edges.any() else weights.max()),
        rows[internal],
        cores[internal],
    )
