"""A k-nearest-neighbour classifier that calls a row novel if even its nearest neighbour is too far."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._base.types import Array, Matrix
from ..data.containers.arrays import stack
from ..geometry.distances.panels import SQUARES
from ..geometry.space import Space
from ..neighbors.index import NeighborIndex
from ..neighbors.searches.boxes import BoxSearch
from ..neighbors.searches.brute_force import BruteForce
from ..neighbors.vote import VoteWeights, vote
from ..pairwise.nearest import Neighbors

Arrays = TypeVar("Arrays", bound=tuple[Any, ...])  # a named tuple of arrays, each with an entry for each row
_NEIGHBOURS = 15
# Each vote's weights by rank, and its softening. A sharp vote weighs a neighbour by about 1 / (distance² ×
# √rank), and beats an unweighted vote by 0.04 on real sets. The flat vote, for noisy labels, is nearly even.
_SHARP, _FLAT = (np.arange(2, _NEIGHBOURS + 2) ** -0.5, 0.01), (np.ones(_NEIGHBOURS), 1.0)
_OUTLIER = 3  # A row is an outlier beyond this multiple of its cluster's reach.


class Classified(NamedTuple):
    """The result of the vote for each row. A model's file names arrays after these fields."""

    codes: Array  # the winning class
    support: Array  # the winner's share of the vote
    lengths: Array  # the distance to the nearest training row


@dataclass(frozen=True, eq=False)
class Classifier:
    """Labelled training rows, whose weighted vote classifies other rows. The last class is the noise."""

    space: Space
    codes: Array  # each training row's class
    class_weights: Array  # by class, the number of original rows that one training row represents
    reach: Array  # by class, the greatest distance to a training row at which a row is not novel
    is_sharp: bool = True

    @functools.cached_property
    def _index(self) -> NeighborIndex:
        # The searches are named, since a saved model must give the same labels in every later release.
        return NeighborIndex(self.space, searches=(BoxSearch, BruteForce))

    def nearest(self, rows: Matrix) -> Neighbors:
        """Return each row's nearest training rows, with one to spare for ``leave_out``."""
        return self._index.query(rows, _NEIGHBOURS + 1, exact=False)

    def vote(self, found: Neighbors) -> Classified:
        squares = found.rdists if self.space.distance.norm == SQUARES else found.rdists**2
        weights = VoteWeights(self.class_weights, *(_SHARP if self.is_sharp else _FLAT))
        winners, shares = vote(squares, found.rows, self.codes, weights)
        return Classified(winners, shares, self.lengths_of(found.rdists[:, 0]))

    def lengths_of(self, rdists: Array) -> Array:
        """Convert reduced distances to distances between embedded rows: chords, under cosine distance."""
        return np.sqrt(rdists) if self.space.distance.norm == SQUARES else rdists

    def are_novel(self, votes: Classified) -> Array:
        return ~(votes.lengths <= self.reach[votes.codes])

    def are_outliers(self, votes: Classified) -> Array:
        """Return whether each row lies so far past its class's ``reach`` that shape tests omit it."""
        return ~(votes.lengths <= _OUTLIER * self.reach[votes.codes])

    def outcomes(self, votes: Classified) -> Array:
        """Return each row's winning class, or the number of classes if the row is novel."""
        return np.where(self.are_novel(votes), np.int32(len(self.reach)), votes.codes)


def leave_out(found: Neighbors, own: Array) -> Neighbors:
    """Return the neighbours without training row ``own[i]`` in row i's list. An entry of -1 removes none."""
    order = np.argsort((found.rows == own[:, None]) & np.isfinite(found.rdists), axis=1, kind="stable")
    rdists, places = (np.take_along_axis(part, order, 1) for part in found)
    rdists[places == own[:, None]] = np.inf
    return Neighbors(rdists, places)


def take_rows(arrays: Arrays, at: Any) -> Arrays:
    """Return a named tuple of arrays with each array indexed by ``at``."""
    return type(arrays)(*(array[at] for array in arrays))


def join_rows(parts: Iterable[Arrays]) -> Arrays:
    """Concatenate named tuples of arrays, field by field."""
    parts = list(parts)
    return type(parts[0])(*map(stack, zip(*parts, strict=True)))
