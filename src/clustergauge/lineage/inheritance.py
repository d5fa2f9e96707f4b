"""Which later cluster keeps each earlier id, and the ids of the others, which were never used before."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._base.types import Array
from ..data.labels.titles import key_of
from .relations import MOST, SAME, Lines

_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}")  # A longer one may not fit in 64 bits.


def heirs_of(lines: Lines, n_after: int) -> Array:
    """Return, for each later cluster, the earlier one whose id it keeps, or -1. Larger links choose first."""
    found, is_taken = np.full(n_after, -1), set[int]()
    is_close = (np.maximum(lines.before_shares, lines.after_shares) > MOST) | (lines.relations == SAME)
    for before, after in zip(lines.before[is_close].tolist(), lines.after[is_close].tolist(), strict=True):
        if found[after] < 0 and before not in is_taken:
            found[after] = before
            is_taken.add(before)
    return found


def inherited_names(
    earlier: Array, later: Array, heirs: Array, sizes: Array, used: set[str], reserved: Collection[str] = ()
) -> Array:
    """Return each later cluster's id, and last that of the noise. ``used`` are the keys of earlier ids.

    Numbers go on from the highest that was ever used, with the largest cluster first. Among names, a cluster
    keeps its own if that is free.
    """
    old: list[Any] = [
        each.decode(errors="replace") if isinstance(each, bytes) else each for each in _items(earlier)
    ]
    old = [int(each) if isinstance(each, bool) else each for each in old]
    are_numbered = all(_WHOLE_NUMBER.fullmatch(key_of(each)) for each in old)
    are_texts = bool(old) and all(isinstance(each, str) for each in old)
    if are_numbered and not are_texts:
        old = [int(key_of(each)) for each in old]
    used = used | set(map(key_of, old)) | {"-1"}
    counter = itertools.count(max([-1, *(int(key) for key in used if _WHOLE_NUMBER.fullmatch(key))]) + 1)
    numbers, used = (each for each in counter if str(each) not in reserved), used | set(reserved)
    found = [old[heir] if heir >= 0 else None for heir in heirs.tolist()]
    own = _items(later)
    for code in np.flatnonzero(heirs < 0)[np.argsort(-sizes[:-1][heirs < 0], kind="stable")].tolist():
        if are_numbered:
            found[code] = str(next(numbers)) if are_texts else next(numbers)
        else:
            found[code] = next(name for name in _names_for(own[code]) if name not in used)
            used.add(found[code])
    is_plain = are_numbered and not are_texts
    return np.array([*found, "-1" if are_texts else -1], np.int64 if is_plain else object)


def _items(names: Array) -> Sequence[Any]:
    return pd.Index(names).tolist() if names.dtype.kind in "mM" else names.tolist()


def _names_for(own: Any) -> Iterator[str]:
    """Yield the names that a cluster may take, of which the first free one is best."""
    is_word = isinstance(own, str) and not _WHOLE_NUMBER.fullmatch(key_of(own))
    yield from [key_of(own)] if is_word else ()
    yield from (f"{key_of(own) if is_word else 'new'}_{number}" for number in itertools.count(1 + is_word))
