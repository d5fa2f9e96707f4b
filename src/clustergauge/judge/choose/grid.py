"""The user's own estimator at each point of their grid, as candidates of a search."""

from dataclasses import replace
from typing import Any

from ..._base.errors import as_input_error
from ..._base.notes import Note
from ...models.model import call_text, unwrapped
from ..candidates import Candidate
from ..opening import open_study
from ..options import SearchOptions
from ..study import Study


def open_search(X: Any, options: SearchOptions, warnings: list[Note]) -> tuple[Study, list[Candidate]]:
    from sklearn.base import clone
    from sklearn.model_selection import ParameterGrid

    if options.estimator is None:
        return open_study(X, {}, options, warnings)
    estimator = unwrapped(options.estimator)
    with as_input_error():
        points = list(ParameterGrid(options.grid or {}))
        # A point that sets nothing is the model itself, which may be fitted already.
        models = [
            clone(estimator).set_params(**clone(point, safe=False)) if point else estimator
            for point in points
        ]
    study, candidates = open_study(
        X, {str(place): model for place, model in enumerate(models)}, options, warnings
    )
    return study, [_named(candidate, point) for candidate, point in zip(candidates, points, strict=True)]


def _named(candidate: Candidate, point: dict[str, Any]) -> Candidate:
    clusterer = candidate.clusterer
    assert clusterer is not None
    if candidate.call == clusterer.name and "random_state" not in point:
        short_name = clusterer.short_name
    else:  # such as a pipeline, whose calls all begin alike
        short_name = call_text(
            candidate.method, {name.rpartition("__")[2]: value for name, value in point.items()}
        )
    on_every_row = candidate.labels is not None or clusterer.runs_on_every_row(candidate.space)
    return replace(candidate, name=candidate.call, short_name=short_name, on_every_row=on_every_row)
