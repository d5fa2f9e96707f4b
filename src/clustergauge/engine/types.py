"""Type aliases and the error that every layer shares."""

from collections.abc import Callable, Collection
from numbers import Integral
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a two-dimensional NumPy array or a SciPy CSR array
Metric: TypeAlias = str | Callable[..., float]
Noise: TypeAlias = Literal["exclude", "cluster", "singletons"]
Scale: TypeAlias = Literal["none", "standard", "robust"]


class OptionError(ValueError, TypeError):
    """A bad option. It is both kinds of error, as scikit-learn's is, so either handler catches it."""


class Undefined(ValueError):
    """A score does not exist for this input; the message says why."""


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(value == choice for choice in choices):
        raise OptionError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number of at least {least}, not {value!r}.")
