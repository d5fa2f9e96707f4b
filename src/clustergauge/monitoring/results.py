"""The record of an assignment. ``api/model.py`` says what each public field means."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._base.notes import Note
from ..judge.explain.support import Support
from .drift.column_statistics import ColumnChange
from .drift.describing import ThenAndNow


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AssignmentRecord:
    """Later rows in saved clusters, and how they differ from the original rows."""

    name: str
    labels: Any
    confidence: Any
    points: pd.DataFrame
    clusters: pd.DataFrame
    n_rows: int
    n_skipped: int
    coverage: float
    noise: dict[str, Any] | None
    novel: dict[str, Any]
    new_groups: pd.DataFrame
    psi: float
    drifted: bool
    space: dict[str, Any]
    decisions: list[Note]
    command: str = ""
    # how to make clusters of the new groups, in Python or on the command line
    _adoption: str = "evaluate(X, assignment.with_new_groups, previous=model, **model.options).save(path)"
    _n_then: int  # the number of original rows
    _n_tested: int  # the number of independent rows that drift was tested on
    _changed_columns: list[tuple[str, ColumnChange]]
    _support: list[Support]  # one for each new group
    _mix_changed: bool
    _new_levels: Mapping[str, Mapping[str, int]]  # by column, the number of rows with each new category
    _shared_levels: set[tuple[str, str]]  # the (column, new category) pairs with enough distinct rows
    _most_changed: list[dict[str, Any]] | None  # the columns that changed most, if most rows are novel
    _more_missing: list[tuple[str, float, float]]  # columns, with their shares of missing values then and now
    _prose: list[str]
    _pictured: ThenAndNow
