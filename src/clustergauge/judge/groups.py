"""A study's hierarchy: which rows it covers, and whether it alone rates the candidates."""

import math
from dataclasses import dataclass

import numpy as np

from .._base.notes import Note
from .._base.types import Array
from ..duplicates.copies import copies_of
from ..geometry.space import Sample
from ..hierarchy.agreement import Ensemble
from ..hierarchy.building import Hierarchy, hierarchy_of
from ..hierarchy.consensus import flatness
from ..neighbors.graph import graph_note, most_linked_rows
from ..neighbors.index import NeighborIndex
from .study import ROWS_A_CLUSTER, Study

_FEWEST_ROWS = 60  # With fewer distinct rows, nearly every row is a neighbour of every other.
FIRST_LOOK = 30_000  # Density judges flat data, unless the hierarchy of this many rows shows many groups.


@dataclass(frozen=True, eq=False)
class Groups:
    """The hierarchy of a study's rows, or of a sample if it would be slow and tell no more."""

    sample: Sample
    hierarchy: Hierarchy
    are_many: bool  # whether it shows more groups than the multimodality test's sample can
    is_given: bool  # whether its graph is the user's own

    @property
    def rates_alone(self) -> bool:
        return self.are_many or self.is_given

    def credits(self, codes: Array, rows: Array) -> Array:
        """Return weight × adjusted Rand index with each labeling, of one that gives ``rows`` these codes."""
        own, ensemble = self.sample.space.keep(("rated", self.is_given, len(rows)), lambda: self._on(rows))
        return ensemble.credits(codes[own])

    def _on(self, rows: Array) -> tuple[Array, Ensemble]:
        hierarchy = self.hierarchy
        _, own, places = np.intersect1d(rows, self.sample.rows[hierarchy.rows], True, return_indices=True)
        if self.rates_alone:
            return own, hierarchy.ensemble_with_cuts(places)
        # A candidate may fairly call a stray row noise, or give it a cluster.
        is_judged = (hierarchy.majority[places] >= 0) | (hierarchy.n_groups == 0)
        return own[is_judged], hierarchy.ensemble_of_levels(places[is_judged])

    def note(self, n_rows: int) -> Note:
        """Return the note on which graph the groups come from. The study has ``n_rows`` rows."""
        count = len(self.sample.rows)
        rows = f"all {count:,} rows" if count == n_rows else f"a random sample of {count:,} rows"
        if self.is_given:
            return given_graph_note(count)
        return graph_note("Groups were sought", rows, NeighborIndex(self.hierarchy.linked).recall())


def given_graph_note(n_rows: int) -> Note:
    message = f"Groups were sought in your own neighbour graph of all {n_rows:,} rows."
    return Note(
        "neighbour_graph", f"{message} Misfiled rows and the default scores use the rows' own distances."
    )


def groups_of(study: Study) -> Groups | None:
    """Return the study's cached groups, or None if a neighbour graph could not show any."""
    return study.space.keep("groups", lambda: _groups_of(study))


def _groups_of(study: Study) -> Groups | None:
    space, tested = study.space, study.sample(study.multimodality_rows())
    every, has_valleys = Sample(np.arange(space.n_rows), space), study.multimodality()[1].strength >= 1
    if study.graph is not None:
        hierarchy = hierarchy_of(space, study.seed, study.graph)
        return Groups(every, hierarchy, hierarchy.shows_many_groups(has_valleys), True)
    if len((copies := copies_of(tested.space)).firsts) < _FEWEST_ROWS:
        return None
    if space.kind.is_mixed:  # Each combination of levels can pass for a group, so this never rates alone.
        sample = Sample(tested.rows, tested.space.coordinates())
        return Groups(sample, hierarchy_of(sample.space, study.seed), False, False)
    if copies.are_by_chance:  # Counts and ratings that tie would break the graph into fragments.
        return None
    is_flat = flatness(tested.space, study.seed) > 0

    def within(most: float) -> Groups | None:
        is_whole = space.n_rows <= most and space.in_memory and not study.dataset.streamed
        sample = every if is_whole else study.sample(int(min(max(most, len(tested.rows)), space.n_rows)))
        if copies_of(sample.space).are_by_chance:
            return None
        hierarchy = hierarchy_of(sample.space, study.seed)
        are_many = hierarchy.shows_many_groups(has_valleys and not is_flat)
        is_beyond_valleys = not is_flat or hierarchy.effective_count * ROWS_A_CLUSTER > len(tested.rows)
        return Groups(sample, hierarchy, are_many and is_beyond_valleys, False)

    most = most_linked_rows(tested.space)
    groups = within(min(most, FIRST_LOOK if is_flat else math.inf))
    return within(most) if is_flat and groups and groups.are_many else groups
