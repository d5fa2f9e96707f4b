"""Four classic indices that set the distances within clusters against those between, under any distance."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.errors import Undefined
from .._base.notes import Note
from .._base.types import Metric, Noise, Vector
from ..compute import blocks
from ..pairwise.pair_moments import Moments, moments_of
from ..pairwise.pair_ranks import count_orders, lengths_at
from ..pairwise.pairs import Pairs, within_and_between
from ..sampling import Stream, generator
from .inputs import prepare, require_comparable
from .measuring import Case, Measurement

EXACT_GAMMA_ROWS = 20_000  # Past this, the lengths are sorted in so many parts that ``evaluate`` estimates.
_REPLICATES, _DRAWN = 16, 2**13  # Each replicate draws this many pairs of each kind.
_STUDENT = 2.947  # Student's t for 99% and 15 degrees of freedom
_UNSEEN = 5.3  # An event that n draws never show has a chance under 5.3 / n, at 99.5% confidence.
_ROUNDING = 1e-13  # Distances that differ by a smaller share of their size differ only by rounding.
_ALL_EQUAL = "All the distances between the clustered rows are equal, so none is nearer than another."
_ESTIMATED = Note(
    "gamma_estimated",
    f"Past {EXACT_GAMMA_ROWS:,} rows Gamma is estimated from random pairs, with a 99% interval. For the "
    "exact value use exact=True (--exact).",
)


def c_index_score(
    X: Any,
    labels: Vector,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Return where the sum of the distances within clusters lies between its least and greatest possible.

    It is 0 if those are the shortest of all the distances, and 1 if they are the longest. The arguments are
    those of `silhouette_score`, but ``X`` must fit in memory, and there are no weights.

    References
    ----------
    Hubert and Levin (1976). A general statistical framework for assessing categorical clustering in free
    recall. Psychological Bulletin 83(6).

    Examples
    --------
    >>> c_index_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    0.0
    """
    return _scored(c_index, n_jobs, X, labels, noise, metric, kwds)


