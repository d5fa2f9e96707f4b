"""Score candidates against true labels that only some rows have, with an interval."""

import math
from dataclasses import replace

import numpy as np

from ...data.labels.codes import encode
from ...metrics.contingency import Contingency
from ...metrics.pairs import adjusted_rand
from ...metrics.registry import AGAINST_TRUTH, SCORES
from ...metrics.score import Score
from ..scoring import Scoring
from .trials import Trial, Trials

_Z = 1.96  # for 95%
# With no mistake among m labelled rows, about 3 / m of all rows could still be wrong (the rule of three),
# and each wrong row costs the index about twice its share.
_UNSEEN = 6.0


def partial_scores(trials: Trials) -> dict[Trial, dict[str, Score]]:
    """Return the ranked trials' scores on all rows that have a true label, or nothing if every row has."""
    study, truth = trials.study, trials.study.dataset.truth
    if truth is None or not 1 < (n_known := int(truth.counts.sum())) < study.space.n_rows:
        return {}
    if n_known <= len(trials.sample.rows):
        rows = np.flatnonzero(np.asarray(truth.codes) >= 0)
    elif trials.searched:
        rows = trials.sample.rows[truth.codes_at(trials.sample.rows) >= 0]
    else:
        return {}  # A comparison scores all these rows anyway, and they are too many to leave any doubt.
    # These scores read nothing of a space but its weights.
    space = study.space if study.space.weights is None else study.space.subset(rows)
    known, found = truth.take(rows), {}
    for trial in trials.ranked:
        scoring = Scoring(study, space, encode(trials.codes_at(trial.found, rows)), known)
        scores = {name: scoring.score(name) for name in scoring.wanted(()) if name in AGAINST_TRUTH}
        for name, score in scores.items():
            if (
                SCORES[name].measure.load() is adjusted_rand
                and score.value is not None
                and space.weights is None
            ):
                margin = _margin(scoring.table_with_noise) * math.sqrt(1 - len(rows) / study.space.n_rows)
                low, high = SCORES[name].bounds
                scores[name] = replace(
                    score, interval=(max(score.value - margin, low), min(score.value + margin, high))
                )
        found[trial] = scores
    return found


def _margin(table: Contingency) -> float:
    """Return half the width of the adjusted Rand index's interval, from the jackknife's standard error."""
    counts, count = table.counts.astype(np.float64), float(table.counts.sum())

    def pairs_left(sizes: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Count the pairs that stay together when one row is taken from a group of the size ``own``."""
        return (sizes * (sizes - 1.0)).sum() / 2 - (own - 1)

    both = pairs_left(counts, counts)
    true = pairs_left(table.row_totals, table.row_totals[table.rows])
    found = pairs_left(table.column_totals, table.column_totals[table.columns])
    by_chance = true * found / max((count - 1) * (count - 2) / 2, 1)
    most = (true + found) / 2 - by_chance
    values = np.divide(both - by_chance, most, out=np.ones(len(most)), where=most > 0)
    variance = (count - 1) * np.average((values - np.average(values, weights=counts)) ** 2, weights=counts)
    return math.hypot(_Z * math.sqrt(variance), _UNSEEN / count)
