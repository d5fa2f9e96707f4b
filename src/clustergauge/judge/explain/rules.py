"""A short condition for each cluster, written so that ``DataFrame.query`` selects its rows.

Conditions are added greedily for the best F1. After each addition, the earlier ones are fitted again.
"""

import keyword
import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ...data.containers.arrays import has_fractions
from ...sampling import evenly_spaced
from .named_columns import NamedColumn

MOST_RULED = 50  # only this many of the largest clusters get a rule
_CONDITIONS, _LEVELS = 3, 4  # the most conditions in a rule, and the most levels in a condition
_LEAST_GAIN = 0.02  # a further condition must raise F1 by this much
_CUTS = 48  # the bins of a numeric column, which then hold about 2% of the rows each
_WIDE = 24  # an empty stretch is wide if it is longer than the range divided by this
_SEARCHED_ROWS = 20_000  # precision and recall still come from every row given


class Rule(NamedTuple):
    """A condition for ``DataFrame.query``, and how well it selects the rows of one cluster."""

    text: str
    precision: float  # the share of the rows meeting the rule that are in the cluster
    recall: float  # the share of the cluster that meets the rule


@dataclass(frozen=True)
class _Bins:
    """A column's values in a few bins. The last holds missing values and rare levels, and is never picked."""

    source: NamedColumn
    marks: list[Any]  # the level of each bin, or the least number that it holds
    codes: Array

    @classmethod
    def of(cls, source: NamedColumn) -> "_Bins":
        values, known = source.values, ~np.isnan(source.values)
        if source.column.kind == "number":
            edges = _round_cuts(values[known])
            codes, marks = np.searchsorted(edges, values, "right") - 1, edges.tolist()
        else:
            ordered, levels = source.column.has_order, source.column.levels
            edges = np.arange(len(levels)) if ordered else source.common_levels
            known &= np.isin(values, edges)
            codes, marks = np.searchsorted(edges, values), [levels[code] for code in edges.tolist()]
        return cls(source, marks, np.where(known, codes, len(marks)).astype(np.int32))

    def best(self, inside: Array, overall: Array, size: float) -> tuple[float, Array]:
        """Return the F1 and the bins of the best condition on this column, from the weights in each bin."""
        count = len(self.marks)
        if self.source.column.has_order:
            orders, longest = [np.arange(count), np.arange(count)[::-1]], count - 1
        else:
            purity = inside[:count] / np.maximum(overall[:count], 1e-300)
            orders, longest = [np.argsort(-purity, kind="stable")], min(_LEVELS, count)
        found = 0.0, np.arange(0)
        for order in orders if longest > 0 else ():
            scores = 2 * np.cumsum(inside[order[:longest]]) / (np.cumsum(overall[order[:longest]]) + size)
            if scores.max() > found[0]:
                found = float(scores.max()), order[: scores.argmax() + 1]
        return found

    def text(self, bins: Array) -> str:
        column, name = self.source.column, _quoted(self.source.key or self.source.column.name)
        first, last = int(bins.min()), int(bins.max())
        if column.kind == "number" and not self._has_two_values:
            sign, cut = (">=", first) if first else ("<", last + 1)
            return f"{name} {sign} {_literal(self.marks[cut])}"
        values = [self.marks[at] for at in np.sort(bins).tolist()]
        if column.spellings:
            values = [each for level in values for each in column.spellings[column.levels.index(level)]]
        marks = list(map(_literal, values))
        if not all(isinstance(value, str | int | float) for value in values):  # such as the bands of pd.cut
            name, marks = f"{name}.astype('str')", [repr(str(value)) for value in values]
        elif column.has_order and first < last and (first == 0 or last == len(self.marks) - 1):
            return f"{name} >= {marks[0]}" if first else f"{name} <= {marks[-1]}"
        return f"{name} == {marks[0]}" if len(marks) == 1 else f"{name} in [{', '.join(marks)}]"

    @property
    def _has_two_values(self) -> bool:
        values = self.source.values
        return len(self.marks) == 2 and bool(np.isin(values[~np.isnan(values)], self.marks).all())

    def holds(self, bins: Array, rows: Array | slice) -> Array:
        return np.isin(np.arange(len(self.marks) + 1), bins)[self.codes[rows]]


def _joined(conditions: list[tuple[_Bins, Array]]) -> list[tuple[_Bins, Array]]:
    """Merge conditions on the same categorical column. Two on a number stay, as the ends of a range."""
    found = dict[tuple[int, int], tuple[_Bins, Array]]()
    for at, (column, bins) in enumerate(conditions):
        key = id(column), at if column.source.column.kind == "number" else 0
        found[key] = column, np.intersect1d(found[key][1], bins) if key in found else bins
    return list(found.values())


