"""Write a k-means or a mixture into a model's file, and read it back."""

from dataclasses import asdict, fields
from typing import Any, get_args

import numpy as np

from ..._base.types import Array, Matrix
from ...cluster.predictor import PLAIN_FORMS, Chain, Form, Predictor
from ...geometry.coding import Coding, ColumnCode
from ...geometry.saved_space import SavedSpace
from .archive import numbers, require

_ARRAYS = ("origin", "weights", "offsets", "factors", "axes")


def entry_of(predictor: Predictor) -> dict[str, Any]:
    """Return a predictor's entry in the model's JSON document."""
    columns = map(asdict, predictor.coding.columns) if predictor.coding else ()
    return {
        "form": predictor.form,
        "arrays": [name for name in _ARRAYS if getattr(predictor, name) is not None],
        "coding": [{name: np.asarray(value).tolist() for name, value in each.items()} for each in columns],
    }


def arrays_of(chain: Chain) -> dict[str, Array]:
    """Return the predictors' arrays, under the names that they have in the file."""
    parts = ((f"predictor_{i}_{key}", getattr(each, key)) for i, each in enumerate(chain) for key in _ARRAYS)
    return {name: part for name, part in parts if part is not None}


def read(entries: Any, arrays: dict[str, Array], space: SavedSpace, row: Matrix, n_clusters: int) -> Chain:
    """Return the saved predictors. Each is tried on one kept ``row``, which fails if a shape is wrong."""
    require(isinstance(entries, list), "predictor")
    chain = []
    for at, entry in enumerate(entries):
        require(entry["form"] in get_args(Form) and set(entry["arrays"]) <= set(_ARRAYS), "predictor")
        require((entry["form"] in PLAIN_FORMS) == (entry["coding"] == []), "predictor")
        keys = {name: f"predictor_{at}_{name}" for name in entry["arrays"]}
        parts = {name: numbers(arrays, key, arrays[key].shape) for name, key in keys.items()}
        coding = Coding(tuple(map(_column, entry["coding"]))) if entry["coding"] else None
        chain.append(predictor := Predictor(entry["form"], **parts, coding=coding))
        require(predictor.offsets.shape == predictor.weights.shape[:1] == (n_clusters,), "predictor")
        require(predictor.predict(space, row).shape == (1,), "predictor")
    return tuple(chain)


def _column(entry: dict[str, Any]) -> ColumnCode:
    values: dict[str, Any] = {each.name: entry[each.name] for each in fields(ColumnCode)}
    require(all(np.isfinite(np.array(value, np.float64)).all() for value in values.values()), "predictor")
    values.update({name: np.array(values[name], np.float64) for name in ("levels", "shares")})
    column = ColumnCode(**values)
    require(type(column.place) is int and column.spread > 0 and column.weight > 0, "predictor")
    levels, shares = column.levels, column.shares
    require(levels.ndim == shares.ndim == 1 and 0 < len(levels) <= len(shares), "predictor")
    return column
