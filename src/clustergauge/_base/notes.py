"""What a result tells the user, under codes that programs can rely on."""

from dataclasses import dataclass
from typing import ClassVar

from .row_values import with_row_values


@dataclass(frozen=True)
class Note:
    """A finding about a clustering, or a decision made on the user's behalf."""

    code: str
    message: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "_marked", self.message)
        object.__setattr__(self, "message", with_row_values(self.message))

    @property
    def marked(self) -> str:
        """Return the message with its ``RowValue`` marks. Use this to build a longer note from this one."""
        return self.__dict__["_marked"]


class Finding:
    """Something that could mislead, as a record of its figures. ``views/sentences/`` puts it in words."""

    code: ClassVar[str]
