"""The rows that vote on a labeling: one of each set of copies, and no blank row."""

from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..geometry.blank_rows import blank_rows
from ..geometry.space import Sample, Space
from ..neighbors.reference_rows import sample_of
from .copies import copies_of

_FEWEST_VOTERS = 10  # A cluster with fewer distinct rows would be outvoted wherever it lay.


@dataclass(frozen=True)
class Distinct:
    """The rows that remain once copies and blank rows are set aside, and the one that represents each row."""

    rows: Array  # in rising order
    stand_ins: Array  # for each row, the one of ``rows`` that represents it, or -1 if it is blank

    @classmethod
    def of(cls, space: Space, codes: Array) -> "Distinct":
        """Represent each set of copies by a row that has the set's commonest code. Noise has the code -1."""
        copies, own = copies_of(space), np.arange(space.n_rows)
        stand_ins, is_blank = own, blank_rows(space, codes)
        if copies.are_repeats:
            chosen = copies.representatives(codes)
            sizes = np.bincount(codes + 1)
            n_distinct = np.bincount(codes[chosen] + 1, minlength=len(sizes))
            # A cluster of a few much-repeated rows, such as one address, can be judged only with its copies.
            keeps_copies = (n_distinct < _FEWEST_VOTERS) & ((sizes >= _FEWEST_VOTERS) | (n_distinct == 0))
            stand_ins = np.where(keeps_copies[codes + 1] & (codes >= 0), own, chosen[copies.sets])
        if is_blank.any():
            stand_ins = np.where(is_blank | is_blank[stand_ins], -1, stand_ins)
        return cls(np.flatnonzero(stand_ins == own), stand_ins)


def without_repeats(space: Space) -> tuple[Sample, Array]:
    """Return the first row of each set of repeats, and the place among those of the one for each row."""

    def find() -> tuple[Sample, Array]:
        if (copies := copies_of(space)).are_repeats:
            return sample_of(space, copies.firsts), copies.sets
        return Sample(every := np.arange(space.n_rows), space), every

    return space.keep("without repeats", find)
