"""Groups of later rows that lie where the first rows had next to none.

Most rows of a new topic or cell type are within reach of some saved cluster, so all rows are searched, and
not only the novel ones. Chance makes such groups too, and far larger ones in many columns than in few. So a
group must be stronger than any that comes of dealing the same rows to then and now at random.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...geometry.space import Space
from ...neighbors.graph import (
    Links,
    links_of,
)
from ..classifier import Classifier
from .statistics import Shape, compare_shapes, squares_among

# As many later rows are searched as first ones, within these bounds. A group of the least share has twenty
# among the most.
FEWEST_SEARCHED, MOST_SEARCHED = 500, 2000
_FEWEST_ROWS, _LEAST_SHARE = 5, 0.01  # of the batch, in a group
_LINKS = 30
_DENSER = 4  # times as much of the batch lies around a row in a group, as of the first rows
_FEWEST_AROUND = 3  # later rows, to show that
_LONGEST_LINK = 1.5  # times the longest of the row that it reaches, so that no stray row bridges two groups
_DIVIDING = 4  # times the distance to a row's fourth neighbour; a longer link joins two groups
_DEALS = 300  # so chance gives a group to one batch in so many
_FIRST_DEALS, _FAR_LARGER = 40, 2  # they settle it if the group is so many times their largest
_SHORT = 2.0  # standard errors; a cluster that lacks so many rows has moved to the group's place
_COMPARED = 100  # rows of a group, and of its nearest cluster
_SCATTERED = 1.1  # times the squares to the first rows; rows that are farther from each other are no group
_WIDEST = 4  # times a cluster's usual width
_EDGING = 0.4  # standard deviations; if the rest of a cluster has moved so far, the group is its leading edge
_APART = 1.5  # standard deviations between the centres of a group and its nearest cluster
_MOST_GROUPS = 8


class NewGroups(NamedTuple):
    voters: Classifier  # the later rows, coded by their group, largest first; the last code is no group
    nearest: list[int]  # each group's cluster, or -1
    hosts: Array  # the codes that the groups' rows were placed in


@dataclass(frozen=True, eq=False)
class Pool:
    """First and later rows together, in random order, so that no tie favours either."""

    space: Space
    is_later: Array
    codes: Array  # of each row's vote
    is_novel: Array
    noise: int  # its code

    def new_groups(self, has_more_novel: bool, rng: np.random.Generator) -> NewGroups | None:
        links, later = links_of(self.space, _LINKS, exact=True), np.flatnonzero(self.is_later)
        parts, evidence = _parts(links, self.is_later)
        parts = self._with_novel_parts_divided(parts, links)
        sizes, groups, nearest = np.bincount(parts + 1, minlength=2)[1:], np.full(len(parts), -1), list[int]()
        for part in np.argsort(-sizes, kind="stable")[:_MOST_GROUPS].tolist():
            members = np.flatnonzero(parts == part)
            if len(members) < max(_FEWEST_ROWS, _LEAST_SHARE * len(later)):
                break
            is_novel, cluster = self.is_novel[members].mean() > 1 / 2, self._nearest_cluster(members, links)
            if not self._is_compact(members) or self._is_a_ring(members, cluster):
                continue
            if not is_novel and self._has_only_moved(members):
                continue
            if not (is_novel and has_more_novel) and not self._beats_chance(links, members, evidence, rng):
                continue
            groups[members] = len(nearest)
            nearest.append(cluster)
        if not nearest:
            return None
        count = len(nearest) + 1
        voters = Classifier(self.space.subset(later), groups[later] % count, np.ones(count), np.zeros(count))
        lengths = voters.lengths_of(self.space.distance.rdists_of(links.lengths[later, _FEWEST_AROUND]))
        np.maximum.at(voters.reach, voters.codes, lengths)
        return NewGroups(voters, nearest, np.unique(self.codes[groups >= 0]))

    def _with_novel_parts_divided(self, parts: Array, links: Links) -> Array:
        """Small groups far from all first rows are each other's neighbours, however far apart they are."""
        from scipy.sparse import csgraph, csr_array

        around = links.lengths[:, _FEWEST_ROWS - 2]  # to the farthest row of the least group
        is_short = links.lengths <= _DIVIDING * np.minimum(around[:, None], around[links.rows])
        starts, slots = (is_short & (parts[links.rows] == parts[:, None])).nonzero()
        graph = csr_array((np.ones(len(starts)), (starts, links.rows[starts, slots])), (len(parts),) * 2)
        pieces, divided = csgraph.connected_components(graph, directed=False)[1], parts.copy()
        for part in np.flatnonzero(np.bincount(parts + 1)[1:] >= 2 * _FEWEST_ROWS).tolist():
            members = np.flatnonzero(parts == part)
            n_pieces = np.sum(np.bincount(pieces[members]) >= _FEWEST_ROWS)
            if n_pieces > 1 and self.is_novel[members].mean() > 1 / 2:
                divided[members] = len(parts) + pieces[members]
        return divided

    def _nearest_cluster(self, members: Array, links: Links) -> int:
        near = (
            self.codes[members]
            if (self.codes[members] < self.noise).any()
            else self.codes[links.rows[members]]
        )
        near = near[near < self.noise]
        return int(np.bincount(near).argmax()) if len(near) else -1

    def _is_compact(self, members: Array) -> bool:
        """Neither a scatter among all the first rows, nor far wider than their clusters are."""
        own, first = members[:_COMPARED], np.flatnonzero(~self.is_later)[: 2 * _COMPARED]
        squares, count, codes = (
            squares_among(self.space.subset(np.r_[own, first])),
            len(own),
            self.codes[first],
        )
        within = squares[:count, :count].sum() / (count * (count - 1))
        fellows = squares[count:, count:][np.triu((codes == codes[:, None]) & (codes < self.noise), 1)]
        is_wide = fellows.any() and within > _WIDEST**2 * fellows.mean()
        return bool(within <= _SCATTERED * squares[:count, count:].mean() and not is_wide)

    def _shape(self, rows: Array, cluster: int) -> Shape | None:
        """Of some later rows against a cluster's first ones."""
        first = np.flatnonzero(~self.is_later & (self.codes == cluster))[:_COMPARED]
        if min(len(first), len(rows)) < _FEWEST_ROWS:
            return None
        return compare_shapes(self.space.subset(np.r_[first, rows[:_COMPARED]]), len(first))

    def _is_a_ring(self, members: Array, cluster: int) -> bool:
        return (shape := self._shape(members, cluster)) is not None and shape.shift < _APART

    def _has_only_moved(self, members: Array) -> bool:
        """A cluster that moves or narrows crowds one place with rows that another place has lost."""
        host = int(np.bincount(self.codes[members]).argmax())
        rest = np.setdiff1d(np.flatnonzero(self.is_later & (self.codes == host)), members)
        inside, ratio = (
            np.sum(self.codes[members] == host),
            (self.is_later.sum() - len(members)) / (~self.is_later).sum(),
        )
        expected = ratio * np.sum(~self.is_later & (self.codes == host))
        lacking, doubt = expected - len(rest), _SHORT * np.sqrt(expected * (1 + ratio))
        if lacking > max(inside / 2, doubt):
            return True
        shape = self._shape(rest, host) if inside - lacking < doubt else None
        return shape is not None and shape.shift > _EDGING

    def _beats_chance(self, links: Links, members: Array, evidence: Array, rng: np.random.Generator) -> bool:
        """The rows of a cluster that has grown, even without the group, are dealt to now more often."""
        codes, is_later, overall = (
            np.delete(self.codes, members),
            np.delete(self.is_later, members),
            self.is_later.mean(),
        )
        rows = np.bincount(codes, minlength=self.noise + 1)
        shares = np.bincount(codes, is_later, self.noise + 1) / np.maximum(rows, 1)
        has_grown = shares > overall + _SHORT * np.sqrt(overall * (1 - overall) / np.maximum(rows, 1))
        chances, size, largest = (
            np.where(has_grown, shares, overall)[self.codes],
            evidence[members].sum(),
            0.0,
        )
        for deal in range(1, _DEALS + 1):
            blocks.checkpoint()
            parts, dealt = _parts(links, rng.random(len(chances)) < chances, overall)
            largest = max(largest, np.bincount(parts + 1, dealt).max())
            if largest >= size or (deal >= _FIRST_DEALS and size > _FAR_LARGER * largest):
                break
        return bool(size > largest)


