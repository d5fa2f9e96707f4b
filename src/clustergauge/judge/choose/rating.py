"""Order candidates by how well they follow the groups that the data shows, and say why the first won."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.types import Array
from ..._base.words import counted, listed, percent
from ...compute import blocks
from ...data.labels import encode
from ...metrics.disco import MIN_POINTS, disco
from ...metrics.score import Score
from ...structure.agreement import agreement
from ...structure.verdict import Verdict
from ..results import Assessment
from ..study import Study

_DISCO_WEIGHT, _COUNT_WEIGHT = 0.1, 0.02  # small beside agreement, so that they settle only near ties
_BALANCED = 10  # DISCO counts in full once one row in so many lies outside the largest cluster
POOR_AGREEMENT = 0.4  # below this, a candidate and the data's groups differ more than they agree
_TIED_RATING, _TIED_AGREEMENT = 0.002, 0.01  # a few rows changing sides make this much
_PERFECT = 0.995  # an agreement that prints as 1.00
_NOTABLE_NOISE = 0.1  # of the rows; enough to be why a runner-up lost
_DIGITS = 12  # ratings that differ only past this differ by the order of their sums


@dataclass(frozen=True)
class Ratings:
    agreement: Array
    values: Array
    n_groups: int
    by_bells: bool
    has_valleys: bool
    by_valleys_alone: int | None  # where bells overruled the valleys, the candidate that those favour

    @property
    def rounded(self) -> Array:
        return np.round(self.values, _DIGITS)

    @property
    def order(self) -> list[int]:
        return np.argsort(-self.rounded, kind="stable").tolist()


def rate(study: Study, candidates: Sequence[Array], rows: Array | None = None) -> Ratings:
    """Each candidate is its cluster codes (noise is -1) for ``rows``, by default all.

    Agreement decides. DISCO settles near ties, such as which stray rows to call noise, but earns a
    candidate nothing for splitting a few outliers off one big cluster. A small
    charge for a wrong count keeps crumbs of noise from passing as clusters.
    """

    def among(codes: Array, wanted: Array) -> Array:
        return np.asarray(codes[wanted if rows is None else np.searchsorted(rows, wanted)])

    surveyed, survey = study.survey()
    found = agreement(survey, [among(codes, surveyed) for codes in candidates])
    sample = study.sample(study.survey_rows())

    def bonus(codes: Array) -> float:
        clusters = encode(among(codes, sample.rows)).partition("exclude")
        if clusters.n_clusters < 2 or len(sample.rows) < MIN_POINTS:
            return -2 * _DISCO_WEIGHT
        balance = min(1.0, _BALANCED * (1 - clusters.sizes.max() / clusters.n_members))
        density = (disco(sample.space, clusters).mean() + 1) * balance - 1
        miscount = abs(math.log(clusters.n_clusters / max(found.n_groups, 2)))
        return float(_DISCO_WEIGHT * density - _COUNT_WEIGHT * miscount)

    bonuses = np.array(list(blocks.run(bonus, candidates, "Rating candidates")))
    second = None if found.with_peaks is None else int(np.round(found.with_peaks + bonuses, _DIGITS).argmax())
    return Ratings(
        found.values, found.values + bonuses, found.n_groups, found.by_bells, survey.strength >= 1, second
    )


def are_tied(ratings: Ratings, a: int, b: int, ours: dict[str, Score], theirs: dict[str, Score]) -> bool:
    """Also if they agree as much, and a score that was estimated cannot part them either."""
    if abs(ratings.values[a] - ratings.values[b]) <= _TIED_RATING:
        return True
    intervals = ((score.interval, theirs[name].interval) for name, score in ours.items() if name in theirs)
    overlap = any(one and other and one[0] <= other[1] and other[0] <= one[1] for one, other in intervals)
    return overlap and abs(ratings.agreement[a] - ratings.agreement[b]) <= _TIED_AGREEMENT


def score_columns(scores: dict[str, Score]) -> dict[str, Any]:
    """A candidate's scores as cells of a ranking's table."""
    cells: dict[str, Any] = {}
    for name, score in scores.items():
        cells[name] = np.nan if score.value is None else score.value
        if score.interval is not None:
            cells[f"{name}_low"], cells[f"{name}_high"] = score.interval
    return cells


def explain(
    ratings: Ratings, best: Assessment, place: int, runner_up: tuple[Assessment, int] | None, ties: list[str]
) -> str:
    """The reason for the recommendation, in figures that the table repeats."""
    agreed, covered = ratings.agreement[place], percent(1 - best.n_noise / best.n_rows)
    summary = f"{best.name} finds {counted(best.n_clusters, 'cluster')} and covers {covered} of the rows."
    if best.verdict == "none" and not ratings.has_valleys:
        return (
            "The data shows no separate groups, so no candidate can be recommended. The top one only "
            f"divides it: {summary}"
        )
    agrees = "It agrees" if agreed >= POOR_AGREEMENT else "No candidate is close: this one agrees poorly"
    if not ratings.by_bells:
        why = f"{agrees} with the {ratings.n_groups} groups that gaps in the data mark out"
    elif agreed > _PERFECT:
        why = "Taken as Gaussian bells, its clusters fit best, so they are the yardstick"
    else:
        why = f"{agrees} with the {ratings.n_groups} Gaussian bells that fit the data best"
    reason = f"{summary} {why} (agreement {agreed:.2f}, where 1 is a match)."
    if ties:
        return f"{reason} It is tied with {listed(ties, 3)}."
    if runner_up is None:
        return reason
    other, its_place = runner_up
    theirs = ratings.agreement[its_place]
    if agreed - theirs < _TIED_AGREEMENT:
        flaw = "density parts its clusters and noise less cleanly (DISCO)"
        flaw = flaw if other.n_clusters == best.n_clusters else f"has {counted(other.n_clusters, 'cluster')}"
        return f"{reason} {other.name} agrees as much, but {flaw}."
    noise = (
        f", with {percent(other.n_noise / other.n_rows)} noise"
        if other.n_noise > _NOTABLE_NOISE * other.n_rows
        else ""
    )
    return (
        f"{reason} {other.name} has {counted(other.n_clusters, 'cluster')}{noise} and agrees less "
        f"({theirs:.2f})."
    )


def verdict_of(best: Assessment, ratings: Ratings, searched: bool) -> Verdict:
    """One of a search's many labelings may pass by luck, so there the data must show a valley too."""
    if searched and not ratings.has_valleys:
        return "none"
    return "weak" if searched and best.verdict == "none" and best.n_clusters > 1 else best.verdict
