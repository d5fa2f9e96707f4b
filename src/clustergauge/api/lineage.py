"""`match`, the `Lineage` that it gives, and the forms that an earlier clustering can take."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from .._base import alerts
from .._base.errors import InputError
from .._base.notes import Note
from ..compute import blocks
from ..data.dataset import Dataset
from ..data.labels.codes import encode
from ..data.labels.noise import with_noise_named
from ..data.labels.titles import key_of
from ..data.metadata.row_ids import Keyed, as_series, ids_meant
from ..data.metadata.row_names import aligned, index_of
from ..judge.options import Options
from ..judge.study import Study
from ..lineage.record import LineageRecord
from ..lineage.sides import Side, ids_of
from ..monitoring.following import Clustering, follow
from ..sampling import Seed
from ..views.page import Page
from ..views.pages.lineage import lineage_page
from ..views.plain_data import document
from ..views.sentences.lineage import lineage_findings
from .protocol import Condition, Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Lineage(Result[Literal["flow"]], LineageRecord):
    """What became of each earlier cluster, and where each later one came from. Made by `match`.

    `plot` draws the flow of rows from the earlier clusters to the later ones.

    Attributes
    ----------
    table : DataFrame
        A line for each pair of clusters that are linked, and for each cluster that has no link: ``before``,
        ``after``, their ``relation`` ("same", "split", "merged", "mixed", "new" or "gone"), the ``rows``
        that they have in common, ``before_share``, ``after_share``, and the ``label`` that the later gets.
    labels : array or None
        The later rows' labels, under the earlier ids. None if the later clustering is a saved model.
    points : DataFrame
        Each later row's ``cluster``, its ``cluster_before`` if it is in both, and whether it ``moved``.
    counts : dict
        How many earlier clusters have each relation, and how many later ones are new.
    n_shared, n_moved : int
        The rows that are known to be in both, and those of them that now have another id.
    findings, decisions, command
        As in `Evaluation`.
    """

    findings: list[Note]

    @property
    def moved(self) -> pd.DataFrame:
        """The rows that now have another id, with their ``cluster_before`` and ``cluster``."""
        return self.points.loc[self.points["moved"].to_numpy(), ["cluster_before", "cluster"]]

    def _page(self, has_rows: bool = True) -> Page:
        return lineage_page(self, self.findings, has_rows)

    def to_dict(self) -> dict[str, Any]:
        return document(self, "counts n_shared n_moved table findings decisions")

    def _failure(self, condition: Condition) -> str | None:
        return condition.failure(self.counts[condition.name])

    def _as_clustering(self) -> Clustering:
        return Clustering(self._next)


def public_lineage(record: LineageRecord, warnings: list[Note]) -> Lineage:
    return Lineage(**vars(record), findings=[*warnings, *lineage_findings(record)])


def match(
    before: Any,
    after: Any,
    *,
    X: Any = None,
    names: Any = None,
    noise_label: Any = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> Lineage:
    """Say which later cluster is which earlier one, and which split, merged, are new or are gone.

    Parameters
    ----------
    before, after : vector, Series, mapping, Evaluation or Model
        Vectors are matched by position, and Series and mappings by id, so those may share only some rows.
        If the rows are different, ``before`` must be a `Model` or an `Evaluation`, and ``after`` must be one
        too or come with ``X``. -1 is noise, which is never matched as a cluster. ``before`` may also be last
        month's `Lineage`, which remembers the ids that were used before it.
    X : array, sparse matrix, table or AnnData, optional
        The rows that the labels ``after`` belong to.
    names : dict or Series, optional
        Your own titles for the earlier ids.
    noise_label, rng, n_jobs
        As in `evaluate`.

    Examples
    --------
    >>> import clustergauge as cg
    >>> lineage = cg.match([5, 5, 5, 5, 5, 8, 8], ["a", "a", "a", "b", "b", "c", "c"])
    >>> lineage.table[["before", "after", "relation", "label"]]
       before after relation  label
    0       5     a    split      5
    1       5     b    split      9
    2       8     c     same      8
    >>> lineage.labels
    array([5, 5, 5, 9, 9, 8, 8])
    """
    options = Options(names=names, noise_label=noise_label, rng=rng)
    with blocks.threads(n_jobs), alerts.collecting() as warnings:
        notes = list[Note]()
        after = _in_order_of(X, after, notes)
        first = _with_options(_clustering_of(before, "the earlier labels", options, notes), options)
        second = _clustering_of(after, "the later labels", options, notes)
        if X is not None and second.side.codes is not None:
            second = replace(second, X=X)
        first, second = _with_comparable_ids(first, second, before, after)
        found = follow(first, second, options.seed)
    decisions, command = [*notes, *found.decisions], "clustergauge.match(before, after)"
    return public_lineage(replace(found, decisions=decisions, command=command), warnings)


def _clustering_of(given: Any, what: str, options: Options, notes: list[Note]) -> Clustering:
    if hasattr(type(given), "_as_clustering"):
        return given._as_clustering()
    if isinstance(given, str | os.PathLike):
        raise InputError(
            f"Give {what} themselves, and not a name. Open a saved model with clustergauge.load."
        )
    given = given if (series := as_series(given)) is None else series
    # pandas would search a Series' index, which is slow for text, at each test for an attribute.
    labels = encode(given if series is None else series.reset_index(drop=True), what, allow_missing=True)
    if not len(labels.names):
        raise InputError(f"Every one of {what} is missing. Check that they were saved, or give others.")
    settled, found = with_noise_named({what: labels.without_floats()}, options.noise_labels)
    notes += found
    return Clustering(Side.of(settled[what], ids_of(given)))


def _with_options(clustering: Clustering, options: Options) -> Clustering:
    """Return the earlier clustering with the user's titles, and with the labels that no cluster may get."""
    titles = {**clustering.side.titles, **({} if options.names is None else options.titles)}
    reserved = frozenset(map(key_of, options.noise_labels))
    return replace(clustering, side=replace(clustering.side, titles=titles, reserved=reserved))