def _parts(near: Links, is_later: Array, share: float | None = None) -> tuple[Array, Array]:
    """Each row's part or -1, and the evidence of each core: a later row among nearly all later ones.

    That is the log odds of those neighbours in a group, against chance, for the count that gives the most.
    """
    from scipy.sparse import csgraph, csr_array

    links = near.rows
    share, later = is_later.mean() if share is None else share, np.flatnonzero(is_later)
    steps, around = np.arange(1, links.shape[1] + 1), is_later[links[later]].cumsum(axis=1)
    needed = np.maximum(_DENSER * share / (1 - share) * (steps - around + 1), _FEWEST_AROUND)
    counts, evidence = np.zeros(len(links), np.int64), np.zeros(len(links))
    counts[later] = (((around >= needed) | (around == steps[-1])) * steps).max(axis=1)
    cores, denser = np.flatnonzero(is_core := counts > 0), _DENSER**2
    odds = around[is_core[later]] * np.log(denser) - steps * np.log1p((denser - 1) * share)
    evidence[cores] = odds.max(axis=1, initial=0)
    may_join = near.lengths[cores] <= _LONGEST_LINK * near.lengths[links[cores], -1]
    starts, slots = ((steps <= counts[cores, None]) & is_core[links[cores]] & may_join).nonzero()
    graph = csr_array((np.ones(len(starts)), (cores[starts], links[cores[starts], slots])), (len(links),) * 2)
    parts = np.where(is_core, csgraph.connected_components(graph, directed=False)[1], -1)
    return np.where(is_later & ~is_core, parts[links[:, 0]], parts), evidence
