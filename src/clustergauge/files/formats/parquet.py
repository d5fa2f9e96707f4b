"""Parquet files and folders, whole or a part at a time."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from ..._base.errors import InputError
from ..._base.words import list_names
from ...data.columns import find_column
from .. import limits
from . import sql

PART_ROWS = 131_072


class ParquetFolder:
    """One Parquet file, or those in a folder in sorted order, as a single table.

    `parts` lists (first row, number of rows), counting rows from 0. No connection is kept,
    so an instance can be pickled and shared between threads.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        root = Path(path).absolute()
        self.files = tuple(_parquet_files(root)) if root.is_dir() else (root,)
        if not self.files:
            raise InputError(f"The folder {path} holds no .parquet files. Name a file, or a folder of those.")
        # pandas and Spark keep a partition's column only in folder names, such as cluster=3.
        self._partitioned = root.is_dir() and "=" in str(self.files[0].relative_to(root).parent)
        self.n_rows = 0
        self.parts: list[tuple[int, int]] = []
        self._places: list[tuple[Path, int]] = []
        first: dict[str, str] = {}
        with sql.connect() as connection:
            for file in self.files:
                schema = {
                    row[0]: row[1]
                    for row in _run(connection, f"DESCRIBE FROM {self.scan([file])}", file).values
                }
                first = first or schema
                if differing := [name for name in first | schema if first.get(name) != schema.get(name)]:
                    raise InputError(
                        f"{file.name} and {self.files[0].name} differ in {list_names(differing)}. "
                        "Save every file in the folder with the same columns and types."
                    )
                query = (
                    "SELECT any_value(row_group_num_rows) FROM "
                    f"parquet_metadata({sql.file_literal(file)}) GROUP BY row_group_id ORDER BY row_group_id"
                )
                self._add_parts(file, _run(connection, query, file).iloc[:, 0].tolist())
        self.column_names = list(first)

    def scan(self, files: Iterable[Path] = (), settings: str = "") -> str:
        """SQL for the rows of `files`, or of them all, in order."""
        paths = ", ".join(map(sql.file_literal, files or self.files))
        partitions = "true, hive_types_autocast = false" if self._partitioned else "false"
        return f"read_parquet([{paths}], hive_partitioning = {partitions}{settings})"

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
        (file, offset), (first_row, n_rows) = self._places[part_index], self.parts[part_index]
        if "file_row_number" in self.column_names:
            rows = f"{self.scan([file])} LIMIT {n_rows} OFFSET {offset}"
        else:
            within = f"file_row_number >= {offset} AND file_row_number < {offset + n_rows}"
            rows = f"{self.scan([file], ', file_row_number = true')} WHERE {within}"
        return self._select(columns, rows, first_row, file)

    def read_all(self, columns: list[str] | None = None) -> pd.DataFrame:
        limits.check_fits(self.n_rows * len(columns or self.column_names) * 8)
        return self._select(columns, self.scan(), 0, Path(os.path.commonpath(self.files)))

    def _select(self, columns: list[str] | None, rows: str, first_row: int, where: Path) -> pd.DataFrame:
        known = pd.DataFrame(columns=self.column_names)
        names = self.column_names if columns is None else [find_column(known, name) for name in columns]
        with sql.connect() as connection:
            frame = _run(connection, f"SELECT {', '.join(map(sql.identifier, names))} FROM {rows}", where)
        frame.index = pd.RangeIndex(first_row + 1, first_row + len(frame) + 1)
        return frame


def _parquet_files(root: Path) -> list[Path]:
    """Names that start with a dot or an underscore are metadata or unfinished writes."""
    return sorted(
        file
        for file in root.rglob("*")
        if file.suffix.lower() in (".parquet", ".pq")
        and file.is_file()
        and not any(part.startswith((".", "_")) for part in file.relative_to(root).parts)
    )


def _run(connection: duckdb.DuckDBPyConnection, query: str, where: Path) -> Any:
    try:
        return connection.execute(query).df()
    except duckdb.Error as error:
        raise InputError(
            f"{where.name} is missing, cut short or damaged ({sql.first_line(error)}). Save it again."
        ) from error
