"""The keywords or markers that tell apart the two sides of a proposed split or merge."""

import numpy as np

from ..._base.types import Array
from ...separation.status import Diagnosis
from ..study import Study
from .keywords import keywords_of
from .markers import Moments

_MOST_CONTRASTED = 50  # the clusters of each status that get such words


def side_words(study: Study, diagnoses: list[Diagnosis]) -> dict[int, list[list[str]]]:
    """Return the words of each side, by the code of each cluster that is to be split or merged."""
    words: dict[int, list[list[str]]] = {}
    for status in ("split", "merge"):
        codes = [code for code, each in enumerate(diagnoses) if each.parts and each.status == status]
        del codes[_MOST_CONTRASTED:]
        words.update(zip(codes, _contrast(study, [diagnoses[code].parts for code in codes]), strict=True))
    return words


def _contrast(study: Study, pairs: list[tuple[Array, ...]]) -> list[list[list[str]]]:
    """Return the words of both sides of each pair. Any two sides must be the same rows or be disjoint."""
    dataset, metadata = study.dataset, study.dataset.metadata
    if metadata.prose or not metadata.features or not pairs:
        return [keywords_of(metadata, sides) if metadata.prose else [[], []] for sides in pairs]
    groups, places = np.full(len(dataset.index), -1), np.arange(len(dataset.index))[dataset.used]
    for group, rows in enumerate(rows for sides in pairs for rows in sides):
        groups[places[rows]] = group
    moments = Moments.of(max(metadata.features, key=lambda each: each.are_gene_like), groups, 2 * len(pairs))
    sides = ([int(groups[places[rows[0]]]) for rows in pair] for pair in pairs)
    return [
        [[marker["name"] for marker in moments.markers(*order)] for order in (both, both[::-1])]
        for both in sides
    ]
