"""Choosing the columns of a table that are measurements."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._base.errors import InputError
from .._base.notes import Note
from .._base.words import list_names
from .arrays import EXACT_FLOATS, has_fractions
from .cells import kind_of_cells, to_values
from .column_doubts import beside_embedding, doubts_about, find_embeddings, partly_numbers
from .column_kinds import kind_of_numbers, written_by_out
from .vector_cells import holds_lists

# In a frame's attrs: the kind of each column that a file stores as numbers or digits but says is no amount
STORED_KINDS = "clustergauge_stored_kinds"
_ROWS_PER_COPY = 4096
_MEASURED = ("number", "flags", "vectors")
_REASONS = {
    "text": "text",
    "code": "codes with a leading 0 or +, or too many digits",
    "id": "row ids",
    "date": "dates, times or years",
    "constant": "constant",
    "empty": "empty",
    "label": "cluster labels",
    "score": "the results of an earlier run",
    "other": "neither numbers nor text",
}


@dataclass(frozen=True)
class Choice:
    """The columns to measure distances on, and what became of the rest."""

    used: list[Any]
    names: list[Any]  # one for each column of ``values``, so several for a column of vectors
    values: NDArray[np.floating[Any]]
    text: list[Any]
    decisions: list[Note]
    doubts: list[Note] = field(default_factory=list)  # about columns that are used
    widths: list[int] = field(default_factory=list)  # how many of ``names`` each used column has
    spare: list[Any] = field(default_factory=list)  # numbers that are neither measured nor ignored


def find_column(frame: Any, name: Any) -> Any:
    """Return the key of the one column that `name` means, forgiving case and spacing."""
    found = _positions(frame.columns, name)
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {str(name)!r}. Give them different names.")
    return frame.columns[found[0]]


def keys_meant(frame: Any, name: Any) -> list[Any]:
    """The keys of the columns that `name` means, which may be none."""
    try:
        return list(frame.columns[_positions(frame.columns, name)])
    except InputError:
        return []


def choose_columns(
    frame: pd.DataFrame,
    *,
    columns: Sequence[Any] | None = None,
    ignore: Sequence[Any] = (),
    reserved: Sequence[Any] = (),
    scores: Sequence[str] = (),
    labelings: Sequence[NDArray[Any]] = (),
    all_flags: bool = False,
    whole: Callable[[Any], pd.Series] | None = None,
) -> Choice:
    """Pick the measurements of `frame`, or exactly `columns`, less `ignore` and `reserved`.

    `scores` are those whose columns an earlier run may have added, and `labelings` are vectors that may be
    copies of columns. `all_flags` keeps flags that never change. If `frame` is only part of a table, `whole`
    gives a column of all of it.
    """
    if not len(frame):
        raise InputError("The table has no rows. Check that it was saved with its data.")
    keys = list(frame.columns)
    barred = {*_all_positions(frame, ignore), *_all_positions(frame, reserved)}
    asked = None if columns is None else _all_positions(frame, columns)
    earlier_run, stored = written_by_out(keys, scores), frame.attrs.get(STORED_KINDS, {})
    numbers: dict[int, NDArray[Any]] = {}
    kinds: dict[int, str] = {}
    named = set(asked or ())
    for position, (key, series) in enumerate(frame.items()):
        if position in barred:
            continue
        if position in named:
            numbers[position] = to_values(series)
        elif position in earlier_run:
            kinds[position] = "score"
        elif key in stored:
            kinds[position] = stored[key]
        elif asked is not None:
            kinds[position] = kind_of_cells(series)
        else:
            kind, values = _kind_and_values(series, labelings, all_flags)
            if whole is not None and series.dtype.kind in "iufb" and _may_differ_elsewhere(kind, values):
                kind, values = _kind_and_values(whole(key), labelings, all_flags)[0], to_values(series)
            kinds[position] = kind
            if kind in _MEASURED:
                numbers[position] = values

    decisions, doubts = _settle(frame, kinds, numbers) if asked is None else ([], [])
    text = [keys[at] for at, kind in kinds.items() if kind in ("text", "flags") and at not in numbers]
    if clash := [keys[position] for position in _all_positions(frame, reserved) if position in (asked or ())]:
        message = f"Left out {list_names(clash)}: labels and keys are never used as measurements."
        decisions.append(Note("reserved_columns", message))
    order = [position for position in asked or numbers if position in numbers]
    if not order:
        reasons = " ".join(note.message for note in decisions)
        raise InputError(
            f"No column of measurements is left among {list_names(keys)}. "
            + (reasons or "Name at least one column of numbers with columns= (--columns).")
        )
    matrix = _stack([numbers[position] for position in order])
    used = [keys[position] for position in order]
    names = [name for position in order for name in _names_within(keys[position], numbers[position])]
    _refuse_infinity(matrix, names, frame.index)
    widths = [numbers[position][0].size for position in order]
    spare = [keys[at] for at, kind in kinds.items() if kind == "number" and at not in numbers]
    return Choice(used, names, matrix, text, decisions, doubts, widths, spare)


def values_of(part: pd.DataFrame, widths: Sequence[int]) -> NDArray[Any]:
    """Of further rows of the chosen columns, which must be as wide as they were in the choice."""
    columns, names = [], []
    for (key, series), width in zip(part.items(), widths, strict=True):
        values = (
            np.full((len(part), width), np.nan) if width > 1 and series.isna().all() else to_values(series)
        )
        if values[0].size != width:
            raise InputError(
                f"Column {str(key)!r} holds lists of {width:,} numbers, but of {values[0].size:,} from row "
                f"{part.index[0]} on. Correct it, or leave the column out with ignore= (--ignore)."
            )
        columns.append(values)
        names += _names_within(key, values)
    matrix = _stack(columns)
    _refuse_infinity(matrix, names, part.index)
    return matrix


def _refuse_infinity(matrix: NDArray[Any], names: list[Any], index: pd.Index) -> None:
    if (infinite := np.isinf(matrix)).any():
        row, column = divmod(int(infinite.argmax()), len(names))
        raise InputError(
            f"Column {str(names[column])!r} is infinite in row {index[row]}. "
            "Correct or empty the value, or leave the column out with ignore= (--ignore)."
        )


def _kind_and_values(
    series: pd.Series, labelings: Sequence[NDArray[Any]], all_flags: bool
) -> tuple[str, NDArray[Any]]:
    kind = kind_of_cells(series)
    if kind not in _MEASURED:
        return kind, np.empty(0)
    values = to_values(series)
    if kind == "vectors":
        return kind, values
    by_values = kind_of_numbers(series.name, values)
    if series.dtype.kind != "f" and by_values in ("number", "constant") and _are_too_long(values):
        return "code", values
    if by_values != "number":
        is_flag = by_values == "constant" and np.nanmax(values) in (0, 1)
        return kind if all_flags and is_flag else by_values, values
    is_copy = any(
        np.array_equal(values[:64], labels[:64], equal_nan=True) and np.array_equal(values, labels, True)
        for labels in labelings
    )
    return "label" if is_copy else kind, values


def _are_too_long(values: NDArray[Any]) -> bool:
    """For floats to tell them apart."""
    return bool(EXACT_FLOATS < np.nanmax(np.abs(values)) < np.inf) and not has_fractions(values)


def _may_differ_elsewhere(kind: str, values: NDArray[Any]) -> bool:
    """Whether more rows could change a column's kind. Fractions, and amounts that repeat, are settled."""
    if kind not in _MEASURED:
        return True
    some = values[:1000][np.isfinite(values[:1000])]
    return not has_fractions(some) and len(np.unique(some)) == len(some)


