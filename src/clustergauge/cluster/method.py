"""A method of ``search``: which settings it proposes, and what it needs."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from ..geometry.space import Space
from .brief import Brief
from .clusterer import Clusterer
from .methods import NAMES

WithCount = Callable[[Brief, int], Clusterer]


@dataclass(frozen=True)
class Method:
    """A family of clusterers, such as k-means, with the rule that picks the settings for a search to try."""

    title: str
    precedence: int  # If two methods give the same labels, the one with the lower number is reported.
    needs: Literal["distances", "rows", "dense rows", "typed columns"]
    propose: Callable[[Brief], Iterable[Clusterer]]
    with_count: WithCount | None = None  # the setting for a given number of clusters, if the method takes one
    needs_valleys: bool = False  # whether it is slow, and is skipped where density gaps have no weight

    def works_on(self, space: Space) -> bool:
        if self.needs == "distances":
            return True
        if self.needs == "typed columns":
            return space.kind.is_mixed
        return space.matrix is None and not (self.needs == "dense rows" and space.is_sparse)


def over_counts(with_count: WithCount, growth: float) -> Callable[[Brief], Iterable[Clusterer]]:
    """Return a ``propose`` that tries numbers of clusters, each about 1 + ``growth`` times the last."""
    return lambda brief: [with_count(brief, count) for count in brief.counts_growing_by(growth)]


def all_methods() -> dict[str, Method]:
    """Return the ``METHOD`` of each file in ``methods/`` by its name, in order of precedence."""
    found = {name: importlib.import_module(f".methods.{name}", __package__).METHOD for name in NAMES}
    return dict(sorted(found.items(), key=lambda item: item[1].precedence))
