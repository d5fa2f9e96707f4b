"""Make a model from what a result has set aside: its vote, its reach and its reference figures."""

from dataclasses import replace

import numpy as np

from .._base.errors import InputError
from .._base.types import Array, Matrix
from ..cluster.predictor import Chain, predictions
from ..compute import blocks
from ..data.containers.arrays import stack
from ..duplicates.copies import commonest_in_sets
from ..geometry.blank_rows import blank_rows
from ..judge.reference_sample import ReferenceSample
from ..judge.results import EvaluationRecord
from ..pairwise.nearest import Neighbors
from .classifier import Classified, without
from .drift.statistics import tally_of, worth_of_copies
from .reference import AT_ONCE, WORDS, Recognised, Reference, are_strays, outcomes_of

_REPRODUCED = 0.999  # of the saved labels, by a predictor; rounding can tip a row on a border
_AROUND_A_POINT = 0.25  # of the way to the next row: the reach of a cluster that is one row repeated


def reference_of(result: EvaluationRecord) -> Reference:
    """Return a result's model. It keeps the descriptions as they are, so remove single rows first."""
    reference_sample = result._reference_sample
    if isinstance(reference_sample, str):
        raise InputError(reference_sample)
    n_drawn, noise = len(reference_sample.drawn_codes), len(reference_sample.names)
    given = stack([reference_sample.drawn, reference_sample.added])
    known = np.concatenate([reference_sample.drawn_codes, reference_sample.added_codes])
    is_blank = blank_rows(reference_sample.space.around(given), np.where(known == noise, -1, known))
    kept = np.r_[: reference_sample.n_drawn_kept, n_drawn : len(known)]
    kept = kept[~is_blank[kept]]
    if (known[kept] == noise).all() or kept[0] >= reference_sample.n_drawn_kept:
        raise InputError(
            "The sample of this data holds no row of any cluster. Save from the clustered rows alone."
        )
    own, is_drawn = np.full(len(known), -1), reference_sample.added_places >= 0
    own[kept] = np.arange(len(kept))
    own[reference_sample.added_places[is_drawn]] = own[n_drawn:][is_drawn]
    about = {"name": result.name, "verdict": result.verdict, "space": result.space}
    reference = Reference(
        about | {key: result.clusters[key].tolist() for key in WORDS},
        reference_sample.columns,
        reference_sample.space,
        reference_sample.names,
        reference_sample.sizes,
        reference_sample.distinct_sizes,
        given[kept],
        known[kept],
        reference_sample.counts[kept],
        reference_sample.are_by_chance,
        np.zeros(noise + 1),
        True,
        _recognised(reference_sample),
        _predictor(reference_sample, given, known),
    )
    found = _neighbours(reference, given)
    is_uniform = np.arange(len(known)) < n_drawn
    reference = _calibrated(reference, without(found, own), known, is_uniform, is_blank)
    placed = reference.as_new(given, found, own)
    drawn, counts = Classified(*(part[:n_drawn] for part in placed)), reference_sample.counts[:n_drawn]
    outcomes = outcomes_of(reference.classifier, drawn)
    worth = worth_of_copies(counts, are_strays(reference, drawn), reference_sample.are_by_chance)
    return replace(
        reference,
        tally=tally_of(outcomes, drawn.support, noise, worth),
        shares=np.bincount(outcomes, counts, noise + 2) / counts.sum(),
        sample=Classified(*(part[kept[kept < reference_sample.n_drawn_kept]] for part in placed)),
    )


def _neighbours(reference: Reference, rows: Matrix) -> Neighbors:
    measured, classifier = reference.space.measured(rows), reference.classifier
    spans = blocks.spans(rows.shape[0], AT_ONCE)
    parts = blocks.run(
        lambda span: classifier.nearest(measured[slice(*span)]), spans, "Finding the reference figures"
    )
    return Neighbors(*map(np.concatenate, zip(*parts, strict=True)))


def _calibrated(
    reference: Reference, others: Neighbors, known: Array, is_uniform: Array, is_blank: Array
) -> Reference:
    """With its kind of vote and its reach, from the neighbours of rows with ``known`` codes."""
    if reference.space.kind.is_mixed:  # a nearly empty row still gets a label, so it has its say
        is_blank = np.zeros_like(is_blank)
    others, known = Neighbors(*(part[~is_blank] for part in others)), known[~is_blank]
    classifier = reference.classifier.tuned(known, others)
    # With missing values, distinct rows can be 0 apart.
    apart = np.where(others.rdists > 0, others.rdists, np.inf).min(axis=1)
    lengths = classifier.lengths_of(np.where(np.isfinite(apart), apart, 0))
    reach = classifier.calibrated(known, classifier.vote(others).codes, lengths, is_uniform[~is_blank]).reach
    is_point = ((reference.distinct_sizes == 1) & (reference.sizes > 1))[known]
    np.minimum.at(reach, known[is_point], _AROUND_A_POINT * lengths[is_point])
    return replace(reference, reach=reach, is_sharp=classifier.is_sharp)


def _recognised(reference_sample: ReferenceSample) -> Recognised:
    fingerprints, sets, sizes = np.unique(
        reference_sample.fingerprints, return_inverse=True, return_counts=True
    )
    rows, counts = commonest_in_sets(sets, reference_sample.fingerprint_codes)
    codes = reference_sample.fingerprint_codes[rows] % np.int32(len(reference_sample.sizes))
    return Recognised(fingerprints, codes, (counts / sizes).astype(np.float32))


def _predictor(reference_sample: ReferenceSample, rows: Matrix, codes: Array) -> Chain:
    """The one that gives the saved labels, if any does, with a component for each code."""
    names = reference_sample.names
    for chain in (
        reference_sample.predictors if names.dtype.kind in "iu" and not reference_sample.sizes[-1] else ()
    ):
        if names.min() < 0 or names.max() >= len(chain[0].offsets):
            continue
        if chain[0].coding is None and len(chain[0].origin) != reference_sample.columns.count:
            continue
        # A component that won no row has no label, so it is dropped.
        chain = tuple(each.of_components(names) for each in chain)
        parts = (
            predictions(chain, reference_sample.space, rows[slice(*span)])
            for span in blocks.spans(len(codes), AT_ONCE)
        )
        if np.mean(np.concatenate(list(parts)) == codes) >= _REPRODUCED:
            return chain
    return ()
