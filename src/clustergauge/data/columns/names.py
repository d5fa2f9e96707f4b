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
_FEWEST_IN_A_VECTOR = 8  # a shorter one is a place, a colour or a box
# The owner of a narrow array knows what its column 3 is. Embeddings have negative values, or are wide.
_MOST_SIGNED, _MOST_AMOUNTS = 12, 50
_FEWEST_UNDER_ANY_NAME = 50  # so many signed values under one word are that model's output


def are_anonymous(names: Sequence[str], signed: Array | bool = False, given: bool = False) -> Array:
    """``signed`` marks the columns with negative values. Those ``given`` to describe are trusted more."""
    runs, anonymous = defaultdict[tuple[str, bool], list[int]](list), np.zeros(len(names), bool)
    for place, name in enumerate(names):
        if numbered := _NUMBERED.fullmatch(name):
            runs[numbered[1], numbered[2] == "."].append(place)
    signed = np.broadcast_to(signed, len(names))
    for (stem, is_vector), places in runs.items():
        count, is_signed = len(places), signed[places].any()
        # Years and wavelengths are names. An array's numbers count from the start.
        is_placeholder = (
            _PLACEHOLDER.fullmatch(stem) and not given if stem else names[places[0]] in ("0", "1")
        )
        anonymous[places] = bool(
            (count >= _FEWEST_AXES and _AXIS.fullmatch(stem))
            or (count >= _FEWEST_IN_A_VECTOR and is_vector)
            or (is_placeholder and count > (_MOST_SIGNED if is_signed or given else _MOST_AMOUNTS))
            or (
                count >= _FEWEST_UNDER_ANY_NAME
                and stem
                and signed[places].all()
                and "gene" not in stem.lower()
            )
        )
    return anonymous
