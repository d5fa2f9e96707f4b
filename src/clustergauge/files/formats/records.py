"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.notes import Note
from ...data.columns.choosing import STORED_KINDS
from .. import limits
from ..sniff.cells import Parsed, as_cell, unique_names
from ..sniff.numbers import is_number
from ..sniff.strings import as_strings

_IN_A_VECTOR = {int, float, type(None)}
_SPACE = re.compile(r"[\s\ufeff]*")


def json_columns(text: str, notes: list[Note]) -> tuple[dict[Any, Any], list[dict[str, Any]]]:
    """Parse JSON into columns. It may be a list of records or rows, an object of columns, or wrap either.

    The second result is the fields of any Table Schema, which pandas writes under ``orient="table"``.
    """
    try:
        documents = _documents(text)
        columns = _columns(documents[0] if len(documents) == 1 else documents, notes)
    except RecursionError as error:
        raise InputError("it is nested too deeply. Save it as a list of flat records.") from error
    if not columns or not all(columns.values()):
        raise InputError('it holds no table. Save it as a list of records, such as [{"x": 1, "y": 2}].')
    spread = {name: cells for key, values in columns.items() for name, cells in _spread(key, values)}
    return spread, _fields_of(documents[0])


def _fields_of(document: Any) -> list[dict[str, Any]]:
    match document:
        case {"schema": {"fields": list(fields)} as schema, "data": list()}:
            keys = schema["primaryKey"] if isinstance(schema.get("primaryKey"), list) else []
            return [each | {"key": each.get("name") in keys} for each in fields if isinstance(each, dict)]
    return []


def apply_schema(parsed: Parsed, fields: list[dict[str, Any]]) -> None:
    """Mark in place the categories, times and row ids that would otherwise be measured as numbers."""
    frame, kinds = parsed.frame, {}
    for field in fields:
        if (name := str(field.get("name"))) not in frame.columns:
            continue
        match field:
            case {"constraints": {"enum": list(levels)}}:
                kinds[name] = "ordered" if field.get("ordered") else "text"
                if field.get("ordered"):
                    frame[name] = _in_order(frame[name], levels)
                    parsed.as_written.pop(name, None)
            case {"key": True, "type": "integer" | "number"}:
                kinds[name] = "id"
            case {"type": "datetime" | "duration"}:
                kinds[name] = "date"
    frame.attrs[STORED_KINDS] = kinds


def _in_order(column: pd.Series, levels: list[Any]) -> Any:
    """Return the column as an ordered category. Levels are matched as text, since types may have changed."""
    places = {as_cell(level): place for place, level in reversed(list(enumerate(levels)))}
    present = {as_cell(value): value for value in column.dropna().unique().tolist()}
    if not present.keys() <= places.keys():
        return column
    return pd.Categorical(
        column, [present.get(text, text) for text in sorted(places, key=places.__getitem__)], ordered=True
    )


def _documents(text: str) -> list[Any]:
    decoder, documents, at = json.JSONDecoder(strict=False), [], 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            document, at = decoder.raw_decode(text, space.end())
        except ValueError as error:
            raise _invalid(error) from error
        documents.append(document)
    return documents


def _invalid(error: ValueError) -> InputError:
    if not isinstance(error, json.JSONDecodeError):
        return InputError("it holds a number of thousands of digits. Put that in quotes, or delete it.")
    return InputError(
        f"it is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
        "Correct that, or save it again if it was cut short."
    )


