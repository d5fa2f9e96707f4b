"""One data set under one set of options, with the samples that every labeling of it shares."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from .._base.errors import check_choice
from .._base.types import Array, Noise
from ..data.labels import Labels
from ..geometry.distances.dense import DenseDistance
from ..geometry.space import Space
from ..metrics.registry import SCORES
from ..structure.survey import Survey, survey
from .dataset import Dataset

DESCRIBED_ROWS, _DESCRIBED_VALUES = 100_000, 2**23  # profiles come from at most this much
SURVEY_ROWS, _MOST_SURVEY_ROWS, _ROWS_A_CLUSTER = 3000, 12_000, 25


@dataclass(frozen=True, eq=False)
class Sample:
    rows: Array  # in rising order
    space: Space


@dataclass(frozen=True, eq=False)
class Study:
    dataset: Dataset
    truth: Labels | None
    noise: Noise
    scores: Sequence[str] | None
    exact: bool
    seed: int

    def __post_init__(self) -> None:
        check_choice("noise", self.noise, get_args(Noise))
        for name in self.scores or ():
            check_choice("each of scores (--scores)", name, SCORES)
            if SCORES[name].needs == "truth" and self.truth is None:
                raise ValueError(f"The score {name!r} needs true labels. Give them with truth= (--truth).")

    @property
    def space(self) -> Space:
        return self.dataset.space

    @functools.cached_property
    def _drawn(self) -> Array:
        """Rows in random order. Every sample is a prefix, so a smaller one lies inside a larger."""
        width = 100 if self.space.is_sparse else self.space.n_columns
        count = min(self.space.n_rows, DESCRIBED_ROWS, max(_DESCRIBED_VALUES // width, _MOST_SURVEY_ROWS))
        return np.random.default_rng(self.seed).choice(self.space.n_rows, count, replace=False)

    def sample(self, count: int = DESCRIBED_ROWS) -> Sample:
        count = min(count, len(self._drawn))

        def draw() -> Sample:
            rows = np.sort(self._drawn[:count])
            if count == self.space.n_rows and self.space.in_memory:
                return Sample(rows, self.space)
            if count == len(self._drawn):
                return Sample(rows, self.space.subset(rows))
            largest = self.sample()  # spares data that is not in memory another pass
            return Sample(rows, largest.space.subset(np.searchsorted(largest.rows, rows)))

        return self.space.keep(("sample", count), draw)

    def shape_rows(self, wanted: int) -> int:
        """How many rows can be given coordinates. Without panels that takes all their distances at once."""
        if isinstance(self.space.distance, DenseDistance):
            return wanted
        return min(wanted, SURVEY_ROWS, int(math.sqrt(2e9 / self.space.distance.pair_cost)))

    def survey_rows(self, n_clusters: int = 0) -> int:
        """Many clusters get more rows, so that each has enough to be tested."""
        wanted = SURVEY_ROWS if n_clusters * _ROWS_A_CLUSTER <= SURVEY_ROWS else _MOST_SURVEY_ROWS
        return min(self.shape_rows(wanted), self.space.n_rows)

    def survey(self, n_clusters: int = 0) -> tuple[Array, Survey]:
        """Which rows were surveyed for valleys, and what was found."""
        sample = self.sample(self.survey_rows(n_clusters))
        found = self.space.keep(("survey", len(sample.rows)), lambda: survey(sample.space, self.seed))
        return sample.rows[found.rows], found
