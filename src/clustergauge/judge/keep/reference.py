"""Everything that a model holds."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.types import Array, Matrix
from ...compute import blocks
from ...data.arrays import stack
from ...data.saved_columns import SavedColumns
from ...geometry.saved_space import SavedSpace
from ...structure.placing import Placed, Placer
from ..results import Assessment

AT_ONCE = 2**11  # rows; their neighbours then stay in the cache
WORDS = ("status", "description")  # the columns of the table of clusters that are saved


@dataclass(frozen=True, eq=False)
class Reference:
    """A *code* is a cluster's place among the names, and the noise's is the next.

    An *outcome* is a code too, or one more for a novel row.
    """

    about: dict[str, Any]  # the evaluation's name, verdict and space, and the WORDS of each cluster
    columns: SavedColumns
    space: SavedSpace
    names: Array
    sizes: Array  # by code, of all the first rows
    rows: Matrix  # those that are kept, in the user's units
    codes: Array
    reach: Array
    # What assigning does to the first rows, each left out of its own vote. To compare with their true labels
    # would take the vote's own bias for drift.
    counts: Array  # by outcome
    sample: Placed  # of the first kept rows, which are a uniform sample

    @property
    def n_clusters(self) -> int:
        return len(self.names)

    @functools.cached_property
    def placer(self) -> Placer:
        return _placer(self.space, self.rows, self.codes, self.sizes, self.reach)

    @property
    def outcomes(self) -> Array:
        """Of the sample."""
        return outcomes_of(self.placer, self.sample)

    def __getstate__(self) -> dict[str, Any]:
        """For a worker, which builds its own index."""
        return {name: value for name, value in vars(self).items() if name != "placer"}


def outcomes_of(placer: Placer, placed: Placed) -> Array:
    return np.where(placer.is_novel(placed), np.int32(len(placer.say)), placed.codes)


def _placer(space: SavedSpace, rows: Matrix, codes: Array, sizes: Array, reach: Array) -> Placer:
    return Placer(space.around(rows), codes, sizes / np.bincount(codes, minlength=len(sizes)).clip(1), reach)


def reference_of(result: Assessment) -> Reference:
    reserve = result._reserve
    if isinstance(reserve, str):
        raise InputError(reserve)
    n_drawn, n_kept, n_added = len(reserve.drawn_codes), reserve.n_drawn_kept, len(reserve.added_codes)
    rows = stack([reserve.drawn[:n_kept], reserve.added])
    codes = np.concatenate([reserve.drawn_codes[:n_kept], reserve.added_codes])
    if not (codes < len(reserve.sizes) - 1).any():
        raise InputError(
            "The sample of this data holds no row of any cluster. Save from the clustered rows alone."
        )
    placer = _placer(reserve.space, rows, codes, reserve.sizes, np.zeros(len(reserve.sizes)))

    own = np.concatenate([np.arange(n_kept), np.full(n_drawn - n_kept, -1), n_kept + np.arange(n_added)])
    is_drawn = reserve.added_places >= 0
    own[reserve.added_places[is_drawn]] = own[n_drawn:][is_drawn]
    checked = reserve.space.measured(stack([reserve.drawn, reserve.added]), None)

    def check(span: tuple[int, int]) -> tuple[Array, ...]:
        placed, apart = placer.place_known(checked[slice(*span)], own[slice(*span)])
        return *placed, apart

    placer.lookup  # noqa: B018  # built before the threads share it
    parts = blocks.run(check, blocks.spans(len(own), AT_ONCE), "Finding the reference figures")
    *found, apart = map(np.concatenate, zip(*parts, strict=True))
    known = np.concatenate([reserve.drawn_codes, reserve.added_codes])
    placer = placer.calibrated(known, found[0], apart, np.arange(len(own)) < n_drawn)
    counts = np.bincount(outcomes_of(placer, Placed(*found))[:n_drawn], minlength=len(reserve.sizes) + 1)
    about = {"name": result.name, "verdict": result.verdict, "space": result.space}
    return Reference(
        about | {key: result.clusters[key].tolist() for key in WORDS},
        reserve.columns,
        reserve.space,
        reserve.names,
        reserve.sizes,
        rows,
        codes,
        placer.reach,
        counts,
        Placed(*(part[:n_kept] for part in found)),
    )
