"""Give a title, keywords and markers to a cluster, or to a family of clusters."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from .keywords import WordCounts
from .markers import MARKERS, Moments
from .summary import Summary
from .titles import joined_titles, phrases_of


class Description(NamedTuple):
    title: str  # from the measured columns if they have names, or else from the keywords or markers
    keywords: list[str]
    markers: list[dict[str, Any]]


@dataclass(frozen=True)
class Describer:
    """What is known of each group of rows. One last group holds all rows that are not described."""

    summary: Summary
    word_counts: WordCounts | None
    moments: list[Moments]
    masses: Array

    def describe(self, unions: list[Array]) -> list[Description]:
        """Describe each union of groups. Titles grow until they differ from one another."""
        shares = np.zeros((len(unions), len(self.masses)))
        for own, groups in zip(shares, unions, strict=True):
            own[groups] = self.masses[groups] / (self.masses[groups].sum() or 1)
        keywords = [self.word_counts.keywords(groups) if self.word_counts else [] for groups in unions]
        markers = list(map(self._markers, unions))
        parts = [
            (phrases_of(words, self.word_counts.texts(groups)) if self.word_counts and words else [])
            or [marker["name"] for marker in own]
            for groups, words, own in zip(unions, keywords, markers, strict=True)
        ]
        by_columns = self.summary.of_unions(shares).titles(list(range(len(unions))))
        titles = [first or second for first, second in zip(by_columns, joined_titles(parts), strict=True)]
        return list(map(Description, titles, keywords, markers))

    def _markers(self, groups: Array) -> list[dict[str, Any]]:
        known = ((each, groups[groups < each.n_known]) for each in self.moments)
        found = [marker for each, own in known if len(own) for marker in each.markers(own)]
        return sorted(found, key=lambda marker: -marker["effect_size"])[:MARKERS]
