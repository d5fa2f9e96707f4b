"""Run pipelines' transformers, each distinct one once, and keep what comes out of each."""

import contextlib
import copy
from collections.abc import Iterator, Sequence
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

_ROUNDING = 1e-9  # of a column's usual size


@dataclass(frozen=True, eq=False)
class Stage:
    """The rows at some point of a pipeline."""

    rows: Any
    columns: Sequence[str] | None
    scale: Scale = "none"  # applied before the first step
    from_table: bool = False  # whether the pipeline chose its own columns
    steps: tuple[str, ...] = ()
    warnings: tuple[CapturedWarning, ...] = ()


@dataclass
class Stages:
    """Pipelines whose steps give equal rows get the same ``Stage``."""

    _by_step: dict[tuple[Stage, str | None], Stage] = field(default_factory=dict)
    _distinct: list[Stage] = field(default_factory=list)

    def run(self, start: Stage, transformers: Sequence[Any], fit: bool) -> list[Stage]:
        path = [start]
        for transformer in transformers:
            key = path[-1], _digest((transformer, fit))
            if key[1] is None or key not in self._by_step:
                self._by_step[key] = self._known_as(_after(path[-1], transformer, fit), path)
            path.append(self._by_step[key])
        return path[1:]

    def _known_as(self, stage: Stage, path: list[Stage]) -> Stage:
        """A step that changes nothing still gets a stage, so that the space is named after it."""
        for known in self._distinct:
            if known not in path and _are_equal(known.rows, stage.rows):
                return known
        self._distinct.append(stage)
        return stage


def _are_equal(first: Any, second: Any) -> bool:
    """But for rounding, which differs between ``fit_transform`` and ``transform``, and with the layout."""
    forms = [
        (type(rows), getattr(rows, "shape", None), list(map(str, getattr(rows, "columns", ()))))
        for rows in (first, second)
    ]
    if forms[0] != forms[1]:
        return False
    try:
        first, second = as_matrix(first), as_matrix(second)
    except InputError:  # not numbers yet
        return (digest := _digest(first)) is not None and digest == _digest(second)
    if is_sparse(first):
        return bool(abs(first - second).max() <= _ROUNDING * abs(first).max())
    sizes = np.nan_to_num(np.abs(first.astype(float))).mean(axis=0)
    return bool(
        np.all(
            (np.abs(first.astype(float) - second) <= _ROUNDING * sizes) | (np.isnan(first) & np.isnan(second))
        )
    )


def _digest(value: Any) -> str | None:
    try:
        return joblib.hash(value)
    except Exception:  # it cannot be pickled, as a lambda cannot
        return None


def _after(stage: Stage, transformer: Any, fit: bool) -> Stage:
    given, name = copy.deepcopy(stage.rows), type(transformer).__name__  # some steps work in place
    with capturing_warnings() as heard, blas.one_thread(), _failing_as_input(name):
        if fit:
            transformer = clone(transformer, safe=False)
        rows = make_pipeline(transformer).fit_transform(given) if fit else transformer.transform(given)
    columns = getattr(rows, "columns", None)
    if columns is None:
        with contextlib.suppress(AttributeError, TypeError, ValueError):  # a step need not name its output
            known = None if hasattr(transformer, "feature_names_in_") else stage.columns
            columns = transformer.get_feature_names_out(known)
    names = None if columns is None else [str(column) for column in columns]
    return Stage(rows, names, stage.scale, stage.from_table, (*stage.steps, name), (*stage.warnings, *heard))


@contextlib.contextmanager
def _failing_as_input(name: str) -> Iterator[None]:
    """These are what a step raises when it is given columns or types that it was not made for."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise refusal(error, f"The pipeline's {name} failed: {' '.join(str(error).split())}") from error


def wants_the_table(transformer: Any) -> bool:
    """Whether it may pick columns by name or read text. The others would measure a column of ids."""
    if isinstance(transformer, FrozenEstimator):
        return wants_the_table(transformer.estimator)
    if isinstance(transformer, FunctionTransformer):
        return not (transformer.func is None or isinstance(transformer.func, np.ufunc))
    if isinstance(transformer, ColumnTransformer | FeatureUnion):
        return True
    if not type(transformer).__module__.startswith("sklearn."):
        return True
    takes = get_tags(transformer).input_tags
    return bool(takes.string or takes.categorical or not takes.two_d_array)
