"""Everything that a model holds, and how that labels a row."""

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..cluster.predictor import Chain, predictions
from ..data.columns.saved import SavedColumns
from ..data.fingerprints import fingerprints_of
from ..geometry import blank_rows
from ..geometry.saved_space import SavedSpace
from ..pairwise.nearest import Neighbors
from .classifier import Classified, Classifier, without

AT_ONCE = 2**11  # rows; their neighbours then stay in the cache
_TWIN = 0.01  # of the way to the second nearest kept row
_TWIN_IN_RANGES = 1e-5  # as Gower's distance
_STILL_ITS_OWN = 3  # times its reach
WORDS = ("status", "description")  # the columns of the table of clusters that are saved


class Recognised(NamedTuple):
    """The label of each distinct first row, in the order of their fingerprints."""

    fingerprints: Array
    codes: Array
    shares: Array  # of the row's copies that have that label


class Labelled(NamedTuple):
    """One entry for each row."""

    given: Classified  # the label that the user gets
    as_new: Classified  # what the row would get if it had not been saved, which is what drift compares
    is_saved: Array


@dataclass(frozen=True, eq=False)
class Reference:
    """A *code* is a cluster's place among the names, and the noise's is the next.

    An *outcome* is a code too, or one more for a novel row.
    """

    about: dict[str, Any]  # the evaluation's name, verdict and space, and the WORDS of each cluster
    columns: SavedColumns
    space: SavedSpace
    names: Array
    sizes: Array  # by code, of all the first rows
    distinct_sizes: Array  # the same, with copies counted once
    rows: Matrix  # the distinct ones that are kept, in the user's units
    codes: Array
    counts: Array  # how often each came
    are_by_chance: bool  # whether rows that are equal are so by chance, and each an observation
    reach: Array
    is_sharp: bool
    recognised: Recognised
    predictors: Chain  # of a k-means or a mixture, which then decide in place of the vote
    # What assigning does to the first rows, each left out of its own vote. To compare with their true labels
    # would take the vote's own bias for drift.
    tally: Array = field(default_factory=lambda: np.empty(0))
    shares: Array = field(default_factory=lambda: np.empty(0))  # by outcome, with every copy counted
    # Of the first kept rows, which are a uniform sample
    sample: Classified = field(default_factory=lambda: Classified(*np.empty((3, 0))))

    @property
    def n_clusters(self) -> int:
        return len(self.names)

    @functools.cached_property
    def classifier(self) -> Classifier:
        n_kept = np.bincount(self.codes, minlength=len(self.sizes)).clip(1)
        return Classifier(
            self.space.around(self.rows), self.codes, self.distinct_sizes / n_kept, self.reach, self.is_sharp
        )

    @functools.cached_property
    def recurs(self) -> Array:
        """Whether each kept row is expected to come again, and so is not left out of its own vote."""
        return (self.counts > 1) & (self.are_by_chance | (self.distinct_sizes[self.codes] == 1))

    @property
    def outcomes(self) -> Array:
        """Of the sample."""
        return outcomes_of(self.classifier, self.sample)

    def label(self, rows: Matrix) -> Labelled:
        """The rows are in the user's units and in the model's form."""
        found = self.classifier.nearest(self.space.measured(rows))
        given, twins = self.decide(rows, found), self._twins(rows, found)
        is_saved, as_new = twins >= 0, Classified(*(part.copy() for part in given))
        if len(at := np.flatnonzero(is_saved)):
            again = self.as_new(rows[at], Neighbors(found.rdists[at], found.rows[at]), twins[at])
            for whole, part in zip(as_new, again, strict=True):
                whole[at] = part
            # A model of format 1 keeps copies, which may disagree, so there they vote.
            at = at[(found.rdists[at, 1] > 0) | self.space.kind.is_mixed]
            given.support[at] = 1
            given.codes[at] = given.codes[at] if self.predictors else self.codes[twins[at]]
        if len(known := self.recognised.fingerprints):
            places = known.searchsorted(own := fingerprints_of(rows)).clip(max=len(known) - 1)
            at = np.flatnonzero(known[places] == own)
            given.codes[at], given.support[at] = (part[places[at]] for part in self.recognised[1:])
            given.lengths[at], is_saved[at] = 0, True
        return Labelled(given, as_new, is_saved)

    def _twins(self, rows: Matrix, found: Neighbors) -> Array:
        """The place of the kept row that each row is but for rounding, or -1."""
        nearest, second = self.classifier.lengths_of(found.rdists[:, :2]).T
        if not self.space.kind.is_mixed:
            return np.where(nearest <= _TWIN * np.where(second < np.inf, second, 0), found.rows[:, 0], -1)
        # Under Gower's distance a row is also 0 from any that differs only in what is missing.
        twins, (at, slots) = np.full(len(rows), -1), (found.rdists <= _TWIN_IN_RANGES).nonzero()
        places = found.rows[at, slots]
        is_twin = (np.isnan(rows[at]) == np.isnan(self.rows[places])).all(axis=1)
        at, firsts = np.unique(at[is_twin], return_index=True)
        twins[at] = places[is_twin][firsts]
        return twins

    def as_new(self, rows: Matrix, found: Neighbors, own: Array) -> Classified:
        """Of first rows with their neighbours. ``own`` is each one's place among the kept rows, or -1."""
        recurs = (own >= 0) & self.recurs[own]
        placed = self.decide(rows, without(found, np.where(recurs, -1, own)))
        placed.codes[recurs], placed.support[recurs] = self.codes[own[recurs]], 1
        return placed

    def decide(self, rows: Matrix, found: Neighbors) -> Classified:
        """By the vote of these neighbours, or by the predictor. A zero vector is like no row."""
        codes, support, lengths = self.classifier.vote(found)
        if self.predictors:
            predicted = predictions(self.predictors, self.space, rows).astype(np.int32)
            predicted = np.where(predicted < 0, codes, predicted)
            codes, support = (
                predicted,
                np.where(predicted == codes, support, np.minimum(support, 1 - support)),
            )
        is_zero = self._are_zero(rows)
        return Classified(
            np.where(is_zero, np.int32(self.n_clusters), codes), support, np.where(is_zero, np.inf, lengths)
        )

    def are_blank(self, rows: Matrix, codes: Array) -> Array:
        """Whether each row says too little to be another's neighbour."""
        if not self.space.kind.is_mixed:
            return self._are_zero(rows)
        return blank_rows.known_weights(self.classifier.space, rows) < self._fewest_known[codes]

    def _are_zero(self, rows: Matrix) -> Array:
        space = self.classifier.space
        if space.kind.is_angle or blank_rows.holds_embeddings(space):
            return blank_rows.are_zero(space, rows)
        return np.zeros(rows.shape[0], bool)

    @functools.cached_property
    def _fewest_known(self) -> Array:
        known = blank_rows.known_weights(self.classifier.space, self.rows)
        return blank_rows.fewest_known(known, self.codes, len(self.sizes), self.n_clusters)

    def __getstate__(self) -> dict[str, Any]:
        """For a worker, which builds its own index."""
        return {name: value for name, value in vars(self).items() if name != "classifier"}


def outcomes_of(classifier: Classifier, placed: Classified) -> Array:
    return np.where(classifier.is_novel(placed), np.int32(len(classifier.say)), placed.codes)


def are_strays(reference: Reference, placed: Classified) -> Array:
    """Whether each row is so far beyond reach that it has no part in any cluster's shape."""
    return ~(placed.lengths <= _STILL_ITS_OWN * reference.reach[placed.codes])
