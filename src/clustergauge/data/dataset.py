"""From whatever the user passed to the rows to use, their labelings, and the decisions that took."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._base.alerts import warn
from .._base.errors import InputError
from .._base.notes import Note
from .._base.types import Array
from .._base.words import counted, list_names
from . import distance_matrices
from .adapters import adapt, labels_for, refuse_lazy_table, refuse_swapped
from .arrays import EXACT_FLOATS, as_dense, has_fractions, is_dask, is_sparse
from .columns import Choice, choose_columns, find_column, text_columns
from .labels import Labels, as_vector
from .noise_labels import with_noise_named
from .sources import ArraySource, Block, Source, is_large

MOST_NAMED = 4096  # past this, a list of column numbers would only swell the result
_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Reading:
    """How to read the user's X."""

    columns: Sequence[Any] | None
    ignore: Sequence[Any]
    scores: Sequence[str]  # those whose columns an earlier run may have added
    distances: bool = False  # each column is the distance to one row
    needs_numbers: bool = True  # a pipeline can make its own, from text for one
    skips_gaps: bool = True  # and it may fill them in
    all_flags: bool = False  # the distance counts even a flag that never changes
    noise_labels: Sequence[Any] = ()


@dataclass(frozen=True, eq=False)
class Dataset:
    source: Source  # the measurements of the rows that are used; it may have no columns if none is needed
    columns: list[str] | None  # None where they have no names and are legion
    has_names: bool  # whether the user knows the columns by those names
    labels: dict[str, Labels]
    truth: Labels | None
    index: pd.Index  # of the input's rows
    skipped: Array  # their positions
    has_gaps: bool  # whether any row of a table misses a measurement
    frame: pd.DataFrame | None  # the whole table, if it is one
    unskipped: Source  # every row of the input, before any columns of an array are chosen
    text: pd.DataFrame | None  # the text columns that were left out, for the rows that are used
    streamed: bool  # too large to keep anything but a label for each row
    column_decisions: list[Note]
    column_doubts: Sequence[Note]
    row_decisions: list[Note]

    @functools.cached_property
    def used(self) -> Array | slice:
        """Where the source's rows are in the input."""
        return np.delete(np.arange(len(self.index)), self.skipped) if len(self.skipped) else slice(None)

    def row_names(self, rows: Array) -> pd.Index:
        """What the user calls these rows of the source."""
        before = np.searchsorted(self.skipped - np.arange(len(self.skipped)), rows, "right")
        return self.index[rows + before]


