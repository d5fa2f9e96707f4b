"""What a method is told when it proposes settings: the rows, and what the user will accept."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from .._base.errors import OptionError, check_count
from ..geometry.axes import GROUP_AXES
from ..geometry.space import Space
from .dbscan import checked_radius

_USUAL_CLUSTERS = 60  # Counts up to this are tried, and up to twice the hierarchy's if that shows many.
FEW_SEGMENTS, MOST_SEGMENTS = 10, 24  # A person tells about 10 segments apart, and at most 24 are refitted.
# These counts are refitted whatever the user's limits are, so that a limit never changes a rating.
SEGMENT_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 19, MOST_SEGMENTS)
ROWS_A_SEGMENT = 8
_QUICK_GROWTH = 0.5  # A quick search takes about one step for each level of groups.
_ROWS_A_CLUSTER, _ALWAYS_TRIED = 8, 4  # Smaller clusters show no valley, but a tiny table gets a few counts.


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The options of ``search`` that restrict which candidates are tried or accepted."""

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
        if not (isinstance(share := self.min_coverage, Real) and 0 <= share <= 1):
            raise OptionError(f"min_coverage (--min-coverage) is a share from 0 to 1, not {share!r}.")


@dataclass(frozen=True)
class Brief:
    """The input from which a method proposes its settings: the rows, and the user's limits."""

    space: Space  # all the rows
    sample: Space  # the rows that candidates are fitted to
    limits: Limits
    in_km: bool  # whether the user gives lengths in kilometres
    is_quick: bool = False  # whether to propose fewer settings
    segments: bool = False  # whether the data may have no natural clusters, so every small count is tried
    n_groups: int = 0  # the number of groups in the hierarchy, if they are many
    resolution: float = 0.0  # the median resolution of those groups
    graph: Space | None = None  # the space in which Leiden runs on every row, if it does
    consensus: Any = None  # the clusterer that gives the hierarchy's majority cut, if that is to be tried

    def axes(self, count: int = GROUP_AXES) -> int | None:
        """Return the number of principal axes to run a slow method on, or None to use the columns."""
        sample = self.sample
        is_wide = min(sample.n_columns, sample.n_rows // 2) > GROUP_AXES  # A resample needs rows to spare.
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
        most = MOST_SEGMENTS if self.segments else _USUAL_CLUSTERS
        usual = max(min(most, max(n_rows // _ROWS_A_CLUSTER, _ALWAYS_TRIED)), 2 * limits.min_clusters)
        usual = max(usual, 2 * self.n_groups)
        return range(limits.min_clusters, min(limits.max_clusters or usual, n_rows - 1) + 1)

    def counts_growing_by(self, growth: float, then: tuple[int, float] | None = None) -> Iterator[int]:
        """Yield some of ``counts``, each about 1 + ``growth`` times the last, and always the highest.

        From the count ``then[0]`` on, the growth is ``then[1]``.
        """
        counts = self.counts
        count, least = counts.start, _QUICK_GROWTH * self.is_quick
        while count < counts.stop - 1:
            yield count
            share = max(least, then[1] if then and count >= then[0] else growth)
            count += 1 if self.segments and count < FEW_SEGMENTS else max(1, int(count * share))
        yield from counts[-1:]
