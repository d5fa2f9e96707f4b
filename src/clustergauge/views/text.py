"""Make the user's text safe to show: no markup, and no character that a terminal would obey."""

import re

from rich.text import Text

from .._base.row_values import with_row_values

_CONTROLS = re.compile(
    "[\x00-\x1f\x7f-\x9f"  # controls
    "\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"  # marks that turn or break a line
    "\ud800-\udfff\ufffe\uffff]"  # not characters at all
)
_UNSAFE_IN_JSON = re.compile(f"{_CONTROLS.pattern}|[<>&\ufdd0-\ufdef]")
_DIRECTION_MARKS = "\u061c\u200e\u200f"
_NUMBER = re.compile(r"[-+−<>]?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?%?")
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


def inert(text: str) -> str:
    """Return text for a page. Unlike a terminal, it can confine the marks that right-to-left text needs."""
    return _CONTROLS.sub(lambda found: found[0] if found[0] in _DIRECTION_MARKS else harmless(found[0]), text)


def escaped_json(written: str) -> str:
    """Return JSON with the same values, but no character that could disturb the file that holds it."""
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", written)


def clipped(text: object, most: int) -> str:
    """Return the text on one line of at most ``most`` characters. A number is kept whole or dropped whole."""
    line = " ".join(str(text).split())
    if len(line) <= most:
        return line
    end = most - 1
    # A text that is one long number, such as an id, has to be cut.
    end = next((at.start() or end for at in _NUMBER.finditer(line) if at.start() < end < at.end()), end)
    return f"{line[:end].rstrip(' (')}…"
