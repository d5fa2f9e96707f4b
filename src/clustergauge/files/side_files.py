"""Reading the values for --describe and --map: columns of the data, another array, or another file."""

import csv
import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.notes import Note
from ..data.columns.lookup import find_column, keys_meant, positions_of
from ..data.containers.anndata import is_anndata
from .formats.arrays import read_npy, read_npz
from .formats.reader import read_other_file
from .label_tables import matched
from .local import LocalFile, open_file
from .read import split_spec
from .row_order import check_order
from .table import ReadOptions, Table
from .text import read_text

_USUAL_NAMES = ("text", "texts", "body", "title", "message", "description", "0")  # "0" is from pandas.
_WORDS_IN_A_NAME = 3


def columns_named(spec: str, frame: Any) -> list[Any]:
    """Return the data's columns that ``spec`` names or lists between commas, or [] if it names a file."""
    if frame is None or (spec not in frame.columns and split_spec(spec)[0] is not None):
        return []
    if whole := keys_meant(frame, spec):
        return whole
    try:
        return [find_column(frame, name.strip()) for name in spec.split(",")]
    except InputError as error:
        raise InputError(f"{error} No file is named {spec!r} either.") from error


def read_side(
    spec: str, table: Table, options: ReadOptions, key: str | None, notes: list[Note], has_texts: bool = True
) -> Any:
    """Resolve --describe or --map to names of the data's own columns, or to values in its row order."""
    if spec in table.arrays:
        return table.arrays[spec]
    if is_anndata(table.data) and {spec, f"X_{spec}"} & set(table.data.obsm):
        return spec
    if names := columns_named(spec, table.frame):
        return names
    path, part = split_spec(spec)
    if path is None:
        others = f" The data's other arrays are {', '.join(table.arrays)}." if table.arrays else ""
        raise InputError(
            f"There is no file {spec!r}, and the data has no named columns. Check the path.{others}"
        )
    found: list[Note] = []
    n_texts = table.data.shape[0] if has_texts else None
    with open_file(path) as local:
        side = _read(path, local, part, options.for_other_file(), n_texts, found)
        if isinstance(side, pd.DataFrame):
            side = _in_order(side, part, table, key, found)
        else:
            table.match_by_position(key, found)
    notes += [Note(note.code, f"{Path(path).name}: {note.marked}") for note in found]
    return side


def _read(
    path: str, local: LocalFile, part: Any, options: ReadOptions, n_texts: int | None, notes: list[Note]
) -> Any:
    """Return the file's array, texts or table. ``n_texts`` is the number of texts expected, if any."""
    if local.format == "npy":
        return read_npy(local)
    if local.format == "npz":
        arrays = read_npz(local, notes)
        if (name := part or next(iter(arrays))) not in arrays or (part is None and len(arrays) > 1):
            raise InputError(f"it holds the arrays {', '.join(arrays)}. Name one as FILE:ARRAY.")
        return arrays[name]
    is_plain = ".txt" in Path(path.lower()).suffixes
    if n_texts is not None and (local.format == "delimited" or (is_plain and local.format == "json")):
        found: list[Note] = []
        if (lines := _lines(read_text(local.path, options.encoding, found), is_plain, n_texts)) is not None:
            notes += found
            return _texts(lines, n_texts, is_plain, notes)
    return read_other_file(local, options, notes)


def _lines(text: str, is_plain: bool, n_rows: int) -> list[str] | None:
    """Return the texts in a file of one column, with any commas kept, or None if it has more columns."""
    lines = text.split("\n")
    if is_plain:
        return None if all("\t" in line for line in lines if line) else lines
    if re.search(r"[,;\t|]", re.sub(r'"[^"]*"', "", lines[0])) or not lines[0].strip():
        return None
    csv.field_size_limit(2**31 - 1)  # The default limit would refuse a long article.
    rows = list(csv.reader(io.StringIO(text)))
    is_under_a_title = len(list(filter(None, rows))) > n_rows + 1 and len(rows[len(rows) // 2]) > 1
    return None if is_under_a_title else list(map(",".join, rows))


def _texts(lines: list[str], n_rows: int, is_plain: bool, notes: list[Note]) -> pd.Series:
    """Return one text for each row, blank lines included. The data's length shows if there is a header."""
    end = max((at + 1 for at, line in enumerate(lines) if line.strip()), default=0)
    is_name = len(lines) > n_rows and lines[0].lower().strip() in _USUAL_NAMES
    # An extra line may also be a break inside a text, so only a short first line counts as a header.
    could_be_name = len(lines[0].split()) <= (1 if is_plain else _WORDS_IN_A_NAME)
    if (end == n_rows + 1 and could_be_name) or (is_name and end <= n_rows):
        if not is_name:
            notes.append(Note("labels_header", "Took the first line as a header; the rest fit the data."))
        return pd.Series(lines[1 : n_rows + 1])
    if not end <= n_rows <= len(lines) - (lines[-1] == "" and end < n_rows):
        raise InputError(
            f"it has {end:,} lines of text, and the data has {n_rows:,} rows. Give one line for each row, "
            "under at most a short header. A text of several lines needs a CSV file with quotes."
        )
    return pd.Series(lines[:n_rows])


def _in_order(
    side: pd.DataFrame, part: str | None, table: Table, key: str | None, notes: list[Note]
) -> pd.DataFrame:
    names = None if part is None else keys_meant(side, part) or [name.strip() for name in part.split(",")]
    chosen = side.iloc[:, positions_of(side, names, [] if key is None else [key])]
    if key is None:
        if len(side) != (n_rows := table.data.shape[0]):
            hint = " If its first line is a row too, put the columns' names above it."
            raise InputError(
                f"it has {len(side):,} rows, and the data has {n_rows:,}. Give one for each, or match them "
                f"on a shared column with --key.{hint if len(side) == n_rows - 1 else ''}"
            )
        check_order(side, [], table.keyed, table.order_doubt)
        return chosen.reset_index(drop=True)
    if table.keyed is None:
        raise InputError("--key needs data with named columns. Omit it to match by position.")
    own, theirs = (frame[find_column(frame, key)] for frame in (side, table.keyed))
    places = matched(
        pd.Series(np.arange(len(side)), side.index), own, theirs, notes, what=("entry", "entries")
    )
    return chosen.reset_index(drop=True).reindex(places.fillna(-1).to_numpy(int)).reset_index(drop=True)
