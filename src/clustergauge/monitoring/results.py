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
class Placement:
    """Later rows in saved clusters, and how they differ from the first rows."""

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
    _n_then: int
    _n_tested: int  # the independent rows that drift was tested on
    _changed_columns: list[tuple[str, ColumnChange]]
    _support: list[Support]  # of each new group
    _is_remixed: bool
    _new_levels: Mapping[str, Mapping[str, int]]  # by column, the rows that have each
    _shared_levels: set[tuple[str, str]]  # those, with their columns, that enough distinct rows have
    _most_changed: list[dict[str, Any]] | None  # columns, if most rows are new
    _more_gaps: list[tuple[str, float, float]]  # columns, with the shares of gaps then and now
    _prose: list[str]
    _pictured: ThenAndNow
