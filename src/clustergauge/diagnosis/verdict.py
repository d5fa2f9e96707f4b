"""The verdict on a whole labeling, which follows from its clusters' statuses."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .._base.notes import Finding
from .._base.types import Array
from ..separation import tuned
from .comparison import Comparison
from .status import Diagnosis, merged_sets

Verdict = Literal["clear", "weak", "none"]
# The codes of a verdict's reasons. ``views/sentences/verdict.py`` has the sentence for each.
Reason = Literal["too_few_clusters", "one_mass", "unrelated", "flawed", "sound"]
Problem = Literal["all_noise", "one_mass", "lost_groups", "scattered", "split", "merge", "unsure"]
_FLAWS: tuple[Problem, ...] = ("scattered", "split", "merge", "unsure")  # These are statuses too.


@dataclass(frozen=True)
class NoGap(Finding):
    code = "no_gap"
    joined: list[Array] | None  # each set of clusters to merge, or None if the data is one mass


@dataclass(frozen=True)
class LooksLikeTwo(Finding):
    code = "looks_like_two"
    clusters: Array  # the labels of the clusters that hold several groups


@dataclass(frozen=True)
class GroupInNoise(Finding):
    code = "group_in_noise"
    share: float  # the share of the rows that are in groups which were called noise


@dataclass(frozen=True)
class Judgement:
    """A verdict, with the code of its reason and the figures that the reason's sentence quotes."""

    verdict: Verdict
    reason: Reason
    n_groups: int  # the groups that the data shows without the labels; 1 for one mass
    sound_share: float  # of the rows that are in a cluster or belong to a group, those in sound clusters
    noise_share: float  # of those rows, the ones that were called noise
    lost_share: float  # of those rows, the ones in groups that were nearly all called noise

    @property
    def loses_groups(self) -> bool:
        return self.lost_share > tuned.FEW_SHARE


def judge(comparison: Comparison, diagnoses: list[Diagnosis]) -> Judgement:
    """Return the verdict. Under "none" no cluster is sound, and under "clear" nearly all rows are."""
    structure, codes = comparison.structure, comparison.codes
    statuses = np.array([each.status for each in diagnoses] + ["noise"])
    counts = comparison.is_judged & ((codes >= 0) | (structure.groups >= 0))
    sound, noise, lost = (
        float(each[counts].sum() / max(counts.sum(), 1))
        for each in ((statuses == "sound")[codes], codes < 0, lost_groups(comparison) >= 0)
    )
    figures = max(structure.n_groups, 1), sound, noise, lost
    if len(diagnoses) < 2:
        return Judgement("none", "too_few_clusters", *figures)
    if not structure.has_groups:
        return Judgement("none", "one_mass", *figures)
    if "sound" not in statuses and comparison.nesting < tuned.NESTED:
        return Judgement("none", "unrelated", *figures)
    found = Judgement("clear", "sound", *figures)
    is_clear = sound >= tuned.CLEAR and not found.loses_groups and "scattered" not in statuses
    return found if is_clear else Judgement("weak", "flawed", *figures)


def main_problem(found: Judgement, diagnoses: list[Diagnosis], sizes: Array) -> Problem | None:
    """Return what most needs mending, or None if the verdict is clear."""
    if found.verdict == "clear":
        return None
    if not diagnoses:
        return "all_noise"
    if found.n_groups < 2 or found.reason == "one_mass":
        return "one_mass"
    if found.reason == "too_few_clusters":
        return "lost_groups" if found.loses_groups else "split"
    statuses = np.array([each.status for each in diagnoses])
    clustered = (1 - found.noise_share) / sizes.sum()
    shares: dict[Problem, float] = {name: sizes[statuses == name].sum() * clustered for name in _FLAWS}
    shares["lost_groups"] = found.noise_share
    worst = max(shares, key=shares.__getitem__)
    return "scattered" if found.reason == "unrelated" and worst != "split" else worst


def lost_groups(comparison: Comparison) -> Array:
    """Return each noise row's group if most of that group is noise, and -1 for every other row."""
    structure, is_noise = comparison.structure, (comparison.codes < 0) & comparison.is_judged
    sizes, lost = (np.bincount(structure.groups + 1, each) for each in (comparison.is_judged, is_noise))
    is_lost = (lost >= tuned.MOSTLY * sizes) & (lost >= tuned.FEWEST_JUDGED) & structure.has_groups
    return np.where(is_noise & is_lost[structure.groups + 1], structure.groups, -1)


def findings_of(judgement: Judgement, diagnoses: list[Diagnosis], names: Array) -> list[Finding]:
    """Return the verdict and the statuses as findings. ``names`` are the clusters' labels."""
    if judgement.reason == "one_mass":
        return [NoGap(None)]
    found: list[Finding] = []
    partners = np.array([each.partner if each.status == "merge" else -1 for each in diagnoses], int)
    if (partners >= 0).any():
        sizes = np.bincount(sets := merged_sets(partners))
        joined = np.split(names[np.argsort(sets, kind="stable")], np.cumsum(sizes)[:-1])
        found.append(NoGap(sorted((each for each in joined if len(each) > 1), key=len, reverse=True)))
    if split := [code for code, each in enumerate(diagnoses) if each.status == "split"]:
        found.append(LooksLikeTwo(names[split]))
    return found + [GroupInNoise(judgement.lost_share)] * judgement.loses_groups
