"""The Euclidean silhouette of large clusters by matrix products, for wide rows and for the NumPy route.

Bounds rule out most clusters but a row's own and its nearest. The remaining pairs are cut into rectangles of
the distance matrix, so that no pair is computed twice unless avoiding that would cost more.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute import blas, blocks
from ...data.containers.sources import Block
from ...data.labels.codes import Partition
from ...geometry.centroids.finding import centroids_of
from ...geometry.distances import plain, product_sums
from ...geometry.distances.panels import ROOT
from ...geometry.space import Space
from .by_halves import MOST_SUMS
from .by_pairs import Candidates
from .shapes import MARGIN
from .variance_bounds import AXES, LowRankBound, bound_top_variances
from .widths import Widths

_STRIPE = 1024  # queries in a block
_FEWEST_PLAIN = 1500  # With fewer rows, measuring all pairs costs less than the bounds.
_COPYING = 20  # the cost of copying a row into a rectangle, in pairs
_BOUNDING = AXES  # the cost of one row's low-rank bound, in pairs
_SPARED = 0.5  # the share of the doubtful pairs that a low-rank bound is expected to rule out


class _Rectangle(NamedTuple):
    """A block of the distance matrix, from the rows ``queries`` to ``targets``, which are of one cluster."""

    queries: Array
    targets: Array
    n_back: int = 0  # This many leading targets also take these distances, as sums to the queries' cluster.


def suits_plain_products(space: Space, partition: Partition) -> bool:
    is_large = partition.n_members >= max(_FEWEST_PLAIN, product_sums.GROUP_ROWS * partition.n_clusters)
    return is_large and space.distance.link == ROOT and partition.weights is None


def suits_products(space: Space, partition: Partition) -> bool:
    fits = space.n_rows * partition.n_clusters <= max(MOST_SUMS, space.n_rows * space.n_columns)
    return fits and space.distance.link == ROOT and product_sums.pay(space.n_columns, partition.sizes)


def widths_by_products(space: Space, partition: Partition, is_plain: bool = False) -> Widths:
    """Return the silhouette's a and b in ``partition.order``, by matrix products. ``is_plain`` uses NumPy."""
    rows, codes = space.distance.embed.whole(space.data), partition.codes
    wanted = (_roughly_wanted if is_plain else _wanted)(space, partition, rows)
    sums_between = plain.sums_between if is_plain else product_sums.sums_between
    work = [stripe for rectangle in _rectangles(partition, wanted) for stripe in _stripes(rectangle)]
    work.sort(key=lambda stripe: -len(stripe.queries) * len(stripe.targets))  # Threads then end together.

    def measure(stripe: _Rectangle) -> tuple[Array, Array]:
        is_triangle = stripe.queries[0] == stripe.targets[0]
        return sums_between(rows, stripe.queries, rows, stripe.targets, is_triangle=is_triangle)

    sums, results = np.zeros(wanted.shape), blocks.run(measure, work, "Silhouette")
    for (queries, targets, n_back), (forward, backward) in zip(work, results, strict=True):
        sums[queries, codes[targets[0]]] += forward
        sums[targets[:n_back], codes[queries[0]]] += backward[:n_back]
    sums[~wanted] = np.inf
    return Widths(*(part[partition.order] for part in Widths.of_all_sums(sums, codes, partition.sizes)))


def _roughly_wanted(space: Space, partition: Partition, rows: Array) -> Array:
    """Return a mask of each row's own and candidate clusters, from centroids and spreads alone, in NumPy."""
    centroids = centroids_of(space, partition)
    squares, is_own = (
        centroids.squared_distances(rows),
        partition.codes[:, None] == np.arange(partition.n_clusters),
    )
    bounds = np.where(is_own, np.inf, squares + centroids.spreads).min(axis=1, keepdims=True) * MARGIN
    return (is_own | (squares <= bounds)) & (partition.codes >= 0)[:, None]


def _wanted(space: Space, partition: Partition, rows: Array) -> Array:
    """Return a mask of each row's own cluster, and of every other cluster that could be its nearest."""
    codes, sizes = partition.codes, partition.sizes
    if len(sizes) == 2:
        return Candidates(space.distance, sizes)(rows, codes)
    candidates = Candidates.bounded(space, partition)
    centroids, shapes = candidates.centroids, candidates.shapes
    assert centroids is not None and shapes is not None
    bound_top_variances(shapes, rows, partition, centroids)

    def bracket(block: Block) -> tuple[Array, Array, Array]:
        squares = centroids.squared_distances(rows[block.start : block.start + len(block.codes)])
        uppers = np.where(block.codes[:, None] == np.arange(len(sizes)), np.inf, squares + centroids.spreads)
        bounds, wanted = uppers.min(axis=1) * MARGIN, candidates(block.raw, block.codes, squares)
        return wanted, wanted & (uppers > bounds[:, None]) & (uppers < np.inf), bounds

    parts = space.source.map(bracket, codes=codes)
    wanted, doubtful, bounds = map(np.concatenate, zip(*parts, strict=True))

    def rule_out(cluster: int) -> None:
        low_rank = LowRankBound(rows, centroids, cluster, partition.members(cluster))
        asked = np.flatnonzero(doubtful[:, cluster])
        n_parts = -(-len(asked) // _STRIPE)
        for part in (asked[first::n_parts] for first in range(n_parts)):
            blocks.checkpoint()
            is_out = low_rank.squared_bounds(part) > bounds[part]
            wanted[part[is_out], cluster] = False
            if is_out.mean() * sizes[cluster] * _SPARED < _BOUNDING:  # The other parts would pay no better.
                return

    width, n_doubtful = rows.shape[1], doubtful.sum(axis=0)
    pays = n_doubtful * (sizes * _SPARED - _BOUNDING) > width * (sizes + 2 * width) / 4
    with blas.one_thread():
        blocks.each(rule_out, np.flatnonzero(pays & centroids.are_fine).tolist(), "Silhouette: ruling out")
    return wanted


def _rectangles(partition: Partition, wanted: Array) -> Iterator[_Rectangle]:
    """Yield blocks of the distance matrix that cover, once each, the (row, cluster) sums in ``wanted``."""
    sizes, members = partition.sizes, [partition.members(each) for each in range(partition.n_clusters)]
    counts, left = np.array([wanted[rows].sum(axis=0) for rows in members]), wanted.copy()
    for a, b in np.argwhere(np.triu(counts * counts.T > _COPYING * (sizes + sizes[:, None]), 1)).tolist():
        asks_b, asks_a = wanted[members[a], b], wanted[members[b], a]
        yield _Rectangle(members[a][asks_b], np.r_[members[b][asks_a], members[b][~asks_a]], counts[b, a])
        if not asks_b.all():
            yield _Rectangle(members[b][asks_a], members[a][~asks_b])
        left[members[a], b] = left[members[b], a] = False
    for cluster, rows in enumerate(members):
        yield _Rectangle(rows, rows, len(rows))
        left[rows, cluster] = False
        yield _Rectangle(np.flatnonzero(left[:, cluster]), rows)


def _stripes(whole: _Rectangle) -> Iterator[_Rectangle]:
    queries, targets, n_back = whole
    step = _STRIPE if queries is targets else -(-len(queries) // max(-(-len(queries) // _STRIPE), 1))
    for low, high in blocks.spans(len(queries), max(step, 1)):
        skip = low if queries is targets else 0
        yield _Rectangle(queries[low:high], targets[skip:], n_back - skip)
