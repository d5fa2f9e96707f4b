"""Order candidates by how well they follow the groups that the data shows."""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ...data.labels.codes import Partition, encode
from ...geometry.space import Space
from ...hierarchy.consensus import Consensus, neighbours_kept
from ...metrics.disco import MIN_POINTS, disco
from ...metrics.score import Score
from ...separation.multimodality import continuous
from ...separation.verdict import Verdict
from ..results import EvaluationRecord
from ..study import Study

_DISCO_WEIGHT, _COUNT_WEIGHT = 0.1, 0.02  # small beside agreement, so that they settle only near ties
_BALANCED = 10  # DISCO counts in full once one row in so many lies outside the largest cluster
_TIED_RATING, TIED_AGREEMENT = 0.002, 0.01  # a few rows changing sides make this much
_DIGITS = 12  # ratings that differ only past this differ by the order of their sums


class Rating(NamedTuple):
    value: float
    agreement: float
    neighbours_kept: float
    kept_by_chance: float  # if the same labels were shuffled
    credits: Array  # the agreement, in a part for each labeling of the yardstick


@dataclass(frozen=True)
class Ratings:
    each: list[Rating]
    consensus: Consensus
    has_valleys: bool
    sampled: int | None  # the rows that were rated, if not all
    by_numbers: bool  # whether a table's categories had no say

    @functools.cached_property
    def values(self) -> Array:
        return np.array([rating.value for rating in self.each])

    @functools.cached_property
    def agreement(self) -> Array:
        return np.array([rating.agreement for rating in self.each])

    @property
    def rounded(self) -> Array:
        return np.round(self.values, _DIGITS)

    @property
    def order(self) -> list[int]:
        return np.argsort(-self.rounded, kind="stable").tolist()


def rating_of(study: Study, codes: Array, rows: Array) -> Rating:
    """``codes`` are a labeling's clusters (noise is -1) for ``rows``. No other labeling has any say.

    Agreement decides. Where gaps count, DISCO settles near ties, such as which stray rows to call noise,
    and a small charge for a wrong count keeps crumbs of noise from passing as clusters.
    """
    consensus, sample = study.consensus(), study.sample(study.multimodality_rows())
    credits = consensus.credits(codes[np.searchsorted(rows, study.multimodality()[0])])
    clusters = encode(codes[np.searchsorted(rows, sample.rows)]).partition("exclude")
    if clusters.n_clusters < 2 or len(sample.rows) < MIN_POINTS:
        bonus = -2 * _DISCO_WEIGHT
    elif consensus.gaps is None:
        bonus = 0.0
    else:
        multimodality = study.multimodality()[1]
        space = (
            continuous(sample.space, multimodality, study.seed)
            if multimodality.is_of_numbers
            else sample.space
        )
        bonus = consensus.gap_weight * _neatness(space, clusters, consensus.gaps.count)
    by_chance = (clusters.sizes * (clusters.sizes - 1.0)).sum() / max(
        clusters.n_members * (len(sample.rows) - 1), 1
    )
    agreement, kept = float(credits.sum()), neighbours_kept(sample.space, clusters.codes)
    return Rating(agreement + bonus, agreement, kept, by_chance, credits)


def _neatness(space: Space, clusters: Partition, n_groups: int) -> float:
    """DISCO earns nothing for splitting a few outliers off one big cluster."""
    balance = min(1.0, _BALANCED * (1 - clusters.sizes.max() / clusters.n_members))
    density = (disco(space, clusters).mean() + 1) * balance - 1
    miscount = abs(math.log(clusters.n_clusters / max(n_groups, 2)))
    return float(_DISCO_WEIGHT * density - _COUNT_WEIGHT * miscount)


def ratings_of(study: Study, each: list[Rating]) -> Ratings:
    sampled = study.multimodality_rows() if study.multimodality_rows() < study.space.n_rows else None
    multimodality = study.multimodality()[1]
    return Ratings(each, study.consensus(), multimodality.strength >= 1, sampled, multimodality.is_of_numbers)


def are_tied(ratings: Ratings, a: int, b: int, ours: dict[str, Score], theirs: dict[str, Score]) -> bool:
    """Also if they agree as much, and a score that was estimated cannot part them either."""
    if abs(ratings.values[a] - ratings.values[b]) <= _TIED_RATING:
        return True
    intervals = ((score.interval, theirs[name].interval) for name, score in ours.items() if name in theirs)
    overlap = any(one and other and one[0] <= other[1] and other[0] <= one[1] for one, other in intervals)
    return overlap and abs(ratings.agreement[a] - ratings.agreement[b]) <= TIED_AGREEMENT


def score_columns(scores: dict[str, Score]) -> dict[str, Any]:
    """A candidate's scores as cells of a ranking's table."""
    cells: dict[str, Any] = {}
    for name, score in scores.items():
        cells[name] = np.nan if score.value is None else score.value
        if score.interval is not None:
            cells[f"{name}_low"], cells[f"{name}_high"] = score.interval
    return cells


def verdict_of(best: EvaluationRecord, ratings: Ratings, searched: bool) -> Verdict:
    """One of a search's many labelings may pass by luck, so there the data must show a valley too."""
    if searched and not ratings.has_valleys:
        return "none"
    return "weak" if searched and best.verdict == "none" and best.n_clusters > 1 else best.verdict
