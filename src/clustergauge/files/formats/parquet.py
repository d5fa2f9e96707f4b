"""Parquet files and folders, whole or a part at a time."""

import contextlib
import functools
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.words import list_names
from ...data.columns.choosing import STORED_KINDS
from ...data.columns.lookup import find_column
from ...data.containers.arrays import EXACT_FLOATS
from .. import limits
from ..guard import check_input
from ..missing import blank_table
from ..sniff.cells import distinct_names
from . import parquet_parts, sql
from .parquet_types import common_type, is_numeric, ordered_levels, stored_kinds

PART_ROWS = 131_072
_BATCH_VALUES = 2**21  # --out copies this many values at a time.
_Layout = dict[str, tuple[str, str]]  # the name and type that DuckDB gives each column of one file
_LONG_INTEGER = re.compile(r"U?HUGEINT|DECIMAL\(\d+,0\)")  # DuckDB would return these as floats.


class ParquetFolder:
    """One Parquet file, or those in a folder, as a single table whose columns are read on request.

    ``parts`` lists the (first row, number of rows) of each part, counting rows from 0. No connection is
    kept, so an instance can be pickled and shared between threads.
    """

    def __init__(self, path: str | os.PathLike[str], missing: Sequence[str] = ()) -> None:
        root = Path(path).absolute()
        self.missing, self.decisions, self.n_rows = missing, list[Note](), 0
        check_input(root)
        self.files = parquet_parts.parts_in(root, self.decisions) if root.is_dir() else [root]
        if not self.files:
            raise InputError(f"The folder {path} holds no .parquet files. Name a file, or a folder of those.")
        self.parts: list[tuple[int, int]] = []
        self.spans: dict[tuple[int, int], int] = {}  # each part's number, by its first and end rows
        self._places: list[tuple[Path, int]] = []
        self._layouts: dict[Path, _Layout] = {}
        self._levels: dict[str, list[Any] | None] = {}
        with sql.connect() as connection:
            for file in self.files:
                with _opened(file) as reader:
                    names, footer = distinct_names(reader.schema_arrow.names), reader.metadata
                self._add_parts(file, [footer.row_group(at).num_rows for at in range(footer.num_row_groups)])
                # DuckDB ignores case, so it renames columns whose names differ only in case.
                described = _run(connection, f"DESCRIBE FROM {_scan([file])}", file).values
                self._layouts[file] = {
                    name: (row[0], row[1]) for name, row in zip(names, described, strict=True)
                }
            self._types = self._shared_types(connection)
        with _opened(self.files[0]) as reader:
            metadata = reader.metadata.metadata or {}
        named = parquet_parts.partition_columns(root, self.files) if root.is_dir() else {}
        self._partitions = {
            key: pd.Series(pd.array(values), self.files)  # This gives every part the same type.
            for key, values in named.items()
            if key not in self._types  # Polars also stores such a column in the files.
        }
        self._kinds = stored_kinds(metadata, self._types, self.decisions) | dict.fromkeys(named, "text")
        self.order_doubt = parquet_parts.order_doubt(self.files, bool(named))
        self.columns = pd.Index([*self._types, *self._partitions])

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.columns)

    @functools.cached_property
    def dtypes(self) -> pd.Series:
        return self.read(0).dtypes

    def __getitem__(self, column: str) -> pd.Series:
        return self.read_all([column]).iloc[:, 0]

    def batches(self) -> Iterator[pyarrow.RecordBatch]:
        """Yield all rows with their original Arrow types, some of which pandas or DuckDB would lose."""
        schemas = {}
        for file in self.files:
            with _opened(file) as reader:
                schemas[file] = reader.schema_arrow
        schema = schemas[self.files[0]]
        for place, name in enumerate(self._types):
            fields = (schemas[file].field(list(self._layouts[file]).index(name)) for file in self.files)
            schema = schema.set(place, self._shared_field(name, list(dict.fromkeys(fields))))
        for file in self.files:
            order = {name: place for place, name in enumerate(self._layouts[file])}
            with _opened(file) as reader:
                for batch in reader.iter_batches(_BATCH_VALUES // len(order) + 1, use_threads=False):
                    columns = [batch.column(order[field.name]).cast(field.type) for field in schema]
                    batch = pyarrow.record_batch(columns, schema=schema)
                    for name, values in self._partitions.items():
                        value = pyarrow.array(values.loc[[file]])
                        batch = batch.append_column(name, value.take(np.zeros(len(batch), np.int64)))
                    yield batch

    def _shared_field(self, name: str, fields: list[pyarrow.Field]) -> pyarrow.Field:
        if len(fields) == 1:
            return fields[0].with_name(name)
        schemas = [pyarrow.schema([pyarrow.field(name, each.type)]) for each in fields]
        kind = {"DOUBLE": pyarrow.float64(), "HUGEINT": pyarrow.int64()}.get(self._types[name])
        if kind is None and self._types[name] == "VARCHAR":  # Arrow has several types for text.
            kind = pyarrow.large_string()
        if kind is None:
            return pyarrow.unify_schemas(schemas, promote_options="permissive")[0]
        return pyarrow.field(name, kind)

    def _shared_types(self, connection: duckdb.DuckDBPyConnection) -> dict[str, str]:
        first, *others = self.files
        types = {name: {kind} for name, (_, kind) in self._layouts[first].items()}
        for file in others:
            own = self._layouts[file]
            for name in types.keys() & own.keys():
                types[name].add(own[name][1])
            if differing := [
                key
                for key in types | own
                if key not in types or key not in own or not common_type(types[key])
            ]:
                raise InputError(
                    f"{file.name} and {first.name} differ in {list_names(differing)}. "
                    "Save every file in the folder with the same columns and types."
                )
        shared = {name: common_type(kinds) or "" for name, kinds in types.items()}
        for name, kinds in types.items():
            if shared[name] == "DOUBLE" and len(kinds) > 1 and self._holds_long_integers(connection, name):
                shared[name] = "HUGEINT"
        return shared

    def _holds_long_integers(self, connection: duckdb.DuckDBPyConnection, name: str) -> bool:
        """Return whether a column has no fractions, and has integers that floats would round."""
        tests = f"max(abs(c0)) >= {EXACT_FLOATS}, bool_and(c0 = floor(c0) AND isfinite(c0))"
        found = _run(
            connection, f"SELECT {tests} FROM ({self._rows({name: 'DOUBLE'}, self.files)})", self.files[0]
        )
        return bool(found.fillna(False).to_numpy().all())

    def _rows(self, types: dict[str, str], files: Sequence[Path], span: tuple[int, int] | None = None) -> str:
        """Return SQL for the columns in ``types``, cast unless their type is "". ``span`` limits the rows."""
        queries = []
        for layout, run in itertools.groupby(files, key=lambda file: list(self._layouts[file].items())):
            known, columns = dict(layout), list[str]()
            for name, kind in types.items():
                column = sql.identifier(known[name][0])
                columns.append(f"{f'CAST({column} AS {kind})' if kind else column} AS c{len(columns)}")
            if span is None:
                rows = _scan(run)
            elif any(name.casefold() == "file_row_number" for name in known):
                rows = f"{_scan(run)} LIMIT {span[1] - span[0]} OFFSET {span[0]}"
            else:
                within = f"file_row_number >= {span[0]} AND file_row_number < {span[1]}"
                rows = f"{_scan(run, ', file_row_number = true')} WHERE {within}"
            queries.append(f"SELECT {', '.join(columns)} FROM {rows}")
        return " UNION ALL ".join(queries)

    def _add_parts(self, file: Path, row_groups: list[int]) -> None:
        """Add a file's parts. They follow its row groups where possible, so that few are decoded twice."""
        limits.check_fits(sum(row_groups) // PART_ROWS * 4096)
        sizes: list[int] = []
        for size in filter(None, row_groups):
            if sizes and sizes[-1] + size <= PART_ROWS:
                sizes[-1] += size
            else:
                sizes += [min(PART_ROWS, size - start) for start in range(0, size, PART_ROWS)]
        file_start = self.n_rows
        for size in sizes:
            self._places.append((file, self.n_rows - file_start))
            self.spans[self.n_rows, self.n_rows + size] = len(self.parts)
            self.parts.append((self.n_rows, size))
            self.n_rows += size

    def read(self, part_index: int, columns: list[str] | None = None) -> pd.DataFrame:
        """Read one part as a DataFrame, indexed by its row numbers in the whole table, counting from 1."""
        (file, offset), (_, n_rows) = self._places[part_index], self.parts[part_index]
        return self._select(columns, [part_index], [file], (offset, offset + n_rows))

    def read_all(self, columns: list[str] | None = None) -> pd.DataFrame:
        limits.check_fits(self.n_rows * len(columns or self.columns) * 8)
        return self._select(columns, range(len(self.parts)), self.files, None)

    def _select(
        self, columns: list[str] | None, parts: Sequence[int], files: list[Path], span: tuple[int, int] | None
    ) -> pd.DataFrame:
        names = list(self.columns) if columns is None else [find_column(self, name) for name in columns]
        stored, sizes = [name for name in names if name in self._types], [self.parts[at][1] for at in parts]
        frame = self._stored(stored, files, span) if stored else pd.DataFrame(index=range(sum(sizes)))
        for name in (name for name in stored if self._kinds.get(name) == "ordered"):
            if name not in self._levels:
                self._levels[name] = ordered_levels(self.files, name)
            if self._levels[name] is not None:
                frame[name] = pd.Categorical(frame[name], self._levels[name], ordered=True)
        for name in (name for name in names if name in self._partitions):
            values = self._partitions[name].loc[[self._places[at][0] for at in parts]].array
            frame[name] = values.take(np.repeat(np.arange(len(sizes)), sizes))
        first_row = self.parts[parts[0]][0] if parts else 0
        frame.index = pd.RangeIndex(first_row + 1, first_row + len(frame) + 1)
        frame = blank_table(frame if list(frame.columns) == names else frame[names].copy(), self.missing)
        frame.attrs[STORED_KINDS] = self._kinds
        return frame

    def _stored(self, names: list[str], files: list[Path], span: tuple[int, int] | None) -> pd.DataFrame:
        """Read columns from the files, with one type for all parts and with every digit of long integers."""
        long = [name for name in names if _LONG_INTEGER.fullmatch(self._types[name])]
        types = {name: self._types[name] for name in names}
        types = {name: kind if is_numeric(kind) and kind != '"NULL"' else "" for name, kind in types.items()}
        where = Path(os.path.commonpath(files))

        def read(long_as: str) -> pd.DataFrame:
            query = self._rows(types | dict.fromkeys(long, long_as), files, span)
            return _run(connection, query, where).set_axis(names, axis=1)

        with sql.connect() as connection:
            try:
                return read("BIGINT")
            except InputError as error:
                if not isinstance(error.__cause__, duckdb.ConversionException):
                    raise
            frame = read("VARCHAR")
        for name in long:
            frame[name] = pd.Series(
                [int(Decimal(cell)) if pd.notna(cell) else None for cell in frame[name]], dtype=object
            )
        return frame


def _scan(files: Iterable[Path], settings: str = "") -> str:
    """Return SQL that reads the files' rows in order."""
    return f"read_parquet([{', '.join(map(sql.file_literal, files))}], hive_partitioning = false{settings})"


@contextlib.contextmanager
def _opened(file: Path) -> Iterator[pyarrow.parquet.ParquetFile]:
    try:
        with file.open("rb") as stream, pyarrow.parquet.ParquetFile(stream) as reader:
            yield reader
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise _damaged(file, error) from error


def _damaged(where: Path, error: Exception) -> InputError:
    return InputError(
        f"{where.name} is missing, cut short or damaged ({sql.first_line(error)}). Save it again."
    )


def _run(connection: duckdb.DuckDBPyConnection, query: str, where: Path) -> Any:
    try:
        return connection.execute(query).df()
    except duckdb.Error as error:
        raise _damaged(where, error) from error
