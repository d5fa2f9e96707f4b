"""Operations on a column of text cells, which is an Arrow array with null for an empty cell."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Strings: TypeAlias = pa.ChunkedArray
_NULL = pa.scalar(None, pa.string())


def as_strings(texts: Iterable[str | None]) -> Strings:
    return pa.table([pa.array([text or None for text in texts], pa.string())], [""])[0]


def as_list(cells: Strings) -> list[str]:
    """Return the cells as Python strings, with "" for an empty one."""
    return [cell or "" for cell in cells.to_numpy().tolist()]


def stripped(cells: Strings) -> Strings:
    return pc.utf8_trim_whitespace(cells)


def blanked(cells: Strings, words: Collection[str]) -> tuple[Strings, set[str]]:
    """Return the cells with null in place of any of ``words``, and the words that were found."""
    is_word = pc.is_in(cells, pa.array(list(words), pa.string())) if words else None
    if is_word is None or not pc.any(is_word).as_py():
        return cells, set()
    return pc.if_else(is_word, _NULL, cells), set(cells.filter(is_word).unique().to_pylist())


def count_matches(cells: Strings, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(cells, pattern), min_count=0).as_py()


def mapped(cells: Strings, function: Callable[[str], str]) -> Strings:
    """Return ``function(cell)`` for each cell that is not null, with one call for each distinct cell."""
    distinct = cells.unique().drop_null()
    results = pa.array(map(function, distinct.to_pylist()), pa.string())
    if results.equals(distinct):
        return cells
    return pa.chunked_array(map(results.take, pc.index_in(cells, distinct).chunks), pa.string())


def are_filled(columns: Iterable[Strings], n_rows: int) -> NDArray[np.bool_]:
    """Return whether each row has more than white space in any of the columns."""
    filled: Any = np.zeros(n_rows, bool)
    for cells in columns:
        filled |= ~pc.utf8_is_space(cells).fill_null(True).to_numpy()
        if filled.all():
            break
    return filled
