"""The hierarchy: weighted levels of groups over all of a space's distinct rows, found from the rows alone.

Levels come from two graphs, that of the space and that of its whitened axes. Each level weighs more the
better its figures are, by coefficients that were fitted to labelled data.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._base.types import Array
from ..cluster.communities import Graph
from ..compute import blocks
from ..duplicates.distinct import without_repeats
from ..geometry.axes import GROUP_AXES, axes_of
from ..geometry.space import Space
from ..neighbors.graph import NEIGHBOURS, RANKED, links_of, rank_graph
from ..neighbors.whitening import whitened
from . import coefficients
from .agreement import Ensemble
from .coefficients import OfLevel
from .figures import Level, level_at, overlaps
from .levels import levels_of
from .majority import MAJORITY, cuts_of, level_weights, row_figures, without_strays

# The majority cut is itself a candidate, so candidates are rated against the cuts at these other shares.
_FLANKS = (0.4, 0.6)
_LEAST_WEIGHT = 0.002  # A lighter level could not change a ranking, and is not kept.
_SHARPNESS = 20  # A level whose overlap is 10% under the best has an eighth of the weight.
_LARGE = 200_000  # With more rows, the axes and their graph take so much memory that they are not cached.
_NEAREST = 5  # A row's sparseness comes from this many neighbours.
_MANY = 20  # From this many groups on, a sample of a few thousand rows shows too few of them.
# Slices of one mass can have a high modularity only in few dimensions, where their silhouette is high too. So
# modularity − 2 × silhouette stays under the first of these, and mostly under the second too.
_SURE_EXCESS, _LIKELY_EXCESS = 0.28, 0.18
_PERSISTENT = 0.76  # Slices of one mass change with the resolution, so their near persistence is less.


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The levels that have weight, and their cuts. Codes are given for the distinct rows only."""

    rows: Array  # the space's distinct rows
    places: Array  # for each row of the space, the place in ``rows`` of the row that stands for it
    levels: list[tuple[Array, float]]  # each level's codes and weight
    figures: OfLevel  # the weighted mean of the levels' figures
    majority: Array  # the majority cut, with -1 for noise
    flanks: list[Array]  # the cuts on either side of it
    resolutions: Array  # for each row, the resolution of the levels that are most like its cluster
    every_level: list[Array]  # the codes of all levels, however light, each in its smallest type
    degrees: Array  # the weight of each row's links, which is high in the middle of a group
    linked: Space  # the space whose neighbours are linked: the distinct rows, or the user's graph

    @property
    def labels(self) -> Array:
        """The majority cut for every row of the space."""
        return self.majority[self.places]

    @property
    def n_groups(self) -> int:
        return int(self.majority.max()) + 1

    @property
    def effective_count(self) -> float:
        """The number of equal groups that would have the majority cut's entropy."""
        shares = (sizes := np.bincount(self.majority + 1)[1:]) / sizes.sum()
        return float(np.exp(-(shares * np.log(shares)).sum()))

    def shows_many_groups(self, has_valleys: bool = False) -> bool:
        """Return whether the groups are many, and are not slices of one mass. Valleys lower the bar."""
        excess = self.figures.modularity - 2 * self.figures.silhouette
        are_tight = excess >= (_LIKELY_EXCESS if has_valleys else _SURE_EXCESS)
        return self.effective_count >= _MANY and (are_tight or self.figures.near_persistence >= _PERSISTENT)

    def ensemble_of_levels(self, places: Array) -> Ensemble:
        """Return the levels on some of the distinct rows."""
        return Ensemble([(codes[places], weight) for codes, weight in self.levels])

    def ensemble_with_cuts(self, places: Array) -> Ensemble:
        """Return the levels and, with as much weight, the flanking cuts. Each has the same noise."""
        is_noise = self.majority[places] < 0
        members = *self.levels, *((codes, 1 / len(self.flanks)) for codes in self.flanks)
        return Ensemble(
            [(np.where(is_noise, np.int32(-1), codes[places]), weight) for codes, weight in members]
        )


