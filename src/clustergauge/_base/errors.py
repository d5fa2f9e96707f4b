"""The errors that are the user's to mend. Any other is a fault of ours."""

from collections.abc import Collection
from numbers import Integral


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
