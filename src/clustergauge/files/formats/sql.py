"""DuckDB, set up so that it stays offline and takes names as plain text."""

import glob
import os
from pathlib import Path

import duckdb

from ...compute import blocks


def connect() -> duckdb.DuckDBPyConnection:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config={**offline, "temp_directory": "", "threads": blocks.thread_count()})
    connection.execute("SET enable_progress_bar = false")
    return connection


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """DuckDB reads a path as a glob or a URL unless it is escaped and absolute."""
    return literal(glob.escape(os.path.abspath(path)))


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")
