"""Whether gaps in the data really part a labeling's clusters."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .._base.notes import Finding
from .._base.types import Array
from .._base.words import counted, listed
from ..compute import blas
from ..data.labels.codes import Partition, encode
from ..geometry.axes import MOST_AXES
from .cluster_peaks import double_clusters, groups_without_gaps, lost_share
from .connectivity import Bonds
from .islands import Islands
from .multimodality import CLEAR, SURE, Survey
from .subgroups import clusters_with_parts
from .valleys import fewest_rows, is_lopsided

Verdict = Literal["clear", "weak", "none"]

_NEARLY = 0.9  # of the strength that counts as a valley: close enough that another sample might reach it
_MOST_TESTED = 1000  # clusters; the work grows with their square
_FEWEST_TESTED = (3, 5)  # rows that give a cluster a middle and a spread
_CLEAR_DIP = 5.0  # standard errors; the deepest of a thousand pairs' dips stays under this by chance
_ONE_MASS = 0.9  # with no valley, what lies outside this share of the rows is an edge or outliers
_MANY_ISLANDS = 100  # more small groups than the outliers of one mass make
# The shares of rows that may be amiss before a verdict is weak. Above each, a user would act on it.
_FEW_JOINED = 0.1  # in clusters that run into another
_FEW_DOUBLE = 0.25  # in clusters that hold two groups; more is allowed, as a coarse answer is still true
_FEW_SCATTERED = 0.25  # in scattered clusters; with more, the rest are only those that chance spared
_FEW_LOST = 0.05  # in groups that were called noise
# The share of rows that must be in clusters large enough to test; more if most clusters are too small.
_ENOUGH_TESTED, _ENOUGH_AMONG_CRUMBS = 0.5, 0.9


@dataclass(frozen=True)
class NoGap(Finding):
    code = "no_gap"
    joined: list[Array] | None  # each set of clusters that run together; None if all do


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
    verdict: Verdict
    evidence: str
    findings: list[Finding] = field(default_factory=list)


def judge(
    survey: Survey, codes: Array, clusters: Partition, islands: Islands, drowned: bool, bonds: Bonds
) -> Judgement:
    """``codes`` are those of ``clusters`` for the survey's rows.

    ``drowned`` says that the clusters mingle in a space which one column dominates.
    """
    count, hint = clusters.n_clusters, _what_the_data_shows(survey)
    if count < 2:
        return Judgement("none", f"There {'is only one cluster' if count else 'are no clusters'}.{hint}")
    sizes = np.bincount(codes + 1, minlength=count + 1)[1:]
    tested = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_TESTED])
    tested = tested[sizes[tested] >= fewest_rows(len(codes), *_FEWEST_TESTED)]
    # A cluster whose rows lie all over would seem to close every gap.
    scattered = bonds.scattered
    strewn = clusters.sizes[scattered].sum() / clusters.n_members
    if is_aside := bool(0 < strewn < _FEW_SCATTERED and np.sum(~scattered[tested]) > 1):
        tested = tested[~scattered[tested]]
    all_shares = clusters.sizes / clusters.n_members
    on_islands = all_shares[islands.clusters].sum()
    has_islands = on_islands > 1 - _ONE_MASS or islands.clusters.sum() >= _MANY_ISLANDS
    if len(tested) < 2 and not has_islands:
        hopeless = survey.strength < 1 or len(tested) or clusters.sizes.max() < min(_FEWEST_TESTED)
        evidence = f"Fewer than two clusters have enough rows to test for a gap.{hint}"
        return Judgement("none" if hopeless else "weak", evidence)

    is_judged = islands.clusters.copy()
    is_judged[tested] = True
    is_loose = ~np.r_[is_judged | (scattered & is_aside), False][codes]
    codes = encode(np.where(np.isin(codes, tested), codes, -1)).partition("exclude").codes
    names, shares = clusters.names[tested], all_shares[tested]
    # The survey's few axes cannot hold many clusters apart, but neighbours are found in all columns.
    sealed = bonds.sealed() if count > MOST_AXES == survey.points.shape[1] else np.zeros(count, bool)
    apart = islands.parted(tested) | sealed[tested] | sealed[tested, None]
    groups, deepest_dip = _groups(survey, codes, apart)
    if not has_islands and (refusal := _no_gaps(survey, groups, shares, count)):
        return refusal

    joined = sorted((group for group in groups if len(group) > 1), key=lambda group: -shares[group].sum())
    findings, doubts = _against_the_peaks(survey, codes, is_loose, names, shares)
    if joined:
        findings.insert(0, NoGap([names[group] for group in joined]))
    if sum(shares[group].sum() for group in joined) > _FEW_JOINED:
        doubts.insert(0, f"{sum(map(len, joined))} of them run into a neighbour")
    elif on_islands * islands.touching_share > _FEW_JOINED:
        doubts.insert(0, "some of the small ones run into a neighbour")
    by_survey = on_islands < _ENOUGH_TESTED
    further = {
        f"{scattered.sum():,} of them {'is' if scattered.sum() == 1 else 'are'} scattered": is_aside,
        "the gaps are only a little deeper than chance makes": by_survey
        and survey.strength < CLEAR
        and deepest_dip < _CLEAR_DIP
        and all_shares[sealed].sum() < _ENOUGH_TESTED,
        "the gaps show only once the columns are standardised": by_survey and survey.rescaled,
        "they mingle in the one column that dominates the distance": drowned and not survey.rescaled,
        "most rows are noise": clusters.n_left_out > clusters.n_members,
        "most are too small to test": all_shares[is_judged].sum()
        < (_ENOUGH_AMONG_CRUMBS if is_judged.mean() < _ENOUGH_TESTED else _ENOUGH_TESTED),
        "all but a few rows are in one of them": is_lopsided(
            clusters.n_members - clusters.sizes.max(), clusters.sizes.max(), clusters.n_members
        ),
    }
    doubts += [doubt for doubt, holds in further.items() if holds]
    if not doubts and by_survey:  # the dearest test, so it is kept for the last word
        with blas.one_thread():
            divided = clusters_with_parts(survey, codes)
        if shares[divided].sum() > _FEW_DOUBLE:
            findings = [each for each in findings if not isinstance(each, LooksLikeTwo)]
            findings.append(LooksLikeTwo(names[divided]))
            doubts.append(_several(divided))
    if doubts:
        some = "some of " if joined else ""
        return Judgement("weak", f"Gaps part {some}the {count:,} clusters, but {listed(doubts)}.", findings)
    largest = "" if is_judged.all() else f"the largest {is_judged.sum():,} of "
    which = (
        f"{'nearly all of ' if joined or len(islands.touching) else largest}the {counted(count, 'cluster')}"
    )
    return Judgement("clear", f"Gaps of low density, deeper than chance makes, part {which}.", findings)


def _several(double: Array) -> str:
    return f"{len(double)} of them {'looks' if len(double) == 1 else 'look'} like two or more"


def _groups(survey: Survey, codes: Array, apart: Array) -> tuple[list[Array], float]:
    """The sets of tested clusters that no gap parts, and the deepest dip."""
    if len(apart) < 2:
        return [], 0.0
    with blas.one_thread():
        group_of, deepest_dip = groups_without_gaps(survey, codes, apart)
    return [np.flatnonzero(group_of == group) for group in np.unique(group_of)], deepest_dip


def _no_gaps(survey: Survey, groups: list[Array], shares: Array, count: int) -> Judgement | None:
    most = shares.max() if len(groups) == 1 else max(shares[group].sum() for group in groups)
    if survey.strength < 1 and most > _ONE_MASS * shares.sum():
        evidence = (
            "Nearly all rows form one mass, and the rest cannot be told from its edge or from outliers."
        )
        return Judgement("none", evidence)
    if len(groups) > 1:
        return None
    evidence = f"No gap parts these {count:,} clusters: they are slices of the same mass of rows."
    steps = " A single step of a count, a rating or a category is not a gap." if survey.has_steps else ""
    return Judgement("none", evidence + steps + _what_the_data_shows(survey), [NoGap(None)])


def _what_the_data_shows(survey: Survey) -> str:
    if survey.strength >= SURE:
        return f" The data itself shows {survey.groupings[0].count} groups or more; search looks for them."
    if survey.strength < _NEARLY:
        return " The data shows no separate groups at all."
    if survey.strength < 1:
        return " This is a close call: the data's deepest gap is near the most that chance makes."
    return ""


def _against_the_peaks(
    survey: Survey, codes: Array, is_loose: Array, names: Array, shares: Array
) -> tuple[list[Finding], list[str]]:
    """Findings and doubts about clusters that hold several of the data's groups, and groups in no cluster."""
    findings: list[Finding] = []
    doubts: list[str] = []
    if survey.strength < SURE:
        return findings, doubts
    peaks = survey.groupings[0]
    double, lost = double_clusters(peaks, codes), lost_share(peaks, np.where(is_loose, -1, 0))
    if len(double):
        findings.append(LooksLikeTwo(names[double]))
    if survey.clear_grouping is not None:
        double = double_clusters(survey.clear_grouping, codes)
        if shares[double].sum() > _FEW_DOUBLE:
            doubts.append(_several(double))
    if lost > _FEW_LOST:
        findings.append(GroupInNoise(lost))
        doubts.append("a dense group was left out")
    return findings, doubts
