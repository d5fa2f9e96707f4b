"""The range of one parameter over which a search's winner gives nearly the same clusters."""

import itertools
import math
from typing import Any

from ..._base.types import Array
from ...cluster.clusterer import Clusterer
from ...compute import blocks
from ...data.labels.codes import encode
from ...hierarchy.agreement import SAME_CLUSTERING, match
from .trials import Trial, Trials


def holds_over(trials: Trials, winner: Trial) -> dict[str, Any] | None:
    """Return a ``parameter`` of the winner, and the ``low`` and ``high`` values that keep its clusters.

    The winner is refitted at the settings that its ``walk`` yields. With none, earlier trials give the range.
    """
    candidate, clusterer = winner.candidate, winner.candidate.clusterer
    if clusterer is None or winner.fit is None:  # It came already fitted, so no setting was varied.
        return None

    def is_same(codes: Array) -> bool:
        return match(winner.codes, codes) >= SAME_CLUSTERING

    def gives_same(other: Clusterer) -> bool:
        return is_same(encode(trials.fit(other, candidate).labels).partition("exclude").codes)

    def end_of(upward: bool) -> Clusterer:
        walk = clusterer.walk(brief, upward)
        return [next(walk), *itertools.takewhile(gives_same, walk)][-1]

    main, own, brief = clusterer.main_parameter, clusterer.parameters, trials.brief_for(candidate.space)
    if main and any(clusterer.walk(brief, True)):
        low, high = (end.setting(main) for end in blocks.run(end_of, (False, True), "Finding the range"))
        return {"parameter": main, "low": low, "high": high}

    tried = [each for each in trials.all if each.candidate.method == candidate.method and each.labels]
    siblings = [(each.candidate.clusterer, each.codes) for each in tried if each.candidate.clusterer]
    for name in sorted(own, key=lambda name: name != main):
        values = [other.setting(name) for other, _ in siblings]
        if not all(isinstance(value, int | float) for value in values) or len(set(values)) < 2:
            continue
        same = {value for value, (_, codes) in zip(values, siblings, strict=True) if is_same(codes)}
        below = max((value for value in set(values) - same if value < own[name]), default=-math.inf)
        above = min((value for value in set(values) - same if value > own[name]), default=math.inf)
        run = [value for value in same if below < value < above]
        return {"parameter": name, "low": min(run), "high": max(run)}
    return None
