"""The user's own estimator at each point of their grid, as candidates of a search."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..._base.errors import as_input_error
from ..._base.notes import Note
from ...data.containers.tensors import without_tensors
from ...models.model import call_text, unwrapped
from ..candidates import Candidate
from ..opening import open_study
from ..options import SearchOptions
from ..study import Study


def open_search(X: Any, options: SearchOptions, warnings: list[Note]) -> tuple[Study, list[Candidate]]:
    """Read the data, and return its study and a candidate for each point of the user's grid, if any."""
    from sklearn.model_selection import ParameterGrid

    if options.estimator is None:
        return open_study(X, {}, options, warnings)
    with as_input_error():
        points = list(ParameterGrid(_readable(options.grid or {})))
    return open_grid(X, unwrapped(options.estimator), points, options, warnings)


def _readable(grid: Any) -> Any:
    """Return a grid, or a list of grids, with its tensors as the arrays that scikit-learn takes."""
    if isinstance(grid, Mapping):
        return {name: without_tensors(values) for name, values in grid.items()}
    return list(map(_readable, grid)) if isinstance(grid, list | tuple) else grid


def open_grid(
    X: Any, estimator: Any, points: list[dict[str, Any]], options: SearchOptions, warnings: list[Note]
) -> tuple[Study, list[Candidate]]:
    """Read the data, and return its study and the estimator's candidate at each point."""
    from sklearn.base import clone

    with as_input_error():
        # A point that sets nothing is the model itself, which may be fitted already.
        models = {
            str(at): clone(estimator).set_params(**clone(point, safe=False)) if point else estimator
            for at, point in enumerate(points)
        }
    study, candidates = open_study(X, models, options, warnings)
    return study, [_named(candidate, point) for candidate, point in zip(candidates, points, strict=True)]


def _named(candidate: Candidate, point: dict[str, Any]) -> Candidate:
    clusterer = candidate.clusterer
    assert clusterer is not None
    short_name = clusterer.short_name
    if candidate.call != clusterer.name or "random_state" in point:
        # The usual short name would not tell apart pipelines or seeds, so show the point of the grid.
        settings = {name.rpartition("__")[2]: value for name, value in point.items()}
        short_name = call_text(candidate.method, settings)
    on_every_row = candidate.labels is not None or clusterer.runs_on_every_row(candidate.space)
    return replace(candidate, name=candidate.call, short_name=short_name, on_every_row=on_every_row)