def _in_order_of(X: Any, labels: Any, notes: list[Note]) -> Any:
    """Return labels that have ids in the order of the rows, if those have ids too."""
    series, index = as_series(labels), index_of(X)
    if series is None or index is None:
        return labels
    if isinstance(X, pd.DataFrame) and series.index.name is not None and series.index.name in X:
        index = pd.Index(X[series.index.name])
    return aligned(series, index, "the later labels", notes)


def _with_comparable_ids(first: Clustering, second: Clustering, *given: Any) -> list[Clustering]:
    """Beside a Series that has ids, let the other side's index serve as ids too, even if it only counts."""
    both = [first, second]
    if not any(each.sample is None and each.side.ids is not None for each in both):
        return both
    for at, holder in enumerate(given):
        holder = holder._labelled.points if hasattr(type(holder), "_labelled") else holder
        side, is_pandas = both[at].side, isinstance(holder, pd.Series | pd.DataFrame)
        if side.ids is None and side.codes is not None and is_pandas and len(holder) == len(side.codes):
            both[at] = replace(both[at], side=replace(side, ids=holder.index))
    return both


def with_previous(study: Study, X: Any) -> Study:
    """Return the study, able to match its labelings to the option ``previous`` if that was given."""
    options, dataset, notes = study.options, study.dataset, list[Note]()
    if dataset.previous is None:
        return study
    given, ids = dataset.previous if isinstance(dataset.previous, Keyed) else (dataset.previous, None)
    first = _with_options(_clustering_of(given, "the previous labels", options, notes), options)
    if isinstance(given, pd.Series) and first.side.ids is None and _is_cut_from(dataset.index, given.index):
        first = replace(first, side=replace(first.side, ids=given.index))
    if ids is None and first.sample is None and first.side.ids is not None:
        ids = _ids_for(given, first.side.ids, dataset, X, notes)
    later_ids = dataset.row_ids if ids is None else ids
    shown = dataset.index if later_ids is None else later_ids

    def previous(side: Side) -> LineageRecord:
        found = follow(first, Clustering(replace(side, ids=later_ids), X=X), options.seed)
        return replace(found, decisions=[*notes, *found.decisions], points=found.points.set_axis(shown))

    return replace(study, previous=previous)


def _ids_for(given: Any, own: pd.Index, dataset: Dataset, X: Any, notes: list[Note]) -> pd.Index | None:
    """Return the data's ids that previous labels with the ids ``own`` refer to, or None for positions."""
    index = dataset.index
    if (
        dataset.frame is None
        and dataset.ids is None
        and index_of(X) is None
        and not isinstance(given, Mapping)
    ):
        # An array has no ids, so its labels' index serves, and else positions do, as for other labels.
        if dataset.label_ids is None and len(own) == len(index):
            return None
        if dataset.label_ids is not None:
            return dataset.label_ids
    keyed = given if as_series(given) is not None else pd.Series(index=own, dtype=float)
    ids, found = ids_meant(keyed, index, dataset.frame, dataset.ids, "the previous labels")
    notes += found
    return ids


def _is_cut_from(rows: pd.Index, whole: pd.Index) -> bool:
    """Return whether the data, though cut or reordered, still has the row numbers of a whole table."""
    return (
        not rows.equals(pd.RangeIndex(len(rows))) and rows.dtype.kind in "iu" and bool(rows.isin(whole).all())
    )
