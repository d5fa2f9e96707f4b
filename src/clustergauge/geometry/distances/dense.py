"""Distances between dense rows that are built on a norm."""

import numpy as np

from ..._base.types import Array, Matrix
from ...compute import blocks
from ...compute.jit import choice
from ...compute.simd import WIDTH
from ...data.containers.sources import BLOCK_VALUES
from . import panel_sums, panels, product_sums, screening
from .base import Distance, Packed
from .screening import Window


class DenseDistance(Distance):
    """A norm between dense embedded rows, which are packed as ``panels``."""

    norm: int

    def pack(self, raw: Matrix, ids: Array) -> Packed:
        rows = self.embed(raw)
        return Packed(panels.pack(rows), ids, ~rows.any(axis=1) if self.has_blanks else None)

    def pack_rows(self, data: Matrix, ids: Array) -> Packed:
        """Pack ``data[ids]`` a block at a time, so that the rows are never all copied to float64 twice."""
        step = max(1, BLOCK_VALUES // (WIDTH * data.shape[1])) * WIDTH
        if len(ids) <= step:
            return self.pack(data[ids], ids)
        values = panels.empty_panels(len(ids), self.embed(data[:1]).shape[1])
        blank = np.empty(len(ids), bool) if self.has_blanks else None

        def fill(span: tuple[int, int]) -> None:
            rows = self.embed(data[ids[slice(*span)]])
            panels.pack(rows, values[span[0] // WIDTH : panels.panel_count(span[1])])
            if blank is not None:
                blank[slice(*span)] = ~rows.any(axis=1)

        blocks.each(fill, blocks.spans(len(ids), step))
        return Packed(values, ids, blank)

    def _rdists(self, queries: Packed, targets: Packed, part: slice, window: Window | None) -> Array:
        if window is not None and self._screens(targets) and len(queries) >= WIDTH:
            return screening.screened_rdists(queries.values, targets.values, part.start, part.stop, window)
        tile = np.empty((len(queries), part.stop - part.start))
        panels.fill_rdists(queries.values, targets.values, part.start, self.norm_for(targets), tile)
        return tile

    def _screens(self, targets: Packed) -> bool:
        return self.norm == panels.SQUARES and screening.pays(len(targets), targets.values.shape[1])

    def rows_per_search(self, targets: Packed) -> int:
        return 256 if self._screens(targets) else super().rows_per_search(targets)

    def group_sums(self, queries: Packed, targets: Packed, starts: Array, wanted: Array) -> Array:
        if self.has_blanks or targets.weights is not None:
            return super().group_sums(queries, targets, starts, wanted)
        if not self._by_products(targets, starts):
            how = self.fast_norm, choice(self.link)
            return panel_sums.group_sums(queries.values, targets.values, starts, how, wanted)
        sums, rows = np.zeros(wanted.shape), panels.unpack(queries.values)
        for group in np.flatnonzero(wanted.any(axis=0) & (np.diff(starts) > 0)).tolist():
            chosen, (first, skip) = np.flatnonzero(wanted[:, group]), divmod(int(starts[group]), WIDTH)
            members = panels.unpack(targets.values[first : panels.panel_count(starts[group + 1])])
            places = np.arange(skip, skip + starts[group + 1] - starts[group])
            sums[chosen, group] = product_sums.sums_between(rows, chosen, members, places)[0]
        return sums

    def targets_at_once(self, targets: Packed, starts: Array) -> int:
        return int(np.diff(starts).max()) if self._by_products(targets, starts) else len(targets)

    def _by_products(self, targets: Packed, starts: Array) -> bool:
        is_euclidean = self.link == panels.ROOT and targets.weights is None
        return is_euclidean and product_sums.pay(targets.values.shape[1], np.diff(starts))
