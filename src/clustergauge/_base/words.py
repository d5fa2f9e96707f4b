"""Numbers and lists as people write them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from .types import Array


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """Format a share as a percentage. Only exactly 0 gives 0%, and only exactly 1 gives 100%."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def number(value: float, digits: int = 3, resolution: float = 0.0) -> str:
    """Format a value to ``digits`` significant digits, or enough to show a difference of ``resolution``."""
    if value == 0 or not math.isfinite(value):
        return "0" if value == 0 else "–"
    power = math.floor(math.log10(abs(value)))
    if resolution > 0:
        digits = min(max(digits, power - math.floor(math.log10(resolution)) + 2), 15)
    if not -4 <= power < 15:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(digits - 1 - power, 0)}f}"


def listed(items: Sequence[Any] | Array, most: int = 6) -> str:
    """Join the first ``most`` items and count the rest, as in 'a, b and 3 more'."""
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def list_names(names: Iterable[Any], limit: int = 8) -> str:
    """Quote the first few names for a message."""
    quoted = [repr(str(name)) for name in names]
    return ", ".join(quoted[:limit]) + (f" and {len(quoted) - limit:,} more" if len(quoted) > limit else "")


def clusters_called(names: Sequence[Any] | Array) -> str:
    return f"{'Cluster' if len(names) == 1 else 'Clusters'} {listed(names)}"


def without_surrogates(value: Any) -> Any:
    """Replace lone surrogates in a string, such as half of a truncated emoji. Arrow cannot store them."""
    is_unicode = isinstance(value, str) and not value.isascii()
    return value.encode(errors="replace").decode() if is_unicode else value


def normalised_name(name: Any) -> str:
    """Normalise a name's case, spacing and accents. macOS can pass an accent apart from its letter."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", str(name))).strip().casefold()
