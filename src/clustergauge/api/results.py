"""The results that users hold: the judge's records, with their findings in words and ways to show them."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, overload

from .._base.notes import Note
from ..judge.results import Assessment, Recommendation
from ..views import plain_data
from ..views.actions import actions, status_counts
from ..views.sentences import notes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Shown:
    def to_html(self, path: str | os.PathLike[str], *, rows: bool = True) -> None:
        """Write a report: one file that needs no network, and is whole without JavaScript.

        It can hold the ids and texts of up to some 10,000 rows, unless ``rows`` is False.
        """
        from ..views.html import write_report

        write_report(self, path, rows)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        from ..views.terminal import as_text

        return as_text(self)  # type: ignore[arg-type]

    def _repr_html_(self) -> str:
        from ..views.html import compact

        return compact(self)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Shown, Assessment):
    """One clustering, scored and explained. Made by `evaluate`; ``docs/reference.md`` lists every column.

    Attributes
    ----------
    name : str
    labels : array
        One for each input row. A skipped row is missing here, which is not noise (-1).
    n_rows, n_skipped, n_clusters, n_noise : int
        Rows used and skipped; clusters, of which noise is never one; and noise rows.
    space : dict
        The ``metric``, ``scale`` and ``columns`` of both clustering and scoring, and the
        ``pipeline`` that made those columns, if one did.
    scores : dict of str to Score
    clusters, points : DataFrame
        One row for each cluster, and one for each input row (for a sample if the data was read in blocks).
    profiles : DataFrame or None
        Each cluster's means and shares beside those of all rows, with the most telling columns first.
    variation_explained : float or None
        The share of the measured columns' variation that lies between the clusters.
    status_counts : dict
        How many clusters are "sound", "merge", "split", "scattered" and "unsure".
    actions : list
        What to do, most pressing first. Each has a ``code`` and a ``message``.
    batch : dict or None
        How strongly the clusters follow the batch, if one was given.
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

    findings: list[Note]
    status_counts: dict[str, int]
    actions: list[Note]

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
        return plain_data.of_assessment(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model, which `load` opens to label new rows and to find drift.

        The file holds the space, reference figures and up to 10,000 of your rows' measurements, as arrays
        and JSON. It is written whole or not at all.

        Raises
        ------
        InputError
            For a pipeline's transformers, a callable metric or precomputed distances, which it cannot hold.
        """
        from .._base.atomic import check_writable
        from ..monitoring.saving import reference_of
        from ..monitoring.storage import model_file

        check_writable(path)
        model_file.save(reference_of(self), path)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(Shown, Recommendation):
    """Candidate clusterings in order, with one recommendation. Made by `compare` and `search`.

    Attributes
    ----------
    best : Evaluation
        Always the top candidate; the verdict says whether to trust it.
    alternatives : list of Evaluation
        The other candidates of a comparison, or after a search the best at two other levels of detail,
        and then any close rival of the best.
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
    findings: list[Note] = field(default_factory=list)

    def plot(
        self, kind: Literal["ratings", "eps", "levels", "by_k"] | None = None, *, ax: "Axes | None" = None
    ) -> "Figure":
        """Draw the leading candidates side by side over their ratings, or one ``kind`` of plot.

        "levels" shows how the leaders' clusters split from the coarsest to the finest, and "by_k" the
        fit, stability and smallest cluster against their number. On an ``ax``, the ratings are drawn by
        default.
        """
        from ..views.plots import plot

        return plot(self, kind, ax)

    def to_dict(self) -> dict[str, Any]:
        """The recommendation and every candidate, as strict JSON would hold them."""
        return plain_data.of_recommendation(self)


@overload
def published(record: Assessment, command: str = "") -> Evaluation: ...
@overload
def published(record: Recommendation, command: str = "") -> Ranking: ...
def published(record: Assessment | Recommendation, command: str = "") -> Evaluation | Ranking:
    fields: dict[str, Any] = dict(vars(record), command=command)
    if isinstance(record, Assessment):
        findings = notes(record._findings, record._method)
        return Evaluation(
            **fields, findings=findings, status_counts=status_counts(record), actions=actions(record)
        )
    fields.update(findings=notes(record._findings))
    fields.update(best=published(record.best), alternatives=[published(each) for each in record.alternatives])
    return Ranking(**fields)
