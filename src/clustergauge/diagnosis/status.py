"""Give each cluster a status, which is also the one thing to do about it."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from .._base.types import Array
from ..separation import tuned
from .comparison import Comparison
from .sides import Sides, sides_of

Status = Literal["sound", "merge", "split", "scattered", "unsure"]
STATUSES: tuple[Status, ...] = get_args(Status)
# The codes of a status's causes. ``views/sentences/statuses.py`` has the sentence for each.
_Doubt = Literal["subgroup", "unclear", "few_rows", "alone"]
Cause = Literal["one_group", "island", "mingled", "piece", "one_mass", "mixed", "spread", _Doubt]
_STATUS_OF: dict[Cause, Status] = {
    "one_group": "sound",
    "island": "sound",
    "mingled": "merge",
    "piece": "merge",
    "one_mass": "merge",
    "mixed": "split",
    "spread": "scattered",
}


@dataclass(frozen=True)
class Diagnosis:
    """The cause of one cluster's status, with the figures that the cause's sentence quotes."""

    cause: Cause
    overlap: float = math.nan
    own: float = math.nan  # the weighted share of its rows' neighbours that are in it
    by_chance: float = math.nan  # that share under random labels
    partner: int = -1  # the code of the cluster that its rows are most often together with
    together: float = math.nan  # how often they are; or for a split, how often its sides are
    toward: float = math.nan  # the share of its rows' neighbours that are in the partner
    can_merge: bool = False  # whether a merge would help, even if it is too small to judge
    is_distinct: bool = False  # whether it and the partner make up a group, but are clearly apart

    @property
    def status(self) -> Status:
        return _STATUS_OF.get(self.cause, "unsure")


def cluster_figures(comparison: Comparison) -> Array:
    """Return a line of figures for each cluster, in the order of ``tuned.OfCluster``."""
    cohesion = comparison.cohesion - comparison.structure.cohesion
    return np.column_stack(tuned.OfCluster(np.ones(len(cohesion)), comparison.overlap, cohesion))


def diagnose(comparison: Comparison) -> tuple[list[Diagnosis], Sides]:
    """Return each cluster's diagnosis in the order of their codes, and the sides of those to split."""
    count, has_groups = len(comparison.sizes), comparison.structure.has_groups
    is_tiny = (comparison.sizes < tuned.FEWEST_JUDGED) | (comparison.n_examined == 0)
    is_whole = (cluster_figures(comparison) @ tuned.SOUND > 0) & has_groups
    is_spread = (comparison.cohesion < tuned.SCATTERED) & (comparison.beyond_chance < tuned.SAME_GROUP)
    is_background = comparison.counts < (1 - tuned.MOSTLY) * comparison.n_examined
    is_spread = ((is_spread & ~is_whole) | is_background) & has_groups & (count > 1)
    partners, together = comparison.partners(~is_spread)
    mingled = comparison.mingled(~(is_tiny | is_spread))
    partners = np.where(mingled >= 0, mingled, partners)
    sides = sides_of(comparison, ~(is_tiny | is_spread))
    can_merge, can_split = together > tuned.SAME_GROUP, sides.together < tuned.SAME_GROUP
    # The larger part of a cluster or of a group overlaps it well, so plain faults are tested for as well.
    is_whole &= ~sides.are_apart(comparison.structure, is_whole & can_split)
    is_whole &= ~_is_larger_piece(comparison, is_whole & (together > tuned.MOSTLY), partners)
    # A group can have real subgroups, and labels that follow a dip between them are not to be undone.
    has_dip, is_distinct = _borders(comparison, can_merge & ~is_whole & (mingled < 0) & has_groups, partners)
    can_merge &= ~has_dip
    # Loose links alone are no fault if a cluster matches a group, and nothing could be done about them.
    is_matched = tuned.SOUND.constant + tuned.SOUND.overlap * comparison.overlap > 0
    is_whole |= is_matched & has_groups & ~(can_merge | can_split | has_dip)
    tests: dict[Cause, Array] = {  # The first that holds is the cause.
        "island": comparison.is_island & (count > 1),
        "few_rows": is_tiny,
        "spread": is_spread,
        "mingled": (mingled >= 0) & has_groups,
        "one_group": is_whole & (count > 1),
        "one_mass": (partners >= 0) & (not has_groups),
        # Where both steps would help, the one with the wider margin comes first.
        "mixed": can_split & ~(can_merge & (together + sides.together > 2 * tuned.SAME_GROUP)),
        "piece": can_merge,
        "subgroup": has_dip,
        "alone": np.full(count, count == 1 or not has_groups),
        "unclear": np.ones(count, bool),
    }
    causes = [list(tests)[first] for first in np.argmax(list(tests.values()), axis=0).tolist()]
    is_split = np.array([cause == "mixed" for cause in causes], bool)
    figures = (
        comparison.overlap,
        np.where(comparison.n_examined > 0, comparison.inside, np.nan),
        comparison.shares,
        partners,
        np.where(is_split, sides.together, together),
        comparison.toward(partners),
        can_merge,
        is_distinct & ~is_tiny & (comparison.overlap + comparison.overlap[partners] > tuned.CLEAR),
    )
    return list(map(Diagnosis, causes, *(each.tolist() for each in figures))), sides.only(is_split)


def _is_larger_piece(comparison: Comparison, is_asked: Array, partners: Array) -> Array:
    """Return whether each cluster's partner holds much of their group, with no dip between the two."""
    counts = comparison.counts
    is_asked = is_asked & (counts < tuned.MOSTLY * (counts + counts[partners]))
    return is_asked & ~_borders(comparison, is_asked, partners)[0]


def _borders(comparison: Comparison, is_asked: Array, partners: Array) -> tuple[Array, Array]:
    """Return whether density dips between each cluster and its partner, and whether that is beyond doubt."""
    structure, asked = comparison.structure, np.flatnonzero(is_asked & ~comparison.is_island)
    dips, gaps = np.zeros((2, len(partners)))
    for code, line in zip(asked, structure.lines(comparison.codes, asked, partners[asked]), strict=True):
        # A few dozen rows are too few to show a dip, but in a few dimensions their shape can show two groups.
        gaps[code] = tuned.DEEP_DIP if structure.is_flat and line.is_two_gaussians() else line.gap()
        # The halves of a ring dip too, so among flat rows only a gap counts.
        dips[code] = gaps[code] if structure.is_flat else line.dip()[0]
    return dips > tuned.TOUCHING_DIP, gaps >= tuned.DEEP_DIP


def merged_sets(partners: Array) -> Array:
    """Return each cluster's connected component, if each is linked to its partner. -1 means no partner."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    linked = np.flatnonzero(partners >= 0)
    links = sparse.csr_matrix((np.ones(len(linked)), (linked, partners[linked])), (len(partners),) * 2)
    return connected_components(links, directed=False)[1]
