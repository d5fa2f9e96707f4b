"""Earlier clusterings on the command line: saved models, and the two arguments of match."""

import contextlib
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._base.errors import InputError
from .._base.notes import Note
from ..api.model import Model, load
from ..files.guard import check_input
from ..files.inputs import Inputs, Request
from ..files.later import read_later_labels
from ..files.names import read_names
from ..files.table import ReadOptions
from ..monitoring.storage.archive import is_model_file
from .options import Common

_OF_SPACE = "columns", "ignore", "scale", "metric", "column_weights", "log", "lat", "use_rep"


def as_typed(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def model_in(path: str) -> Model:
    try:
        check_input(path)
    except InputError as error:
        raise InputError(f"Cannot load {path}: {error}") from None
    return load(path)


def space_of(model: Model, common: Common, data: Any) -> dict[str, Any]:
    """Return the model's own options for the space, or none if the user gave any flag for it."""
    options = {} if any(getattr(common, name) for name in _OF_SPACE) else model.options
    if not hasattr(data, "columns") and model._reference.columns.are_named:
        options.pop("columns", None)  # An array has the model's columns in their order.
    return options


def adoption(common: Common, model: str) -> str:
    """Return the command that makes clusters of the new groups that assign finds."""
    saved = Path(model)
    words = ["clustergauge", "score", common.data, "--labels", model, "--previous", model]
    words += ["--save", str(saved.with_name(f"{saved.stem}-adopted.cgm"))]
    flags = "key", "seed", "separator", "decimal", "encoding", "skip_rows", "sheet", "array"
    given = [(name, getattr(common, name)) for name in flags if getattr(common, name)]
    given += [(name, each) for name in ("describe", "missing") for each in getattr(common, name) or ()]
    words += [f"--{name.replace('_', '-')}={value}" for name, value in given]
    return as_typed(words + {None: [], True: ["--header"], False: ["--no-header"]}[common.header])


def read_pair(
    specs: Sequence[str], common: Common, reading: ReadOptions, stack: contextlib.ExitStack
) -> tuple[list[Any], dict[str, Any], Inputs]:
    """Return the two clusterings of match, its options that come from files, and the table for --out."""
    from ..files.known_labels import (
        read_label_file,
        with_ids,
    )  # It is imported late, because it loads DuckDB.

    before, after = (model_in(spec) if is_model_file(spec) else None for spec in specs)
    notes = list[Note]()
    options: dict[str, Any] = {
        "names": None if common.names is None else read_names(common.names, reading, notes)
    }
    if after is not None:
        if before is None:
            raise InputError(
                "Labels cannot be matched to a later model. Give two models, or two sets of labels."
            )
        if common.out is not None:
            raise InputError("--out writes the later rows, and a model has none. Give their table as AFTER.")
        return [before, after], options, Inputs(None, [], notes, None, {})
    if before is None:
        files = [read_label_file(spec, reading, common.key) for spec in specs]
        notes += [note for each in files for note in each.notes]
        return with_ids(files, common.key, notes), options, Inputs(None, [], notes, files[1].table, {})
    saved, request = before._reference, Request(specs[1], [], reading, common.key, None, [])
    inputs = read_later_labels(request, saved.columns, saved.space.schema, stack)
    inputs.decisions.extend(notes)
    return [before, inputs.labels[0][1]], options | {"X": inputs.data}, inputs
