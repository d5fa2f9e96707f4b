"""New groups: clusters of later rows in places that held almost none of the original rows.

Most rows of a new topic or cell type are within reach of some saved cluster, so all rows are searched, and
not only the novel ones. Chance makes such groups too, and far larger ones in many columns than in few. So a
group must pass a permutation test, in which the same rows are marked as original or later at random.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...data.containers.arrays import stack
from ...geometry.space import Space
from ...neighbors.graph import Links, links_of
from ..classifier import Classifier, join_rows, take_rows
from ..labelling import SampledRows, groups_of
from ..reference import Reference
from .samples import Samples
from .statistics import FEWEST_ROWS, compare_shapes, squared_distances

_FEWEST_SEARCHED, MOST_SEARCHED = 500, 2000  # Within these bounds, both samples give equally many rows.
_SMALLEST_GROUP, _LEAST_SHARE, _MOST_GROUPS = 5, 0.01, 8  # A group needs this many later rows and this share.
_NEIGHBOURS = 30
_DENSER = 4  # Around a core row, later rows are this many times as dense as original ones.
_FEWEST_AROUND = 3  # the fewest later neighbours that a core row has
_LONGEST_LINK = 1.5  # times the target row's longest link, so that no outlier bridges two groups
_DIVIDING = 4  # A link joins two groups if it is this many times the distance to a row's fourth neighbour.
_PERMUTATIONS = 300  # Chance then gives a group to about one batch in 300.
_EARLY_STOP, _FAR_STRONGER = 40, 2  # The test stops after 40 if the group has twice their strongest evidence.
_Z = 2.0  # A cluster has gained or lost rows if its count is off by this many standard errors.
_COMPARED = 100  # the most rows of a group, or of a cluster, whose shapes are compared
_SCATTERED = 1.1  # the limit on a group's mean squared distance, relative to that from the original rows
_WIDEST = 4  # the limit on a group's width, relative to a saved cluster's
_EDGE_SHIFT = 0.4  # If the rest of a cluster has moved this many SD, the group is only its leading edge.
_LEAST_SHIFT = 1.5  # A group centred fewer SD than this from its nearest cluster is only a ring around it.


class NewGroups(NamedTuple):
    """The new groups, largest first, and what is needed to find their other rows."""

    classifier: Classifier  # Its classes are the groups, and last the rows in no group.
    nearest: list[int]  # each group's nearest cluster, or -1
    overlapped: Array  # the codes that the model's vote gave to the groups' rows


def find_groups(
    reference: Reference, samples: Samples, sampled: SampledRows, novel_rose: bool, rng: np.random.Generator
) -> tuple[NewGroups | None, Array]:
    """Return the new groups, or None if there are none, and the group of each sampled row, or -1."""
    groups, n_then = np.full(len(sampled.ids), -1), min(len(samples.then), MOST_SEARCHED)
    if len(samples.now) < FEWEST_ROWS or not n_then:
        return None, groups
    then, now = samples.then.take(slice(n_then)), samples.now.take(slice(max(n_then, _FEWEST_SEARCHED)))
    order = rng.permutation(n_then + len(now))
    space = reference.space.around(stack([then.rows, now.rows])[order])
    votes = take_rows(join_rows([then.votes, now.votes]), order)
    is_novel = reference.classifier.are_novel(votes)
    pool = _Pool(space, order >= n_then, votes.codes, is_novel, reference.n_clusters)
    if (found := pool.new_groups(novel_rose, rng)) is None:
        return None, groups
    if len(near := np.flatnonzero(np.isin(sampled.winners, found.overlapped))):
        groups[near] = groups_of(reference, found.classifier, sampled.rows[near])
    has_every_group = len(np.unique(groups[groups >= 0])) == len(found.nearest)
    return (found, groups) if has_every_group else (None, np.full(len(groups), -1))


@dataclass(frozen=True, eq=False)
class _Pool:
    """Original and later rows together, in random order, so that no tie in distance favours either."""

    space: Space
    is_later: Array
    codes: Array  # the winner of each row's vote
    is_novel: Array
    noise: int  # the noise's code

    def new_groups(self, novel_rose: bool, rng: np.random.Generator) -> NewGroups | None:
        links, later = links_of(self.space, _NEIGHBOURS, exact=True), np.flatnonzero(self.is_later)
        parts, evidence = _dense_components(links, self.is_later, self.is_later.mean())
        parts = self._split_novel_components(parts, links)
        sizes, groups, nearest = np.bincount(parts + 1, minlength=2)[1:], np.full(len(parts), -1), list[int]()
        for part in np.argsort(-sizes, kind="stable")[:_MOST_GROUPS].tolist():
            members = np.flatnonzero(parts == part)
            if len(members) < max(_SMALLEST_GROUP, _LEAST_SHARE * len(later)):
                break
            is_novel, cluster = self.is_novel[members].mean() > 1 / 2, self._nearest_cluster(members, links)
            if not self._is_compact(members) or self._shift(members, cluster) < _LEAST_SHIFT:
                continue
            if not is_novel and self._is_a_moved_cluster(members):
                continue
            if (is_novel and novel_rose) or self._beats_chance(links, members, evidence, rng):
                groups[members] = len(nearest)
                nearest.append(cluster)
        if not nearest:
            return None
        count = len(nearest) + 1
        found = Classifier(self.space.subset(later), groups[later] % count, np.ones(count), np.zeros(count))
        lengths = found.lengths_of(self.space.distance.rdists_of(links.lengths[later, _FEWEST_AROUND]))
        np.maximum.at(found.reach, found.codes, lengths)
        return NewGroups(found, nearest, np.unique(self.codes[groups >= 0]))

    def _split_novel_components(self, parts: Array, links: Links) -> Array:
        """Return the components, with the mostly novel ones cut at their long links.

        Small groups that are far from all original rows are each other's neighbours, however far apart.
        """
        radii = links.lengths[:, _SMALLEST_GROUP - 2]
        is_short = links.lengths <= _DIVIDING * np.minimum(radii[:, None], radii[links.rows])
        starts, slots = (is_short & (parts[links.rows] == parts[:, None])).nonzero()
        pieces, divided = _components(starts, links.rows[starts, slots], len(parts)), parts.copy()
        for part in np.flatnonzero(np.bincount(parts + 1)[1:] >= 2 * _SMALLEST_GROUP).tolist():
            members = np.flatnonzero(parts == part)
            n_pieces = np.sum(np.bincount(pieces[members]) >= _SMALLEST_GROUP)
            if n_pieces > 1 and self.is_novel[members].mean() > 1 / 2:
                divided[members] = len(parts) + pieces[members]
        return divided

    def _nearest_cluster(self, members: Array, links: Links) -> int:
        """Return the commonest cluster among the members, or else among their neighbours, or else -1."""
        near = self.codes[members if (self.codes[members] < self.noise).any() else links.rows[members]]
        near = near[near < self.noise]
        return int(np.bincount(near).argmax()) if len(near) else -1

    def _is_compact(self, members: Array) -> bool:
        """Return False for rows that are scattered among the original rows, or far wider than a cluster."""
        own, first = members[:_COMPARED], np.flatnonzero(~self.is_later)[: 2 * _COMPARED]
        squares, count = squared_distances(self.space.subset(np.r_[own, first])), len(own)
        within, codes = squares[:count, :count].sum() / (count * (count - 1)), self.codes[first]
        in_clusters = squares[count:, count:][np.triu((codes == codes[:, None]) & (codes < self.noise), 1)]
        is_wide = in_clusters.any() and within > _WIDEST**2 * in_clusters.mean()
        return bool(within <= _SCATTERED * squares[:count, count:].mean() and not is_wide)

    def _shift(self, rows: Array, cluster: int) -> float:
        """Return how many SD these later rows lie from a cluster's original rows, or NaN if rows are few."""
        first = np.flatnonzero(~self.is_later & (self.codes == cluster))[:_COMPARED]
        if min(len(first), len(rows)) < _SMALLEST_GROUP:
            return np.nan
        return compare_shapes(self.space.subset(np.r_[first, rows[:_COMPARED]]), len(first)).shift

    def _is_a_moved_cluster(self, members: Array) -> bool:
        """Return whether the group is a saved cluster that moved, whose other rows dwindled or shifted."""
        cluster = int(np.bincount(self.codes[members]).argmax())
        rest = np.setdiff1d(np.flatnonzero(self.is_later & (self.codes == cluster)), members)
        ratio = (self.is_later.sum() - len(members)) / (~self.is_later).sum()
        expected = ratio * np.sum(~self.is_later & (self.codes == cluster))
        inside, lost = np.sum(self.codes[members] == cluster), expected - len(rest)
        if lost > max(inside / 2, margin := _Z * np.sqrt(expected * (1 + ratio))):
            return True
        return bool(inside - lost < margin and self._shift(rest, cluster) > _EDGE_SHIFT)

    def _beats_chance(self, links: Links, members: Array, evidence: Array, rng: np.random.Generator) -> bool:
        """Return whether a group's evidence beats that of every group found when rows are marked at random.

        The rows of a cluster that has grown, even without the group, are marked as later more often.
        """
        codes, overall = np.delete(self.codes, members), self.is_later.mean()
        sizes = np.bincount(codes, minlength=self.noise + 1).clip(1)
        shares = np.bincount(codes, np.delete(self.is_later, members), self.noise + 1) / sizes
        has_grown = shares > overall + _Z * np.sqrt(overall * (1 - overall) / sizes)
        chances = np.where(has_grown, shares, overall)[self.codes]
        observed, strongest = evidence[members].sum(), 0.0
        for done in range(1, _PERMUTATIONS + 1):
            blocks.checkpoint()
            parts, by_chance = _dense_components(links, rng.random(len(chances)) < chances, overall)
            strongest = max(strongest, np.bincount(parts + 1, by_chance).max())
            if strongest >= observed or (done >= _EARLY_STOP and observed > _FAR_STRONGER * strongest):
                break
        return bool(observed > strongest)


