"""Find the sampled rows that repeat another, so that descriptions rest on distinct rows."""

import numpy as np
import pandas as pd

from ..._base.types import Array
from ...duplicates.copies import copies_of
from ..study import Study

FEWEST_SHARING = 5  # a statement about fewer distinct rows could be traced to one of them
_LETTERS = 200  # this much of a text is enough to tell it from another


def identities(study: Study) -> Array:
    """Return a number for each row of the study's sample, which only that row's copies share."""

    def find() -> Array:
        sample, metadata = study.sample(), study.dataset.metadata
        copies = copies_of(sample.space)
        if not copies.are_by_chance:
            return copies.sets
        if not metadata.prose:
            return np.arange(len(copies.sets))
        # People often give the same answers, but seldom in the same words too.
        texts = pd.factorize(np.array(metadata.texts(sample.rows, _LETTERS), object))[0]
        return np.unique(texts * len(copies.firsts) + copies.sets, return_inverse=True)[1]

    return study.space.keep("identities", find)


def first_of_each(study: Study, places: Array) -> Array:
    """Return the given positions in the sample, without those whose row repeats an earlier one."""
    own = identities(study)
    if own.max() + 1 == len(own):
        return places
    return places[np.sort(np.unique(own[places], return_index=True)[1])]
