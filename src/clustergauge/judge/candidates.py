"""One clustering to be judged, whether it came as labels, as a model, or from a search's method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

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
from ..models.fitted import OwnLabels, is_fitted
from ..models.model import UserModel, seeded, title_of
from .stability import stability_of
from .study import Study


@dataclass(frozen=True)
class Candidate:
    name: str
    space: Space  # where it clusters: the study's, or another of the same rows
    clusterer: Clusterer | None = None
    labels: Labels | None = None  # of every row, once they are known
    parameters: dict[str, Any] | None = None
    call: str = ""  # what repeats it
    short_name: str | None = None
    method: str = ""  # the name of a search's method, or the class of the user's model
    proposed_by: Method | None = None
    on_every_row: bool = True  # or else it is fitted to a search's sample
    decisions: Sequence[Note] = ()
    warnings: Sequence[CapturedWarning] = ()
    failure: InputError | None = None  # raised when its labels are asked for
    predictors: Sequence[Chain] = ()  # each may be how its model labels rows; saving keeps one that is

    @classmethod
    def of(
        cls, name: str | None, clusterer: Clusterer, space: Space, seed: int, **others: Any
    ) -> "Candidate":
        """Without a name it goes by its call."""
        failure = None
        try:
            clusterer = clusterer.prepared(space, seed)
        except InputError as error:
            failure = error
        return cls(
            clusterer.name if name is None else name,
            space,
            clusterer,
            parameters=clusterer.parameters,
            call=clusterer.name,
            short_name=clusterer.short_name if name is None else None,
            decisions=() if failure else [*clusterer.decisions(space), *_unweighted(clusterer, space)],
            failure=failure,
            **others,
        )

    def fitted(self) -> "Candidate":
        """With a label for every row."""
        if self.failure is not None:
            raise self.failure
        if self.labels is not None or self.clusterer is None:
            return self
        fit = self.clusterer.fit(self.space)
        for heard in fit.warnings:
            warn(*heard)
        labels = encode(fit.labels)
        check_length("The clusterer's labels", len(labels.codes), self.space.n_rows)
        warn_of_other_noise(labels.names, f"the labels of {self.name}", RELABEL)
        return replace(self.after(fit, self.space), labels=labels)

    def after(self, fit: Fit, space: Space) -> "Candidate":
        """With what its fit to that space warned of, and learnt."""
        assert self.clusterer is not None
        chain = self.clusterer.predictors(fit, space)
        return replace(self, warnings=(*self.warnings, *fit.warnings), predictors=[chain] * bool(chain))

    def stability(self, seed: int) -> Array | None:
        if self.clusterer is None or self.labels is None:
            return None
        return stability_of(self.clusterer, self.space, self.labels.partition("exclude"), seed)


def _unweighted(clusterer: Clusterer, space: Space) -> list[Note]:
    if space.weights is None or clusterer.takes_weights:
        return []
    message = f"{clusterer.short_name} was fitted without the weights, which it cannot use here."
    return [Note("unweighted_fit", message)]


def for_model(study: Study, name: str, model: UserModel, space: Space, own: OwnLabels | None) -> Candidate:
    """``own`` are the labels that it has, if it was fitted to these rows."""
    candidate = Candidate.of(
        name, clusterer_for(model.last), space, study.seed, method=type(model.whole).__name__
    )
    if own is not None or model.whole is not model.last:
        whole = clusterer_for(model.whole if own is not None else seeded(model.whole, study.seed))
        candidate = replace(candidate, parameters=whole.parameters, call=whole.name)
    title = title_of(model.last)
    if own is not None:
        decision = _own_labels(title, own.sure, space.scale != "none")
        # A model does not record whether it saw the rows before or after their scaling.
        found = Predictor.of(model.last, PLAIN_FORMS[0])
        chains = [(replace(found, form=form),) for form in PLAIN_FORMS] if found else []
        return replace(
            candidate, labels=encode(own.labels), decisions=[decision], failure=None, predictors=chains
        )
    if is_fitted(model.last):
        message = (
            f"{title} had been fitted, but that fit cannot be traced to these rows and parameters, so a copy "
            "was fitted again. To judge the fit that it has, pass its labels_, or its predictions for these "
            "rows."
        )
        return replace(candidate, decisions=[Note("refitted", message), *candidate.decisions])
    return candidate


def clusterer_for(estimator: Any) -> Clusterer:
    return Dbscan.standing_for(estimator) or Leiden.standing_for(estimator) or Borrowed(estimator)


def _own_labels(title: str, sure: bool, scaled: bool) -> Note:
    why = "fitted to these rows" if sure else "fitted, and its labels suit these rows"
    aside = " scale= changes only how they are scored." if scaled else ""
    return Note(
        "own_labels",
        f"{title} was already {why}, so the labels that it has are judged.{aside} For a new fit, pass "
        "sklearn.base.clone(model).",
    )