def _columns(content: Any, notes: list[Note]) -> dict[Any, list[Any]]:
    if isinstance(content, list):
        if not any(isinstance(row, dict | list) for row in content):
            return {0: content}
        for number, row in enumerate(content, 1):
            if type(row) is not type(content[0]) or (isinstance(row, list) and len(row) != len(content[0])):
                raise InputError(f"record {number} has another shape than the first. Correct or delete it.")
        records = [_flatten(row) for row in content]
        keys = dict.fromkeys(key for record in records for key in record)
        limits.check_cells(len(records), len(keys))
        return {key: [record.get(key) for record in records] for key in keys}
    if not isinstance(content, dict) or not content:
        return {}
    if isinstance(names := content.get("columns"), list) and isinstance(content.get("data"), list):
        data = content["data"]
        if all(isinstance(row, dict) for row in data):
            return dict(zip(unique_names(names), _columns(data, notes).values(), strict=False))
        if not all(isinstance(row, list) and len(row) == len(names) for row in data):
            raise InputError(f"not every row under 'data' has {len(names):,} values, one for each column.")
        return {name: [row[at] for row in data] for at, name in enumerate(unique_names(names))}
    parts = list(content.values())
    are_columns = all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
    if (
        are_columns
        and len(parts) > 1
        and not any(isinstance(cell, dict) for part in parts for cell in part[:1])
    ):
        return content  # Any list of lists among the parts is a column of vectors.
    tables = [key for key, part in content.items() if isinstance(part, list) and part and _is_nested(part[0])]
    if tables:
        key = max(tables, key=lambda key: len(content[key]))
        notes.append(Note("json_records", f"Read the records under {key!r}, the longest list in the file."))
        return _columns(content[key], notes)
    if are_columns:
        return content
    are_rows = len(parts) > 1 and all(map(str.isdecimal, content))
    if all(isinstance(part, dict) for part in parts) and (are_rows or _holds_cells(parts[0])):
        rows = dict.fromkeys(row for part in parts for row in part)
        by_column = (
            len(rows) > len(parts) if all(map(str.isdecimal, content)) else all(map(str.isdecimal, rows))
        )
        if by_column:  # DataFrame.to_json writes this form by default.
            return {key: [part.get(row) for row in rows] for key, part in content.items()}
        own_keys = {} if list(content) == list(map(str, range(len(parts)))) else {"key": list(content)}
        return {**own_keys, **_columns(parts, notes)}
    inner = [part for part in parts if isinstance(part, dict)]
    return _columns(max(inner, key=lambda part: len(str(part))), notes) if inner else {}


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list)


def _holds_cells(part: dict[str, Any]) -> bool:
    """Return whether an object holds cells and no inner table. A list under a numeric key is one cell."""
    nested = dict if all(map(str.isdecimal, part)) else dict | list
    return not any(isinstance(value, nested) for value in part.values())


def _flatten(record: Any, prefix: str = "") -> dict[Any, Any]:
    """Return the record with each nested field under a dotted name, such as "a.b"."""
    flat = {}
    for key, value in record.items() if isinstance(record, dict) else enumerate(record):
        name = f"{prefix}{key}" if prefix else key
        if isinstance(value, dict):
            flat.update(_flatten(value, f"{name}."))
        else:
            flat[name] = value
    return flat


def _spread(key: Any, values: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Yield a field as columns: one for each position in equally long lists of numbers, or else just one."""
    if list not in set(map(type, values)):
        yield key, _typed(values)
        return
    present = [value for value in values if value not in (None, [])]
    widths = {len(value) if isinstance(value, list) else 0 for value in present}
    width = widths.pop() if len(widths) == 1 else 0
    if not width or not all(map(_holds_numbers, present)):
        texts = [json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell for cell in values]
        yield key, _typed(texts)
        return
    limits.check_cells(len(values), width)
    for place, cells in enumerate(zip(*(value or [None] * width for value in values), strict=True)):
        yield f"{key}.{place}", _typed(list(cells))


def _holds_numbers(vector: list[Any]) -> bool:
    return all(
        type(cell) in _IN_A_VECTOR or (type(cell) is str and "." in cell and is_number(cell))
        for cell in vector
    )


def _typed(values: list[Any]) -> Any:
    kinds = set(map(type, values))
    if kinds in ({float}, {float, type(None)}):
        return np.array(values, dtype=np.float64)
    if kinds == {bool}:
        return np.array(values)
    return as_strings(as_cell(value).encode(errors="replace").decode() for value in values)
