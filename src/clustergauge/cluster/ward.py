"""Ward's linkage in linear memory, by chains of nearest neighbours (Murtagh, 1983).

Joining clusters a and b adds size a × size b / (size a + size b) × |centroid a − centroid b|² to the sum of
squares. That needs only the centroids and sizes, so no matrix of distances is held.
"""

from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..compute import blocks
from ..compute.jit import kernel
from ..compute.simd import WIDTH, element, first_bit, load, multiply_add, splat

_PAIRS_AT_ONCE = 2**27  # the work of one kernel call, so that Ctrl-C is heard


class Linkage(NamedTuple):
    """The steps that join points into one cluster, cheapest first."""

    pairs: Array  # a point from each of the two clusters that a step joins
    costs: Array


def ward(points: Array, sizes: Array | None = None) -> Linkage:
    """Return the linkage of the points, each of which stands for ``sizes`` rows."""
    count, width = points.shape
    columns = np.zeros((width, count + WIDTH))  # Sixteen centroids are then read at once.
    columns[:, :count] = (points - points.mean(axis=0)).T
    columns /= np.abs(columns).max() or 1.0
    masses, ids = np.ones(count + WIDTH), np.arange(count)
    masses[:count] = 1 if sizes is None else sizes
    pairs, costs, chain = np.empty((count - 1, 2), np.intp), np.empty(count - 1), np.zeros(count + 1, np.intp)
    for low, high in blocks.spans(count - 1, max(1, _PAIRS_AT_ONCE // (count * width))):
        blocks.checkpoint()
        _join(columns, masses, ids, chain, (pairs[:high], costs[:high]), low)
    order = np.argsort(costs, kind="stable")
    return Linkage(pairs[order], costs[order])


def cut(linkage: Linkage, count: int) -> Array:
    """Return each point's cluster among ``count`` clusters, or fewer if that would part equal points."""
    from scipy.sparse import coo_array, csgraph

    pairs, costs = linkage
    taken = pairs[: max(len(pairs) + 1 - count, int(np.sum(costs == 0)))]
    links = coo_array((np.ones(len(taken)), tuple(taken.T)), (len(pairs) + 1,) * 2)
    return csgraph.connected_components(links, directed=False)[1]


@kernel
def _join(
    columns: Array, masses: Array, ids: Array, chain: Array, out: tuple[Array, Array], first: int
) -> None:
    """Take the steps from ``first`` on. Live clusters fill the first places. chain[0] is its length."""
    pairs, costs = out
    for step in range(first, len(pairs)):
        left = len(ids) - step
        if chain[0] == 0:
            chain[0], chain[1] = 1, 0
        while True:
            tip, length = chain[chain[0]], chain[0]
            before = chain[length - 1] if length > 1 else -1
            best, least = -1, np.inf
            for j in range(0, left, WIDTH):
                sums = splat(0.0)
                for column in range(len(columns)):
                    deltas = load(columns, (column, j)) - splat(columns[column, tip])
                    sums = multiply_add(deltas, deltas, sums)
                others, own = load(masses, (j,)), splat(masses[tip])
                added = sums * (others * own / (others + own))
                wanted = added <= splat(least)
                while wanted:
                    other, cost = j + first_bit(wanted), element(added, first_bit(wanted))
                    wanted &= wanted - 1
                    # A tie goes to the cluster before the tip, or the chain could run in a circle.
                    if (
                        other < left
                        and other != tip
                        and (cost < least or (cost == least and other == before))
                    ):
                        best, least = other, cost
            if best == before:
                break
            chain[0], chain[length + 1] = length + 1, best
        kept, gone, last = min(tip, best), max(tip, best), left - 1
        pairs[step, 0], pairs[step, 1], costs[step] = ids[kept], ids[gone], least
        share = masses[gone] / (masses[kept] + masses[gone])
        for column in range(len(columns)):
            columns[column, kept] += share * (columns[column, gone] - columns[column, kept])
            columns[column, gone] = columns[column, last]
        masses[kept] += masses[gone]
        masses[gone], ids[gone] = masses[last], ids[last]
        chain[0] -= 2
        for at in range(1, chain[0] + 1):
            if chain[at] == last:
                chain[at] = gone
