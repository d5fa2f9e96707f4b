"""The rows that the user should label next."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...data.labels.codes import named
from ...hierarchy.asking import disputes, rows_to_ask
from ..explain.examples import names_of, texts_of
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
    rows, hinted = np.intersect1d(study.sample(_MOST_CONSIDERED).rows, trials.sample.rows), np.empty(0, int)
    if source := hinting or groups_of(study):
        hierarchy = source.hierarchy
        rows, _, at = np.intersect1d(rows, source.sample.rows, True, return_indices=True)
        places = hierarchy.places[at]
        levels, weights = (
            [level[places] for level in hierarchy.every_level],
            np.sqrt(hierarchy.degrees[places]),
        )
        # One label serves for all the copies of a row.
        is_first = np.isin(np.arange(len(rows)), np.unique(places, return_index=True)[1])
        known = hinted if hinting is None else hinting.places
        weights = np.where(is_first & ~np.isin(places, known), weights + 1e-9, 0)
        of_hints = [level[known].astype(np.intp) for level in hierarchy.every_level]
    sampled = np.searchsorted(trials.sample.rows, rows)
    labelings = [each.codes[sampled] for each in leaders] or [np.zeros(len(rows), int)]
    if not source:
        levels, of_hints, weights = (
            [codes + 1 for codes in labelings],
            [hinted] * len(labelings),
            np.ones(len(rows)),
        )
    disputed = np.mean([disputes(labelings[0], each) for each in labelings[1:] or labelings], axis=0)
    asked = rows[rows_to_ask(levels, of_hints, weights * (_UNDISPUTED[trials.searched] + disputed), _ASKED)]
    positions = (
        np.arange(len(study.dataset.index))[study.dataset.used][asked]
        if len(study.dataset.skipped)
        else asked
    )
    clusters = named(best.clusters["label"].to_numpy(), np.asarray(best._codes[positions]))
    return pd.DataFrame(
        {"position": positions, "cluster": clusters, "text": texts_of(study, asked)},
        index=names_of(study, asked),
    )