def gamma_score(
    X: Any,
    labels: Vector,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Return how often a distance within a cluster is shorter than one between clusters, from -1 to 1.

    It is (shorter − longer) / (shorter + longer), so ties do not count. The value is always exact, which
    takes minutes at 100,000 rows; `evaluate` estimates it past 20,000. The arguments are those of
    `c_index_score`.

    References
    ----------
    Baker and Hubert (1975). Measuring the power of hierarchical cluster analysis. JASA 70(349).

    Examples
    --------
    >>> gamma_score([[0], [2], [3], [9]], [0, 0, 1, 1])
    0.25
    """
    return _scored(gamma, n_jobs, X, labels, noise, metric, kwds)


def mcclain_rao_score(
    X: Any,
    labels: Vector,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    sample_weight: Any = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Return the mean distance within clusters over the mean distance between them. Lower is better.

    The arguments are those of `silhouette_score`, but ``X`` must fit in memory.

    References
    ----------
    McClain and Rao (1975). CLUSTISZ: a program to test for the quality of clustering of a set of objects.
    Journal of Marketing Research 12(4).

    Examples
    --------
    >>> mcclain_rao_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    0.2
    """
    return _scored(mcclain_rao, n_jobs, X, labels, noise, metric, kwds, sample_weight)


def point_biserial_score(
    X: Any,
    labels: Vector,
    *,
    metric: Metric = "euclidean",
    noise: Noise = "cluster",
    sample_weight: Any = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Return the correlation of a pair's distance with its being in two clusters. Higher is better.

    The arguments are those of `mcclain_rao_score`.

    References
    ----------
    Milligan (1981). A Monte Carlo study of thirty internal criterion measures for cluster analysis.
    Psychometrika 46(2).

    Examples
    --------
    >>> round(point_biserial_score([[0], [2], [10], [12]], [0, 0, 1, 1]), 3)
    0.956
    """
    return _scored(point_biserial, n_jobs, X, labels, noise, metric, kwds, sample_weight)


def _scored(measure: Callable[[Case], Measurement], n_jobs: int | None, *arguments: Any) -> float:
    with blocks.threads(n_jobs):
        return measure(Case(*prepare(*arguments))).value


def _pairs_of(case: Case) -> tuple[Pairs, Pairs]:
    case.space.require_memory()
    require_comparable(case.partition)
    return within_and_between(case.space, case.partition)


def c_index(case: Case) -> Measurement:
    within, between = sides = _pairs_of(case)
    # With t the m-th shortest of all lengths, the m lengths within clusters exceed the m shortest by what
    # they have over t, plus what the others lack of t. No term is negative, so nothing cancels.
    (least, by_least), (most, by_most) = lengths_at(sides, [within.count - 1, between.count])
    over_least = by_least[0].beyond(least) + by_least[1].short_of(least)
    under_most = by_most[0].short_of(most) + by_most[1].beyond(most)
    if over_least + under_most <= _ROUNDING * least * min(within.count, between.count):
        raise Undefined(_ALL_EQUAL)
    return Measurement(over_least / (over_least + under_most))


def gamma(case: Case) -> Measurement:
    within, between = _pairs_of(case)
    if not case.exact and case.partition.n_members > EXACT_GAMMA_ROWS:
        return _estimated_gamma(within, between, case.seed)
    return Measurement(_gamma_of(*count_orders(within, between)))


def _gamma_of(shorter: int, longer: int) -> float:
    if not shorter + longer:
        raise Undefined(_ALL_EQUAL)
    return (shorter - longer) / (shorter + longer)


def _estimated_gamma(within: Pairs, between: Pairs, seed: int) -> Measurement:
    """Estimate Gamma from independent replicates. Their spread gives the interval of the pooled ratio."""

    def replicate(number: int) -> tuple[int, int]:
        rng = generator(seed, Stream.GAMMA_PAIRS, number)
        inside, across = np.sort(within.drawn(rng, _DRAWN)), between.drawn(rng, _DRAWN)
        return inside.searchsorted(across).sum(), (_DRAWN - inside.searchsorted(across, "right")).sum()

    shorter, longer = np.array(list(blocks.run(replicate, range(_REPLICATES), "Gamma"))).T
    value, untied = _gamma_of(int(shorter.sum()), int(longer.sum())), shorter + longer
    error = np.std(shorter - longer - value * untied, ddof=1) / math.sqrt(_REPLICATES) / untied.mean()
    # A few pairs that no replicate drew may be on the wrong side, and each moves Gamma by twice its share.
    margin = float(_STUDENT * error + 2 * _UNSEEN * _DRAWN / untied.sum())
    return Measurement(value, (max(value - margin, -1.0), min(value + margin, 1.0)), decisions=(_ESTIMATED,))


def _summed(case: Case) -> tuple[Moments, Moments]:
    """Return the moments within clusters and between them. A row of weight w counts as w copies."""
    (within, between), partition, inside, across = _pairs_of(case), case.partition, 0.0, 0.0
    if (weights := partition.weights) is not None:
        own, clustered = weights[partition.order], partition.n_members - partition.n_alone
        among_copies = own * np.maximum(own - 1, 0) / 2
        # The copies of a noise singleton are each a cluster of their own.
        inside, across = among_copies[:clustered].sum(), among_copies[clustered:].sum()
    return moments_of(within, weights, inside), moments_of(between, weights, across)


def _moments(case: Case) -> tuple[Moments, Moments]:
    return case.keep("pair moments", lambda: _summed(case))


def mcclain_rao(case: Case) -> Measurement:
    within, between = _moments(case)
    if not between.lengths:
        raise Undefined("Every distance between clusters is 0, so the score would divide by 0.")
    return Measurement((within.lengths / within.weight) / (between.lengths / between.weight))


def point_biserial(case: Case) -> Measurement:
    within, between = _moments(case)
    weight, lengths, offsets, squares = (ours + theirs for ours, theirs in zip(within, between, strict=True))
    deviation = math.sqrt(max(squares / weight - (offsets / weight) ** 2, 0.0))
    if deviation <= _ROUNDING * lengths / weight:
        raise Undefined(_ALL_EQUAL)
    gap = between.offsets / between.weight - within.offsets / within.weight
    value = gap / deviation * math.sqrt(within.weight / weight * between.weight / weight)
    return Measurement(min(max(value, -1.0), 1.0))
