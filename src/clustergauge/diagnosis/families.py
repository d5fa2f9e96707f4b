"""Join clusters two at a time into nested families, by Ward's linkage of their centroids.

The pieces of one group join first, so that a long shape is whole before it joins its neighbour. Each cluster
counts once whatever its size, or a large one would stay alone until the end.
"""

import numpy as np

from .._base.types import Array
from ..cluster.ward import ward
from ..geometry.space import Space
from ..hierarchy.levels import sums_by
from ..neighbors.vote import extend_labels
from ..sampling import evenly_spaced

_MOST_AT_ONCE = 5000  # Ward's work grows with the square of the count, so more are joined in regions first.
_REGIONS = 1000


def families_of(centroids: Array, groups: Array) -> tuple[Array, Array]:
    """Return each node's parent (-1 for the root), and each cluster's node. ``groups`` are their main groups.

    Nodes are numbered from the top: the root is 0, and the i-th division makes the nodes 2i − 1 and 2i.
    """
    count, pairs = len(centroids), _joins(centroids, np.unique(groups, return_inverse=True)[1])
    tops, roots = list(range(count)), list(range(count))  # Clusters come first, and then the joins in order.
    children = np.zeros((count - 1, 2), int)

    def root_of(cluster: int) -> int:
        while roots[cluster] != cluster:
            roots[cluster] = roots[roots[cluster]]
            cluster = roots[cluster]
        return cluster

    for step, pair in enumerate(pairs.tolist()):
        first, second = sorted(map(root_of, pair))
        children[step] = tops[first], tops[second]
        roots[second], tops[first] = first, count + step
    numbers = np.zeros(2 * count - 1, int)
    numbers[children[::-1].ravel()] = np.arange(1, 2 * count - 1)
    return np.r_[-1, np.repeat(numbers[count:][::-1], 2)], numbers[:count]


def _joins(centroids: Array, blocks: Array) -> Array:
    """Return the pairs of clusters to join, in order: first within each block, and then between blocks."""
    if max(len(sizes := np.bincount(blocks)), sizes.max()) > _MOST_AT_ONCE:
        centres = evenly_spaced(len(blocks), _REGIONS)
        sizes = np.bincount(blocks := extend_labels(Space.euclidean(centroids), centres, np.arange(_REGIONS)))
    members = np.split(np.argsort(blocks, kind="stable"), np.cumsum(sizes)[:-1])
    pairs, costs = [np.zeros((0, 2), int)], [np.zeros(0)]
    for own in (each for each in members if len(each) > 1):
        linkage = ward(centroids[own])
        pairs.append(own[linkage.pairs])
        costs.append(linkage.costs * np.abs(centroids[own] - centroids[own].mean(axis=0)).max() ** 2)
    firsts = np.array([each[0] for each in members])
    between = firsts[ward(sums_by(blocks, centroids) / sizes[:, None]).pairs]
    return np.vstack([np.vstack(pairs)[np.argsort(np.concatenate(costs), kind="stable")], between])


def families_at(parents: Array, count: int) -> Array:
    """Return, for each node, the one of ``count`` families that holds it. A node above them holds itself."""
    found = np.where(np.arange(len(parents)) <= 2 * count - 2, np.arange(len(parents)), parents)
    while not np.array_equal(higher := found[found], found):
        found = higher
    return found
