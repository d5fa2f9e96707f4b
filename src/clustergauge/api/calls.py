"""What the public calls share: their signatures, and the line of Python that repeats a run."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast

from .._base.errors import InputError
from ..cluster.clusterer import Clusterer
from ..judge.candidates import clusterer_for
from ..judge.options import Options
from ..models.model import is_model, unwrapped

Function = TypeVar("Function", bound=Callable[..., Any])
_PER_ROW_ARGUMENTS = ("labels", "truth", "batch", "describe", "sample_weight", "previous", "hints")
_LONGEST_SHOWN = 30  # A longer list is shown as a variable's name.


def taking(options: type[Options], without: Collection[str] = ()) -> Callable[[Function], Function]:
    """Return a decorator that lists ``**options`` in a function's signature, and rejects unknown ones."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        taken = (each for name, each in inspect.signature(options).parameters.items() if name not in without)
        signature = signature.replace(parameters=[*own, *taken])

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


def _clusterer_name(value: Any) -> str | None:
    """Return the name of a clusterer or a pipeline, or None for any other value."""
    if isinstance(value, Clusterer):
        return value.name
    return clusterer_for(unwrapped(value)).name if is_model(value) else None


def shown(value: Any, variable: str) -> str:
    """Return an argument as it would be typed in Python, or the variable's name if it is too long."""
    if variable == "column_weights" and isinstance(value, dict) and len(value) <= _LONGEST_SHOWN:
        return repr({name: float(weight) for name, weight in value.items()})
    is_short_list = isinstance(value, list | tuple) and len(value) <= _LONGEST_SHOWN
    items = value if is_short_list and variable not in _PER_ROW_ARGUMENTS else [value]
    is_literal = all(isinstance(item, str | int | float) for item in items)
    return _clusterer_name(value) or (repr(value) if is_literal else variable)


def call_of(function: str, first: str, options: Options) -> str:
    """Return the text of a call, with the arguments ``first`` and each option that is not at its default."""
    changed = [
        f"{field.name}={shown(value, field.name)}"
        for field in dataclasses.fields(options)
        if (value := getattr(options, field.name)) is not field.default
        and (field.default is None or field.name == "metric" or repr(value) != repr(field.default))
    ]
    return f"clustergauge.{function}({', '.join([first, *changed])})"


def labeling_name(labels: Any, options: Options) -> str:
    """Return the name of a clusterer, column or Series, or "labels". Raise if stability lacks a clusterer."""
    if (name := _clusterer_name(labels)) is not None:
        return name
    if options.stability:
        raise InputError("Stability comes from clustering again, so it needs a clusterer in place of labels.")
    name = labels if isinstance(labels, str) else getattr(labels, "name", None)
    return name if isinstance(name, str) and name and not hasattr(labels, "dask") else "labels"
