"""Load the user's data, labels and metadata as one ``Dataset``, with notes on the decisions made."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.notes import Note
from .._base.row_values import RowValue
from .._base.types import Array
from .._base.words import counted, list_names, without_surrogates
from .columns.lookup import are_positions, find_column
from .columns.reading import (
    MOST_NAMED,
    Reading,
    array_columns,
    cell_columns,
    names_a_column,
    table_columns,
    unused_annotations,
)
from .containers import distance_matrices
from .containers.adapters import adapt, labels_for, refuse_lazy_table, refuse_swapped
from .containers.anndata import AnnDataParts
from .containers.arrays import as_dense, is_dask, is_sparse
from .containers.frames import coordinate_names
from .containers.mixed_rows import adapt_mixed, typed
from .containers.principal_axes import Loadings
from .containers.schema import TO_USE_GOWER, MixedSource
from .containers.sources import ArraySource, Block, Source, is_large
from .labels.codes import Labels, as_vector, check_length
from .labels.noise import with_noise_named
from .metadata.hints import Hints, hints_of
from .metadata.record import Metadata, metadata_of
from .metadata.row_ids import in_order_of_ids
from .metadata.row_names import aligned, index_of
from .metadata.side_inputs import map_of
from .metadata.weights import NEEDS_MEMORY, WEIGHT, checked_weights

_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows that are used, with their labels and metadata, and a record of what was left out."""

    source: Source  # the measurements of the rows that are used; it may have no columns if none is needed
    columns: list[str] | None  # None for a very wide array with no names
    has_names: bool  # whether the user knows the columns by those names
    index: pd.Index  # the index of every input row, used or skipped
    metadata: Metadata
    unskipped: Source  # every row of the input, before any columns of an array are chosen
    representation: str | None = None  # the matrix that is measured, if the data is an AnnData
    labels: dict[str, Labels] = field(default_factory=dict)
    truth: Labels | None = None
    hints: Hints | None = None
    previous: Any = None  # the option as it was given, or the column that it names
    ids: pd.Series | None = None  # every input row's entry in a column of ids, if the index is only numbers
    label_ids: pd.Index | None = None  # the index of the given labels, if the data is an array
    weights: Array | None = None  # the used rows' weights, which are all above 0
    weight_name: str = ""
    skipped: Array = field(default_factory=_NO_ROWS.copy)  # the positions of the skipped rows in the input
    skipped_weights: Array = field(default_factory=_NO_ROWS.copy)  # empty if there are no weights
    has_missing: bool = False  # whether any row of a table has a missing measurement
    frame: pd.DataFrame | None = None  # the whole table, if it is one
    streamed: bool = False  # whether the data is too large for memory, and is read in blocks
    column_decisions: list[Note] = field(default_factory=list)
    column_doubts: Sequence[Note] = ()
    row_decisions: list[Note] = field(default_factory=list)
    by: Sequence[pd.Series] = ()  # what divides the input's rows into groups
    # A saved model needs the following to find the same columns in later data.
    given_names: list[str] | None = None  # the measured columns' names, or None if they are only numbered
    constant: Sequence[Any] = ()  # the columns that are left out because they never change
    ignored: Sequence[Any] = ()
    loadings: Loadings = field(default_factory=dict)

    @functools.cached_property
    def used(self) -> Array | slice:
        """Return the positions of the source's rows in the input."""
        return np.delete(np.arange(len(self.index)), self.skipped) if len(self.skipped) else slice(None)

    @property
    def row_ids(self) -> pd.Index | None:
        """Return the input rows' ids. Unnamed numbers are none, since each month's table may start at 0."""
        if self.ids is not None:
            return pd.Index(self.ids)
        return self.index if self.index.name is not None or self.index.dtype.kind not in "iu" else None

    def positions(self, rows: Array) -> Array:
        """Return the positions in the input of these rows of the source."""
        return rows + np.searchsorted(self.skipped - np.arange(len(self.skipped)), rows, "right")

    def row_names(self, rows: Array) -> pd.Index:
        """Return the name that every output gives these rows of the source: their id, or else their index."""
        return _names_at(self.positions(rows), self.index, self.ids)


def _names_at(positions: Array, index: pd.Index, ids: pd.Series | None) -> pd.Index:
    return index[positions] if ids is None else pd.Index(ids.iloc[positions])


