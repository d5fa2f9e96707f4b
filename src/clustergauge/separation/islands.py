"""Clusters that are too small for a survey to judge, each measured against every row of the data.

A random sample breaks small groups up, and a few rows make no valley. But seen from one of its rows, a real
small group ends well before any other row begins. One slice of a mass may do that by chance; most cannot.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..compute.jit import frozen, kernel
from ..data.containers.sources import Block
from ..data.labels.codes import Partition
from ..geometry.distances.base import Distance, Packed
from ..geometry.space import Space
from ..sampling import Stream, generator
from .multimodality import Multimodality

_SMALL = 50  # distinct rows in the survey; with fewer, a cluster's valleys can go unseen
_FEWEST_CLUSTERS = 4  # fewer can all stand apart by chance
_PROBES = (48, 512)  # rows; they give a share to within about 0.07 and 0.02
_USUAL_WORK, _MOST_WORK = 9.6e9, 6.4e11  # operations; past the second, the verdict does without
# Among rows strewn on a line, where gaps come most easily, the next row is r times as far as the m-th with
# a chance of r ** -m. A row is on an island if that chance is under one in so many.
_ODDS = 4
_MAJORITY = 0.55  # of the probes, to which a margin for chance is added; slices reach about a third
_WIDER = 0.9  # a quantile; k-means on a copied table leaves over a tenth in clusters of unlike rows
_TOUCHING = 0.5  # of the way to the farthest row of its own cluster: another's row is then among its own


@dataclass(frozen=True)
class Islands:
    """Small clusters that, taken together, stand apart from all other rows."""

    clusters: Array  # whether each cluster is one of them
    touching: Array  # pairs of clusters that were seen to be exceptions
    touching_share: float  # of the rows in small clusters

    @classmethod
    def none(cls, n_clusters: int) -> "Islands":
        return cls(np.zeros(n_clusters, bool), np.zeros((0, 2), int), 0.0)

    def parted(self, among: Array) -> Array:
        """For each pair of these clusters, which are in rising order, whether it is known to be apart."""
        parted = self.clusters[among][:, None] | self.clusters[among]
        first, second = np.searchsorted(among, self.touching[np.isin(self.touching, among).all(axis=1)]).T
        parted[first, second] = parted[second, first] = False
        return parted


@dataclass(frozen=True)
class _Surroundings:
    """What lies around each probed row."""

    farthest: Array  # the distance to the farthest row of its own cluster
    nearest: Array  # and to the nearest row of any other, or of the noise
    rival: Array  # the code of that row
    mates: Array  # the other rows of its cluster, counting as one as many as the probe has copies

    def are_apart(self, draws: Array) -> Array:
        # Copies of one row have no extent, so they are given that of the wider clusters, if any have one.
        extent = np.where(
            self.farthest > 0, self.farthest, np.quantile(np.repeat(self.farthest, draws), _WIDER)
        )
        return self.nearest > extent * _ODDS ** (1 / np.maximum(self.mates, 1))


def find_islands(
    space: Space, clusters: Partition, rows: Array, multimodality: Multimodality, seed: int
) -> Islands:
    """``rows`` are the numbers in ``space`` of the survey's rows."""
    codes, none = clusters.codes_at(rows), Islands.none(clusters.n_clusters)
    is_small = np.bincount(codes + 1, minlength=clusters.n_clusters + 1)[1:] < _SMALL
    is_group = is_small & (clusters.sizes > 1)
    places, count = np.flatnonzero(np.r_[is_group, False][codes]), _probe_count(space)
    if is_group.sum() < _FEWEST_CLUSTERS or not count or not len(places):
        return none
    # Noise and lone rows count against the rest, or any method could pick out the rows that bunch by chance.
    grouped = clusters.sizes[is_group].sum() / (clusters.sizes[is_small].sum() + clusters.n_left_out)
    needed = _MAJORITY + (1 - _MAJORITY) * math.sqrt(_FEWEST_CLUSTERS / min(is_group.sum(), count)) - 1e-9
    if grouped < needed:
        return none
    # The survey holds a repeated row once, so each of its rows stands for a share of its cluster.
    weights = clusters.sizes[codes[places]] / np.bincount(codes[places])[codes[places]]
    drawn = generator(seed, Stream.SMALL_CLUSTER_PROBES).choice(places, count, p=weights / weights.sum())
    places, draws = np.unique(drawn, return_counts=True)
    around = _surroundings(space, clusters, rows[places], codes[places])
    apart = around.are_apart(draws)
    if multimodality.has_discrete_levels:  # a step between two counts or ratings is no gap
        in_survey = Partition.of_codes(codes, clusters.n_clusters)
        spread = _surroundings(Space.euclidean(multimodality.points), in_survey, places, codes[places])
        apart &= spread.nearest > spread.farthest
    if grouped * np.average(apart, weights=draws) < needed:
        return none
    touch = (around.nearest <= _TOUCHING * around.farthest) & (around.rival >= 0)
    pairs = np.column_stack([codes[places], around.rival])[touch]
    return Islands(is_small, pairs, float(np.average(touch, weights=draws)))


def _probe_count(space: Space) -> int:
    work = space.n_rows * space.distance.search_work
    return 0 if work * min(_PROBES) > _MOST_WORK else int(np.clip(_USUAL_WORK / work, *_PROBES))


def _surroundings(space: Space, clusters: Partition, probes: Array, own: Array) -> _Surroundings:
    """One pass over all rows. ``probes`` are in rising order, and ``own`` are their codes."""
    queries = space.distance.pack(space.source.take(probes), probes)
    farthest, nearest, rival, copies = _nothing_seen(len(probes))
    for seen in space.source.map(
        _look, space.distance, queries, own, codes=clusters.codes, doing="Looking for gaps"
    ):
        rival = np.where(seen[1] < nearest, seen[2], rival)
        farthest, nearest, copies = (
            np.maximum(farthest, seen[0]),
            np.minimum(nearest, seen[1]),
            copies + seen[3],
        )
    lengths = space.distance.lengths
    return _Surroundings(
        lengths(farthest),
        lengths(nearest),
        rival.astype(int),
        clusters.sizes[own] / np.maximum(copies, 1) - 1,
    )


def _nothing_seen(n_probes: int) -> Array:
    """For each probe: its farthest mate's key, its nearest rival's key and code, and its count of copies."""
    return np.repeat([[0.0], [np.inf], [-1.0], [0.0]], n_probes, axis=1)


def _look(block: Block, distance: Distance, queries: Packed, own: Array) -> Array:
    seen, own, codes = _nothing_seen(len(queries)), frozen(own, np.int32), frozen(block.codes, np.int32)
    for low, tile in distance.tiles(queries, distance.pack(block.raw, block.ids)):
        _take_in(frozen(tile), own, codes[low : low + tile.shape[1]], seen)
    return seen


@kernel
def _take_in(tile: Array, own: Array, codes: Array, seen: Array) -> None:
    for i in range(len(tile)):
        nearest = seen[1, i]
        for j in range(tile.shape[1]):
            if codes[j] == own[i]:
                seen[0, i] = max(seen[0, i], tile[i, j])
                seen[3, i] += tile[i, j] <= 0
            elif tile[i, j] < nearest:
                nearest, seen[2, i] = tile[i, j], codes[j]
        seen[1, i] = nearest
