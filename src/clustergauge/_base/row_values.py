"""Values from the user's rows inside a message, marked so that a report without rows can remove them."""

import re

# Unicode reserves these noncharacters for a program's own use, so no real text holds them.
_START, _STAND_IN, _END = "\ufdd0", "\ufdd1", "\ufdd2"
_MARKED = re.compile(f"{_START}([^{_START}-{_END}]*){_STAND_IN}([^{_START}-{_END}]*){_END}")
_MARKS = re.compile(f"[{_START}-{_END}]")


class RowValue:
    """A cell, a row's id, or any other text that could reveal a single row.

    Format it into the message of a ``Note``. Marker characters around it survive f-strings and joins, so the
    note can show ``text`` normally, and ``stand_in`` where rows must not be shown.
    """

    def __init__(self, text: object, stand_in: str = "(not shown)") -> None:
        self._text, self._stand_in = _MARKS.sub("", str(text)), stand_in

    def __str__(self) -> str:
        return f"{_START}{self._text}{_STAND_IN}{self._stand_in}{_END}"

    __repr__ = __str__


def with_row_values(marked: str) -> str:
    return _MARKED.sub(r"\1", marked)


def without_row_values(marked: str) -> str:
    return _MARKED.sub(r"\2", marked)
