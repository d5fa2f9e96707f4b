"""Rate a labeling by how well it agrees with the groups that the data itself shows.

Where those are many, the hierarchy alone rates it, on every row. Otherwise a sample's consensus joins in.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ...cluster.brief import MOST_SEGMENTS
from ...data.labels.codes import Partition, encode
from ...dequantize.embeddings import categories_are_dependent
from ...hierarchy.consensus import Consensus, neighbours_kept
from ...metrics.disco import MIN_POINTS, disco
from ...separation.multimodality import continuous
from ..groups import groups_of
from ..hinting import Hinting
from ..study import Study

_DISCO_WEIGHT, _COUNT_WEIGHT = 0.1, 0.02  # These are small next to agreement, so they settle only near ties.
_HIERARCHY_WEIGHT = 0.45  # its share of the weight where groups are few
_WEIGHT_IF_MIXED, _COUNT_POWER = 0.3, 0.1  # These come from the drawn tables of ``benchmarks/mixed.py``.
_BALANCED = 10  # DISCO counts in full once one row in this many lies outside the largest cluster.
_DIGITS = 12  # Ratings that differ only after this many decimals differ by rounding error.


class Rating(NamedTuple):
    """How well one labeling follows the data's groups. Candidates are ranked by ``value``."""

    value: float
    agreement: float  # the weighted mean adjusted Rand index with the labelings that the data shows
    neighbours_kept: float  # the share of a clustered row's nearest neighbours that are in its cluster
    kept_by_chance: float  # the same share if the labels were shuffled
    credits: Array  # the terms of ``agreement``, one for each of those labelings
    n_rows: int  # the number of rows in which ``neighbours_kept`` was measured
    # Without hints these two are missing, and ``value`` is the data's own rating.
    hinted: float = np.nan  # the adjusted Rand index with the hints
    unhinted: float = np.nan  # what ``value`` would be without them

    def with_hints(self, hinting: Hinting, codes: Array) -> "Rating":
        """Return this rating with the hints mixed in. ``codes`` are those of the hinted rows."""
        agreement = hinting.agreement(codes)
        return self._replace(
            value=hinting.mixed_with(self.value, agreement), hinted=agreement, unhinted=self.value
        )

    @property
    def rounded(self) -> float:
        return np.round(self.value, _DIGITS)


UNRATED = Rating(np.nan, np.nan, np.nan, np.nan, np.empty(0), 0)


def consensus_for(study: Study) -> Consensus | None:
    """Return the sample's consensus, or None if the hierarchy rates alone."""
    groups = groups_of(study)
    return None if groups and groups.rates_alone else study.consensus()


def rating_of(study: Study, codes: Array, rows: Array) -> Rating:
    """Rate the labeling that gives ``rows`` the clusters ``codes`` (-1 for noise), regardless of any other.

    The rating is the agreement plus a small bonus. ``rows`` must include the multimodality test's sample.
    """
    groups, consensus = groups_of(study), consensus_for(study)
    sample, tested = study.sample(study.multimodality_rows()), study.multimodality()[0]
    clusters = encode(codes[np.searchsorted(rows, sample.rows)]).partition("exclude")
    if consensus is None:
        assert groups is not None
        credits = groups.credits(codes, rows)
    else:
        credits = consensus.credits(on_tested := codes[np.searchsorted(rows, tested)])
        if groups is not None and (weight := _hierarchy_weight(study, consensus)):
            credits = np.r_[(1 - weight) * credits, weight * groups.credits(on_tested, tested)]
    linked, shown, count = sample.space, clusters, len(sample.rows)
    if groups is not None and consensus is None and len(rows) == len(groups.sample.rows):
        linked, count = groups.hierarchy.linked, len(rows)
        shown = encode(codes[groups.hierarchy.rows]).partition("exclude")
    sizes, agreement = shown.sizes, float(credits.sum())
    by_chance = (sizes * (sizes - 1.0)).sum() / max(shown.n_members * (linked.n_rows - 1), 1)
    kept = neighbours_kept(linked, shown.codes)
    return Rating(
        agreement + _bonus(study, consensus, clusters, agreement), agreement, kept, by_chance, credits, count
    )


def _hierarchy_weight(study: Study, consensus: Consensus) -> float:
    """Return the hierarchy's share of the weight beside a consensus. It would slice shapes and one mass."""
    if consensus.gap_weight:
        return 0.0
    if not study.space.kind.is_mixed:
        return 0.0 if consensus.refits else _HIERARCHY_WEIGHT
    # If the categories are unrelated, the graph's communities are only their combinations of levels.
    sample = study.sample(study.multimodality_rows()).space
    may_have_classes = study.multimodality()[1].strength >= 1 or sample.keep(
        "dependent", lambda: categories_are_dependent(sample, np.zeros(sample.n_rows, int))
    )
    return _WEIGHT_IF_MIXED * may_have_classes


def _bonus(study: Study, consensus: Consensus | None, clusters: Partition, agreement: float) -> float:
    """Return what is added to the agreement of a sample's clusters.

    Where density gaps have weight, the bonus rises with DISCO, which settles near ties such as which stray
    rows to call noise. It falls with the error in the number of clusters, so that specks of noise do not pass
    as clusters. In a table with categories, agreement comes too easily to few clusters, so those lose some.
    """
    space, multimodality = study.sample(study.multimodality_rows()).space, study.multimodality()[1]
    if clusters.n_clusters < 2 or space.n_rows < MIN_POINTS:
        return -2 * _DISCO_WEIGHT
    if consensus is None or (consensus.gaps is None and not space.kind.is_mixed):
        return 0.0
    if consensus.gaps is None:
        return max(agreement, 0) * (min(clusters.n_clusters / MOST_SEGMENTS, 1) ** _COUNT_POWER - 1)
    scored = continuous(space, multimodality, study.seed) if multimodality.is_of_numbers else space
    # DISCO earns nothing for splitting a few outliers off one big cluster.
    balance = min(1.0, _BALANCED * (1 - clusters.sizes.max() / clusters.n_members))
    density = (disco(scored, clusters).mean() + 1) * balance - 1
    miscount = abs(math.log(clusters.n_clusters / max(consensus.gaps.count, 2)))
    return consensus.gap_weight * float(_DISCO_WEIGHT * density - _COUNT_WEIGHT * miscount)
