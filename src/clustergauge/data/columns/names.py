"""Which columns are the anonymous axes of an embedding, whose names would tell a reader nothing."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..._base.types import Array

_NUMBERED = re.compile(r"(.*?)([\W_]*)\d+", re.DOTALL)
_AXIS = re.compile(
    r"(.*[\W_])?(emb\w*|dim\w*|vec\w*|latent|comp(onent)?|axis|pc|\w*(pca|svd|umap|tsne))", re.I
)
_PLACEHOLDER = re.compile(r"|[a-fuvxz]|col(umn)?|feat(ure)?|var", re.I)
_FEWEST_AXES = 2
FEWEST_IN_A_VECTOR = 8  # A shorter vector is a position, a colour or a bounding box.
# Columns such as x1, x2, ... are axes past the first count if any is negative, and else past the second.
_MOST_SIGNED, _MOST_AMOUNTS = 12, 50
_FEWEST_UNDER_ANY_NAME = 50  # This many numbered columns that all have negative values are an embedding.


def are_anonymous(names: Sequence[str], signed: Array | bool = False, given: bool = False) -> Array:
    """Return a mask of the columns that are an embedding's axes, such as emb_0, emb_1 and so on.

    ``signed`` marks the columns with negative values. ``given`` means that the names come from describe=.
    """
    by_stem, anonymous = defaultdict[tuple[str, bool], list[int]](list), np.zeros(len(names), bool)
    for place, name in enumerate(names):
        if numbered := _NUMBERED.fullmatch(name):
            by_stem[numbered[1], numbered[2] == "."].append(place)
    signed = np.broadcast_to(signed, len(names))
    for (stem, is_vector), places in by_stem.items():
        count, is_signed = len(places), signed[places].any()
        # Bare numbers are placeholders only if they start at 0 or 1. Years and wavelengths are names.
        is_placeholder = (
            not given and _PLACEHOLDER.fullmatch(stem) if stem else names[places[0]] in ("0", "1")
        )
        is_embedding = stem and signed[places].all() and "gene" not in stem.lower()
        anonymous[places] = bool(
            (count >= _FEWEST_AXES and _AXIS.fullmatch(stem))
            or (count >= FEWEST_IN_A_VECTOR and is_vector)
            or (count > (_MOST_SIGNED if is_signed or given else _MOST_AMOUNTS) and is_placeholder)
            or (count >= _FEWEST_UNDER_ANY_NAME and is_embedding)
        )
    return anonymous
