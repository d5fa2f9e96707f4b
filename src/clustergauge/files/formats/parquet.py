"""Parquet files and folders, whole or a part at a time."""

import functools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.words import list_names
from ...data.column_lookup import find_column
from ...data.columns import STORED_KINDS
from .. import limits
from ..missing import blank_table
from . import parquet_parts, sql
from .parquet_types import is_numeric, stored_kinds

PART_ROWS = 131_072
_LONG_WHOLE = re.compile(r"U?HUGEINT|DECIMAL\(\d+,0\)")  # DuckDB would give these as floats


class ParquetFolder:
    """One Parquet file, or those in a folder, as a single table whose columns are read on request.

    `parts` lists (first row, number of rows), counting rows from 0. No connection is kept,
    so an instance can be pickled and shared between threads.
    """

    def __init__(self, path: str | os.PathLike[str], missing: Sequence[str] = ()) -> None:
        root = Path(path).absolute()
        self.missing, self.decisions, self.n_rows = missing, list[Note](), 0
        self.files = parquet_parts.parts_in(root, self.decisions) if root.is_dir() else [root]
        if not self.files:
            raise InputError(f"The folder {path} holds no .parquet files. Name a file, or a folder of those.")
        self.parts: list[tuple[int, int]] = []
        self._places: list[tuple[Path, int]] = []
        with sql.connect() as connection:
            self._types = self._shared_types(connection)
            for file in self.files:
                query = (
                    "SELECT any_value(row_group_num_rows) FROM "
                    f"parquet_metadata({sql.file_literal(file)}) GROUP BY row_group_id ORDER BY row_group_id"
                )
                self._add_parts(file, _run(connection, query, file).iloc[:, 0].tolist())
            query = f"SELECT key, value FROM parquet_kv_metadata({sql.file_literal(self.files[0])})"
            metadata = {bytes(key): bytes(value) for key, value in _run(connection, query, root).values}
        named = parquet_parts.partition_columns(root, self.files) if root.is_dir() else {}
        self._partitions = {
            key: pd.Series(pd.array(values), self.files)  # one type for every part
            for key, values in named.items()
            if key not in self._types  # Polars keeps them in the files too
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

    def unstored(self) -> dict[str, pd.Series]:
        """The columns that only the folders' names hold."""
        return {name: self[name] for name in self._partitions}

    def scan(self, files: Iterable[Path] = (), settings: str = "") -> str:
        """SQL for the columns that `files`, or all of them, store. It gives the rows in order."""
        paths = ", ".join(map(sql.file_literal, files or self.files))
        return f"read_parquet([{paths}], hive_partitioning = false, union_by_name = true{settings})"

    def _shared_types(self, connection: duckdb.DuckDBPyConnection) -> dict[str, str]:
        """Numbers may differ in type, since a gap turns one part's integers into floats."""

        def types_in(files: list[Path]) -> dict[str, str]:
            rows = _run(connection, f"DESCRIBE FROM {self.scan(files)}", files[0]).values
            return {row[0]: row[1] for row in rows}

        def agree(one: str, other: str) -> bool:
            is_blank = bool(one and other) and '"NULL"' in (one, other)
            return one == other or is_blank or (is_numeric(one) and is_numeric(other))

        first, all_equal = types_in(self.files[:1]), True
        for file in self.files[1:]:
            own = types_in([file])
            if differing := [key for key in first | own if not agree(first.get(key, ""), own.get(key, ""))]:
                raise InputError(
                    f"{file.name} and {self.files[0].name} differ in {list_names(differing)}. "
                    "Save every file in the folder with the same columns and types."
                )
            all_equal &= own == first
        return first if all_equal else types_in(self.files)

    def _add_parts(self, file: Path, row_groups: list[int]) -> None:
        """Join small row groups and cut large ones, so that few are decoded twice."""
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
            self.parts.append((self.n_rows, size))
            self.n_rows += size

    def read(self, part_index: int, columns: list[str] | None = None) -> pd.DataFrame:
        """Read one part. Its index counts the whole table's rows from 1."""
        (file, offset), (_, n_rows) = self._places[part_index], self.parts[part_index]
        if "file_row_number" in self._types:
            rows = f"{self.scan([file])} LIMIT {n_rows} OFFSET {offset}"
        else:
            within = f"file_row_number >= {offset} AND file_row_number < {offset + n_rows}"
            rows = f"{self.scan([file], ', file_row_number = true')} WHERE {within}"
        return self._select(columns, rows, [part_index], file)

    def read_all(self, columns: list[str] | None = None) -> pd.DataFrame:
        limits.check_fits(self.n_rows * len(columns or self.columns) * 8)
        return self._select(
            columns, self.scan(), range(len(self.parts)), Path(os.path.commonpath(self.files))
        )

    def _select(
        self, columns: list[str] | None, rows: str, parts: Sequence[int], where: Path
    ) -> pd.DataFrame:
        names = list(self.columns) if columns is None else [find_column(self, name) for name in columns]
        stored, sizes = [name for name in names if name in self._types], [self.parts[at][1] for at in parts]
        frame = self._stored(stored, rows, where) if stored else pd.DataFrame(index=range(sum(sizes)))
        for name in (name for name in names if name in self._partitions):
            values = self._partitions[name].loc[[self._places[at][0] for at in parts]].array
            frame[name] = values.take(np.repeat(np.arange(len(sizes)), sizes))
        first_row = self.parts[parts[0]][0] if parts else 0
        frame.index = pd.RangeIndex(first_row + 1, first_row + len(frame) + 1)
        frame = blank_table(frame if list(frame.columns) == names else frame[names].copy(), self.missing)
        frame.attrs[STORED_KINDS] = self._kinds
        return frame

    def _stored(self, names: list[str], rows: str, where: Path) -> pd.DataFrame:
        """Every part gives a column the same type, and whole numbers keep all their digits."""
        long = [name for name in names if _LONG_WHOLE.fullmatch(self._types[name])]

        def query(long_as: str) -> str:
            def cast(name: str) -> str:
                kind, column = long_as if name in long else self._types[name], sql.identifier(name)
                is_plain = name in long or (is_numeric(kind) and kind != '"NULL"')
                return f"CAST({column} AS {kind})" if is_plain else column

            # By place, since DuckDB would end a name at a NUL.
            return (
                f"SELECT {', '.join(f'{cast(name)} AS c{at}' for at, name in enumerate(names))} FROM {rows}"
            )

        with sql.connect() as connection:
            try:
                return _run(connection, query("BIGINT"), where).set_axis(names, axis=1)
            except InputError as error:
                if not isinstance(error.__cause__, duckdb.ConversionException):
                    raise
            frame = _run(connection, query("VARCHAR"), where).set_axis(names, axis=1)
        for name in long:
            frame[name] = pd.Series(
                [int(cell) if pd.notna(cell) else None for cell in frame[name]], dtype=object
            )
        return frame


def _run(connection: duckdb.DuckDBPyConnection, query: str, where: Path) -> Any:
    try:
        return connection.execute(query).df()
    except duckdb.Error as error:
        raise InputError(
            f"{where.name} is missing, cut short or damaged ({sql.first_line(error)}). Save it again."
        ) from error
