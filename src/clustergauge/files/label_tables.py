"""Labels in a table of their own: which column holds them, and which row each belongs to."""

from typing import Any

import pandas as pd

from .._base.errors import InputError
from .._base.notes import Note
from .._base.row_values import RowValue
from .._base.words import list_names
from ..data.columns.kinds import is_id_name, is_label_name, output_columns
from ..data.columns.lookup import find_column
from .formats.delimited import DelimitedText
from .formats.parquet import ParquetFolder
from .formats.reader import read_other_file
from .formats.workbook import read_sheet
from .local import LocalFile, read_start
from .missing import blank_table
from .row_order import check_order
from .sniff.cells import MISSING_IN_NUMBERS, parse_columns
from .sniff.numbers import is_number
from .sniff.strings import are_filled, as_list, as_strings
from .table import ReadOptions, Table


def read_label_table(
    local: LocalFile,
    options: ReadOptions,
    column: str | None,
    table: Table,
    key: str | None,
    notes: list[Note],
) -> pd.Series:
    """Return the labels in the order of the rows of ``table``. The caller checks their number."""
    n_rows, data = table.data.shape[0], table.keyed
    if column is None and (lone := lone_column(local, options, n_rows, notes)) is not None:
        table.match_by_position(key, notes)
        return lone
    frame: Any
    if local.format == "parquet":  # Only the columns that are needed will be read.
        frame = ParquetFolder(local.path, options.missing)
    else:
        frame = read_other_file(local, options, notes)
    own_key = None if key is None else find_column(frame, key)
    labels = frame[label_column(frame, column, own_key, notes)]
    if key is None:
        check_order(frame, labels.name, data, table.order_doubt)
        return labels
    return matched(labels, frame[own_key], data[find_column(data, key)], notes)


def lone_column(
    local: LocalFile, options: ReadOptions, n_rows: int | None, notes: list[Note]
) -> pd.Series | None:
    """Return the labels in a file of one column, or None for any other file. ``n_rows`` may be unknown."""
    if (lines := _single_column(local, options, n_rows, notes)) is None:
        return None
    cells = as_strings(_fit_lines(lines, n_rows, notes))
    return blank_table(parse_columns({"labels": cells}, options, notes).frame, options.missing)["labels"]


def _single_column(
    local: LocalFile, options: ReadOptions, n_rows: int | None, notes: list[Note]
) -> list[str] | None:
    """Return every line of a file with one column, blank ones included, or None for any other file."""
    found: list[Note] = []
    if local.format == "workbook":
        grid = read_sheet(local.path, None, found)
    elif local.format == "delimited":
        *head, _ = read_start(local.path, 2**16).split(b"\n")
        if len(head) > 100 and all(b"," in line and b'"' not in line for line in head):
            return None  # It is plainly a table, so it need not be split twice.
        grid = DelimitedText(local, options, found).whole_grid()
    else:
        return None
    n_lines = len(grid.lengths)
    columns = [cells for cells in grid.cells.columns if are_filled([cells], n_lines).any()]
    if len(columns) != 1 and (n_lines, len(columns)) != (1, n_rows):
        return None
    notes += found
    return [cell.strip() for cells in columns for cell in as_list(cells)]


