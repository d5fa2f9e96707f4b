"""The data as every candidate of one call sees it."""

import functools
import math
from collections.abc import Callable, Sequence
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
from ..geometry.distances.table import GOWER, kind_of
from ..geometry.filling import has_columns
from ..geometry.space import Sample, Space
from ..hierarchy.consensus import Consensus, consensus_of
from ..lineage.record import LineageRecord
from ..lineage.sides import Side
from ..metrics.inputs import scorable_space
from ..models.metric import MetricSpec
from ..neighbors.vote import extend_labels
from ..sampling import Stream, generator, uniform
from ..separation.multimodality import Multimodality, multimodality_of
from ..separation.tuned import FEWEST_JUDGED
from .options import Options

_DESCRIBED_ROWS, _DESCRIBED_VALUES = 100_000, 2**23  # profiles use at most this many rows and values (64 MB)
_SPARSE_WIDTH = 100  # a sparse row is assumed to store this many values
MULTIMODALITY_ROWS, _MOST_MULTIMODALITY_ROWS = 3000, 12_000  # such samples show a valley quickly
ROWS_A_CLUSTER = 25  # a valley needs about this many rows on each side to be significant
_ALL_PAIRS_WORK = 6.4e10  # the operations allowed for a sample's matrix of distances


@dataclass(frozen=True, eq=False)
class Study:
    """One data set in the space that it is scored in, with the samples and tests that its labelings share."""

    dataset: Dataset
    space: Space  # every labeling is judged in this space
    columns: list[str] | None  # the space's columns; None for distances, or for very many unnamed columns
    scale: Scale
    steps: tuple[str, ...]  # the transformers that made the space from the data, if a pipeline did
    options: Options
    decisions: list[Note]
    warnings: list[Note]
    logged: Sequence[int] = ()  # the places of the columns that are measured as log(1 + x)
    graph: Space | None = None  # the user's own neighbour graph of the same rows
    previous: Callable[[Side], LineageRecord] | None = None  # matches a labeling to the previous clustering

    @classmethod
    def of_input(cls, dataset: Dataset, spec: MetricSpec, options: Options, warnings: list[Note]) -> "Study":
        """Return the study of the data's own columns, with the logarithms and scaling that were asked for."""
        names = dataset.columns if dataset.has_names else None
        spec = MetricSpec(GOWER, spec.options) if isinstance(dataset.source, MixedSource) else spec
        logged, kind = logged_places(dataset, options.logged_columns), kind_of(*spec)
        if logged and (kind.is_precomputed or kind.on_earth):
            raise InputError(f"{LOG} is for amounts, and would spoil {spec.metric} distances. Leave it out.")
        source, spec = with_logs(dataset, logged), options.with_column_weights(spec)
        space = scorable_space(source, *spec, options.scale, names, dataset.weights)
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
        """Return the weighted share of the input's rows, counting skipped ones, that are in a cluster."""
        if self.space.weights is None:
            return clusters.n_members / len(self.dataset.index)
        inside = self.space.weights[np.asarray(clusters.codes) >= 0].sum()
        return float(inside / (self.total_weight + self.dataset.skipped_weights.sum()))

    def per_input_row(self, values: Array, fill: float) -> Array:
        """Return the used rows' values at their positions in the input, with ``fill`` for skipped rows."""
        if not len(self.dataset.skipped):
            return values
        whole = np.full(len(self.dataset.index), fill, values.dtype)
        whole[self.dataset.used] = values
        return whole

    def column_name(self, column: int) -> str:
        name = str(column) if self.columns is None else self.columns[column]
        is_place = name.isdigit() and (self.dataset.given_names is None or bool(self.steps))
        return f"column {name}" if is_place else name

    @functools.cached_property
    def _drawn(self) -> Array:
        """Row numbers in random order. Every sample is a prefix, so a smaller one lies inside a larger."""
        width = _SPARSE_WIDTH if self.space.is_sparse else self.space.n_columns
        count = min(_DESCRIBED_ROWS, max(_DESCRIBED_VALUES // width, _MOST_MULTIMODALITY_ROWS))
        return uniform(generator(self.seed, Stream.SHARED_SAMPLE), self.space.n_rows, count)

    def sample(self, count: int = _DESCRIBED_ROWS) -> Sample:
        """Return a cached uniform sample of at most ``count`` rows, in memory."""
        count = min(count, len(self._drawn))

        def draw() -> Sample:
            rows = np.sort(self._drawn[:count])
            if count == self.space.n_rows and self.space.in_memory:
                return Sample(rows, self.space)
            if count == len(self._drawn):
                return Sample(rows, self.space.subset(rows))
            largest = self.sample()  # a subset of this needs no further pass over streamed data
            return Sample(rows, largest.space.subset(np.searchsorted(largest.rows, rows)))

        return self.space.keep(("sample", count), draw)

    def stand_ins(self, rows: Array, among: Array) -> Array:
        """Return the position in ``among`` of each of ``rows``, or of its nearest row. Both are sorted."""
        if len(among) == self.space.n_rows:
            return rows
        both = np.union1d(rows, among)
        space = self.space if len(both) == self.space.n_rows else self.space.subset(both)
        return extend_labels(space, both.searchsorted(among), np.arange(len(among)))[both.searchsorted(rows)]

    def embeddable_rows(self, wanted: int) -> int:
        """Return how many rows to embed: ``wanted``, or fewer if embedding needs all pairwise distances."""
        if self.space.has_dense_points or self.space.kind.is_mixed:
            return wanted
        affordable = int(math.sqrt(_ALL_PAIRS_WORK / self.space.distance.pair_work))
        return min(wanted, MULTIMODALITY_ROWS, affordable)

    def multimodality_rows(self, n_clusters: int = 0) -> int:
        """Return the sample size of the multimodality test, which is larger if there are many clusters."""
        has_many = n_clusters * ROWS_A_CLUSTER > MULTIMODALITY_ROWS
        wanted = _MOST_MULTIMODALITY_ROWS if has_many else MULTIMODALITY_ROWS
        return min(wanted if has_columns(self.space) else self.embeddable_rows(wanted), self.space.n_rows)

    def multimodality(self, n_clusters: int = 0) -> tuple[Array, Multimodality]:
        """Return the rows that were tested for density valleys, and the result of the test.

        Duplicates count once, unless the clusters are so many that each could be a few repeated rows.
        """
        sample = self.sample(self.multimodality_rows(n_clusters))
        key = "multimodality", len(sample.rows)
        found = self.space.keep(key, lambda: multimodality_of(sample.space, self.seed, self.space.n_rows))
        if (distinct := found.of_distinct_rows) and 0 < n_clusters * FEWEST_JUDGED <= len(distinct.rows):
            found = distinct
        return sample.rows[found.rows], found

    def consensus(self) -> Consensus:
        """Return the consensus of a sample, for the rows of ``multimodality()``."""
        sample, found = self.sample(self.multimodality_rows()), self.multimodality()[1]
        return self.space.keep("consensus", lambda: consensus_of(sample.space, found, self.seed))
