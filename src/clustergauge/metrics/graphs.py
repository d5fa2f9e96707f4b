"""Modularity and conductance, on the user's matrix of link weights or on the rows' own neighbour graph."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InputError, OptionError, Undefined
from .._base.notes import Note
from .._base.types import Array, Matrix, Metric, Noise, Vector
from ..compute import blocks
from ..data.containers.adapters import as_source, refuse_swapped
from ..data.containers.arrays import is_sparse
from ..data.labels.codes import Partition
from ..data.summaries import largest_magnitude
from ..geometry.space import Space, whole_array
from ..neighbors.graph import NEIGHBOURS, graph_of, is_graph
from ..sampling import constant_generator
from .inputs import partition_for, refuse_weights, require_a_cluster, require_two_clusters
from .measuring import Case, Measurement

_SYMMETRIC = 1e-6  # A link's two directions may differ by this share through float32's rounding.


def modularity_score(
    graph: Any,
    labels: Vector,
    *,
    resolution: float = 1.0,
    per_cluster: bool = False,
    metric: Metric | None = None,
    noise: Noise = "cluster",
    n_jobs: int | None = None,
    **kwds: Any,
) -> Any:
    """Return the share of a graph's weight that is inside clusters, less the share that chance gives.

    Higher is better, and one cluster scores 0.

    Parameters
    ----------
    graph : square matrix of weights, sparse or dense, or rows of measurements
        A heavier link joins more similar rows, as in an AnnData's ``obsp["connectivities"]``. A matrix that
        is not symmetric is a directed graph. Rows are first linked to their 15 nearest, with UMAP's weights.
    labels, n_jobs
        As in `silhouette_score`.
    resolution : float
        The factor on the share that chance gives. A higher one favours smaller clusters.
    per_cluster : bool
        Return a dict of each label's part. The parts add up to the score.
    metric : str or callable, optional
        Read ``graph`` as rows under this distance, or as "precomputed" distances, even if it is square.
    noise : {"cluster", "exclude", "singletons"}
        As in `silhouette_score`. A row that is left out takes its links with it.

    References
    ----------
    Newman and Girvan (2004). Finding and evaluating community structure in networks. Physical Review E 69.
    Leicht and Newman (2008). Community structure in directed networks. Physical Review Letters 100.

    Examples
    --------
    >>> path = [[0, 2, 0, 0], [2, 0, 1, 0], [0, 1, 0, 2], [0, 0, 2, 0]]
    >>> round(modularity_score(path, [0, 0, 1, 1]), 3)
    0.3
    """
    if not (isinstance(resolution, int | float | np.number) and 0 <= resolution < np.inf):
        raise OptionError(f"resolution must be a number from 0 up, not {resolution!r}.")
    with blocks.threads(n_jobs):
        weights, partition = _prepare(graph, labels, noise, metric, kwds)
        found = _modularity(weights, partition, float(resolution))
    return _by_label(found, partition, np.sum) if per_cluster else found.value


def conductance_score(
    graph: Any,
    labels: Vector,
    *,
    per_cluster: bool = False,
    metric: Metric | None = None,
    noise: Noise = "cluster",
    n_jobs: int | None = None,
    **kwds: Any,
) -> Any:
    """Return the mean over clusters of the share of their links' weight that leaves them. Lower is better.

    A cluster's share is of its own total weight, or of the other rows' if that is less. It is NaN, and is
    left out of the mean, if either has no links. A directed link counts for both of its ends. The arguments
    are those of `modularity_score`.

    References
    ----------
    Kannan, Vempala and Vetta (2004). On clusterings: good, bad and spectral. Journal of the ACM 51(3).

    Examples
    --------
    >>> path = [[0, 2, 0, 0], [2, 0, 1, 0], [0, 1, 0, 2], [0, 0, 2, 0]]
    >>> conductance_score(path, ["a", "a", "b", "b"], per_cluster=True)
    {'a': 0.2, 'b': 0.2}
    """
    with blocks.threads(n_jobs):
        weights, partition = _prepare(graph, labels, noise, metric, kwds)
        found = _conductance(weights, partition)
    return _by_label(found, partition, np.fmax.reduce) if per_cluster else found.value


def _by_label(found: Measurement, partition: Partition, join: Callable[[Array], Any]) -> dict[Any, float]:
    """Return each label's part. Noise singletons share the label -1, so their parts are joined."""
    assert found.by_cluster is not None
    parts, alone = np.split(found.by_cluster, [partition.n_clusters - partition.n_alone])
    values = [*parts.tolist(), *([float(join(alone))] if len(alone) else [])]
    return dict(zip(partition.names.tolist(), values, strict=False))


