"""Column types from a Parquet file's metadata. Parquet alone stores a duration as a plain integer."""

import base64
import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from ..._base.notes import Note

OWN_KEY = "clustergauge_column_kinds"  # --out stores the columns' kinds under this metadata key.
_NUMERIC = re.compile(r'U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)|"NULL"')


def is_numeric(sql_type: str) -> bool:
    return bool(_NUMERIC.fullmatch(sql_type))


def common_type(sql_types: Collection[str]) -> str | None:
    """Return a type that holds all of these, or None. Missing values can make one part's integers floats."""
    kinds = set(sql_types) - {'"NULL"'} or set(sql_types)
    if len(kinds) == 1:
        return kinds.pop()
    if not all(map(is_numeric, kinds)):
        return None
    if all(kind.endswith(("INT", "INTEGER", ",0)")) for kind in kinds):
        return "HUGEINT"
    return "DOUBLE"


def ordered_levels(files: Sequence[Path], name: str) -> list[Any] | None:
    """Return the levels of an ordered category, or None if the files disagree on their order.

    Arrow stores text levels in their order. It stores no order for numbers, so those are sorted.
    """
    found, numbers = set[tuple[Any, ...]](), set[Any]()
    for file in files:
        with pyarrow.parquet.ParquetFile(file) as reader:
            for group in range(reader.num_row_groups):
                for chunk in reader.read_row_group(group, [name], use_threads=False).column(name).chunks:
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
    """Return the kinds of the columns that look numeric but are categories, times or a pandas index."""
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
            "may be measured as numbers. Leave such columns out with --ignore."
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