def load(X: Any, labelings: dict[str, Any], truth: Any, reading: Reading) -> Dataset:
    """Read X and its labelings. Skip rows with a missing value or label, or a weight of 0."""
    for spec in labelings.values():
        refuse_swapped(X, spec)
    adapted, decisions = _adapted(X, reading), list[Note]()
    cells = reading.cells
    # A name given as labels or metadata is looked up in this table.
    table = cells.obs if cells else None if isinstance(adapted, Source) else adapted
    row_names = cells.obs.index if cells else index_of(X if table is None else table)

    def in_order(spec: Any, what: str) -> Any:
        by_id = in_order_of_ids(spec, table, what, decisions)
        return aligned(_from_index(spec, table), row_names, what, decisions) if by_id is None else by_id

    # Put everything that is given for each row into the order of the rows.
    titles = {name: "labels" if len(labelings) == 1 else f"labels {name!r}" for name in labelings}
    labelings = {name: in_order(spec, titles[name]) for name, spec in labelings.items()}
    truth, batch = in_order(truth, "truth"), in_order(reading.batch, "batch")
    weight = in_order(reading.weights, "sample_weight")
    by = [in_order(spec, "by") for spec in _keys_in(reading.by, table)]
    describe, user_map = (
        aligned(getattr(reading, name), row_names, name, decisions) for name in ("describe", "map")
    )
    hints, previous = (_from_index(spec, table) for spec in (reading.hints, reading.previous))
    named = [spec for spec in (*labelings.values(), truth, hints, previous, *by) if names_a_column(spec)]
    if table is None and (wanted := [*named, *filter(names_a_column, [batch, weight])]):
        what = "weights" if wanted[0] is weight else "groups" if wanted[0] is reading.by else "labels"
        raise InputError(f"{wanted[0]!r} would name a column, but the data is not a table. Pass the {what}.")
    # Choose the columns to measure.
    if isinstance(adapted, Source):
        frame, whole, column_decisions, doubts, schema = None, adapted, [], adapted.doubts, None
        names, places = array_columns(whole, reading) if cells is None else cell_columns(whole, reading)
        index = cells.obs.index if cells else pd.RangeIndex(whole.shape[0]) + (whole.column_names is not None)
        unmeasured = unused_annotations(cells.obs, [*named, batch, weight], reading) if cells else None
        decisions += cells.decisions if cells else []
        given_names, constant = _given_names(X, whole, cells, names, places), whole.constant
        names = None if cells and cells.names and len(names or ()) > MOST_NAMED else names
    else:
        vectors = [spec for spec in (*labelings.values(), truth, batch, *by) if not names_a_column(spec)]
        frame, index = adapted, adapted.index
        vectors += [spec for spec in (hints, previous) if getattr(spec, "shape", ()) == (len(frame),)]
        choice = table_columns(frame, named, vectors, replace(reading, weights=_weight_column(weight, frame)))
        doubts, whole, schema = choice.doubts, ArraySource(choice.values, has_missing=True), choice.schema
        unmeasured = frame.loc[:, frame.columns.isin([*choice.text, *choice.spare])]
        names, places, column_decisions = [str(name) for name in choice.names], None, choice.decisions
        places_as_names = {str(place) for place, key in enumerate(frame.columns) if str(key) == str(place)}
        given_names, constant = None if places_as_names.issuperset(names) else names, choice.constant
    if reading.distances and isinstance(whole, ArraySource):
        distance_matrices.refuse_blank_triangle(whole.array)

    def values_of(spec: Any) -> Any:
        return table[find_column(table, spec)] if table is not None and names_a_column(spec) else spec

    def encoded(spec: Any, what: str) -> Labels:
        return labels_for(whole, values_of(spec), what, allow_missing=True).without_floats()

    given = {titles[name]: encoded(spec, titles[name]) for name, spec in labelings.items()}
    if truth is not None:
        given["truth"] = encoded(truth, "truth")
    settled, notes = with_noise_named(given, reading.noise_labels)
    found, true = {name: settled[what] for name, what in titles.items()}, settled.get("truth")
    decisions += notes
    if empty := [titles[name] for name, each in found.items() if not len(each.names)]:
        raise InputError(
            f"Every one of the {empty[0]} is missing. Check that they were saved, or name others."
        )
    is_table = frame is not None or whole.column_names is not None
    # Find the rows to skip. A missing true label does not skip its row.
    incomplete = np.concatenate(list(whole.map(_incomplete_rows, places))) if whole.has_missing else _NO_ROWS
    is_mixed = reading.mixed or schema is not None
    dropped = incomplete if reading.skips_missing and not is_mixed else _NO_ROWS
    partial = [name for name, each in found.items() if each.counts.sum() < len(index)]
    unlabelled = [np.asarray(np.flatnonzero(found[name].codes < 0)) for name in partial]
    skipped = np.unique(np.concatenate([dropped, *unlabelled]))
    streamed = not isinstance(whole, ArraySource) or (isinstance(X, np.memmap) and is_large(whole.shape))
    describe = _texts_in(X) if describe is None else describe
    metadata = metadata_of(describe, table, unmeasured, cells, len(index), reading.ignored_among, reading.ids)
    if len(skipped):
        lacking = f"no label in {list_names(partial, 4)}" if len(found) > 1 and partial else "no label"
        decisions.append(_skipping_note(index, metadata.ids, skipped, dropped, whole, places, names, lacking))
    weights, skipped_weights = checked_weights(values_of(weight), len(index)), _NO_ROWS
    if weights is not None:
        if streamed:
            raise InputError(NEEDS_MEMORY)
        if len(weightless := np.setdiff1d(np.flatnonzero(weights == 0), skipped)):
            message = f"Skipped {counted(len(weightless), 'row')} with a weight of 0."
            decisions.append(Note("weightless_rows", message))
        skipped = np.union1d(skipped, weightless)
        skipped_weights = weights[skipped]
        if not len(weights := np.delete(weights, skipped)):
            raise InputError(f"Every row that can be used has a {WEIGHT} of 0. Give some a weight.")
    if len(skipped):
        found = {name: _without(each, skipped) for name, each in found.items()}
        true = None if true is None else _without(true, skipped)
    keys = [_key_column(values_of(spec), len(index)) for spec in by]
    metadata = replace(
        metadata,
        batch=None if batch is None else encoded(batch, "batch"),
        batch_name=_name_of(batch, "batch"),
        map=map_of(user_map, table, cells, len(index)),
    )
    if hints is not None:
        hints, notes = hints_of(values_of(hints), index, table, metadata.ids, reading.noise_labels)
        hints, decisions = hints.without(skipped), decisions + notes
    narrows = len(skipped) or places is not None
    source = _narrowed(whole, skipped, places, streamed, reading.distances) if narrows else whole
    if is_mixed:
        source = typed(source, names)
        source, streamed = MixedSource(source.array, schema or source.schema), False
    return Dataset(
        source=source,
        columns=names,
        has_names=is_table or places is not None or bool(cells and cells.names and names),
        labels=found,
        truth=true,
        hints=hints,
        previous=values_of(previous),
        ids=metadata.ids,
        label_ids=index_of(next(iter(labelings.values()), None)) if row_names is None else None,
        weights=weights,
        weight_name=_name_of(weight, "weight"),
        index=index,
        skipped=skipped,
        skipped_weights=skipped_weights,
        has_missing=bool(len(incomplete)),
        frame=frame,
        unskipped=whole,
        metadata=metadata.of_rows(np.delete(np.arange(len(index)), skipped)) if len(skipped) else metadata,
        representation=cells.key if cells else None,
        streamed=streamed,
        column_decisions=column_decisions,
        column_doubts=doubts,
        row_decisions=decisions,
        by=keys,
        given_names=given_names,
        constant=constant,
        ignored=reading.ignore,
        loadings=cells.loadings if cells else {},
    )


