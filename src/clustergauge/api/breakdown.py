"""`evaluate_by`, and the `Breakdown` that it gives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from .._base import alerts
from .._base.errors import OptionError
from .._base.notes import Note
from .._base.types import ColumnKey, Labeling, Vector
from .._base.words import counted
from ..compute import blocks
from ..data.containers.tensors import without_tensors
from ..judge.breaking_down import break_down
from ..judge.opening import Opening
from ..judge.options import Options
from ..judge.results import BreakdownRecord
from ..metrics.score import Score
from ..models.model import is_model
from ..views.page import Page
from ..views.pages.breakdown import breakdown_page
from ..views.plain_data import document
from ..views.sentences.groups import group_findings, key_text, named_groups
from .calls import call_of, labeling_name, shown, taking
from .keywords import Keywords
from .protocol import Condition, Result
from .results import Evaluation, evaluation_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Breakdown(Result[Literal["scores"]], BreakdownRecord):
    """Groups of rows, each clustered and scored alone. Made by `evaluate_by`.

    ``breakdown[key]`` computes that group's whole `Evaluation`, from the data that the breakdown holds.
    `plot` draws the scores above the worst groups' maps. Its one kind, "scores", draws the main score alone.

    Attributes
    ----------
    name : str
    table : DataFrame
        A row for each group, indexed by its key: ``n_rows``, ``n_clusters``, ``n_noise``, ``coverage``,
        ``verdict``, ``quality``, each score, the count of each status, the main ``problem`` unless it is
        clear, and the ``reason`` if it failed or lacks a score.
    labels : array
        One for each input row, in their order. Labels of different groups have nothing to do with each
        other. A row that was skipped, or could not be clustered, is missing.
    points : DataFrame
        Each input row's ``cluster`` and ``silhouette``.
    summary : DataFrame
        The quartiles of each score over the groups, and its worst group.
    worst : list
        The keys of up to six groups to look at first.
    space, findings, decisions, command
        As in `Evaluation`.
    """

    findings: list[Note]

    def __getitem__(self, key: Any) -> Evaluation:
        if (place := self._place_of(key)) is None:
            raise KeyError(f"There is no group {key!r}. The keys are {named_groups(self.table.index)}.")
        command = f"{self.command}[{key!r}]" * self.command.endswith(")")
        return evaluation_of(replace(self._judge(place), name=self.name), command)

    def __contains__(self, key: Any) -> bool:
        return self._place_of(key) is not None

    def _place_of(self, key: Any) -> int | None:
        """Return a group's position, or None. A key may be spelt as in the JSON, but must be complete."""
        keys, parts = self.table.index, key if isinstance(key, list | tuple) else [key]
        if len(parts) != keys.nlevels:
            return None
        try:
            levels = keys.levels if isinstance(keys, pd.MultiIndex) else [keys]
            parts = [
                pd.Timestamp(part) if level.dtype.kind == "M" and isinstance(part, str | date) else part
                for part, level in zip(parts, levels, strict=True)
            ]
            place = keys.get_loc(tuple(parts) if parts[1:] else parts[0])
        except (KeyError, TypeError, ValueError, pd.errors.InvalidIndexError):
            return None
        return int(place) if isinstance(place, int | np.integer) else None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.table.index)

    def __len__(self) -> int:
        return len(self.table)

    def _page(self, has_rows: bool = True) -> Page:
        return breakdown_page(self, has_rows)

    def to_dict(self) -> dict[str, Any]:
        lines = zip(self.table.index, self.table.to_dict("records"), strict=True)
        return document(
            self,
            "name by space summary worst groups findings decisions",
            by=list(map(str, self.table.index.names)),
            summary=self.summary.rename_axis("name").reset_index(),
            groups=[{"key": key, **line} for key, line in lines],
        )

    def _failure(self, condition: Condition) -> str | None:
        """Return why any group fails the condition, or None. A minimum coverage must also hold overall."""
        name, lines = condition.name, self.table.assign(coverage=self._coverages).to_dict("records")
        if name == "misfiled":  # Only this figure needs each group's rows to be checked.
            for place in (place for place, scores in enumerate(self._scores) if scores):
                lines[place][name] = self._judge(place).clusters["n_misfiled"].sum()
        failures = [
            condition.failure((line | scores)[name] if scores else Score(None, reason=line["reason"]))
            for line, scores in zip(lines, self._scores, strict=True)
        ]
        if failed := [place for place, why in enumerate(failures) if why]:
            keys, groups = self.table.index[failed], f"{len(failed):,} of {counted(len(failures), 'group')}"
            return f"in {groups} ({named_groups(keys)}). In group {key_text(keys[0])} {failures[failed[0]]}"
        if name == "coverage" and ">" in condition.sign and (why := condition.failure(self._coverage)):
            return f"with the rows that have no group, {why}"
        return None


@taking(Options, without=("previous", "hints"))
def evaluate_by(
    X: Any,
    labels: Labeling,
    by: Vector | ColumnKey,
    *,
    verdicts: bool | None = None,
    **options: Unpack[Keywords],
) -> Breakdown:
    """Judge each frame, site or day alone, and say which are worst.

    The columns are chosen once. Scaling, clustering and scores are each group's own, as if `evaluate` had
    its rows alone. A group that is too small or fails gets a reason, and the rest go on.

    Parameters
    ----------
    X : array, sparse matrix, table or AnnData
    labels : vector, column name, or scikit-learn clusterer or pipeline
        A model is copied and fitted to each group.
    by : vector, column name, or list of column names
        Each row's group. The rows of a group need not be together.
    verdicts : bool, optional
        Whether the table gets verdicts, quality and statuses, which take far longer than the classic scores.
        By default it does, unless you name ``scores`` and there are more than 20 groups.
    truth, metric, scale, noise, noise_label, scores, rng, n_jobs, columns, ignore, lat, lon, exact, stability
        As in `evaluate`. Threads work on different groups.
    describe, batch, map, use_rep, column_weights, log, sample_weight, neighbors, names
        As in `evaluate`.

    Examples
    --------
    >>> import clustergauge as cg
    >>> X, _ = cg.datasets.make_lanes(900, rng=0)
    >>> frames = cg.evaluate_by(X, cg.DBSCAN(0.35, min_samples=20), by=[7, 8, 9] * 300, scale="standard")
    >>> frames.table["n_clusters"].tolist(), frames[8].verdict
    ([3, 3, 3], 'clear')
    """
    settings = Options(**options)
    if by is None:
        raise OptionError("by must name a column, or give each row's group. For one group, use evaluate.")
    if is_model(by):
        raise OptionError("The clusterer comes before the groups: evaluate_by(X, clusterer, by=groups).")
    name = labeling_name(labels, settings)
    with blocks.threads(settings.n_jobs), alerts.collecting() as warnings:
        # The result keeps its input for later groups, and must not hold on to a GPU's memory.
        rows, given, keys = map(without_tensors, (X, labels, by))
        found = break_down(Opening(rows, {name: given}, settings, keys), name, verdicts, warnings)
    are_names = isinstance(by, str) or (
        isinstance(by, list)
        and [each if isinstance(each, str) else None for each in by] == found.table.index.names
    )
    first = f"X, {shown(labels, 'labels')}, by={repr(by) if are_names else 'by'}"
    command = call_of("evaluate_by", first + f", verdicts={verdicts}" * (verdicts is not None), settings)
    return Breakdown(**vars(replace(found, command=command)), findings=group_findings(found))
