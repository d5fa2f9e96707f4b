"""Why the first candidate won, as figures. ``views/sentences/recommendation.py`` puts them in words."""

from dataclasses import dataclass
from typing import Literal

from ...hierarchy.consensus import Consensus
from ..study import Study
from .rating import Rating, consensus_for

POOR_AGREEMENT = 0.4  # Below this, a candidate and the data's groups differ more than they agree.
TIED_RATING, TIED_AGREEMENT = 0.002, 0.01  # A few rows that change cluster make this much difference.
MAIN_WEIGHT = 0.5  # A part of the consensus with at least this weight is named as its source.

Basis = Literal["gaussians", "gaps", "resamples", "ensemble", "hierarchy", "data"]


@dataclass(frozen=True)
class Grounds:
    """The figures behind a recommendation."""

    best: Rating
    runner_up: Rating
    basis: Basis  # the source of the groups that the candidates were rated against
    n_groups: int | None  # the number of groups that density shows, if it shows any
    by_resamples: bool  # whether segments were chosen by their stability and the variation explained
    by_numbers: bool  # whether a table's categories had no weight
    sampled: int | None  # the number of rows in which ``neighbours_kept`` was measured, if not all


@dataclass(frozen=True)
class NoCandidate:
    """No candidate of a search found two clusters."""

    sampled: int | None  # the number of rows that were clustered, if not all


@dataclass(frozen=True)
class HintedChoice:
    """The winner beside the candidate that the data alone would have chosen."""

    agreement: float  # the winner's adjusted Rand index with the hints
    is_guided: bool
    is_changed: bool
    other: str
    other_count: int
    other_agreement: float


def grounds_of(study: Study, best: Rating, runner_up: Rating) -> Grounds:
    """Gather the figures that explain a win. ``runner_up`` is ``UNRATED`` if there is no alternative."""
    consensus = consensus_for(study)
    _, multimodality = study.multimodality()
    return Grounds(
        best,
        runner_up,
        basis=_basis_of(consensus),
        n_groups=consensus.gaps.count if consensus and consensus.gaps else None,
        by_resamples=bool(consensus and consensus.refits),
        by_numbers=consensus is not None and multimodality.is_of_numbers,
        sampled=best.n_rows if best.n_rows < study.space.n_rows else None,
    )


def _basis_of(consensus: Consensus | None) -> Basis:
    if consensus is None:
        return "hierarchy"
    if consensus.gaps is not None and consensus.gap_weight >= MAIN_WEIGHT:
        return "gaussians" if consensus.gaps.by_gaussians else "gaps"
    if consensus.levels is None:
        return "data"
    return "ensemble" if consensus.refits is None else "resamples"