def load(X: Any, labelings: dict[str, Any], truth: Any, reading: Reading) -> Dataset:
    """Rows that miss a used value or a label are skipped. A row may miss its true label."""
    for spec in labelings.values():
        refuse_swapped(X, spec)
    adapted, decisions = _adapted(X, reading), list[Note]()
    labelings = {name: _from_index(spec, adapted) for name, spec in labelings.items()}
    truth = _from_index(truth, adapted)
    named = [spec for spec in (*labelings.values(), truth) if names_a_column(spec)]
    if isinstance(adapted, Source):
        if named:
            raise InputError(
                f"{named[0]!r} would name a column, but the data is not a table. Pass the labels."
            )
        frame, whole, text, column_decisions, doubts = None, adapted, None, [], adapted.doubts
        names, places = _array_columns(whole, reading.columns, reading.ignore)
        index = pd.RangeIndex(whole.shape[0]) + (whole.column_names is not None)
    else:
        vectors = [spec for spec in (*labelings.values(), truth) if not names_a_column(spec)]
        frame, index, choice = adapted, adapted.index, _table_columns(adapted, named, vectors, reading)
        doubts = choice.doubts
        whole, text = ArraySource(choice.values, has_gaps=True), frame.loc[:, frame.columns.isin(choice.text)]
        names, places, column_decisions = [str(name) for name in choice.names], None, choice.decisions
    if reading.distances and isinstance(whole, ArraySource):
        distance_matrices.refuse_blank_triangle(whole.array)

    def encoded(spec: Any, what: str) -> Labels:
        if frame is not None and names_a_column(spec):
            spec = frame[find_column(frame, spec)]
        elif _is_shuffled(_index_of(spec), _index_of(X)):
            message = (
                f"Matched {what} to rows by position, though its index is in another order. To match by "
                "index, reindex it."
            )
            warn(message)
            decisions.append(Note("labels_by_position", message))
        return _encode(spec, what, whole)

    titles = {name: "labels" if len(labelings) == 1 else f"labels {name!r}" for name in labelings}
    given = {titles[name]: spec for name, spec in labelings.items()} | (
        {} if truth is None else {"truth": truth}
    )
    settled, notes = with_noise_named(
        {what: encoded(spec, what) for what, spec in given.items()}, reading.noise_labels
    )
    found, true = {name: settled[what] for name, what in titles.items()}, settled.get("truth")
    decisions += notes
    if empty := [titles[name] for name, each in found.items() if not len(each.names)]:
        raise InputError(
            f"Every one of the {empty[0]} is missing. Check that they were saved, or name others."
        )
    is_table = frame is not None or whole.column_names is not None
    all_gaps = np.concatenate(list(whole.map(_rows_with_gaps, places))) if whole.has_gaps else _NO_ROWS
    gaps = all_gaps if reading.skips_gaps else _NO_ROWS
    partial = [name for name, each in found.items() if each.counts.sum() < len(index)]
    unlabelled = [np.asarray(np.flatnonzero(found[name].codes < 0)) for name in partial]
    skipped = np.unique(np.concatenate([gaps, *unlabelled]))
    streamed = not isinstance(whole, ArraySource) or (isinstance(X, np.memmap) and is_large(whole.shape))
    if len(skipped):
        lacking = f"no label in {list_names(partial, 4)}" if len(found) > 1 and partial else "no label"
        decisions.append(_skipping_note(index, skipped, gaps, whole, places, names, lacking))
        found = {name: _without(each, skipped) for name, each in found.items()}
        true = None if true is None else _without(true, skipped)
        text = None if text is None else text.iloc[np.delete(np.arange(len(index)), skipped)]
    narrows = len(skipped) or places is not None
    return Dataset(
        source=_narrowed(whole, skipped, places, streamed, reading.distances) if narrows else whole,
        columns=names,
        has_names=is_table or places is not None,
        labels=found,
        truth=true,
        index=index,
        skipped=skipped,
        has_gaps=bool(len(all_gaps)),
        frame=frame,
        unskipped=whole,
        text=text,
        streamed=streamed,
        column_decisions=column_decisions,
        column_doubts=doubts,
        row_decisions=decisions,
    )


def _adapted(X: Any, reading: Reading) -> Source | pd.DataFrame:
    refuse_lazy_table(X)
    if reading.distances:
        distance_matrices.refuse_condensed(X)
    try:
        return adapt(X)
    except InputError:
        if reading.needs_numbers or not (hasattr(X, "__len__") and len(X)):
            raise
    return pd.DataFrame(index=X.index) if isinstance(X, pd.Series) else ArraySource(np.empty((len(X), 0)))


def _table_columns(frame: pd.DataFrame, named: list[Any], vectors: list[Any], reading: Reading) -> Choice:
    wanted = reading.columns
    if reading.distances and wanted is None:  # a constant or id-like column is still a distance
        barred = {find_column(frame, name) for name in (*named, *reading.ignore)}
        wanted = [key for key in frame.select_dtypes("number") if key not in barred]
    copies = [numbers for spec in vectors if (numbers := _as_numbers(spec)) is not None]
    try:
        return choose_columns(
            frame,
            columns=wanted,
            ignore=reading.ignore,
            reserved=named,
            scores=reading.scores,
            labelings=copies,
            all_flags=reading.all_flags,
        )
    except InputError:
        if reading.needs_numbers or not len(frame):
            raise
    return Choice([], [], np.empty((len(frame), 0)), text_columns(frame, [*named, *reading.ignore]), [])


def _as_numbers(labels: Any) -> Array | None:
    """For finding the column that the labels were taken from."""
    if labels is None or is_dask(labels):
        return None
    try:
        return pd.Series(as_vector(labels, "labels")).to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError):  # text, or a mistake that is reported when they are encoded
        return None


def names_a_column(spec: Any) -> bool:
    return isinstance(spec, str | int) and not isinstance(spec, bool)


def _from_index(spec: Any, table: Any) -> Any:
    """Labels may name a level of the table's index."""
    if isinstance(table, Source) or not isinstance(spec, str) or spec in table.columns:
        return spec
    return table.index.get_level_values(spec) if spec in table.index.names else spec


