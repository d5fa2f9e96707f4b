"""How well each candidate follows the groups that the data shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..compute import blas
from ..data.labels import encode
from ..metrics.contingency import contingency_of
from ..metrics.pairs import adjusted_rand
from .bells import Bells
from .survey import SURE, Grouping, Survey, joined_to_nearest
from .valleys import is_lopsided

SAME_CLUSTERING = 0.9  # two labelings whose ``match`` reaches this give one answer
SMALLEST_BELL = 5  # rows; fewer have no shape
_MOST_BELLS = 128  # each is tried on every row, and a survey has too few rows for more
_MOSTLY = 0.9  # of the rows: all but the stragglers that any method misplaces or calls noise


@dataclass(frozen=True)
class Agreement:
    values: Array  # an adjusted Rand index for each candidate
    n_groups: int
    by_bells: bool  # whether the groups are a candidate's Gaussian bells, or else peaks of density
    with_peaks: Array | None = None  # where bells overruled sure peaks, the agreement with those


def agreement(survey: Survey, candidates: Sequence[Array]) -> Agreement:
    """Each candidate is its cluster codes for the survey's rows, with -1 for noise."""
    groupings = survey.groupings
    sure = groupings[0] if groupings and survey.strength >= 1 else None
    judged = np.ones(len(survey.rows), bool) if sure is None else ~sure.is_background
    with blas.one_thread():
        bells = _bell_groups(survey.points[judged], [codes[judged] for codes in candidates], sure, judged)
    values = np.zeros(len(candidates))
    for grouping in groupings:
        values += grouping.weight * np.array(
            [match(grouping.groups[judged], codes[judged]) for codes in candidates]
        )
    if bells is None:
        return Agreement(values, groupings[0].count if groupings else 1, False)
    with_bells = np.array([match(bells, codes[judged]) for codes in candidates])
    return Agreement(with_bells, int(bells.max()) + 1, True, values if survey.strength >= SURE else None)


def match(a: Array, b: Array) -> float:
    """The adjusted Rand index with each noise row alone, so that discarding rows gains nothing."""
    return adjusted_rand(contingency_of(a, b).with_noise_alone())


def _bell_groups(
    points: Array, candidates: list[Array], sure: Grouping | None, judged: Array
) -> Array | None:
    """The best-fitting candidate's clusters, if those that no valley vouches for are real bells."""
    peaks = None if sure is None else np.where(sure.on_peak, sure.groups, -1)[judged]
    codes = _best_fit(points, candidates, peaks)
    if codes is None:
        return None
    groups = np.zeros(len(codes), int) if sure is None else sure.groups[judged]
    homes = contingency_of(codes, groups).to_array().argmax(axis=1)
    doubted = np.bincount(homes)[homes] > 1
    return codes if doubted.any() and Bells.of(points, codes).are_distinct(doubted) else None


def _best_fit(points: Array, candidates: list[Array], peaks: Array | None) -> Array | None:
    """Of the candidates that cover the rows and keep the sure peaks apart, the best as Gaussians."""
    best, best_fit = None, -np.inf
    for codes in map(without_crumbs, candidates):
        if np.mean(codes >= 0) < _MOSTLY or not 1 <= codes.max() < _MOST_BELLS:
            continue
        codes = joined_to_nearest(points, codes)
        largest = np.bincount(codes).max()
        if is_lopsided(len(codes) - largest, largest, len(codes)) or not (
            peaks is None or _keeps_apart(codes, peaks)
        ):
            continue
        if (fit := Bells.of(points, codes).fit()) > best_fit:
            best, best_fit = codes, fit
    return best


def without_crumbs(codes: Array) -> Array:
    """Renumbered from 0, with the clusters that are too small to have a shape made noise."""
    sizes = np.bincount(codes + 1)
    kept = np.where(sizes[codes + 1] >= SMALLEST_BELL, codes, -1)
    return encode(kept).partition("exclude").codes


def _keeps_apart(codes: Array, peaks: Array) -> bool:
    """Whether nearly every row on a peak is in a cluster that belongs to that peak."""
    table = contingency_of(codes[peaks >= 0], peaks[peaks >= 0]).to_array()
    return bool(table.max(axis=1).sum() >= _MOSTLY * table.sum())
