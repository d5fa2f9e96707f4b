"""A space without its rows, in which any later rows are measured as the first were."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._base.types import Array, Matrix, Scale
from ..data.columns.logs import logs_of
from ..data.containers.arrays import as_dense, is_sparse
from ..data.containers.schema import Column, MixedSource
from ..data.containers.sources import ArraySource
from .distances.base import Distance
from .distances.borrowed import BorrowedDistance
from .distances.dense import DenseDistance
from .distances.fitting import pair_work
from .distances.gower import GowerDistance, gower_work
from .distances.sparse import SparseDistance
from .distances.table import Kind, kind_of
from .embedding import Embedding
from .space import Space


@dataclass(frozen=True, eq=False)
class SavedSpace:
    metric: str
    options: dict[str, Any]  # of a borrowed distance
    scale: Scale
    embed: Embedding
    is_sparse: bool
    logged: tuple[int, ...]
    # Under Gower's distance
    schema: tuple[Column, ...] = ()
    weights: Array = field(default_factory=lambda: np.empty(0))
    slopes: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, space: Space, logged: Sequence[int]) -> "SavedSpace":
        assert isinstance(space.metric, str)
        distance, gower = space.distance, space.gower
        # A sparse column's shift holds only while every row stores that column.
        embed = replace(distance.embed, centre=None) if space.is_sparse else distance.embed
        options = distance.options if isinstance(distance, BorrowedDistance) else {}
        saved = cls(space.metric, options, space.scale, embed, space.is_sparse, tuple(logged))
        return (
            replace(saved, schema=gower.schema, weights=gower.weights, slopes=gower.slopes)
            if gower
            else saved
        )

    @property
    def kind(self) -> Kind:
        return kind_of(self.metric, self.options)

    def in_form(self, rows: Matrix) -> Matrix:
        """Sparse or dense, as the first rows were."""
        if not self.is_sparse:
            return as_dense(rows) if is_sparse(rows) else np.asarray(rows)
        from scipy import sparse

        return sparse.csr_array(rows if is_sparse(rows) else as_dense(rows), dtype=np.float64)

    def measured(self, rows: Matrix) -> Matrix:
        return logs_of(rows, self.logged) if self.logged else rows

    def source_of(self, rows: Matrix) -> ArraySource:
        return MixedSource(rows, self.schema) if self.schema else ArraySource(rows)

    def around(self, rows: Matrix) -> Space:
        """The rows are in the user's units, and in its form."""
        source = self.source_of(self.measured(rows))
        return Space(source, self._distance(source), self.metric, self.kind, self.scale)

    def _distance(self, source: ArraySource) -> Distance:
        """Ready for gaps and rows of zeros, whether or not the first rows had any."""
        kind = self.kind
        if kind.is_mixed:
            incomplete = np.flatnonzero(self.weights)
            return GowerDistance(
                self.embed,
                pair_work=gower_work(len(self.schema), len(incomplete)),
                schema=self.schema,
                weights=self.weights,
                slopes=self.slopes,
                incomplete=incomplete,
                typical=source.array,
            )
        work = pair_work(source, self.metric, kind)
        if kind.norm is None:
            return BorrowedDistance(
                self.embed,
                pair_work=work,
                metric=self.metric,
                options=self.options,
                takes_flags=kind.takes_flags,
            )
        holder = SparseDistance if self.is_sparse else DenseDistance
        return holder(self.embed, kind.norm, kind.link, 1.0, kind.is_angle, work)
