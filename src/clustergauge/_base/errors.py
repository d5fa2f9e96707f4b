"""The errors that are the user's to mend. Any other is a fault of ours."""

import contextlib
from collections.abc import Collection, Iterator
from numbers import Integral, Real


class InputError(ValueError):
    """The data, the labels or an option cannot be used. The message says why, and what to do."""

    def __init__(self, message: str) -> None:  # gives this public name a signature that inspect can read
        super().__init__(message)


class OptionError(InputError, TypeError):
    """A bad option. It is both kinds of error, as scikit-learn's is, so either handler catches it."""


class Undefined(InputError):
    """A score does not exist for this input; the message says why."""


def refusal(error: Exception, message: str) -> InputError:
    """Ours in place of a library's error. A handler of TypeError still catches what it caught."""
    return (OptionError if isinstance(error, TypeError) else InputError)(message)


@contextlib.contextmanager
def borrowing(before: str = "", after: str = "") -> Iterator[None]:
    """Around a call that hands the user's input to another library, whose complaint is then a refusal."""
    try:
        yield
    except (InputError, AttributeError):  # the second lets scikit-learn's NotFittedError keep its name
        raise
    except (ValueError, TypeError) as error:
        raise refusal(error, f"{before}{error}{after}") from error


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not (isinstance(value, str | Real) and value in choices):
        raise OptionError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number of at least {least}, not {value!r}.")
