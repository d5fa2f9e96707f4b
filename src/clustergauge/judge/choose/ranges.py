"""The range of its main parameter over which a search's winner stays the same."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from ..._base.types import Array
from ...cluster.clusterer import Clusterer
from ...compute import blocks
from ...data.labels.codes import encode
from ...hierarchy.agreement import SAME_CLUSTERING, match
from .trials import Trial, Trials


def holds_over(trials: Trials, winner: Trial) -> dict[str, Any] | None:
    candidate, clusterer = winner.candidate, winner.candidate.clusterer
    if clusterer is None or winner.fit is None:  # its labels come from a fit that was not ours
        return None

    def is_same(codes: Array) -> bool:
        return match(winner.codes, codes) >= SAME_CLUSTERING

    def gives_same(other: Clusterer) -> bool:
        return is_same(encode(trials.fit(other, candidate).labels).partition("exclude").codes)

    def end_of(walk: Iterator[Clusterer]) -> Clusterer:
        return [next(walk), *itertools.takewhile(gives_same, walk)][-1]

    main, own = clusterer.main_parameter, clusterer.parameters
    if main and (walks := clusterer.walks(trials.brief_for(candidate.space))):
        low, high = (end.setting(main) for end in blocks.run(end_of, walks, "Finding the range"))
        return {"parameter": main, "low": low, "high": high}

    kin = [
        (trial.candidate.clusterer, trial.codes)
        for trial in trials.all
        if trial.candidate.method == candidate.method
        and trial.labels is not None
        and trial.candidate.clusterer
    ]
    for name in sorted(own, key=lambda name: name != main):
        values = [other.setting(name) for other, _ in kin]
        if not all(isinstance(value, int | float) for value in values) or len(set(values)) < 2:
            continue
        same = {value for value, (_, codes) in zip(values, kin, strict=True) if is_same(codes)}
        below = max((value for value in set(values) - same if value < own[name]), default=-math.inf)
        above = min((value for value in set(values) - same if value > own[name]), default=math.inf)
        run = [value for value in same if below < value < above]
        return {"parameter": name, "low": min(run), "high": max(run)}
    return None
