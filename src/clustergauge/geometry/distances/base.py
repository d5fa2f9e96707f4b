"""The interface that every distance implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ..._base.types import Array, Matrix
from ...compute import blocks
from ...compute.jit import Choice, choice
from ..embedding import Embedding
from .panels import ARC, FUSED_SQUARES, HALF, PARALLEL, ROOT, SAME, SQUARES
from .screening import Window

# Up to this width, squares are summed without fused multiply-adds, as scikit-learn's trees sum them,
# so rows exactly eps apart fall on the same side in both libraries.
TEXTBOOK_COLUMNS = 16
OPERATIONS_PER_NANOSECOND = 32


def squares_for(width: int) -> Choice:
    """Return the norm with which to compute squared Euclidean distances in ``width`` columns."""
    return choice(SQUARES if width <= TEXTBOOK_COLUMNS else FUSED_SQUARES)


@dataclass(frozen=True)
class Packed:
    """Rows laid out for one kind of distance, with their row numbers in the whole data."""

    values: Any
    ids: Array
    blank: Array | None = None  # under an angular metric, which rows are zero and so have no direction
    weights: Array | None = None  # each row's weight in ``group_sums``

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class Distance(ABC):
    """A distance between rows. It holds no rows, so it can be sent to a worker.

    A tile is a matrix of reduced distances (rdists) from some query rows to some target rows. ``lengths``
    turns rdists into distances between embedded rows, and those times ``unit`` are in the user's units.
    """

    embed: Embedding
    _: KW_ONLY
    norm: int | None = None  # one of the norms in ``panels``, where the distance is built on one
    link: int = SAME
    unit: float = 1.0
    has_blanks: bool = False
    # The operations that one pair takes, counted from the metric and the data's shape alone. Sample sizes
    # depend on it, so it must never be tuned to a machine or a faster kernel.
    pair_work: float = 32.0
    _tile_pairs = 2**17  # the most pairs in one tile
    _is_zero_to_itself = True  # whether ``_rdists`` always gives 0 from a non-blank row to itself

    @property
    def search_work(self) -> float:
        """Count the operations to measure one pair and compare it with the nearest found so far."""
        return self.pair_work + 32

    @property
    def pair_cost(self) -> float:
        """Estimate the nanoseconds that one pair takes. This sizes blocks and picks among exact methods."""
        return self.pair_work / OPERATIONS_PER_NANOSECOND

    @abstractmethod
    def pack(self, raw: Matrix, ids: Array) -> Packed:
        """Embed ``raw``, whose row numbers are ``ids``, and lay it out for this distance's kernels."""

    def pack_rows(self, data: Matrix, ids: Array) -> Packed:
        return self.pack(data[ids], ids)

    @abstractmethod
    def _rdists(self, queries: Packed, targets: Packed, part: slice, window: Window | None) -> Array: ...

    def rdists(
        self, queries: Packed, targets: Packed, part: slice | None = None, window: Window | None = None
    ) -> Array:
        """Return the reduced distances from every query to every target, or to ``part`` of the targets."""
        part = part or slice(0, len(targets))
        tile = self._rdists(queries, targets, part, window)
        if queries.blank is not None and targets.blank is not None:
            tile[queries.blank] = tile[:, targets.blank[part]] = 2.0  # the squared chord of a right angle
        if self.has_blanks or not self._is_zero_to_itself:
            tile[queries.ids[:, None] == targets.ids[part]] = 0.0
        return tile

    def tiles(
        self,
        queries: Packed,
        targets: Packed,
        start: int = 0,
        stop: int | None = None,
        window: Callable[[], Window] | None = None,
    ) -> Iterator[tuple[int, Array]]:
        """Yield (first target's index, tile) for successive runs of targets, sized to fit the CPU's cache.

        ``window`` is called before each tile, and says which rdists must be exact. Without it, all are exact.
        """
        pairs = min(self._tile_pairs, 2e7 / self.pair_cost)
        width = max(16, int(pairs / len(queries)) // 16 * 16)
        for low, high in blocks.spans(len(targets) if stop is None else stop, width, start):
            blocks.checkpoint()
            yield low, self.rdists(queries, targets, slice(low, high), window() if window else None)

    @property
    def fast_norm(self) -> Choice:
        """Return the fastest form of the norm, for sums in which the last bit does not matter."""
        assert self.norm is not None
        return choice(FUSED_SQUARES if self.norm == SQUARES else self.norm)

    def norm_for(self, packed: Packed) -> Choice:
        """Return the form of the norm for rdists that will be compared with one another or with ``eps``."""
        return squares_for(packed.values.shape[1]) if self.norm == SQUARES else self.fast_norm

    def lengths(self, rdists: Array) -> Array:
        """Return the distances between embedded rows that these reduced distances stand for."""
        if self.link == ROOT:
            return np.sqrt(rdists)
        if self.link == ARC:
            return 2 * np.arcsin(np.minimum(np.sqrt(rdists) / 2, 1))
        return np.where(rdists < PARALLEL, 0.0, rdists / 2) if self.link == HALF else rdists

    def rdists_of(self, lengths: Array) -> Array:
        """Return the inverse of ``lengths``. The result keeps rising past the longest possible distance."""
        if self.link == ROOT:
            return lengths * lengths
        if self.link == ARC:
            return np.where(lengths < np.pi, (2 * np.sin(lengths / 2)) ** 2, 4 + lengths)
        return 2 * lengths if self.link == HALF else lengths

    def rdist_of(self, distance: float) -> float:
        """Return the reduced distance for a distance in the user's units."""
        with np.errstate(over="ignore", divide="ignore"):
            return float(self.rdists_of(np.array(distance, np.float64) / self.unit))

    def group_sums(self, queries: Packed, targets: Packed, starts: Array, wanted: Array) -> Array:
        """Return the sum of distances from each query to each group of targets, valid only where ``wanted``.

        Group g is the targets from ``starts[g]`` to ``starts[g + 1]``.
        """
        sums = np.zeros(wanted.shape)
        filled = np.flatnonzero(np.diff(starts))
        edges = starts[filled]
        for low, tile in self.tiles(queries, targets):
            first = np.searchsorted(edges, low, "right") - 1
            last = np.searchsorted(edges, low + tile.shape[1])
            cuts = np.maximum(edges[first:last] - low, 0)
            lengths = self.lengths(tile)
            if targets.weights is not None:
                lengths *= targets.weights[low : low + tile.shape[1]]
            sums[:, filled[first:last]] += np.add.reduceat(lengths, cuts, axis=1)
        return sums

    def targets_at_once(self, targets: Packed, starts: Array) -> int:
        """Return the most targets that ``group_sums`` visits without a chance to be interrupted."""
        return len(targets)

    def rows_per_search(self, targets: Packed) -> int:
        """Return how many queries to put in a block that calls ``tiles`` with a window."""
        return self.rows_per_block(len(targets))

    def rows_per_block(self, n_targets: int, most: int = 256) -> int:
        """Return how many queries to put in a block, so that it takes a fraction of a second."""
        return int(np.clip(1e8 / (self.pair_cost * max(n_targets, 1)), 16, most)) // 16 * 16
