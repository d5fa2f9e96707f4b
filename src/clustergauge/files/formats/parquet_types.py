"""What a Parquet file's writer said of its columns. Parquet itself keeps a duration as a plain integer."""

import base64
import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from ..._base.notes import Note

OWN_KEY = "clustergauge_column_kinds"  # under which --out passes these kinds on
_NUMERIC = re.compile(r'U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)|"NULL"')


def is_numeric(sql_type: str) -> bool:
    return bool(_NUMERIC.fullmatch(sql_type))


def common_type(sql_types: Collection[str]) -> str | None:
    """One that holds the values of them all, or None. A gap turns one part's integers into floats."""
    kinds = set(sql_types) - {'"NULL"'} or set(sql_types)
    if len(kinds) == 1:
        return kinds.pop()
    if not all(map(is_numeric, kinds)):
        return None
    if all(kind.endswith(("INT", "INTEGER", ",0)")) for kind in kinds):
        return "HUGEINT"
    return "DOUBLE"


def ordered_levels(files: Sequence[Path], name: str) -> list[Any] | None:
    """The levels of an ordered category, or None if the files disagree on their order.

    Parquet has no order of its own. Arrow writes the levels of text in their order, and those of numbers not
    at all, so they are taken to rise.
    """
    found, numbers = set[tuple[Any, ...]](), set[Any]()
    for file in files:
        with pyarrow.parquet.ParquetFile(file) as held:
            for group in range(held.num_row_groups):
                for chunk in held.read_row_group(group, [name], use_threads=False).column(name).chunks:
                    if pyarrow.types.is_dictionary(chunk.type):
                        found.add(tuple(chunk.dictionary.to_pylist()))
                    else:
                        numbers.update(chunk.drop_null().unique().to_pylist())
    longest = max(found, key=len, default=())
    if numbers:
        return None if found or any(isinstance(each, str) for each in numbers) else sorted(numbers)
    agree = all(tuple(filter(set(each).__contains__, longest)) == each for each in found)
    return list(longest) if agree else None


def stored_kinds(metadata: dict[bytes, bytes], types: dict[str, str], notes: list[Note]) -> dict[str, str]:
    """The columns that would pass for numbers, but are categories, times, or the index of a pandas table."""
    kinds: dict[str, str] = {}
    try:
        if b"ARROW:schema" in metadata:
            kinds |= _from_arrow(metadata[b"ARROW:schema"])
        if b"pandas" in metadata:
            kinds |= _from_pandas(json.loads(metadata[b"pandas"]), types)
        if OWN_KEY.encode() in metadata:
            own = dict(json.loads(metadata[OWN_KEY.encode()]))
            kinds |= {name: kind for name, kind in own.items() if kind in ("text", "ordered", "date", "id")}
    except (ValueError, KeyError, TypeError, OSError, pyarrow.ArrowException):
        message = (
            "The column types that the file's writer recorded cannot be read, so durations and categories "
            "may pass for numbers. Leave any such out with --ignore."
        )
        notes.append(Note("column_types", message))
    return kinds


def _from_arrow(encoded: bytes) -> dict[str, str]:
    kinds = {}
    for field in pyarrow.ipc.read_schema(pyarrow.py_buffer(base64.b64decode(encoded))):
        if pyarrow.types.is_dictionary(field.type):
            kinds[field.name] = "ordered" if field.type.ordered else "text"
        elif pyarrow.types.is_duration(field.type):
            kinds[field.name] = "date"
    return kinds


def _from_pandas(described: Any, types: dict[str, str]) -> dict[str, str]:
    kinds = {}
    for column in described["columns"]:
        name = column.get("field_name", column["name"])
        if column["pandas_type"] == "categorical":
            kinds[name] = "ordered" if (column.get("metadata") or {}).get("ordered") else "text"
        elif column["numpy_type"].startswith(("period", "timedelta")):
            kinds[name] = "date"
        elif name in described["index_columns"] and is_numeric(types.get(name, "")):
            kinds[name] = "id"
    return kinds
