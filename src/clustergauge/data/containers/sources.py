"""Where blocks of rows come from. Scores see this interface and never the storage behind it."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ..._base.notes import Note
from ..._base.types import Array, Matrix
from ...compute import blocks
from .arrays import is_sparse, stack

Result = TypeVar("Result")
MEMORY_VALUES, MEMORY_ROWS = 2**27, 2**23  # a larger file is read in blocks and never held whole
BLOCK_VALUES = 2**18  # 2 MB of float64 outweighs Python's overhead, and still fits in the cache.


@dataclass(frozen=True)
class Block:
    """Consecutive rows in the user's units, with their cluster codes if the work needs them."""

    start: int
    raw: Matrix
    codes: Any = None

    @property
    def ids(self) -> Array:
        return np.arange(self.start, self.start + self.raw.shape[0])

    def split(self, rows: int) -> list["Block"]:
        """Cut this block into blocks of at most ``rows`` rows."""
        return [
            Block(self.start + low, self.raw[low:high], None if self.codes is None else self.codes[low:high])
            for low, high in blocks.spans(self.raw.shape[0], rows)
        ]


class Source(ABC):
    """Rows that can be visited a block at a time, any number of times."""

    shape: tuple[int, int]
    is_distributed = False
    column_names: Sequence[str] | None = None  # set by a table
    has_missing = False  # If true, NaN is a missing value whose row is skipped. If false, NaN is an error.
    doubts: Sequence[Note] = ()  # warnings about the columns that were chosen from a table
    constant: Sequence[Any] = ()  # a table's columns that are left out because they never change

    @abstractmethod
    def map(
        self, function: Callable[..., Result], *args: Any, codes: Any = None, doing: str = ""
    ) -> Iterator[Result]:
        """Yield ``function(block, *args)`` for every block, in row order."""

    @abstractmethod
    def map_pairs(
        self, part: Callable[..., Array], finish: Callable[..., Result], *args: Any, codes: Any, rows: int
    ) -> Iterator[Result]:
        """For blocks of at most ``rows`` rows, yield ``finish(block, total, *args)``.

        ``total`` is the sum of ``part(other, block, *args)`` over all the blocks ``other``.
        """

    @abstractmethod
    def select(self, dropped_rows: Array, columns: Sequence[int] | None) -> "Source":
        """Return a view without ``dropped_rows``, which must be sorted, and with only ``columns``."""

    def take(self, rows: Array) -> Matrix:
        """Return the given rows, whose numbers must be sorted."""
        return stack(list(self.map(_rows_inside, rows, doing="Drawing rows")))


def _rows_inside(block: Block, rows: Array) -> Matrix:
    low, high = np.searchsorted(rows, [block.start, block.start + block.raw.shape[0]])
    return block.raw[rows[low:high] - block.start]


class LocalSource(Source):
    """A source that this process reads, on its own threads."""

    @abstractmethod
    def spans(self) -> Sequence[tuple[int, int]]:
        """Return the half-open range of rows of each block."""

    @abstractmethod
    def read(self, span: tuple[int, int]) -> Matrix: ...

    def map(
        self, function: Callable[..., Result], *args: Any, codes: Any = None, doing: str = ""
    ) -> Iterator[Result]:
        def visit(span: tuple[int, int]) -> Result:
            block = Block(span[0], self.read(span), None if codes is None else codes[slice(*span)])
            return function(block, *args)

        return blocks.run(visit, self.spans(), doing)

    def map_pairs(
        self, part: Callable[..., Array], finish: Callable[..., Result], *args: Any, codes: Any, rows: int
    ) -> Iterator[Result]:
        def visit(outer: Block) -> list[Result]:
            return [
                finish(block, sum(self.map(part, block, *args, codes=codes)), *args)
                for block in outer.split(rows)
            ]

        return itertools.chain.from_iterable(self.map(visit, codes=codes, doing="Comparing all pairs"))

    def select(self, dropped_rows: Array, columns: Sequence[int] | None) -> Source:
        return _Selection(self, dropped_rows, columns)


class _Selection(LocalSource):
    def __init__(self, whole: LocalSource, dropped_rows: Array, columns: Sequence[int] | None) -> None:
        self.whole, self.dropped, self.columns = whole, dropped_rows, columns
        self.shape = whole.shape[0] - len(dropped_rows), whole.shape[1] if columns is None else len(columns)
        shifted = np.array(whole.spans()) - np.searchsorted(dropped_rows, whole.spans())
        pairs = zip(shifted.tolist(), whole.spans(), strict=True)
        self.origins = {(low, high): origin for (low, high), origin in pairs if low < high}

    def spans(self) -> Sequence[tuple[int, int]]:
        return list(self.origins)

    def read(self, span: tuple[int, int]) -> Matrix:
        origin = self.origins[span]
        dropped = self.dropped[slice(*np.searchsorted(self.dropped, origin))] - origin[0]
        rows = np.delete(self.whole.read(origin), dropped, axis=0)
        return rows if self.columns is None else rows[:, self.columns]


class ArraySource(LocalSource):
    """An array in memory, or a memory map, whose pages the system brings in as blocks touch them."""

    def __init__(self, array: Matrix, has_missing: bool = False) -> None:
        self.array, self.has_missing = array, has_missing
        self.shape = array.shape

    def spans(self) -> Sequence[tuple[int, int]]:
        n_rows, n_columns = self.shape
        width = max(1, self.array.nnz // n_rows) if is_sparse(self.array) else n_columns
        return blocks.spans(n_rows, block_rows(width))

    def read(self, span: tuple[int, int]) -> Matrix:
        return self.array[slice(*span)]

    def take(self, rows: Array) -> Matrix:
        return self.array[rows]


def block_rows(width: int) -> int:
    return max(16, BLOCK_VALUES // max(width, 4))


def is_large(shape: Sequence[int]) -> bool:
    return shape[0] * shape[1] > MEMORY_VALUES or shape[0] > MEMORY_ROWS
