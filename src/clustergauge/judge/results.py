"""Finished results, as records. ``api/results.py`` says what each public field means."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from .._base.notes import Finding, Note
from ..metrics.score import Score
from ..structure.verdict import Verdict
from .choose.by_count import ByCount
from .explain.pictures import Picture


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assessment:
    """One clustering, scored and explained."""

    name: str
    labels: Any
    n_rows: int
    n_skipped: int
    n_clusters: int
    n_noise: int
    space: dict[str, Any]
    scores: dict[str, Score]
    clusters: pd.DataFrame
    points: pd.DataFrame
    noise: dict[str, Any] | None
    profiles: pd.DataFrame | None
    variation_explained: float | None
    contingency: pd.DataFrame | None
    batch: dict[str, Any] | None
    verdict: Verdict
    evidence: str
    decisions: list[Note]
    parameters: dict[str, Any] | None
    command: str = ""
    _picture: Picture
    _findings: list[Finding | Note]  # a warning comes with its own words
    _short_name: str
    _method: str  # the clusterer's call, or the labels' name, which may tell what made them
    _prose: list[str]  # the columns of free text


@dataclass(frozen=True)
class TableRow:
    """What views need to know of a row of a recommendation's table, beyond its cells."""

    short_name: str
    failed: bool
    method_title: str
    takes_count: bool  # whether its method was run over a range of cluster counts
    eps: float | None  # of a DBSCAN that a search proposed, in the user's unit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Recommendation:
    """Candidates in order, with the reason for the first."""

    best: Assessment
    alternatives: Sequence[Assessment]
    table: pd.DataFrame
    reason: str
    verdict: Verdict
    ties: list[str]
    holds_over: dict[str, Any] | None = None
    decisions: list[Note] = field(default_factory=list)
    command: str = ""
    _findings: list[Finding | Note] = field(default_factory=list)
    _rows: list[TableRow]  # one for each row of the table
    _searched: bool
    _by_count: ByCount | None = None
