"""The record of what each rule says about each number of clusters."""

from dataclasses import dataclass

import pandas as pd

from ...._base.notes import Finding

OURS, ELBOW, GAP, STRENGTH = "rating", "elbow", "gap", "prediction_strength"  # the rules that are not scores
GAP_ERROR, INERTIA = "gap_error", "inertia"  # two further columns


@dataclass(frozen=True, eq=False)
class Curves:
    """Each rule's figure at each count, and the count that each rule chooses."""

    counts: list[int]  # those that were asked for and that the rows allow
    table: pd.DataFrame  # indexed by count; it also has the count 1 if a rule may choose that
    votes: dict[str, int | None]
    reasons: dict[str, str]  # why a rule has no count
    are_segments: bool  # whether the data is one mass

    def is_at_edge(self, count: int | None) -> bool:
        """Return whether a count outside the range might have been chosen in this one's place."""
        ends = self.table.index[0], self.table.index[-1]
        return len(self.counts) > 1 and count != 1 and count in ends


@dataclass(frozen=True)
class EdgeOfRange(Finding):
    code = "edge_of_range"
    chosen: int
    lowest: int
    highest: int
    n_groups: int  # the groups that the data shows without any labels
