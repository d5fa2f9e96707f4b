"""`Evaluation` and `Ranking`, which add sentences, reports and plots to the judge's records."""

import os
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from .._base.atomic import check_writable
from .._base.errors import InputError
from .._base.notes import Note
from .._base.row_values import with_row_values
from ..data.containers.arrays import is_dask
from ..data.labels.titles import key_of
from ..judge.results import EvaluationRecord, RankingRecord
from ..lineage.sides import Side
from ..metrics.score import Score
from ..monitoring.following import Clustering
from ..views.page import Page
from ..views.pages.evaluation import evaluation_page
from ..views.pages.ranking import has_count_table, ranking_page
from ..views.plain_data import contingency_data, document, hint_data, profile_data, rows_data
from ..views.privacy import without_rows
from ..views.selection import family_of_each
from ..views.sentences.actions import actions, status_counts
from ..views.sentences.descriptions import described
from ..views.sentences.findings import worded
from ..views.sentences.recommendation import reason_for
from ..views.sentences.verdict import verdict_evidence
from .lineage import Lineage, public_lineage
from .protocol import Condition, Result

if TYPE_CHECKING:
    from ..monitoring.reference import Reference

EvaluationPlot = Literal["map", "close_up", "silhouette", "profiles", "k_distance", "tree"]