def _prepare(
    graph: Any, labels: Vector, noise: Noise, metric: Metric | None, options: dict[str, Any]
) -> tuple[Matrix, Partition]:
    """Check a public function's arguments, and return the link weights and the partition."""
    refuse_swapped(graph, labels)
    refuse_weights(options)
    options = {name: value for name, value in options.items() if value is not None}
    if hasattr(graph, "adjacency"):
        raise InputError(
            "Give a graph as its matrix of weights, such as networkx.to_scipy_sparse_array(graph)."
        )
    if metric is None and options:
        raise OptionError(
            f"This score has no argument {min(options)}=. If it is a distance's, give metric= too."
        )
    if metric is None:
        source = as_source(graph)
        if source.shape[0] == source.shape[1]:
            largest_magnitude(source, None)  # This refuses NaN and infinity.
            return _checked(whole_array(source)), partition_for(Space.euclidean(source), labels, noise)
    space = Space.of(graph, metric or "euclidean", options=options)
    partition = partition_for(space, labels, noise)
    return _own_graph(space), partition


def _checked(matrix: Matrix) -> Matrix:
    """Return the user's weights as floats up to 1, in which a link to the row itself counts at both ends."""
    from scipy import sparse

    weights = sparse.csr_array(
        matrix if is_sparse(matrix) else np.asarray(matrix, np.float64), dtype=np.float64
    )
    if weights.data.min(initial=0) < 0:
        raise InputError(
            "A square matrix is read as the weights of a graph's links, which cannot be negative. If it "
            "holds rows of measurements, give their distance as metric=."
        )
    weights = weights / (weights.data.max(initial=0) or 1.0)
    loops = weights.diagonal()
    is_undirected = loops.any() and (abs(weights - weights.T) - _SYMMETRIC * weights).max() <= 0
    return weights + sparse.diags_array(loops) if is_undirected else weights


def _own_graph(space: Space) -> Matrix:
    space.require_memory()
    if space.n_rows < 2:
        raise Undefined("One row has no neighbours, so there is no graph to score.")
    if is_graph(space):
        return graph_of(space)

    def in_shuffled_order() -> Matrix:
        # Of equally near rows a search takes the earliest, which would flatter labels in the rows' order.
        order = constant_generator().permutation(space.n_rows)
        places = order.argsort()
        return graph_of(space.subset(order), exact=True)[places][:, places]

    return space.keep("scored graph", in_shuffled_order)


def modularity(case: Case) -> Measurement:
    return _in_graph_of(case, _modularity)


def conductance(case: Case) -> Measurement:
    return _in_graph_of(case, _conductance)


def _in_graph_of(case: Case, measure: Callable[[Matrix, Partition], Measurement]) -> Measurement:
    found = measure(_own_graph(case.graph or case.space), case.partition)
    where = "your own neighbour graph" if case.graph else "the exact neighbour graph"
    message = (
        f"The scores of a graph link each row to up to {NEIGHBOURS} nearest in {where}, with UMAP's weights."
    )
    return Measurement(found.value, by_cluster=found.by_cluster, decisions=(Note("scored_graph", message),))


class _Flows(NamedTuple):
    """For each cluster, the weight of the links inside it, of those that leave it and of those that enter."""

    inside: Array
    leaving: Array
    entering: Array

    @classmethod
    def of(cls, weights: Matrix, partition: Partition) -> "_Flows":
        links, codes, count = weights.tocoo(), np.asarray(partition.codes), partition.n_clusters
        starts, ends = codes[links.row], codes[links.col]
        clustered = (starts >= 0) & (ends >= 0)
        same, across = clustered & (starts == ends), clustered & (starts != ends)
        parts = ((starts, same), (starts, across), (ends, across))
        flows = cls(*(np.bincount(side[kept], links.data[kept], count) for side, kept in parts))
        if not (flows.inside.any() or flows.leaving.any()):
            raise Undefined(
                "The graph has no link between clustered rows, so there is no weight to share out."
            )
        return flows


def _modularity(weights: Matrix, partition: Partition, resolution: float = 1.0) -> Measurement:
    require_a_cluster(partition)
    flows = np.array(_Flows.of(weights, partition), np.float64)
    inside, leaving, entering = flows / flows[:2].sum()
    parts = inside - resolution * (inside + leaving) * (inside + entering)
    return Measurement(float(parts.sum()), by_cluster=parts)


def _conductance(weights: Matrix, partition: Partition) -> Measurement:
    require_two_clusters(partition)
    inside, leaving, entering = _Flows.of(weights, partition)
    volumes = 2 * inside + (cuts := leaving + entering)
    # Only the heaviest cluster can outweigh the rest, whose weight is summed so that nothing cancels.
    heaviest, smaller = volumes.argmax(), volumes.astype(np.float64)
    smaller[heaviest] = min(volumes[heaviest], np.delete(volumes, heaviest).sum())
    if not smaller.any():
        raise Undefined("All the graph's links are inside one cluster, so the score would divide by 0.")
    parts = np.minimum(cuts / np.where(smaller > 0, smaller, np.nan), 1.0)
    return Measurement(float(np.nanmean(parts)), by_cluster=parts)
