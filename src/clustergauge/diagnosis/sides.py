"""Divide clusters along the data's own groups."""

from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..hierarchy.majority import one_hot
from ..metrics.contingency import contingency_of
from ..separation import tuned
from .comparison import Comparison, share_of
from .structure import Structure, pairs_of


class Sides(NamedTuple):
    """The parts of each cluster that lie in different groups."""

    codes: Array  # each examined row's cluster
    parts: Array  # its side, from 0 for the cluster's largest; -1 if it is on none, or the cluster has one
    together: Array  # for each cluster, how often rows on different sides are together; 1 if it has one side

    def only(self, is_kept: Array) -> "Sides":
        """Return the sides of some clusters alone."""
        return self._replace(parts=np.where(np.append(is_kept, False)[self.codes], self.parts, -1))

    def are_apart(self, structure: Structure, is_asked: Array) -> Array:
        """Return whether each cluster's sides are hardly ever together, with next to no rows between them."""
        # No rows lie between the levels of a rating either, so there an empty gap proves nothing.
        is_asked = is_asked & (self.together < tuned.REAL_PART) & (not structure.has_levels)
        found = np.zeros(len(is_asked), bool)
        parts, asked = self.only(is_asked).parts, np.flatnonzero(is_asked)
        codes = np.where(np.isin(parts, (0, 1)), 2 * self.codes + parts, -1)
        for code, line in zip(asked, structure.lines(codes, 2 * asked, 2 * asked + 1), strict=True):
            errors, ratio = line.dip()
            found[code] = errors >= tuned.DEEP_DIP and ratio < tuned.REAL_PART
        if structure.is_flat and len(asked):
            # No straight line shows the valley between curved shapes, but few neighbour links cross it.
            first, second = (one_hot(np.where(parts == side, self.codes, -1), len(found)) for side in (0, 1))
            links = second.T @ structure.graph
            is_unlinked = (links @ first).diagonal() < tuned.REAL_PART * links.sum(axis=1)
            # A thin curve can break by chance, so most of the smaller side's group must lie elsewhere.
            groups = one_hot(structure.groups)
            is_cut_off = 2 * second.sum(axis=0) < (second.T @ groups).sign() @ groups.sum(axis=0)
            found |= is_unlinked & is_cut_off & np.isclose(self.together, 0)
        return found


def sides_of(comparison: Comparison, is_asked: Array) -> Sides:
    """Return the sides of the clusters that are asked for.

    A side is a real part of its cluster, or else most of a group, as in a cluster of dozens of groups.
    """
    codes, groups, count = comparison.codes, comparison.structure.groups, len(is_asked)
    parts = np.full(len(codes), -1)
    if not len(rows := np.flatnonzero(np.append(is_asked, False)[codes] & (groups >= 0))):
        return Sides(codes, parts, np.ones(count))
    table = contingency_of(codes[rows], groups[rows])
    owners, of_groups, sizes = table.row_names[table.rows], table.column_names[table.columns], table.counts
    is_side = sizes > tuned.REAL_PART * comparison.counts[owners]
    is_side |= 2 * sizes > np.bincount(groups + 1)[of_groups + 1]
    is_side &= sizes >= tuned.FEWEST_JUDGED
    is_side &= np.bincount(owners, is_side, count)[owners] > 1
    order = np.lexsort((-sizes, owners))
    order = order[is_side[order]]
    if not len(order):
        return Sides(codes, parts, np.ones(count))
    owners, sizes, width = owners[order], sizes[order], np.int64(groups.max() + 1)
    keys, own = owners * width + of_groups[order], codes[rows] * width + groups[rows]
    sides = (by_key := np.argsort(keys))[keys.searchsorted(own, sorter=by_key).clip(max=len(keys) - 1)]
    rows, sides = rows[keys[sides] == own], sides[keys[sides] == own]
    parts[rows] = sides - owners.searchsorted(owners[sides])
    in_sides = np.bincount(owners, comparison.structure.pairs_together(rows, sides, len(keys)), count)
    across = comparison.structure.pairs_together(rows, codes[rows], count) - in_sides
    n_across = pairs_of(np.bincount(owners, sizes, count)) - np.bincount(owners, pairs_of(sizes), count)
    return Sides(codes, parts, share_of(across, n_across, 1))
