"""DBCV (Moulavi et al., 2014): each cluster's density sparseness against its separation from the others.

A cluster of m rows takes O(m²) time, or O(m log m) in up to three Euclidean columns, and memory is O(n). A
cluster of one row counts as noise.
"""

import itertools
import math
from typing import Any, Literal, get_args

import numpy as np

from .._base.errors import Undefined, check_choice, check_count
from .._base.types import Array, Matrix, Metric, Vector
from ..compute import blocks
from ..data.labels.codes import Partition
from ..geometry.space import Space
from ..neighbors.spanning_tree import dendrogram_cost
from ..pairwise.backends import reductions_of
from ..pairwise.contrast import contrast
from ..pairwise.prim import Delta, TieRule
from .disco import MIN_POINTS
from .inputs import prepare
from .measuring import Case, Measurement

Ties = Literal["canonical", "row-order"]
_SUMMED_AT_ONCE = 64  # rows
_LEAST_THREADED = 3e4  # With fewer nanoseconds of work per cluster, threads mostly wait for Python's lock.
_LEADING_COLUMNS = 4  # These few columns are enough to sort most wide rows.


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
    """Return the density-based clustering validation index, from -1 to 1. Higher is better; noise adds 0.

    Parameters
    ----------
    X, labels, metric, n_jobs, **kwds
        As in `silhouette_score`, but ``X`` must fit in memory.
    squared : bool
        Use squared distances, as the authors' program does.
    ties : {"canonical", "row-order"}
        How to choose among equally heavy edges. The default does not depend on row order, label
        names or units. ``"row-order"`` reproduces the authors' program and R's dbscan, and
        takes quadratic time even in few columns.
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
        return dbcv(space, partition, bool(squared), ties == "canonical", n_features).value


def measure(case: Case) -> Measurement:
    return dbcv(case.space, case.partition)


def cost(space: Space, partition: Partition) -> float:
    """Estimate the nanoseconds for the work within clusters, plus a third of a spanning tree of all rows."""
    return dendrogram_cost(space, MIN_POINTS) / 3 + reductions_of(space).cluster_trees_cost(partition)


def dbcv(
    space: Space, partition: Partition, squared: bool = True, canonical: bool = True, dim: int | None = None
) -> Measurement:
    """Return DBCV, and each cluster's validity, which is NaN for a cluster of one row."""
    space.require_memory()
    clusters = np.flatnonzero(partition.sizes > 1)
    if len(clusters) < 2:
        raise Undefined(f"DBCV needs at least two clusters of 2 rows or more, not {len(clusters)}.")
    if dim is None and space.matrix is not None:
        raise Undefined("DBCV needs the data's dimension, which distances lack. Give dbcv_score n_features=.")
    delta, members = Delta(space.distance, squared), [partition.members(cluster) for cluster in clusters]
    members = [_canonical_order(space, rows) for rows in members] if canonical else members
    reductions, ties = reductions_of(space), TieRule.of(canonical, partition.sizes)

    def interior(i: int) -> tuple[float, Array, Array]:
        """Return a cluster's sparseness, and the rows and core distances of its tree's internal nodes."""
        ends, weights = reductions.cluster_tree(members[i], cores[i], delta, ties)
        internal = np.bincount(ends.ravel(), minlength=len(members[i])) >= min(2, len(members[i]) - 1)
        inner_edges = internal[ends].all(axis=1)
        heaviest = weights[inner_edges].max() if inner_edges.any() else weights.max()
        return float(heaviest), members[i][internal], cores[i][internal]

    are_tiny = float(partition.sizes.max()) ** 2 * space.distance.pair_cost < _LEAST_THREADED
    with blocks.threads(1 if are_tiny else None):
        cores = reductions.inverse_power_means(members, delta, int(dim or space.n_columns), ties)
        interiors = blocks.run(interior, range(len(members)), "DBCV: spanning trees")
        sparseness, inner_rows, inner_cores = zip(*interiors, strict=True)
    groups = np.repeat(np.arange(len(clusters)), [len(rows) for rows in inner_rows])
    core, inner_space = np.concatenate(inner_cores), space.subset(np.concatenate(inner_rows))
    rdists, near, far = reductions_of(inner_space).least_by_group(groups, delta.rdists_of(core))
    separation = np.maximum(delta(rdists), np.maximum(core[near], core[far]))
    by_cluster = np.full(partition.n_clusters, np.nan)
    by_cluster[clusters] = contrast(separation, np.array(sparseness))
    value = math.fsum((by_cluster * partition.sizes)[clusters]) / space.n_rows
    return Measurement(value, by_cluster=by_cluster)


def _canonical_order(space: Space, rows: Array) -> Array:
    """Sort ``rows`` by their coordinates or, if there are only distances, by their summed distances."""
    if space.is_sparse:
        return rows[_sparse_order(space.data[rows])]
    if space.matrix is None:
        leading = space.data[rows, :_LEADING_COLUMNS]
        order = np.lexsort(leading.T[::-1])
        has_no_ties = (np.abs(np.diff(leading[order].astype(float), axis=0)) > 0).any(axis=1).all()
        if has_no_ties or space.n_columns <= _LEADING_COLUMNS:
            return rows[order]
        return rows[np.lexsort(space.data[rows].T[::-1])]
    parts = (rows[slice(*span)] for span in blocks.spans(len(rows), _SUMMED_AT_ONCE))
    sums = [math.fsum(rdists) for part in parts for rdists in space.rdists(part, np.arange(space.n_rows))]
    return rows[np.argsort(sums, kind="stable")]


def _sparse_order(matrix: Matrix) -> list[int]:
    """Return the lexicographic order that the rows of a sparse matrix would have if it were dense.

    If one row stores a value in an earlier column than another, that value's sign decides their order. So
    a row sorts as the list of sign × (n_columns − column) and value for each entry, closed by a 0.
    """
    matrix.eliminate_zeros()
    matrix.sort_indices()
    ranks = np.sign(matrix.data) * (matrix.shape[1] - matrix.indices)
    terms = np.column_stack([ranks, matrix.data]).ravel().tolist()
    keys = [[*terms[2 * start : 2 * stop], 0.0] for start, stop in itertools.pairwise(matrix.indptr.tolist())]
    return sorted(range(len(keys)), key=keys.__getitem__)
