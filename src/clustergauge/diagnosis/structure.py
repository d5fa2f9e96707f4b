"""The groups that the data shows without any labels, as weighted labelings of its distinct rows.

These are the hierarchy's levels and cuts, with two corrections. The hierarchy slices a long shape in a few
dimensions, so there a density peak replaces the slices that no dips separate. And it slices data that has
no groups at all, which is therefore one mass unless it has valleys, or dips between persistent groups.
"""

import functools
import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..cluster.numbering import by_size
from ..compute import blas
from ..geometry.axes import FEW_AXES, GROUP_AXES, MOST_AXES, axes_of
from ..geometry.space import Space
from ..hierarchy.building import Hierarchy
from ..hierarchy.majority import one_hot
from ..metrics.contingency import contingency_of
from ..neighbors.graph import rank_graph
from ..sampling import evenly_spaced
from ..separation import tuned
from ..separation.gaussian_components import GaussianComponents, Line

_MOST_PLACED = 200_000  # The axes of more rows than this would take too much memory.


class Peaks(NamedTuple):
    """Each row's density peak. Rows with no valley among them are all on one."""

    codes: Array
    is_background: Array


@dataclass(frozen=True, eq=False)
class Structure:
    """The data's own groups. Every array has an entry for each distinct row."""

    members: list[tuple[Array, float]]  # labelings without noise, and weights that sum to 1
    groups: Array  # the likeliest groups, with -1 for rows that belong nowhere
    is_background: Array  # whether a row lies so far from any density peak that any label is fair
    space: Space  # the rows, with any counts and categories made continuous
    linked: Space  # the space whose neighbours are linked: the same, or the user's graph
    persistence: float  # how little the hierarchy's likely levels change with the resolution, from 0 to 1
    is_flat: bool  # whether a few axes show the rows well
    has_levels: bool = False  # whether columns of counts, ratings or categories were made continuous

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def has_groups(self) -> bool:
        return self.n_groups > 1

    @property
    def graph(self) -> Matrix:
        from scipy import sparse

        return rank_graph(self.linked) if len(self.groups) > 1 else sparse.csr_array((1, 1))

    @functools.cached_property
    def cohesion(self) -> float:
        """The rows' mean of the cohesion of their own group."""
        members = one_hot(self.groups)
        links, sizes = members.T @ self.graph, members.sum(axis=0)
        inside = (links @ members).diagonal() / np.maximum(links.sum(axis=1), 1e-300)
        return float(cohesion_of(inside, sizes / len(self.groups)) @ sizes / max(sizes.sum(), 1))

    def points(self, rows: Array) -> tuple[Array, Array]:
        """Return these rows, or some if they are very many, and their places on the main axes."""
        if self.space.n_rows <= _MOST_PLACED:
            return rows, axes_of(self.space, GROUP_AXES).points[rows]
        rows = rows[evenly_spaced(len(rows), _MOST_PLACED // 4)]
        return rows, axes_of(self.space.subset(rows), GROUP_AXES).points

    def lines(self, codes: Array, first: Array, second: Array, n_axes: int = MOST_AXES) -> list[Line]:
        """Return each pair of clusters' places along the direction that best tells them apart."""
        if not len(first):
            return []
        rows = np.flatnonzero(np.isin(codes, np.r_[first, second]))
        rows, points = self.points(rows[np.argsort(codes[rows], kind="stable")])
        names, own = np.unique(codes[rows], return_inverse=True)
        places, unseen = dict(zip(names.tolist(), itertools.count())), Line(np.zeros(1), np.zeros(1))
        pairs = zip(first.tolist(), second.tolist(), strict=True)
        with blas.one_thread():
            fitted = GaussianComponents.of(points[:, :n_axes], own)
            return [
                fitted.line(places[a], places[b]) if a in places and b in places else unseen for a, b in pairs
            ]

    def with_groups(self, codes: Array, is_group: Array, are_sure: bool) -> "Structure":
        """Return the structure with some clusters as groups, in all of the weight or else in half."""
        is_own = np.append(is_group, False)[codes]
        members = [(np.where(is_own, codes + own.max() + 1, own), weight) for own, weight in self.members]
        members = members if are_sure else [(own, weight / 2) for own, weight in self.members + members]
        groups = by_size(np.where(is_own, codes + self.n_groups, self.groups))
        return replace(self, members=members, groups=groups, is_background=self.is_background & ~is_own)

    def pairs_together(self, rows: Array, codes: Array, count: int) -> Array:
        """Return, for each of ``count`` sets of these rows, how many ordered pairs in it are together."""
        found = np.zeros(count)
        for groups, weight in self.members:
            table = contingency_of(codes, groups[rows])
            found += weight * np.bincount(table.row_names[table.rows], pairs_of(table.counts), count)
        return found


def pairs_of(sizes: Array) -> Array:
    """Return the numbers of ordered pairs of different rows."""
    return sizes * (sizes - 1.0)


def cohesion_of(inside: Array, shares: Array) -> Array:
    """Return the share of link weight that stays inside, on a scale from 0 for chance to 1 for all."""
    return np.where(shares < 1, (inside - shares) / np.maximum(1 - shares, 1e-300), 1)


def structure_of(space: Space, hierarchy: Hierarchy, peaks: Peaks | None, has_valleys: bool) -> Structure:
    """Return the structure of the distinct rows ``space``, which ``hierarchy`` divides.

    ``peaks`` is given if the rows are flat.
    """
    if peaks is not None and peaks.is_background.all():  # Beside a peak of copies, every row seems far off.
        peaks = peaks._replace(is_background=~peaks.is_background)
    groups, persistence = hierarchy.majority, float(hierarchy.figures.near_persistence)
    members = [(codes, weight / 2) for codes, weight in hierarchy.levels]
    members += [(codes + 1, 1 / 2 / len(hierarchy.flanks)) for codes in hierarchy.flanks]
    everywhere = Peaks(np.zeros(len(groups), np.int32), np.zeros(len(groups), bool))
    found = Structure(
        members, groups, everywhere.is_background, space, hierarchy.linked, persistence, peaks is not None
    )
    may_be_real = has_valleys or persistence >= tuned.PERSISTENT
    if peaks is None and has_valleys:
        return found
    if hierarchy.n_groups < 2 or (peaks is None and not may_be_real):
        return _with_whole_peaks(found, peaks or everywhere, ~everywhere.is_background)
    own, is_background = peaks or everywhere
    sizes = np.bincount(groups + 1, ~is_background)[1:]
    # In flat rows further axes hold mostly noise, in which small slices would dip by chance.
    n_axes = int(np.clip(np.median(sizes) // tuned.ROWS_AN_AXIS, FEW_AXES, MOST_AXES))
    dips, peak_of = _dips(found, own, MOST_AXES if peaks is None else n_axes)
    sums, totals = (np.bincount(peak_of, each, own.max() + 1) for each in (dips * sizes, sizes))
    is_sliced = ~(may_be_real & (sums > tuned.TOUCHING_DIP * totals))[own]
    # The test of valleys sees only a sample, and so can miss a small group beside those that it finds.
    stands_out = np.append(dips == tuned.DEEP_DIP, False)[groups] & has_valleys
    return _with_whole_peaks(found, Peaks(own, is_background & ~stands_out), is_sliced & ~stands_out)


def _with_whole_peaks(found: Structure, peaks: Peaks, is_sliced: Array) -> Structure:
    """Return the structure with each sliced row in the group of its peak, at every level."""
    own, is_background = peaks

    def joined(codes: Array) -> Array:
        return np.where(is_sliced, own + codes.max() + 1, codes)

    members = (
        [(own, 1.0)] if is_sliced.all() else [(joined(codes), weight) for codes, weight in found.members]
    )
    groups = by_size(np.where(is_background, -1, joined(found.groups)))
    persistence = float(np.where(is_sliced, 1, found.persistence)[~is_background].mean())
    return replace(
        found, members=members, groups=groups, is_background=is_background, persistence=persistence
    )


def _dips(found: Structure, peaks: Array, n_axes: int) -> tuple[Array, Array]:
    """Return the dip between each group and its closest one on the same peak, and each group's peak."""
    members = one_hot(found.groups)
    peak_of = np.ravel((members.T @ one_hot(peaks)).argmax(axis=1))
    links = (members.T @ found.graph @ members).tocoo()
    links.data *= (links.row != links.col) & (peak_of[links.row] == peak_of[links.col])
    linked = np.flatnonzero(links.sum(axis=1) > 0)
    # A group with no link to the others on its peak is apart from them, unless there are none.
    dips = np.where(np.bincount(peak_of)[peak_of] > 1, tuned.DEEP_DIP, 0.0)
    closest = np.ravel(links.tocsr().argmax(axis=1))[linked]
    dips[linked] = [line.gap() for line in found.lines(found.groups, linked, closest, n_axes)]
    # The dips are capped, so that one gap does not speak for all.
    return dips.clip(0, tuned.DEEP_DIP), peak_of
