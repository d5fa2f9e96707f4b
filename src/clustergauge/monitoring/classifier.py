"""Labels for new rows, by a vote of the kept rows that are nearest, unless even those are too far."""

import functools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..geometry.distances.panels import SQUARES
from ..geometry.space import Space
from ..neighbors.index import NeighborIndex
from ..neighbors.searches.boxes import BoxSearch
from ..neighbors.searches.brute_force import BruteForce
from ..neighbors.vote import VoteWeights, vote
from ..pairwise.nearest import Neighbors

VOTERS = 15  # one more is found, as a kept row may have to be left out of its own vote
# In a sharp vote a say falls with the square of the distance, and with the root of the rank, which counts
# where all distances are alike. On real sets it beats an equal vote by 0.04. Noisy labels need a blunt one.
# Each has its say by rank, and a share of the last voter's square that is added to every other.
_SHARP, _BLUNT = (np.arange(2, VOTERS + 2) ** -0.5, 0.01), (np.ones(VOTERS), 1.0)
_FEW_ERRORS = 0.03  # of the rows; labels that the sharp vote gets so nearly right are not noisy
ORDINARY = 0.99  # of the clusters' own rows lie within reach of another
_ORDINARY_IN_EACH = 0.95  # and so many of each, even if it has a longer tail than the rest
_BORROWED_ROWS = 5  # a cluster's usual distance is drawn toward that of all, as if by so many rows
_ROUNDING = 1e-6


class Classified(NamedTuple):
    """One entry for each row."""

    codes: Array  # of the vote's winner; the noise's is the last
    support: Array  # the winner's share of the vote
    lengths: Array  # to the nearest kept row


@dataclass(frozen=True, eq=False)
class Classifier:
    space: Space  # of the kept rows
    codes: Array
    say: Array  # by code, the rows that each kept row stands for
    reach: Array  # by code, the longest length of a row that is not novel
    is_sharp: bool = True

    @functools.cached_property
    def _index(self) -> NeighborIndex:
        """The searches are named, since a saved model must give the same labels in every later release."""
        return NeighborIndex(self.space, searches=(BoxSearch, BruteForce))

    def nearest(self, rows: Matrix) -> Neighbors:
        return self._index.query(rows, VOTERS + 1, exact=False)

    def place(self, rows: Matrix) -> Classified:
        return self.vote(self.nearest(rows))

    def vote(self, found: Neighbors) -> Classified:
        squares = found.rdists if self.space.distance.norm == SQUARES else found.rdists**2
        weights = VoteWeights(self.say, *(_SHARP if self.is_sharp else _BLUNT))
        return Classified(
            *vote(squares, found.rows, self.codes, weights), self.lengths_of(found.rdists[:, 0])
        )

    def is_novel(self, placed: Classified) -> Array:
        return ~(placed.lengths <= self.reach[placed.codes])

    def lengths_of(self, rdists: Array) -> Array:
        """Straight lines between embedded rows, so chords under cosine distance."""
        return np.sqrt(rdists) if self.space.distance.norm == SQUARES else rdists

    def tuned(self, codes: Array, found: Neighbors) -> "Classifier":
        """Blunt if rows with known ``codes`` are often misplaced, unless a sharp vote is clearly better."""
        sharp, blunt = (replace(self, is_sharp=each).vote(found).codes != codes for each in (True, False))
        gain, doubt = int(blunt.sum() - sharp.sum()), math.sqrt(np.sum(sharp != blunt))
        return replace(self, is_sharp=bool(sharp.mean() <= _FEW_ERRORS or gain > doubt))

    def calibrated(self, codes: Array, winners: Array, lengths: Array, is_uniform: Array) -> "Classifier":
        """With a reach for each label, from rows with known ``codes`` that were placed as if they were new.

        One multiple of each label's usual length serves all, as few have the rows for a conformal threshold
        of their own. Rows outside the uniform sample were added for small clusters, and set no multiple.
        """
        count, is_member = len(self.say), codes < len(self.say) - 1
        sizes, borrowed = np.bincount(codes, minlength=count), _BORROWED_ROWS * lengths[is_member].mean()
        sums, is_own = np.bincount(codes, lengths, count) + borrowed, codes == winners
        usual = (sums[winners] - lengths * is_own) / (sizes[winners] - is_own + _BORROWED_ROWS)
        pooled = is_member & is_uniform if (is_member & is_uniform).any() else is_member
        ratios = np.sort((lengths / np.where(usual > 0, usual, np.inf))[pooled])
        limit = ratios[min(math.ceil(ORDINARY * (len(ratios) + 1)), len(ratios)) - 1]
        ranks = np.cumsum(sizes) - sizes + np.floor(_ORDINARY_IN_EACH * np.maximum(sizes - 1, 0)).astype(int)
        own = np.where(sizes > 0, np.append(lengths[np.lexsort((lengths, codes))], 0)[ranks], 0)
        reach = np.maximum(limit * sums / (sizes + _BORROWED_ROWS), own) * (1 + _ROUNDING)
        # A text with no known word, or a row of gaps, shares nothing with any kept row.
        unrelated = math.sqrt(2) if self.space.kind.is_angle else 1 if self.space.kind.is_mixed else math.inf
        return replace(self, reach=np.minimum(reach, unrelated * (1 - _ROUNDING)))


def without(found: Neighbors, own: Array) -> Neighbors:
    """Each row's neighbours, less the kept row at its place in ``own``."""
    order = np.argsort((found.rows == own[:, None]) & np.isfinite(found.rdists), axis=1, kind="stable")
    rdists, places = (np.take_along_axis(part, order, 1) for part in found)
    rdists[places == own[:, None]] = np.inf
    return Neighbors(rdists, places)
