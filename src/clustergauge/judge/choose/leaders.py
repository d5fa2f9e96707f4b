"""The few candidates of a search that are worth a user's time: the best at each of three levels."""

from collections.abc import Sequence

import numpy as np

from ..._base.types import Array
from ...structure.agreement import SAME_CLUSTERING, match
from .rating import Ratings

LEVELS = 3  # each is assessed in full, and a user weighs no more
_FINER = 4 / 3  # a level has at least so many times the clusters of the next coarser one
_SAME_LEVEL = 0.8  # with a higher match, the further clusters are only crumbs
_WORTH_SHOWING = 0.05  # how far below the best rating a rival may be
_TRIMMED = 0.5  # of the rows; a candidate that covers this much less is another answer, not a trimmed one


def leaders_of(labelings: Sequence[Array], ratings: Ratings) -> list[int]:
    """Places among the labelings: the best, the best at two other levels, and then one close rival."""
    leaders = ratings.order[:1]
    for place in ratings.order:
        if len(leaders) < LEVELS and all(_other_level(labelings[place], labelings[each]) for each in leaders):
            leaders.append(place)
    for place in ratings.order:
        if ratings.values[place] < ratings.values[leaders[0]] - _WORTH_SHOWING:
            break
        if all(_likeness(labelings[place], labelings[each]) < SAME_CLUSTERING for each in leaders):
            return [*leaders, place]
    return leaders


def _other_level(first: Array, second: Array) -> bool:
    fewer, more = sorted((first.max() + 1, second.max() + 1))
    return bool(more >= _FINER * fewer) and _likeness(first, second) < _SAME_LEVEL


def _likeness(first: Array, second: Array) -> float:
    """Trimming a few rows off the edges does not make a different answer; losing many does."""
    if abs(np.mean(first >= 0) - np.mean(second >= 0)) < _TRIMMED:
        both = (first >= 0) & (second >= 0)
        first, second = first[both], second[both]
    return match(first, second) if len(first) else 0.0
