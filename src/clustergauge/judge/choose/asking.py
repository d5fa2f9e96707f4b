"""The rows that the user should label next."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..._base.types import Array
from ...data.labels.codes import named
from ...hierarchy.asking import disputes, rows_to_ask
from ...hierarchy.building import Hierarchy
from ..explain.examples import texts_of
from ..groups import groups_of
from ..hinting import hinting_of
from ..results import EvaluationRecord
from .trials import Trial, Trials

_ASKED = 50
_MOST_CONSIDERED = 10_000  # rows
# A row on which the leaders agree keeps this weight, beside 1 for one that they dispute. In a search, its
# label still helps to guide the winner.
_UNDISPUTED = {True: 1.0, False: 0.02}


def rows_to_label(trials: Trials, leaders: Sequence[Trial], best: EvaluationRecord) -> pd.DataFrame:
    """Return a ranking's ``rows_to_label``. ``leaders`` are the shortlisted trials, the best first."""
    study, hinting = trials.study, hinting_of(trials.study)
    rows, source = (
        np.intersect1d(study.sample(_MOST_CONSIDERED).rows, trials.sample.rows),
        hinting or groups_of(study),
    )
    rows = np.intersect1d(rows, source.sample.rows) if source else rows
    sampled, none = np.searchsorted(trials.sample.rows, rows), np.empty(0, np.intp)
    labelings = [each.codes[sampled] for each in leaders] or [np.zeros(len(rows), int)]
    disputed = np.mean([disputes(labelings[0], each) for each in labelings[1:] or labelings], axis=0)
    weights = _UNDISPUTED[trials.searched] + disputed
    if source:
        places = source.hierarchy.places[np.searchsorted(source.sample.rows, rows)]
        asked = rows[_by_hierarchy(source.hierarchy, places, hinting.places if hinting else none, weights)]
    else:  # With no hierarchy, the leaders' own clusters serve as the levels.
        asked = rows[
            rows_to_ask([codes + 1 for codes in labelings], [none] * len(labelings), weights, _ASKED)
        ]
    positions = study.dataset.positions(asked)
    clusters = named(best.clusters["label"].to_numpy(), np.asarray(best._codes[positions]))
    columns = {"position": positions, "cluster": clusters, "text": texts_of(study, asked)}
    return pd.DataFrame(columns, index=study.dataset.row_names(asked))


def _by_hierarchy(hierarchy: Hierarchy, places: Array, hinted: Array, weights: Array) -> Array:
    """Choose among the rows at these ``places``. A row in the middle of its groups says most about them."""
    # One label serves for all the copies of a row.
    is_first = np.isin(np.arange(len(places)), np.unique(places, return_index=True)[1])
    weights = weights * (np.sqrt(hierarchy.degrees[places]) + 1e-9) * (is_first & ~np.isin(places, hinted))
    levels = hierarchy.every_level
    return rows_to_ask(
        [each[places] for each in levels], [each[hinted].astype(np.intp) for each in levels], weights, _ASKED
    )
