"""A table of numbers, categories and gaps as one matrix, with what each of its columns holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..._base.types import Array
from .sources import ArraySource

ColumnKind = Literal["number", "ordered", "category", "flag"]
TO_USE_GOWER = "metric='gower' (--metric gower)"


@dataclass(frozen=True)
class Column:
    name: str
    kind: ColumnKind = "number"
    levels: tuple[Any, ...] = ()  # unless it is a number, the matrix holds places among these
    spellings: tuple[tuple[Any, ...], ...] = ()  # all those of each level, if any has more than one

    @property
    def has_order(self) -> bool:
        """Whether two values can be more or less unlike."""
        return self.kind in ("number", "ordered")


class MixedSource(ArraySource):
    """Floats, in which NaN is a gap that keeps its row."""

    def __init__(self, array: Array, schema: Sequence[Column]) -> None:
        super().__init__(array)
        self.schema = tuple(schema)
