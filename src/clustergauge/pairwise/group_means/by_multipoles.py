"""The silhouette in up to three columns or on the sphere, from multipole expansions of each cluster.

Each panel of rows is first measured to the cluster that is likeliest to be its nearest. Lower bounds then
rule out most other clusters. The means a and b each err by at most ``TOLERANCE`` times the greater of them,
so a silhouette, (b − a) / max(a, b), errs by at most twice ``TOLERANCE``.
"""

from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...compute.jit import choice, helper, kernel, subroutine
from ...compute.simd import WIDTH, first_bit, greater, least, lesser, load, select, splat, store
from ...data.labels.codes import Partition
from ...geometry.centroids.finding import centroids_of
from ...geometry.distances.panels import panel_count
from ...geometry.space import Space
from ...sampling import evenly_spaced
from ..multipoles import lower_bounds, rivals
from ..multipoles.forest import MASS, Forest, forest_of
from ..multipoles.laws import PLANE, SPACE, SPHERE, Law, shape_of
from ..multipoles.rivals import CentroidTree, Requests
from ..multipoles.sums import BLOCK_BATCHES, TOLERANCE, new_batch, new_queue, new_vector, sum_to_cluster
from .widths import Widths

_FEWEST_PAIRS = 2**27  # Fewer pairs take milliseconds, and do not repay compiling the expansions.
# Work is counted for each row, in the pairs of rows that take as long.
_PREPARING = {PLANE: 2000, SPACE: 2000, SPHERE: 1000}  # sorting and summarising, by either route
_SUMMING = {PLANE: 1700, SPACE: 25_000, SPHERE: 3000}  # the sum to one cluster, however large
_CENTROID_BOUND, _CELL_BOUNDS = 15, 50  # a lower bound from a cluster's centroid, and those from its cells
_WEIGHTED_PAIR = 4  # By pairs, weighted rows skip no cluster, and a pair takes this many times as long.
# Bounds cannot tell clusters apart if their mean squared distances are within this factor.
_TOO_CLOSE = {PLANE: 1.01, SPACE: 1.08, SPHERE: 1.08}
_LEAST_SPREAD = 1e-20  # On the sphere, rounding is too rough for the expansions of a cluster with less.
_TRIED_ROWS = 64

# These are the depths of the cells that give lower bounds. Numba would compile again for each plain int.
_COARSE, _FINE = np.array([4, 8])
# Where b is the greater mean, the silhouette tolerates a larger error in a. This factor limits that, so
# that a stays accurate by itself too.
_MOST_RELAXED = 8
_LEAST_WEIGHT = 1e-280  # as a share of the cluster's greatest, so that no cell's mass underflows


class Work(NamedTuple):
    """The work of a silhouette by two routes that both skip far clusters, counted in pairs of rows."""

    by_multipoles: float
    by_pairs: float


class _Room(NamedTuple):
    """A block's arrays to work in."""

    queue: Array
    requests: Requests
    clusters: Array


def work_of(space: Space, partition: Partition) -> Work | None:
    """Count the work of both routes from a few rows, or return None if multipoles do not serve."""
    n_rows, sizes, shape = partition.n_members, partition.sizes, shape_of(space)
    if shape is None or not space.in_memory or n_rows**2 < _FEWEST_PAIRS:
        return None
    rows, centroids = partition.order[evenly_spaced(n_rows, _TRIED_ROWS)], centroids_of(space, partition)
    own, squares = partition.codes[rows], centroids.squared_distances(space.distance.embed(space.data[rows]))
    squares[np.arange(len(rows)), own] = np.inf
    # The square of a row's mean distance to a cluster lies between ``squares`` and ``uppers``.
    uppers = squares + centroids.spreads
    least_upper = uppers.min(axis=1, keepdims=True)
    by_pairs = (sizes[own] + (squares <= least_upper) @ sizes) / 2 + _CENTROID_BOUND * len(sizes)
    if partition.weights is not None:
        by_pairs = np.full(len(rows), _WEIGHTED_PAIR * n_rows)

    # A sum takes all of a small cluster's pairs, and levels off for a large one.
    summing = 1 / (1 / sizes + 1 / _SUMMING[shape])
    is_rough = (shape == SPHERE) & (centroids.spreads > 0) & (centroids.spreads < _LEAST_SPREAD)
    sums = np.where(is_rough, sizes, summing)[own] + (uppers <= least_upper * _TOO_CLOSE[shape]) @ summing
    # A panel asks for the rivals of all its rows, so its own width widens the search.
    panel_spreads = centroids.spreads[own] * np.minimum(WIDTH / sizes[own], 1) ** (2 / space.n_columns)
    is_rival = squares <= least_upper + panel_spreads[:, None]
    bounds = is_rival @ (np.minimum(sizes, _CELL_BOUNDS) + _CENTROID_BOUND)
    by_multipoles = (sums + bounds) * np.maximum(WIDTH / sizes[own], 1)  # A tiny cluster fills a whole panel.
    return Work(*(n_rows * float(_PREPARING[shape] + each.mean()) for each in (by_multipoles, by_pairs)))


