"""Whether gaps in the data really part a labeling's clusters."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .._base.notes import Note
from .._base.types import Array
from .._base.words import clusters_called, counted, listed, percent
from ..compute import blas
from ..data.labels import Partition, encode
from .gaps import double_clusters, groups_without_gaps, lost_share
from .survey import CLEAR, SURE, Survey
from .valleys import is_lopsided

Verdict = Literal["clear", "weak", "none"]

_NEARLY = 0.9  # of the strength that counts as a valley
_MOST_TESTED = 1000
_CLEAR_DIP = 5.0  # standard errors


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    evidence: str
    findings: list[Note] = field(default_factory=list)


def judge(survey: Survey, codes: Array, clusters: Partition, drowned: bool) -> Judgement:
    """``codes`` are those of ``clusters`` for the survey's rows.

    ``drowned`` says that the clusters mingle in a space which one column dominates.
    """
    count, hint = clusters.n_clusters, _what_the_data_shows(survey)
    if count < 2:
        return Judgement("none", f"There {'is only one cluster' if count else 'are no clusters'}.{hint}")
    sizes = np.bincount(codes + 1, minlength=count + 1)[1:]
    tested = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_TESTED])
    tested = tested[sizes[tested] >= np.clip(len(codes) // 10, 3, 5)]
    if len(tested) < 2:
        hopeless = survey.strength < 1 or len(tested) or clusters.sizes.max() < 3
        evidence = f"Fewer than two clusters have enough rows to test for a gap.{hint}"
        return Judgement("none" if hopeless else "weak", evidence)

    codes = encode(np.where(np.isin(codes, tested), codes, -1)).partition("exclude").codes
    names, shares = clusters.names[tested], clusters.sizes[tested] / clusters.n_members
    with blas.one_thread():
        group_of, deepest_dip = groups_without_gaps(survey, codes)
    groups = [np.flatnonzero(group_of == group) for group in np.unique(group_of)]
    most = shares.max() if len(groups) == 1 else max(shares[group].sum() for group in groups)
    if survey.strength < 1 and most > 0.9 * shares.sum():
        evidence = (
            "Nearly all rows form one mass, and the rest cannot be told from its edge or from outliers."
        )
        return Judgement("none", evidence)
    if len(groups) == 1:
        evidence = f"No gap parts these {count:,} clusters: they are slices of the same mass of rows."
        advice = "Treat them as a convenient division, not as natural groups."
        return Judgement(
            "none", evidence + hint, [Note("no_gap", f"The clusters run into each other. {advice}")]
        )

    joined = sorted((group for group in groups if len(group) > 1), key=lambda group: -shares[group].sum())
    findings, doubts = _against_the_peaks(survey, codes, names, shares)
    if joined:
        findings.insert(0, _no_gap([names[group] for group in joined]))
        if sum(shares[group].sum() for group in joined) > 0.1:
            doubts.insert(0, f"{sum(map(len, joined))} of them run into a neighbour")
    shallow = survey.strength < CLEAR and deepest_dip < _CLEAR_DIP
    further = {
        "the gaps are only a little deeper than chance makes": shallow,
        "the gaps show only once the columns are standardised": survey.rescaled,
        "they mingle in the one column that dominates the distance": drowned and not survey.rescaled,
        "most rows are noise": clusters.n_left_out > clusters.n_members,
        "most are too small to test": shares.sum() < (0.9 if len(tested) < count / 2 else 0.5),
        "all but a few rows are in one of them": is_lopsided(
            clusters.n_members - clusters.sizes.max(), clusters.sizes.max(), clusters.n_members
        ),
    }
    doubts += [doubt for doubt, holds in further.items() if holds]
    if doubts:
        some = "some of " if joined else ""
        return Judgement("weak", f"Gaps part {some}the {count:,} clusters, but {listed(doubts)}.", findings)
    largest = f"the largest {len(tested):,} of " if len(tested) < count else ""
    which = f"{'nearly all of ' if joined else largest}the {counted(count, 'cluster')}"
    return Judgement("clear", f"Gaps of low density, deeper than chance makes, part {which}.", findings)


def _what_the_data_shows(survey: Survey) -> str:
    if survey.strength >= SURE:
        return f" The data itself shows {survey.groupings[0].count} groups; search looks for them."
    if survey.strength < _NEARLY:
        return " The data shows no separate groups at all."
    if survey.strength < 1:
        return " This is a close call: the data's deepest gap is near the most that chance makes."
    return ""


def _no_gap(joined: list[Array]) -> Note:
    sets = "; ".join(listed(names, 4) for names in joined[:4]) + ("; and others" if joined[4:] else "")
    message = f"No gap deeper than chance parts these clusters: {sets}."
    return Note("no_gap", f"{message} Try merging them, or ask for fewer.")


def _against_the_peaks(
    survey: Survey, codes: Array, names: Array, shares: Array
) -> tuple[list[Note], list[str]]:
    """Findings and doubts about clusters that hold several of the data's groups, and groups in no cluster."""
    findings: list[Note] = []
    doubts: list[str] = []
    if survey.strength < SURE:
        return findings, doubts
    peaks = survey.groupings[0]
    double, lost = double_clusters(peaks, codes), lost_share(peaks, codes)
    if len(double):
        verb = "looks" if len(double) == 1 else "each look"
        message = f"{clusters_called(names[double])} {verb} like two or more groups with a gap between."
        findings.append(Note("looks_like_two", f"{message} Try more clusters, or a smaller eps."))
    if survey.clear_grouping is not None:
        double = double_clusters(survey.clear_grouping, codes)
        if shares[double].sum() > 0.25:
            doubts.append(f"{len(double)} of them {'looks' if len(double) == 1 else 'look'} like two")
    if lost > 0.05:
        message = f"About {percent(lost)} of the rows form a dense group but are in no sizeable cluster."
        findings.append(Note("group_in_noise", f"{message} Try a larger eps or a smaller min_samples."))
        doubts.append("a dense group was left out")
    return findings, doubts
