"""Decide whether low-density gaps in the data really separate a labeling's clusters."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from .._base.notes import Finding
from .._base.types import Array
from ..compute import blas
from ..data.labels.codes import Partition, encode
from ..geometry.axes import MOST_AXES
from .cluster_peaks import double_clusters, groups_without_gaps, lost_share
from .connectivity import Connectivity
from .islands import Islands
from .multimodality import CLEAR, SURE, Multimodality
from .subgroups import clusters_with_parts
from .valleys import fewest_rows, is_lopsided

Verdict = Literal["clear", "weak", "none"]
# The codes of a verdict's reasons. ``views/sentences/verdict.py`` has the sentence for each.
Reason = Literal["too_few_clusters", "too_few_rows", "one_mass", "no_gap", "doubts", "gaps", "best_of_many"]
Doubt = Literal[
    "joined",
    "small_ones_touch",
    "double",
    "group_in_noise",
    "scattered",
    "shallow",
    "only_standardised",
    "dominant_column",
    "mostly_noise",
    "mostly_untested",
    "lopsided",
]

_NEARLY = 0.9  # a valley with this share of the required strength might pass in another sample
_MOST_TESTED = 1000  # the most clusters that are tested, since the work grows with their square
_FEWEST_TESTED = (3, 5)  # a cluster needs this many rows to have a centre and a spread
_CLEAR_DIP = 5.0  # in standard errors; by chance, the deepest dip of a thousand pairs stays below this
_ONE_MASS = 0.9  # with no valley, what lies outside this share of the rows is an edge or outliers
_MANY_ISLANDS = 100  # the outliers of one mass do not form this many small groups
# The verdict is weak if more than these shares of the rows are in each kind of trouble.
_FEW_JOINED = 0.1  # in clusters that run into another
_FEW_DOUBLE = 0.25  # in clusters that hold two groups; more is allowed, as a coarse answer is still true
_FEW_SCATTERED = 0.25  # in scattered clusters; with more, the rest are only those that chance spared
_FEW_LOST = 0.05  # in groups that were called noise
# The share of rows that must be in clusters large enough to test; more if most clusters are too small.
_ENOUGH_TESTED, _ENOUGH_AMONG_TINY = 0.5, 0.9


@dataclass(frozen=True)
class NoGap(Finding):
    code = "no_gap"
    joined: list[Array] | None  # each set of clusters that run together, or None if all do


@dataclass(frozen=True)
class LooksLikeTwo(Finding):
    code = "looks_like_two"
    clusters: Array


@dataclass(frozen=True)
class GroupInNoise(Finding):
    code = "group_in_noise"
    share: float


@dataclass(frozen=True)
class Judgement:
    """A verdict, with the code of its reason and the figures that the reason's sentence quotes."""

    verdict: Verdict
    reason: Reason
    findings: list[Finding] = field(default_factory=list)
    doubts: dict[Doubt, int] = field(default_factory=dict)  # each with its number of clusters, or else 1
    n_groups: int | None = None  # the groups that the data shows without the labels, or None if unsure
    is_close_call: bool = False  # whether the data's deepest valley is only just within chance
    has_discrete_levels: bool = False
    n_judged: int = 0  # the clusters that were large enough to test
    some_touch: bool = False  # whether a few of the clusters run into each other


