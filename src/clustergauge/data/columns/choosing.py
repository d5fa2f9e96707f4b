"""Choosing the columns of a table that are measurements."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.types import Array
from ..._base.words import list_names
from ..containers.arrays import EXACT_FLOATS, has_fractions
from ..containers.schema import TO_USE_GOWER, Column
from ..containers.vector_cells import holds_lists
from .categories import coded, has_worded_levels, kind_of_text
from .cells import kind_of_cells, to_values
from .doubts import category_notes, doubts_about, embedding_note, find_embeddings, partly_numbers
from .kinds import kind_of_numbers, output_columns, sibling_labelings
from .lookup import all_positions, positions_of

# Under this key in a frame's attrs, a file reader gives the kind of each column that looks numeric but that
# the file declares to be something else.
STORED_KINDS = "clustergauge_stored_kinds"
_STORED_CATEGORIES = ("text", "ordered")
Constants = Literal["none", "flags", "all"]  # which constant columns still affect the distance
_ROWS_PER_COPY = 4096
_MEASURED = ("number", "flags", "vectors", "category")
_DESCRIBING = ("text", "flags", "category")
_TO_IGNORE = "To leave a column out, name it in ignore= (--ignore)."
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
    values: Array
    text: list[Any]
    decisions: list[Note]
    doubts: list[Note] = field(default_factory=list)  # warnings about columns that are used
    widths: list[int] = field(default_factory=list)  # how many of ``names`` each used column has
    spare: list[Any] = field(default_factory=list)  # numbers that are neither measured nor ignored
    schema: list[Column] | None = None  # one for each of ``names``, under Gower's distance
    constant: list[Any] = field(default_factory=list)  # the columns that are left out as constant


def choose_columns(
    frame: pd.DataFrame,
    *,
    columns: Sequence[Any] | None = None,
    ignore: Sequence[Any] = (),
    reserved: Sequence[Any] = (),
    scores: Sequence[str] = (),
    labelings: Sequence[Array] = (),
    constants: Constants = "none",
    mixed: bool = False,
    whole: Callable[[Any], pd.Series] | None = None,
    keeps_infinity: bool = False,
) -> Choice:
    """Choose the columns to measure: `columns` or, if None, the measurements, less `ignore` and `reserved`.

    `scores` names the scores whose columns an earlier run may have added. A column that copies one of the
    `labelings` is left out. `constants` says which constant columns to keep, and `mixed` measures categories
    too. If `frame` is only part of a table, `whole(key)` returns that column of the whole table.
    """
    if not len(frame):
        raise InputError("The table has no rows. Check that it was saved with its data.")
    keys = list(frame.columns)
    barred = {*all_positions(frame, ignore), *all_positions(frame, reserved)}
    asked = None if columns is None else all_positions(frame, columns)
    earlier_run, stored = output_columns(keys, scores), frame.attrs.get(STORED_KINDS, {})
    numbers: dict[int, Array] = {}
    kinds: dict[int, str] = {}
    named, categories = set(asked or ()), dict[int, Column]()
    classify = functools.partial(_kind_and_values, labelings=labelings, constants=constants)
    for position, (key, series) in enumerate(frame.items()):
        if position in barred:
            continue
        is_category = stored.get(key) in _STORED_CATEGORIES
        if mixed and is_category:
            series = series.astype("category")
        is_worded = mixed and has_worded_levels(series)
        if position in named:
            if mixed and (is_worded or kind_of_cells(series) in ("text", "flags", "code", "id")):
                categories[position], numbers[position] = coded(series)
            else:
                numbers[position] = to_values(series)
        elif position in earlier_run:
            kinds[position] = "score"
        elif key in stored and not (mixed and is_category):
            kinds[position] = "text" if is_category else stored[key]
        elif asked is not None:
            kinds[position] = kind_of_cells(series)
        else:
            kind, values = ("text", np.empty(0)) if is_worded else classify(series)
            if whole is not None and series.dtype.kind in "iufb" and _may_differ_elsewhere(kind, values):
                kind, values = classify(whole(key))[0], to_values(series)
            if mixed and kind == "text":
                kind = "label" if _is_a_copy(series, labelings) else kind_of_text(series)
            if mixed and kind in ("category", "flags"):
                categories[position], values = coded(series)
            kinds[position] = kind
            if kind in _MEASURED:
                numbers[position] = values

    amounts = {at: values for at, values in numbers.items() if kinds.get(at) == "number"}
    for position in sibling_labelings(reserved, amounts, keys) if asked is None else ():
        kinds[position] = "label"
        del numbers[position]
    decisions, doubts = _review_choice(frame, kinds, numbers, mixed) if asked is None else ([], [])
    decisions += category_notes(frame, categories, stored)
    text = [keys[at] for at, kind in kinds.items() if kind in _DESCRIBING and at not in numbers]
    if clash := [keys[position] for position in all_positions(frame, reserved) if position in (asked or ())]:
        message = f"Left out {list_names(clash)}: labels and keys are never used as measurements."
        decisions.append(Note("reserved_columns", message))
    order = [position for position in asked or numbers if position in numbers]
    if not order:
        reasons = " ".join(note.message for note in decisions)
        raise InputError(
            f"No column of measurements is left among {list_names(keys)}. "
            + (reasons or "Name at least one column of numbers with columns= (--columns).")
        )
    matrix = stacked([numbers[position] for position in order])
    used = [keys[position] for position in order]
    names = [name for position in order for name in _names_within(keys[position], numbers[position])]
    if not keeps_infinity:
        refuse_infinity(matrix, names, frame.index)
    widths = [numbers[position][0].size for position in order]
    spare = [keys[at] for at, kind in kinds.items() if kind == "number" and at not in numbers]
    schema = [
        categories[at] if at in categories else Column(str(name))
        for at in (order if mixed else ())
        for name in _names_within(keys[at], numbers[at])
    ]
    constant = [keys[at] for at, kind in kinds.items() if kind == "constant"]
    return Choice(used, names, matrix, text, decisions, doubts, widths, spare, schema or None, constant)


def values_of(part: pd.DataFrame, widths: Sequence[int]) -> Array:
    """Convert another part of the table to a matrix. Each column must hold its ``widths`` numbers per row."""
    columns, names = [], []
    for (key, series), width in zip(part.items(), widths, strict=True):
        is_blank = width > 1 and series.isna().all()
        values = np.full((len(part), width), np.nan) if is_blank else to_values(series)
        if values[0].size != width:
            raise InputError(
                f"Column {str(key)!r} holds lists of {width:,} numbers, but of {values[0].size:,} from row "
                f"{part.index[0]} on. Correct it, or leave the column out with ignore= (--ignore)."
            )
        columns.append(values)
        names += _names_within(key, values)
    matrix = stacked(columns)
    refuse_infinity(matrix, names, part.index)
    return matrix


def refuse_infinity(matrix: Array, names: Sequence[Any], index: pd.Index, is_needed: bool = False) -> None:
    if (infinite := np.isinf(matrix)).any():
        row, column = divmod(int(infinite.argmax()), len(names))
        raise InputError(
            f"Column {str(names[column])!r} is infinite in row {index[row]}. Correct or empty the value"
            + ("." if is_needed else ", or leave the column out with ignore= (--ignore).")
        )


def _kind_and_values(
    series: pd.Series, labelings: Sequence[Array], constants: Constants
) -> tuple[str, Array]:
    kind = kind_of_cells(series)
    if kind not in _MEASURED:
        return kind, np.empty(0)
    values = to_values(series)
    if kind == "vectors":
        return kind, values
    by_values = kind_of_numbers(series.name, values)
    may_be_code = series.dtype.kind != "f" and by_values in ("number", "constant")
    if may_be_code and EXACT_FLOATS < np.nanmax(np.abs(values)) < np.inf and not has_fractions(values):
        return "code", values  # Floats cannot tell such long integers apart.
    if by_values == "constant" and constants == "flags" and np.nanmax(values) in (0, 1):
        return kind, values
    # Keep a constant column, unless its name marks it as a year or an id.
    if by_values == "constant" and constants == "all":
        by_values = kind_of_numbers(series.name, values[~np.isnan(values)][:1])
    if by_values != "number":
        return by_values, values
    is_copy = any(
        np.array_equal(values[:64], labels[:64], equal_nan=True) and np.array_equal(values, labels, True)
        for labels in labelings
        if labels.dtype != object
    )
    return "label" if is_copy else kind, values


def _is_a_copy(text: pd.Series, labelings: Sequence[Array]) -> bool:
    known = text.notna().to_numpy()
    cells = text.to_numpy(object)[known]
    return any(
        np.array_equal(known, pd.notna(labels)) and np.array_equal(cells, labels[known])
        for labels in labelings
    )


def _may_differ_elsewhere(kind: str, values: Array) -> bool:
    """Return whether more rows could change a column's kind. Fractions or repeats prove a measurement."""
    if kind not in _MEASURED:
        return True
    some = values[:1000][np.isfinite(values[:1000])]
    return not has_fractions(some) and len(np.unique(some)) == len(some)


