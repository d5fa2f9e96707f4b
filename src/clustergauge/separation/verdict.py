"""Decide whether low-density gaps in the data really separate a labeling's clusters."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from .._base.notes import Finding
from .._base.types import Array
from ..data.labels.codes import Partition, encode
from ..geometry.axes import MOST_AXES
from .cluster_peaks import clusters_with_subgroups, groups_without_gaps, lost_share, multimodal_clusters
from .connectivity import Connectivity
from .islands import Islands
from .multimodality import CLEAR, SURE, Multimodality
from .valleys import fewest_rows, is_lopsided

Verdict = Literal["clear", "weak", "none"]
# The codes of a verdict's reasons. ``views/sentences/verdict.py`` has the sentence for each.
Reason = Literal[
    "too_few_clusters", "too_few_rows", "one_mass", "no_gap", "doubts", "gaps", "communities", "best_of_many"
]
# The codes of the doubts that make a verdict weak: those about some clusters, and those about all.
_OfSome = Literal["joined", "small_ones_touch", "double", "group_in_noise", "scattered"]
_OfAll = Literal["shallow", "only_standardised", "dominant_column", "mostly_noise", "mostly_untested"]
Doubt = Literal[_OfSome, _OfAll, "lopsided"]

_NEARLY = 0.9  # A valley with this share of the required strength might pass in another sample.
_MOST_TESTED = 1000  # the most clusters that are tested, since the work grows with their square
_FEWEST_TESTED = (3, 5)  # A cluster needs this many rows to have a centre and a spread.
_CLEAR_DIP = 5.0  # By chance, the deepest dip of a thousand pairs has fewer standard errors than this.
_ONE_MASS = 0.9  # With no valley, whatever lies outside this share of the rows is an edge or outliers.
_FOLLOWS_HIERARCHY = 0.25  # Labels that are far too coarse, too fine or damaged agree less than this.
_MANY_ISLANDS = 100  # The outliers of one mass do not form this many small groups.
# The verdict is weak if more than these shares of the rows are in each kind of trouble.
_FEW_JOINED = 0.1  # in clusters that no gap separates from another
_FEW_DOUBLE = 0.25  # in clusters that hold two groups; more is allowed, as a coarse answer is still true
_FEW_SCATTERED = 0.25  # in scattered clusters; with more, the others may look sound only by chance
_FEW_LOST = 0.05  # in groups that were called noise
# The share of rows that must be in clusters large enough to test; more if most clusters are too small.
_ENOUGH_TESTED, _ENOUGH_AMONG_TINY = 0.5, 0.9


@dataclass(frozen=True)
class NoGap(Finding):
    code = "no_gap"
    joined: list[Array] | None  # each set of clusters that no gap separates, or None if all are one set


@dataclass(frozen=True)
class LooksLikeTwo(Finding):
    code = "looks_like_two"
    clusters: Array  # the labels of the clusters that hold several groups


@dataclass(frozen=True)
class GroupInNoise(Finding):
    code = "group_in_noise"
    share: float  # the share of the rows that lie on density peaks outside every cluster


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
    some_touch: bool = False  # whether a few of the clusters have no gap between them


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

    is_judged = islands.clusters | np.isin(np.arange(count), tested)
    is_lost = ~np.r_[is_judged | (scattered & is_aside), False][codes]
    codes = encode(np.where(np.isin(codes, tested), codes, -1)).partition("exclude").codes
    names, shares = clusters.names[tested], all_shares[tested]
    # The few axes that are tested cannot separate many clusters, but neighbours use every column.
    needs_graph = count > MOST_AXES == multimodality.points.shape[1]
    isolated = np.array([needs_graph and connectivity.is_isolated(code) for code in range(count)])
    apart = islands.apart(tested) | isolated[tested] | isolated[tested, None]
    groups, deepest_dip = groups_without_gaps(multimodality, codes, apart)
    if not has_islands:
        largest = shares.max() if len(groups) == 1 else max(shares[group].sum() for group in groups)
        if multimodality.strength < 1 and largest > _ONE_MASS * shares.sum():
            return Judgement("none", "one_mass")
        if len(groups) == 1:
            return _unproven("none", "no_gap", multimodality, NoGap(None))

    joined = sorted((group for group in groups if len(group) > 1), key=lambda group: -shares[group].sum())
    are_many_joined = sum(shares[group].sum() for group in joined) > _FEW_JOINED
    double = clearly_double = np.zeros(0, int)
    lost = 0.0
    if multimodality.strength >= SURE:
        double = multimodal_clusters(multimodality.groupings[0], codes)
        lost = lost_share(multimodality.groupings[0], np.where(is_lost, -1, 0))
    if multimodality.strength >= CLEAR:
        clearly_double = multimodal_clusters(multimodality.clear_grouping, codes)
    by_sample = on_islands < _ENOUGH_TESTED  # Otherwise the verdict rests on the islands, and not on valleys.
    is_shallow = multimodality.strength < CLEAR and deepest_dip < _CLEAR_DIP
    enough_tested = _ENOUGH_AMONG_TINY if is_judged.mean() < _ENOUGH_TESTED else _ENOUGH_TESTED
    n_largest, n_members = clusters.sizes.max(), clusters.n_members
    amounts: dict[Doubt, Any] = {
        "joined": are_many_joined and sum(map(len, joined)),
        "small_ones_touch": not are_many_joined and on_islands * islands.touching_share > _FEW_JOINED,
        "double": shares[clearly_double].sum() > _FEW_DOUBLE and len(clearly_double),
        "group_in_noise": lost > _FEW_LOST,
        "scattered": is_aside and scattered.sum(),
        "shallow": by_sample and is_shallow and all_shares[isolated].sum() < _ENOUGH_TESTED,
        "only_standardised": by_sample and multimodality.rescaled,
        "dominant_column": is_dominated and not multimodality.rescaled,
        "mostly_noise": clusters.n_left_out > n_members,
        "mostly_untested": all_shares[is_judged].sum() < enough_tested,
        "lopsided": is_lopsided(n_members - n_largest, n_largest, n_members),
    }
    doubts = {doubt: int(amount) for doubt, amount in amounts.items() if amount}
    if not doubts and by_sample:  # This is the slowest test, so it runs only if all others pass.
        divided = clusters_with_subgroups(multimodality, codes)
        if shares[divided].sum() > _FEW_DOUBLE:
            double, doubts["double"] = divided, len(divided)
    findings: list[Finding] = [NoGap([names[group] for group in joined])] if joined else []
    findings += [LooksLikeTwo(names[double])] if len(double) else []
    findings += [GroupInNoise(lost)] if lost > _FEW_LOST else []
    if doubts:
        return Judgement("weak", "doubts", findings, doubts, some_touch=bool(joined))
    some_touch = bool(joined or len(islands.touching))
    return Judgement("clear", "gaps", findings, n_judged=int(is_judged.sum()), some_touch=some_touch)


def with_hierarchy(judgement: Judgement, n_groups: int, agreement: float) -> Judgement:
    """Return a verdict of "none" again, for data whose hierarchy shows many groups that valleys cannot.

    ``agreement`` is the labeling's with that hierarchy.
    """
    if agreement >= _FOLLOWS_HIERARCHY:
        return Judgement("weak", "communities", n_groups=n_groups)
    reason: Reason = "no_gap" if judgement.reason == "one_mass" else judgement.reason
    return replace(judgement, reason=reason, n_groups=n_groups, is_close_call=False)


def _unproven(verdict: Verdict, reason: Reason, data: Multimodality, *findings: Finding) -> Judgement:
    """Return a judgement that no gap was shown, with the number of groups that the unlabelled data has."""
    n_groups = None if data.strength >= _NEARLY else 0
    return Judgement(
        verdict,
        reason,
        list(findings),
        n_groups=data.groupings[0].count if data.strength >= SURE else n_groups,
        is_close_call=_NEARLY <= data.strength < 1,
        has_discrete_levels=data.has_discrete_levels,
    )