def widths_by_multipoles(space: Space, partition: Partition) -> Widths:
    """Return the silhouette's a and b in ``partition.order``."""
    weights, units = partition.weights_of(partition.order), np.ones(1)
    if weights is not None:
        units = np.maximum.reduceat(weights, partition.starts[:-1]).repeat(partition.sizes)
        weights = np.maximum(weights / units, _LEAST_WEIGHT)
    own, other, nearest = (part[:-1] for part in _with_own_sums(space, partition, weights))
    self_weights = partition.self_weights(partition.order)
    others = partition.masses.repeat(partition.sizes) - (1 if self_weights is None else self_weights)
    return Widths(np.divide(own, np.where(others > 0, others / units, np.nan), out=own), other, nearest)


def _with_own_sums(space: Space, partition: Partition, weights: Array | None) -> Widths:
    """Return the widths with each row's summed distance in place of a, and one spare place at the end.

    ``weights`` are in ``partition.order``, and none is above 1.
    """
    order, k, shape = partition.order, partition.n_clusters, shape_of(space)
    assert shape is not None
    forest = forest_of(space, order, weights, partition.starts, Law(choice(shape)))
    centroids, codes = CentroidTree.of(forest), np.arange(k).repeat(-(-partition.sizes // WIDTH))
    widths = Widths.unknown(len(order) + 1)  # The padding writes to the last place.

    def measure(span: tuple[int, int]) -> None:
        room = _Room(new_queue(forest), Requests.among(k), np.empty(k, np.int64))
        _measure(forest, centroids, codes, span, room, widths)

    blocks.each(measure, blocks.spans(panel_count(len(codes)), BLOCK_BATCHES), "Silhouette")
    return widths


@kernel
def _measure(
    forest: Forest, centroids: CentroidTree, codes: Array, span: tuple[int, int], room: _Room, widths: Widths
) -> None:
    """Fill b, the nearest cluster, and the sum behind a, for a range of batches. ``codes`` are by panel."""
    own, other, nearest, likeliest = new_batch(), new_batch(), new_batch(), new_vector()
    for batch in range(span[0], span[1]):
        first = WIDTH * batch
        own_codes = codes[first : first + WIDTH]
        for i in range(len(own_codes)):
            store(other, (i, 0), splat(np.inf))
            store(nearest, (i, 0), splat(-1.0))
            likeliest[i] = rivals.likeliest(first + i, own_codes[i], forest, centroids.tree)
            rivals.ask(room.requests, int(likeliest[i]), i)
        _try_nearer(forest, batch, _COARSE, room, other, nearest)
        for i in range(len(own_codes)):
            count = rivals.list_within(first + i, load(other, (i, 0)), forest, centroids, room.clusters)
            for cluster in room.clusters[:count]:
                if cluster != own_codes[i] and cluster != likeliest[i]:
                    rivals.ask(room.requests, cluster, i)
        _try_nearer(forest, batch, _FINE, room, other, nearest)
        for i in range(len(own_codes)):
            rivals.ask(room.requests, own_codes[i], i)
        _sum_to_own(forest, batch, room, other, own)
        for i in range(len(own_codes)):
            for j in range(WIDTH):
                row = forest.rows[(first + i) * WIDTH + j]
                widths.own[row], widths.other[row] = own[i, j], other[i, j]
                widths.nearest[row] = int(nearest[i, j])


@subroutine
def _try_nearer(forest: Forest, batch: int, deepest: int, room: _Room, other: Array, nearest: Array) -> None:
    """Make each requested cluster the nearest of the rows for which its mean distance is under ``other``."""
    lower, sums, budgets = new_batch(), new_batch(), new_vector()
    store(budgets, (0,), splat(0.0))
    while room.requests.size[0]:
        cluster, panels = rivals.take(room.requests)
        top = forest.roots[cluster]
        mass, depth = forest.balls[top, MASS], _COARSE
        while panels and depth <= deepest:
            lower_bounds.to_cluster(forest, batch, panels, top, depth, room.queue, lower)
            for i in range(WIDTH):
                if panels >> i & 1:
                    budgets[i] = TOLERANCE * mass * least(load(lower, (i, 0)))
                    panels ^= (not load(lower, (i, 0)) <= load(other, (i, 0))) << i
            depth += 2
        if panels:
            sum_to_cluster(forest, batch, panels, top, budgets, room.queue, sums)
        while panels:
            i, panels = first_bit(panels), panels & (panels - 1)
            means, best, held = load(sums, (i, 0)) / splat(mass), load(other, (i, 0)), load(nearest, (i, 0))
            is_nearer = (means < best) | ((means == best) & (splat(cluster) < held))
            store(other, (i, 0), select(is_nearer, means, best))
            store(nearest, (i, 0), select(is_nearer, splat(cluster), held))


@helper
def _sum_to_own(forest: Forest, batch: int, room: _Room, other: Array, sums: Array) -> None:
    """Sum each panel's distances to the cluster that it asked for, which is its own."""
    lower, budgets = new_batch(), new_vector()
    store(budgets, (0,), splat(0.0))
    while room.requests.size[0]:
        cluster, panels = rivals.take(room.requests)
        top = forest.roots[cluster]
        lower_bounds.to_cluster(forest, batch, panels, top, _COARSE, room.queue, lower)
        mass = forest.balls[top, MASS]
        for i in range(WIDTH):
            if panels >> i & 1:  # A row's own weight, which is at most 1, does not count in its mean a.
                by_a, by_b = load(lower, (i, 0)) * splat(mass), load(other, (i, 0)) * splat(mass - 1)
                budgets[i] = TOLERANCE * least(greater(by_a, lesser(by_b, by_a * splat(_MOST_RELAXED))))
        sum_to_cluster(forest, batch, panels, top, budgets, room.queue, sums)
