"""Samples of the first and the later rows that can be set against each other.

Both are distinct rows, both are labelled as if they were new, and both have as many missing values.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.types import Array, Matrix
from ...compute import blocks
from ...duplicates.copies import copies_of
from ...judge.reference_sample import MOST_KEPT
from ...sampling import uniform
from ..classifier import Classified
from ..reference import AT_ONCE, Reference, are_strays, outcomes_of
from ..sweep import Swept
from .statistics import FEWEST_IN_SHAPE, tally_of, worth_of_copies

_UNLIKELY = 4  # times the share of the commonest first row
_MORE_MISSING = 0.02  # of the rows
_SURE, _SURE_OF_ONE = 3, 4  # standard errors, among all rows and in one of the many clusters


@dataclass(frozen=True, eq=False)
class Side:
    """One entry for each row, in random order."""

    rows: Matrix  # in the user's units
    placed: Classified
    counts: Array  # how often it comes
    places: Array  # among the model's kept rows, or in the sample of the later ones

    def take(self, at: Array) -> "Side":
        return Side(
            self.rows[at], Classified(*(part[at] for part in self.placed)), self.counts[at], self.places[at]
        )

    def __len__(self) -> int:
        return len(self.counts)


@dataclass(frozen=True, eq=False)
class Sides:
    then: Side
    now: Side  # without blank rows
    every: Side  # the later side with them
    first_tally: Array
    later_tally: Array

    @classmethod
    def of(cls, reference: Reference, swept: Swept, rng: np.random.Generator) -> "Sides":
        sample, n_then = swept.sample, len(reference.sample.codes)
        then = Side(reference.rows[:n_then], reference.sample, reference.counts[:n_then], np.arange(n_then))
        copies = copies_of(reference.space.around(sample.rows))
        now = Side(sample.rows, sample.placed, copies.counts[copies.sets], np.arange(len(sample.ids)))
        now = now.take(copies.firsts[rng.permutation(len(copies.firsts))])
        first, later, counts = reference.tally, swept.tally, now.counts
        if reference.are_by_chance:
            now = replace(now, counts=_as_by_chance(reference, now))
        if len(now) < len(sample.ids) and (not reference.are_by_chance or (now.counts < counts).any()):
            later = _tally(reference, now)
        if reference.space.kind.is_mixed:
            if (rows := _as_empty_as(then, now, rng)) is not None:
                then = _labelled_again(reference, then, rows, is_kept=True)
                first = _tally(reference, then)
            if (rows := _as_empty_as(now, then, rng)) is not None:
                now = _labelled_again(reference, now, rows, is_kept=False)
                later = _tally(reference, now)
        telling = [
            each.take(np.flatnonzero(~reference.are_blank(each.rows, each.placed.codes)))
            for each in (then, now)
        ]
        if reference.are_by_chance:
            telling = [_with_copies(each, rng) for each in telling]
        return cls(telling[0], telling[1], replace(now, counts=counts), first, later)


def _as_by_chance(reference: Reference, now: Side) -> Array:
    """The counts of later rows, less the repeats that are far more than chance gave any first row."""
    counts = now.counts // np.gcd.reduce(now.counts)
    most = math.ceil(_UNLIKELY * max(reference.counts.max() / reference.counts.sum() * counts.sum(), 1))
    return np.where(are_strays(reference, now.placed), counts, np.minimum(counts, most))


def _tally(reference: Reference, side: Side) -> Array:
    worth = worth_of_copies(side.counts, are_strays(reference, side.placed), reference.are_by_chance)
    return tally_of(
        outcomes_of(reference.classifier, side.placed), side.placed.support, reference.n_clusters, worth
    )


def _with_copies(side: Side, rng: np.random.Generator) -> Side:
    """Where rows are equal by chance, each copy is a row of the sample."""
    if side.counts.max(initial=1) == 1:
        return side
    counts = side.counts // np.gcd.reduce(side.counts)
    drawn = uniform(rng, counts.sum(), MOST_KEPT)
    return side.take(np.cumsum(counts).searchsorted(drawn, "right"))


def _as_empty_as(side: Side, other: Side, rng: np.random.Generator) -> Array | None:
    """A side's rows with values removed where the other side lacks more of them, or None if it does not.

    A missing value changes a row's distances and can change its label, so both sides must have as many.
    """
    own, theirs = (np.isnan(each.rows) for each in (side, other))
    codes = np.unique(side.placed.codes).tolist()
    pairs = [
        (np.flatnonzero(side.placed.codes == code), theirs[other.placed.codes == code]) for code in codes
    ]
    if not (n_rows := sum(len(fellows) for _, fellows in pairs)):
        return None
    # Some clusters always lack a column, so the sides are compared in one mix of clusters.
    usual = sum(own[rows].mean(axis=0) * len(fellows) for rows, fellows in pairs) / n_rows
    overall = sum(fellows.sum(axis=0) for _, fellows in pairs) / n_rows
    is_general, removed = _is_more(usual, len(own), overall, n_rows, _SURE), np.zeros_like(own)
    for rows, fellows in pairs:
        if len(fellows) < FEWEST_IN_SHAPE:
            fellows, before, wanted, lacks = theirs, usual, overall, is_general
        else:
            before, wanted = own[rows].mean(axis=0), fellows.mean(axis=0)
            lacks = is_general | _is_more(before, len(rows), wanted, len(fellows), _SURE_OF_ONE)
        if lacks.any():
            chances = np.where(lacks, (wanted - before) / np.maximum(wanted * (1 - before), 1e-300), 0)
            # Whole patterns are copied, since columns often go missing together.
            patterns = fellows[rng.integers(len(fellows), size=len(rows))]
            removed[rows] = patterns & (rng.random((len(rows), 1)) < chances)
    removed[(removed | own).all(axis=1)] = False
    return np.where(removed, np.nan, side.rows) if removed.any() else None


def _is_more(before: Any, n_before: int, after: Any, n_after: int, errors: float) -> Array:
    """Whether each second share is above the first, by so many standard errors."""
    pooled = np.clip((before * n_before + after * n_after) / (n_before + n_after), 0, 1)
    error = np.sqrt(pooled * (1 - pooled) * (1 / n_before + 1 / n_after))
    return after - before > np.maximum(_MORE_MISSING, errors * error)


def _labelled_again(reference: Reference, side: Side, rows: Array, is_kept: bool) -> Side:
    def label(span: tuple[int, int]) -> Classified:
        part = rows[slice(*span)]
        if not is_kept:
            return reference.label(part).as_new
        found = reference.classifier.nearest(reference.space.measured(part))
        return reference.as_new(part, found, side.places[slice(*span)])

    parts = blocks.run(label, blocks.spans(len(rows), AT_ONCE))
    return replace(side, rows=rows, placed=Classified(*map(np.concatenate, zip(*parts, strict=True))))
