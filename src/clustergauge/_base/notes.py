"""A sentence for the user with a code that programs can rely on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """A finding about a clustering, or a decision made on the user's behalf."""

    code: str
    message: str
