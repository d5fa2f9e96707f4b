"""Everything that one command reads: its data, and the labels that go with it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from .._base.alerts import warn
from .._base.errors import InputError
from .._base.notes import Note
from ..data.columns.missing_marks import numbers_among
from ..data.containers.sources import is_large
from ..data.labels.codes import encode
from .missing import blank_matrix
from .read import ReadOptions, Table, column_meant, read_labels, read_table
from .row_names import ids_of
from .streams import NpySource, ParquetLabels, ParquetSource, is_parquet


@dataclass(frozen=True)
class Request:
    """What a command's arguments ask to be read."""

    path: str
    labels: Sequence[str]  # Each names a column, an array or a file.
    options: ReadOptions
    key: str | None
    columns: Sequence[str] | None
    ignore: Sequence[str]
    constants: Literal["none", "flags", "all"] = "none"  # which constant columns the distance keeps
    sides: Mapping[str, str] = field(default_factory=dict)  # the arguments of --describe and --map
    by: Sequence[str] = ()
    known: Mapping[str, str] = field(default_factory=dict)  # the arguments of --hints and --previous


@dataclass(frozen=True)
class Inputs:
    data: Any
    labels: list[tuple[str, Any]]  # a name, with a column of the data or a vector
    decisions: list[Note]
    table: Table | None  # None when the data is never held whole
    sides: dict[str, Any]


def read_inputs(request: Request, *, may_stream: bool, on_workers: bool = False) -> Inputs:
    if may_stream and is_parquet(request.path):
        from .formats.parquet import ParquetFolder

        folder = ParquetFolder(request.path, request.options.missing)
        if folder.n_rows and (on_workers or is_large(folder.shape)):
            return _parquet_in_blocks(request, folder, on_workers)
    return inputs_of(read_table(request.path, request.options), request, may_stream, on_workers)


def inputs_of(table: Table, request: Request, may_stream: bool, on_workers: bool = False) -> Inputs:
    missing, about_sides = request.options.missing, list[Note]()
    table = replace(table, ids=ids_of(table, request.key, request.ignore))
    sides = _sides(request, table, about_sides)
    if table.ids is None and isinstance(side := sides.get("describe"), pd.DataFrame):
        table = replace(table, ids=ids_of(Table("", side), None, request.ignore))
    found = [read_labels(spec, table, request.options, key=request.key) for spec in request.labels]
    decisions = [*table.decisions, *(note for each in found for note in each.decisions), *about_sides]
    labels = [(each.name, each.values if each.column is None else each.column) for each in found]
    data, sides = table.data, sides | _known(request, table, decisions)
    if keys := [key for spec in request.by for key in _groups(spec, request, table, decisions)]:
        sides["by"] = keys if keys[1:] else keys[0]
    decisions += _marks_in_labels(missing, (each.values for each in found))
    if not on_workers:
        if missing and isinstance(data, np.memmap) and may_stream and is_large(data.shape):
            data = NpySource(data, missing)
        elif missing and table.frame is None:  # A table's marks became missing values as it was read.
            data = blank_matrix(data, missing)
        return Inputs(data, labels, decisions, table, sides)
    if not isinstance(data, np.memmap):
        raise InputError(
            "--scheduler needs a .npy file or Parquet files, which the workers can read in parts."
        )
    source = NpySource(data, missing)
    labels = [
        (name, _for_workers(NpySource(each), source) if isinstance(each, np.memmap) else each)
        for name, each in labels
    ]
    return Inputs(_on_dask(source), labels, decisions, None, sides)