def _settle(
    frame: pd.DataFrame, kinds: dict[int, str], numbers: dict[int, NDArray[Any]]
) -> tuple[list[Note], list[Note]]:
    """The decisions and doubts about columns that we chose. Those beside an embedding leave `numbers`."""
    keys, by_kind = list(frame.columns), defaultdict[str, list[int]](list)
    for position, kind in kinds.items():
        by_kind[kind].append(position)
    decisions = [_left_out_note(kind, frame, each) for kind, each in by_kind.items() if kind not in _MEASURED]
    doubts: list[Note] = []
    if embeddings := find_embeddings(keys, numbers):
        (decisions if embeddings.are_sure else doubts).append(beside_embedding(embeddings, keys))
        for position in embeddings.others if embeddings.are_sure else ():
            del numbers[position]
    flags = [keys[at] for at in by_kind["flags"] if at in numbers]
    if 0 < len(flags) < len(numbers):
        message = (
            f"Measured true and false in {list_names(flags)} as 1 and 0. ignore= (--ignore) leaves any out."
        )
        decisions.append(Note("flag_columns", message))
    if spelt := [
        keys[at] for at in by_kind["vectors"] if at in numbers and not holds_lists(frame.iloc[:, at])
    ]:
        message = f"Read the text in {list_names(spelt)} as vectors. ignore= (--ignore) leaves any out."
        decisions.append(Note("vector_columns", message))
    doubts += filter(None, (partly_numbers(frame.iloc[:, at]) for at in by_kind["text"]))
    return decisions, [*doubts, *doubts_about({keys[at]: values for at, values in numbers.items()})]


