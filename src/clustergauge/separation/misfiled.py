"""Rows whose neighbours belong to another cluster, and noise rows that sit inside one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..duplicates.distinct import FEWEST_JUDGED, Distinct
from ..geometry.space import Sample, Space
from ..neighbors.graph import (
    RANKED,
    Links,
    as_matrix,
    directed_rank_graph,
    links_of,
    rank_weights,
)
from ..neighbors.index import NeighborIndex
from ..neighbors.reference_rows import draw_reference_rows, reference_count
from ..neighbors.vote import tally
from ..pairwise.reductions import TREE_COLUMNS
from .discriminants import Discriminants

_FEWEST_TO_SPEAK = 5  # voters; a cluster that is drawn more thinly cannot outvote any other for its rows
_AT_ONCE = 2**12  # rows
# A small cluster's votes count for more, but not so much that it claims its large neighbour.
_SIZE_POWER = 0.3
_TRUSTED = 0.5  # of the leading support; a voter with less for its own label loses say in proportion
_LEAST_TRUST = 0.01  # so that a row among doubted voters still hears them
_UNLIKE = 0.3  # what is added to a likeness from 0 to 1, which can then tip a vote but not overturn one
MISFILED = 0.05  # own support over the rival's; under it, precision and recall are about equal
_NEAREST, _INSIDE = 5, 0.95  # a row is inside if so many voters are as near as they are to this many members
_CLAIMED = 0.5  # of a noise row's support; a row between two clusters is left alone


class Votes(NamedTuple):
    """One entry for each row."""

    confidence: Array  # the support for its own label; NaN if it is blank, or its cluster has too few voters
    suggested: Array  # the code of the cluster where it belongs instead, or -1


def vote(space: Space, codes: Array, distinct: Distinct, typical: Space, seed: int) -> Votes:
    """Noise has the code -1, and votes as one more label. ``typical`` is a few thousand of the rows."""
    found = Votes(np.ones(space.n_rows), np.full(space.n_rows, -1, np.int32))
    if len(distinct.rows) < 2 or codes[distinct.rows].max() < 0:
        return found
    count = reference_count(space, int(codes.max()) + 1)
    sample, shares = draw_reference_rows(space, distinct.rows, codes, count, RANKED, seed)
    labels, among = codes % np.int32(len(shares)), links_of(sample.space, RANKED, exact=False)
    election = _Election.of(space, sample, among, labels, distinct.rows, shares, typical)
    say, stand_ins = directed_rank_graph(sample.space), distinct.stand_ins
    # A copy takes the result of the row that stands in for it, unless its own label is another.
    is_echo = (stand_ins != np.arange(space.n_rows)) & (labels[stand_ins] == labels)
    asked = np.flatnonzero(~is_echo & (stand_ins >= 0))
    seats = np.full(space.n_rows, -1, np.int32)
    seats[sample.rows] = np.arange(len(sample.rows))
    seated, others = (asked[(seats[stand_ins[asked]] >= 0) == each] for each in (True, False))

    def of_voters(span: tuple[int, int]) -> None:
        rows = seated[slice(*span)]
        part = seats[stand_ins[rows]]
        found.confidence[rows], found.suggested[rows] = election.count(rows, say[part], among.lengths[part])

    def of_others(span: tuple[int, int]) -> None:
        rows = others[slice(*span)]
        if space.n_columns <= TREE_COLUMNS:  # there the nearest costs far less than thirty
            rows = rows[election.unanimous[index.query_rows(rows, 1, exact=False).rows[:, 0]] != labels[rows]]
        if len(rows):
            rdists, places = index.query_rows(rows, among.rows.shape[1], exact=False)
            links = Links(places, space.distance.lengths(rdists))
            heard = as_matrix(links, rank_weights(links, among), len(sample.rows))
            found.confidence[rows], found.suggested[rows] = election.count(rows, heard, links.lengths)

    blocks.each(of_voters, blocks.spans(len(seated), _AT_ONCE))
    if len(others):
        index = NeighborIndex(space, sample.rows)
        blocks.each(of_others, blocks.spans(len(others), _AT_ONCE), "Checking rows")
    for column in found:
        column[is_echo] = column[stand_ins[is_echo]]
    unheard = ((shares < 1) & (shares * election.sizes < _FEWEST_TO_SPEAK))[labels] | (stand_ins < 0)
    found.confidence[unheard], found.suggested[unheard] = np.nan, -1
    return found


@dataclass(frozen=True)
class _Election:
    """Here the noise is the last label."""

    space: Space
    labels: Array  # of every row
    sizes: Array
    ballots: Matrix  # each voter's weight, in the column of its label
    unanimous: Array  # the label of each voter whose own voters all share it, and else -1
    reach: Array  # how far from its nearest voters a row inside each cluster can be
    discriminants: Discriminants | None

    @classmethod
    def of(
        cls,
        space: Space,
        sample: Sample,
        links: Links,
        labels: Array,
        distinct: Array,
        shares: Array,
        typical: Space,
    ) -> "_Election":
        """A first vote among the voters takes the say from those that are themselves misfiled."""
        import pandas as pd
        from scipy import sparse

        own, sizes = labels[sample.rows], np.bincount(labels[distinct], None, len(shares))
        weights = (1 / shares / np.maximum(sizes, 1) ** _SIZE_POWER)[own]

        def ballots(trust: Array | float) -> Matrix:
            return sparse.csr_array((weights * trust, own, np.arange(len(own) + 1)), (len(own), len(sizes)))

        first = tally(directed_rank_graph(sample.space) @ ballots(1.0), own)
        trust = np.minimum(1, first.own / np.maximum(first.own, first.rival) / _TRUSTED) + _LEAST_TRUST
        reach = pd.Series(_remoteness(links.lengths)).groupby(own).quantile(_INSIDE)
        return cls(
            space,
            labels,
            sizes,
            ballots(trust),
            np.where((own[links.rows] == own[:, None]).all(axis=1), own, -1),
            reach.reindex(range(len(sizes)), fill_value=0).to_numpy(),
            Discriminants.of(sample.space, own, trust, len(sizes) - 1, typical),
        )

    def count(self, rows: Array, say: Matrix, lengths: Array) -> Votes:
        own, noise, support = self.labels[rows], len(self.sizes) - 1, say @ self.ballots
        if self.discriminants is not None:
            support.data *= _UNLIKE + self.discriminants.among(self.space, rows, support)
        found = tally(support, own, noise)
        inside = _remoteness(lengths) <= self.reach[found.suggested]
        # A tiny cluster is outvoted wherever it lies, so it must lie inside one that is not tiny.
        inside &= self.sizes[found.suggested] >= FEWEST_JUDGED
        misfiled = (found.own < MISFILED * found.rival) & (inside | (self.sizes[own] >= FEWEST_JUDGED))
        moves = np.where(own == noise, inside & (found.rival > _CLAIMED), misfiled)
        return Votes(found.own, np.where(moves, found.suggested, -1))


def _remoteness(lengths: Array) -> Array:
    return lengths[:, :_NEAREST].mean(axis=1)
