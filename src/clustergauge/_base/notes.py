"""What a result tells the user, under codes that programs can rely on."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Note:
    """A finding about a clustering, or a decision made on the user's behalf."""

    code: str
    message: str


class Finding:
    """Something that could mislead, as a record of its figures. ``views/sentences.py`` puts it in words."""

    code: ClassVar[str]
