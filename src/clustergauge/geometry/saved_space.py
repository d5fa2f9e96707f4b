"""A space without its rows, which measures later rows exactly as it measured the original ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .._base.types import Array, Matrix, Scale
from ..data.columns.logs import logs_of
from ..data.containers.arrays import as_dense, is_sparse
from ..data.containers.schema import Column, MixedSource
from ..data.containers.sources import ArraySource
from .distances.borrowed import BorrowedDistance
from .distances.fitting import new_distance
from .distances.gower import GowerDistance
from .distances.table import Kind, Params, kind_of
from .embedding import Embedding
from .space import Space


@dataclass(frozen=True, eq=False)
class SavedSpace:
    """A metric with its fitted scaling, from which ``around`` builds a ``Space`` for any rows."""

    metric: str
    options: Params  # empty unless scikit-learn computes the distance
    scale: Scale
    embed: Embedding
    is_sparse: bool
    logged: tuple[int, ...]  # the columns whose logarithms are measured
    # Only Gower's distance has these three, which are as in ``GowerDistance``.
    schema: tuple[Column, ...] = ()
    weights: Array = field(default_factory=lambda: np.empty(0))
    slopes: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, space: Space, logged: Sequence[int]) -> "SavedSpace":
        assert isinstance(space.metric, str)
        distance, gower = space.distance, space.gower
        # Shifting a sparse column is valid only if every row stores it, and later rows may not.
        embed = replace(distance.embed, centre=None) if space.is_sparse else distance.embed
        options = distance.options if isinstance(distance, BorrowedDistance) else {}
        saved = cls(space.metric, options, space.scale, embed, space.is_sparse, tuple(logged))
        if gower is None:
            return saved
        return replace(saved, schema=gower.schema, weights=gower.weights, slopes=gower.slopes)

    @property
    def kind(self) -> Kind:
        return kind_of(self.metric, self.options)

    def in_form(self, rows: Matrix) -> Matrix:
        """Return the rows as a sparse matrix if the original rows were sparse, and else as a dense one."""
        if not self.is_sparse:
            return as_dense(rows) if is_sparse(rows) else np.asarray(rows)
        from scipy import sparse

        return sparse.csr_array(rows if is_sparse(rows) else as_dense(rows), dtype=np.float64)

    def measured(self, rows: Matrix) -> Matrix:
        """Return the rows with logarithms taken of the ``logged`` columns."""
        return logs_of(rows, self.logged) if self.logged else rows

    def source_of(self, rows: Matrix) -> ArraySource:
        return MixedSource(rows, self.schema) if self.schema else ArraySource(rows)

    def around(self, rows: Matrix) -> Space:
        """Return a space that holds ``rows``, which are in the user's units and have passed ``in_form``.

        The space allows for missing values and rows of zeros, even if the original rows had none.
        """
        source, kind = self.source_of(self.measured(rows)), self.kind
        if kind.is_mixed:
            used = np.flatnonzero(self.weights)
            gower = GowerDistance(self.embed, self.schema, self.weights, self.slopes, used, source.array)
            return Space(source, gower, self.metric, kind, self.scale)
        distance = new_distance(source, self.metric, self.options, self.embed, 1.0, kind.is_angle)
        return Space(source, distance, self.metric, kind, self.scale)
