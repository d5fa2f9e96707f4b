"""`load`, the `Model` that it gives, and the `Assignment` of later rows."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from .._base.notes import Note
from .._base.words import counted
from ..compute import blocks
from ..compute.seeds import Seed, seed_from
from ..monitoring.assigning import assign
from ..monitoring.reference import WORDS, Reference
from ..monitoring.results import Placement
from ..monitoring.storage import model_file
from ..views import drift_content, plain_data
from ..views.content import space_sentence
from ..views.text import harmless
from .results import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assignment(Shown, Placement):
    """Later rows in a model's clusters, and how they differ from the first. Made by `Model.assign`.

    Attributes
    ----------
    name : str
        Of the labeling that was saved.
    labels, confidence : array
        One for each input row; Dask arrays if the rows were. The label is -1 for a row that is like none seen
        or like the saved noise, and missing for a skipped row. The confidence is its share of the vote.
    points : DataFrame
        Those two, with ``novel``, ``suggested_cluster`` and ``new_group``. For Dask, of a sample.
    clusters : DataFrame
        Each saved cluster's share then and now, how far it moved and spread, and whether it ``drifted``.
    n_rows, n_skipped : int
    coverage : float
        The share of all input rows that got a cluster.
    novel, noise : dict
        The ``size``, ``share``, ``reference_share`` and ``drifted`` of each. ``noise`` is None if there
        was none at first.
    new_groups : DataFrame
        Groups among the rows with no cluster, described as clusters are.
    psi : float
        The population stability index of the shares.
    drifted : bool
        Whether anything changed both beyond chance and by enough to matter. ``findings`` says what.
    space, findings, decisions, command
        As in `Evaluation`.
    """

    findings: list[Note]

    def plot(
        self, kind: Literal["shares", "then", "now"] | None = None, *, ax: "Axes | None" = None
    ) -> "Figure":
        """Draw the maps of then and now beside the shares, or one ``kind``. On an ``ax``, the shares."""
        from ..views.plots import plot

        return plot(self, kind, ax)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the values for each row, as strict JSON would hold it."""
        return plain_data.of_placement(self)


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A saved clustering, which labels new rows. Made by `load`.

    Attributes
    ----------
    name, verdict, n_rows, space
        As in the `Evaluation` that was saved.
    clusters : DataFrame
        Each one's ``label``, ``size``, ``status`` and ``description`` at that time.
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
            In the units of the first rows. A table's columns are found by name, among any others.
        describe : texts, table, column names, AnnData or (matrix, names), optional
            As in `evaluate`, for any new group.
        rng : int or numpy.random.Generator
            The seed of the sample in which moves and new groups are sought.
        n_jobs : int, optional
            As in `evaluate`.
        """
        with blocks.threads(n_jobs):
            found = assign(self._reference, X, describe, seed_from(rng))
        return Assignment(**vars(found), findings=drift_content.findings(found))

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
    about = reference.about
    clusters = {"label": reference.names, "size": reference.sizes[:-1], **{key: about[key] for key in WORDS}}
    return Model(
        name=about["name"],
        verdict=about["verdict"],
        n_rows=int(reference.sizes.sum()),
        space=about["space"],
        clusters=pd.DataFrame(clusters),
        _reference=reference,
    )