def judge(
    multimodality: Multimodality,
    codes: Array,
    clusters: Partition,
    islands: Islands,
    is_dominated: bool,
    connectivity: Connectivity,
) -> Judgement:
    """Return the verdict on a labeling. ``codes`` are its clusters for the rows of ``multimodality``.

    ``is_dominated`` says that the clusters overlap in a space which one column dominates.
    """
    count = clusters.n_clusters
    if count < 2:
        return _unproven("none", "too_few_clusters", multimodality)
    sizes = np.bincount(codes + 1, minlength=count + 1)[1:]
    tested = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_TESTED])
    tested = tested[sizes[tested] >= fewest_rows(len(codes), *_FEWEST_TESTED)]
    # Scattered clusters are set aside, since their rows would seem to fill every gap.
    scattered = connectivity.scattered
    scattered_share = clusters.sizes[scattered].sum() / clusters.n_members
    if is_aside := bool(0 < scattered_share < _FEW_SCATTERED and np.sum(~scattered[tested]) > 1):
        tested = tested[~scattered[tested]]
    all_shares = clusters.sizes / clusters.n_members
    on_islands = all_shares[islands.clusters].sum()
    has_islands = on_islands > 1 - _ONE_MASS or islands.clusters.sum() >= _MANY_ISLANDS
    if len(tested) < 2 and not has_islands:
        is_hopeless = multimodality.strength < 1 or len(tested) or clusters.sizes.max() < min(_FEWEST_TESTED)
        return _unproven("none" if is_hopeless else "weak", "too_few_rows", multimodality)

    is_judged = islands.clusters.copy()
    is_judged[tested] = True
    is_loose = ~np.r_[is_judged | (scattered & is_aside), False][codes]
    codes = encode(np.where(np.isin(codes, tested), codes, -1)).partition("exclude").codes
    names, shares = clusters.names[tested], all_shares[tested]
    # The few axes that are tested cannot separate many clusters, but neighbours use every column.
    sealed = (
        connectivity.sealed() if count > MOST_AXES == multimodality.points.shape[1] else np.zeros(count, bool)
    )
    apart = islands.parted(tested) | sealed[tested] | sealed[tested, None]
    groups, deepest_dip = _groups(multimodality, codes, apart)
    if not has_islands and (refusal := _no_gaps(multimodality, groups, shares)):
        return refusal

    joined = sorted((group for group in groups if len(group) > 1), key=lambda group: -shares[group].sum())
    findings, doubts = _against_the_peaks(multimodality, codes, is_loose, names, shares)
    if joined:
        findings.insert(0, NoGap([names[group] for group in joined]))
    if sum(shares[group].sum() for group in joined) > _FEW_JOINED:
        doubts = {"joined": sum(map(len, joined)), **doubts}
    elif on_islands * islands.touching_share > _FEW_JOINED:
        doubts = {"small_ones_touch": 1, **doubts}
    by_survey = on_islands < _ENOUGH_TESTED
    further: dict[Doubt, Any] = {
        "scattered": is_aside and scattered.sum(),
        "shallow": by_survey
        and multimodality.strength < CLEAR
        and deepest_dip < _CLEAR_DIP
        and all_shares[sealed].sum() < _ENOUGH_TESTED,
        "only_standardised": by_survey and multimodality.rescaled,
        "dominant_column": is_dominated and not multimodality.rescaled,
        "mostly_noise": clusters.n_left_out > clusters.n_members,
        "mostly_untested": all_shares[is_judged].sum()
        < (_ENOUGH_AMONG_TINY if is_judged.mean() < _ENOUGH_TESTED else _ENOUGH_TESTED),
        "lopsided": is_lopsided(
            clusters.n_members - clusters.sizes.max(), clusters.sizes.max(), clusters.n_members
        ),
    }
    doubts |= {doubt: int(amount) for doubt, amount in further.items() if amount}
    if not doubts and by_survey:  # this is the slowest test, so it runs only if all others pass
        with blas.one_thread():
            divided = clusters_with_parts(multimodality, codes)
        if shares[divided].sum() > _FEW_DOUBLE:
            findings = [each for each in findings if not isinstance(each, LooksLikeTwo)]
            findings.append(LooksLikeTwo(names[divided]))
            doubts["double"] = len(divided)
    if doubts:
        return Judgement("weak", "doubts", findings, doubts, some_touch=bool(joined))
    some_touch = bool(joined or len(islands.touching))
    return Judgement("clear", "gaps", findings, n_judged=int(is_judged.sum()), some_touch=some_touch)


def _groups(multimodality: Multimodality, codes: Array, apart: Array) -> tuple[list[Array], float]:
    """Return the sets of tested clusters that no gap separates, and the deepest dip between any two."""
    if len(apart) < 2:
        return [], 0.0
    with blas.one_thread():
        group_of, deepest_dip = groups_without_gaps(multimodality, codes, apart)
    return [np.flatnonzero(group_of == group) for group in np.unique(group_of)], deepest_dip


def _no_gaps(multimodality: Multimodality, groups: list[Array], shares: Array) -> Judgement | None:
    """Return the verdict "none" if the clusters form one mass, and otherwise None."""
    most = shares.max() if len(groups) == 1 else max(shares[group].sum() for group in groups)
    if multimodality.strength < 1 and most > _ONE_MASS * shares.sum():
        return Judgement("none", "one_mass")
    return None if len(groups) > 1 else _unproven("none", "no_gap", multimodality, NoGap(None))


def _unproven(
    verdict: Verdict, reason: Reason, multimodality: Multimodality, *findings: Finding
) -> Judgement:
    """Return a judgement that finds no gap, with what the data shows when the labels are ignored."""
    n_groups = None if multimodality.strength >= _NEARLY else 0
    return Judgement(
        verdict,
        reason,
        list(findings),
        n_groups=multimodality.groupings[0].count if multimodality.strength >= SURE else n_groups,
        is_close_call=_NEARLY <= multimodality.strength < 1,
        has_discrete_levels=multimodality.has_discrete_levels,
    )


def _against_the_peaks(
    multimodality: Multimodality, codes: Array, is_loose: Array, names: Array, shares: Array
) -> tuple[list[Finding], dict[Doubt, int]]:
    """Return findings and doubts about clusters with several density peaks, and peaks in no cluster."""
    findings: list[Finding] = []
    doubts: dict[Doubt, int] = {}
    if multimodality.strength < SURE:
        return findings, doubts
    peaks = multimodality.groupings[0]
    double, lost = double_clusters(peaks, codes), lost_share(peaks, np.where(is_loose, -1, 0))
    if len(double):
        findings.append(LooksLikeTwo(names[double]))
    if multimodality.clear_grouping is not None:
        double = double_clusters(multimodality.clear_grouping, codes)
        if shares[double].sum() > _FEW_DOUBLE:
            doubts["double"] = len(double)
    if lost > _FEW_LOST:
        findings.append(GroupInNoise(lost))
        doubts["group_in_noise"] = 1
    return findings, doubts
