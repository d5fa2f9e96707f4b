"""An alluvial plot of how clusters split, from a ranking's coarsest shortlisted candidate to its finest."""

import itertools
import re

import numpy as np

from ..._base.errors import InputError
from ..._base.types import Array
from ..._base.words import counted
from ...judge.results import EvaluationRecord, RankingRecord
from ..selection import leaders, short
from .style import LITERAL, Axes, Inks, band, colours, inks_for, label_of, printable, set_title

_MOST_BARS = 60  # further clusters in a column, the smallest, share one bar
_SPACING = 0.15  # the share of a column's height that the spaces between its bars take
_NAMED, _DRAWN = 0.022, 0.002  # the least share of the rows for a bar to be named, and for a band to be drawn
_HALF_BAR, _REST = 0.035, "0.75"


class _Column:
    """One candidate's stack of bars: one for each large cluster, one for the rest, and one for the noise."""

    def __init__(self, result: EvaluationRecord, inks: Inks) -> None:
        codes = result._picture.map_codes
        largest = np.argsort(-result.clusters["size"].to_numpy(), kind="stable")[:_MOST_BARS]
        bar_of = np.full(result.n_clusters + 1, len(largest))
        bar_of[largest], bar_of[-1] = np.arange(len(largest)), len(largest) + 1
        self.result, self.bars = result, bar_of[codes]
        self.names = [*(label_of(result, code) for code in largest), "smaller", "noise"]
        self.colours = [*np.array(colours(result, inks))[largest], _REST, inks.noise]
        self.shares = np.bincount(self.bars, minlength=len(self.names)) / len(codes)
        self.stack(np.arange(len(self.names)))

    def stack(self, keys: Array) -> None:
        """Stack the bars in the order of the keys, with the small clusters and the noise last."""
        order = np.r_[np.argsort(keys[:-2], kind="stable"), len(keys) - 2, len(keys) - 1]
        order = order[self.shares[order] > 0]
        steps = self.shares[order] + _SPACING / max(len(order) - 1, 1)
        self.tops = np.zeros(len(keys))
        self.tops[order] = np.cumsum(steps) - steps


def levels(ranking: RankingRecord, ax: Axes) -> None:
    if not ranking.alternatives:
        raise InputError("There is only one clustering here, so there are no levels to draw.")
    results = sorted(leaders(ranking), key=lambda result: result.n_clusters)
    columns = [_Column(result, inks_for(ax)) for result in results]
    for place, (left, right) in enumerate(itertools.pairwise(columns)):
        _join(ax, place, left, right)
    for place, column in enumerate(columns):
        _bars(ax, place, column)
    titles = [
        counted(column.result.n_clusters, "cluster")
        + (" (top)" if column.result is ranking.best else "")
        + "\n"
        + re.sub(r"\((?!\))", "\n(", printable(short(column.result._short_name), 44), count=1)
        for column in columns
    ]
    ax.set_xticks(range(len(columns)), titles, fontsize=7.5, **LITERAL)
    ax.set(yticks=[], ylim=(1.01 + _SPACING, -0.01), xlim=(-0.3, len(columns) - 0.7))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    set_title(ax, "How clusters split from level to level")


def _join(ax: Axes, place: int, left: _Column, right: _Column) -> None:
    """Order the right column by where its rows come from, and draw a band for each pair of clusters."""
    flows = np.zeros((len(left.names), len(right.names)))
    np.add.at(flows, (left.bars, right.bars), 1 / len(left.bars))
    right.stack((left.tops + left.shares / 2) @ flows**2 / np.maximum((flows**2).sum(axis=0), 1e-300))
    starts, ends, x = left.tops.copy(), right.tops.copy(), (place + _HALF_BAR, place + 1 - _HALF_BAR)
    for a, b in sorted(np.argwhere(flows).tolist(), key=lambda ab: (left.tops[ab[0]], right.tops[ab[1]])):
        if flows[a, b] >= _DRAWN:
            band(ax, x, (starts[a], flows[a, b]), (ends[b], flows[a, b]), left.colours[a])
        starts[a] += flows[a, b]
        ends[b] += flows[a, b]


def _bars(ax: Axes, place: int, column: _Column) -> None:
    ax.bar(place, column.shares, 2 * _HALF_BAR, column.tops, color=column.colours, linewidth=0)
    side = 1 if place else -1
    for bar in np.flatnonzero(column.shares >= _NAMED):
        where = place + side * 1.5 * _HALF_BAR, column.tops[bar] + column.shares[bar] / 2
        name = printable(column.names[bar], 10)
        ax.text(*where, name, ha="left" if place else "right", va="center", fontsize=7, **LITERAL)
