"""Whether later rows differ from the first, by more than chance makes and by enough to matter.

The first rows are a sample too, so every test compares two samples.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._base.types import Array
from ...compute import blas
from ...geometry.space import Space

FEWEST_ROWS = 20  # in a batch; the tests' approximations fail on fewer
# The chance of a false alarm that each kind of test may take. They overlap, and only a large change counts.
# Shares get most, as most changes show there too. Large clusters get more of each than small ones.
_CHANCE_OF_SHARES, _CHANCE_OF_MIX, _CHANCE_OF_NOVELTY = 0.028, 0.002, 0.004
_CHANCE_OF_SHIFT, _CHANCE_OF_SPREAD = 0.003, 0.002
_LEAST_FOR_SMALL = (
    0.4  # of that chance. Small batches come more often, so one gets it in proportion to its rows.
)
_FOR_FALLS = (
    0.8  # of it. Rows that come also show as new groups and moves, and rows that go show nowhere else.
)
_CONTINUITY = 0.25  # of a row. With none, small counts raise too many alarms, and with Yates' half, too few.
_ODDS = 1.5  # a share matters once its odds grow by half or fall by a third, as from 10% to 14% or 50% to 40%
_POINTS = 0.01  # and it moves by so much of all rows, or by half of an average cluster if that is less
_HOSTING = 0.05  # of a cluster's later rows, in new groups
_FEWEST_IN_MIX = 10  # rows of a cluster, on both sides together; smaller ones are pooled
_UNSTABLE = 0.1  # the population stability index that analysts take for a moderate change
_MORE_NOVEL, _FEWEST_NOVEL = 0.02, 4  # more of all rows than at first, and a count of rows
_USUAL_COUNTS = 0.95  # of the distinct rows; no row counts more often than so many of them come
SHIFT = 0.5  # standard deviations, which is Cohen's medium effect
_SPREAD = 1.25  # times as wide, or as narrow
FEWEST_IN_SHAPE, MOST_IN_SHAPE = 10, 250  # rows on each side; the most show a shift of 0.5 in a few columns


class Shares(NamedTuple):
    changed: Array  # of each cluster, and last of the noise
    is_remixed: bool
    has_more_novel: bool
    novel_rose: bool  # beyond chance, but perhaps by little


def worth_of_copies(counts: Array, is_stray: Array, are_by_chance: bool) -> Array:
    """How many independent rows each distinct one is worth, from how often it comes.

    Repeating every row adds nothing, and nor does repeating a few, unless they are far from all the others.
    """
    if are_by_chance:
        return counts / np.gcd.reduce(counts)
    if is_stray.all():
        return counts.astype(np.float64)
    usual = np.minimum(counts, np.quantile(counts[~is_stray], _USUAL_COUNTS, method="lower")).astype(
        np.float64
    )
    # So that they add up to the effective sample size (Kish, 1965)
    return np.where(is_stray, counts, usual) * usual.sum() / (usual @ usual)


def tally_of(outcomes: Array, confidence: Array, n_clusters: int, worth: Array | float = 1.0) -> Array:
    """For each cluster, the noise and the novel rows: their count, and the sums of their weights and squares.

    A row that the vote barely placed is often another cluster's, and would hide a change in this one. So in
    the test a cluster's row weighs the square of its confidence.
    """
    weights = np.where(outcomes < n_clusters, confidence.astype(np.float64) ** 2, 1)
    return np.array(
        [np.bincount(outcomes, worth * weights**power, n_clusters + 2) for power in range(3)], float
    )


def compare_shares(first: Array, later: Array) -> Shares:
    """Both are tallies."""
    then, now = first[0], later[0]
    n_then, n_now = then.sum(), now.sum()
    if n_now < FEWEST_ROWS:
        return Shares(np.zeros(len(then) - 1, bool), False, False, False)
    # The reach was set to just hold a first row that could as well have been novel.
    first = first + (np.arange(len(then)) == len(then) - 1)
    # One month's rows are seldom independent, so a batch is trusted no further than the reference is.
    trusted = later * min(1.0, n_then / n_now)
    both, before, after = first + trusted, then / n_then, now / n_now
    unit = both[1] / np.where(both[2] > 0, both[2], 1)  # so that a sum of weights varies as a count does
    rises = signed_roots(first[1] * unit, n_then, trusted[1] * unit, trusted[0].sum())
    odds = after * (1 - before), before * (1 - after)
    least = min(_POINTS, 0.5 / (len(then) - 2))
    is_large = (np.maximum(*odds) >= _ODDS * np.minimum(*odds)) & (np.abs(after - before) >= least)
    parts = (both[0] / both[0].sum() + 1 / max(int(np.count_nonzero(both[0, :-1])), 1)) / 2
    parts *= np.clip(n_now / n_then, _LEAST_FOR_SMALL, 1)
    parts *= np.where(after < before, _FOR_FALLS, 1 - _FOR_FALLS)
    changed = is_large & (special.ndtr(-rises * np.sign(after - before)) < _CHANCE_OF_SHARES * parts)
    is_more = after[-1] - before[-1] >= _MORE_NOVEL and now[-1] >= _FEWEST_NOVEL
    rose = bool(special.ndtr(-rises[-1]) < _CHANCE_OF_NOVELTY)
    if is_more and rose:
        changed[:-1] = compare_the_rest(first, later, later).changed
    return Shares(changed[:-1], _are_remixed(then[:-1], trusted[0, :-1]), bool(is_more and rose), rose)


def without_growth(first: Array, later: Array, shares: Array) -> Array:
    """The later tally without the rows of new groups, which are these shares of each cluster and the noise.

    A group's edge is uncertain, so a cluster that holds part of one has changed only if it shrank even so.
    """
    kept, is_host = later * np.append(1 - shares, 1), np.append(shares > _HOSTING, False)
    is_other = ~is_host & (np.arange(len(is_host)) < len(shares))
    if first[0, is_other].any() and kept[0, is_other].any():
        expected = first[0] * kept[0, is_other].sum() / first[0, is_other].sum()
        kept = np.where(is_host, later * np.minimum(expected / np.maximum(later[0], 1e-300), 1), kept)
    return kept


def compare_the_rest(first: Array, later: Array, rest: Array) -> Shares:
    """Without the novel rows, as many of them lower every share. ``rest`` is what to test of ``later``.

    A cluster whose share of the rest rose, while its share of all rows fell, has neither grown nor shrunk.
    """
    then, now = (tally * (np.arange(tally.shape[1]) < tally.shape[1] - 1) for tally in (first, rest))
    overall, among_rest = (
        np.sign(after[0] * before[0].sum() - before[0] * after[0].sum())[:-1]
        for before, after in ((first, later), (then, now))
    )
    found = compare_shares(then, now)
    return found._replace(changed=found.changed & (overall == among_rest))


def stability_index(then: Array, now: Array) -> float:
    """The population stability index. Each count gets half a row, so that an empty one gives a number."""
    before, after = (counts[then + now > 0] + 0.5 for counts in (then, now))
    before, after = before / before.sum(), after / after.sum()
    return float(((after - before) * np.log(after / before)).sum())


def _are_remixed(then: Array, now: Array) -> bool:
    """By Pearson's test, which sees many small changes together."""
    is_small = then + now < _FEWEST_IN_MIX
    then, now = (np.append(each[~is_small], each[is_small].sum()) for each in (then, now))
    if not then.any() or not now.any() or stability_index(then, now) < _UNSTABLE:
        return False
    both, steps = then + now, now / now.sum() - then / then.sum()
    pearson = (steps[both > 0] ** 2 / both[both > 0]).sum() * then.sum() * now.sum()
    return bool(special.chdtrc(np.count_nonzero(both) - 1, pearson) < _CHANCE_OF_MIX)


