"""Warn of likely mistakes in labels: noise under another name, and one label spelt in two ways."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..._base.alerts import alert
from ..._base.notes import Note
from ..._base.row_values import RowValue
from ..._base.types import Array
from ..._base.words import list_names

RELABEL = "relabel those rows as -1."  # the advice for functions that have no noise_label option
_MOST_EXAMINED = 20_000  # With more distinct labels than this, they are ids and not clusters.
_NOISE_WORDS = re.compile(
    r"(noise|outliers?|unassigned|unclustered|unclassified|unlabell?ed|no cluster|not clustered)( points?)?"
    r"|nan|none|null|<na>|n/a|"  # a missing value that became text
    r"|(\w+[ _:])?-1(\.0+)?([ _].*)?"  # as in "Topic -1", and BERTopic's "-1_the_of_and"
)
_SENTINELS = (99, 255, 999, 9999, 65535, 99_999, 2**32 - 1, 2**64 - 1)  # runs of 9, and unsigned -1
_LOWEST_CODE, _MOST_NEGATIVES = -999_999, 4  # Beyond these, negative labels are hashes or ratings.
_WHOLE = re.compile(r"(-?[1-9]\d*|0)(\.0+)?")


def normalised_label(name: Any) -> str:
    text = name.decode(errors="replace") if isinstance(name, bytes) else str(name)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate({0x2212: "-", 0x2013: "-"})
        text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")
    return " ".join(text.casefold().split()).rstrip(".。").rstrip()


def _as_whole(name: Any) -> int | None:
    """Return the integer that a label equals or spells, or None. A code such as "007" gives None."""
    if isinstance(name, Real):
        return int(name) if float(name).is_integer() else None  # type: ignore[call-overload]
    found = _WHOLE.fullmatch(normalised_label(name)) if len(str(name)) < 40 else None
    return int(found[1]) if found else None


def places_of(names: Array, wanted: Sequence[Any]) -> list[int]:
    """Return the indices of ``wanted`` in ``names``. 0 matches "0", since flags and files give text."""
    texts = {str(label) for label in wanted}
    numbers = {number for label in wanted if (number := _as_whole(label)) is not None}
    if names.dtype.kind in "iu":
        return [place for number in numbers for place in np.flatnonzero(names == number).tolist()]
    return [
        place
        for place, name in enumerate(names.tolist())
        if str(name) in texts or (_may_be_number(name) and _as_whole(name) in numbers)
    ]


def _may_be_number(name: Any) -> bool:
    return not isinstance(name, str) or name.strip()[-1:].isdigit()


def warn_of_other_noise(names: Array, what: str, remedy: str) -> None:
    """Warn of labels other than -1 that look like noise. They fill {python} and {flag} in ``remedy``."""
    if len(names) > _MOST_EXAMINED:
        return
    others = [name for name in names.tolist() if name not in (-1, "-1")]
    numbers = {name: number for name in others if (number := _as_whole(name)) is not None}
    negative = [name for name, number in numbers.items() if _LOWEST_CODE <= number < 0]
    found = negative if len(negative) <= _MOST_NEGATIVES and len(negative) < len(others) else []
    *_, second, top = [0, 0, *sorted(numbers.values())]
    if top in _SENTINELS and second < top / 2 and len(numbers) > 2:
        found += [name for name, number in numbers.items() if number == top]
    found += [
        name for name in others if name not in numbers and _NOISE_WORDS.fullmatch(normalised_label(name))
    ]
    if found:
        verb, mark = ("count as clusters", "they mark") if found[1:] else ("counts as a cluster", "it marks")
        python, flag = repr(found if found[1:] else found[0]), ",".join(map(str, found))
        message = (
            f"In {what}, {RowValue(list_names(found), 'LABEL')} {verb}, since only -1 is noise. If {mark} "
            f"noise, {remedy.format(python=RowValue(python, 'LABEL'), flag=RowValue(flag, 'LABEL'))}"
        )
        alert(Note("looks_like_noise", message))


def warn_of_lookalikes(names: Array, what: str, each_is: str = "cluster") -> None:
    if names.dtype.kind not in "OUST" or len(names) > _MOST_EXAMINED:
        return
    spellings = defaultdict(list)
    for name in names.tolist():
        spellings[normalised_label(name)].append(name)
    if alike := [" and ".join(map(repr, each[:3])) for each in spellings.values() if len(each) > 1]:
        more = f"; and {len(alike) - 3:,} more" if len(alike) > 3 else ""
        message = (
            f"In {what}, some labels differ only in case, spacing, width, type or a final full stop: "
            f"{RowValue('; '.join(alike[:3]))}{more}. Each counts as a {each_is} of its own. If they mean "
            "the same, spell them alike."
        )
        alert(Note("similar_labels", message))
