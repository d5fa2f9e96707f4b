"""From a sample of later rows: which clusters moved or spread, and what groups are new."""

from typing import Any

import numpy as np

from ..._base.types import Array, Matrix
from ...compute import blocks
from ...data.arrays import stack
from ...structure import drift
from ...structure.newcomers import FEWEST_SEARCHED, MOST_SEARCHED, NewGroups, Pool
from .describing import Setting, changed_columns
from .reference import Reference
from .sweep import Sampled, groups_by

_MOST_COMPARED = 200  # clusters, the largest; a further one seldom has the rows for a test
_STILL_ITS_OWN = 3  # times its reach; a farther row is a stray, and no part of its shape
_MOSTLY = 0.6  # of the rows; a new kind of them seldom takes more
_MORE_GAPS = 0.1  # of the rows; a broken feed leaves more


def find_groups(
    reference: Reference, sample: Sampled, order: Array, has_more_novel: bool, rng: np.random.Generator
) -> tuple[NewGroups | None, Array]:
    """With the group of each sampled row, or -1. ``order`` shuffles the sample."""
    groups, n_then = np.full(len(order), -1), min(len(reference.sample.codes), MOST_SEARCHED)
    if len(order) < drift.FEWEST_ROWS:
        return None, groups
    now = order[: max(n_then, FEWEST_SEARCHED)]
    mixed, k = rng.permutation(n_then + len(now)), reference.n_clusters
    found = Pool(
        reference.space.around(stack([reference.rows[:n_then], sample.rows[now]])[mixed]),
        mixed >= n_then,
        np.concatenate([reference.sample.codes[:n_then], sample.winners[now]])[mixed],
        np.concatenate([reference.outcomes[:n_then], sample.outcomes[now]])[mixed] > k,
        k,
    ).new_groups(has_more_novel, rng)
    if found is None:
        return None, groups
    hosted = np.flatnonzero(np.isin(sample.winners, found.hosts))
    groups[hosted] = groups_by(found.voters, reference.space.measured(sample.rows[hosted]))
    is_whole = len(np.unique(groups[groups >= 0])) == len(found.nearest)
    return (found, groups) if is_whole else (None, np.full(len(order), -1))


def shape_columns(
    reference: Reference, setting: Setting, sample: Sampled, order: Array, groups: Array, may_test: bool
) -> dict[str, Any]:
    """Of the sampled rows outside new groups. ``order`` shuffles the sample."""
    k, first, limits = reference.n_clusters, reference.sample, _STILL_ITS_OWN * reference.reach
    before = np.where(first.lengths <= limits[first.codes], first.codes, k)
    won = np.where(sample.lengths <= limits[sample.winners], sample.winners, k)[order]
    after = np.where(groups[order] < 0, won, k)
    sizes = np.minimum(*(np.bincount(codes, minlength=k + 1)[:k] for codes in (before, after)))
    tested = np.argsort(-sizes, kind="stable")[: _MOST_COMPARED * may_test]
    tested = tested[sizes[tested] >= drift.FEWEST_IN_SHAPE].tolist()

    def compare(code: int) -> tuple[Any, ...]:
        then = np.flatnonzero(before == code)[: drift.MOST_IN_SHAPE]

        def beside(codes: Array) -> Matrix:
            return stack([reference.rows[then], sample.rows[order[codes == code][: len(then)]]])

        shape = drift.compare_shapes(reference.space.around(beside(after)), len(then))
        moved = shape.has_moved(part := sizes[code] / sizes[tested].sum())
        # From all of its rows, as what a new group leaves of them may be lopsided
        changes = changed_columns(setting.study_of(beside(won)), len(then)) if moved else []
        return shape.shift, moved, changes, shape.spread, shape.has_spread(part)

    found: list[tuple[Any, ...]] = [(np.nan, False, [], np.nan, False) for _ in range(k)]
    for code, figures in zip(tested, blocks.run(compare, tested, "Comparing clusters"), strict=True):
        found[code] = figures
    keys = "shift", "moved", "changed_columns", "spread", "spread_changed"
    return {key: [figures[at] for figures in found] for at, key in enumerate(keys)}


def overall_changes(
    reference: Reference, setting: Setting, sample: Sampled, order: Array, groups: Array
) -> list[dict[str, Any]] | None:
    """The columns that changed most, if most rows are new. That is more often a unit than a population."""
    is_new = (sample.outcomes > reference.n_clusters) | (groups >= 0)
    if len(order) < drift.FEWEST_ROWS or is_new.mean() <= _MOSTLY:
        return None
    n_then = min(len(reference.sample.codes), MOST_SEARCHED)
    rows = stack([reference.rows[:n_then], sample.rows[order[:MOST_SEARCHED]]])
    return changed_columns(setting.study_of(rows), n_then)


def more_gaps(reference: Reference, now: Array) -> list[tuple[str, float, float]]:
    """Columns that are empty far more often than they were, with the shares then and now."""
    if not reference.space.schema:  # any gap then skips its row, which is reported
        return []
    then = np.isnan(reference.rows[: len(reference.sample.codes)]).mean(axis=0)
    worst = np.argsort(then - now, kind="stable")[: np.count_nonzero(now - then >= _MORE_GAPS)]
    return [(reference.space.schema[at].name, float(then[at]), float(now[at])) for at in worst.tolist()]
