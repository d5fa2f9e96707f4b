"""Gather every rule's curve from the trials at each count, and take each rule's vote."""

from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...._base.errors import Undefined
from ...._base.notes import Note
from ....data.labels.codes import encode
from ....geometry.space import Space
from ....metrics.registry import INTERNAL, SCORES
from ....metrics.score import Score
from ...scoring import Scoring
from ..recommending import score_columns
from ..trials import Trial, Trials
from . import rules, simulations
from .curves import ELBOW, GAP, GAP_ERROR, INERTIA, OURS, STRENGTH, Curves

DRAWN_SCORES = (INERTIA, "silhouette", "calinski_harabasz", "davies_bouldin")
ROWS_A_CLUSTER = 20  # A sample grows to have this many rows for each cluster.
_MOST_SIMULATED = 3000  # Our k-means holds all the distances, which for this many rows take 72 MB.
# The least rows, the reference sets and the splits of the simulations, by our k-means or the user's model.
_OUR_EFFORT, _BORROWED_EFFORT = (2000, 20, 5), (1000, 10, 3)
_IN_EUCLIDEAN = Note(
    "euclidean_curves",
    "This distance has no centroids, so inertia, the gap, Calinski-Harabasz and Davies-Bouldin use Euclidean "
    "distance between the rows as k-means is given them.",
)


def drawn_score(scoring: Scoring, name: str, known: Score | None = None) -> Score:
    """Return a score that has a panel. If the distance has no centroids, it uses those that k-means would."""
    if SCORES[name].needs == "centroids" and _borrows_centroids(scoring.space):
        return replace(scoring, space=_with_centroids(scoring.space)).score(name)
    return known or scoring.score(name)


def _borrows_centroids(space: Space) -> bool:
    return space.matrix is None and not space.kind.has_centroids


def _with_centroids(space: Space) -> Space:
    if space.matrix is not None:
        raise Undefined("This needs rows of measurements, and only their distances were given.")
    if space.kind.has_centroids or space.kind.is_mixed:
        return space.coordinates()
    return space.keep("euclidean", lambda: Space.of(space.distance.embed(space.data), weights=space.weights))


@dataclass(eq=False)
class Tabulating:
    """Builds the ``Curves`` of one call, and keeps the notes on how it did."""

    trials: Trials
    by_count: dict[int, Trial]
    has_one: bool  # whether a rule may choose one cluster
    is_k_means: bool  # whether the estimator is the default, for which our own k-means can stand
    reasons: dict[str, str] = field(default_factory=dict)
    decisions: list[Note] = field(default_factory=list)

    def curves(self, counts: list[int], chosen: int, are_segments: bool) -> Curves:
        table = self._scores()
        self._simulate(table)
        votes = {
            OURS: chosen,
            ELBOW: rules.elbow_of(table[INERTIA]),
            GAP: rules.first_within_error(table[GAP], table[GAP_ERROR]),
            STRENGTH: rules.last_strong(table[STRENGTH]),
        }
        for info in (SCORES[name] for name in INTERNAL if name in table):
            # Inertia and Ball-Hall only fall as one cluster is cut into more, so their best says nothing.
            if not (info.takes_one_cluster and info.direction == "lower"):
                votes[info.name] = rules.best_of(table[info.name], info.direction)
        reasons = {name: why for name, why in self.reasons.items() if table[name].isna().all()}
        reasons = {ELBOW if name == INERTIA else name: why for name, why in reasons.items()}
        if len(table) == 1:
            reasons = dict.fromkeys(votes, "Only one count was asked for.") | reasons
            votes = dict.fromkeys(votes) | {OURS: chosen}
        return Curves(counts, table, votes, reasons, are_segments)

    def _scores(self) -> pd.DataFrame:
        study, space, rows = self.trials.study, self.trials.sample.space, dict[int, dict[str, Any]]()
        if self.has_one:
            whole = Scoring(study, space, encode(np.zeros(space.n_rows, int)), None)
            rows[1] = score_columns({INERTIA: drawn_score(whole, INERTIA)})
        for count, trial in self.by_count.items():
            original = trial.same_as or trial
            rows[count] = {OURS: original.rating.value} | score_columns(scores := original.scores or {})
            self.reasons |= {name: score.reason for name, score in scores.items() if score.reason}
        self.decisions += [_IN_EUCLIDEAN] * _borrows_centroids(space)
        first = [OURS, INERTIA, GAP, GAP_ERROR, STRENGTH, *DRAWN_SCORES]
        columns = list(dict.fromkeys([*first, *(name for row in rows.values() for name in row)]))
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="n_clusters"), columns, float)

    def _simulate(self, table: pd.DataFrame) -> None:
        """Fill in the columns of the rules that cluster again, or else their reasons."""
        study, seed = self.trials.study, self.trials.study.seed
        least, n_references, n_splits = _OUR_EFFORT if self.is_k_means else _BORROWED_EFFORT
        rows = study.sample(min(max(least, ROWS_A_CLUSTER * table.index[-1]), _MOST_SIMULATED)).rows
        space = replace(self.trials.all[0].candidate.space.subset(rows), weights=None)
        fitted = ((count, each.candidate.clusterer) for count, each in self.by_count.items() if each.labels)
        clusterers = {count: each for count, each in fitted if each is not None and count < len(rows)}
        counts = [1] * self.has_one + list(clusterers)
        divide = simulations.by_k_means if self.is_k_means else simulations.by_clusterers(clusterers)

        def gap() -> None:
            found = simulations.gap_statistic(_with_centroids(space), counts, divide, n_references, seed)
            table.loc[counts, GAP], table.loc[counts, GAP_ERROR] = found

        def strength() -> None:
            used = _with_centroids(space) if self.is_k_means else space
            table.loc[counts, STRENGTH] = simulations.prediction_strength(
                used, counts, divide, n_splits, seed
            )

        for name, fill, what in ((GAP, gap, "simulated rows"), (STRENGTH, strength, "half of the rows")):
            self.reasons[name] = "There are too few rows for these counts."  # shown only if it has no value
            try:
                fill()
            except Undefined as error:
                self.reasons[name] = str(error)
            except Exception as error:  # The user's model may raise anything, and the other rules still hold.
                if self.is_k_means or isinstance(error, CancelledError):
                    raise
                self.reasons[name] = f"The estimator cannot be fitted to {what}, which this needs."
        where = (
            "all the rows" if len(rows) == study.space.n_rows else f"a random sample of {len(rows):,} rows"
        )
        where += ", without their weights" * (study.space.weights is not None)
        message = (
            f"The gap and prediction strength come from new clusterings of {where}, with {n_references} "
            f"reference sets and {n_splits} splits in half. rng= (--seed) sets the draws."
        )
        self.decisions.append(Note("simulated", message))
