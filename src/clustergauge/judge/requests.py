"""What `evaluate`, `compare` and `search` all do first: open a study and get labels for each candidate."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._base.types import Array
from ..compute.seeds import seed_from
from ..data.labels import Labels, encode
from ..metrics.inputs import check_scorable
from . import clusterers
from .dataset import Reading, load
from .stability import stability_of
from .study import Study


@dataclass(frozen=True)
class Entry:
    name: str
    labels: Labels
    clusterer: Any = None

    def stability(self, study: Study) -> Array | None:
        if self.clusterer is None:
            return None
        return stability_of(self.clusterer, study.space, self.labels.partition("exclude"), study.seed)


def open_study(
    X: Any, candidates: dict[str, Any], options: dict[str, Any]
) -> tuple[Study, dict[str, Labels]]:
    """``options`` are the arguments that the three functions share. Also returns the given labels."""
    reading = Reading(
        options["metric"],
        options["scale"],
        _as_list(options["columns"]),
        _as_list(options["ignore"]) or (),
        options["lat"],
        options["lon"],
    )
    given = {name: spec for name, spec in candidates.items() if not clusterers.is_clusterer(spec)}
    reading, notes = clusterers.with_their_metric(
        reading, filter(clusterers.is_clusterer, candidates.values())
    )
    dataset, labels, truth = load(X, given, options["truth"], reading)
    check_scorable(dataset.space)
    dataset = replace(dataset, decisions=dataset.decisions + notes)
    scores, seed = _as_list(options["scores"]), seed_from(options["rng"])
    return Study(dataset, truth, options["noise"], scores, bool(options["exact"]), seed), labels


def _as_list(names: Any) -> Sequence[Any] | None:
    return None if names is None else [names] if isinstance(names, str | int) else list(names)


def entry_for(study: Study, name: str, spec: Any, given: dict[str, Labels]) -> Entry:
    if name in given:
        return Entry(name, given[name])
    clusterer = clusterers.ready(spec, study.space, study.seed)
    return Entry(name, encode(clusterers.fit(clusterer, study.space)), clusterer)


def shown(value: Any, stand_in: str) -> str:
    """An argument as it would be typed, or a variable's name if it is bulky."""
    if clusterers.is_clusterer(value):
        return clusterers.name_of(value)
    items = (
        value
        if isinstance(value, list | tuple) and len(value) <= 30 and stand_in not in ("labels", "truth")
        else [value]
    )
    return repr(value) if all(isinstance(item, str | int | float) for item in items) else stand_in


def call_of(function: Callable[..., Any], first: str, options: dict[str, Any]) -> str:
    """The Python that repeats a run."""
    changed = [
        f"{name}={shown(options[name], name)}"
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY and repr(options[name]) != repr(parameter.default)
    ]
    return f"clustergauge.{function.__name__}({', '.join([first, *changed])})"
