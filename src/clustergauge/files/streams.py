"""Files that are read a block at a time, here or by Dask's workers, and never held whole."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._base.notes import Note
from .._base.types import Array
from ..compute import blocks
from ..data.columns.missing_marks import numbers_among, without_marks
from ..data.containers.sources import LocalSource
from ..data.labels.codes import as_vector, encode, joined
from ..metrics.registry import INTERNAL
from .local import read_start

# A task costs Dask some milliseconds, so parts are large, as long as there are enough to share out.
_FEWEST_VALUES, _MOST_VALUES, _PARTS = 2**22, 2**25, 24


def is_parquet(path: str) -> bool:
    return os.path.isdir(path) or (os.path.isfile(path) and read_start(Path(path), 4) == b"PAR1")


class NpySource(LocalSource):
    """Holds the path and not the memory map, which would be copied on its way to a worker."""

    def __init__(self, mapped: np.memmap[Any, Any], missing: Sequence[str] = ()) -> None:
        self.path, self.shape = os.path.abspath(str(mapped.filename)), mapped.shape
        self.marks, self.has_gaps = numbers_among(missing), bool(missing)

    def spans(self) -> Sequence[tuple[int, int]]:
        width = int(np.prod(self.shape[1:]))
        values = np.clip(self.shape[0] * width // _PARTS + width, _FEWEST_VALUES, _MOST_VALUES)
        return blocks.spans(self.shape[0], max(1, int(_FEWEST_VALUES if self.has_gaps else values) // width))

    def read(self, span: tuple[int, int]) -> Array:
        rows = np.load(self.path, mmap_mode="r", allow_pickle=False)[slice(*span)]
        rows = np.asarray(rows).reshape(len(rows), *self.shape[1:])
        if not self.has_gaps:
            return rows
        return without_marks(rows.astype(rows.dtype if rows.dtype.kind == "f" else np.float64), self.marks)


class ParquetSource(LocalSource):
    """The measurements of a Parquet file or folder.

    Columns are chosen from its first and last parts. One that those do not settle is read in full.
    """

    has_gaps = True

    def __init__(self, folder: Any, **choosing: Any) -> None:
        import pandas as pd

        from ..data.columns.choosing import choose_columns

        ends = pd.concat([folder.read(part) for part in sorted({0, len(folder.parts) - 1})])
        whole = folder.__getitem__ if len(ends) < folder.n_rows else None
        choice = choose_columns(ends, scores=INTERNAL, whole=whole, **choosing)
        self.folder, self.used, self.column_names = folder, choice.used, choice.names
        self.shape, self.widths = (folder.n_rows, len(choice.names)), choice.widths
        self.decisions: list[Note] = choice.decisions
        self.doubts, self.constant = choice.doubts, choice.constant
        self._parts = {(first, first + size): part for part, (first, size) in enumerate(folder.parts)}

    def spans(self) -> Sequence[tuple[int, int]]:
        return list(self._parts)

    def read(self, span: tuple[int, int]) -> Array:
        from ..data.columns.choosing import values_of

        return values_of(self.folder.read(self._parts[span], self.used), self.widths)

    def labels(self, column: str) -> "ParquetLabels":
        return ParquetLabels(self.folder, self._parts, column)


class ParquetLabels:
    def __init__(self, folder: Any, parts: dict[tuple[int, int], int], column: str) -> None:
        self.folder, self.parts, self.column = folder, parts, column

    def spans(self) -> Sequence[tuple[int, int]]:
        return list(self.parts)

    def read(self, span: tuple[int, int]) -> Array:
        return as_vector(self.folder.read(self.parts[span], [self.column]).iloc[:, 0], self.column)

    def whole(self) -> Array:
        """Parts share one object for each distinct name, so a row costs a pointer and not a string."""

        def shared(span: tuple[int, int]) -> Array:
            values = self.read(span)
            if values.dtype != object:
                return values
            found = encode(values, allow_missing=True)
            return np.append(found.names, np.array([None]))[found.codes]

        return joined(list(blocks.run(shared, self.spans(), "Reading labels")))
