"""The argument and the result of a score's ``measure`` function, which ``evaluate`` calls."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .._base.notes import Note
from .._base.types import Array
from ..data.labels.codes import Partition
from ..geometry.space import Kept, Sample, Space
from ..pairwise.backends import reductions_of
from ..pairwise.group_means.widths import Widths

_NARROW_ROW_COST = 2e5  # nanoseconds: ten times what a score takes for a row, where its time is linear


@dataclass(frozen=True, eq=False)
class Case:
    """The input of a score: a space, and a partition of its rows into clusters."""

    space: Space
    partition: Partition
    exact: bool = True  # whether estimates are forbidden
    seed: int = 0
    sample: Sample | None = None  # For streamed data, only these rows get per-row values.
    graph: Space | None = None  # the user's own neighbour graph of the same rows
    kept: dict[str, Any] = field(default_factory=dict)  # a cache of work that several scores share

    def keep(self, name: str, build: Callable[[], Kept]) -> Kept:
        """Return ``build()``, computed once for all the scores of this case."""
        if name not in self.kept:
            self.kept[name] = build()
        return self.kept[name]


@dataclass(frozen=True)
class Measurement:
    """A score's value. Its values by cluster and by row become columns of the result's tables."""

    value: float
    interval: tuple[float, float] | None = None
    by_cluster: Array | None = None
    by_row: Array | None = None
    widths: Widths | None = None  # each row's mean distances to its own and the nearest other cluster
    widths_are_estimates: bool = False
    decisions: tuple[Note, ...] = ()


def is_too_slow(space: Space, cost: float, limit: float) -> bool:
    """Return whether a score's cost, in nanoseconds, is past the limit for computing it exactly unasked.

    Narrow rows in memory have an allowance for each row, so that more of them never get a rougher answer.
    """
    has_allowance = reductions_of(space).is_narrow and not space.is_streamed
    return cost > max(limit, _NARROW_ROW_COST * space.n_rows * has_allowance)
