"""Make a model from a result's reference sample: its vote, its novelty thresholds and its drift baseline."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.types import Array, Matrix
from ..cluster.predictor import Chain, predictions
from ..compute import blocks
from ..data.containers.arrays import stack
from ..duplicates.copies import commonest_in_sets
from ..geometry.blank_rows import blank_rows
from ..judge.reference_sample import ReferenceSample
from ..pairwise.nearest import Neighbors
from .classifier import Classifier, join_rows, leave_out, take_rows
from .drift.statistics import effective_counts, tally_of
from .reference import CHUNK_ROWS, Recognised, Reference

_REPRODUCED = 0.999  # A predictor must give this share of the saved labels. Rounding can tip a border row.
_FEW_ERRORS = 0.03  # Labels are not noisy if the sharp vote gets at most this share of them wrong.
_COVERED, _COVERED_IN_EACH = 0.99, 0.95  # the shares of all clustered rows, and of each cluster, within reach
_PRIOR_ROWS = 5  # A cluster's mean distance is shrunk toward the overall mean, as if by this many rows.
_POINT_REACH = 0.25  # A cluster of one repeated row reaches this share of the way to the next row.
_ROUNDING = 1e-6


def reference_of(sample: ReferenceSample, about: dict[str, Any]) -> Reference:
    """Return the model of a reference sample. ``about`` holds the names and texts that the model shows."""
    n_drawn, noise = len(sample.drawn_codes), len(sample.names)
    rows, codes = stack([sample.drawn, sample.added]), np.r_[sample.drawn_codes, sample.added_codes]
    is_blank = blank_rows(sample.space.around(rows), np.where(codes == noise, -1, codes))
    kept = np.r_[: sample.n_drawn_kept, n_drawn : len(codes)]
    kept = kept[~is_blank[kept]]
    if (codes[kept] == noise).all() or kept[0] >= sample.n_drawn_kept:
        raise InputError("The model's sample holds no clustered row. Save from the clustered rows alone.")
    own, is_drawn = np.full(len(codes), -1), sample.added_places >= 0
    own[kept] = np.arange(len(kept))
    own[sample.added_places[is_drawn]] = own[n_drawn:][is_drawn]
    reference = Reference(
        about,
        sample.columns,
        sample.space,
        sample.names,
        sample.sizes,
        sample.distinct_sizes,
        rows[kept],
        codes[kept],
        sample.counts[kept],
        sample.are_by_chance,
        reach=np.zeros(noise + 1),
        is_sharp=True,
        recognised=_recognised(sample),
        predictors=_predictor(sample, rows, codes),
    )
    classifier, measured = reference.classifier, sample.space.measured(rows)
    chunks = [slice(*span) for span in blocks.spans(len(codes), CHUNK_ROWS)]
    parts = blocks.run(lambda at: classifier.nearest(measured[at]), chunks, "Finding the reference figures")
    found = join_rows(parts)
    # Under Gower's distance a nearly empty row still gets a label, so it counts in the calibration.
    used = np.flatnonzero(~is_blank | sample.space.kind.is_mixed)
    reference = _calibrated(reference, take_rows(leave_out(found, own), used), codes[used], used < n_drawn)
    votes = reference.as_new(rows, found, own)
    drawn, counts = take_rows(votes, slice(n_drawn)), sample.counts[:n_drawn]
    outcomes = reference.classifier.outcomes(drawn)
    weights = effective_counts(counts, reference.classifier.are_outliers(drawn), sample.are_by_chance)
    return replace(
        reference,
        tally=tally_of(outcomes, drawn.support, noise, weights),
        shares=np.bincount(outcomes, counts, noise + 2) / counts.sum(),
        sample=take_rows(votes, kept[kept < sample.n_drawn_kept]),
    )


def _calibrated(reference: Reference, others: Neighbors, codes: Array, is_uniform: Array) -> Reference:
    """Return the model with its vote and reach set, from the leave-one-out neighbours of labelled rows.

    The vote is weighted by distance (*sharp*), unless labels are noisy and an even vote does about as well.
    """
    classifier = reference.classifier
    sharp, flat = (replace(classifier, is_sharp=each).vote(others).codes for each in (True, False))
    gains = (sharp == codes).astype(int) - (flat == codes)
    is_sharp = bool(np.mean(sharp != codes) <= _FEW_ERRORS or gains.sum() > math.sqrt(gains @ gains))
    # With missing values, distinct rows can be 0 apart.
    nearest = np.where(others.rdists > 0, others.rdists, np.inf).min(axis=1)
    lengths = classifier.lengths_of(np.where(np.isfinite(nearest), nearest, 0))
    reach = _reach(classifier, codes, sharp if is_sharp else flat, lengths, is_uniform)
    is_point = ((reference.distinct_sizes == 1) & (reference.sizes > 1))[codes]
    np.minimum.at(reach, codes[is_point], _POINT_REACH * lengths[is_point])
    return replace(reference, reach=reach, is_sharp=is_sharp)


def _reach(classifier: Classifier, codes: Array, winners: Array, lengths: Array, is_uniform: Array) -> Array:
    """Return each class's *reach*, the distance to the nearest kept row beyond which a row is novel.

    It is a multiple of the class's mean nearest-neighbour distance, raised if need be to cover 95% of the
    class. One multiple, covering 99% of clustered rows, serves all classes, as few could calibrate their own.
    """
    count, kind = len(classifier.reach), classifier.space.kind
    is_member, is_right = codes < count - 1, codes == winners
    sizes = np.bincount(codes, minlength=count)
    sums = np.bincount(codes, lengths, count) + _PRIOR_ROWS * lengths[is_member].mean()
    usual = (sums[winners] - lengths * is_right) / (sizes[winners] - is_right + _PRIOR_ROWS)
    pooled = is_member & is_uniform if (is_member & is_uniform).any() else is_member
    ratios = np.sort((lengths / np.where(usual > 0, usual, np.inf))[pooled])
    multiple = ratios[min(math.ceil(_COVERED * (len(ratios) + 1)), len(ratios)) - 1]
    ranks = np.cumsum(sizes) - sizes + np.floor(_COVERED_IN_EACH * np.maximum(sizes - 1, 0)).astype(int)
    own = np.where(sizes > 0, np.append(lengths[np.lexsort((lengths, codes))], 0)[ranks], 0)
    reach = np.maximum(multiple * sums / (sizes + _PRIOR_ROWS), own) * (1 + _ROUNDING)
    # A row that shares nothing with any kept row, such as a text with no known word, must be novel.
    unrelated = math.sqrt(2) if kind.is_angle else 1 if kind.is_mixed else math.inf
    return np.minimum(reach, unrelated * (1 - _ROUNDING))


def _recognised(sample: ReferenceSample) -> Recognised:
    fingerprints, sets, sizes = np.unique(sample.fingerprints, return_inverse=True, return_counts=True)
    rows, counts = commonest_in_sets(sets, sample.fingerprint_codes)
    codes = sample.fingerprint_codes[rows] % np.int32(len(sample.sizes))
    return Recognised(fingerprints, codes, (counts / sizes).astype(np.float32))


def _predictor(sample: ReferenceSample, rows: Matrix, codes: Array) -> Chain:
    """Return the first of the sample's predictors that reproduces ``codes``, or an empty chain."""
    names, spans = sample.components, blocks.spans(len(codes), CHUNK_ROWS)
    for chain in sample.predictors if names.dtype.kind in "iu" and not sample.sizes[-1] else ():
        if names.min() < 0 or names.max() >= len(chain[0].offsets):
            continue
        if chain[0].coding is None and len(chain[0].origin) != sample.columns.count:
            continue
        # A component that won no row has no label, so it is dropped.
        chain = tuple(each.of_components(names) for each in chain)
        predicted = np.concatenate([predictions(chain, sample.space, rows[low:high]) for low, high in spans])
        if np.mean(predicted == codes) >= _REPRODUCED:
            return chain
    return ()
