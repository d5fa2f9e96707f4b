"""A table of numbers, categories and missing values as one matrix, with the kind of each column."""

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
    levels: tuple[Any, ...] = ()  # The matrix holds indices into these, unless the kind is number.
    spellings: tuple[tuple[Any, ...], ...] = ()  # each level's spellings, if any level has several

    @property
    def has_order(self) -> bool:
        """Return whether the column is numeric or ordinal, as opposed to nominal."""
        return self.kind in ("number", "ordered")


class MixedSource(ArraySource):
    """Floats with a schema. NaN is a missing value, and its row is still used."""

    def __init__(self, array: Array, schema: Sequence[Column]) -> None:
        super().__init__(array)
        self.schema = tuple(schema)
