"""Test small clusters by measuring probes, which are some of their rows, against all rows of the data.

A sample breaks small groups up, and a few rows make no valley. But seen from one of its rows, a real small
group (an *island*) ends well before any other row begins. Few slices of one mass do that by chance.
"""

import math
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..compute.jit import frozen, kernel
from ..data.containers.sources import Block
from ..data.labels.codes import Partition
from ..geometry.distances.base import Distance, Packed
from ..geometry.space import Space
from ..sampling import Stream, generator
from .multimodality import Multimodality

_SMALL = 50  # With fewer rows in the multimodality test, a cluster's valleys can go unseen.
_FEWEST_CLUSTERS = 4  # Fewer clusters can all stand apart by chance.
_PROBES = (48, 512)  # These counts of probes estimate a share to within about 0.07 and 0.02.
_USUAL_WORK, _MOST_WORK = 9.6e9, 6.4e11  # These count operations. Above the second, the test is skipped.
# Among random points on a line, where gaps come most easily, the next point is r times as far as the m-th
# with probability r ** -m. A probe stands apart if that probability is under 1 / _ODDS.
_ODDS = 4
_MAJORITY = 0.55  # This share of the probes, plus a margin, must stand apart. Slices reach about a third.
_WIDE = 0.9  # a quantile. On a duplicated table, k-means puts over a tenth of the rows with different rows.
_TOUCHING = 0.5  # A probe touches a cluster that lies within this share of its own cluster's extent.


class Islands(NamedTuple):
    """The small clusters of a labeling, if as a whole they stand apart from all other rows."""

    clusters: Array  # whether each cluster is one of them
    touching: Array = np.zeros((0, 2), int)  # the exceptions: pairs of clusters that a probe found to touch
    touching_share: float = 0.0  # the share of the probes that touch another cluster

    def apart(self, codes: Array) -> Array:
        """Return, for each pair of the clusters with these sorted codes, whether it is known to be apart."""
        apart = self.clusters[codes][:, None] | self.clusters[codes]
        first, second = np.searchsorted(codes, self.touching[np.isin(self.touching, codes).all(axis=1)]).T
        apart[first, second] = apart[second, first] = False
        return apart


def find_islands(
    space: Space, clusters: Partition, rows: Array, multimodality: Multimodality, seed: int
) -> Islands:
    """Test whether the small clusters stand apart. ``rows`` are those of ``multimodality``, in ``space``."""
    codes, none = clusters.codes_at(rows), Islands(np.zeros(clusters.n_clusters, bool))
    is_small = np.bincount(codes + 1, minlength=clusters.n_clusters + 1)[1:] < _SMALL
    is_group, work = is_small & (clusters.sizes > 1), space.n_rows * space.distance.search_work
    places = np.flatnonzero(np.r_[is_group, False][codes])
    if is_group.sum() < _FEWEST_CLUSTERS or work * min(_PROBES) > _MOST_WORK or not len(places):
        return none
    # Noise and singletons count as failures, or any method could pick out the rows that bunch by chance.
    grouped = clusters.sizes[is_group].sum() / (clusters.sizes[is_small].sum() + clusters.n_left_out)
    count = int(np.clip(_USUAL_WORK / work, *_PROBES))
    needed = _MAJORITY + (1 - _MAJORITY) * math.sqrt(_FEWEST_CLUSTERS / min(is_group.sum(), count)) - 1e-9
    if grouped < needed:
        return none
    # The sample holds a repeated row only once, so each cluster is drawn in proportion to its full size.
    weights = clusters.sizes[codes[places]] / np.bincount(codes[places])[codes[places]]
    drawn = generator(seed, Stream.SMALL_CLUSTER_PROBES).choice(places, count, p=weights / weights.sum())
    places, draws = np.unique(drawn, return_counts=True)
    own = codes[places]
    extent, nearest, other, copies = _probe(space, clusters, rows[places], own)
    # A cluster of copies of one row has no extent, so it is given that of the wider clusters.
    assumed = np.where(extent > 0, extent, np.quantile(np.repeat(extent, draws), _WIDE))
    apart = nearest > assumed * _ODDS ** (1 / np.maximum(clusters.sizes[own] / np.maximum(copies, 1) - 1, 1))
    if multimodality.has_discrete_levels:  # The clusters must stay apart once the levels are dequantized.
        sampled = Partition.of_codes(codes, clusters.n_clusters)
        apart &= np.less(*_probe(Space.euclidean(multimodality.points), sampled, places, own)[:2])
    if grouped * np.average(apart, weights=draws) < needed:
        return none
    touch = (nearest <= _TOUCHING * extent) & (other >= 0)
    return Islands(is_small, np.column_stack([own, other])[touch], float(np.average(touch, weights=draws)))


def _probe(space: Space, clusters: Partition, probes: Array, own: Array) -> tuple[Array, Array, Array, Array]:
    """Measure the sorted rows ``probes``, whose codes are ``own``, against all rows in one pass.

    Return each probe's distance to the farthest row of its cluster, its distance to the nearest row outside
    that cluster, the code of that row, and the number of copies of the probe in its cluster.
    """
    task = space.distance, space.distance.pack(space.source.take(probes), probes), own
    by_block = space.source.map(_probe_block, *task, codes=clusters.codes, doing="Looking for gaps")
    farthest, nearest, others, copies = np.stack(list(by_block), axis=1)
    other, lengths = others[nearest.argmin(axis=0), np.arange(len(probes))], space.distance.lengths
    return lengths(farthest.max(axis=0)), lengths(nearest.min(axis=0)), other.astype(int), copies.sum(axis=0)


def _probe_block(block: Block, distance: Distance, queries: Packed, own: Array) -> Array:
    """Return the four results of ``_probe`` for one block of rows, with reduced distances."""
    seen = np.repeat([[0.0], [np.inf], [-1.0], [0.0]], len(queries), axis=1)
    own, codes = frozen(own, np.int32), frozen(block.codes, np.int32)
    for low, tile in distance.tiles(queries, distance.pack(block.raw, block.ids)):
        _probe_tile(frozen(tile), own, codes[low : low + tile.shape[1]], seen)
    return seen


@kernel
def _probe_tile(tile: Array, own: Array, codes: Array, seen: Array) -> None:
    for i in range(len(tile)):
        nearest = seen[1, i]
        for j in range(tile.shape[1]):
            if codes[j] == own[i]:
                seen[0, i] = max(seen[0, i], tile[i, j])
                seen[3, i] += tile[i, j] <= 0
            elif tile[i, j] < nearest:
                nearest, seen[2, i] = tile[i, j], codes[j]
        seen[1, i] = nearest
