"""Find metadata columns of integers that are another labeling's ids, whose mean would say nothing.

Near rows tend to share such an id, and where they do not, the two ids are no closer than any others. Near
rows that differ in a count or a rating have close values.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..._base.notes import Note
from ..._base.types import Array
from ..._base.words import list_names
from ...data.columns.kinds import could_be_labels
from ...data.metadata.features import Features, rows_of
from ...data.metadata.record import Metadata
from ...neighbors.graph import links_of
from ..study import Study

_TESTED_ROWS, _NEIGHBOURS = 2000, 3
# Cohen's kappa between neighbours: from the first the ids may be arbitrary, and from the second the commonest
# value describes a cluster at least as well as the mean does.
_RELATED, _DETERMINED = 0.25, 0.7
_UNORDERED = 0.8  # the least mean step between differing neighbours, as a share of that between any rows
_FEWEST_PAIRS = 20  # Fewer differing neighbours cannot show an order.


def with_labelings_as_categories(study: Study) -> Study:
    """Return the study, in which such columns describe clusters by their commonest value."""
    metadata, names = study.space.keep("other labelings", lambda: _moved_to_text(study))
    if not names:
        return study
    message = f"Described {list_names(names)} as categories, since the numbers look like clusters' labels."
    return replace(
        study,
        dataset=replace(study.dataset, metadata=metadata),
        decisions=[*study.decisions, Note("other_labelings", message)],
    )


def _moved_to_text(study: Study) -> tuple[Metadata, list[str]]:
    metadata, features, found = study.dataset.metadata, list[Features](), dict[str, pd.Categorical]()
    for each in metadata.features:
        hidden = list(each.hidden)
        if not each.are_gene_like:
            columns = rows_of(each.matrix, 0, len(study.dataset.index))[study.dataset.used].T
            for place, values in enumerate(columns):
                if place not in hidden and _are_labels(study, values):
                    hidden.append(place)
                    found[each.names[place]] = pd.Categorical(pd.array(values).astype("Int64"))
        features.append(replace(each, hidden=hidden))
    if not found:
        return metadata, []
    tables = [] if metadata.text is None else [metadata.text.reset_index(drop=True)]
    text = pd.concat([*tables, pd.DataFrame(found)], axis=1)
    return replace(metadata, text=text, features=features), list(found)


def _are_labels(study: Study, values: Array) -> bool:
    if not could_be_labels(values):
        return False
    distinct, counts = np.unique(known := values[~np.isnan(values)], return_counts=True)
    sample = study.sample(study.embeddable_rows(_TESTED_ROWS))
    own = values[sample.rows]
    steps = np.abs(own[:, None] - own[links_of(sample.space, _NEIGHBOURS, exact=False).rows]).ravel()
    if not len(steps := steps[~np.isnan(steps)]):
        return False
    shares = counts / len(known)
    differ_by_chance, below = 1 - shares @ shares, np.cumsum(shares)[:-1]
    step_by_chance = 2 * (below * (1 - below)) @ np.diff(distinct) / differ_by_chance
    kappa, steps = 1 - np.mean(steps > 0) / differ_by_chance, steps[steps > 0]
    has_order = len(steps) >= _FEWEST_PAIRS and steps.mean() < _UNORDERED * step_by_chance
    is_flag = len(distinct) == 2  # The mean of a flag is a share, which says something.
    return bool(kappa >= _DETERMINED or (kappa >= _RELATED and not has_order and not is_flag))
