"""One data set in one space under one set of options, with the samples that every labeling of it shares."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.alerts import alert
from .._base.errors import InputError
from .._base.notes import Note
from .._base.types import Array, Scale
from ..data.columns.logs import LOG, logged_places, with_logs
from ..data.columns.missing_marks import warn_of_marks
from ..data.containers.schema import MixedSource
from ..data.dataset import Dataset
from ..data.labels.codes import Partition
from ..duplicates.distinct import FEWEST_JUDGED
from ..geometry.distances.table import GOWER, kind_of
from ..geometry.filling import has_columns
from ..geometry.space import Sample, Space
from ..hierarchy.consensus import Consensus, consensus_of
from ..metrics.inputs import scorable_space
from ..models.metric import MetricSpec
from ..sampling import Stream, generator, uniform
from ..separation.multimodality import Multimodality, multimodality_of
from .options import Options

DESCRIBED_ROWS, _DESCRIBED_VALUES = 100_000, 2**23  # profiles come from at most this much: 64 MB
_SPARSE_WIDTH = 100  # the stored values taken to be in a sparse row
MULTIMODALITY_ROWS, _MOST_MULTIMODALITY_ROWS = 3000, 12_000  # enough to show a valley, few enough to be quick
_ROWS_A_CLUSTER = 25  # about what a valley needs on each side to be sure
_ALL_PAIRS_WORK = 6.4e10  # operations


@dataclass(frozen=True, eq=False)
class Study:
    dataset: Dataset
    space: Space  # the one in which every labeling is judged
    columns: list[str] | None  # of the space; None where they have no meaning, or no names and are legion
    scale: Scale
    steps: tuple[str, ...]  # the transformers that made the space from the data, if a pipeline did
    options: Options
    decisions: list[Note]
    warnings: list[Note]
    logged: Sequence[int] = ()  # the places of the columns that are measured as log(1 + x)

    @classmethod
    def of_input(
        cls, dataset: Dataset, metric_spec: MetricSpec, options: Options, warnings: list[Note]
    ) -> "Study":
        """In the data's own columns."""
        names = dataset.columns if dataset.has_names else None
        metric_spec = (
            MetricSpec(GOWER, metric_spec.options) if isinstance(dataset.source, MixedSource) else metric_spec
        )
        logged, kind = logged_places(dataset, options.logged_columns), kind_of(*metric_spec)
        if logged and (kind.is_precomputed or kind.on_earth):
            raise InputError(
                f"{LOG} is for amounts, and would spoil {metric_spec.metric} distances. Leave it out."
            )
        source = with_logs(dataset, logged)
        space = scorable_space(source, *options.weighing(metric_spec), options.scale, names, dataset.weights)
        for doubt in dataset.column_doubts:
            alert(doubt)
        if space.matrix is None:
            warn_of_marks(dataset.source if logged else space.source, dataset.columns)
        columns = dataset.columns if space.matrix is None else None
        decisions = dataset.column_decisions + dataset.row_decisions
        return cls(dataset, space, columns, space.scale, (), options, decisions, warnings, logged)

    @property
    def seed(self) -> int:
        return self.options.seed

    @property
    def total_weight(self) -> float:
        return self.space.n_rows if self.space.weights is None else float(self.space.weights.sum())

    def input_coverage(self, clusters: Partition) -> float:
        """The share of the input's rows, by weight, that are in a cluster. Skipped rows count against it."""
        if self.space.weights is None:
            return clusters.n_members / len(self.dataset.index)
        inside = self.space.weights[np.asarray(clusters.codes) >= 0].sum()
        return float(inside / (self.total_weight + self.dataset.skipped_weights.sum()))

    def column_name(self, column: int) -> str:
        name = str(column) if self.columns is None else self.columns[column]
        is_place = name.isdigit() and (self.dataset.given_names is None or bool(self.steps))
        return f"column {name}" if is_place else name

    @functools.cached_property
    def _drawn(self) -> Array:
        """Rows in random order. Every sample is a prefix, so a smaller one lies inside a larger."""
        width = _SPARSE_WIDTH if self.space.is_sparse else self.space.n_columns
        count = min(DESCRIBED_ROWS, max(_DESCRIBED_VALUES // width, _MOST_MULTIMODALITY_ROWS))
        return uniform(generator(self.seed, Stream.SHARED_SAMPLE), self.space.n_rows, count)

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
        if self.space.has_dense_points or self.space.kind.is_mixed:
            return wanted
        return min(
            wanted, MULTIMODALITY_ROWS, int(math.sqrt(_ALL_PAIRS_WORK / self.space.distance.pair_work))
        )

    def multimodality_rows(self, n_clusters: int = 0) -> int:
        """Many clusters get more rows, so that each has enough to be tested."""
        wanted = (
            MULTIMODALITY_ROWS
            if n_clusters * _ROWS_A_CLUSTER <= MULTIMODALITY_ROWS
            else _MOST_MULTIMODALITY_ROWS
        )
        return min(wanted if has_columns(self.space) else self.shape_rows(wanted), self.space.n_rows)

    def multimodality(self, n_clusters: int = 0) -> tuple[Array, Multimodality]:
        """Which rows were surveyed for valleys, and what was found.

        Sets of copies count as groups only beside so many clusters that each could be a few such sets.
        """
        sample = self.sample(self.multimodality_rows(n_clusters))
        found = self.space.keep(
            ("survey", len(sample.rows)), lambda: multimodality_of(sample.space, self.seed, self.space.n_rows)
        )
        if (distinct := found.of_distinct_rows) and 0 < n_clusters * FEWEST_JUDGED <= len(distinct.rows):
            found = distinct
        return sample.rows[found.rows], found

    def consensus(self) -> Consensus:
        """What labelings of the rows of ``multimodality_of()`` are rated against."""
        sample, found = self.sample(self.multimodality_rows()), self.multimodality()[1]
        return self.space.keep("yardstick", lambda: consensus_of(sample.space, found, self.seed))