_RankingPlot = Literal[
    "ratings", "eps", "levels", "by_k", "rating", "elbow", "gap", "prediction_strength", "silhouette",
    "calinski_harabasz", "davies_bouldin",
]  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Result[EvaluationPlot], EvaluationRecord):
    """One clustering, scored and explained. Made by `evaluate` and `refine`.

    ``docs/reference.md`` lists every column. `plot` draws the map and the silhouettes. Its kinds are "map",
    "close_up", "silhouette", "profiles", "k_distance" and "tree".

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
    quality : Score
        From 0 to 1, with an 80% interval: the adjusted Rand index to expect against classes that people
        would draw. It compares across data sets. Data can have more than one right grouping.
    scores : dict of str to Score
    clusters, points : DataFrame
        One row for each cluster, and one for each input row (for a sample if the data was read in blocks).
    tree : DataFrame
        The nested families of clusters: each ``node`` with its ``parent``, ``size`` and ``title``, and for
        a cluster its ``label``. `coarsen` cuts it.
    changes : DataFrame or None
        After `refine`, each ``action`` on a given ``label``, with the ``rows`` that went ``into`` others.
    hints : DataFrame or None
        Each hinted row's ``hint`` and ``cluster``, whether it ``agrees``, and if not, the ``problem``.
    lineage : Lineage or None
        With ``previous``, what became of each earlier cluster.
    profiles : DataFrame or None
        Each cluster's means and shares, and those of all rows, with the most distinctive columns first.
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
        Whether nearly all rows are in sound clusters, only some are, or these are not real groups.
        ``evidence`` says why.
    findings, decisions : list
        What could mislead, and what was decided for you. Each has a ``code`` and a ``message``.
    parameters : dict or None
        Of the clusterer, if one was given.
    command : str
        The call or command that repeats the run.
    """

    lineage: Lineage | None = None
    evidence: str
    findings: list[Note]
    status_counts: dict[str, int]
    actions: list[Note]

    def _page(self, has_rows: bool = True) -> Page:
        return evaluation_page(self, has_rows)

    def to_dict(self) -> dict[str, Any]:
        return document(
            self,
            "name n_rows n_skipped n_clusters n_noise space parameters quality verdict evidence scores "
            "clusters noise batch variation_explained contingency profiles status_counts actions changes "
            "hints lineage findings decisions",
            hints=None if self.hints is None else hint_data(self.hints),
            lineage=self.lineage and self.lineage.to_dict(),
            contingency=None if self.contingency is None else contingency_data(self.contingency),
            profiles=None if self.profiles is None else profile_data(self.profiles),
        )

    def _failure(self, condition: Condition) -> str | None:
        figures: dict[str, Any] = {**self.scores, **self.status_counts, "coverage": self._coverage}
        # No further work could narrow the quality's interval, so its value is tested.
        figures |= {"quality": self.quality.value, "misfiled": self._n_misfiled}
        name = condition.name
        return condition.failure(figures[name]) if name in figures else super()._failure(condition)

    @property
    def _n_misfiled(self) -> int | Score:
        if len(self.points) < self.n_rows:
            return Score(None, reason="Data that is read in blocks has only a sample of its rows checked.")
        return int(self.clusters["n_misfiled"].sum())

    def coarsen(self, n: int) -> Any:
        """Return each row's label among ``n`` families of clusters, which is the family's node in `tree`.

        As in ``labels``, noise is -1 and a skipped row is missing. Fewer families are unions of more.

        Examples
        --------
        >>> import clustergauge as cg
        >>> X, lanes = cg.datasets.make_lanes(600, rng=0)
        >>> result = cg.evaluate(X, lanes, scale="standard")
        >>> families = result.coarsen(2)
        >>> result.tree.loc[sorted(set(families) - {-1}), "n_clusters"].tolist()
        [2, 1]
        """
        if isinstance(n, bool) or not isinstance(n, Integral) or not 1 <= n <= self.n_clusters:
            raise InputError(
                f"n must be a whole number from 1 to the {self.n_clusters:,} clusters, not {n!r}."
            )
        nodes = np.append(family_of_each(self, int(n)), [-1, -1])
        if is_dask(self._codes):
            return self._codes.map_blocks(nodes.take, meta=nodes[:0])
        return (
            pd.arrays.IntegerArray(nodes[self._codes], self._codes == -2)
            if self.n_skipped
            else nodes[self._codes]
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model, which `load` opens to label new rows and to find drift.

        The file holds the space, reference figures and up to 10,000 of your rows' measurements, as arrays
        and JSON. It is written atomically.

        Raises
        ------
        InputError
            For a pipeline's transformers, a callable metric or precomputed distances, which it cannot hold.
        """
        from ..monitoring.storage import model_file

        check_writable(path)
        model_file.save(self._to_reference(), path)

    def _as_clustering(self) -> Clustering:
        clusters = self.clusters
        titled = clusters[clusters["named"]] if "named" in clusters else clusters[:0]
        side = Side(
            clusters["label"].to_numpy(),
            np.append(clusters["size"], self.n_noise),
            np.asarray(self._codes),
            self._row_ids,
            dict(zip(map(key_of, titled["label"].tolist()), titled["title"], strict=True)),
            self._retired,
        )
        return Clustering(side, self._reference_sample, self._to_reference)

    @property
    def _retired(self) -> frozenset[str]:
        return (self.lineage and self.lineage._next.retired) or frozenset()

    def _to_reference(self) -> "Reference":
        """Return this result's model, whose descriptions omit whatever could reveal a single row."""
        from ..monitoring.reference import TEXT_COLUMNS
        from ..monitoring.saving import reference_of

        if isinstance(self._reference_sample, str):
            raise InputError(self._reference_sample)
        texts = without_rows(self).clusters[list(TEXT_COLUMNS)].to_dict("list")
        if "named" in self.clusters:
            texts["title"] = self.clusters["title"].where(self.clusters["named"], "").tolist()
        about = {"name": self.name, "verdict": self.verdict, "space": self.space, **texts}
        about |= {"retired": sorted(self._retired)} if self._retired else {}
        return reference_of(self._reference_sample, about)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(Result[_RankingPlot], RankingRecord):
    """Candidate clusterings in order, with one recommendation. Made by `compare`, `search` and `choose_k`.

    `plot` draws the leading candidates above their ratings. Its kinds are "ratings", "eps", "levels" (how
    clusters split from coarse to fine) and "by_k" (fit, stability and smallest cluster for each count).
    After `choose_k`, the overview and "by_k" are a panel for each rule, whose name draws that panel alone.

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
    quality, verdict, lineage
        Those of the best.
    by_k : DataFrame or None
        A row for each ``n_clusters``. After `choose_k` it has each rule's curve, and otherwise the figures
        that "by_k" draws.
    votes : dict or None
        After `choose_k`, each rule's count, or None where it has none. Ours is first, as "rating".
    ties : list of str
        The candidates that rate as well as the best.
    rows_to_label : DataFrame
        The 50 rows whose labels would best settle the choice, most useful first. It is indexed by their ids,
        and has each one's ``position``, ``cluster`` and ``text``. Give their labels back as ``hints``.
    holds_over : dict or None
        After a search, a ``parameter`` and the ``low`` and ``high`` values that give nearly the same labels.
    findings, decisions, command
        As in `Evaluation`.
    """

    best: Evaluation
    alternatives: list[Evaluation]
    reason: str
    findings: list[Note]

    @property
    def quality(self) -> Score:
        return self.best.quality

    @property
    def lineage(self) -> Lineage | None:
        return self.best.lineage

    @property
    def by_k(self) -> pd.DataFrame | None:
        if self._curves is not None:
            return self._curves.table.loc[self._curves.counts].reset_index()
        return self._by_count and self._by_count.table

    def _as_clustering(self) -> Clustering:
        return self.best._as_clustering()

    def _page(self, has_rows: bool = True) -> Page:
        return ranking_page(self, has_rows)

    def to_dict(self) -> dict[str, Any]:
        """Return the recommendation and every candidate, as strict JSON would hold them."""
        return document(
            self,
            "quality verdict reason ties holds_over best alternatives candidates by_k votes "
            "rows_to_label findings decisions",
            rows_to_label=rows_data(self.rows_to_label),
            best=self.best.to_dict(),
            alternatives=[alternative.name for alternative in self.alternatives],
            candidates=self.table,
            by_k=self.by_k if self._curves or has_count_table(self) else None,
        )

    def _failure(self, condition: Condition) -> str | None:
        return self.best._failure(condition)

    @property
    def _labelled(self) -> Evaluation:
        return self.best

    def _with_labelled(self, **changes: Any) -> "Ranking":
        return replace(self, best=replace(self.best, **changes))


def evaluation_of(record: EvaluationRecord, command: str = "") -> Evaluation:
    """Return the public result of a record, with its descriptions, findings and actions in words."""
    lineage = record.lineage and public_lineage(replace(record.lineage, command=command), [])
    record = described(replace(record, command=command, lineage=lineage))
    return Evaluation(
        **vars(record),
        evidence=verdict_evidence(record),
        findings=worded(record._findings, record._method),
        status_counts=status_counts(record),
        actions=actions(record),
    )


def ranking_of(record: RankingRecord, command: str) -> Ranking:
    """Return the public result of a record, with the reason for its recommendation in words."""
    best, *alternatives = finalists = list(map(evaluation_of, [record.best, *record.alternatives]))
    table = record.table
    if not record._searched:  # A comparison keeps candidates with under two clusters, and says why they lose.
        reasons = {each.name: each.evidence for each in finalists if each.n_clusters < 2}
        table = table.assign(reason=list(map(reasons.get, table["name"], table["reason"])))
    record = replace(record, best=best, alternatives=alternatives, table=table, command=command)
    return Ranking(
        **vars(record), reason=with_row_values(reason_for(record)), findings=worded(record._findings)
    )
