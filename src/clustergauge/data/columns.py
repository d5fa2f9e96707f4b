"""Choosing the columns of a table that are measurements."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._base.errors import InputError
from .._base.notes import Note
from .._base.words import list_names
from .column_kinds import is_date_text, kind_of_numbers, name_words, written_by_out

_ROWS_PER_COPY = 4096
_LIST = (list, tuple, np.ndarray)
_REASONS = {
    "text": "text",
    "code": "codes with a leading 0 or +, or too many digits",
    "id": "row ids",
    "date": "dates or years",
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


def find_column(frame: pd.DataFrame, name: Any) -> Any:
    """Return the key of the one column that `name` means, forgiving case and spacing."""
    found = _positions(frame.columns, name)
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {str(name)!r}. Give them different names.")
    return frame.columns[found[0]]


def choose_columns(
    frame: pd.DataFrame,
    *,
    columns: Sequence[Any] | None = None,
    ignore: Sequence[Any] = (),
    reserved: Sequence[Any] = (),
    scores: Sequence[str] = (),
) -> Choice:
    """Pick the measurements of `frame`, or exactly `columns`, less `ignore` and `reserved`.

    `scores` are those whose columns an earlier run may have added.
    """
    if not len(frame):
        raise InputError("The table has no rows. Check that it was saved with its data.")
    keys = list(frame.columns)
    barred = {*_all_positions(frame, ignore), *_all_positions(frame, reserved)}
    asked = None if columns is None else _all_positions(frame, columns)
    wanted = set(range(len(keys)) if asked is None else asked) - barred
    earlier_run = written_by_out(keys, scores)
    numbers: dict[int, NDArray[Any]] = {}
    left_out: dict[str, list[Any]] = defaultdict(list)
    text = []
    for position, (key, series) in enumerate(frame.items()):
        if position in barred:
            continue
        if asked is not None and position in wanted:
            numbers[position] = _to_numbers(series) if _is_flat(series) else _to_vectors(series)
            continue
        kind = "score" if position in earlier_run else _kind_of_cells(series)
        if kind == "text":
            text.append(key)
        if position not in wanted:
            continue
        if kind == "vectors":
            numbers[position] = _to_vectors(series)
            continue
        if kind == "number":
            values = _to_numbers(series)
            kind = kind_of_numbers(key, values)
            if kind == "number":
                numbers[position] = values
                continue
        left_out[kind].append(key)

    decisions = [_left_out_note(kind, names) for kind, names in left_out.items()]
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
    if (infinite := np.isinf(matrix)).any():
        row, column = divmod(int(infinite.argmax()), len(names))
        raise InputError(
            f"Column {str(names[column])!r} is infinite in row {frame.index[row]}. "
            "Correct or empty the value, or leave the column out with ignore= (--ignore)."
        )
    return Choice(used, names, matrix, text, decisions)


def text_columns(frame: pd.DataFrame, barred: Sequence[Any]) -> list[Any]:
    kept = (frame.iloc[:, at] for at in positions_of(frame, None, barred))
    return [series.name for series in kept if _kind_of_cells(series) == "text"]


def positions_of(frame: pd.DataFrame, columns: Sequence[Any] | None, barred: Sequence[Any]) -> list[int]:
    """Where `columns`, by default all, stand, less those that are `barred`."""
    wanted = range(frame.shape[1]) if columns is None else _all_positions(frame, columns)
    left_out = set(_all_positions(frame, barred))
    return [at for at in wanted if at not in left_out]


def _names_within(key: Any, values: NDArray[Any]) -> list[Any]:
    return [key] if values.ndim == 1 else [f"{key}.{place}" for place in range(values.shape[1])]


def _left_out_note(kind: str, names: list[Any]) -> Note:
    it = "it" if len(names) == 1 else "them"
    override = f"To use {it} anyway, list {it} in columns= (--columns)."
    if kind in ("text", "empty", "other"):
        override = "Only numbers can be used; choose among those with columns= (--columns)."
    return Note(f"{kind}_columns", f"Left out as {_REASONS[kind]}: {list_names(names)}. {override}")


def _all_positions(frame: pd.DataFrame, names: Sequence[Any]) -> list[int]:
    names = [names] if isinstance(names, str) else names
    return list(dict.fromkeys(position for name in names for position in _positions(frame.columns, name)))


def _positions(keys: pd.Index, name: Any) -> list[int]:
    if name in keys:
        return np.atleast_1d(np.arange(len(keys))[keys.get_loc(name)]).tolist()
    spelt = [str(key) for key in keys]
    for spelling in (str, lambda text: re.sub(r"[\s_]+", " ", text).strip().casefold()):
        if found := [at for at, text in enumerate(spelt) if spelling(text) == spelling(str(name))]:
            return found
    close = difflib.get_close_matches(str(name), spelt)
    hint = f"Did you mean {list_names(close)}?" if close else f"The columns are {list_names(spelt, 20)}."
    raise InputError(f"There is no column {str(name)!r}. {hint}")


def _kind_of_cells(series: pd.Series) -> str:
    """Say what a column holds. A column of numbers with a few stray words counts as numbers."""
    if series.dtype.kind in "iuf":
        return "number"
    present = series.dropna()
    if present.empty:
        return "empty"
    if series.dtype.kind == "b" or isinstance(series.dtype, pd.CategoricalDtype):
        return "text"
    sample = present.iloc[:: max(1, len(present) // 1000)].astype(object)
    if not _is_flat(sample):
        try:
            return "vectors" if _to_vectors(sample).size else "other"
        except InputError:
            return "other"
    inferred = pd.api.types.infer_dtype(sample)
    if inferred.startswith(("date", "time", "period")):
        return "date"
    if inferred == "boolean":
        return "text"
    if inferred in ("bytes", "complex", "interval") or not all(map(pd.api.types.is_scalar, sample)):
        return "other"
    cells = sample.astype(str).str.strip()
    cells = cells[cells != ""]
    if is_date_text(cells):
        return "date"
    if name_words(series.name)[-1] == "id":
        return "id" if cells.is_unique else "text"
    is_number = pd.to_numeric(cells, errors="coerce").notna()
    share = is_number.mean() if len(cells) else 0.0
    if share < 0.9 and (share <= 0.5 or cells[~is_number].nunique() > 5):
        return "text"
    return "code" if cells.str.fullmatch(r"0\d+|\d{19,}|\+\d{7,}").any() else "number"


def _is_flat(series: pd.Series) -> bool:
    """False for a column of lists, such as embeddings."""
    return series.dtype.kind != "O" or not any(isinstance(cell, _LIST) for cell in series.dropna().iloc[:1])


def _to_vectors(series: pd.Series) -> NDArray[Any]:
    present = np.flatnonzero(series.notna())
    first = series.iloc[present[0]]
    narrow = getattr(first, "dtype", None) == np.float32
    vectors = np.full((len(series), len(first)), np.nan, np.float32 if narrow else np.float64)
    for row, cell in zip(present, series.iloc[present], strict=True):
        try:
            if (
                not isinstance(cell, _LIST)
                or len(cell) != len(first)
                or any(isinstance(value, str) for value in cell[:1])
            ):
                raise ValueError
            vectors[row] = (
                np.ma.masked_array(cell, dtype=float).filled(np.nan) if np.ma.is_masked(cell) else cell
            )
        except (TypeError, ValueError):
            raise InputError(
                f"Column {str(series.name)!r} holds lists, but row {series.index[row]} is not a list of "
                f"{len(first):,} numbers. Correct it, or leave the column out with ignore= (--ignore)."
            ) from None
    return vectors


def _to_numbers(series: pd.Series) -> NDArray[Any]:
    kind = series.dtype.kind
    if kind in "iufb":
        dtype = np.float32 if str(series.dtype).lower() == "float32" else np.float64
        if isinstance(series.dtype, np.dtype):
            return series.to_numpy(dtype)
        return series.to_numpy(dtype, na_value=np.nan)
    if kind in "mMc":
        raise InputError(
            f"Column {str(series.name)!r} holds {series.dtype} values. Convert it to plain numbers, "
            "or leave it out with ignore= (--ignore)."
        )
    cells = series.astype(object).astype(str).str.strip()
    present = (series.notna() & (cells != "") & (cells.str.lower() != "nan")).to_numpy()
    stray = present & pd.to_numeric(cells, errors="coerce").isna().to_numpy()
    if stray.any():
        first, count = int(stray.argmax()), int(stray.sum())
        word = cells.iloc[first][:60]
        others = f" ({count:,} rows hold no number)" if count > 1 else ""
        raise InputError(
            f"Column {str(series.name)!r} has {word!r} in row {series.index[first]}, where a number "
            f"belongs{others}. Correct it, leave the column out with ignore= (--ignore), "
            f"or, if it marks a missing value in a file, add --missing {word!r}."
        )
    values = np.full(len(series), np.nan)
    values[present] = cells[present].to_numpy(object).astype(np.float64)  # to_numeric can be an ulp off
    return values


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
