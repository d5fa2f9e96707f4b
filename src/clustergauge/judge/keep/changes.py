"""From a sample of later rows: which clusters moved or spread, and what groups are new."""

from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...data.arrays import stack
from ...structure import drift
from ...structure.newcomers import MOST_SEARCHED, new_groups
from ...structure.placing import Placer
from .describing import Setting, changed_columns
from .reference import Reference
from .sweep import Sampled, groups_by

_MOST_COMPARED = 200  # clusters, the largest; a further one seldom has the rows for a test
_STILL_ITS_OWN = 3  # times its reach; a farther row is a stray, and no part of its shape
_MORE_GAPS = 0.1  # of the rows; a broken feed leaves more


class Newcomers(NamedTuple):
    groups: Array  # of each sampled row, or -1
    nearest: list[int]  # each group's cluster
    voters: Placer  # says which group any other stray is in


def find_newcomers(reference: Reference, sample: Sampled, order: Array) -> Newcomers | None:
    """``order`` shuffles the sample."""
    strays = order[sample.outcomes[order] >= reference.n_clusters]
    if not len(strays):
        return None
    searched = reference.space.around(sample.rows[strays[:MOST_SEARCHED]])
    found = new_groups(reference.placer, searched, len(strays) / searched.n_rows / len(order))
    if found is None:
        return None
    groups = np.full(len(order), -1)
    groups[strays] = groups_by(found[0], reference.space.measured(sample.rows[strays], None))
    is_whole = len(np.unique(groups[groups >= 0])) == len(found[1])
    return Newcomers(groups, found[1], found[0]) if is_whole else None


def shape_columns(
    reference: Reference, setting: Setting, sample: Sampled, usable: Array, may_test: bool
) -> dict[str, Any]:
    """``usable`` are the sampled rows outside new groups, in random order."""
    k, first, limits = reference.n_clusters, reference.sample, _STILL_ITS_OWN * reference.reach
    before = np.where(first.lengths <= limits[first.codes], first.codes, k)
    after = np.where(sample.lengths <= limits[sample.winners], sample.winners, k)[usable]
    sizes = np.minimum(*(np.bincount(codes, minlength=k + 1)[:k] for codes in (before, after)))
    tested = np.argsort(-sizes, kind="stable")[: _MOST_COMPARED * may_test]
    tested = tested[sizes[tested] >= drift.FEWEST_IN_SHAPE].tolist()

    def compare(code: int) -> tuple[Any, ...]:
        then = np.flatnonzero(before == code)[: drift.MOST_IN_SHAPE]
        rows = stack([reference.rows[then], sample.rows[usable[after == code][: len(then)]]])
        shape, part = (
            drift.compare_shapes(reference.space.around(rows), len(then)),
            sizes[code] / sizes[tested].sum(),
        )
        moved = shape.has_moved(part)
        changes = changed_columns(setting.study_of(rows), len(then)) if moved else []
        return shape.shift, moved, changes, shape.spread, shape.has_spread(part)

    found: list[tuple[Any, ...]] = [(np.nan, False, [], np.nan, False) for _ in range(k)]
    for code, figures in zip(tested, blocks.run(compare, tested, "Comparing clusters"), strict=True):
        found[code] = figures
    keys = "shift", "moved", "changed_columns", "spread", "spread_changed"
    return {key: [figures[at] for figures in found] for at, key in enumerate(keys)}


def more_gaps(reference: Reference, now: Array) -> list[tuple[str, float, float]]:
    """Columns that are empty far more often than they were, with the shares then and now."""
    if not reference.space.schema:  # any gap then skips its row, which is reported
        return []
    then = np.isnan(reference.rows[: len(reference.sample.codes)]).mean(axis=0)
    worst = np.argsort(then - now, kind="stable")[: np.count_nonzero(now - then >= _MORE_GAPS)]
    return [(reference.space.schema[at].name, float(then[at]), float(now[at])) for at in worst.tolist()]
