"""Samples of the original rows (*then*) and the later rows (*now*) that two-sample tests can compare.

Both hold distinct rows, both are classified as if they were new, and both have as many missing values.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array, Matrix
from ...compute import blocks
from ...duplicates.copies import copies_of
from ...judge.reference_sample import MOST_KEPT
from ...sampling import uniform
from ..classifier import Classified, join_rows, take_rows
from ..labelling import Batch
from ..reference import CHUNK_ROWS, Reference
from .statistics import FEWEST_IN_SHAPE, effective_counts, tally_of

_MOST_REPEATS = 4  # A later row's share is capped at this multiple of the commonest original row's share.
_MORE_MISSING = 0.02  # the least difference in a column's share of missing values that is evened out
_Z_OVERALL, _Z_IN_CLUSTER = 3, 4  # the standard errors that it must exceed, over all rows or in one cluster


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows in random order, with their votes."""

    rows: Matrix
    votes: Classified
    counts: Array  # each row's number of copies
    places: Array  # each row's position among the model's kept rows, or among the sampled later rows

    def take(self, at: Array | slice) -> "Sample":
        return Sample(self.rows[at], take_rows(self.votes, at), self.counts[at], self.places[at])

    def __len__(self) -> int:
        return len(self.counts)


class Samples(NamedTuple):
    """The original and the later sample without their blank rows, and each side's tally of outcomes."""

    then: Sample
    now: Sample
    all_now: Sample  # the later sample with its blank rows
    then_tally: Array
    now_tally: Array


def matched_samples(reference: Reference, batch: Batch, rng: np.random.Generator) -> Samples:
    """Return samples of the original and the later rows, corrected for copies and for missing values."""
    (ids, rows, _, *votes), n_then = batch.sample, len(reference.sample.codes)
    then = Sample(reference.rows[:n_then], reference.sample, reference.counts[:n_then], np.arange(n_then))
    copies = copies_of(reference.space.around(rows))
    now = Sample(rows, Classified(*votes), copies.counts[copies.sets], np.arange(len(ids)))
    now = now.take(copies.firsts[rng.permutation(len(copies.firsts))])
    then_tally, now_tally, counts = reference.tally, batch.tally, now.counts
    if reference.are_by_chance:
        now = replace(now, counts=_capped_counts(reference, now))
    if len(now) < len(ids) and (not reference.are_by_chance or (now.counts < counts).any()):
        now_tally = _tally(reference, now)
    if reference.space.kind.is_mixed:
        if (rows := _with_missing_like(then, now, rng)) is not None:
            then = _classified_again(reference, then, rows, are_kept=True)
            then_tally = _tally(reference, then)
        if (rows := _with_missing_like(now, then, rng)) is not None:
            now = _classified_again(reference, now, rows, are_kept=False)
            now_tally = _tally(reference, now)
    both = [x.take(np.flatnonzero(~reference.are_blank(x.rows, x.votes.codes))) for x in (then, now)]
    if reference.are_by_chance:
        both = [_with_copies(each, rng) for each in both]
    return Samples(both[0], both[1], replace(now, counts=counts), then_tally, now_tally)


def _capped_counts(reference: Reference, now: Sample) -> Array:
    """Return each later row's number of copies, capped at a multiple of the commonest original row's rate."""
    counts = now.counts // np.gcd.reduce(now.counts)
    most = math.ceil(_MOST_REPEATS * max(reference.counts.max() / reference.counts.sum() * counts.sum(), 1))
    return np.where(reference.classifier.are_outliers(now.votes), counts, np.minimum(counts, most))


def _tally(reference: Reference, sample: Sample) -> Array:
    classifier, votes = reference.classifier, sample.votes
    weights = effective_counts(sample.counts, classifier.are_outliers(votes), reference.are_by_chance)
    return tally_of(classifier.outcomes(votes), votes.support, reference.n_clusters, weights)


def _with_copies(sample: Sample, rng: np.random.Generator) -> Sample:
    """Return a sample in which each copy is a row of its own, for data whose rows are equal by chance."""
    if sample.counts.max(initial=1) == 1:
        return sample
    counts = sample.counts // np.gcd.reduce(sample.counts)
    return sample.take(np.cumsum(counts).searchsorted(uniform(rng, counts.sum(), MOST_KEPT), "right"))


def _with_missing_like(sample: Sample, other: Sample, rng: np.random.Generator) -> Array | None:
    """Return the sample's rows with values removed until they lack as many as ``other``, or None if they do.

    A missing value changes a row's distances and can change its label, which would look like drift.
    """
    own, theirs, codes = np.isnan(sample.rows), np.isnan(other.rows), sample.votes.codes
    pairs = [(np.flatnonzero(codes == code), theirs[other.votes.codes == code]) for code in np.unique(codes)]
    if not (n_rows := sum(len(masks) for _, masks in pairs)):
        return None
    # Some clusters always lack a column, so both samples are weighted to the same mix of clusters.
    usual = sum(own[rows].mean(axis=0) * len(masks) for rows, masks in pairs) / n_rows
    overall = sum(masks.sum(axis=0) for _, masks in pairs) / n_rows
    is_general, removed = _is_higher(usual, len(own), overall, n_rows, _Z_OVERALL), np.zeros_like(own)
    for rows, masks in pairs:
        if len(masks) < FEWEST_IN_SHAPE:
            masks, before, wanted, lacks = theirs, usual, overall, is_general
        else:
            before, wanted = own[rows].mean(axis=0), masks.mean(axis=0)
            lacks = is_general | _is_higher(before, len(rows), wanted, len(masks), _Z_IN_CLUSTER)
        if lacks.any():
            chances = np.where(lacks, (wanted - before) / np.maximum(wanted * (1 - before), 1e-300), 0)
            # Whole patterns are copied, since columns often go missing together.
            patterns = masks[rng.integers(len(masks), size=len(rows))]
            removed[rows] = patterns & (rng.random((len(rows), 1)) < chances)
    removed[(removed | own).all(axis=1)] = False
    return np.where(removed, np.nan, sample.rows) if removed.any() else None


def _is_higher(before: Any, n_before: int, after: Any, n_after: int, z: float) -> Array:
    """Return whether each share ``after`` exceeds its share ``before`` by ``z`` standard errors."""
    pooled = np.clip((before * n_before + after * n_after) / (n_before + n_after), 0, 1)
    error = np.sqrt(pooled * (1 - pooled) * (1 / n_before + 1 / n_after))
    return after - before > np.maximum(_MORE_MISSING, z * error)


def _classified_again(reference: Reference, sample: Sample, rows: Array, are_kept: bool) -> Sample:
    """Return the sample with its rows replaced by ``rows``, and with the votes that those get."""

    def classify(span: tuple[int, int]) -> Classified:
        part = rows[slice(*span)]
        if are_kept:
            return reference.as_new(part, reference.nearest(part), sample.places[slice(*span)])
        return reference.label(part).as_new

    votes = join_rows(blocks.run(classify, blocks.spans(len(rows), CHUNK_ROWS)))
    return replace(sample, rows=rows, votes=votes)
