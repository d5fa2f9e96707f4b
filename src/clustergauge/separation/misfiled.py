"""Find rows whose neighbours belong to another cluster, and noise rows that lie inside a cluster.

Each row's nearest reference rows vote for their own labels. A vote weighs
link weight × trust / (share of its cluster that was sampled × size of its cluster ** 0.3), where trust is
low for a reference row that lost a first round of the vote. LDA then reweighs each label's total.
"""

from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..compute import blocks
from ..duplicates.distinct import Distinct, without_repeats
from ..geometry.space import Sample, Space
from ..neighbors.graph import RANKED, Links, as_matrix, directed_rank_graph, links_of, rank_weights
from ..neighbors.index import NeighborIndex
from ..neighbors.reference_rows import draw_reference_rows, lend_neighbours, reference_count
from ..neighbors.vote import tally
from ..pairwise.reductions import TREE_COLUMNS
from .discriminants import Discriminants
from .tuned import FEWEST_JUDGED

_FEWEST_REFERENCES = 5  # A cluster with fewer sampled rows could not win the vote even for its own rows.
_SIZE_POWER = 0.3  # A small cluster's votes weigh more, but not enough to claim a large neighbour's rows.
_FULL_TRUST = 0.5  # Trust falls in proportion once a row's own label has less than this of the winner's vote.
_LEAST_TRUST = 0.01  # This is added to every trust, so that no row is left without any vote.
_LDA_OFFSET = 0.3  # This is added to LDA's probability, so that LDA can tip a vote but not overturn it.
_MISFILED = 0.05  # the ratio of own to rival vote at which precision and recall are about equal
# A row is inside a cluster if the mean distance to its 5 nearest reference rows is no more than for 95% of
# that cluster's reference rows.
_NEAREST, _INSIDE = 5, 0.95
_CLAIMED = 0.5  # A cluster needs this share of a noise row's vote, so a row between two is left alone.
_AT_ONCE = 2**12  # rows


class Votes(NamedTuple):
    """The result of the neighbours' vote on each row."""

    confidence: Array  # its own label's share; NaN if it is blank or its cluster has too few reference rows
    suggested: Array  # the code of the cluster where it belongs instead, or -1


def vote(space: Space, codes: Array, distinct: Distinct, typical: Space, seed: int) -> Votes:
    """Return how far each row's neighbours support its label, and the cluster that they suggest instead.

    Noise (-1) votes as one more label. ``typical`` is a sample of a few thousand rows, for LDA's axes.
    """
    found, stand_ins = Votes(np.ones(space.n_rows), np.full(space.n_rows, -1, np.int32)), distinct.stand_ins
    if len(distinct.rows) < 2 or codes[distinct.rows].max() < 0:
        return found
    count = reference_count(space, int(codes.max()) + 1)
    sample, shares = draw_reference_rows(space, distinct.rows, codes, count, RANKED, seed)
    if len(sample.rows) == len(distinct.rows):
        lend_neighbours(without_repeats(space)[0], sample)
    labels = codes % np.int32(len(shares))  # The noise is now the last label.
    sizes = np.bincount(labels[distinct.rows], None, len(shares))
    reference = _Reference(space, sample, labels, sizes, shares, typical)

    def check_reference_rows(rows: Array) -> None:
        weights, lengths = reference.graph[places[rows]], reference.links.lengths[places[rows]]
        found.confidence[rows], found.suggested[rows] = reference.vote_on(rows, weights, lengths)

    def check_other_rows(rows: Array) -> None:
        # In a k-d tree one neighbour costs far less than thirty, and settles a row deep in its own cluster.
        if space.n_columns <= TREE_COLUMNS:
            nearest = index.query_rows(rows, 1, exact=False).rows[:, 0]
            rows = rows[reference.unanimous[nearest] != labels[rows]]
        if len(rows):
            rdists, targets = index.query_rows(rows, reference.links.rows.shape[1], exact=False)
            links = Links(targets, space.distance.lengths(rdists))
            weights = as_matrix(links, rank_weights(links, reference.links), len(sample.rows))
            found.confidence[rows], found.suggested[rows] = reference.vote_on(rows, weights, links.lengths)

    # A copy takes the result of the row that stands in for it, unless their labels differ.
    is_copy = (stand_ins != np.arange(space.n_rows)) & (labels[stand_ins] == labels)
    is_asked, places = ~is_copy & (stand_ins >= 0), np.full(space.n_rows, -1, np.int32)
    places[sample.rows] = np.arange(len(sample.rows))
    places = places[stand_ins]  # the place of each row's stand-in among the reference rows, or -1
    blocks.each(check_reference_rows, _in_blocks(is_asked & (places >= 0)))
    if others := _in_blocks(is_asked & (places < 0)):
        index = NeighborIndex(space, sample.rows)
        blocks.each(check_other_rows, others, "Checking rows")
    for column in found:
        column[is_copy] = column[stand_ins[is_copy]]
    unknown = ((shares < 1) & (shares * sizes < _FEWEST_REFERENCES))[labels] | (stand_ins < 0)
    found.confidence[unknown], found.suggested[unknown] = np.nan, -1
    return found


class _Reference:
    """The rows that vote, with their weights. ``shares`` is the sampled fraction of each label's rows."""

    def __init__(
        self, space: Space, sample: Sample, labels: Array, sizes: Array, shares: Array, typical: Space
    ) -> None:
        import pandas as pd
        from scipy import sparse

        self.space, self.labels, self.sizes, self.noise = space, labels, sizes, len(sizes) - 1
        self.graph, own = directed_rank_graph(sample.space), labels[sample.rows]
        weights = (1 / shares / np.maximum(sizes, 1) ** _SIZE_POWER)[own]
        self.ballots = sparse.csr_array((weights, own, np.arange(len(own) + 1)), (len(own), len(sizes)))
        first = tally(self.graph @ self.ballots, own)
        trust = np.minimum(1, first.own / np.maximum(first.own, first.rival) / _FULL_TRUST) + _LEAST_TRUST
        self.ballots.data *= trust
        self.lda = Discriminants.of(sample.space, own, trust, self.noise, typical)
        self.links = links_of(sample.space, RANKED, exact=False)
        reach = pd.Series(self.links.lengths[:, :_NEAREST].mean(axis=1)).groupby(own).quantile(_INSIDE)
        self.reach = reach.reindex(range(len(sizes)), fill_value=0).to_numpy()
        self.unanimous = np.where((own[self.links.rows] == own[:, None]).all(axis=1), own, -1)

    def vote_on(self, rows: Array, link_weights: Matrix, lengths: Array) -> Votes:
        """Return the vote on some rows, given the weights and lengths of their links to reference rows."""
        own, support = self.labels[rows], link_weights @ self.ballots
        if self.lda is not None:
            support.data *= _LDA_OFFSET + self.lda.posteriors(self.space, rows, support)
        for_own, for_rival, rival = tally(support, own, self.noise)
        inside = lengths[:, :_NEAREST].mean(axis=1) <= self.reach[rival]
        # A tiny cluster is outvoted wherever it lies, so its rows move only from inside one that is not tiny.
        inside &= self.sizes[rival] >= FEWEST_JUDGED
        misfiled = (for_own < _MISFILED * for_rival) & (inside | (self.sizes[own] >= FEWEST_JUDGED))
        moves = np.where(own == self.noise, inside & (for_rival > _CLAIMED), misfiled)
        return Votes(for_own, np.where(moves, rival, -1))


def _in_blocks(mask: Array) -> list[Array]:
    rows = np.flatnonzero(mask)
    return [rows[low:high] for low, high in blocks.spans(len(rows), _AT_ONCE)]
