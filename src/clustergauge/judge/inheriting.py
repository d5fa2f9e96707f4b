"""Give a candidate the ids of the previous clustering, where its clusters carry on from that one's."""

from dataclasses import replace

import numpy as np

from ..data.labels.codes import encode, noise_place
from ..lineage.sides import UNLABELLED, Side
from .candidates import Candidate
from .study import Study


def with_inherited_ids(study: Study, candidate: Candidate) -> Candidate:
    """Return a fitted candidate under the previous ids, with its lineage, if the study has such ids."""
    if study.previous is None:
        return candidate
    assert candidate.labels is not None
    given = Side.of(candidate.labels)
    assert given.codes is not None
    found = study.previous(replace(given, codes=study.per_input_row(given.codes, UNLABELLED)))
    names, noise = found._next.names, noise_place(candidate.labels.names)
    every = names if noise is None else np.insert(names, noise, found._noise_name)
    return replace(
        candidate,
        labels=candidate.labels.renamed(every),
        # The result shows only the inherited ids, so its lineage must speak of those.
        lineage=replace(found, table=found.table.assign(after=found.table["label"]), _after=found._next),
        given_names=given.names[np.argsort(encode(names).codes)],
    )
