"""Each group's means and shares compared with those of all rows, with the most informative columns first."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._base.types import Array
from ...data.labels.codes import Partition
from ...hierarchy.variation import share_between
from .named_columns import NamedColumn
from .titles import joined_titles

MEAN, ALL_ROWS = "(mean)", "all"
NOTABLE = 0.25  # the least effect size that is mentioned
_TABLED_COLUMNS, _TABLED_LEVELS = 50, 8  # the most that the table of profiles holds


@dataclass(frozen=True)
class Lines:
    """One column's lines in the profile table: its mean, or the share of each level, in every group."""

    source: NamedColumn
    levels: list[Any] | None  # None for a number
    inside: Array  # of shape (lines, groups); NaN where a group has no value
    overall: Array
    # A mean's effect is in standard deviations. A share's is Cohen's h, which has a similar scale and stays
    # moderate for rare levels.
    effects: Array
    explained: float  # the share of the column's variation that lies between the groups

    @classmethod
    def of(cls, source: NamedColumn, groups: Partition) -> "Lines":
        """Return a column's means or shares in each group. Every row must be in one of the groups."""
        known, count = ~np.isnan(source.values), groups.n_clusters
        values, codes = source.values[known], groups.codes[known]
        weights = np.ones(len(codes)) if groups.weights is None else groups.weights[known]
        masses = np.where((sums := np.bincount(codes, weights, count)) > 0, sums, np.nan)

        def means(amounts: Array) -> tuple[Array, Array]:
            totals = np.bincount(codes, weights * (amounts - amounts[0]), count)[None]
            return amounts[0] + totals / masses, amounts[0] + totals.sum(axis=1) / weights.sum()

        if source.column.kind == "number":
            measured = np.log1p(source.values) if source.is_logged else source.values
            amounts = measured[known] / max(float(np.abs(measured[known]).max()), 1e-300)
            inside, overall = means(amounts)
            spread = np.sqrt(np.average((amounts - overall) ** 2, weights=weights)) or np.inf
            effects = np.nan_to_num((inside - overall) / spread)
            inside, overall = means(values)
            # A few huge values can make a mean high while its logarithms are low. That is not a trait.
            effects *= (effects > 0) == (inside > overall)
            return cls(source, None, inside, overall, effects, share_between(measured, True, groups))
        common = source.common_levels
        kept = np.isin(values, common)
        cells = np.searchsorted(common, values[kept]) * count + codes[kept]
        held = np.bincount(cells, weights[kept], len(common) * count).reshape(-1, count)
        inside, overall = np.minimum(held / masses, 1), np.minimum(held.sum(axis=1) / weights.sum(), 1)
        effects = np.nan_to_num(2 * (np.arcsin(np.sqrt(inside)) - np.arcsin(np.sqrt(overall))[:, None]))
        levels = [source.column.levels[code] for code in common.tolist()]
        return cls(source, levels, inside, overall, effects, share_between(source.values, False, groups))

    @property
    def name(self) -> str:
        return self.source.column.name

    def leading(self, group: int) -> tuple[int, float]:
        """Return the line that sets a group apart most, and its effect. A level counts only if enriched."""
        effects = np.abs(self.effects[:, group]) if self.levels is None else self.effects[:, group]
        return int(effects.argmax()), float(effects.max())

    def record(self, group: int) -> dict[str, Any]:
        line = self.leading(group)[0]
        own, overall = float(self.inside[line, group]), float(self.overall[line])
        what = {"mean": own} if self.levels is None else {"value": str(self.levels[line]), "share": own}
        effect = float(self.effects[line, group])
        return {"column": self.name, **what, "overall": overall, "effect_size": effect}

    def words(self, group: int) -> str:
        line = self.leading(group)[0]
        if self.levels is None:
            return f"{'high' if self.effects[line, group] > 0 else 'low'} {self.name}"
        if self.source.column.kind == "flag":
            return self.name if self.levels[line] else f"not {self.name}"
        return f"{self.name} {self.levels[line]}"

    @property
    def tabled(self) -> list[int]:
        """The lines that the table of profiles shows. A column with two levels needs only one."""
        if len(self.source.column.levels) == len(self.overall) == 2:
            return [1]
        lines = np.sort(np.argsort(-np.nanmax(self.inside, axis=1), kind="stable")[:_TABLED_LEVELS])
        by_share = lines[np.argsort(-self.overall[lines], kind="stable")]
        return (lines if self.source.column.has_order else by_share).tolist()


class Summary:
    """The ``Lines`` of each column that varies, sorted by the variation that the groups explain."""

    def __init__(self, sources: list[NamedColumn], groups: Partition) -> None:
        found = (Lines.of(source, groups) for source in sources if not np.isnan(source.values).all())
        varied = [lines for lines in found if len(lines.overall) and not np.isnan(lines.explained)]
        self.columns = sorted(varied, key=lambda lines: -lines.explained)

    def notable(self, group: int) -> list[Lines]:
        """Return the measured columns that set a group apart, the strongest first."""
        measured = (lines for lines in self.columns if lines.source.is_measured)
        found = [lines for lines in measured if lines.leading(group)[1] >= NOTABLE]
        return sorted(found, key=lambda lines: -lines.leading(group)[1])

    def titles(self, groups: list[int]) -> list[str]:
        if not any(lines.source.is_measured for lines in self.columns):
            return [""] * len(groups)
        words = [[lines.words(group) for lines in self.notable(group)] for group in groups]
        return [title or "near the average" for title in joined_titles(words)]

    def of_unions(self, shares: Array) -> "Summary":
        """Return a summary that can give titles to unions of groups. Each row of ``shares`` makes one up."""
        found = copy.copy(self)
        found.columns = [replace(each, effects=each.effects @ shares.T) for each in self.columns]
        return found

    def table(self, groups: list[int], names: list[Any]) -> pd.DataFrame | None:
        shown = [(lines, line) for lines in self.columns[:_TABLED_COLUMNS] for line in lines.tabled]
        if not shown or not groups:
            return None
        index = [(each.name, MEAN if each.levels is None else str(each.levels[line])) for each, line in shown]
        return pd.DataFrame(
            [[*each.inside[line, groups], each.overall[line]] for each, line in shown],
            pd.MultiIndex.from_tuples(index, names=["column", "value"]),
            pd.Index([*names, ALL_ROWS], dtype=object),
        )

    def contrasts(self, n_groups: int, most: int) -> tuple[list[str], Array]:
        """Return the names of the ``most`` top columns, and each group's z-score in them, for the plot."""
        names, found = [], []
        for lines in [lines for lines in self.columns if lines.source.is_measured][:most]:
            line = max(lines.tabled, key=lambda line: np.ptp(lines.effects[line, :n_groups]))
            share, values = lines.overall[line], lines.effects[line]
            if lines.levels is not None:
                values = np.nan_to_num((lines.inside[line] - share) / np.sqrt(share * (1 - share)))
            names.append(lines.name if lines.levels is None else f"{lines.name}: {lines.levels[line]}")
            found.append(values[:n_groups])
        return names, np.array(found).reshape(len(names), n_groups).T
