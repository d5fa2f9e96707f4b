"""The silhouette to a chosen tolerance, in time linear in the rows.

Every row gets a cheap proxy. Rows drawn from each cluster get their exact silhouette against all
rows, and the mean of exact minus proxy corrects the proxy's mean. Drawing goes on until the
interval is narrow enough.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...data.labels.codes import Partition
from ...geometry.space import Space
from ...pairwise.group_means.by_pairs import sums_to_block, widths_of_wanted
from ...pairwise.group_means.widths import Widths
from ...sampling import Stream
from .draws import Drawn, draw
from .exact import block_totals, exact_cost
from .proxies import Proxy

_FIRST_DRAW, _LEAST_PER_CLUSTER = 600, 8
_UNSEEN_ERROR = 0.05  # the least size assumed for errors too rare to have been drawn
_WANTED_AT_ONCE = 2**21


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float]
    cluster_means: Array
    proxy: Proxy
    widths: Widths | None  # the proxy of every row, if asked for


def estimate(
    space: Space, partition: Partition, tol: float, confidence: float, seed: int, *, keep_rows: bool = False
) -> Estimate | None:
    """None if the exact value turns out to be cheaper."""
    sizes, k, source = partition.sizes, partition.n_clusters, space.source
    masses, weights = partition.masses, partition.weights
    shares, has_pairs = masses / masses.sum(), (sizes > 1) | (masses > partition.repeats)
    affordable = exact_cost(space, partition) / (partition.n_members * space.distance.pair_cost)
    targets = np.maximum(shares * _FIRST_DRAW, _LEAST_PER_CLUSTER)
    if 3 * np.minimum(targets, sizes)[sizes > 1].sum() > affordable:
        return None

    proxy, widths = Proxy.of(space, partition, seed), None
    rates, moments, largest = np.zeros(k), np.zeros((3, k)), _UNSEEN_ERROR
    while True:
        wider = np.where(has_pairs, np.clip(targets / sizes, rates, 1.0), 0.0)  # a row alone scores 0 exactly
        if wider @ sizes > affordable:
            return None
        drawn, rates = draw(source, partition, seed, Stream.SILHOUETTE_ROWS, wider, rates), wider
        errors = _errors(space, partition, proxy, drawn)
        if weights is not None:  # their plain mean then estimates the weighted one
            errors *= weights[drawn.ids] * (sizes / masses)[drawn.codes]
        moments += [np.bincount(drawn.codes, errors**power, k) for power in range(3)]
        largest = max(largest, float(np.abs(errors[rates[drawn.codes] < 1]).max(initial=0)))
        margin, targets = _margin_and_next_draw(moments, sizes, shares, largest, tol, confidence)
        if margin <= tol:
            break
        targets = np.maximum(targets, 1.25 * rates * sizes)

    if keep_rows or weights is not None:
        widths = Widths.joined(source.map(proxy, codes=partition.codes, doing="Silhouette"))
        totals = widths.totals(partition.codes, k, weights)
    else:
        totals = sum(
            source.map(block_totals, proxy, k, codes=partition.codes, doing="Silhouette"), np.zeros(k)
        )
    means = np.clip(totals / masses + moments[1] / np.maximum(moments[0], 1), -1, 1)
    value = math.fsum(means * shares)
    return Estimate(value, (max(value - margin, -1.0), min(value + margin, 1.0)), means, proxy, widths)


def _errors(space: Space, partition: Partition, proxy: Proxy, drawn: Drawn) -> Array:
    """Exact minus proxy for the drawn rows. Each batch of them costs one pass over the data."""
    errors, distance = np.empty(len(drawn.ids)), space.distance
    batch = int(np.clip(min(_WANTED_AT_ONCE // partition.n_clusters, 2e4 / distance.pair_cost), 256, 8192))
    for low, high in blocks.spans(len(errors), batch):
        ids, codes, raw = (part[low:high] for part in drawn)
        wanted = proxy.candidates(raw, codes)
        arguments = distance.pack(raw, ids), wanted, distance, partition.weights
        parts = space.source.map(
            sums_to_block, *arguments, codes=partition.codes, doing="Silhouette: drawn rows"
        )
        exact = widths_of_wanted(
            sum(parts, np.zeros(1)), wanted, codes, partition.masses, partition.self_weights(ids)
        )
        errors[low:high] = exact.silhouettes() - proxy.widths(raw, ids, codes).silhouettes()
    return errors


def _margin_and_next_draw(
    moments: Array, sizes: Array, shares: Array, largest: float, tol: float, confidence: float
) -> tuple[float, Array]:
    """The interval's half-width now, and how many rows of each cluster should bring it under ``tol``.

    The half-width is the usual one for a stratified mean plus a guard. N draws can miss a kind of row
    as common as ln(1/α) / N, so the guard allows that share of rows an error as large as any seen.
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

    # Solve z·σ/√N + guard/N = 0.9·tol for N. Half goes by size, and half where the errors vary most.
    weights = shares * np.sqrt(variances)
    spread, goal = z * weights.sum(), 0.9 * tol
    needed = ((spread + math.sqrt(spread**2 + 4 * goal * guard)) / (2 * goal)) ** 2
    return margin, needed * (shares + (weights / weights.sum() if weights.any() else shares)) / 2