def _given_names(
    X: Any, source: Source, cells: AnnDataParts | None, names: list[str] | None, places: list[int] | None
) -> list[str] | None:
    """Return the names of a matrix's measured columns, or None if they are only numbered."""
    if (labelled := coordinate_names(X)) is not None:
        return labelled if places is None else [labelled[place] for place in places]
    is_named = cells.names if cells else source.column_names and not are_positions(source.column_names)
    return names if is_named else None


def _adapted(X: Any, reading: Reading) -> Source | pd.DataFrame:
    refuse_lazy_table(X)
    if reading.distances:
        distance_matrices.refuse_condensed(X)
    try:
        return adapt_mixed(X) if reading.mixed else adapt(X)
    except InputError:
        if reading.needs_numbers or not (hasattr(X, "__len__") and len(X)):
            raise
    return pd.DataFrame(index=X.index) if isinstance(X, pd.Series) else ArraySource(np.empty((len(X), 0)))


def _name_of(spec: Any, otherwise: str) -> str:
    title = spec if names_a_column(spec) else getattr(spec, "name", None)
    return otherwise if title in (None, "") or is_dask(spec) else str(title)


def _weight_column(weight: Any, frame: pd.DataFrame) -> Any:
    """Return the name of the column that ``weight`` names or equals, or None. That column is not measured."""
    if weight is None or names_a_column(weight):
        return weight
    checked_weights(weight, len(frame))
    numbers, given = frame.select_dtypes("number"), as_vector(weight, WEIGHT).astype(np.float64)
    for key, column in numbers.items():
        if np.array_equal(column.to_numpy(float, na_value=np.nan), given):
            return key
    return None