def signed_roots(then: Array, n_then: float, now: Array, n_now: float) -> Array:
    """Of the likelihood ratio for each count against the rest: about normal, and positive for a rise."""
    pooled = np.minimum((then + now) / (n_then + n_now), 1)
    excess = now - n_now * pooled
    excess = np.sign(excess) * np.maximum(np.abs(excess) - _CONTINUITY, 0)
    evidence = sum(
        special.rel_entr((rows * share + sign * step).clip(0), rows * share)
        for rows, sign in ((n_then, -1), (n_now, 1))
        for share, step in ((pooled, excess), (1 - pooled, -excess))
    )
    return np.sign(excess) * np.sqrt(2 * np.maximum(evidence, 0))


class Shape(NamedTuple):
    """Of one cluster's later rows against its first."""

    shift: float  # of its centre, in standard deviations along the way that it went
    chance_of_shift: float
    spread: float  # the median distance from its centre, over that at first
    chance_of_spread: float

    def has_moved(self, part: float) -> bool:
        """``part`` is the cluster's share of the rows of all that are tested."""
        return self.shift >= SHIFT and self.chance_of_shift < _CHANCE_OF_SHIFT * part

    def has_spread(self, part: float) -> bool:
        return not 1 / _SPREAD < self.spread < _SPREAD and self.chance_of_spread < _CHANCE_OF_SPREAD * part


