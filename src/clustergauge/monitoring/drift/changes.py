"""Compare the saved clusters' shares, centres and spreads, once the new groups are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.types import Array
from ...compute import blocks
from ...data.containers.arrays import stack
from ..reference import Reference
from . import statistics
from .describing import Describer
from .novel_clusters import MOST_SEARCHED
from .samples import Samples
from .statistics import ShareChanges

_MOST_COMPARED = 200  # Only this many of the largest clusters are compared. Others seldom have enough rows.
_MOSTLY = 0.6  # A real new population seldom exceeds this share of the rows.


@dataclass(frozen=True, eq=False)
class Comparison:
    """The original and the later sample of a model, with the new group of each sampled later row, or -1."""

    reference: Reference
    describer: Describer
    samples: Samples
    groups: Array

    def shares_outside_groups(self, shares: ShareChanges) -> ShareChanges:
        """Test the shares again, so that a new group does not count as growth of the cluster it overlaps."""
        _, _, now, first, later = self.samples
        outcomes, count = self.reference.classifier.outcomes(now.votes), self.reference.n_clusters + 2
        n_grouped = np.bincount(outcomes, self.groups[now.places] >= 0, count)
        rest = statistics.without_groups(first, later, n_grouped / np.bincount(outcomes, None, count).clip(1))
        found = statistics.compare_without_novel(first, later, rest)
        return shares._replace(changed=found.changed, mix_changed=found.mix_changed)

    def shape_columns(self, may_test: bool) -> dict[str, Any]:
        """Return the columns that say how far each cluster moved and spread, apart from any new group."""
        (then, now, *_), k = self.samples, self.reference.n_clusters
        are_outliers = self.reference.classifier.are_outliers
        before, won = (np.where(are_outliers(each.votes), k, each.votes.codes) for each in (then, now))
        after = np.where(self.groups[now.places] < 0, won, k)
        sizes = np.minimum(*(np.bincount(codes, minlength=k + 1)[:k] for codes in (before, after)))
        tested = np.argsort(-sizes, kind="stable")[: _MOST_COMPARED * may_test]
        tested = tested[sizes[tested] >= statistics.FEWEST_IN_SHAPE].tolist()

        def compare(code: int) -> tuple[Any, ...]:
            first = then.rows[np.flatnonzero(before == code)[: statistics.MOST_IN_SHAPE]]
            n_then, weight = first.shape[0], sizes[code] / sizes[tested].sum()
            later, whole = (np.flatnonzero(codes == code)[:n_then] for codes in (after, won))
            space = self.reference.space.around(stack([first, now.rows[later]]))
            shape = statistics.compare_shapes(space, n_then)
            moved = shape.has_moved(weight)
            # A move is described from all of the cluster's rows, as those outside a new group may be skewed.
            changes = self.describer.changed_columns(first, now.rows[whole]) if moved else []
            return shape.shift, moved, changes, shape.spread, shape.has_spread(weight)

        found = dict(zip(tested, blocks.run(compare, tested, "Comparing clusters"), strict=True))
        lines = [found.get(code, (np.nan, False, [], np.nan, False)) for code in range(k)]
        keys = "shift", "moved", "changed_columns", "spread", "spread_changed"
        return {key: [line[at] for line in lines] for at, key in enumerate(keys)}

    def overall_changes(self) -> list[dict[str, Any]] | None:
        """Return the most changed columns if most rows are new, as after a change of units, and else None."""
        then, now, *_ = self.samples
        is_new = self.reference.classifier.are_novel(now.votes) | (self.groups[now.places] >= 0)
        if len(is_new) < statistics.FEWEST_ROWS or is_new.mean() <= _MOSTLY or not len(then):
            return None
        return self.describer.changed_columns(then.rows[:MOST_SEARCHED], now.rows[:MOST_SEARCHED])