def _round_cuts(values: Array) -> Array:
    """Return the least value, then round numbers that divide the values into about equal bins."""
    if not len(values):
        return values
    least, some = values.min(), values[evenly_spaced(len(values), _SEARCHED_ROWS)]
    cuts = np.unique(some)
    if len(cuts) > _CUTS or has_fractions(cuts):
        # A wide empty stretch between two clusters seldom falls on a quantile, so each gets a cut too.
        after = np.flatnonzero(np.diff(cuts) > (cuts[-1] - cuts[0]) / _WIDE)
        even = np.unique(np.quantile(some, np.linspace(0, 1, _CUTS + 1), method="lower"))
        lows, highs = np.r_[even[:-1], cuts[after]], np.r_[even[1:], cuts[after + 1]]
        # Each cut is rounded down as far as it can be while staying above the value before it.
        cuts = np.array([_rounded_down(high, high - low) for low, high in zip(lows, highs, strict=True)])
    return np.unique(np.append(least, cuts[cuts > least]))


def _rounded_down(value: float, step: float) -> float:
    digits = -math.floor(math.log10(max(step, 1e-300)))
    return round(math.floor(value * 10.0**digits + 1e-6) / 10.0**digits, digits)


def _quoted(name: str) -> str:
    is_plain = (name.isidentifier() and not keyword.iskeyword(name)) or re.fullmatch(r"column \d+", name)
    return name if is_plain else f"`{name.replace('`', '``')}`"


def unreachable_names(names: Iterable[str], rules: Iterable[str]) -> list[str]:
    """Return the names in the rules that Python's parser would normalise, such as one with a micro sign."""
    text = " ".join(rules)
    changed = (name for name in names if name.isidentifier() and not unicodedata.is_normalized("NFKC", name))
    return [name for name in changed if name in text]


def _literal(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return repr(value if isinstance(value, bool | int) else str(value))


class Rules:
    """Bins the measured columns once, and then finds the rule for each cluster of their rows."""

    def __init__(self, sources: list[NamedColumn], weights: Array | None) -> None:
        self.columns = [_Bins.of(source) for source in sources if source.is_measured]
        n_rows = len(sources[0].values) if sources else 0
        self.weights = np.ones(n_rows) if weights is None else weights
        self.searched = evenly_spaced(n_rows, _SEARCHED_ROWS)
        self._all_weights = self._weights_in_bins(self.searched)

    def rule_for(self, is_member: Array) -> Rule | None:
        """Return the rule with the best F1, or None if no condition does better than taking every row."""
        size = self.weights[self.searched][is_member[self.searched]].sum() if self.columns else 0
        if not size:
            return None
        conditions, score = list[tuple[_Bins, Array]](), 2 * size / (size + self.weights[self.searched].sum())
        for _ in range(_CONDITIONS):
            better, condition = self._next(conditions, is_member, size)
            tried = [*conditions, condition]
            for at in range(len(conditions)):
                better, tried[at] = self._next(tried[:at] + tried[at + 1 :], is_member, size)
            if better < score + _LEAST_GAIN:
                break
            conditions, score = tried, better
        if not conditions:
            return None
        meets = np.all([column.holds(bins, slice(None)) for column, bins in conditions], axis=0)
        both, picked, members = (self.weights[rows].sum() for rows in (meets & is_member, meets, is_member))
        text = " and ".join(column.text(bins) for column, bins in _joined(conditions))
        return Rule(text, float(both / picked), float(both / members))

    def _next(
        self, conditions: list[tuple[_Bins, Array]], is_member: Array, size: float
    ) -> tuple[float, tuple[_Bins, Array]]:
        """Return the highest F1 that one more condition can reach, and that condition."""
        rows = self.searched
        for column, bins in conditions:
            rows = rows[column.holds(bins, rows)]
        overall = self._weights_in_bins(rows) if conditions else self._all_weights
        tables = zip(self.columns, self._weights_in_bins(rows[is_member[rows]]), overall, strict=True)
        found = [(column, *column.best(inside, whole, size)) for column, inside, whole in tables]
        column, score, bins = max(found, key=lambda each: each[1])
        return score, (column, bins)

    def _weights_in_bins(self, rows: Array) -> list[Array]:
        weights = self.weights[rows]
        return [np.bincount(column.codes[rows], weights, len(column.marks) + 1) for column in self.columns]