def _review_choice(
    frame: pd.DataFrame, kinds: dict[int, str], numbers: dict[int, Array], mixed: bool
) -> tuple[list[Note], list[Note]]:
    """Return notes and warnings on the chosen columns.

    If the table clearly holds an embedding, its other columns are removed from ``numbers`` in place.
    """
    keys, by_kind = list(frame.columns), defaultdict[str, list[int]](list)
    for position, kind in kinds.items():
        by_kind[kind].append(position)
    embeddings, doubts = find_embeddings(keys, numbers), list[Note]()
    decisions = [
        _left_out_note(kind, frame, each, mixed, suits_gower=not embeddings)
        for kind, each in by_kind.items()
        if kind not in _MEASURED
    ]
    if embeddings:
        (decisions if embeddings.are_certain else doubts).append(embedding_note(embeddings, keys))
        for position in embeddings.others if embeddings.are_certain else ():
            del numbers[position]
    flags = [keys[at] for at in by_kind["flags"] if at in numbers]
    if 0 < len(flags) < len(numbers) and not mixed:
        message = f"Measured true and false in {list_names(flags)} as 1 and 0. {_TO_IGNORE}"
        decisions.append(Note("flag_columns", message))
    parsed = [keys[at] for at in by_kind["vectors"] if at in numbers and not holds_lists(frame.iloc[:, at])]
    if parsed:
        message = f"Read the text in {list_names(parsed)} as vectors. {_TO_IGNORE}"
        decisions.append(Note("vector_columns", message))
    doubts += filter(None, (partly_numbers(frame.iloc[:, at]) for at in by_kind["text"]))
    amounts = {keys[at]: values for at, values in numbers.items() if kinds[at] != "category"}
    return decisions, [*doubts, *doubts_about(amounts)]


