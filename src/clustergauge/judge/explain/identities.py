"""Which of the described rows repeat another, so that words about a cluster rest on distinct rows."""

import numpy as np
import pandas as pd

from ..._base.types import Array
from ...duplicates.copies import copies_of
from ..study import Study

FEWEST_SHARING = 5  # distinct rows; what is said of fewer could be traced to one of them
_LETTERS = 200  # of a text, which are enough to tell it from another


def identities(study: Study) -> Array:
    """For each row of the study's sample, a number that it shares with its copies."""

    def find() -> Array:
        sample, beside = study.sample(), study.dataset.beside
        copies = copies_of(sample.space)
        if not copies.are_by_chance:
            return copies.sets
        if not beside.prose:
            return np.arange(len(copies.sets))
        # People often give the same answers, but seldom in the same words too.
        texts = pd.factorize(np.array(beside.texts(sample.rows, _LETTERS), object))[0]
        return np.unique(texts * len(copies.firsts) + copies.sets, return_inverse=True)[1]

    return study.space.keep("identities", find)


def first_of_each(study: Study, places: Array) -> Array:
    """Some places in the study's sample, without those that repeat an earlier one."""
    own = identities(study)
    return (
        places if own.max() + 1 == len(own) else places[np.sort(np.unique(own[places], return_index=True)[1])]
    )
