"""From whatever the user passed to one space, its labelings, and the decisions that took."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._base.notes import Note
from .._base.types import Array, Metric, Scale
from .._base.words import counted, list_names
from ..data.arrays import is_dask
from ..data.columns import choose_columns, find_column
from ..data.labels import Labels
from ..data.sources import ArraySource, Block, Source, as_source, is_large
from ..geometry.space import Space
from ..metrics.inputs import labels_for

_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Reading:
    """How to read the user's X."""

    metric: Metric
    scale: Scale
    columns: Sequence[Any] | None
    ignore: Sequence[Any]
    lat: Any
    lon: Any
    metric_options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Dataset:
    space: Space
    columns: list[str] | None  # None where columns have no meaning, or no names and are legion
    index: pd.Index  # of the input's rows
    skipped: Array  # their positions
    text: pd.DataFrame | None  # the text columns that were left out, for the rows that are used
    in_degrees: bool
    streamed: bool  # too large to keep anything but a label for each row
    decisions: list[Note]

    @functools.cached_property
    def used(self) -> Array | slice:
        """Where the space's rows are in the input."""
        return np.delete(np.arange(len(self.index)), self.skipped) if len(self.skipped) else slice(None)

    def row_names(self, rows: Array) -> pd.Index:
        """What the user calls these rows of the space."""
        before = np.searchsorted(self.skipped - np.arange(len(self.skipped)), rows, "right")
        return self.index[rows + before]

    def column_name(self, column: int) -> str:
        name = str(column) if self.columns is None else self.columns[column]
        return f"column {name}" if name.isdigit() else name


def load(
    X: Any, labelings: dict[str, Any], truth: Any, reading: Reading
) -> tuple[Dataset, dict[str, Labels], Labels | None]:
    """Rows that miss a used value or a label are skipped. A row may miss its true label."""
    if (reading.lat is None) != (reading.lon is None):
        raise ValueError("Coordinates need both lat= and lon= (--lat and --lon).")
    in_degrees = reading.lat is not None
    if in_degrees and (reading.metric not in ("euclidean", "haversine") or reading.columns is not None):
        raise ValueError("lat= and lon= (--lat, --lon) settle the columns and the metric, so give neither.")
    wanted = [reading.lat, reading.lon] if in_degrees else reading.columns
    frame, decisions = _as_frame(X), list[Note]()
    named = [spec for spec in (*labelings.values(), truth) if _names_a_column(spec)]
    if frame is None:
        if named:
            raise ValueError(
                f"{named[0]!r} would name a column, but the data is not a table. Pass the labels."
            )
        source, text = as_source(X), None
        names, places = _array_columns(source, wanted, reading.ignore)
        index = pd.RangeIndex(source.shape[0]) + (source.column_names is not None)
    else:
        if (
            reading.metric == "precomputed" and wanted is None
        ):  # a constant or id-like column is still a distance
            barred = {find_column(frame, name) for name in (*named, *reading.ignore)}
            wanted = [key for key in frame.select_dtypes("number") if key not in barred]
        choice = choose_columns(frame, columns=wanted, ignore=reading.ignore, reserved=named)
        source, text, index = (
            ArraySource(choice.values),
            frame.loc[:, frame.columns.isin(choice.text)],
            frame.index,
        )
        names, places = [str(name) for name in choice.names], None
        decisions += choice.decisions

    def encoded(spec: Any, what: str) -> Labels:
        if frame is not None and _names_a_column(spec):
            spec = frame[find_column(frame, spec)]
        elif frame is not None and isinstance(spec, pd.Series) and _is_shuffled(spec.index, index):
            message = (
                f"Matched {what} to rows by position, though its index is in another order. To match by "
                "index, reindex it."
            )
            decisions.append(Note("labels_by_position", message))
        return _encode(spec, what, source)

    found = {
        name: encoded(spec, "labels" if len(labelings) == 1 else f"labels {name!r}")
        for name, spec in labelings.items()
    }
    true = None if truth is None else encoded(truth, "truth")
    is_table = frame is not None or source.column_names is not None
    gaps = np.concatenate(list(source.map(_rows_with_gaps))) if is_table else _NO_ROWS
    partial = [name for name, each in found.items() if each.counts.sum() < len(index)]
    unlabelled = [np.flatnonzero(found[name].codes < 0) for name in partial]
    skipped = np.unique(np.concatenate([gaps, *unlabelled]))
    streamed = not isinstance(source, ArraySource) or (isinstance(X, np.memmap) and is_large(source.shape))
    if len(skipped):
        lacking = f"no label in {list_names(partial, 4)}" if len(found) > 1 and partial else "no label"
        decisions.append(_skipping_note(index, skipped, gaps, source, names, lacking))
        found = {name: _without(each, skipped) for name, each in found.items()}
        true = None if true is None else _without(true, skipped)
        text = None if text is None else text.iloc[np.delete(np.arange(len(index)), skipped)]
    if len(skipped) or places is not None:
        source = _narrowed(source, skipped, places, streamed, reading.metric == "precomputed")

    metric, options = (
        ("haversine", {"degrees": True}) if in_degrees else (reading.metric, reading.metric_options)
    )
    has_names = is_table or in_degrees or places is not None
    space = Space.of(source, metric, reading.scale, options, names if has_names else None)
    names = None if space.matrix is not None else names
    return Dataset(space, names, index, skipped, text, in_degrees, streamed, decisions), found, true


