"""What the registry gives a score, and what it gets back."""

from dataclasses import dataclass, field
from typing import Any

from .._base.notes import Note
from .._base.types import Array
from ..data.labels.codes import Partition
from ..geometry.space import Sample, Space
from ..pairwise.group_means.widths import Widths


@dataclass(frozen=True, eq=False)
class Case:
    """One labeling of one space. It has two clusters or more."""

    space: Space
    partition: Partition
    exact: bool  # whether estimates are forbidden
    seed: int
    sample: Sample | None  # if the data is read in blocks, the only rows that get values of their own
    kept: dict[str, Any] = field(default_factory=dict)  # work that several scores share


@dataclass(frozen=True)
class Measurement:
    """The parts become columns of the result's tables, under the score's name."""

    value: float
    interval: tuple[float, float] | None = None
    by_cluster: Array | None = None
    by_row: Array | None = None
    widths: Widths | None = None  # each row's distances to its own and the next cluster
    widths_are_estimates: bool = False
    decisions: tuple[Note, ...] = ()