def compare_shapes(space: Space, n_then: int) -> Shape:
    """The first ``n_then`` rows against the rest, from distances alone, so under any metric."""
    squares, n_rows = squares_among(space), space.n_rows
    sides = slice(n_then), slice(n_then, n_rows)
    if not (unit := squares.mean()):
        return Shape(0.0, 1.0, 1.0, 1.0)
    squares /= unit
    within = [squares[side, side].sum() / (len(squares[side]) * (len(squares[side]) - 1)) for side in sides]
    apart = squares[sides].mean() - sum(within) / 2  # the squared shift, with no bias from the noise in means
    # Each row's squared distance from its own side's centre, as if that were found without it
    radii = [
        np.maximum(squares[side, side].sum(axis=1) / (len(squares[side]) - 1) - inside / 2, 0)
        for side, inside in zip(sides, within, strict=True)
    ]
    middles = [np.median(each) or each.mean() for each in radii]
    spread = math.sqrt(middles[1] / middles[0]) if middles[0] else math.inf if middles[1] else 1.0

    # Its place along the line between the centres, times their distance
    along = (squares[:, sides[0]].mean(axis=1) - squares[:, sides[1]].mean(axis=1)) / 2
    length = along[sides[1]].mean() - along[sides[0]].mean()
    variance = sum(along[side].var() * len(along[side]) for side in sides) / (n_rows - 2)
    shift = math.sqrt(max(apart, 0) * max(length, 0) / max(variance, 1e-6 * abs(length), 1e-300))
    by_chance = _chance_of_shift(squares, apart, n_then) if shift >= SHIFT else 1.0
    return Shape(shift, by_chance, spread, _chance_of_spread(*np.split(squares.sum(axis=1), [n_then])))


def squares_among(space: Space) -> Array:
    rdists = space.rdists()
    return rdists if space.kind.has_centroids else rdists * rdists


def _chance_of_shift(squares: Array, apart: float, n_then: int) -> float:
    """Without a shift it is a weighted sum of chi-squares, for which one with like moments stands in."""
    n_rows = len(squares)
    products = squares - squares.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    products *= -0.5
    np.fill_diagonal(products, 0)
    second = (products * products).sum() / (n_rows * (n_rows - 1))
    with blas.one_thread():
        third = ((products @ products) * products).sum() / (n_rows * (n_rows - 1) * (n_rows - 2))
    sigmas = apart / ((1 / n_then + 1 / (n_rows - n_then)) * math.sqrt(2 * second))
    freedom = max(second**3 / max(third, 1e-3 * second**1.5) ** 2, 1.0)
    return float(special.chdtrc(freedom, freedom + sigmas * math.sqrt(2 * freedom)))


def _chance_of_spread(then: Array, now: Array) -> float:
    """By the ranks (Mann and Whitney, 1947) of distances from the centre of both, which favours neither."""
    then = np.sort(then)
    wins = (then.searchsorted(now, "left") + then.searchsorted(now, "right")).sum() / 2
    pairs = len(then) * len(now)
    return float(
        2 * special.ndtr(-abs(wins - pairs / 2) / math.sqrt(pairs * (len(then) + len(now) + 1) / 12))
    )
