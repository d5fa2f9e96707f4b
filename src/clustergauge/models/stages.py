"""Run pipelines' transformers, each distinct one once, and keep what comes out of each."""

import contextlib
import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from .._base.errors import InputError, refusal
from .._base.types import Scale
from .._base.warning_capture import CapturedWarning, capturing_warnings
from ..compute import blas
from ..data.containers.arrays import as_matrix, is_sparse

_ROUNDING = 1e-9  # relative to a column's mean magnitude


@dataclass(frozen=True, eq=False)
class Stage:
    """The rows as they are after some steps of a pipeline, with those steps' names and warnings."""

    rows: Any
    columns: Sequence[str] | None
    scale: Scale = "none"  # applied before the first step
    from_table: bool = False  # whether the pipeline chose its own columns
    steps: tuple[str, ...] = ()
    warnings: tuple[CapturedWarning, ...] = ()


@dataclass
class Stages:
    """A cache of transformers' outputs, in which pipelines that give equal rows share one ``Stage``."""

    _by_step: dict[tuple[Stage, str | None], Stage] = field(default_factory=dict)
    _distinct: list[Stage] = field(default_factory=list)

    def run(self, start: Stage, transformers: Sequence[Any], fit: bool) -> list[Stage]:
        """Return the stage after each transformer. With ``fit``, a copy of each is fitted first."""
        path = [start]
        for transformer in transformers:
            key = path[-1], _digest((transformer, fit))
            if key[1] is None or key not in self._by_step:
                self._by_step[key] = self._known_as(_after(path[-1], transformer, fit), path)
            path.append(self._by_step[key])
        return path[1:]

    def _known_as(self, stage: Stage, path: list[Stage]) -> Stage:
        """Return a cached stage with equal rows, or cache this one. A pipeline's own ``path`` never matches.

        Otherwise a step that changes nothing would be missing from the names of the steps.
        """
        for known in self._distinct:
            if known not in path and _are_equal(known.rows, stage.rows):
                return known
        self._distinct.append(stage)
        return stage


def _are_equal(first: Any, second: Any) -> bool:
    """Return whether two outputs are equal up to rounding, as of ``fit_transform`` and ``transform``."""
    forms = [
        (type(rows), getattr(rows, "shape", None), list(map(str, getattr(rows, "columns", ()))))
        for rows in (first, second)
    ]
    if forms[0] != forms[1]:
        return False
    try:
        first, second = as_matrix(first), as_matrix(second)
    except InputError:  # The rows are not numeric yet.
        return (digest := _digest(first)) is not None and digest == _digest(second)
    if is_sparse(first):
        return bool(abs(first - second).max() <= _ROUNDING * abs(first).max())
    sizes = np.nan_to_num(np.abs(first.astype(float))).mean(axis=0)
    are_close = np.abs(first.astype(float) - second) <= _ROUNDING * sizes
    return bool(np.all(are_close | (np.isnan(first) & np.isnan(second))))


def _digest(value: Any) -> str | None:
    try:
        return joblib.hash(value)
    except Exception:  # The value cannot be pickled. It may hold a lambda, for example.
        return None


def _after(stage: Stage, transformer: Any, fit: bool) -> Stage:
    given, name = copy.deepcopy(stage.rows), type(transformer).__name__  # Some steps work in place.
    try:
        with capturing_warnings() as caught, blas.one_thread():
            transformer = clone(transformer, safe=False) if fit else transformer
            rows = make_pipeline(transformer).fit_transform(given) if fit else transformer.transform(given)
    except (ValueError, TypeError, LookupError, AttributeError) as error:  # The step got the wrong columns.
        raise refusal(error, f"The pipeline's {name} failed: {' '.join(str(error).split())}") from error
    columns = getattr(rows, "columns", None)
    if columns is None:
        with contextlib.suppress(AttributeError, TypeError, ValueError):  # A step need not name its output.
            known = None if hasattr(transformer, "feature_names_in_") else stage.columns
            columns = transformer.get_feature_names_out(known)
    names = None if columns is None else [str(column) for column in columns]
    steps, warnings = (*stage.steps, name), (*stage.warnings, *caught)
    return Stage(rows, names, stage.scale, stage.from_table, steps, warnings)


def wants_the_table(transformer: Any) -> bool:
    """Return whether a step may pick columns or read text, and so needs the whole table, ids included."""
    if isinstance(transformer, FrozenEstimator):
        return wants_the_table(transformer.estimator)
    if isinstance(transformer, FunctionTransformer):
        return not (transformer.func is None or isinstance(transformer.func, np.ufunc))
    is_third_party = not type(transformer).__module__.startswith("sklearn.")
    if is_third_party or isinstance(transformer, ColumnTransformer | FeatureUnion):
        return True
    takes = get_tags(transformer).input_tags
    return bool(takes.string or takes.categorical or not takes.two_d_array)
