"""Two-sample tests of the clusters' shares, centres and spreads.

A change counts only if it is both significant and large enough to matter.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._base.types import Array
from ...compute import blas
from ...geometry.space import Space

FEWEST_ROWS = 20  # The tests' approximations fail on a smaller batch.
# Each test's false alarm rate is divided among the clusters. Shares get most, as most changes show there too.
_ALPHA_SHARES, _ALPHA_MIX, _ALPHA_NOVEL, _ALPHA_SHIFT, _ALPHA_SPREAD = 0.028, 0.002, 0.004, 0.003, 0.002
_LEAST_FOR_SMALL = 0.4  # Small batches come more often, so their rate shrinks with their size, to this share.
_FOR_FALLS = 0.8  # Falls get this share of the rate, since a rise also shows as a new group or a move.
_CONTINUITY = 0.25  # With no continuity correction small counts raise too many alarms, and with 0.5 too few.
_ODDS = 1.5  # A share matters once its odds change by this factor, as from 10% to 14% or from 50% to 40%.
_LEAST_CHANGE = 0.01  # A share must also change by this much, or by half the average share if that is less.
_OVERLAP = 0.05  # A cluster overlaps the new groups if they take over this share of its later rows.
_FEWEST_IN_MIX = 10  # Clusters with fewer rows in both samples together are pooled for Pearson's test.
_MODERATE_PSI = 0.1  # the population stability index that analysts take for a moderate change
_MORE_NOVEL, _FEWEST_NOVEL = 0.02, 4  # the least rise in the share of novel rows, and their least number
_USUAL_COUNTS = 0.95  # A row's number of copies is capped at this quantile.
SHIFT = 0.5  # the least move of a centre, in standard deviations, which is Cohen's medium effect
_SPREAD = 1.25  # the least factor by which a cluster widens or narrows
FEWEST_IN_SHAPE, MOST_IN_SHAPE = 10, 250  # a cluster's rows in each sample; 250 show a shift of 0.5 SD


class ShareChanges(NamedTuple):
    """Which of the shares of the clusters, the noise and the novel rows have drifted."""

    changed: Array  # for each cluster, and last for the noise
    mix_changed: bool  # whether the shares changed as a whole
    has_more_novel: bool
    novel_rose: bool  # whether the novel rows rose significantly, even if by too little to matter


def effective_counts(counts: Array, is_outlier: Array, are_by_chance: bool) -> Array:
    """Return how many independent observations each distinct row is worth, given its number of copies.

    Repeating every row adds nothing, and nor does repeating a few, unless those are outliers.
    """
    if are_by_chance:
        return counts / np.gcd.reduce(counts)
    if is_outlier.all():
        return counts.astype(np.float64)
    usual = np.minimum(counts, np.quantile(counts[~is_outlier], _USUAL_COUNTS, method="lower")).astype(float)
    # This scaling makes the counts add up to the effective sample size (Kish, 1965).
    return np.where(is_outlier, counts, usual) * usual.sum() / (usual @ usual)


def tally_of(outcomes: Array, confidence: Array, n_clusters: int, counts: Array | float = 1.0) -> Array:
    """Return a *tally*: the sums of 1, w and w² over the rows of each outcome, with the shape (3, k + 2).

    A clustered row's weight w is its confidence squared, and any other row's is 1. A row that barely won its
    vote often belongs to another cluster, and at full weight would hide a change in this one.
    """
    weights = np.where(outcomes < n_clusters, confidence.astype(np.float64) ** 2, 1)
    return np.array([np.bincount(outcomes, counts * weights**n, n_clusters + 2) for n in range(3)], float)


def compare_shares(first: Array, later: Array) -> ShareChanges:
    """Return which outcomes' shares differ between the tallies of the original and the later rows."""
    then, now = first[0], later[0]
    n_then, n_now = then.sum(), now.sum()
    if n_now < FEWEST_ROWS:
        return ShareChanges(np.zeros(len(then) - 1, bool), False, False, False)
    # One novel row is added, as the reach was fitted to just cover a row that could as well have been novel.
    first = first + (np.arange(len(then)) == len(then) - 1)
    # One month's rows are seldom independent, so a batch counts as no more rows than the reference has.
    capped = later * min(1.0, n_then / n_now)
    both, before, after = first + capped, then / n_then, now / n_now
    unit = both[1] / np.where(both[2] > 0, both[2], 1)  # This gives a sum of weights the variance of a count.
    rises = signed_roots(first[1] * unit, n_then, capped[1] * unit, capped[0].sum())
    odds, least = (after * (1 - before), before * (1 - after)), min(_LEAST_CHANGE, 0.5 / (len(then) - 2))
    is_large = (np.maximum(*odds) >= _ODDS * np.minimum(*odds)) & (np.abs(after - before) >= least)
    # Half of the false alarm rate is divided by size, and half equally.
    parts = (both[0] / both[0].sum() + 1 / max(int(np.count_nonzero(both[0, :-1])), 1)) / 2
    parts *= np.clip(n_now / n_then, _LEAST_FOR_SMALL, 1)
    parts *= np.where(after < before, _FOR_FALLS, 1 - _FOR_FALLS)
    changed = is_large & (special.ndtr(-rises * np.sign(after - before)) < _ALPHA_SHARES * parts)
    rose = bool(special.ndtr(-rises[-1]) < _ALPHA_NOVEL)
    if has_more_novel := bool(rose and after[-1] - before[-1] >= _MORE_NOVEL and now[-1] >= _FEWEST_NOVEL):
        changed[:-1] = compare_without_novel(first, later, later).changed
    return ShareChanges(changed[:-1], _has_mix_changed(then[:-1], capped[0, :-1]), has_more_novel, rose)


