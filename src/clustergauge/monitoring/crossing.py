"""Estimate how a model's clusters overlap those of later rows, when few or no rows are in both.

Each side classifies the other's rows. One direction would not do: the model puts the rows of a new cluster in
the nearest old one, just as it does the rows of a true part of that one. Only a true part also draws the old
cluster's rows to itself.
"""

import numpy as np

from .._base.errors import InputError
from .._base.types import Array, Matrix
from ..compute import blocks
from ..data.containers.principal_axes import OWN_AXES
from ..judge.reference_sample import MOST_KEPT
from ..lineage.flows import Flows, scaled_to, table_of_codes
from ..lineage.sides import UNLABELLED
from ..sampling import Stream, generator, some_of_each
from .classifier import Classifier, leave_out
from .labelling import Labeller
from .later_rows import LaterRows
from .reference import CHUNK_ROWS, Reference

_ROUNDS = 20  # of expectation-maximisation


def estimated_flows(
    reference: Reference, later: LaterRows, codes: Array, sizes: Array, shared: Matrix, seed: int
) -> Flows:
    """Return the flows from a model's clusters to later ones, which have these ``sizes``.

    ``later`` holds some or all of the later rows, with their ``codes``. ``shared`` counts the rows that are
    known to be in both labelings, for which no estimate is needed.
    """
    if later.has_own_axes and not shared.sum():
        raise InputError(OWN_AXES.format(reference.columns.representation))
    unsent = (reference.sizes - shared.sum(axis=1)).clip(0)
    unreceived = (sizes - shared.sum(axis=0)).clip(0)
    if not unsent.any() and not unreceived.any():
        return Flows(shared, shared, shared)
    rows, codes = _drawn(Labeller(reference, later), later, codes, sizes, seed)
    weights = sizes / np.bincount(codes, minlength=len(sizes)).clip(1)
    ours = reference.classifier
    theirs = Classifier(reference.space.around(rows), codes, weights, np.full(len(sizes), np.inf))
    kept, drawn = (reference.space.measured(each) for each in (reference.rows, rows))
    sent = _flow(ours.codes, kept, unsent, theirs, drawn)
    received = _flow(codes, drawn, unreceived, ours, kept).T
    return Flows(shared, (shared + sent).tocsr(), (shared + received).tocsr())


def _drawn(
    labeller: Labeller, later: LaterRows, codes: Array, sizes: Array, seed: int
) -> tuple[Matrix, Array]:
    """Return a sample of the later rows in the model's form, and its codes. Small clusters get extra."""
    labelled, codes = np.flatnonzero(codes != UNLABELLED), (codes % len(sizes)).astype(np.int32)
    if len(labelled) > MOST_KEPT:
        counts = np.ceil(MOST_KEPT * (sizes / sizes.sum() + 1 / len(sizes)) / 2)
        labelled = np.sort(some_of_each(generator(seed, Stream.LINEAGE), labelled, codes, counts))
    rows, is_used = labeller.usable(later.source.take(labelled))
    if not is_used.any():
        raise InputError("No later row has every value that the model measures. Fill in the missing values.")
    return rows, codes[labelled][is_used]


def _flow(codes: Array, rows: Matrix, sizes: Array, other: Classifier, its_rows: Matrix) -> Matrix:
    """Share out each cluster's size among the other side's classes. Novel rows go to none of them."""
    count = len(other.reach)
    votes = table_of_codes(codes, _votes(other, rows, False), (len(sizes), count))
    confusion = table_of_codes(other.codes, _votes(other, its_rows, True), (count, count))
    familiar = votes.sum(axis=1) / np.bincount(codes, minlength=len(sizes)).clip(1)
    return scaled_to(_unmixed(votes, confusion), familiar * sizes)


def _votes(classifier: Classifier, rows: Matrix, are_its_own: bool) -> Array:
    def vote(span: tuple[int, int]) -> Array:
        found = classifier.nearest(rows[slice(*span)])
        if are_its_own:
            return classifier.vote(leave_out(found, np.arange(*span))).codes
        votes = classifier.vote(found)
        return np.where(classifier.are_novel(votes), UNLABELLED, votes.codes)

    return np.concatenate(
        list(blocks.run(vote, blocks.spans(rows.shape[0], CHUNK_ROWS), "Matching clusters"))
    )


def _unmixed(votes: Matrix, confusion: Matrix) -> Matrix:
    """Return the true classes behind each row of ``votes``, given the classifier's confusion matrix.

    Clusters that overlap trade votes even when nothing has changed. Expectation-maximisation takes that out.
    """
    from scipy import sparse

    count, found, is_cast = confusion.shape[0], votes, votes > 0
    # Each class gets one more right vote, since a tiny one may have none.
    confusion = scaled_to(confusion + sparse.eye_array(count), np.ones(count))
    for _ in range(_ROUNDS):
        inverses = (found @ confusion).multiply(is_cast).tocsr()
        inverses.data = 1 / np.maximum(inverses.data, 1e-300)
        found = found.multiply(votes.multiply(inverses) @ confusion.T).tocsr()
    return found
