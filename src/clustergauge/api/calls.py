"""From the fields of the options to a function's keywords, and back to the Python that repeats a run."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from .._base import alerts
from .._base.notes import Note
from ..cluster.clusterer import Clusterer
from ..compute import blocks
from ..judge.candidates import clusterer_for
from ..judge.options import Options
from ..models.model import is_model, unwrapped

Function = TypeVar("Function", bound=Callable[..., Any])
_OF_ROWS = ("labels", "truth", "batch", "describe", "sample_weight")
_LONGEST_SHOWN = 30  # items of a list


def taking(options: type[Options]) -> Callable[[Function], Function]:
    """Spell out a function's ``**options``, for help() and for the error on a mistyped one."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        signature = signature.replace(parameters=[*own, *inspect.signature(options).parameters.values()])

        @functools.wraps(function)
        def checked(*args: Any, **keywords: Any) -> Any:
            try:
                signature.bind(*args, **keywords)
            except TypeError as error:
                raise TypeError(f"{function.__name__}(): {error}") from None
            return function(*args, **keywords)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        return cast(Function, checked)

    return decorate


def name_of(value: Any) -> str | None:
    """None unless it is something that clusters."""
    if isinstance(value, Clusterer):
        return value.name
    return clusterer_for(unwrapped(value)).name if is_model(value) else None


def shown(value: Any, stand_in: str) -> str:
    """An argument as it would be typed, or a variable's name if it is bulky."""
    if stand_in == "column_weights" and isinstance(value, dict) and len(value) <= _LONGEST_SHOWN:
        return repr({name: float(weight) for name, weight in value.items()})
    is_short_list = isinstance(value, list | tuple) and len(value) <= _LONGEST_SHOWN
    items = value if is_short_list and stand_in not in _OF_ROWS else [value]
    return name_of(value) or (
        repr(value) if all(isinstance(item, str | int | float) for item in items) else stand_in
    )


def call_of(function: str, first: str, options: Options) -> str:
    changed = [
        f"{field.name}={shown(value, field.name)}"
        for field in dataclasses.fields(options)
        if (value := getattr(options, field.name)) is not field.default
        and (field.default is None or field.name == "metric" or repr(value) != repr(field.default))
    ]
    return f"clustergauge.{function}({', '.join([first, *changed])})"


@contextlib.contextmanager
def working(options: Options) -> Iterator[list[Note]]:
    with blocks.threads(options.n_jobs), alerts.collecting() as warnings:
        yield warnings
