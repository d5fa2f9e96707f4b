"""Everything that a saved model holds, and how the model labels a row.

The *original* rows are those that were clustered, and the *kept* rows are the sample of them that the model
stores. Rows are in the user's units, and sparse or dense as the original rows were. With k clusters, a *code*
is a cluster's position among the names, or k for noise. An *outcome* is a code, or k + 1 for a novel row.
"""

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
from .classifier import Classified, Classifier, leave_out, take_rows

CHUNK_ROWS = 2**11  # The neighbours of this many rows fit in the processor's cache.
TEXT_COLUMNS = ("status", "description")  # the columns of the table of clusters that a model saves
# A row is a rounded copy of its nearest kept row within this share of the distance to the second nearest.
_COPY_RATIO, _COPY_UNDER_GOWER = 0.01, 1e-5  # Under Gower's distance, the limit is a fixed distance.


class Recognised(NamedTuple):
    """The saved label of each distinct original row, in the order of the rows' fingerprints."""

    fingerprints: Array
    codes: Array
    shares: Array  # the share of the row's copies that have that label

    def find(self, fingerprints: Array) -> tuple[Array, Array]:
        """Return the positions of the fingerprints that are known, and their places in these arrays."""
        places = self.fingerprints.searchsorted(fingerprints)
        at = np.flatnonzero(places < len(self.fingerprints))
        at = at[self.fingerprints[places[at]] == fingerprints[at]]
        return at, places[at]


class Labelled(NamedTuple):
    """Two votes for each row, which differ only for the rows that the model was saved from."""

    given: Classified  # the label that the user gets
    as_new: Classified  # the label that the row would get if it had not been saved, which drift compares
    is_saved: Array


@dataclass(frozen=True, eq=False)
class Reference:
    """A saved clustering: its space, its kept rows, and the figures that later rows are compared with."""

    # The evaluation's name, verdict and space, each cluster's TEXT_COLUMNS and any title, and any retired ids
    about: dict[str, Any]
    columns: SavedColumns
    space: SavedSpace
    names: Array
    sizes: Array  # by code, the number of original rows
    distinct_sizes: Array  # the same, with copies counted once
    rows: Matrix  # the kept rows, which are distinct and start with a uniform sample
    codes: Array
    counts: Array  # each kept row's number of copies
    are_by_chance: bool  # whether equal rows are independent observations, as in a short questionnaire
    reach: Array
    is_sharp: bool
    recognised: Recognised
    predictors: Chain  # a k-means or a mixture, which then decides in place of the vote
    # These figures come from leave-one-out votes. Against the true labels, the vote's bias would be drift.
    tally: Array = field(default_factory=lambda: np.empty(0))
    shares: Array = field(default_factory=lambda: np.empty(0))  # by outcome, with every copy counted
    sample: Classified = field(default_factory=lambda: Classified(*np.empty((3, 0))))  # the uniform sample's

    @property
    def n_clusters(self) -> int:
        return len(self.names)

    @functools.cached_property
    def classifier(self) -> Classifier:
        weights = self.distinct_sizes / np.bincount(self.codes, minlength=len(self.sizes)).clip(1)
        return Classifier(self.space.around(self.rows), self.codes, weights, self.reach, self.is_sharp)

    def nearest(self, rows: Matrix) -> Neighbors:
        """Return the kept rows that are nearest to each of these rows."""
        return self.classifier.nearest(self.space.measured(rows))

    def label(self, rows: Matrix) -> Labelled:
        """Label rows. An original row, or a rounded copy of a kept one, gets its saved label."""
        found = self.nearest(rows)
        given, copied = self._classify(rows, found), self._kept_copies(rows, found)
        is_saved, as_new = copied >= 0, Classified(*(part.copy() for part in given))
        if len(at := np.flatnonzero(is_saved)):
            left_out = self.as_new(rows[at], take_rows(found, at), copied[at])
            for whole, part in zip(as_new, left_out, strict=True):
                whole[at] = part
            # A model of format 1 keeps copies, whose labels may differ, so there the vote stands.
            at = at[(found.rdists[at, 1] > 0) | self.space.kind.is_mixed]
            given.support[at] = 1
            given.codes[at] = given.codes[at] if self.predictors else self.codes[copied[at]]
        at, places = self.recognised.find(fingerprints_of(rows))
        given.codes[at], given.support[at] = (part[places] for part in self.recognised[1:])
        given.lengths[at], is_saved[at] = 0, True
        return Labelled(given, as_new, is_saved)

    def _kept_copies(self, rows: Matrix, found: Neighbors) -> Array:
        """Return, for each row, the position of the kept row that equals it up to rounding, or -1."""
        nearest, second = self.classifier.lengths_of(found.rdists[:, :2]).T
        if not self.space.kind.is_mixed:
            is_copy = nearest <= _COPY_RATIO * np.where(second < np.inf, second, 0)
            return np.where(is_copy, found.rows[:, 0], -1)
        # Gower's distance is also 0 between rows that differ only in which values are missing.
        copied, (at, slots) = np.full(len(rows), -1), (found.rdists <= _COPY_UNDER_GOWER).nonzero()
        places = found.rows[at, slots]
        is_copy = (np.isnan(rows[at]) == np.isnan(self.rows[places])).all(axis=1)
        at, firsts = np.unique(at[is_copy], return_index=True)
        copied[at] = places[is_copy][firsts]
        return copied

    def as_new(self, rows: Matrix, found: Neighbors, own: Array) -> Classified:
        """Classify original rows by leave-one-out. ``own`` is each one's position among the kept rows, or -1.

        A row that is expected to recur keeps its label, since a later copy would find it in the model.
        """
        may_recur = self.are_by_chance | (self.distinct_sizes[self.codes[own]] == 1)
        recurs = (own >= 0) & (self.counts[own] > 1) & may_recur
        votes = self._classify(rows, leave_out(found, np.where(recurs, -1, own)))
        votes.codes[recurs], votes.support[recurs] = self.codes[own[recurs]], 1
        return votes

    def _classify(self, rows: Matrix, found: Neighbors) -> Classified:
        """Classify rows by their neighbours' vote, or by the predictor. A zero embedding is always novel."""
        codes, support, lengths = self.classifier.vote(found)
        if self.predictors:
            predicted = predictions(self.predictors, self.space, rows).astype(np.int32)
            is_overruled = (predicted >= 0) & (predicted != codes)
            codes = np.where(is_overruled, predicted, codes)
            support = np.where(is_overruled, np.minimum(support, 1 - support), support)
        is_zero, noise = self._are_zero(rows), np.int32(self.n_clusters)
        return Classified(np.where(is_zero, noise, codes), support, np.where(is_zero, np.inf, lengths))

    def are_blank(self, rows: Matrix, codes: Array) -> Array:
        """Return whether each row is a zero embedding, or lacks most values that its cluster's rows have."""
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
        """Leave the classifier out of a pickle, since a Dask worker builds its own index."""
        return {name: value for name, value in vars(self).items() if name != "classifier"}
