"""What every distance offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.types import Array, Matrix
from ...compute import blocks
from ...compute.jit import Choice, choice
from ..embedding import Embedding
from .panels import ARC, FUSED_SQUARES, HALF, PARALLEL, ROOT, SAME, SQUARES
from .screening import Window

# Up to this width keys have the bits of the textbook sum, which scikit-learn's trees also use,
# so rows exactly eps apart fall on the same side in both libraries.
TEXTBOOK_COLUMNS = 16
OPERATIONS_PER_NANOSECOND = 32


def squares_for(width: int) -> Choice:
    return choice(SQUARES if width <= TEXTBOOK_COLUMNS else FUSED_SQUARES)


@dataclass(frozen=True)
class Packed:
    """Rows laid out for one kind of distance, with their row numbers in the whole data."""

    values: Any
    ids: Array
    blank: Array | None = None  # under cosine, which rows are zero and so have no direction
    weights: Array | None = None  # with which ``group_sums`` counts each

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class Distance(ABC):
    """A distance between rows. It holds no rows, so it can travel to a worker.

    Tiles hold *keys*, which rise with distance and are cheaper. ``lengths`` turns keys into
    distances between embedded rows, and those times ``unit`` are in the user's terms.
    """

    embed: Embedding
    norm: int | None = None  # one of the norms in ``panels``, where the distance is built on one
    link: int = SAME
    unit: float = 1.0
    has_blanks: bool = False
    # The operations that one pair takes, counted from the metric and the data's shape alone. Sample sizes
    # depend on it, so it must never be tuned to a machine or a faster kernel.
    pair_work: float = 32.0

    @property
    def search_work(self) -> float:
        """Count the operations for one pair in a search, which also compares its distance with the best."""
        return self.pair_work + 32

    @property
    def pair_cost(self) -> float:
        """Estimate the nanoseconds that one pair takes. This sizes blocks and picks among exact methods."""
        return self.pair_work / OPERATIONS_PER_NANOSECOND

    @abstractmethod
    def pack(self, raw: Matrix, ids: Array) -> Packed: ...

    def pack_rows(self, data: Matrix, ids: Array) -> Packed:
        return self.pack(data[ids], ids)

    @abstractmethod
    def _rdists(self, queries: Packed, targets: Packed, start: int, stop: int) -> Array: ...

    def _rdists_in(self, window: Window, queries: Packed, targets: Packed, start: int, stop: int) -> Array:
        return self._rdists(queries, targets, start, stop)

    def rdists(
        self,
        queries: Packed,
        targets: Packed,
        start: int = 0,
        stop: int | None = None,
        window: Window | None = None,
    ) -> Array:
        """The tile from every query to the targets in [start, stop)."""
        stop = len(targets) if stop is None else stop
        between = queries, targets, start, stop
        tile = self._rdists(*between) if window is None else self._rdists_in(window, *between)
        if queries.blank is not None and targets.blank is not None:
            tile[queries.blank] = 2.0  # the squared chord of a right angle
            tile[:, targets.blank[start:stop]] = 2.0
        if self.has_blanks or not self._is_zero_to_itself:
            tile[queries.ids[:, None] == targets.ids[start:stop]] = 0.0
        return tile

    @property
    def _is_zero_to_itself(self) -> bool:
        """Whether every row but a blank one is sure to be."""
        return self.norm is not None

    def tiles(
        self,
        queries: Packed,
        targets: Packed,
        start: int = 0,
        stop: int | None = None,
        window: Callable[[], Window] | None = None,
    ) -> Iterator[tuple[int, Array]]:
        """Yield the first target and the keys of tiles that fit the cache and end promptly.

        ``window`` is asked before each tile which keys must be exact; without it, all are.
        """
        pairs = min(self._tile_pairs(), 2e7 / self.pair_cost)
        width = max(16, int(pairs / len(queries)) // 16 * 16)
        for low, high in blocks.spans(len(targets) if stop is None else stop, width, start):
            blocks.checkpoint()
            yield low, self.rdists(queries, targets, low, high, window() if window else None)

    @property
    def fast_norm(self) -> Choice:
        """The norm for sums, where the last bit does not matter."""
        assert self.norm is not None
        return choice(FUSED_SQUARES if self.norm == SQUARES else self.norm)

    def norm_for(self, packed: Packed) -> Choice:
        """The norm for keys between panels that will be compared with one another or with ``eps``."""
        return squares_for(packed.values.shape[1]) if self.norm == SQUARES else self.fast_norm

    def _tile_pairs(self) -> int:
        return 2**17

    def lengths(self, rdists: Array) -> Array:
        if self.link == ROOT:
            return np.sqrt(rdists)
        if self.link == ARC:
            return 2 * np.arcsin(np.minimum(np.sqrt(rdists) / 2, 1))
        return np.where(rdists < PARALLEL, 0.0, rdists / 2) if self.link == HALF else rdists

    def rdists_of(self, lengths: Array) -> Array:
        """The inverse of ``lengths``. It keeps rising past the longest possible distance."""
        if self.link == ROOT:
            return lengths * lengths
        if self.link == ARC:
            return np.where(lengths < np.pi, (2 * np.sin(lengths / 2)) ** 2, 4 + lengths)
        return 2 * lengths if self.link == HALF else lengths

    def rdist_of(self, distance: float) -> float:
        """The key of a distance in the user's terms."""
        with np.errstate(over="ignore", divide="ignore"):
            return float(self.rdists_of(np.array(distance, np.float64) / self.unit))

    def group_sums(self, queries: Packed, targets: Packed, starts: Array, wanted: Array) -> Array:
        """Sums of distances from each query to each run of targets; right at least where ``wanted``."""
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
        """The most targets that ``group_sums`` visits without a chance to be interrupted."""
        return len(targets)

    def rows_per_search(self, targets: Packed) -> int:
        """How many queries to give one block that calls ``tiles`` with a window."""
        return self.rows_per_block(len(targets))

    def rows_per_block(self, n_targets: int, most: int = 256) -> int:
        """How many queries to give one block so that it takes a fraction of a second."""
        return int(np.clip(1e8 / (self.pair_cost * max(n_targets, 1)), 16, most)) // 16 * 16
