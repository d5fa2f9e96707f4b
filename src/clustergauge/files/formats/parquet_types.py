"""What a Parquet file's writer said of its columns. Parquet itself keeps a duration as a plain integer."""

import base64
import json
import re
from typing import Any

from ..._base.notes import Note

OWN_KEY = "clustergauge_column_kinds"  # under which --out passes these kinds on
_NUMERIC = re.compile(r'U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)|"NULL"')


def is_numeric(sql_type: str) -> bool:
    return bool(_NUMERIC.fullmatch(sql_type))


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
    except (ValueError, KeyError, TypeError, RuntimeError):  # nanoarrow's errors are the last kind
        message = (
            "The column types that the file's writer recorded cannot be read, so durations and categories "
            "may pass for numbers. Leave any such out with --ignore."
        )
        notes.append(Note("column_types", message))
    return kinds


def _from_arrow(encoded: bytes) -> dict[str, str]:
    import nanoarrow

    kinds = {nanoarrow.Type.DICTIONARY: "text", nanoarrow.Type.DURATION: "date"}
    with nanoarrow.ArrayStream.from_readable(base64.b64decode(encoded)) as stream:
        return {
            field.name: "ordered" if field.dictionary_ordered else kinds[field.type]
            for field in stream.schema.fields
            if field.type in kinds
        }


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
