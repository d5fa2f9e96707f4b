"""The shortlist of a search: the best candidate at each of three levels of detail, and one close rival."""

import functools

import numpy as np

from ..._base.types import Array
from ...data.labels.codes import encode
from ...geometry.space import Space
from ...hierarchy.agreement import SAME_CLUSTERING, match
from ...metrics.silhouette.exact import exact_totals
from .rating import consensus_for
from .trials import Trial, Trials

LEVELS = 3  # Each level is assessed in full, and a user compares no more than this many.
_FINER = 4 / 3  # A level has at least this many times the clusters of the next coarser level.
_MIN_MEAN_SIZE = 3  # A labeling with fewer rows per cluster is not offered as a level.
_SAME_LEVEL = 0.8  # Above this adjusted Rand index, the finer labeling adds only tiny clusters.
# If no candidate adds this much agreement, the silhouette picks the next level. The neighbour graph cannot
# join groups that lie far apart, so the consensus does not show the coarser levels that they form.
_MIN_GAIN = 0.001
_RIVAL_MARGIN = 0.05  # A rival's rating is at most this far below the best.
_TRIMMED = 0.5  # Two labelings whose coverage differs by less are compared on the rows that both cluster.


def leaders_of(trials: Trials, best_first: list[Trial]) -> list[Trial]:
    """Return the best trial and up to two coarser or finer ones, sorted by rating, then any close rival."""
    leaders = best_first[:1]
    others = [each for each in best_first if each.found.n_members >= _MIN_MEAN_SIZE * each.n_clusters]
    silhouette = functools.cache(lambda trial: _silhouette(trials, trial))
    while len(leaders) < LEVELS and (others := [each for each in others if _other_level(each, leaders[-1])]):
        if len(leaders) == 1 and (along_valleys := following_valleys(trials, others)):
            leaders.append(along_valleys[0])
            continue
        if consensus_for(trials.study) is None:  # The hierarchy's ratings fall smoothly with the level.
            leaders.append(others[0])
            continue
        # The next best rating is usually a noisy copy of a leader, so take the trial that adds most.
        earned = np.max([each.rating.credits for each in leaders], axis=0, initial=0)
        gains = [np.maximum(each.rating.credits - earned, 0).sum() for each in others]
        leaders.append(others[np.argmax(gains)] if max(gains) > _MIN_GAIN else max(others, key=silhouette))
    leaders.sort(key=best_first.index)
    for rival in best_first:
        if rival.rating.value < leaders[0].rating.value - _RIVAL_MARGIN:
            break
        if all(_similarity(rival.codes, each.codes) < SAME_CLUSTERING for each in leaders):
            return [*leaders, rival]
    return leaders


def following_valleys(trials: Trials, among: list[Trial]) -> list[Trial]:
    """Return the trials that match the density valleys, if the consensus chose finer Gaussian components.

    Such trials get a low rating, although the data does show their groups.
    """
    gaps = consensus.gaps if (consensus := consensus_for(trials.study)) else None
    if gaps is None or gaps.overruled is None:
        return []
    rows = np.searchsorted(trials.sample.rows, trials.study.multimodality()[0])[gaps.judged]
    return [each for each in among if match(each.codes[rows], gaps.overruled) >= SAME_CLUSTERING]


def _silhouette(trials: Trials, trial: Trial) -> float:
    """Return a quick mean silhouette, on the rows and axes of the multimodality test. Noise scores 0."""
    rows, multimodality = trials.study.multimodality()
    clusters = encode(trial.codes[np.searchsorted(trials.sample.rows, rows)]).partition("exclude")
    if clusters.n_clusters < 2:
        return -1.0
    return float(exact_totals(Space.euclidean(multimodality.points), clusters).sum()) / len(rows)


def _other_level(first: Trial, second: Trial) -> bool:
    fewer, more = sorted((first.n_clusters, second.n_clusters))
    return more >= _FINER * fewer and _similarity(first.codes, second.codes) < _SAME_LEVEL


def _similarity(first: Array, second: Array) -> float:
    """Return two labelings' adjusted Rand index, ignoring noise unless one has far more of it."""
    if abs(np.mean(first >= 0) - np.mean(second >= 0)) < _TRIMMED:
        both = (first >= 0) & (second >= 0)
        first, second = first[both], second[both]
    return match(first, second) if len(first) else 0.0
