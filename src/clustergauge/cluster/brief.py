"""What a method is told when it proposes settings: the rows, and what the user will accept."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real

from .._base.errors import OptionError, check_count
from ..geometry.axes import GROUP_AXES
from ..geometry.space import Space
from .dbscan import checked_radius

MOST_CLUSTERS = 60  # unless more are asked for; each count costs a fit, and few users can act on more
FEW_SEGMENTS, MOST_SEGMENTS = 10, 24  # about as many as a person tells apart, and the most that are refitted
# These counts are refitted whatever the user's limits are, so that a limit never changes a rating.
SEGMENT_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 19, MOST_SEGMENTS)
ROWS_A_SEGMENT = 8
_HURRIED_GROWTH = 0.5  # about a step for each level of groups
_ROWS_A_CLUSTER, _ALWAYS_TRIED = 8, 4  # fewer rows show no gap; but a tiny table still gets a few counts


@dataclass(frozen=True, kw_only=True)
class Limits:
    methods: Sequence[str] | None = None
    min_clusters: int = 2
    max_clusters: int | None = None
    min_eps: float | str | None = None
    max_eps: float | str | None = None
    min_coverage: float = 0.0
    min_cluster_size: int = 1

    def __post_init__(self) -> None:
        check_count("min_clusters (--min-clusters)", self.min_clusters, 2)
        if self.max_clusters is not None:
            check_count("max_clusters (--max-clusters)", self.max_clusters, self.min_clusters)
        check_count("min_cluster_size (--min-cluster-size)", self.min_cluster_size)
        if not (isinstance(self.min_coverage, Real) and 0 <= self.min_coverage <= 1):
            raise OptionError(
                f"min_coverage (--min-coverage) is a share from 0 to 1, not {self.min_coverage!r}."
            )


@dataclass(frozen=True)
class Brief:
    space: Space  # all the rows
    sample: Space  # those that candidates are fitted to
    limits: Limits
    in_km: bool  # whether the user gives lengths in kilometres
    is_hurried: bool = False  # whether methods that seldom win on such data should propose few settings
    segments: bool = (
        False  # whether the number of clusters is a matter of use, so that no small one is skipped
    )

    @property
    def weight(self) -> float:
        """How many rows each sampled one stands for."""
        return self.space.n_rows / self.sample.n_rows

    def axes(self, count: int = GROUP_AXES) -> int | None:
        """How many principal axes a borrowed method should run on; None if the columns are few enough."""
        sample = self.sample
        is_wide = min(sample.n_columns, sample.n_rows // 2) > GROUP_AXES  # a resample needs rows to spare
        return count if is_wide and not sample.is_sparse and sample.kind.has_centroids else None

    @property
    def eps_range(self) -> tuple[float, float]:
        limits, metric = self.limits, self.space.metric
        low = 0.0 if limits.min_eps is None else checked_radius(limits.min_eps, 1, metric)
        high = math.inf if limits.max_eps is None else checked_radius(limits.max_eps, 1, metric)
        if low > high:
            raise OptionError("min_eps (--min-eps) must not be above max_eps (--max-eps).")
        return low, high

    @property
    def counts(self) -> range:
        """The numbers of clusters to consider."""
        limits, n_rows = self.limits, self.sample.n_rows
        usual = max(
            min(
                MOST_SEGMENTS if self.segments else MOST_CLUSTERS,
                max(n_rows // _ROWS_A_CLUSTER, _ALWAYS_TRIED),
            ),
            2 * limits.min_clusters,
        )
        return range(limits.min_clusters, min(limits.max_clusters or usual, n_rows - 1) + 1)

    def counts_growing_by(self, growth: float, then: tuple[int, float] | None = None) -> Iterator[int]:
        """Some of ``counts``, each that share above the last. ``then`` is a count and its new growth."""
        counts = self.counts
        count, least = counts.start, _HURRIED_GROWTH * self.is_hurried
        while count < counts.stop - 1:
            yield count
            if self.segments and count < FEW_SEGMENTS:
                count += 1
                continue
            count += max(1, int(count * max(least, then[1] if then and count >= then[0] else growth)))
        yield from counts[-1:]
