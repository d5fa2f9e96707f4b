"""Distances between dense rows that are built on a norm."""

import numpy as np

from ..._base.types import Array, Matrix
from ...compute import blocks
from ...compute.simd import WIDTH
from ...data.sources import BLOCK_VALUES
from . import panel_sums, panels, screening
from .base import Distance, Packed


class DenseDistance(Distance):
    norm: int

    def pack(self, raw: Matrix, ids: Array) -> Packed:
        rows = self.embed(raw)
        return Packed(panels.pack(rows), ids, ~rows.any(axis=1) if self.has_blanks else None)

    def pack_rows(self, data: Matrix, ids: Array) -> Packed:
        """Pack a block at a time, so that no second widened copy is ever whole."""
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

    def _keys(self, queries: Packed, targets: Packed, start: int, stop: int) -> Array:
        tile = np.empty((len(queries), stop - start))
        panels.fill_keys(queries.values, targets.values, start, self.norm_for(targets), tile)
        return tile

    def _keys_in(
        self, window: screening.Window, queries: Packed, targets: Packed, start: int, stop: int
    ) -> Array:
        if self._screens(targets) and len(queries) >= WIDTH:
            return screening.screened_keys(queries.values, targets.values, start, stop, window)
        return self._keys(queries, targets, start, stop)

    def _screens(self, targets: Packed) -> bool:
        return (
            self.norm == panels.SQUARES
            and targets.values.shape[1] >= screening.COLUMNS
            and len(targets) > 1024
        )

    def rows_per_search(self, targets: Packed) -> int:
        return 256 if self._screens(targets) else super().rows_per_search(targets)

    def group_sums(self, queries: Packed, targets: Packed, starts: Array, wanted: Array) -> Array:
        if self.has_blanks or targets.weights is not None:
            return super().group_sums(queries, targets, starts, wanted)
        sums, how = np.zeros(wanted.shape), (self.fast_norm, self.link)
        by_products = self._by_products(targets, starts)
        fill = panel_sums.fill_group_sums_by_products if by_products else panel_sums.fill_group_sums
        fill(queries.values, targets.values, starts, how, wanted, sums)
        return sums

    def targets_at_once(self, targets: Packed, starts: Array) -> int:
        return int(np.diff(starts).max()) if self._by_products(targets, starts) else len(targets)

    def _by_products(self, targets: Packed, starts: Array) -> bool:
        large_groups = len(targets) >= 128 * len(starts)
        return (
            large_groups
            and targets.weights is None
            and panel_sums.by_products(targets.values, (self.fast_norm, self.link))
        )
