"""The user's own titles for labels."""

from numbers import Real
from typing import Any

from ..._base.errors import InputError, OptionError
from ..._base.words import without_surrogates
from ..containers.tensors import hashable


def key_of(label: Any) -> str:
    """Return one spelling for a label, so that 3, 3.0 and the "3" of a file all find the same cluster."""
    if isinstance(label, bytes):
        return label.decode(errors="replace").strip()
    is_whole = isinstance(label, Real) and not isinstance(label, bool) and label % 1 == 0
    return str(int(label) if is_whole else label).strip()


def titles_by_label(names: Any) -> dict[str, str]:
    """Return the titles in a dict or Series by ``key_of`` their labels. Blank ones are left out."""
    import pandas as pd

    if not hasattr(names, "items") or getattr(names, "ndim", 1) != 1:
        raise OptionError("names must be a dict or Series from labels to titles, such as {0: 'Refunds'}.")
    found = dict[str, str]()
    for label, name in map(hashable, names.items()):
        if not pd.api.types.is_scalar(name):
            raise OptionError(
                f"In names=, the title of {label!r} must be a text, not a {type(name).__name__}."
            )
        title = "" if pd.isna(name) else " ".join(without_surrogates(str(name)).split())
        if title and found.setdefault(key_of(label), title) != title:
            raise InputError(f"names= (--names) gives the label {key_of(label)} two titles. Keep one.")
    return found