def _as_frame(X: Any) -> pd.DataFrame | None:
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(type(X), "collect_schema") and not hasattr(X, "get_columns"):
        raise ValueError("The data is a lazy Polars table. Pass X.collect().")
    if hasattr(X, "to_dask_array"):
        raise ValueError("The data is a Dask table. Pass X.compute(), or X.to_dask_array(lengths=True).")
    if hasattr(X, "get_columns"):  # Polars, whose own to_pandas needs PyArrow
        arrays = {column.name: column.to_numpy() for column in X.get_columns()}
        return pd.DataFrame(
            {name: list(cells) if cells.ndim > 1 else cells for name, cells in arrays.items()}
        )
    return None


def _names_a_column(spec: Any) -> bool:
    return isinstance(spec, str | int) and not isinstance(spec, bool)


def _is_shuffled(index: pd.Index, other: pd.Index) -> bool:
    return len(index) == len(other) and not index.equals(other) and bool(index.isin(other).all())


def _array_columns(source: Source, wanted: Any, ignore: Any) -> tuple[list[str] | None, list[int] | None]:
    """The names of the columns to use and, unless those are all, their places."""
    width = source.shape[1]
    if source.column_names is not None:  # a table that is read in blocks has chosen already
        return list(source.column_names), None
    if wanted is None and not len(ignore):
        return [str(column) for column in range(width)] if width <= 4096 else None, None
    for name in (*(() if wanted is None else wanted), *ignore):
        if not str(name).isdigit() or int(name) >= width:
            raise ValueError(
                f"An array's columns are numbered from 0 to {width - 1}, so there is no {name!r}."
            )
    barred = {int(name) for name in ignore}
    places = [int(name) for name in (range(width) if wanted is None else wanted) if int(name) not in barred]
    if not places:
        raise ValueError("No column is left. Name at least one that is not ignored.")
    return [str(place) for place in places], places


def _encode(labels: Any, what: str, source: Source) -> Labels:
    encoded = labels_for(source, labels, what, allow_missing=True)
    names = encoded.names
    if names.dtype.kind == "f" and (names == np.round(names)).all() and (np.abs(names) < 2**53).all():
        names = names.astype(np.int64)  # a gap turned a column of whole numbers into floats
    return Labels(names, encoded.codes, encoded.counts)


def _without(labels: Labels, rows: Array) -> Labels:
    if is_dask(labels.codes):
        from ..data.dask_source import encode_on_workers, without_rows

        kept = encode_on_workers(without_rows(labels.codes, rows), "labels")
        return Labels(labels.names[kept.names], kept.codes, kept.counts)
    kept_rows = np.ones(len(labels.codes), bool)
    kept_rows[rows] = False
    return labels.take(kept_rows)


def _rows_with_gaps(block: Block) -> Array:
    gaps = np.isnan(block.raw)
    return block.start + np.flatnonzero(gaps.any(axis=1)) if gaps.any() else _NO_ROWS


def _skipping_note(
    index: pd.Index, skipped: Array, gaps: Array, source: Source, names: list[str] | None, lacking: str
) -> Note:
    causes = [lacking] if len(skipped) > len(gaps) else []
    remedy = "Fill in the gaps to use them."
    if len(gaps) and names is not None:
        missing = np.isnan(source.take(gaps[:10_000])).sum(axis=0)
        worst = [names[column] for column in np.argsort(-missing, kind="stable") if missing[column]]
        causes.insert(0, f"no value in {list_names(worst, 4)}")
        remedy = "To keep them, fill in the gaps or leave such a column out with ignore= (--ignore)."
    if len(skipped) == len(index):
        raise ValueError(f"Every row has {' or '.join(causes)}. {remedy}")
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
