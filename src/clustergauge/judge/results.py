"""Finished results. Their drawing methods forward to ``views``, the package's only upward call."""

import os
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from .._base.notes import Note
from ..metrics.score import Score
from ..structure.verdict import Verdict
from .explain.pictures import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMAT = 1


class _Shown:
    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write a report: one file that needs no network and no JavaScript."""
        from ..views.html import write_report

        write_report(self, path)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        from ..views.terminal import as_text

        return as_text(self)  # type: ignore[arg-type]

    def _repr_html_(self) -> str:
        from ..views.html import compact

        return compact(self)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(_Shown):
    """One clustering, scored and explained. Made by `evaluate`; ``docs/reference.md`` lists every column.

    Attributes
    ----------
    name : str
    labels : array
        One for each input row. A skipped row is missing here, which is not noise (-1).
    n_rows, n_skipped, n_clusters, n_noise : int
        Rows used and skipped; clusters, of which noise is never one; and noise rows.
    space : dict
        The ``metric``, ``scale`` and ``columns`` of both clustering and scoring.
    scores : dict of str to Score
    clusters, points : DataFrame
        One row for each cluster, and one for each input row (for a sample if the data was read in blocks).
    noise : dict or None
        The noise's size and what sets it apart.
    contingency : DataFrame or None
        True labels against clusters.
    verdict : {"clear", "weak", "none"}
        Whether gaps in the data part these clusters. ``evidence`` says why.
    findings, decisions : list
        What could mislead, and what was decided for you. Each has a ``code`` and a ``message``.
    parameters : dict or None
        Of the clusterer, if one was given.
    command : str
        What repeats the run.
    """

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
    contingency: pd.DataFrame | None
    verdict: Verdict
    evidence: str
    findings: list[Note]
    decisions: list[Note]
    parameters: dict[str, Any] | None
    command: str = ""
    _picture: Picture

    def plot(
        self,
        kind: Literal["map", "close_up", "silhouette", "profiles", "k_distance"] | None = None,
        *,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw the map beside the silhouettes, or one ``kind`` of plot. On an ``ax``, the map by default."""
        from ..views.plots import plot

        return plot(self, kind, ax)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the values for each row, as strict JSON would hold it."""
        table = self.contingency
        keys = (
            "name n_rows n_skipped n_clusters n_noise space parameters verdict evidence scores clusters noise"
        )
        return _plain(
            {
                "format": FORMAT,
                **{key: getattr(self, key) for key in keys.split()},
                "contingency": None
                if table is None
                else {
                    "truth": table.index.tolist(),
                    "clusters": table.columns.tolist(),
                    "counts": table.to_numpy(),
                },
                "findings": self.findings,
                "decisions": self.decisions,
            }
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(_Shown):
    """Candidate clusterings in order, with one recommendation. Made by `compare` and `search`.

    Attributes
    ----------
    best : Evaluation
        Always the top candidate; the verdict says whether to trust it.
    alternatives : list of Evaluation
        The other candidates of a comparison, or a search's best few that truly differ.
    table : DataFrame
        Every candidate with its scores, or with the reason that it was not ranked.
    reason : str
    verdict : {"clear", "weak", "none"}
    ties : list of str
        The candidates that the evidence cannot tell from the best.
    holds_over : dict or None
        After a search, a ``parameter`` and the ``low`` and ``high`` values that give nearly the same labels.
    findings, decisions, command
        As in `Evaluation`.
    """

    best: Evaluation
    alternatives: list[Evaluation]
    table: pd.DataFrame
    reason: str
    verdict: Verdict
    ties: list[str]
    holds_over: dict[str, Any] | None = None
    findings: list[Note] = field(default_factory=list)
    decisions: list[Note] = field(default_factory=list)
    command: str = ""

    def plot(self, kind: Literal["ratings", "eps"] | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """Draw the leading candidates side by side over their ratings. With ``ax``, the ratings alone."""
        from ..views.plots import plot

        return plot(self, kind, ax)

    def to_dict(self) -> dict[str, Any]:
        """The recommendation and every candidate, as strict JSON would hold them."""
        return _plain(
            {
                "format": FORMAT,
                **{key: getattr(self, key) for key in ("verdict", "reason", "ties", "holds_over")},
                "best": self.best.to_dict(),
                "alternatives": [alternative.name for alternative in self.alternatives],
                "candidates": self.table,
                "findings": self.findings,
                "decisions": self.decisions,
            }
        )


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Note | Score):
        return _plain(asdict(value))
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if value is pd.NA or value is pd.NaT else str(value)
