"""A method of ``search``: which settings it proposes, and what it needs."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from ..geometry.space import Space
from .brief import Brief
from .clusterer import Clusterer
from .methods import NAMES


@dataclass(frozen=True)
class Method:
    title: str
    precedence: int  # where two give the same labels, the lower is reported
    needs: Literal["distances", "rows", "dense rows", "typed columns"]
    propose: Callable[[Brief], Iterable[Clusterer]]
    takes_count: bool = False  # whether its main parameter is the number of clusters
    # If it steps over some counts, the setting for one count. Those next to the leader's are then tried.
    with_count: Callable[[Brief, int], Clusterer] | None = None
    # Whether it is slow, and wins only where gaps count toward the rating. Elsewhere it proposes nothing.
    needs_valleys: bool = False

    def works_on(self, space: Space) -> bool:
        if self.needs == "distances":
            return True
        if self.needs == "typed columns":
            return space.kind.is_mixed
        return space.matrix is None and not (self.needs == "dense rows" and space.is_sparse)


def all_methods() -> dict[str, Method]:
    found = {name: importlib.import_module(f".methods.{name}", __package__).METHOD for name in NAMES}
    return dict(sorted(found.items(), key=lambda item: item[1].precedence))