def _fit_lines(lines: list[str], n_rows: int | None, notes: list[Note]) -> list[str]:
    """Return the labels in ``lines``. Drop a header or blank lines if that leaves ``n_rows`` labels."""
    start = next(at for at, line in enumerate(lines) if line)
    first, rest = lines[start], lines[start + 1 :]
    is_word = not is_number(first) and first not in MISSING_IN_NUMBERS and first not in rest
    others = [line for line in rest[:1000] if line not in MISSING_IN_NUMBERS]
    over_numbers = bool(others) and all(map(is_number, others))
    is_name = is_label_name(first) and not first[-1].isdigit()
    if is_word and first.lower() not in ("noise", "outlier") and (is_name or over_numbers):
        bodies = [rest]
    else:
        bodies = [rest, lines] if is_word or first == "0" else [lines]  # pandas names a lone column 0.
    if n_rows is None:  # A blank line inside is then a row, and a word that never returns is a header.
        body = bodies[0 if is_word else -1]
        n_rows, bodies = max((at + 1 for at, line in enumerate(body) if line), default=0), [body]

    fits = []
    for body in bodies:
        filled = [line for line in body if line]
        end = max((at + 1 for at, line in enumerate(body) if line), default=0)
        if len(filled) == n_rows:
            fits.append((0, body, filled))
        elif end <= n_rows <= len(body):
            fits.append((int(end < n_rows), body, body[:n_rows]))  # Trailing blanks are weaker evidence.
    if not fits:
        return [line for line in bodies[0 if is_word else -1] if line]
    fits.sort(key=lambda fit: fit[0])
    if len(fits) > 1 and fits[0][0] == fits[1][0]:
        raise InputError(
            f"{first!r} may be a header or a label, as the blank lines may or may not be rows. "
            "Write NA for a missing label, and delete the blank lines."
        )
    _, body, labels = fits[0]
    if body is rest and not is_name:
        message = f"Took the first line, {RowValue(repr(first))}, as a header; the rest fit the data."
        notes.append(Note("labels_header", message))
    if blanks := labels.count(""):
        notes.append(Note("blank_labels", f"Took {blanks:,} blank line(s) as rows with no label."))
    return labels


def label_column(frame: Any, asked: str | None, key: Any, notes: list[Note]) -> Any:
    if asked is not None:
        return find_column(frame, asked)
    names = [name for name in frame.columns if name != key]
    if len(names) == 1:
        return names[0]
    latest = [names[at] for at, kind in output_columns(names).items() if kind == "cluster"][-1:]
    found = latest or [name for name in names if is_label_name(name)]
    found = found or [name for name in names if not is_id_name(name) and not frame[name].is_unique]
    if len(found) != 1:
        raise InputError(f"it has the columns {list_names(found or names)}. Name the labels as FILE:COLUMN.")
    notes.append(Note("label_column", f"Used the column {str(found[0])!r}. Choose another with FILE:COLUMN."))
    return found[0]


def comparable_keys(*columns: pd.Series) -> list[pd.Series]:
    """Return columns of ids as text if only some are numbers or dates, and with plain spaces."""
    found = list(columns)
    if len({(keys.dtype.kind in "iuf", keys.dtype.kind == "M") for keys in found}) > 1:
        found = [
            (keys.convert_dtypes() if keys.dtype.kind == "f" else keys).astype("string") for keys in found
        ]
    if all(pd.api.types.is_string_dtype(keys.dropna()) for keys in found):
        found = [keys.str.replace("\xa0", " ") for keys in found]
    return found


def matched(
    labels: pd.Series,
    label_keys: pd.Series,
    data_keys: pd.Series,
    notes: list[Note],
    what: tuple[str, str] = ("label", "labels"),
) -> pd.Series:
    """Return ``labels`` in the order of the data's keys. ``what`` is their noun, singular and plural."""
    name, (label_keys, data_keys) = str(data_keys.name), comparable_keys(label_keys, data_keys)
    present = label_keys.notna()
    label_keys, labels = label_keys[present], labels[present]
    for keys, where in ((label_keys, "this file"), (data_keys.dropna(), "the data")):
        if len(repeats := keys[keys.duplicated()]):
            raise InputError(
                f"the key {str(repeats.iloc[0])!r} comes again in row {repeats.index[0]} of {where}. "
                "Remove the repeat, or give --key a column that is unique."
            )
    positions = pd.Index(label_keys).get_indexer(pd.Index(data_keys))
    count = int((positions >= 0).sum())
    if not count:
        raise InputError(
            f"none of its values of {name!r} is in the data. Give --key a column that both share."
        )
    if count < max(len(data_keys), len(labels)):
        message = (
            f"Matched {count:,} rows on {name!r}; {len(data_keys) - count:,} of the data's rows "
            f"have no {what[0]}, and {len(labels) - count:,} {what[1]} have no row."
        )
        notes.append(Note("unmatched_keys", message))
    if count < len(data_keys) and labels.dtype.kind in "iub":
        labels = labels.convert_dtypes()  # Missing values would otherwise turn integers into floats.
    return pd.Series(labels.array.take(positions, allow_fill=True), index=data_keys.index, name=labels.name)
