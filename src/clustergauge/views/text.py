"""Make the user's text safe to show: no markup, and no character that a terminal would obey."""

import re

from rich.text import Text

from .._base.row_values import with_row_values

_CONTROLS = re.compile(
    "[\x00-\x1f\x7f-\x9f"  # controls
    "\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"  # marks that turn or break a line
    "\ud800-\udfff\ufffe\uffff]"  # not characters at all
)
_PLAINER = {"─": "-", "–": "-", "−": "-", "…": "...", "×": "x", "±": "+/-", "°": " deg"}


def harmless(text: str) -> str:
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def within(text: str, encoding: str | None) -> str:
    """Return the text as a console with this encoding can show it. Escapes keep labels distinct."""
    encoding = encoding or "utf-8"
    lacking = {ord(sign): other for sign, other in _PLAINER.items() if not sign.encode(encoding, "ignore")}
    return text.translate(lacking).encode(encoding, "backslashreplace").decode(encoding)


def plain(text: str, style: str = "") -> Text:
    return Text(harmless(with_row_values(text)), style)


def clipped(text: object, most: int) -> str:
    line = " ".join(str(text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
