"""Files that are read a block at a time, here or by Dask's workers, and never held whole."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._base.notes import Note
from .._base.types import Array
from ..compute import blocks
from ..data.sources import LocalSource
from ..metrics.registry import INTERNAL

_WORKER_VALUES = 2**22


def is_parquet(path: str) -> bool:
    return os.path.isdir(path) or (Path(path).suffix.lower() in (".parquet", ".pq") and os.path.isfile(path))


class NpySource(LocalSource):
    """Holds the path and not the memory map, which would be copied on its way to a worker."""

    def __init__(self, mapped: np.memmap[Any, Any]) -> None:
        self.path, self.shape = os.path.abspath(str(mapped.filename)), mapped.shape

    def spans(self) -> Sequence[tuple[int, int]]:
        return blocks.spans(self.shape[0], max(1, _WORKER_VALUES // int(np.prod(self.shape[1:]))))

    def read(self, span: tuple[int, int]) -> Array:
        rows = np.load(self.path, mmap_mode="r", allow_pickle=False)[slice(*span)]
        return np.array(rows).reshape(len(rows), *self.shape[1:])


class ParquetSource(LocalSource):
    """The measurements of a Parquet file or folder. Columns are chosen from its first and last parts."""

    def __init__(
        self, folder: Any, columns: Sequence[Any] | None, ignore: Sequence[Any], reserved: Sequence[Any]
    ) -> None:
        import pandas as pd

        from ..data.columns import choose_columns

        ends = pd.concat([folder.read(part) for part in sorted({0, len(folder.parts) - 1})])
        choice = choose_columns(ends, columns=columns, ignore=ignore, reserved=reserved, scores=INTERNAL)
        self.folder, self.used, self.column_names = folder, choice.used, choice.names
        self.shape = folder.n_rows, len(choice.names)
        self.decisions: list[Note] = choice.decisions
        self._parts = {(first, first + size): part for part, (first, size) in enumerate(folder.parts)}

    def spans(self) -> Sequence[tuple[int, int]]:
        return list(self._parts)

    def read(self, span: tuple[int, int]) -> Array:
        from ..data.columns import choose_columns

        frame = self.folder.read(self._parts[span], self.used)
        return choose_columns(frame, columns=self.used).values

    def labels(self, column: str) -> "ParquetLabels":
        return ParquetLabels(self.folder, self._parts, column)


class ParquetLabels:
    def __init__(self, folder: Any, parts: dict[tuple[int, int], int], column: str) -> None:
        self.folder, self.parts, self.column = folder, parts, column

    def spans(self) -> Sequence[tuple[int, int]]:
        return list(self.parts)

    def read(self, span: tuple[int, int]) -> Array:
        return self.folder.read(self.parts[span], [self.column]).iloc[:, 0].to_numpy()

    def whole(self) -> Array:
        """Parts share one object for each distinct name, so a row costs a pointer and not a string."""
        from ..data.labels import encode

        def shared(span: tuple[int, int]) -> Array:
            values = self.read(span)
            if values.dtype != object:
                return values
            found = encode(values, allow_missing=True)
            return np.append(found.names, np.array([None]))[found.codes]

        return np.concatenate(list(blocks.run(shared, self.spans(), "Reading labels")))
