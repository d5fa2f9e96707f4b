"""The silhouette to a chosen tolerance, in time linear in the rows.

Every row gets a cheap approximate silhouette, its proxy. Rows drawn from each cluster also get their exact
silhouette against all rows, and the mean of exact minus proxy corrects the proxy's mean. Drawing goes on
until the interval is narrow enough. The interval allows for a kind of row too rare to have been drawn.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..._base.types import Array, Matrix
from ...compute import blocks
from ...compute.jit import frozen
from ...data.containers.arrays import stack
from ...data.containers.sources import Block
from ...data.labels.codes import Partition
from ...geometry.distances.base import Packed
from ...geometry.space import Space
from ...pairwise.backends import reductions_of
from ...pairwise.group_means.by_pairs import Candidates, sums_by_cluster, sums_to_block, widths_of_wanted
from ...pairwise.group_means.shapes import approximate_means, mark_candidates
from ...pairwise.group_means.widths import Widths
from ...sampling import Stream, stratified
from .exact import exact_cost, totals_by

_FIRST_DRAW, _LEAST_PER_CLUSTER = 600, 8  # rows
_MANY_CLUSTERS, _FEWEST = 256, 2  # With more clusters, each needs only enough rows for a variance.
_UNSEEN_ERROR = 0.05  # the least size assumed for errors too rare to have been drawn
_SUMS_AT_ONCE = 2**21  # drawn rows × clusters
_LANDMARKS_PER_CLUSTER, _LANDMARKS_IN_ALL = 128, 4096


class _Drawn(NamedTuple):
    ids: Array
    codes: Array
    raw: Matrix


def _draw(
    space: Space, partition: Partition, seed: int, stream: Stream, shares: Array, drawn: Array | None = None
) -> _Drawn:
    """Fetch a stratified sample, which is the same whether the data is in memory, in a file or on Dask."""
    arguments = seed, stream, shares, drawn
    parts = space.source.map(_from_block, *arguments, codes=partition.codes, doing="Drawing rows")
    ids, codes, raw = zip(*parts, strict=True)
    return _Drawn(np.concatenate(ids), np.concatenate(codes), stack(raw))


def _from_block(block: Block, seed: int, stream: Stream, shares: Array, drawn: Array | None) -> _Drawn:
    rows = stratified(seed, stream, block.codes, shares, drawn=drawn, first_row=block.start)
    return _Drawn(block.start + rows, block.codes[rows], block.raw[rows])


@dataclass(frozen=True)
class Proxy:
    """A cheap approximate silhouette, from the clusters' moments or else from a few landmark rows of each."""

    candidates: Candidates
    landmarks: Packed | None = None
    starts: Array | None = None

    @classmethod
    def of(cls, space: Space, partition: Partition, seed: int) -> "Proxy":
        candidates = reductions_of(space).nearest_group_candidates(partition)
        if candidates.shapes is not None:
            return cls(candidates)
        each = np.clip(_LANDMARKS_IN_ALL // partition.n_clusters, 4, _LANDMARKS_PER_CLUSTER)
        rates = np.minimum(each / partition.sizes, 1.0)
        while True:
            drawn = _draw(space, partition, seed, Stream.SILHOUETTE_LANDMARKS, rates)
            groups = Partition.of_codes(drawn.codes, partition.n_clusters)
            if groups.sizes.all():
                packed = space.distance.pack(drawn.raw[groups.order], drawn.ids[groups.order])
                weights = partition.weights_of(packed.ids)
                return cls(candidates, replace(packed, weights=weights), groups.starts)
            rates = np.where(groups.sizes > 0, rates, 4 * rates)

    def __call__(self, block: Block) -> Widths:
        step = max(16, min(2**12, 2**17 // len(self.candidates.sizes)))
        return Widths.joined(self.widths(part.raw, part.ids, part.codes) for part in block.split(step))

    def widths(self, raw: Array, ids: Array, codes: Array) -> Widths:
        distance, sizes = self.candidates.distance, self.candidates.sizes
        centroids, shapes = self.candidates.centroids, self.candidates.shapes
        wanted = np.ones((len(codes), len(sizes)), bool)
        if centroids is not None and shapes is not None:
            rows, means = frozen(distance.embed(raw)), np.zeros(wanted.shape)
            rdists = centroids.squared_distances(rows)
            mark_candidates(shapes, rdists, frozen(codes, np.int32), wanted)
            approximate_means(shapes, rows, centroids.means, rdists, wanted, means)
        else:
            assert self.landmarks is not None and self.starts is not None
            means = distance.group_sums(distance.pack(raw, ids), self.landmarks, self.starts, wanted)
            weights = self.landmarks.weights
            means /= np.diff(self.starts) if weights is None else np.add.reduceat(weights, self.starts[:-1])
        return Widths.of_sums(means * sizes, wanted, codes, sizes)


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float]
    cluster_means: Array
    proxy: Proxy
    widths: Widths | None  # the proxy of every row, if asked for


def estimate(
    space: Space, partition: Partition, tol: float, confidence: float, seed: int, *, keep_rows: bool = False
) -> Estimate | None:
    """Estimate the mean silhouette to within ``tol``, or return None if the exact value is cheaper."""
    sizes, k, masses, weights = partition.sizes, partition.n_clusters, partition.masses, partition.weights
    shares, has_pairs = masses / masses.sum(), (sizes > 1) | (masses > partition.repeats)
    affordable = exact_cost(space, partition) / (partition.n_members * space.distance.pair_cost)
    targets = np.maximum(shares * _FIRST_DRAW, _LEAST_PER_CLUSTER if k <= _MANY_CLUSTERS else _FEWEST)
    if 3 * np.minimum(targets, sizes)[sizes > 1].sum() > affordable:
        return None

    proxy, widths = Proxy.of(space, partition, seed), None
    if k > _MANY_CLUSTERS:
        targets = _with_enough_of_each(space, partition, seed, targets)
    rates, moments, largest = np.zeros(k), np.zeros((3, k)), _UNSEEN_ERROR
    while True:
        wider = np.where(
            has_pairs, np.clip(targets / sizes, rates, 1.0), 0.0
        )  # A singleton scores exactly 0.
        if wider @ sizes > affordable:
            return None
        drawn, rates = _draw(space, partition, seed, Stream.SILHOUETTE_ROWS, wider, rates), wider
        errors = _errors(space, partition, proxy, drawn)
        if weights is not None:  # The plain mean of the scaled errors estimates their weighted mean.
            errors *= weights[drawn.ids] * (sizes / masses)[drawn.codes]
        moments += [np.bincount(drawn.codes, errors**power, k) for power in range(3)]
        largest = max(largest, float(np.abs(errors[rates[drawn.codes] < 1]).max(initial=0)))
        margin, targets = _margin_and_next_draw(moments, sizes, shares, largest, tol, confidence)
        if margin <= tol:
            break
        targets = np.maximum(targets, 1.25 * rates * sizes)

    if keep_rows or weights is not None:
        widths = Widths.joined(space.source.map(proxy, codes=partition.codes, doing="Silhouette"))
        totals = widths.totals(partition.codes, k, weights)
    else:
        totals = totals_by(proxy, space, partition)
    means = np.clip(totals / masses + moments[1] / np.maximum(moments[0], 1), -1, 1)
    value = math.fsum(means * shares)
    return Estimate(value, (max(value - margin, -1.0), min(value + margin, 1.0)), means, proxy, widths)


def _with_enough_of_each(space: Space, partition: Partition, seed: int, targets: Array) -> Array:
    """Return targets that draw enough rows of each cluster for a variance. Only the unlucky ones rise."""
    counts, rates = np.zeros(len(targets)), np.zeros(len(targets))
    while (is_short := counts < np.minimum(partition.sizes, _FEWEST)).any():
        targets = np.where(is_short & (rates > 0), 2 * targets, targets)
        wider = np.minimum(targets / partition.sizes, 1.0)
        drawn, rates = _draw(space, partition, seed, Stream.SILHOUETTE_ROWS, wider, rates), wider
        counts += np.bincount(drawn.codes, minlength=len(counts))
    return targets


def _errors(space: Space, partition: Partition, proxy: Proxy, drawn: _Drawn) -> Array:
    """Return exact minus proxy silhouette for the drawn rows. Each batch costs one pass over the data."""
    errors, distance, source = np.empty(len(drawn.ids)), space.distance, space.source
    batch = int(np.clip(min(_SUMS_AT_ONCE // partition.n_clusters, 2e4 / distance.pair_cost), 256, 8192))
    for low, high in blocks.spans(len(errors), batch):
        ids, codes, raw = (part[low:high] for part in drawn)
        wanted = proxy.candidates(raw, codes)
        queries, doing = distance.pack(raw, ids), "Silhouette: drawn rows"
        if space.in_memory and partition.n_clusters > _MANY_CLUSTERS:
            sums = sums_by_cluster(space, partition, queries, wanted, doing)
        else:
            arguments = queries, wanted, distance, partition.weights
            sums = sum(source.map(sums_to_block, *arguments, codes=partition.codes, doing=doing), np.zeros(1))
        exact = widths_of_wanted(sums, wanted, codes, partition.masses, partition.self_weights(ids))
        errors[low:high] = exact.silhouettes() - proxy.widths(raw, ids, codes).silhouettes()
    return errors


def _margin_and_next_draw(
    moments: Array, sizes: Array, shares: Array, largest: float, tol: float, confidence: float
) -> tuple[float, Array]:
    """Return the interval's half-width, and how many rows of each cluster should bring it under ``tol``.

    The half-width is the usual one for a stratified mean, plus a term for rare rows. At confidence 1 − α, N
    draws can miss rows that make up ln(1/α) / N of the data, so those are assumed to err by ``largest``.
    """
    counts, sums, squares = moments
    unfinished = (counts < sizes) & (sizes > 1)
    variances = np.maximum(squares - sums**2 / np.maximum(counts, 1), 0) / np.maximum(counts - 1, 1)
    if not unfinished.any():
        return 0.0, counts
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    guard = math.log(1 / (1 - confidence)) * largest
    error = math.sqrt((shares**2 * variances * (1 - counts / sizes) / np.maximum(counts, 1)).sum())
    margin = z * error + guard * float(shares[unfinished].sum() / max(counts[unfinished].sum(), 1))
    if (counts[unfinished] < 2).any():
        margin = math.inf

    # Solve z·σ/√N + guard/N = 0.9·tol for N. Half of N is allocated by size, and half by Neyman's rule.
    weights = shares * np.sqrt(variances)
    spread, goal = z * weights.sum(), 0.9 * tol
    needed = ((spread + math.sqrt(spread**2 + 4 * goal * guard)) / (2 * goal)) ** 2
    return margin, needed * (shares + (weights / weights.sum() if weights.any() else shares)) / 2
