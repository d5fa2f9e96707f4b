"""Finished results, as records. ``api/results.py`` says what each public field means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from .._base.notes import Finding, Note
from .._base.types import Array
from ..diagnosis.status import Diagnosis
from ..diagnosis.verdict import Judgement, Verdict
from ..lineage.record import LineageRecord
from ..metrics.score import Score
from .choose.by_count import ByCount
from .choose.counts.curves import Curves
from .choose.reasons import Grounds, HintedChoice, NoCandidate
from .explain.pictures import Picture
from .explain.support import Support
from .reference_sample import ReferenceSample


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EvaluationRecord:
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
    tree: pd.DataFrame
    changes: pd.DataFrame | None = None
    hints: pd.DataFrame | None = None
    lineage: LineageRecord | None = None
    noise: dict[str, Any] | None
    profiles: pd.DataFrame | None
    variation_explained: float | None
    contingency: pd.DataFrame | None
    batch: dict[str, Any] | None
    quality: Score
    verdict: Verdict
    decisions: list[Note]
    parameters: dict[str, Any] | None
    command: str = ""
    _judgement: Judgement
    _diagnoses: list[Diagnosis]  # by code
    _overruled: list[int]  # the codes of the clusters whose merge or split the hints speak against
    _side_words: dict[int, list[list[str]]]  # by code, the words for the two sides of a split or a merge
    _codes: Any  # each input row's place in ``clusters``; -1 for noise, and -2 for a skipped row
    _row_ids: pd.Index | None  # None if the rows are only numbered
    _leaves: Array  # by code, the node in ``tree``
    _side_sizes: dict[int, list[int]]  # by code, the rows on each side of a split
    _reserved_labels: list[Any]  # labels that no cluster has, and that no new one may take
    _quality_before: Score | None = None  # given if refining changed the labels
    _coverage: float  # the share of all input rows, counting skipped ones, that are in a cluster
    _shared_truths: list[Any]  # the true labels that enough distinct rows have
    _support: dict[int, Support]  # by code, with -1 for the noise
    _picture: Picture
    _findings: list[Finding | Note]  # a warning is already a Note
    _short_name: str
    _method: str  # the clusterer's call or the labels' name, from which advice guesses the method
    _prose: list[str]  # the columns of free text
    _reference_sample: ReferenceSample | str  # a string is the reason that this result cannot be saved


@dataclass(frozen=True)
class TableRow:
    """What the views need to know about a candidate, besides its cells in the ranking's table."""

    short_name: str
    failed: bool
    method_title: str
    takes_count: bool  # whether its method was run over a range of cluster counts
    result_name: str | None  # the name of its result on all rows, if it was a finalist
    eps: float | None  # the radius of a DBSCAN that a search proposed, in the user's unit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RankingRecord:
    """The candidates from best to worst, with the reasons for choosing the first."""

    best: EvaluationRecord
    alternatives: Sequence[EvaluationRecord]
    table: pd.DataFrame
    verdict: Verdict
    ties: list[str]
    rows_to_label: pd.DataFrame
    votes: dict[str, int | None] | None = None
    holds_over: dict[str, Any] | None = None
    decisions: list[Note] = field(default_factory=list)
    command: str = ""
    _findings: list[Finding | Note] = field(default_factory=list)
    _grounds: Grounds | NoCandidate
    _hinted: HintedChoice | None = None
    _close_counts: Sequence[int] = ()  # other numbers of clusters that a search found nearly as good
    _rows: list[TableRow]  # one for each row of the table
    _searched: bool
    _by_count: ByCount | None = None
    _curves: Curves | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BreakdownRecord:
    """Groups of rows, each clustered and scored alone."""

    name: str
    table: pd.DataFrame
    labels: Any
    points: pd.DataFrame
    summary: pd.DataFrame
    worst: list[Any]
    space: dict[str, Any]
    decisions: list[Note]
    command: str = ""
    _warnings: list[Note]
    _scores: list[dict[str, Score]]  # each group's scores
    _method: str  # as in an evaluation
    # These are the shares of input rows, counting skipped ones, that are in a cluster: by group, and overall.
    _coverages: list[float]
    _coverage: float
    _are_shared: list[bool]  # whether a report without rows may name each group
    _judge: Callable[[int], EvaluationRecord]  # evaluates the group at a position in the table
