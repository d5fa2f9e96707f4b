"""The sentence that says how distance was measured."""

from typing import Any

from ..._base.words import counted, listed
from ...geometry.distances.table import EUCLIDEAN, KINDS

_SCALES = {"none": "as given", "standard": "standardised", "robust": "scaled by their quartiles"}


def space_sentence(space: dict[str, Any]) -> str:
    weight = space.get("sample_weight")
    return _distance_sentence(space) + (f" Rows are weighted by {weight}." if weight else "")


def _distance_sentence(space: dict[str, Any]) -> str:
    metric, columns, pipeline = space["metric"], space["columns"], space.get("pipeline")
    kind, scaling = KINDS.get(metric, EUCLIDEAN), _SCALES[space["scale"]]
    distance = "Great-circle" if kind.on_earth else metric.capitalize()
    width = "" if columns is None else f" ({counted(len(columns), 'column')})"
    if pipeline:
        first = "" if space["scale"] == "none" else f" The data was first {scaling}."
        steps = listed(pipeline["steps"])
        return f"{distance} distance on the output of the pipeline's {steps}{width}.{first}"
    if kind.is_precomputed:
        return "Precomputed distances."
    logs = [f"column {name}" if name.isdigit() else name for name in space.get("log", ())]
    logged = f", with log(1 + x) of {listed(logs)}" * bool(logs)
    if "use_rep" in space:
        what = space["use_rep"] + width
    elif columns is None:
        what = "all columns"
    elif all(name.isdigit() for name in columns):
        what = f"column{'s' * (len(columns) > 1)} {listed(columns)}"
        what = counted(len(columns), "column") if len(columns) > 6 else what
    else:
        what = listed(columns, 8)
    if kind.is_mixed:
        weights = zip(columns or (), space["column_weights"], strict=False)
        unequal = [f"{name} {weight:g}" for name, weight in weights if weight != 1]
        return f"Gower's distance on {what}{logged}." + f" Weights: {listed(unequal)}." * bool(unequal)
    return f"{distance} distance " + (f"from {what}." if kind.on_earth else f"on {what}, {scaling}{logged}.")