def without_groups(first: Array, later: Array, grouped: Array) -> Array:
    """Return the later tally without the new groups, which hold the share ``grouped`` of each code's rows.

    A group's edge is uncertain, so a cluster that overlaps one keeps as many rows as it is expected to have.
    """
    kept, overlaps = later * np.append(1 - grouped[:-1], 1), np.append(grouped[:-1] > _OVERLAP, False)
    is_other = np.append(~overlaps[:-1], False)
    if first[0, is_other].any() and kept[0, is_other].any():
        expected = first[0] * kept[0, is_other].sum() / first[0, is_other].sum()
        kept = np.where(overlaps, later * np.minimum(expected / np.maximum(later[0], 1e-300), 1), kept)
    return kept


def compare_without_novel(first: Array, later: Array, tested: Array) -> ShareChanges:
    """Compare the tallies ``first`` and ``tested``, leaving out novel rows, which lower every share.

    ``tested`` is a part of ``later``. A cluster has changed only if its share moved the same way in both.
    """
    then, now = (tally * (np.arange(tally.shape[1]) < tally.shape[1] - 1) for tally in (first, tested))
    overall, among_rest = (
        np.sign(after[0] * before[0].sum() - before[0] * after[0].sum())[:-1]
        for before, after in ((first, later), (then, now))
    )
    found = compare_shares(then, now)
    return found._replace(changed=found.changed & (overall == among_rest))


def stability_index(then: Array, now: Array) -> float:
    """Return the population stability index, Σ (q − p) ln(q / p), with half a row added to each count."""
    before, after = (counts[then + now > 0] + 0.5 for counts in (then, now))
    before, after = before / before.sum(), after / after.sum()
    return float(((after - before) * np.log(after / before)).sum())


def _has_mix_changed(then: Array, now: Array) -> bool:
    """Return whether two vectors of counts differ by Pearson's test, which adds up many small changes."""
    is_small = then + now < _FEWEST_IN_MIX
    then, now = (np.append(each[~is_small], each[is_small].sum()) for each in (then, now))
    if not then.any() or not now.any() or stability_index(then, now) < _MODERATE_PSI:
        return False
    both, changes = then + now, now / now.sum() - then / then.sum()
    pearson = (changes[both > 0] ** 2 / both[both > 0]).sum() * then.sum() * now.sum()
    return bool(special.chdtrc(np.count_nonzero(both) - 1, pearson) < _ALPHA_MIX)


def signed_roots(then: Array, n_then: float, now: Array, n_now: float) -> Array:
    """Return a z-score for the rise of each share: the signed root of its likelihood ratio statistic."""
    pooled = np.minimum((then + now) / (n_then + n_now), 1)
    excess = now - n_now * pooled
    excess = np.sign(excess) * np.maximum(np.abs(excess) - _CONTINUITY, 0)
    log_ratio = sum(
        special.rel_entr((rows * share + sign * step).clip(0), rows * share)
        for rows, sign in ((n_then, -1), (n_now, 1))
        for share, step in ((pooled, excess), (1 - pooled, -excess))
    )
    return np.sign(excess) * np.sqrt(2 * np.maximum(log_ratio, 0))