def _dense_components(near: Links, is_later: Array, share: float) -> tuple[Array, Array]:
    """Return each row's connected component of core rows, or -1, and each row's evidence for a group.

    A core row is a later row whose k nearest neighbours are nearly all later rows, for some k. Its evidence
    is the largest log likelihood ratio, over k, of an excess of later rows over their overall ``share``.
    """
    links, later = near.rows, np.flatnonzero(is_later)
    ranks, around = np.arange(1, links.shape[1] + 1), is_later[links[later]].cumsum(axis=1)
    needed = np.maximum(_DENSER * share / (1 - share) * (ranks - around + 1), _FEWEST_AROUND)
    counts, evidence = np.zeros(len(links), np.int64), np.zeros(len(links))
    counts[later] = (((around >= needed) | (around == ranks[-1])) * ranks).max(axis=1)
    cores, denser = np.flatnonzero(is_core := counts > 0), _DENSER**2
    log_ratios = around[is_core[later]] * np.log(denser) - ranks * np.log1p((denser - 1) * share)
    evidence[cores] = log_ratios.max(axis=1, initial=0)
    may_join = near.lengths[cores] <= _LONGEST_LINK * near.lengths[links[cores], -1]
    starts, slots = ((ranks <= counts[cores, None]) & is_core[links[cores]] & may_join).nonzero()
    parts = np.where(is_core, _components(cores[starts], links[cores[starts], slots], len(links)), -1)
    return np.where(is_later & ~is_core, parts[links[:, 0]], parts), evidence


def _components(starts: Array, ends: Array, n_rows: int) -> Array:
    from scipy.sparse import csgraph, csr_array

    graph = csr_array((np.ones(len(starts)), (starts, ends)), (n_rows, n_rows))
    return csgraph.connected_components(graph, directed=False)[1]
