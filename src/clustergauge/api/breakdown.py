"""`evaluate_by`, and the `Breakdown` that it gives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from .._base.errors import OptionError
from .._base.notes import Note
from ..judge.breaking_down import break_down
from ..judge.opening import Opening
from ..judge.options import Options
from ..judge.results import Division
from ..models.model import is_model
from ..views import group_content, plain_data
from .calls import call_of, shown, taking, working
from .questions import title_of
from .results import Evaluation, Shown, published

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Breakdown(Shown, Division):
    """Groups of rows, each clustered and scored alone. Made by `evaluate_by`.

    ``breakdown[key]`` works out that group's whole `Evaluation`, from the data that it still holds.

    Attributes
    ----------
    name : str
    table : DataFrame
        A row for each group, indexed by its key: ``n_rows``, ``n_clusters``, ``n_noise``, ``coverage``,
        ``verdict``, each score, and the ``reason`` if it failed or lacks a score.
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
            raise KeyError(
                f"There is no group {key!r}. The keys are {group_content.named_groups(self.table.index)}."
            )
        result = published(self._judge(place))
        return replace(
            result, name=self.name, command=f"{self.command}[{key!r}]" * self.command.endswith(")")
        )

    def __contains__(self, key: Any) -> bool:
        return self._place_of(key) is not None

    def _place_of(self, key: Any) -> int | None:
        """A key may be spelt as in the JSON. Part of several columns' key is no key."""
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

    def plot(self, kind: Literal["scores"] | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """Draw the scores over the worst groups' maps. On an ``ax``, or as "scores", the main score alone."""
        from ..views.plots import plot

        return plot(self, kind, ax)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the values for each row, as strict JSON would hold it."""
        return plain_data.of_division(self)


@taking(Options)
def evaluate_by(X: Any, labels: Any, by: Any, *, verdicts: bool | None = None, **options: Any) -> Breakdown:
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
        Whether the table gets verdicts, which take far longer than the classic scores. By default it does,
        unless you name ``scores`` and there are more than 20 groups.
    truth, metric, scale, noise, noise_label, scores, rng, n_jobs, columns, ignore, lat, lon, exact, stability
        As in `evaluate`. Threads work on different groups.
    describe, batch, map, use_rep, column_weights, log, sample_weight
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
        raise OptionError(
            "by must name a column, or give each row's group. For all rows at once, use evaluate."
        )
    if is_model(by):
        raise OptionError("The clusterer comes before the groups: evaluate_by(X, clusterer, by=groups).")
    name = title_of(labels, settings)
    with working(settings) as warnings:
        found = break_down(Opening(X, {name: labels}, settings, by), name, verdicts, warnings)
    are_names = isinstance(by, str) or (
        isinstance(by, list)
        and [each if isinstance(each, str) else None for each in by] == found.table.index.names
    )
    first = f"X, {shown(labels, 'labels')}, by={repr(by) if are_names else 'by'}"
    command = call_of("evaluate_by", first + f", verdicts={verdicts}" * (verdicts is not None), settings)
    return Breakdown(**vars(replace(found, command=command)), findings=group_content.findings(found))
