"""`load`, the `Model` that it gives, and the `Assignment` of later rows."""

import os
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.notes import Note
from .._base.words import counted
from ..compute import blocks
from ..data.labels.codes import named
from ..data.labels.titles import key_of, titles_by_label
from ..lineage.inheritance import inherited_names
from ..lineage.sides import Side
from ..metrics.score import Score
from ..monitoring.assigning import assign
from ..monitoring.drift.statistics import FEWEST_ROWS
from ..monitoring.following import Clustering
from ..monitoring.reference import TEXT_COLUMNS, Reference
from ..monitoring.results import AssignmentRecord
from ..monitoring.storage import model_file
from ..sampling import Seed, seed_from
from ..views.page import Page
from ..views.pages.assignment import assignment_page
from ..views.plain_data import document
from ..views.sentences.descriptions import with_descriptions
from ..views.sentences.drift import drift_findings, rows_needed
from ..views.sentences.space import space_sentence
from ..views.text import harmless
from .protocol import Condition, Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assignment(Result[Literal["shares", "then", "now"]], AssignmentRecord):
    """Later rows in a model's clusters, and how they have drifted. Made by `Model.assign`.

    `plot` draws the saved rows, the new rows and the shares. Its kinds are "shares", "then" and "now".

    Attributes
    ----------
    name : str
        The name of the labeling that was saved.
    labels, confidence : array
        One for each input row; Dask arrays if the rows were. The label is -1 for a row that is novel or
        like the saved noise, and missing for a skipped row. The confidence is the label's share of the vote.
    points : DataFrame
        The label and confidence, with ``novel``, ``suggested_cluster`` and ``new_group``. A sample, for Dask.
    clusters : DataFrame
        Each saved cluster's share then and now, how far it moved and spread, and whether it ``drifted``.
    n_rows, n_skipped : int
    coverage : float
        The share of all input rows that got a cluster.
    novel, noise : dict
        The ``size``, ``share``, ``reference_share`` and ``drifted`` of each. ``noise`` is None if there
        was none in the saved clustering.
    new_groups : DataFrame
        Groups of rows in places that held almost no saved rows, described as clusters are.
    psi : float
        The population stability index of the shares.
    drifted : bool
        Whether any change is both significant and large enough to matter. ``findings`` says what.
    space, findings, decisions, command
        As in `Evaluation`.
    """

    findings: list[Note]

    @property
    def with_new_groups(self) -> Any:
        """The ``labels``, with each new group as a cluster of its own. `evaluate` then adopts it."""
        if len(self.points) < self.n_rows:
            raise InputError("New groups are marked only in a sample of a Dask array. Assign rows in memory.")
        saved, groups = self.clusters["label"].to_numpy(), self.points["new_group"].to_numpy(int, na_value=0)
        heirs = np.r_[: len(saved), np.full(len(self.new_groups), -1)]
        names = inherited_names(saved, np.zeros(len(heirs)), heirs, np.zeros(len(heirs) + 1), set())
        codes = pd.Index(saved).get_indexer(self.points["cluster"]) % len(names)
        codes = np.where(groups > 0, len(saved) + groups - 1, codes)
        return named(names, np.where(self.points["cluster"].isna(), -1, codes))

    def _with_adoption(self, command: str) -> "Assignment":
        found = replace(self, _adoption=command)
        return replace(found, findings=drift_findings(found))

    def _page(self, has_rows: bool = True) -> Page:
        return assignment_page(self, has_rows)

    def to_dict(self) -> dict[str, Any]:
        keys = "name n_rows n_skipped space drifted psi coverage clusters noise novel new_groups"
        return document(self, f"{keys} findings decisions")

    def _failure(self, condition: Condition) -> str | None:
        if condition.name in ("drifted", "psi") and self._n_tested < FEWEST_ROWS and not self.drifted:
            return condition.failure(Score(None, reason=f"Testing for drift takes {rows_needed(self)}."))
        if condition.name != "coverage" and self.n_skipped > self.n_rows:
            reason = f"Most rows were skipped: {self.n_skipped:,} of {self.n_rows + self.n_skipped:,}."
            return condition.failure(Score(None, reason=reason))
        if condition.name == "novel":
            return condition.failure(self.novel["share"])
        return super()._failure(condition)


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A saved clustering, which labels new rows. Made by `load`.

    Attributes
    ----------
    name, verdict, n_rows, space
        As in the `Evaluation` that was saved.
    clusters : DataFrame
        Each one's ``label``, ``size``, ``status`` and ``description`` at that time, and its ``title``
        if you gave names.
    """

    name: str
    verdict: str
    n_rows: int
    space: dict[str, Any]
    clusters: pd.DataFrame
    _reference: Reference = field(repr=False)

    def assign(self, X: Any, *, describe: Any = None, rng: Seed = 0, n_jobs: int | None = None) -> Assignment:
        """Label new rows, and say whether they have drifted from those that were saved.

        A row's label depends on that row and the model alone. A row that was saved gets its saved label.

        Parameters
        ----------
        X : array, sparse matrix, table, AnnData or Dask array
            In the units of the saved rows. A table's columns are found by name, among any others.
        describe : texts, table, column names, AnnData or (matrix, names), optional
            As in `evaluate`, for any new group.
        rng : int or numpy.random.Generator
            The seed of the sample in which moves and new groups are sought.
        n_jobs : int, optional
            As in `evaluate`.
        """
        with blocks.threads(n_jobs):
            found = assign(self._reference, X, describe, seed_from(rng))
        found = replace(found, new_groups=with_descriptions(found.new_groups, found._prose))
        return Assignment(**vars(found), findings=drift_findings(found))

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which `evaluate` or `search` measures other rows as this model's were."""
        space, saved = self.space, self._reference.columns
        found: dict[str, Any] = {
            key: space[key] for key in ("metric", "scale", "log", "use_rep") if key in space
        }
        keys: list[Any] = list(saved.keys) if saved.are_named else list(map(int, saved.names or ()))
        if space["unit"] is not None:
            return dict(zip(("lat", "lon"), keys, strict=True))
        if "column_weights" in space and len(set(space["column_weights"]) - {0}) > 1:
            found["column_weights"] = dict(zip(saved.keys, space["column_weights"], strict=True))
        if saved.are_named:  # A column of vectors is measured as emb.0, emb.1 and so on.
            stems, every = (key.rpartition(".")[0] for key in keys), set(keys)
            keys = [
                *dict.fromkeys(
                    stem if f"{stem}.0" in every else key for stem, key in zip(stems, keys, strict=True)
                )
            ]
        has_choice = saved.representation is None and (saved.are_named or saved.count < saved.among)
        return found | {"columns": keys} if has_choice and keys else found

    def _as_clustering(self) -> Clustering:
        saved = self._reference
        titles = dict(zip(map(key_of, saved.names.tolist()), saved.about.get("title", ()), strict=False))
        retired = frozenset(saved.about.get("retired", ()))
        side = Side(saved.names, saved.sizes, titles=titles_by_label(titles), retired=retired)
        return Clustering(side, saved, lambda: saved)

    def __repr__(self) -> str:
        size = f"{counted(len(self.clusters), 'cluster')} in {counted(self.n_rows, 'row')}"
        return harmless(
            f"Model of {self.name}: {size}, with the verdict {self.verdict}. {space_sentence(self.space)}"
        )


def load(path: str | os.PathLike[str]) -> Model:
    """Open a file that `Evaluation.save` or ``--save`` wrote. It holds no code, and none is run.

    Raises
    ------
    InputError
        If the file is damaged, is too large, or comes from a newer clustergauge.

    Examples
    --------
    >>> import clustergauge as cg, tempfile
    >>> X, lanes = cg.datasets.make_lanes(2000, rng=0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cg.evaluate(X, lanes, scale="standard").save(f"{folder}/lanes.cgm")
    ...     model = cg.load(f"{folder}/lanes.cgm")
    >>> model.assign([[-4, 0], [4, -18], [90, 90]]).labels
    array([ 0,  2, -1])
    >>> model.assign(cg.datasets.make_lanes(2000, rng=1)[0]).drifted
    False
    """
    reference = model_file.load(path)
    about, sizes = reference.about, reference.sizes
    texts = {key: about[key] for key in (*TEXT_COLUMNS, "title") if key in about}
    clusters = pd.DataFrame({"label": reference.names, "size": sizes[:-1], **texts})
    described = {key: about[key] for key in ("name", "verdict", "space")}
    return Model(**described, n_rows=int(sizes.sum()), clusters=clusters, _reference=reference)
