"""A study's hints: how much they weigh, how well a labeling follows them, and how they guide one."""

import functools
from dataclasses import dataclass

import numpy as np

from .._base.alerts import alert
from .._base.notes import Note
from .._base.types import Array
from ..data.metadata.hints import Hints
from ..geometry.space import Sample
from ..hierarchy.agreement import match
from ..hierarchy.building import Hierarchy, hierarchy_of
from ..hierarchy.guiding import Placed, density_of, guided
from .groups import groups_of
from .study import Study

# Ten hints weigh as much as the data's own groups, and sixty or more weigh six times as much.
_HINTS_A_WEIGHT, _MOST_WEIGHT = 10, 6.0
_MINORITY = 4  # At most this many hints count for each one outside the commonest class.
_CAUTION = 2.0  # The greatest of many estimates is too high, so each loses this many standard errors.
_FEWEST_TO_DOUBT = 20  # Fewer hints may agree with no labeling by bad luck.


@dataclass(frozen=True, eq=False)
class Hinting:
    """The hints of one study, placed in its hierarchy."""

    study: Study
    hints: Hints
    sample: Sample  # the rows that the hierarchy covers
    hierarchy: Hierarchy

    @functools.cached_property
    def places(self) -> Array:
        """Each hinted row's position in the hierarchy's levels."""
        return self.hierarchy.places[self.study.stand_ins(self.hints.rows, self.sample.rows)]

    @property
    def _overall(self) -> float:
        return len(self.hints.rows) / self.study.space.n_rows

    @functools.cached_property
    def density(self) -> float:
        """The share of a hinted class's rows that have a hint."""
        hierarchy = self.hierarchy
        copies = np.bincount(hierarchy.places) * self.study.space.n_rows / len(self.sample.rows)
        found = [self._overall, density_of(hierarchy.majority, self.places, copies, 0)]
        # Hints of rare classes crowd into corners of the groups, which only the finer levels show.
        found += [density_of(level, self.places, copies, _CAUTION) for level in hierarchy.every_level]
        return max(found)

    @functools.cached_property
    def _count(self) -> int:
        """The number of hints that count. If nearly all have one class, the few others decide the index."""
        count = len(self.hints.rows)
        return min(count, _MINORITY * (count - int(np.bincount(self.hints.codes).max())))

    @property
    def weight(self) -> float:
        """The weight of the hints in a rating, beside 1 for the data. It is less if they cover few rows."""
        return min(self._count / _HINTS_A_WEIGHT, _MOST_WEIGHT) * (self._overall / self.density) ** 2

    def agreement(self, codes: Array) -> float:
        """Return the adjusted Rand index of the hints with their rows' ``codes``."""
        return match(self.hints.codes, codes)

    def mixed_with(self, rating: float, agreement: float) -> float:
        """Return the weighted mean of a rating and the hints' agreement, less what chance could give."""
        evidence = self._count * agreement**2
        return (rating + self.weight * agreement * evidence / (1 + evidence)) / (1 + self.weight)

    def are_unrelated(self, agreement: float) -> bool:
        """Return whether the best agreement of any labeling is no more than chance would give."""
        _, counts = np.unique(self.hints.codes, return_counts=True)
        paired = counts[counts > 1].sum()  # A class with one hint cannot show any agreement.
        return bool(paired >= _FEWEST_TO_DOUBT and len(counts) > 1 and paired * max(agreement, 0) ** 2 < 1)

    def warn_if_unrelated(self, agreement: float) -> bool:
        if are_unrelated := self.are_unrelated(agreement):
            message = (
                f"The hints agree with no clustering much better than chance (at best {agreement:z.2f}), so "
                "they count for little. Check that they belong to these rows, and that the columns show them."
            )
            alert(Note("hints_unrelated", message))
        return are_unrelated

    @functools.cached_property
    def _placed(self) -> Placed:
        rows, hierarchy = np.arange(self.study.space.n_rows), self.hierarchy
        places = hierarchy.places[self.study.stand_ins(rows, self.sample.rows)]
        return Placed(self.hints.rows, self.hints.codes, self.density, hierarchy.every_level, places)

    def guided(self, codes: Array) -> Array:
        """Return every row's code once the clusters are merged and split to follow the hints."""
        return guided(codes, self._placed)


def hinting_of(study: Study) -> Hinting | None:
    """Return the study's cached hinting, or None if it has no hints."""
    if (hints := study.dataset.hints) is None:
        return None

    def build() -> Hinting:
        if groups := groups_of(study):
            return Hinting(study, hints, groups.sample, groups.hierarchy)
        # This graph is too poor to rate a labeling, but it still shows which rows are near a hint.
        sample = study.sample(study.multimodality_rows())
        space = sample.space.coordinates() if sample.space.kind.is_mixed else sample.space
        return Hinting(study, hints, sample, hierarchy_of(space, study.seed))

    return study.space.keep("hinting", build)
