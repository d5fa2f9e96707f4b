"""Files that are read a block at a time, here or by Dask's workers, and never held whole."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._base.types import Array
from ..compute import blocks
from ..data.columns.choosing import choose_columns, values_of
from ..data.columns.missing_marks import numbers_among, without_marks
from ..data.containers.sources import LocalSource
from ..data.labels.codes import as_vector, encode, joined
from ..metrics.registry import INTERNAL, by_default
from .local import read_start

# A task costs Dask some milliseconds, so parts are large, but there are enough to share among workers.
_FEWEST_VALUES, _MOST_VALUES, _PARTS = 2**22, 2**25, 24


def is_parquet(path: str) -> bool:
    return os.path.isdir(path) or (os.path.isfile(path) and read_start(Path(path), 4) == b"PAR1")


class NpySource(LocalSource):
    """The rows of a .npy file. It keeps the path, because a memory map would be copied to each worker."""

    def __init__(self, mapped: np.memmap[Any, Any], missing: Sequence[str] = ()) -> None:
        self.path, self.shape = os.path.abspath(str(mapped.filename)), mapped.shape
        self.marks, self.has_missing = numbers_among(missing), bool(missing)

    def spans(self) -> Sequence[tuple[int, int]]:
        width = int(np.prod(self.shape[1:]))
        values = np.clip(self.shape[0] * width // _PARTS + width, _FEWEST_VALUES, _MOST_VALUES)
        return blocks.spans(
            self.shape[0], max(1, int(_FEWEST_VALUES if self.has_missing else values) // width)
        )

    def read(self, span: tuple[int, int]) -> Array:
        rows = np.load(self.path, mmap_mode="r", allow_pickle=False)[slice(*span)]
        rows = np.asarray(rows).reshape(len(rows), *self.shape[1:])
        if not self.has_missing:
            return rows
        return without_marks(rows.astype(rows.dtype if rows.dtype.kind == "f" else np.float64), self.marks)


class FolderSource(LocalSource):
    """Rows of a ``ParquetFolder``, whose columns ``keys`` become a matrix through ``convert``."""

    has_missing = True

    def __init__(self, folder: Any, keys: Any, convert: Callable[[Any], Array], width: int) -> None:
        self.folder, self.keys, self.convert, self.shape = folder, keys, convert, (folder.n_rows, width)

    def spans(self) -> Sequence[tuple[int, int]]:
        return list(self.folder.spans)

    def read(self, span: tuple[int, int]) -> Array:
        return self.convert(self.folder.read(self.folder.spans[span], self.keys))


class ParquetSource(FolderSource):
    """The measured columns of a Parquet file or folder.

    They are chosen from its first and last parts. A column that those parts leave in doubt is read in full.
    """

    def __init__(self, folder: Any, **choosing: Any) -> None:
        ends = pd.concat([folder.read(part) for part in sorted({0, len(folder.parts) - 1})])
        whole = folder.__getitem__ if len(ends) < folder.n_rows else None
        choice = choose_columns(ends, scores=by_default(INTERNAL), whole=whole, **choosing)
        convert = functools.partial(values_of, widths=choice.widths)
        super().__init__(folder, choice.used, convert, len(choice.names))
        self.column_names, self.doubts, self.constant = choice.names, choice.doubts, choice.constant
        self.decisions = choice.decisions


class ParquetLabels(FolderSource):
    """One column of labels in a Parquet file or folder."""

    def __init__(self, folder: Any, column: str) -> None:
        super().__init__(folder, [column], functools.partial(_first_column, name=column), 1)

    def whole(self) -> Array:
        """Return all labels. Equal strings in a part share one object, so that a row costs only a pointer."""

        def shared(span: tuple[int, int]) -> Array:
            values = self.read(span)
            if values.dtype != object:
                return values
            found = encode(values, allow_missing=True)
            return np.append(found.names, np.array([None]))[found.codes]

        return joined(list(blocks.run(shared, self.spans(), "Reading labels")))


def _first_column(frame: Any, name: str) -> Array:
    return as_vector(frame.iloc[:, 0], name)
