"""The panels of `choose_k`: each rule's curve with the count that it chooses, and all their choices."""

import textwrap

import numpy as np

from ...judge.choose.counts.curves import ELBOW, GAP, GAP_ERROR, INERTIA, OURS, STRENGTH, Curves
from ...judge.choose.counts.rules import STRONG
from ...metrics.registry import SCORES
from ..sentences.counts import remark_on, title_of
from .style import LITERAL, Axes, inks_for, printable, set_title

_MOST_MARKED = 40  # With more counts than this, markers would hide the curve.


def curve(curves: Curves, rule: str, ax: Axes) -> None:
    """Draw one rule's figure at each count, with a ring on its choice and a band on ours."""
    inks, count = inks_for(ax), curves.votes[rule]
    table = curves.table if 1 in curves.votes.values() else curves.table.loc[curves.counts]
    values = table[INERTIA if rule == ELBOW else rule].replace(np.inf, np.nan)
    style = "o-" if len(table) <= _MOST_MARKED else "-"
    ax.plot(
        table.index.to_numpy(), values.to_numpy(), style, color=inks.palette[0], markersize=3, linewidth=1.2
    )
    if rule == GAP:
        ax.vlines(
            table.index, values - table[GAP_ERROR], values + table[GAP_ERROR], inks.palette[0], linewidth=1
        )
    if rule == STRENGTH:
        ax.axhline(STRONG, color="0.5", linestyle=":", linewidth=1)
        ax.set_ylim(0, 1.07)
    if count is not None:
        ax.plot(count, values[count], "o", markersize=11, fillstyle="none", color=inks.palette[5], mew=1.6)
    if values.isna().all():
        reason = textwrap.fill(printable(remark_on(curves, rule), 160), 36)
        ax.text(0.5, 0.5, reason, ha="center", va="center", fontsize=9, transform=ax.transAxes, **LITERAL)
        ax.set_yticks([])
    _count_axis(curves, ax, int(table.index[0]))
    better = SCORES[rule].direction if rule in SCORES else "higher"
    ax.set_ylabel({ELBOW: "inertia", GAP: "gap ± standard error"}.get(rule, f"{better} is better"))
    ax.yaxis.set_major_formatter("{x:.5g}")  # A power of ten above the axis would push the title up.
    answer = "none" if count is None else f"{count:,}{' (edge)' * curves.is_at_edge(count)}"
    answer += " (no separate groups)" * (rule == OURS and count == 1)
    set_title(ax, f"{title_of(rule)}: {answer}", fontsize=11)


def votes(curves: Curves, ax: Axes) -> None:
    """Draw each rule's count on one scale, ours at the top."""
    inks, found = inks_for(ax), {rule: count for rule, count in curves.votes.items() if count is not None}
    colours = [inks.palette[5 if rule == OURS else 0] for rule in found]
    ax.scatter(list(found.values()), range(len(found)), color=colours, zorder=3)
    ax.set_yticks(
        range(len(found)), [title_of(rule).removesuffix(" of the inertia") for rule in found], fontsize=8
    )
    ax.set_ylim(len(found) - 0.5, -0.5)
    ax.grid(axis="y", color="0.5", alpha=0.2)
    _count_axis(curves, ax, min(curves.counts[0], *found.values()))
    set_title(ax, "Each rule's count", fontsize=11)


def _count_axis(curves: Curves, ax: Axes, lowest: int) -> None:
    from matplotlib.ticker import MaxNLocator

    margin, ours = max((curves.counts[-1] - lowest) * 0.04, 0.5), curves.votes[OURS]
    assert ours is not None
    ax.axvspan(ours - margin / 2, ours + margin / 2, color="0.5", alpha=0.18, linewidth=0)
    ax.set(xlabel="number of clusters, k", xlim=(lowest - margin, curves.counts[-1] + margin))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
