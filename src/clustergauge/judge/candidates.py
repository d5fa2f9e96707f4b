"""One clustering to be judged, whether it came as labels, as a model, or from a search's method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from .._base.alerts import warn
from .._base.errors import InputError
from .._base.notes import Note
from .._base.types import Array
from .._base.warning_capture import CapturedWarning
from ..cluster.borrowed import Borrowed
from ..cluster.clusterer import Clusterer, Fit
from ..cluster.method import Method
from ..cluster.methods.dbscan import Dbscan
from ..cluster.methods.leiden import Leiden
from ..cluster.predictor import PLAIN_FORMS, Chain, Predictor
from ..data.labels.codes import Labels, check_length, encode
from ..data.labels.spellings import RELABEL, warn_of_other_noise
from ..geometry.space import Space
from ..hierarchy.clusterer import LeidenConsensus
from ..lineage.record import LineageRecord
from ..models.fitted import OwnLabels, is_fitted
from ..models.model import UserModel, seeded, title_of
from .stability import stability_of
from .study import Study


@dataclass(frozen=True)
class Candidate:
    """A clusterer or its labels, with the space that it clusters in and the notes on its fit."""

    name: str
    space: Space  # the study's space, or a pipeline's output for the same rows
    clusterer: Clusterer | None = None
    labels: Labels | None = None  # a label for every row, once the clusterer is fitted
    parameters: dict[str, Any] | None = None
    call: str = ""  # the Python code that builds the same clusterer
    short_name: str | None = None
    method: str = ""  # the name of a search's method, or the class of the user's model
    proposed_by: Method | None = None
    on_every_row: bool = True  # False if a search fits it to a sample only
    decisions: Sequence[Note] = ()
    warnings: Sequence[CapturedWarning] = ()
    failure: InputError | None = None  # ``fitted`` raises this
    predictors: Sequence[Chain] = ()  # guesses at the model's predict; saving keeps one that gives its labels
    # These two are set once its clusters have inherited the previous ids.
    lineage: LineageRecord | None = None
    given_names: Array | None = None  # by code, the label that each cluster had until then

    @classmethod
    def of(cls, name: str | None, clusterer: Clusterer, space: Space, seed: int, **fields: Any) -> Self:
        """Return the unfitted candidate for a clusterer. If ``name`` is None, it takes the clusterer's."""
        try:
            clusterer, failure = clusterer.prepared(space, seed), None
        except InputError as error:
            failure = error
        decisions = [] if failure else list(clusterer.decisions(space))
        if not failure and space.weights is not None and not clusterer.takes_weights:
            message = f"{clusterer.short_name} was fitted without the weights, which it cannot use here."
            decisions.append(Note("unweighted_fit", message))
        return cls(
            clusterer.name if name is None else name,
            space,
            clusterer,
            parameters=clusterer.parameters,
            call=clusterer.name,
            short_name=clusterer.short_name if name is None else None,
            decisions=decisions,
            failure=failure,
            **fields,
        )

    def fitted(self) -> Self:
        """Return this candidate with a label for every row, and fit its clusterer if it has none yet."""
        if self.failure is not None:
            raise self.failure
        if self.labels is not None or self.clusterer is None:
            return self
        fit = self.clusterer.fit(self.space)
        for warning in fit.warnings:
            warn(*warning)
        labels = encode(fit.labels)
        check_length("The clusterer's labels", len(labels.codes), self.space.n_rows)
        warn_of_other_noise(labels.names, f"the labels of {self.name}", RELABEL)
        return replace(self.after(fit, self.space), labels=labels)

    def after(self, fit: Fit, space: Space) -> Self:
        """Return this candidate with the warnings and the predictor from its ``fit`` to ``space``."""
        assert self.clusterer is not None
        chain = self.clusterer.predictors(fit, space)
        return replace(self, warnings=(*self.warnings, *fit.warnings), predictors=[chain] * bool(chain))

    def stability(self, seed: int) -> Array | None:
        """Return each cluster's stability under resampling, or None if there is no clusterer to refit."""
        if self.clusterer is None or self.labels is None:
            return None
        return stability_of(self.clusterer, self.space, self.labels.partition("exclude"), seed)


def for_model(study: Study, name: str, model: UserModel, space: Space, own: OwnLabels | None) -> Candidate:
    """Return the candidate for a user's model. ``own`` are its labels, if it was fitted to these rows."""
    method = type(model.whole).__name__
    graph = study.graph if space is study.space else None
    clusterer, fitted_in = clusterer_for(model.last).with_graph(space, graph)
    candidate = Candidate.of(name, clusterer, fitted_in, study.seed, method=method)
    if own is not None or model.whole is not model.last:
        whole = clusterer_for(model.whole if own is not None else seeded(model.whole, study.seed))
        candidate = replace(candidate, parameters=whole.parameters, call=whole.name)
    title = title_of(model.last)
    if own is not None:
        why = "fitted to these rows" if own.sure else "fitted, and its labels suit these rows"
        aside = " scale= changes only how they are scored." * (space.scale != "none")
        message = f"{title} was already {why}, so its own labels are judged.{aside}"
        how = Note("own_labels", f"{message} For a new fit, pass sklearn.base.clone(model).")
        # A model does not record whether it saw the rows before or after their scaling.
        found = Predictor.of(model.last, PLAIN_FORMS[0])
        chains = [(replace(found, form=form),) for form in PLAIN_FORMS] if found else []
        return replace(candidate, labels=encode(own.labels), decisions=[how], failure=None, predictors=chains)
    if is_fitted(model.last):
        message = (
            f"{title} was already fitted, but that fit cannot be traced to these rows and parameters, so a "
            "copy was fitted again. To judge the old fit, pass its labels_ or its predictions for these rows."
        )
        return replace(candidate, decisions=[Note("refitted", message), *candidate.decisions])
    return candidate


def clusterer_for(estimator: Any) -> Clusterer:
    """Return an estimator as a ``Clusterer``, using our own DBSCAN or Leiden where one can stand in."""
    ours = (kind.from_estimator(estimator) for kind in (Dbscan, Leiden, LeidenConsensus))
    return next(filter(None, ours), None) or Borrowed(estimator)
