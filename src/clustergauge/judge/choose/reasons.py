"""Why the first candidate won, as figures. ``views/sentences/recommendation.py`` puts them in words."""

from dataclasses import dataclass
from typing import Literal

from ...hierarchy.consensus import Consensus

POOR_AGREEMENT = 0.4  # below this, a candidate and the data's groups differ more than they agree
_MAIN_WEIGHT = 0.5  # a part of the consensus with at least this weight is named as its source

Basis = Literal["gaussians", "gaps", "resamples", "ensemble", "data"]


@dataclass(frozen=True)
class Grounds:
    """The figures behind a recommendation."""

    basis: Basis  # where the groups come from that the candidates were rated against
    n_groups: int | None  # the groups that density shows, if it shows any
    has_valleys: bool
    by_resamples: bool  # whether segments were chosen by their stability and the variation explained
    by_numbers: bool  # whether a table's categories had no weight
    agreement: float
    neighbours_kept: float
    kept_by_chance: float
    sampled: int | None  # the number of rows that were rated, if not all
    runner_up_agreement: float | None
    agrees_as_much: bool  # whether the runner-up's agreement is tied with the winner's


@dataclass(frozen=True)
class NoCandidate:
    """No candidate of a search found two clusters."""

    sampled: int | None  # the number of rows that were clustered, if not all


def basis_of(consensus: Consensus) -> Basis:
    if consensus.gaps is not None and consensus.gap_weight >= _MAIN_WEIGHT:
        return "gaussians" if consensus.gaps.by_gaussians else "gaps"
    if consensus.levels is None:
        return "data"
    return "ensemble" if consensus.refits is None else "resamples"