def _parquet_in_blocks(request: Request, folder: Any, on_workers: bool) -> Inputs:
    table = Table(request.path, folder, order_doubt=folder.order_doubt)
    own = {spec: column for spec in request.labels if (column := column_meant(spec, folder)) is not None}
    decisions = list(folder.decisions)
    sides, metadata = sides_in_blocks(request, table, decisions)
    sides |= _known(request, table, decisions)
    known = [column for spec in request.known.values() if (column := column_meant(spec, folder)) is not None]
    unasked = [name for name in metadata if name not in (request.columns or ())]
    source = ParquetSource(
        folder,
        columns=request.columns,
        ignore=[*request.ignore, *filter(None, [request.key]), *unasked],
        reserved=[*own.values(), *known],
        constants=request.constants,
    )
    labels: list[tuple[str, Any]] = []
    decisions += source.decisions
    for spec in request.labels:
        if spec in own:
            vector = ParquetLabels(folder, own[spec])
            labels.append((own[spec], _for_workers(vector, source) if on_workers else vector.whole()))
        else:
            found = read_labels(spec, table, request.options, key=request.key)
            labels.append((found.name, found.values))
            decisions += found.decisions
    decisions += _marks_in_labels(request.options.missing, (values for _, values in labels))
    return Inputs(_on_dask(source) if on_workers else source, labels, decisions, None, sides)


def sides_in_blocks(
    request: Request, table: Table, decisions: list[Note]
) -> tuple[dict[str, Any], list[Any]]:
    """Read --describe and --map for streamed data. Return their values, and the data columns they name."""
    sides = _sides(request, table, decisions)
    own = {option: names for option, names in sides.items() if isinstance(names, list)}
    read = {option: pd.DataFrame({name: table.data[name] for name in names}) for option, names in own.items()}
    return sides | read, [name for names in own.values() for name in names]


def _groups(spec: str, request: Request, table: Table, decisions: list[Note]) -> list[Any]:
    from .side_files import columns_named

    if spec not in table.arrays and (names := columns_named(spec, table.frame)):
        return names
    found = read_labels(spec, table, request.options, key=request.key)
    decisions += found.decisions
    return [pd.Series(found.values, name=found.name)]


def _known(request: Request, table: Table, decisions: list[Note]) -> dict[str, Any]:
    if not request.known:
        return {}
    from .known_labels import read_known

    found = {
        option: read_known(spec, table, request.options, request.key, are_hints=option == "hints")
        for option, spec in request.known.items()
    }
    decisions += dict.fromkeys(note for each in found.values() for note in each.decisions)
    # A column's name keeps it from being measured, but data in blocks has no table to find it in.
    is_table = isinstance(table.frame, pd.DataFrame)
    return {
        option: each.column if is_table and each.column is not None else each.values
        for option, each in found.items()
    }


def _sides(request: Request, table: Table, decisions: list[Note]) -> dict[str, Any]:
    if not request.sides:
        return {}
    from .side_files import read_side  # It is imported late, because it loads DuckDB.

    return {
        option: read_side(
            spec, table, request.options, request.key, decisions, has_texts=option == "describe"
        )
        for option, spec in request.sides.items()
    }


def _marks_in_labels(missing: Sequence[str], labelings: Iterable[Any]) -> list[Note]:
    """Warn if --missing 0 or -1 may have removed labels, since as labels those mean a cluster and noise."""
    marks = [f"{mark:g}" for mark in numbers_among(missing) if mark in (0, -1)]
    if not marks or all(encode(each, allow_missing=True).counts.sum() == len(each) for each in labelings):
        return []
    message = (
        f"--missing applies to the labels too, so any row labelled {' or '.join(marks)} is skipped. To keep "
        "those, drop the option and empty the cells that have no value."
    )
    warn(message)
    return [Note("missing_in_labels", message)]


def _on_dask(source: Any) -> Any:
    from ..data.containers.dask_source import DaskSource

    return DaskSource.reading(source)


def _for_workers(vector: Any, rows: Any) -> Any:
    """Return labels as a Dask array with the same chunks as the rows, so that workers exchange none."""
    from ..data.containers.dask_source import array_read_by_workers

    spans = rows.spans() if vector.spans()[-1][1] == rows.shape[0] else vector.spans()
    return array_read_by_workers(vector.read, spans, ())