def _keys_in(by: Any, table: pd.DataFrame | None) -> list[Any]:
    """Return ``by`` as a list of vectors or column names. A list with a value for each row is one vector."""
    if isinstance(by, pd.DataFrame):
        return [column for _, column in by.items()]
    if not isinstance(by, list | tuple) or not by:
        return [] if by is None else [by]
    are_names = table is not None and len(table) != len(by) <= table.shape[1]
    return list(by) if are_names or getattr(by[0], "ndim", 0) == 1 else [by]


def _key_column(values: Any, n_rows: int) -> pd.Series:
    name = getattr(values, "name", None)
    is_pandas = isinstance(values, pd.Series | pd.Index)
    column = pd.Series(values if is_pandas else as_vector(values, "by")).infer_objects()
    check_length("by", len(column), n_rows)
    return column.rename("group" if name in (None, "") else name)


def _texts_in(X: Any) -> Any:
    """Return X as a Series if it is a vector of texts for a pipeline to embed, and otherwise None."""
    is_vector = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    if not (is_vector and isinstance(next(iter(X), None), str)):
        return None
    return pd.Series(X if isinstance(X, pd.Series) else list(map(without_surrogates, X)))


def _from_index(spec: Any, table: Any) -> Any:
    """Return the values of the index level that ``spec`` names, or else ``spec`` unchanged."""
    if table is None or not isinstance(spec, str) or spec in table.columns:
        return spec
    return table.index.get_level_values(spec) if spec in table.index.names else spec


def _without(labels: Labels, rows: Array) -> Labels:
    if is_dask(labels.codes):
        from .containers.dask_source import encode_on_workers, without_rows

        return labels.narrowed_to(encode_on_workers(without_rows(labels.codes, rows), "labels"))
    kept_rows = np.ones(len(labels.codes), bool)
    kept_rows[rows] = False
    return labels.take(kept_rows)


def _incomplete_rows(block: Block, columns: list[int] | None) -> Array:
    rows = block.raw if columns is None else block.raw[:, columns]
    if is_sparse(rows):
        entries = rows.tocoo()
        return block.start + np.unique(entries.row[np.isnan(entries.data)]).astype(np.int64)
    missing = np.isnan(rows)
    return block.start + np.flatnonzero(missing.any(axis=1)) if missing.any() else _NO_ROWS


def _skipping_note(
    index: pd.Index,
    ids: pd.Series | None,
    skipped: Array,
    incomplete: Array,
    source: Source,
    places: list[int] | None,
    names: list[str] | None,
    lacking: str,
) -> Note:
    causes = [lacking] if len(skipped) > len(incomplete) else []
    remedy = "Fill in the missing values to use them."
    if len(incomplete) and names is not None:
        missing = np.isnan(as_dense(source.take(incomplete[:2000]))).sum(axis=0)
        missing = missing if places is None else missing[places]
        worst = [names[column] for column in np.argsort(-missing, kind="stable") if missing[column]]
        causes.insert(0, f"no value in {list_names(worst, 4)}")
        remedy = (
            f"To keep them, use {TO_USE_GOWER}, fill in the missing values, or leave such a column out with "
            "ignore= (--ignore)."
        )
    elif len(incomplete):
        causes.insert(0, "a missing value")
    if len(skipped) == len(index):
        raise InputError(f"Every row has {' or '.join(causes)}. {remedy}")
    some = ", ".join(map(str, _names_at(skipped[:5], index, ids))) + (", …" if len(skipped) > 5 else "")
    rows = f"{counted(len(skipped), 'row')} ({RowValue(some, 'ids not shown')})"
    return Note("skipped_rows", f"Skipped {rows} with {' or '.join(causes)}. {remedy}")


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
