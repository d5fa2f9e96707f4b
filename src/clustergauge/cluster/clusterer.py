"""The interface through which the judge fits and describes any clustering algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .._base.notes import Note
from .._base.types import Array
from .._base.warning_capture import CapturedWarning
from ..geometry.space import Sample, Space
from ..models.model import call_text
from ..neighbors.vote import extend_labels
from .brief import Brief
from .predictor import Chain

KEEP_THE_LABELS = "On all rows, the same parameters can give other clusters, so keep these labels (--out)."
BY_THE_MODEL = f"The model fitted to the sample then labelled every row. {KEEP_THE_LABELS}"


@dataclass(frozen=True)
class Fit:
    """The outcome of fitting a clusterer to some rows."""

    labels: Array
    model: Any = None  # the fitted model, if it can label further rows
    warnings: Sequence[CapturedWarning] = ()


class Clusterer(ABC):
    """One method at one setting. It holds no rows, so it can be fitted to any number of spaces."""

    @abstractmethod
    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        """Cluster the space's rows, each of which stands for ``weight`` rows of the whole data."""

    def fit_part(self, space: Space, rows: Array) -> Fit:
        """Cluster a resample of the rows. A subclass may reuse work on the whole space, such as its axes."""
        return self.fit(space.subset(rows), space.n_rows / len(rows))

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(vars(self))

    @property
    def name(self) -> str:
        """The Python call that reproduces this clusterer."""
        return call_text(type(self).__name__, self.parameters)

    @property
    def short_name(self) -> str:
        """The name without the seed and the metric, for tables."""
        shown = {key: each for key, each in self.parameters.items() if key not in ("metric", "random_state")}
        return call_text(type(self).__name__, shown)

    @property
    @abstractmethod
    def main_parameter(self) -> str | None:
        """The name of the parameter whose range is reported if this clusterer wins a search."""

    @property
    def takes_weights(self) -> bool:
        """Whether ``fit`` uses the weights of the space's rows."""
        return False

    def setting(self, name: str) -> Any:
        return self.parameters.get(name)

    def prepared(self, space: Space, seed: int) -> "Clusterer":
        """Check the parameters, and return a copy that has the seed and the space's metric."""
        return self

    def with_graph(self, space: Space, graph: Space | None) -> tuple["Clusterer", Space]:
        """Return the clusterer to run, and the space to fit it in, given any graph of the user's own."""
        return self, space

    def decisions(self, space: Space) -> list[Note]:
        """Return notes that tell the user how this clusterer is adapted to the space."""
        return []

    def runs_on_every_row(self, space: Space) -> bool:
        """Return whether a search should fit the user's own setting to all rows, and not to its sample."""
        return False

    def walk(self, brief: Brief, upward: bool) -> Iterator["Clusterer"]:
        """Yield this setting, then ever higher (or lower) values of the main parameter, if it can vary."""
        return iter(())

    def halfway_to(self, other: "Clusterer") -> "Clusterer | None":
        """Return a setting between this one and ``other``, or None if there is no such thing."""
        return None

    def scaled_up(self, brief: Brief) -> Iterator["Clusterer"]:
        """Yield settings that may find in all the rows the clusters that this one found in the sample."""
        return iter(())

    def predictors(self, fit: Fit, space: Space) -> Chain:
        """Return the predictors that label new rows as the fitted model would, if it can predict."""
        return ()

    def label(self, fit: Fit, sample: Sample, space: Space) -> tuple[Array, str]:
        """Extend a fit on the sample to every row. Return the labels, and a sentence that says how."""
        labels = extend_labels(space, sample.rows, fit.labels)
        return labels, f"Each other row took its nearest sampled row's label. {KEEP_THE_LABELS}"