class ShapeChange(NamedTuple):
    """How far a cluster moved and spread. Its ``weight`` is its share of the rows of all tested clusters."""

    shift: float  # the move of the centre, in standard deviations along the direction of the move
    shift_p_value: float
    spread: float  # the median distance from the centre now, divided by that then
    spread_p_value: float

    def has_moved(self, weight: float) -> bool:
        return self.shift >= SHIFT and self.shift_p_value < _ALPHA_SHIFT * weight

    def has_spread(self, weight: float) -> bool:
        return not 1 / _SPREAD < self.spread < _SPREAD and self.spread_p_value < _ALPHA_SPREAD * weight


def compare_shapes(space: Space, n_then: int) -> ShapeChange:
    """Compare the centre and spread of the first ``n_then`` rows with the rest's, from distances alone."""
    squares, n_rows = squared_distances(space), space.n_rows
    sides = slice(n_then), slice(n_then, n_rows)
    if not (unit := squares.mean()):
        return ShapeChange(0.0, 1.0, 1.0, 1.0)
    squares /= unit
    within = [squares[side, side].sum() / (len(squares[side]) * (len(squares[side]) - 1)) for side in sides]
    squared_shift = squares[sides].mean() - sum(within) / 2  # This estimate is unbiased.
    # These are the rows' squared distances from their own sample's centre, by leave-one-out.
    radii = [
        np.maximum(squares[side, side].sum(axis=1) / (len(squares[side]) - 1) - inside / 2, 0)
        for side, inside in zip(sides, within, strict=True)
    ]
    medians = [np.median(each) or each.mean() for each in radii]
    spread = math.sqrt(medians[1] / medians[0]) if medians[0] else math.inf if medians[1] else 1.0
    # This is each row's position along the line between the centres, times the distance between them.
    along = (squares[:, sides[0]].mean(axis=1) - squares[:, sides[1]].mean(axis=1)) / 2
    length = along[sides[1]].mean() - along[sides[0]].mean()
    variance = sum(along[side].var() * len(along[side]) for side in sides) / (n_rows - 2)
    shift = math.sqrt(max(squared_shift, 0) * max(length, 0) / max(variance, 1e-6 * abs(length), 1e-300))
    p_value = _shift_p_value(squares, squared_shift, n_then) if shift >= SHIFT else 1.0
    # Distances from the centre of both samples together favour neither sample.
    return ShapeChange(shift, p_value, spread, _rank_sum_p_value(*np.split(squares.sum(axis=1), [n_then])))


def squared_distances(space: Space) -> Array:
    """Return the matrix of squared distances between all rows of a small space."""
    rdists = space.rdists()
    return rdists if space.kind.has_centroids else rdists * rdists


def _shift_p_value(squares: Array, squared_shift: float, n_then: int) -> float:
    """Return a shift's p-value, from one chi-square with the first three moments of its null distribution."""
    n_rows, products = len(squares), squares - squares.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    products *= -0.5
    np.fill_diagonal(products, 0)
    second = (products * products).sum() / (n_rows * (n_rows - 1))
    with blas.one_thread():
        third = ((products @ products) * products).sum() / (n_rows * (n_rows - 1) * (n_rows - 2))
    sigmas = squared_shift / ((1 / n_then + 1 / (n_rows - n_then)) * math.sqrt(2 * second))
    freedom = max(second**3 / max(third, 1e-3 * second**1.5) ** 2, 1.0)
    return float(special.chdtrc(freedom, freedom + sigmas * math.sqrt(2 * freedom)))


def _rank_sum_p_value(then: Array, now: Array) -> float:
    """Return the two-sided p-value of the test of Mann and Whitney (1947), by its normal approximation."""
    then, pairs = np.sort(then), len(then) * len(now)
    wins = (then.searchsorted(now, "left") + then.searchsorted(now, "right")).sum() / 2
    error = math.sqrt(pairs * (len(then) + len(now) + 1) / 12)
    return float(2 * special.ndtr(-abs(wins - pairs / 2) / error))