def hierarchy_of(space: Space, seed: int, given: Space | None = None) -> Hierarchy:
    """Return the cached hierarchy of a space in memory. ``given`` is the user's own graph of its rows."""
    return space.keep(("hierarchy", seed, given), lambda: _build(space, seed, given))


def _build(space: Space, seed: int, given: Space | None) -> Hierarchy:
    if given is None:
        distinct, places = without_repeats(space)
        rows, space = distinct.rows, distinct.space
    else:
        rows = places = np.arange(space.n_rows)
    if len(rows) < 2 or not (levels := levels_in(space, seed, given)):
        codes = np.zeros(len(rows), np.intp)
        figures = OfLevel._make(np.zeros(len(OfLevel._fields)))
        ones = np.ones(len(rows))
        return Hierarchy(
            rows, places, [(codes, 1.0)], figures, codes, [codes], ones, [codes], ones, given or space
        )
    fitted, graph = coefficients.FITTED, rank_graph(given or space)
    weights = level_weights(levels, fitted)
    codes, *flanks = cuts_of(levels, fitted, graph, (MAJORITY, *_FLANKS))
    majority = without_strays(codes, row_figures(codes, graph, reach_of(given or space)), fitted)
    kept = [(level, weight) for level, weight in zip(levels, weights, strict=True) if weight >= _LEAST_WEIGHT]
    total = sum(weight for _, weight in kept)
    return Hierarchy(
        rows,
        places,
        [(level.codes, weight / total) for level, weight in kept],
        OfLevel(*weights @ np.array([level.figures for level in levels])),
        majority,
        flanks,
        _resolutions(codes, levels),
        [level.codes.astype(np.min_scalar_type(level.codes.max())) for level in levels],
        graph.sum(axis=1),
        given or space,
    )


def _resolutions(codes: Array, levels: list[Level]) -> Array:
    """Return, for each row, the geometric mean resolution of the levels that best match its cluster."""
    codes = np.unique(codes, return_inverse=True)[1]
    likeness = np.array(list(blocks.run(lambda level: overlaps(codes, level.codes), levels)))
    weights = (likeness / likeness.max(axis=0)) ** _SHARPNESS
    return np.exp(np.log([level.resolution for level in levels]) @ weights / weights.sum(axis=0))[codes]


def levels_in(space: Space, seed: int, given: Space | None = None) -> list[Level]:
    """Return the levels that have two groups or more, from both graphs."""
    points = axes_of(space, GROUP_AXES).points
    # The user's graph may undo a batch effect that the rows still have, so it gives both sets of levels.
    close = levels_of(Graph.of(rank_graph(given or whitened(space), NEIGHBOURS)), points, seed, 1)
    if space.n_rows > _LARGE:
        space.forget("whitened")
    graph, squares = Graph.of(rank_graph(given or space, RANKED)), np.einsum("ij,ij->i", points, points)
    found = list[Level]()
    for levels in levels_of(graph, points, seed, 0), close:
        steps = [step for step, (_, codes) in enumerate(levels) if codes.max() > 0]
        weigh = partial(level_at, levels=levels, graph=graph, points=points, squares=squares)
        found += blocks.run(weigh, steps, "Weighing levels")
    if space.n_rows > _LARGE:
        space.forget(("main axes", GROUP_AXES))
    return found


def reach_of(space: Space) -> Array:
    """Return each row's mean distance to its few nearest rows. An angular distance is taken as a chord."""
    lengths = links_of(space, _NEAREST, exact=False).lengths
    lengths = np.maximum.accumulate(np.where(np.isfinite(lengths), lengths, 0).clip(0), axis=1)
    return (np.sqrt(lengths) if space.kind.is_angle else lengths).mean(axis=1)