def _index_of(holder: Any) -> pd.Index | None:
    """The names of the rows, in pandas or xarray."""
    if isinstance(holder, pd.Series | pd.DataFrame):
        return holder.index
    return holder.indexes.get(next(iter(holder.dims), None)) if hasattr(holder, "indexes") else None


def _is_shuffled(index: pd.Index | None, other: pd.Index | None) -> bool:
    if index is None or other is None or (len(index), index.nlevels) != (len(other), other.nlevels):
        return False
    return not index.equals(other) and bool(index.isin(other).all())


def _array_columns(source: Source, wanted: Any, ignore: Any) -> tuple[list[str] | None, list[int] | None]:
    """The names of the columns to use and, unless those are all, their places."""
    width = source.shape[1]
    if source.column_names is not None:  # a table that is read in blocks has chosen already
        return list(source.column_names), None
    if wanted is None and not len(ignore):
        return [str(column) for column in range(width)] if width <= MOST_NAMED else None, None
    for name in (*(() if wanted is None else wanted), *ignore):
        if not str(name).isdigit() or int(name) >= width:
            raise InputError(
                f"An array's columns are numbered from 0 to {width - 1}, so there is no {name!r}."
            )
    barred = {int(name) for name in ignore}
    places = [int(name) for name in (range(width) if wanted is None else wanted) if int(name) not in barred]
    if not places:
        raise InputError("No column is left. Name at least one that is not ignored.")
    return [str(place) for place in places], places


def _encode(labels: Any, what: str, source: Source) -> Labels:
    encoded = labels_for(source, labels, what, allow_missing=True)
    names = encoded.names
    if names.dtype.kind == "f" and not has_fractions(names) and (np.abs(names) < EXACT_FLOATS).all():
        names = names.astype(np.int64)  # a gap turned a column of whole numbers into floats
    return Labels(names, encoded.codes, encoded.counts)


def _without(labels: Labels, rows: Array) -> Labels:
    if is_dask(labels.codes):
        from .dask_source import encode_on_workers, without_rows

        return labels.narrowed_to(encode_on_workers(without_rows(labels.codes, rows), "labels"))
    kept_rows = np.ones(len(labels.codes), bool)
    kept_rows[rows] = False
    return labels.take(kept_rows)


def _rows_with_gaps(block: Block, columns: list[int] | None) -> Array:
    rows = block.raw if columns is None else block.raw[:, columns]
    if is_sparse(rows):
        entries = rows.tocoo()
        return block.start + np.unique(entries.row[np.isnan(entries.data)]).astype(np.int64)
    gaps = np.isnan(rows)
    return block.start + np.flatnonzero(gaps.any(axis=1)) if gaps.any() else _NO_ROWS


def _skipping_note(
    index: pd.Index,
    skipped: Array,
    gaps: Array,
    source: Source,
    places: list[int] | None,
    names: list[str] | None,
    lacking: str,
) -> Note:
    causes = [lacking] if len(skipped) > len(gaps) else []
    remedy = "Fill in the gaps to use them."
    if len(gaps) and names is not None:
        missing = np.isnan(as_dense(source.take(gaps[:2000]))).sum(axis=0)[
            slice(None) if places is None else places
        ]
        worst = [names[column] for column in np.argsort(-missing, kind="stable") if missing[column]]
        causes.insert(0, f"no value in {list_names(worst, 4)}")
        remedy = "To keep them, fill in the gaps or leave such a column out with ignore= (--ignore)."
    elif len(gaps):
        causes.insert(0, "a missing value")
    if len(skipped) == len(index):
        raise InputError(f"Every row has {' or '.join(causes)}. {remedy}")
    some = ", ".join(str(name) for name in index[skipped[:5]]) + (", …" if len(skipped) > 5 else "")
    return Note(
        "skipped_rows",
        f"Skipped {counted(len(skipped), 'row')} ({some}) with {' or '.join(causes)}. {remedy}",
    )


def _narrowed(
    source: Source, skipped: Array, columns: list[int] | None, streamed: bool, square: bool
) -> Source:
    if streamed or not isinstance(source, ArraySource):
        return source.select(skipped, columns)
    rows = np.delete(np.arange(source.shape[0]), skipped)
    array = source.array if columns is None else source.array[:, columns]
    if len(skipped):
        array = array[rows][:, rows] if square and array.shape[0] == array.shape[1] else array[rows]
    return ArraySource(array)