def text_columns(frame: pd.DataFrame, barred: Sequence[Any]) -> list[Any]:
    kept = (frame.iloc[:, at] for at in positions_of(frame, None, barred))
    return [series.name for series in kept if kind_of_cells(series) in ("text", "flags")]


def positions_of(frame: pd.DataFrame, columns: Sequence[Any] | None, barred: Sequence[Any]) -> list[int]:
    """Where `columns`, by default all, stand, less those that are `barred`."""
    wanted = range(frame.shape[1]) if columns is None else _all_positions(frame, columns)
    left_out = set(_all_positions(frame, barred))
    return [at for at in wanted if at not in left_out]


def _names_within(key: Any, values: NDArray[Any]) -> list[Any]:
    return [key] if values.ndim == 1 else [f"{key}.{place}" for place in range(values.shape[1])]


def _left_out_note(kind: str, frame: pd.DataFrame, positions: list[int]) -> Note:
    it = "it" if len(positions) == 1 else "them"
    override = f"To use {it} anyway, list {it} in columns= (--columns)."
    if kind in ("text", "empty", "other"):
        override = "Only numbers can be used; choose among those with columns= (--columns)."
    elif kind in ("date", "id") and any(dtype.kind not in "iuf" for dtype in frame.dtypes.iloc[positions]):
        override = "To use one anyway, make it plain numbers and list it in columns= (--columns)."
    names = list_names(frame.columns[positions])
    return Note(f"{kind}_columns", f"Left out as {_REASONS[kind]}: {names}. {override}")


def _all_positions(frame: pd.DataFrame, names: Sequence[Any]) -> list[int]:
    names = [names] if isinstance(names, str) else names
    return list(dict.fromkeys(position for name in names for position in _positions(frame.columns, name)))


def _positions(keys: pd.Index, name: Any) -> list[int]:
    if name in keys:
        return np.atleast_1d(np.arange(len(keys))[keys.get_loc(name)]).tolist()
    spelt = [str(key) for key in keys]
    for spelling in (str, _loosely):
        if found := [at for at, text in enumerate(spelt) if spelling(text) == spelling(str(name))]:
            return found
    if found := [at for at, text in enumerate(spelt) if re.fullmatch(rf"{re.escape(str(name))}\.\d+", text)]:
        return found  # a vector that is spread over columns, as JSON's are
    close = difflib.get_close_matches(str(name), spelt)
    hint = f"Did you mean {list_names(close)}?" if close else f"The columns are {list_names(spelt, 20)}."
    raise InputError(f"There is no column {str(name)!r}. {hint}")


def _loosely(name: str) -> str:
    """macOS can hand over an accent apart from its letter."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()


def _stack(columns: list[NDArray[Any]]) -> NDArray[Any]:
    """Transpose a block of rows at a time, which stays in the cache."""
    if any(column.ndim > 1 for column in columns):
        return columns[0] if len(columns) == 1 else np.column_stack(columns)
    dtype = np.result_type(*{column.dtype for column in columns})
    matrix = np.empty((len(columns[0]), len(columns)), dtype)
    for start in range(0, len(matrix), _ROWS_PER_COPY):
        rows = slice(start, start + _ROWS_PER_COPY)
        matrix[rows] = np.array([column[rows] for column in columns]).T
    return matrix
