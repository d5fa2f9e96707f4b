"""Rate a labeling by how well it agrees with the consensus, the groups that the data itself shows."""

import math
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...data.labels.codes import encode
from ...hierarchy.consensus import neighbours_kept
from ...metrics.disco import MIN_POINTS, disco
from ...separation.multimodality import continuous
from ..study import Study

_DISCO_WEIGHT, _COUNT_WEIGHT = 0.1, 0.02  # These are small next to agreement, so they settle only near ties.
_BALANCED = 10  # DISCO counts in full once one row in this many lies outside the largest cluster.
_DIGITS = 12  # Ratings that differ only after this many decimals differ by rounding error.


class Rating(NamedTuple):
    """How well one labeling follows the consensus. Candidates are ranked by ``value``."""

    value: float
    agreement: float  # the weighted mean adjusted Rand index with the labelings of the consensus
    neighbours_kept: float  # the share of a clustered row's nearest neighbours that are in its cluster
    kept_by_chance: float  # the same share if the labels were shuffled
    credits: Array  # the terms of ``agreement``, one for each labeling of the consensus

    @property
    def rounded(self) -> float:
        return np.round(self.value, _DIGITS)


UNRATED = Rating(np.nan, np.nan, np.nan, np.nan, np.empty(0))


def rating_of(study: Study, codes: Array, rows: Array) -> Rating:
    """Rate the labeling that gives ``rows`` the clusters ``codes`` (-1 for noise), regardless of any other.

    The rating is the agreement plus a small bonus. Where density gaps have weight, the bonus rises with
    DISCO, which settles near ties such as which stray rows to call noise. It falls with the error in the
    number of clusters, so that specks of noise do not pass as clusters.
    """
    consensus, sample = study.consensus(), study.sample(study.multimodality_rows())
    (tested, multimodality), space = study.multimodality(), sample.space
    credits = consensus.credits(codes[np.searchsorted(rows, tested)])
    clusters = encode(codes[np.searchsorted(rows, sample.rows)]).partition("exclude")
    sizes, bonus = clusters.sizes, 0.0
    if clusters.n_clusters < 2 or space.n_rows < MIN_POINTS:
        bonus = -2 * _DISCO_WEIGHT
    elif consensus.gaps is not None:
        scored = continuous(space, multimodality, study.seed) if multimodality.is_of_numbers else space
        # DISCO earns nothing for splitting a few outliers off one big cluster.
        balance = min(1.0, _BALANCED * (1 - sizes.max() / clusters.n_members))
        density = (disco(scored, clusters).mean() + 1) * balance - 1
        miscount = abs(math.log(clusters.n_clusters / max(consensus.gaps.count, 2)))
        bonus = consensus.gap_weight * float(_DISCO_WEIGHT * density - _COUNT_WEIGHT * miscount)
    by_chance = (sizes * (sizes - 1.0)).sum() / max(clusters.n_members * (space.n_rows - 1), 1)
    agreement = float(credits.sum())
    return Rating(agreement + bonus, agreement, neighbours_kept(space, clusters.codes), by_chance, credits)
