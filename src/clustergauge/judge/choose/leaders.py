"""The few candidates of a search that are worth a user's time: the best at each of three levels."""

import functools

import numpy as np

from ..._base.types import Array
from ...data.labels.codes import encode
from ...geometry.space import Space
from ...hierarchy.agreement import SAME_CLUSTERING, match
from ...metrics.silhouette.exact import exact_totals
from .rating import Ratings
from .trials import Trials

LEVELS = 3  # each is assessed in full, and a user weighs no more
_FINER = 4 / 3  # a level has at least so many times the clusters of the next coarser one
_ROWS_A_CLUSTER = 3  # with fewer on average, a level only lists the rows
_SAME_LEVEL = 0.8  # with a higher match, the further clusters are only crumbs
# Of agreement. The graph cannot join groups that lie far apart, so their families are left to the silhouette.
_NOTHING_NEW = 0.001
_WORTH_SHOWING = 0.05  # how far below the best rating a rival may be
_TRIMMED = 0.5  # of the rows; a candidate that covers this much less is another answer, not a trimmed one


def leaders_of(trials: Trials, ratings: Ratings) -> list[int]:
    """Places among the ranked trials: the best, the best at two other levels, and then one close rival."""
    labelings, credits = [trial.codes for trial in trials.ranked], [each.credits for each in ratings.each]
    leaders = ratings.order[:1]
    others = [place for place in ratings.order if _has_groups(labelings[place])]
    silhouette = functools.cache(lambda place: _silhouette(trials, labelings[place]))
    while len(leaders) < LEVELS:
        others = [place for place in others if _other_level(labelings[place], labelings[leaders[-1]])]
        if not others:
            break
        if len(leaders) == 1 and (parted := parted_by_valleys(trials, others)):
            leaders.append(parted[0])
            continue
        # The next in rating is mostly a blurred copy of a leader, so ask what each adds to the leaders.
        earned = np.max([credits[place] for place in leaders], axis=0, initial=0)
        gains = [np.maximum(credits[place] - earned, 0).sum() for place in others]
        leaders.append(others[np.argmax(gains)] if max(gains) > _NOTHING_NEW else max(others, key=silhouette))
    leaders.sort(key=ratings.order.index)
    for place in ratings.order:
        if ratings.values[place] < ratings.values[leaders[0]] - _WORTH_SHOWING:
            break
        if all(_likeness(labelings[place], labelings[each]) < SAME_CLUSTERING for each in leaders):
            return [*leaders, place]
    return leaders


def parted_by_valleys(trials: Trials, places: list[int]) -> list[int]:
    """Those that follow valleys which bells overruled. They rate low, yet the data does show their groups."""
    gaps = trials.study.consensus().gaps
    if gaps is None or gaps.overruled is None:
        return []
    rows = _surveyed_places(trials)[gaps.judged]
    return [
        place
        for place in places
        if match(trials.ranked[place].codes[rows], gaps.overruled) >= SAME_CLUSTERING
    ]


def _surveyed_places(trials: Trials) -> Array:
    """Where the survey's rows stand in a trial's labels."""
    return np.searchsorted(trials.sample.rows, trials.study.multimodality()[0])


def _has_groups(codes: Array) -> bool:
    return bool(np.sum(codes >= 0) >= _ROWS_A_CLUSTER * (codes.max() + 1))


def _silhouette(trials: Trials, codes: Array) -> float:
    """On the survey's axes, with 0 for noise, so that it is quick and the same whatever scores are asked."""
    rows, multimodality = trials.study.multimodality()
    clusters = encode(codes[_surveyed_places(trials)]).partition("exclude")
    if clusters.n_clusters < 2:
        return -1.0
    return float(exact_totals(Space.euclidean(multimodality.points), clusters).sum()) / len(rows)


def _other_level(first: Array, second: Array) -> bool:
    fewer, more = sorted((first.max() + 1, second.max() + 1))
    return bool(more >= _FINER * fewer) and _likeness(first, second) < _SAME_LEVEL


def _likeness(first: Array, second: Array) -> float:
    """Trimming a few rows off the edges does not make a different answer; losing many does."""
    if abs(np.mean(first >= 0) - np.mean(second >= 0)) < _TRIMMED:
        both = (first >= 0) & (second >= 0)
        first, second = first[both], second[both]
    return match(first, second) if len(first) else 0.0
