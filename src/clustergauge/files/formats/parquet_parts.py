"""The files of a Parquet folder: which they are, their order, and the columns that their folders name."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..._base.errors import InputError
from ..._base.notes import Note
from ..._base.words import list_names
from ..guard import PARQUET_SUFFIXES, check_input
from ..local import read_start

_SPARE = re.compile(r"(\.(bak|backup|old|orig|te?mp|partial|crdownload|inprogress)|~)$", re.IGNORECASE)
_NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")  # Arrow, Spark and DuckDB write these for null.


def parts_in(root: Path, notes: list[Note]) -> list[Path]:
    """Return the folder's Parquet files in natural order (2 before 10). Links to one file count once."""
    for folder in Path(os.path.realpath(root)).parents:
        _refuse_versioned(folder, root)
    by_content: dict[object, Path] = {}
    others: list[str] = []
    # A file's own path is preferred to a link such as "latest", whose name would not give the partition.
    for file in sorted(_walk(root, frozenset()), key=lambda file: (_is_linked(file, root), _natural(file))):
        if _is_a_part(file):
            check_input(file)
            status = file.stat()  # Some network drives give every file the inode number 0.
            by_content.setdefault((status.st_dev, status.st_ino or os.path.realpath(file)), file)
        else:
            others.append(file.relative_to(root).as_posix())
    if others:
        notes.append(
            Note("other_files", f"Read only the Parquet files in the folder, and not {list_names(others)}.")
        )
    return sorted(by_content.values(), key=_natural)


def _walk(folder: Path, above: frozenset[str]) -> list[Path]:
    """Return the files below a folder. Names that start with . or _ are metadata, and are skipped."""
    real, found = os.path.realpath(folder), list[Path]()
    _refuse_versioned(folder, folder)
    check_input(folder)
    for entry in () if real in above else folder.iterdir():
        if entry.name.startswith(".") or (entry.name.startswith("_") and "=" not in entry.name):
            continue
        if entry.is_dir():
            found += _walk(entry, above | {real})
        elif not entry.exists():
            raise InputError(f"{entry} is a link to nothing, so rows may be missing. Fix or delete it.")
        elif entry.is_file():
            found.append(entry)
    return found


def _refuse_versioned(table: Path, read: Path) -> None:
    """Refuse a Delta, Hudi or Iceberg table, in which only a log says which files are current."""
    is_iceberg = any(table.glob("metadata/*.metadata.json*"))
    signs = {
        "a Delta": os.path.isdir(table / "_delta_log"),
        "a Hudi": os.path.isdir(table / ".hoodie"),
        "an Iceberg": is_iceberg and (table == read or read.resolve().is_relative_to(table / "data")),
    }
    for kind in filter(signs.get, signs):
        raise InputError(
            f"{table.name} is {kind} table, whose folder also holds deleted and replaced rows. Read it with "
            "that format's own reader, and save the result as Parquet in another folder."
        )


def _is_a_part(file: Path) -> bool:
    """Return whether a file is Parquet, by its suffix or its contents. Hive and Athena write no suffix."""
    return file.suffix.lower() in PARQUET_SUFFIXES or (
        not _SPARE.search(file.name) and read_start(file, 4) == b"PAR1"
    )


def _is_linked(file: Path, root: Path) -> bool:
    return Path(os.path.realpath(file)) != Path(os.path.realpath(root)) / file.relative_to(root)


def _natural(file: Path) -> list[list[Any]]:
    return [
        [(int(word), word) if at % 2 else word for at, word in enumerate(re.split(r"([0-9]+)", name))]
        for name in file.parts
    ]


def partition_columns(root: Path, files: list[Path]) -> dict[str, list[Any]]:
    """Return the columns that folder names such as cluster=3 define, with one value for each file."""
    folders = ([name.partition("=") for name in file.relative_to(root).parts[:-1]] for file in files)
    pairs = [{unquote(key): unquote(value) for key, sign, value in names if sign} for names in folders]
    columns = {}
    for key in dict.fromkeys(key for each in pairs for key in each):
        if outside := [file for file, each in zip(files, pairs, strict=True) if key not in each]:
            raise InputError(
                f"{outside[0].relative_to(root)} lies outside the folders that name {key!r}. Move it into "
                "one, or out of the data set."
            )
        values = [None if each[key] in _NO_VALUE else each[key] for each in pairs]
        are_integers = all(value is None or re.fullmatch(r"0|-?[1-9][0-9]*", value) for value in values)
        columns[key] = [value and int(value) for value in values] if are_integers else values
    return columns


def order_doubt(files: list[Path], is_partitioned: bool) -> str | None:
    """Return why another program may have read the rows in another order, or None."""
    if is_partitioned and len(files) > 1:
        return "the rows are grouped by partition folder, which is seldom the order in which they were saved"
    if list(map(str, files)) != sorted(map(str, files)):
        return "the files were read in the order of their numbers, as Dask does, but pandas puts 10 before 2"
    return None
