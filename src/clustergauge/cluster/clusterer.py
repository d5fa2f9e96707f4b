"""What the judge asks of a way to cluster."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .._base.notes import Note
from .._base.types import Array
from .._base.warning_capture import CapturedWarning
from ..geometry.space import Sample, Space
from ..neighbors.vote import extend_labels
from .brief import Brief
from .predictor import Chain

KEEP_THE_LABELS = (
    "Run on all the rows, the same parameters can give other clusters, so keep these labels (--out)."
)

BY_THE_MODEL = "The model fitted there then labelled every row."


@dataclass(frozen=True)
class Fit:
    labels: Array
    model: Any = None  # kept if it can label further rows
    warnings: Sequence[CapturedWarning] = ()


class Clusterer(ABC):
    """One method at one setting. It holds no rows, so it can be fitted to any number of spaces."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The call that repeats it."""

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Any]: ...

    @property
    @abstractmethod
    def main_parameter(self) -> str | None:
        """The one whose range is reported for a search's winner."""

    @abstractmethod
    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        """Each row stands for ``weight`` rows of the data that the parameters were meant for."""

    def fit_part(self, space: Space, rows: Array) -> Fit:
        """To some rows, which stand for all. A projection that it clusters in is not fitted again."""
        return self.fit(space.subset(rows), space.n_rows / len(rows))

    @property
    def short_name(self) -> str:
        return self.name

    @property
    def takes_weights(self) -> bool:
        """Whether its fit follows the weights of the space's rows."""
        return False

    def setting(self, name: str) -> Any:
        return self.parameters.get(name)

    def prepared(self, space: Space, seed: int) -> "Clusterer":
        """Checked, seeded, and told what it needs to know of the space."""
        return self

    def decisions(self, space: Space) -> list[Note]:
        return []

    def runs_on_every_row(self, space: Space) -> bool:
        """Whether a search should fit the user's own setting to all rows, and not to its sample."""
        return False

    def walks(self, brief: Brief) -> Sequence[Iterator["Clusterer"]]:
        """Itself and ever lower values of the main parameter, then itself and ever higher ones."""
        return ()

    def halfway_to(self, other: "Clusterer") -> "Clusterer | None":
        """A setting that may give a count of clusters between its own and the other's, if there is one."""
        return None

    def scaled_up(self, brief: Brief) -> Iterator["Clusterer"]:
        """Settings that may find in all the rows what this one found in the sample."""
        return iter(())

    def predictors(self, fit: Fit, space: Space) -> Chain:
        """What labels new rows as that fit to the space would, if anything does."""
        return ()

    def label(self, fit: Fit, sample: Sample, space: Space) -> tuple[Array, str]:
        """From a fit to the sample, a label for every row and a sentence on how it was given."""
        labels = extend_labels(space, sample.rows, fit.labels)
        return labels, f"Each other row took its nearest sampled row's label. {KEEP_THE_LABELS}"
