"""The user's text as text: no markup, and no character that a terminal would obey."""

import re

from rich.text import Text

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def plain(text: str, style: str = "") -> Text:
    return Text(harmless(text), style)
