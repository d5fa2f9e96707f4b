"""Everything that a model holds."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.types import Array, Matrix
from ...compute import blocks
from ...data.arrays import stack
from ...data.saved_columns import SavedColumns
from ...geometry.saved_space import SavedSpace
from ...geometry.trees.neighbours import Neighbours
from ...structure.drift import tally_of
from ...structure.placing import Placed, Placer
from ..results import Assessment

AT_ONCE = 2**11  # rows; their neighbours then stay in the cache
_TELLING = 0.6  # of the columns that its cluster's rows usually have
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
    is_sharp: bool
    # What assigning does to the first rows, each left out of its own vote. To compare with their true labels
    # would take the vote's own bias for drift.
    tally: Array
    sample: Placed  # of the first kept rows, which are a uniform sample

    @property
    def n_clusters(self) -> int:
        return len(self.names)

    @functools.cached_property
    def placer(self) -> Placer:
        return replace(
            _placer(self.space, self.rows, self.codes, self.sizes, self.reach), is_sharp=self.is_sharp
        )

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


def _are_telling(space: SavedSpace, rows: Matrix, codes: Array) -> Array:
    """Under Gower's distance a row of little but gaps is near to everything, so it is not kept."""
    if not space.kind.is_mixed:
        return np.ones(len(codes), bool)
    known = ~np.isnan(rows) @ space.weights
    return known >= _TELLING * (np.bincount(codes, known) / np.bincount(codes).clip(1))[codes]


def reference_of(result: Assessment) -> Reference:
    reserve = result._reserve
    if isinstance(reserve, str):
        raise InputError(reserve)
    n_drawn, n_first, n_labels = len(reserve.drawn_codes), reserve.n_drawn_kept, len(reserve.sizes)
    given = stack([reserve.drawn, reserve.added])
    known = np.concatenate([reserve.drawn_codes, reserve.added_codes])
    kept = np.r_[:n_first, n_drawn : len(known)]
    kept = kept[_are_telling(reserve.space, given, known)[kept]]
    if kept[0] >= n_first or (known[kept] == n_labels - 1).all():
        raise InputError(
            "The sample of this data holds no row of any cluster. Save from the clustered rows alone."
        )
    rows, codes, n_kept = given[kept], known[kept], np.count_nonzero(kept < n_first)
    untuned = _placer(reserve.space, rows, codes, reserve.sizes, np.zeros(n_labels))

    own, is_drawn = np.full(len(known), -1), reserve.added_places >= 0
    own[kept] = np.arange(len(kept))
    own[reserve.added_places[is_drawn]] = own[n_drawn:][is_drawn]
    checked = reserve.space.measured(given)

    def check(span: tuple[int, int]) -> tuple[Array, Array, Array]:
        return untuned.nearest_others(checked[slice(*span)], own[slice(*span)])

    untuned.lookup  # noqa: B018  # built before the threads share it
    parts = blocks.run(check, blocks.spans(len(own), AT_ONCE), "Finding the reference figures")
    keys, places, apart = map(np.concatenate, zip(*parts, strict=True))
    placer = untuned.tuned(known, Neighbours(keys, places))
    found = placer.vote(Neighbours(keys, places))
    placer = placer.calibrated(known, found.codes, apart, np.arange(len(own)) < n_drawn)
    tally = tally_of(outcomes_of(placer, found)[:n_drawn], found.support[:n_drawn], n_labels - 1)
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
        placer.is_sharp,
        tally,
        Placed(*(part[kept[:n_kept]] for part in found)),
    )
