"""The range of its main parameter over which a search's winner stays the same."""

from dataclasses import replace
from typing import Any

from ..._base.types import Array
from ...data.labels import encode
from ...structure.agreement import SAME_CLUSTERING, match
from .. import clusterers
from ..clusterers import Density
from .proposals import rounded_down, spelt
from .trials import Trial, Trials

_STEP, _MOST_STEPS = 1.1, 25


def holds_over(trials: Trials, winner: Trial) -> dict[str, Any] | None:
    def is_same(codes: Array) -> bool:
        return match(winner.codes, codes) >= SAME_CLUSTERING

    if isinstance(winner.clusterer, Density):
        space, in_km, ends = trials.sample.space, trials.study.dataset.in_degrees, []
        for step in (1 / _STEP, _STEP):
            eps = winner.clusterer.radius(space)
            for _ in range(_MOST_STEPS):
                further = rounded_down(eps * step, in_km)
                labels = trials.fit(replace(winner.clusterer, eps=spelt(further, in_km)), winner.on_every_row)
                if not is_same(encode(labels).partition("exclude").codes):
                    break
                eps = further
            ends.append(spelt(eps, in_km))
        return {"parameter": "eps", "low": ends[0], "high": ends[1]}

    own = clusterers.parameters_of(winner.clusterer)
    kin = [trial for trial in trials.all if trial.method == winner.method and trial.labels is not None]
    for name in sorted(own, key=lambda name: not name.startswith(("n_c", "min_cluster"))):
        values = [getattr(trial.clusterer, name) for trial in kin]
        if not all(isinstance(value, int | float) for value in values) or len(set(values)) < 2:
            continue
        same = {value for value, trial in zip(values, kin, strict=True) if is_same(trial.codes)}
        below = max((value for value in set(values) - same if value < own[name]), default=-float("inf"))
        above = min((value for value in set(values) - same if value > own[name]), default=float("inf"))
        run = [value for value in same if below < value < above]
        return {"parameter": name, "low": min(run), "high": max(run)}
    return None
