"""The rows that speak for a labeling: one of each set of copies, and no blank row."""

from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..geometry.blank_rows import blank_rows
from ..geometry.space import Space
from .copies import copies_of

FEWEST_JUDGED = 10  # rows; a smaller cluster has too few links to test


@dataclass(frozen=True)
class Distinct:
    rows: Array  # in rising order
    stand_ins: Array  # for each row, the one among those that is in its place; -1 for a blank row

    @classmethod
    def of(cls, space: Space, codes: Array) -> "Distinct":
        """A set of copies speaks for its commonest label. Noise has the code -1."""
        copies, own = copies_of(space), np.arange(space.n_rows)
        stand_ins, is_blank = own, blank_rows(space, codes)
        if copies.are_repeats:
            speaking = copies.representatives(codes)
            sizes = np.bincount(codes + 1)
            n_distinct = np.bincount(codes[speaking] + 1, minlength=len(sizes))
            # A cluster of a few rows that each come often, such as one address, has only its copies to show.
            is_thin = (n_distinct < FEWEST_JUDGED) & ((sizes >= FEWEST_JUDGED) | (n_distinct == 0))
            stand_ins = np.where(is_thin[codes + 1] & (codes >= 0), own, speaking[copies.sets])
        if is_blank.any():
            stand_ins = np.where(is_blank | is_blank[stand_ins], -1, stand_ins)
        return cls(np.flatnonzero(stand_ins == own), stand_ins)
