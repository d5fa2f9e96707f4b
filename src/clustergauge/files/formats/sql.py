"""DuckDB, set up so that it stays offline and takes names as plain text."""

import functools
import glob
import os
from pathlib import Path
from typing import Any

import duckdb

from ...compute import blocks


def connect() -> duckdb.DuckDBPyConnection:
    connection = _database(os.getpid(), blocks.thread_count()).cursor()
    connection.execute("SET enable_progress_bar = false")
    return connection


@functools.cache
def _database(process: int, threads: int) -> duckdb.DuckDBPyConnection:
    """Return this process's database. It is cached because it starts slowly, but cannot survive a fork."""
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    keeps_nothing: dict[str, Any] = {"temp_directory": "", "enable_external_file_cache": False}
    return duckdb.connect(config={**offline, **keeps_nothing, "threads": threads})


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """Return the path as SQL, absolute and escaped so that DuckDB does not take it as a glob or a URL."""
    return literal(glob.escape(os.path.abspath(path)))


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")
