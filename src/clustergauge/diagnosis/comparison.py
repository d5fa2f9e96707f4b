"""One labeling set against the data's own groups. Quality, statuses, verdict and mending all read this.

Two rows are *together* with the weight of the structure's labelings that put them in one group.
"""

import functools

import numpy as np

from .._base.types import Array, Matrix
from ..hierarchy.majority import one_hot
from ..metrics.contingency import contingency_of
from ..separation import tuned
from .islands import islands_of
from .structure import Structure, cohesion_of, pairs_of

_CANDIDATES = 3  # This many of a cluster's closest clusters in the graph are tried as its partner.


class Comparison:
    """The figures of each cluster, and of the whole labeling.

    ``codes`` labels the structure's rows, with -1 for noise. ``sizes`` counts all rows of each cluster. The
    rows that are ``is_blank`` say nothing about their cluster.
    """

    def __init__(self, structure: Structure, codes: Array, sizes: Array, is_blank: Array) -> None:
        from scipy import sparse

        self.codes, self.sizes, count = np.where(is_blank, -1, codes), sizes, len(sizes)
        self._given, self._is_blank, self.is_island = (
            structure,
            is_blank,
            islands_of(structure, self.codes, sizes),
        )
        self.structure = (
            structure.with_groups(self.codes, self.is_island, True) if self.is_island.any() else structure
        )
        self.is_judged = ~(self.structure.is_background | is_blank)
        own = self.codes[self.is_judged] % (count + 1)  # In the tables, noise is one more cluster at the end.
        self._counts = np.bincount(own, minlength=count + 1)
        self.counts = self._counts[:-1]  # the distinct rows of each cluster that are judged
        self.n_examined = np.bincount(self.codes + 1, minlength=count + 1)[1:]  # the same, with background
        tables, weights, self.overlap = [], [], np.zeros(count)
        for groups, weight in self.structure.members:
            table = contingency_of(own, groups[self.is_judged])
            rows, columns, cells = table.row_names[table.rows], table.columns, table.counts
            best = np.zeros(count + 1)
            np.maximum.at(best, rows, cells / (self._counts[rows] + table.column_totals[columns] - cells))
            self.overlap += weight * best[:-1]
            tables.append(sparse.csr_array((cells * 1.0, (rows, columns)), (count + 1, table.shape[1])))
            weights.append(np.full(table.shape[1], weight))
        self._cells, self._weights = sparse.hstack(tables, format="csr"), np.concatenate(weights)
        totals, n_rows = self._cells.sum(axis=0), len(own)
        # These are weighted counts of ordered pairs of different rows that are together.
        self._within = (self._cells.power(2) @ self._weights - self._counts)[:-1]
        self._pairs, self._in_all = pairs_of(self.counts), totals**2 @ self._weights - n_rows
        self.by_chance = float(share_of(self._in_all, n_rows * (n_rows - 1.0), 0))  # of any two rows

    def with_subgroups(self, are_groups: Array) -> "Comparison":
        """Return the comparison with these clusters as a second right grouping of their rows."""
        structure = self._given.with_groups(self.codes, are_groups, False)
        return Comparison(structure, self.codes, self.sizes, self._is_blank)

    @property
    def together(self) -> Array:
        """How often two rows of each cluster are together. It is 1 if the cluster lies in one group."""
        return share_of(self._within, self._pairs, self.counts > 0)

    @property
    def beyond_chance(self) -> Array:
        """``together``, on a scale from 0 for chance to 1 for always."""
        return share_of(self.together - self.by_chance, 1 - self.by_chance, 1)

    @property
    def agreement(self) -> float:
        """The adjusted Rand index, from the expected counts of pairs. Each noise row is alone."""
        own, by_chance = self._pairs.sum(), self._pairs.sum() * self.by_chance
        most = (own + self._in_all) / 2 - by_chance
        return float(share_of(self._within.sum() - by_chance, most, float(self.is_island.any())).clip(0, 1))

    @property
    def nesting(self) -> float:
        """How far the clusters lie within groups, or else the groups within clusters. Chance gives 0."""
        own, by_chance = self._pairs.sum(), self._pairs.sum() * self.by_chance
        return float(share_of(self._within.sum() - by_chance, min(own, self._in_all) - by_chance, 0))

    @property
    def merit(self) -> float:
        """The sum over pairs of rows in one cluster of how often they are together, less ``SAME_GROUP``."""
        return float(self._within.sum() - tuned.SAME_GROUP * self._pairs.sum())

    def together_with(self, first: Array, second: Array) -> Array:
        """Return how often a row of each of the ``first`` clusters is together with one of the ``second``."""
        pairs = (self._cells[first] * self._cells[second]) @ self._weights
        return share_of(pairs, self.counts[first] * (self.counts[second] * 1.0), 0)

    @functools.cached_property
    def links(self) -> Matrix:
        """The share of each cluster's link weight that goes to each cluster. The last is the noise."""
        members = one_hot(self.codes % (len(self.sizes) + 1), len(self.sizes) + 1)
        links = (members.T @ self.structure.graph @ members).tocsr()
        links.data /= np.repeat(np.maximum(links.sum(axis=1), 1e-300), np.diff(links.indptr))
        return links

    @property
    def inside(self) -> Array:
        """The weighted share of each cluster's rows' neighbours that are in it."""
        return self.links.diagonal()[:-1]

    @property
    def shares(self) -> Array:
        """What ``inside`` would be under random labels."""
        return self.n_examined / len(self.codes)

    @property
    def cohesion(self) -> Array:
        return cohesion_of(self.inside, self.shares)

    def toward(self, others: Array) -> Array:
        """Return the share of each cluster's rows' neighbours that are in its entry of ``others``."""
        return (self.links[:-1] * one_hot(others, len(others) + 1)).sum(axis=1)

    def mingled(self, may_be: Array) -> Array:
        """Return, for each cluster, the one of ``may_be`` whose rows lie among its own, or -1.

        Row for row, two such clusters link to each other nearly as much as within, as random halves do.
        """
        links, within = self.links[:-1, :-1].tocoo(), self.inside / self.shares.clip(1e-300)
        ratios = links.data / self.shares[links.col] / np.sqrt(within[links.row] * within[links.col]).clip(1)
        kept = np.flatnonzero((links.row != links.col) & may_be[links.row] & may_be[links.col])
        kept = kept[np.argsort(ratios[kept], kind="stable")]
        found, kept = np.full(len(self.sizes), -1), kept[ratios[kept] >= tuned.MOSTLY][::-1]
        firsts, at = np.unique(links.row[kept], return_index=True)
        found[firsts] = links.col[kept[at]]
        return found

    def partners(self, may_be: Array) -> tuple[Array, Array]:
        """Return, for each cluster, the one of ``may_be`` that it is most often together with, and how often.

        Those tried are its closest in the graph, and the largest other cluster in its main group.
        """
        count, links = len(self.sizes), self.links[:-1, :-1].tocoo()
        kept = (links.row != links.col) & may_be[links.col]
        first, second = links.row[kept], links.col[kept]
        # The root is a compromise: raw weight favours large clusters, and weight per row is noisy.
        order = np.lexsort((-links.data[kept] / np.sqrt(self.shares[second]), first))
        order = order[np.arange(len(order)) - first[order].searchsorted(first[order]) < _CANDIDATES]
        mates = self._group_mates(may_be)
        first, second = (
            np.r_[first[order], np.flatnonzero(mates >= 0)],
            np.r_[second[order], mates[mates >= 0]],
        )
        together = self.together_with(first, second)
        # A tiny cluster is the partner only if no other would do. Of equally good ones, the closest is.
        is_last = (self.sizes[second] < tuned.FEWEST_JUDGED) | (together <= tuned.SAME_GROUP)
        order = np.lexsort((-together.round(2), is_last, first))
        best = order[np.unique(first[order], return_index=True)[1]]
        partners, how_often = np.full(count, -1), np.zeros(count)
        partners[first[best]], how_often[first[best]] = second[best], together[best]
        return partners, how_often

    @functools.cached_property
    def main_groups(self) -> Array:
        """The group that holds most of each cluster's rows, or -1 if none holds any."""
        table = one_hot(self.codes, len(self.sizes)).T @ one_hot(self.structure.groups)
        return np.where(table.sum(axis=1) > 0, np.ravel(table.argmax(axis=1)), -1)[: len(self.sizes)]

    def _group_mates(self, may_be: Array) -> Array:
        """Return, for each cluster, the largest other one with the same main group, or -1."""
        count, main = len(self.sizes), self.main_groups
        order = np.lexsort((-self.counts, ~may_be, main))
        firsts = main[order].searchsorted(main)
        mates = order[(firsts + (order[firsts] == np.arange(count))).clip(max=count - 1)]
        return np.where(
            (main[mates] == main) & (main >= 0) & may_be[mates] & (mates != np.arange(count)), mates, -1
        )


def share_of(part: Array | float, whole: Array | float, otherwise: Array | float) -> Array:
    """Return part / whole for counts of pairs, and ``otherwise`` where there are no pairs."""
    return np.where(np.greater(whole, 1e-6), part / np.maximum(whole, 1e-6), otherwise)
