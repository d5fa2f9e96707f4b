"""From a sample of later rows: which clusters moved or spread, and what groups are new."""

from typing import Any

import numpy as np

from ..._base.types import Array, Matrix
from ...compute import blocks
from ...data.containers.arrays import stack
from ..reference import Reference, are_strays, outcomes_of
from ..sweep import Sampled, groups_by
from . import statistics
from .describing import Setting, changed_columns
from .novel_clusters import FEWEST_SEARCHED, MOST_SEARCHED, NewGroups, Pool
from .sides import Sides

_MOST_COMPARED = 200  # clusters, the largest; a further one seldom has the rows for a test
_MOSTLY = 0.6  # of the rows; a new kind of them seldom takes more
_MORE_GAPS = 0.1  # of the rows; a broken feed leaves more


def find_groups(
    reference: Reference, sides: Sides, sample: Sampled, has_more_novel: bool, rng: np.random.Generator
) -> tuple[NewGroups | None, Array]:
    """With the group of each sampled row, or -1."""
    groups, n_then = np.full(len(sample.ids), -1), min(len(sides.then), MOST_SEARCHED)
    if len(sides.now) < statistics.FEWEST_ROWS or not n_then:
        return None, groups
    both = (
        sides.then.take(np.arange(n_then)),
        sides.now.take(np.arange(len(sides.now))[: max(n_then, FEWEST_SEARCHED)]),
    )
    mixed, k = rng.permutation(sum(map(len, both))), reference.n_clusters
    found = Pool(
        reference.space.around(stack([each.rows for each in both])[mixed]),
        mixed >= n_then,
        np.concatenate([each.placed.codes for each in both])[mixed],
        np.concatenate([reference.classifier.is_novel(each.placed) for each in both])[mixed],
        k,
    ).new_groups(has_more_novel, rng)
    if found is None:
        return None, groups
    if len(hosted := np.flatnonzero(np.isin(sample.winners, found.hosts))):
        groups[hosted] = groups_by(reference, found.voters, sample.rows[hosted])
    is_whole = len(np.unique(groups[groups >= 0])) == len(found.nearest)
    return (found, groups) if is_whole else (None, np.full(len(groups), -1))


def shares_beside_groups(
    reference: Reference, sides: Sides, groups: Array, shares: statistics.Shares
) -> statistics.Shares:
    """A new group's rows are no growth of the cluster that they were given to."""
    now, n_outcomes = sides.every, reference.n_clusters + 2
    outcomes = outcomes_of(reference.classifier, now.placed)
    grouped = np.bincount(outcomes, groups[now.places] >= 0, n_outcomes) / np.bincount(
        outcomes, None, n_outcomes
    ).clip(1)
    rest = statistics.without_growth(sides.first_tally, sides.later_tally, grouped[:-1])
    found = statistics.compare_the_rest(sides.first_tally, sides.later_tally, rest)
    return shares._replace(changed=found.changed, is_remixed=found.is_remixed)


def shape_columns(
    reference: Reference, setting: Setting, sides: Sides, groups: Array, may_test: bool
) -> dict[str, Any]:
    """Of the sampled rows outside new groups."""
    k = reference.n_clusters
    before, won = (
        np.where(are_strays(reference, each.placed), k, each.placed.codes) for each in (sides.then, sides.now)
    )
    after = np.where(groups[sides.now.places] < 0, won, k)
    sizes = np.minimum(*(np.bincount(codes, minlength=k + 1)[:k] for codes in (before, after)))
    tested = np.argsort(-sizes, kind="stable")[: _MOST_COMPARED * may_test]
    tested = tested[sizes[tested] >= statistics.FEWEST_IN_SHAPE].tolist()

    def compare(code: int) -> tuple[Any, ...]:
        then = np.flatnonzero(before == code)[: statistics.MOST_IN_SHAPE]

        def metadata(codes: Array) -> Matrix:
            return stack([sides.then.rows[then], sides.now.rows[np.flatnonzero(codes == code)[: len(then)]]])

        shape = statistics.compare_shapes(reference.space.around(metadata(after)), len(then))
        moved = shape.has_moved(part := sizes[code] / sizes[tested].sum())
        # From all of its rows, as what a new group leaves of them may be lopsided
        changes = changed_columns(setting.study_of(metadata(won)), len(then)) if moved else []
        return shape.shift, moved, changes, shape.spread, shape.has_spread(part)

    found: list[tuple[Any, ...]] = [(np.nan, False, [], np.nan, False) for _ in range(k)]
    for code, figures in zip(tested, blocks.run(compare, tested, "Comparing clusters"), strict=True):
        found[code] = figures
    keys = "shift", "moved", "changed_columns", "spread", "spread_changed"
    return {key: [figures[at] for figures in found] for at, key in enumerate(keys)}


def overall_changes(
    reference: Reference, setting: Setting, sides: Sides, groups: Array
) -> list[dict[str, Any]] | None:
    """The columns that changed most, if most rows are new. That is more often a unit than a population."""
    is_new = reference.classifier.is_novel(sides.now.placed) | (groups[sides.now.places] >= 0)
    if len(is_new) < statistics.FEWEST_ROWS or is_new.mean() <= _MOSTLY or not len(sides.then):
        return None
    then, now = (each.rows[:MOST_SEARCHED] for each in (sides.then, sides.now))
    return changed_columns(setting.study_of(stack([then, now])), then.shape[0])


def more_missing(reference: Reference, now: Array) -> list[tuple[str, float, float]]:
    """Columns that are empty far more often than they were, with the shares then and now."""
    if not reference.space.schema:  # any gap then skips its row, which is reported
        return []
    then = np.isnan(reference.rows[: len(reference.sample.codes)]).mean(axis=0)
    worst = np.argsort(then - now, kind="stable")[: np.count_nonzero(now - then >= _MORE_GAPS)]
    return [(reference.space.schema[at].name, float(then[at]), float(now[at])) for at in worst.tolist()]