def text_columns(frame: pd.DataFrame, barred: Sequence[Any]) -> list[Any]:
    kept = (frame.iloc[:, at] for at in positions_of(frame, None, barred))
    return [series.name for series in kept if kind_of_cells(series) in ("text", "flags")]


def _names_within(key: Any, values: Array) -> list[Any]:
    return [key] if values.ndim == 1 else [f"{key}.{place}" for place in range(values.shape[1])]


def _left_out_note(
    kind: str, frame: pd.DataFrame, positions: list[int], mixed: bool, suits_gower: bool
) -> Note:
    it = "it" if len(positions) == 1 else "them"
    override = f"To use {it} anyway, list {it} in columns= (--columns)."
    texts = (frame.iloc[:, at] for at in positions if kind == "text" and suits_gower and not mixed)
    if categories := [text.name for text in texts if kind_of_text(text) == "category"]:
        which = it if len(categories) == len(positions) else f"the categories in {list_names(categories)}"
        override = f"To measure {which} too, use {TO_USE_GOWER}."
    elif kind == "text" and mixed:
        override = f"To use {it} as categories anyway, list all in columns= (--columns)."
    elif kind == "constant" and mixed and frame.iloc[:, positions].isna().any(axis=None):
        override = "If a blank means no, as for an unticked box, fill the blanks with a word or 0."
    elif kind in ("text", "empty", "other"):
        override = "Only numbers can be used; choose among those with columns= (--columns)."
    elif kind in ("date", "id") and any(dtype.kind not in "iuf" for dtype in frame.dtypes.iloc[positions]):
        override = "To use one anyway, make it plain numbers and list it in columns= (--columns)."
    reason = "names or free text" if kind == "text" and mixed else _REASONS[kind]
    names = list_names(frame.columns[positions])
    return Note(f"{kind}_columns", f"Left out as {reason}: {names}. {override}")


def stacked(columns: list[Array]) -> Array:
    """Do as ``np.column_stack`` does, but a block of rows at a time, so that the copy stays in the cache."""
    if any(column.ndim > 1 for column in columns):
        return columns[0] if len(columns) == 1 else np.column_stack(columns)
    dtype = np.result_type(*{column.dtype for column in columns})
    matrix = np.empty((len(columns[0]), len(columns)), dtype)
    for start in range(0, len(matrix), _ROWS_PER_COPY):
        rows = slice(start, start + _ROWS_PER_COPY)
        matrix[rows] = np.array([column[rows] for column in columns]).T
    return matrix
