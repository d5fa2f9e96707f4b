"""Errors in the user's input. Any other exception from the package is a bug."""

import contextlib
from collections.abc import Collection, Iterator
from numbers import Integral, Real


class InputError(ValueError):
    """The data, the labels or an option cannot be used. The message says why, and what to do."""

    def __init__(self, message: str) -> None:  # gives this public name a signature that inspect can read
        super().__init__(message)


class OptionError(InputError, TypeError):
    """An option is invalid. As in scikit-learn, this is both a ValueError and a TypeError."""


class Undefined(InputError):
    """A score does not exist for this input; the message says why."""


def refusal(error: Exception, message: str) -> InputError:
    """Return an InputError to replace a library's ``error``. If that is a TypeError, so is the result."""
    return (OptionError if isinstance(error, TypeError) else InputError)(message)


@contextlib.contextmanager
def as_input_error(before: str = "", after: str = "") -> Iterator[None]:
    """Turn a library's ValueError or TypeError about the user's input into an InputError."""
    try:
        yield
    except (InputError, AttributeError):  # scikit-learn's NotFittedError, an AttributeError, keeps its type.
        raise
    except (ValueError, TypeError) as error:
        raise refusal(error, f"{before}{error}{after}") from error


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not (isinstance(value, str | Real) and value in choices):
        raise OptionError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number of at least {least}, not {value!r}.")
