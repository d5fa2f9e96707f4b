"""Validated rows with their distance, and a cache of the trees and graphs that scores share."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, get_args

import numpy as np

from .._base.errors import InputError, Undefined, check_choice
from .._base.types import Array, Matrix, Metric, Scale
from ..data import summaries
from ..data.containers import distance_matrices
from ..data.containers.adapters import as_source
from ..data.containers.arrays import is_sparse
from ..data.containers.sources import ArraySource, Source, is_large
from ..data.metadata.weights import weights_for
from . import fitness
from .distances.base import Distance, Packed
from .distances.dense import DenseDistance
from .distances.fitting import fit_distance
from .distances.gower import GowerDistance
from .distances.plain import PlainDistance
from .distances.precomputed import PrecomputedDistance
from .distances.screen import Screen
from .distances.table import EUCLIDEAN, Kind, Params, canonical, kind_of
from .embedding import Embedding
from .geography import check_coordinates

Kept = TypeVar("Kept")
# Up to this size NumPy gives a classic score in less time than Numba takes to start.
PLAIN_ROWS, PLAIN_VALUES = 5000, 2**24


@dataclass(frozen=True, eq=False)
class Space:
    """One set of rows under one metric and one scaling. Build it with ``Space.of``."""

    source: Source
    distance: Distance
    metric: Metric
    kind: Kind
    scale: Scale
    weights: Array | None = None  # one for each row
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)
    _locks: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        X: Any,
        metric: Metric = "euclidean",
        scale: Scale = "none",
        options: Params | None = None,
        columns: Sequence[str] | None = None,
        weights: Any = None,
    ) -> "Space":
        """Validate ``X`` and fit the scaling and the distance to all of its rows."""
        check_choice("scale", scale, get_args(Scale))
        metric, options = canonical(metric, options or {})
        kind = kind_of(metric, options)
        if kind.is_mixed:  # Gower's distance divides each column by its range, which undoes any scaling.
            from ..data.containers.mixed_rows import mixed_source

            weights = weights_for(mixed := mixed_source(X), weights)
            return cls(mixed, GowerDistance.fitted(mixed, options, weights), metric, kind, "none", weights)
        if scale != "none" and not kind.may_be_scaled:
            raise InputError(f"Scaling would distort {metric} distances. Use scale='none' (--scale none).")
        if kind.is_precomputed:
            space = cls._precomputed(X, metric, kind, columns)
            return replace(space, weights=weights_for(space.source, weights))
        source = fitness.in_suitable_form(as_source(X), metric, kind, scale)
        largest, weights = summaries.largest_magnitude(source, columns), weights_for(source, weights)
        if isinstance(source, ArraySource):
            distance_matrices.warn_if_distance_matrix(source.array)
        distance = fit_distance(source, largest, metric, options, scale, weights)
        fitness.check_range(source, distance.embed, largest, metric, options, columns)
        fitness.check_flags(source, metric, kind)
        if kind.on_earth:
            check_coordinates(source, columns if options.get("degrees") else None)
        return cls(source, distance, metric, kind, scale, weights)

    @classmethod
    def _precomputed(cls, X: Any, metric: Metric, kind: Kind, columns: Sequence[str] | None) -> "Space":
        distance_matrices.refuse_condensed(X)
        source = as_source(X)
        matrix = whole_array(source)
        distance_matrices.refuse_blank_triangle(matrix)
        summaries.largest_magnitude(source, columns)
        has_negatives = distance_matrices.check_precomputed(matrix)
        distance = PrecomputedDistance(Embedding(), matrix, has_negatives, pair_work=128)
        return cls(ArraySource(np.arange(source.shape[0])[:, None]), distance, metric, kind, "none")

    @classmethod
    def euclidean(cls, points: Matrix | Source) -> "Space":
        """Return a Euclidean space without validation, for points that we computed or the caller checks."""
        source = points if isinstance(points, Source) else ArraySource(points)
        source = fitness.in_suitable_form(source, "euclidean", EUCLIDEAN, "none")
        distance = fit_distance(source, 1.0, "euclidean", {}, "none", None)
        return cls(source, distance, "euclidean", EUCLIDEAN, "none")

    @property
    def n_rows(self) -> int:
        return self.source.shape[0]

    @property
    def n_columns(self) -> int:
        return self.source.shape[1]

    @property
    def in_memory(self) -> bool:
        return isinstance(self.source, ArraySource)

    @property
    def is_streamed(self) -> bool:
        """Return whether the rows are read in blocks, or mapped from a file that is too large to hold."""
        if not self.in_memory:
            return True
        return is_large(self.source.shape) and isinstance(getattr(self.data, "base", None), np.memmap)

    @property
    def data(self) -> Matrix:
        """Return all rows in the user's units. This raises ``Undefined`` unless they are in memory."""
        return whole_array(self.source)

    @property
    def is_sparse(self) -> bool:
        return self.in_memory and is_sparse(self.data)

    @property
    def has_dense_points(self) -> bool:
        """Return whether the distance is a norm between dense coordinates."""
        return isinstance(self.distance, DenseDistance)

    def screen(self, rows: Array) -> Screen:
        """Prepare these rows for a float32 pass over all their pairs."""
        return Screen.of(self.distance.embed.whole(self.data), rows)

    @property
    def is_plain(self) -> bool:
        """Return whether distances are computed by NumPy alone, with no compiled kernel."""
        return isinstance(self.distance, PlainDistance)

    def plain_if_small(self) -> "Space":
        """Return a copy that computes with NumPy alone if the data is small, and else this space.

        That spares a first call its compilation. Only the shape decides, so a cache never changes a result.
        """
        is_small = self.n_rows <= PLAIN_ROWS and self.n_rows * self.n_columns <= PLAIN_VALUES
        if is_small and self.in_memory and self.kind.has_centroids and self.has_dense_points:
            return replace(self, distance=PlainDistance.like(self.distance))
        return self

    @property
    def matrix(self) -> Matrix | None:
        """Return the matrix of distances if they are precomputed, and else None."""
        return self.distance.matrix if isinstance(self.distance, PrecomputedDistance) else None

    @property
    def gower(self) -> GowerDistance | None:
        """Return the distance if it is Gower's, and else None."""
        return self.distance if isinstance(self.distance, GowerDistance) else None

    def coordinates(self) -> "Space":
        """Return a Euclidean space that approximates Gower's distance, or this space under other metrics."""
        if (gower := self.gower) is None:
            return self
        encode, weights = gower.coding.coordinates, self.weights
        return self.keep("coordinates", lambda: replace(Space.euclidean(encode(self.data)), weights=weights))

    def neutral_order(self) -> Array:
        """Return the row numbers in the order that breaks ties between equal distances.

        Gower's distances tie so often that the input's order would change results, so a hash is used.
        """
        if (gower := self.gower) is None:
            return np.arange(self.n_rows)
        return self.keep("neutral order", lambda: gower.tie_order(self.data))

    def require_memory(self) -> None:
        """Raise ``Undefined`` unless all rows are in memory."""
        whole_array(self.source)

    def pack(self, rows: Array) -> Packed:
        return self.distance.pack_rows(self.data, rows)

    def rdists(self, rows: Array | None = None, others: Array | None = None) -> Array:
        """Return the matrix of reduced distances from ``rows`` to ``others``, or else among ``rows``."""
        queries = self.pack(np.arange(self.n_rows) if rows is None else rows)
        targets = queries if others is None else self.pack(others)
        rdists = np.empty((len(queries), len(targets)))
        for low, tile in self.distance.tiles(queries, targets):
            rdists[:, low : low + tile.shape[1]] = tile
        return rdists

    def subset(self, rows: Array) -> "Space":
        """Return these rows as a space in memory with the same distance. Sort them if read in blocks."""
        return replace(self, source=ArraySource(self.source.take(rows)), weights=self.weights_of(rows))

    def weights_of(self, rows: Array) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    def keep(self, name: Hashable, build: Callable[[], Kept]) -> Kept:
        """Return ``build()``, computed once and cached under ``name`` for later scores and candidates."""
        with self._locks.setdefault(name, threading.Lock()):
            if name not in self._kept:
                self._kept[name] = build()
            return self._kept[name]

    def forget(self, name: Hashable) -> None:
        """Free what ``keep`` has cached under ``name``."""
        with self._locks.setdefault(name, threading.Lock()):
            self._kept.pop(name, None)


@dataclass(frozen=True, eq=False)
class Sample:
    """Some row numbers of a space, and the smaller space that holds just those rows."""

    rows: Array  # in rising order
    space: Space


def whole_array(source: Source) -> Matrix:
    """Return a source's rows as one matrix, or raise ``Undefined`` if they are read in blocks."""
    if not isinstance(source, ArraySource):
        raise Undefined(
            "This needs all rows in the memory of one machine, but the data is read in blocks. "
            "Load it, or a sample of it, as one array."
        )
    return source.array
