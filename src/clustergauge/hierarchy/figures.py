"""Figures that need no true labels, and yet foretell which levels and clusters people would agree with."""

from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..cluster.communities import Graph
from ..compute.jit import kernel
from ..geometry.space import Space
from ..metrics.contingency import contingency_of
from ..neighbors.index import NeighborIndex
from .coefficients import OfLevel
from .levels import sums_by

_MOST_UNEVEN = 1.0  # Sizes that differ more than this are the data's own, and not a fault of the level.
# A cluster with this silhouette is wholly apart. More would let a far family of groups outweigh its groups.
_APART = 0.5
_NEAR, _FAR = 2, 4  # Persistence is measured against the levels that are this many steps coarser.


class Level(NamedTuple):
    """One division of the rows, with its figures."""

    resolution: float
    codes: Array
    figures: Array  # in the order of ``OfLevel``
    silhouettes: Array  # each cluster's own


def level_at(
    step: int, levels: list[tuple[float, Array]], graph: Graph, points: Array, squares: Array
) -> Level:
    """Return one of ``levels`` with its figures. ``squares`` are the squared lengths of ``points``."""
    resolution, codes = levels[step]
    sizes, volumes = np.bincount(codes), np.maximum(np.bincount(codes, graph.volumes), 1e-300)
    leaving, closest = np.zeros(len(sizes)), np.full(len(sizes), -1)
    _sum_links(graph.contracted(codes), leaving, closest)
    conductances, log_sizes = leaving / volumes, np.log(sizes)
    silhouettes = _silhouettes(codes, sizes, points, squares, closest)
    near, far = (overlaps(codes, levels[max(step - back, 0)][1]) for back in (_NEAR, _FAR))
    of_level = OfLevel(
        silhouette=np.average(np.minimum(silhouettes, _APART), weights=sizes),
        modularity=np.average(1 - conductances - volumes / volumes.sum(), weights=sizes),
        near_persistence=np.average(near, weights=sizes**2.0),
        far_persistence=np.average(far, weights=sizes**2.0),
        unevenness=min(np.cov(log_sizes, fweights=sizes, bias=True), _MOST_UNEVEN),
    )
    return Level(resolution, codes, np.array(of_level), silhouettes)


def overlaps(codes: Array, others: Array) -> Array:
    """Return, for each cluster, the mean Jaccard overlap with its rows' clusters in ``others``."""
    table = contingency_of(codes, others)
    unions = table.row_totals[table.rows] + table.column_totals[table.columns] - table.counts
    return np.bincount(table.rows, table.counts / unions * table.counts) / table.row_totals


@kernel
def _sum_links(among: Graph, leaving: Array, closest: Array) -> None:
    """Find the weight that leaves each cluster, and the cluster that takes most of it."""
    for cluster in range(len(leaving)):
        heaviest = 0.0
        for at in range(among.starts[cluster], among.starts[cluster + 1]):
            leaving[cluster] += among.weights[at]
            if among.weights[at] > heaviest:
                heaviest, closest[cluster] = among.weights[at], among.targets[at]


def _silhouettes(codes: Array, sizes: Array, points: Array, squares: Array, closest: Array) -> Array:
    """Return each cluster's silhouette against its closest, from root mean square distances."""
    centroids = sums_by(codes, points) / sizes[:, None]
    variances = np.maximum(np.bincount(codes, squares) / sizes - (centroids**2).sum(axis=1), 0)
    if len(unlinked := np.flatnonzero(closest < 0)):
        first, second = NeighborIndex(Space.euclidean(centroids)).query_rows(unlinked, 2, exact=False).rows.T
        closest[unlinked] = np.where(first == unlinked, second, first)
    within = np.sqrt(2 * variances * sizes / np.maximum(sizes - 1, 1))
    between = np.sqrt(((centroids - centroids[closest]) ** 2).sum(axis=1) + variances + variances[closest])
    return (between - within) / np.maximum(np.maximum(between, within), 1e-300) * (sizes > 1)
