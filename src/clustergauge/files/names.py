"""Reading the user's own titles for clusters."""

import contextlib
import json
from dataclasses import replace
from pathlib import Path

import pandas as pd

from .._base.errors import InputError
from .._base.notes import Note
from .._base.words import list_names, normalised_name
from .formats.reader import read_other_file
from .local import open_file
from .table import ReadOptions
from .text import read_text

_LABELS, _TITLES = ("label", "cluster", "labels", "id"), ("name", "title", "names", "cluster title")


def read_names(path: str, options: ReadOptions, notes: list[Note]) -> pd.Series:
    """Return the titles by label, from a table of both or from one JSON object."""
    found: list[Note] = []
    with open_file(path) as local:
        if local.format in ("npy", "npz", "hdf5"):
            raise InputError(
                "names cannot be read from arrays. Save a CSV file with the columns label and title."
            )
        if local.format == "json":
            with contextlib.suppress(
                ValueError
            ):  # The reader of tables takes JSON lines, and explains errors.
                document = json.loads(read_text(local.path, options.encoding, found))
                if isinstance(document, dict) and not any(
                    isinstance(each, list | dict) for each in document.values()
                ):
                    return pd.Series(document, dtype=object)
        # Both columns are often text, so only its words can show that the first line is a header.
        has_headings = local.format in ("json", "parquet")
        as_text = replace(
            options.for_other_file(), header=None if has_headings else False, label_columns=None
        )
        names = _names_in(read_other_file(local, as_text, found), has_headings)
    notes += [Note(note.code, f"{Path(path).name}: {note.marked}") for note in found]
    return names


def _names_in(table: pd.DataFrame, has_headings: bool) -> pd.Series:
    first = list(map(normalised_name, table.columns if has_headings else table.iloc[0]))
    label, title = (
        next((first.index(each) for each in words if each in first), None) for words in (_LABELS, _TITLES)
    )
    if not has_headings and (label is not None or title is not None):
        table = table.iloc[1:]
    if label is None or title is None:
        if len(first) != 2:
            raise InputError(
                f"it starts with {list_names(first)}. Give it two columns, label and title, and put quotes "
                "around a title that has a comma."
            )
        label, title = (1, 0) if label == 1 or title == 0 else (0, 1)
    table = table[table.iloc[:, label].notna()]
    labels = table.iloc[:, label]
    # A column of whole numbers that has blanks, as in an edited tree, is often saved as 1.0, 2.0 and so on.
    if labels.astype(str).str.fullmatch(r"\s*-?\d+\.0+\s*").all():
        labels = labels.astype(float)
    return pd.Series(table.iloc[:, title].to_numpy(object), labels.to_numpy(object))
