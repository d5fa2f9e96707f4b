"""The plots of groups that were each judged alone. Each is drawn on the Matplotlib axes that it is given."""

from typing import Any

import numpy as np

from ..._base.words import counted, percent
from ...judge.results import BreakdownRecord
from ...judge.spreads import ranked_by
from ...metrics.registry import SCORES
from ..privacy import without_rows
from ..sentences.descriptions import described
from ..sentences.groups import figure_title, key_text
from ..tables import score_text
from .maps import cluster_map
from .style import LITERAL, Axes, inks_for, printable, set_title

_MOST_NAMED = 12  # groups on the axis


def spread(result: BreakdownRecord, name: str, ax: Axes) -> None:
    """Plot the statistic ``name`` for each group in order, so that a run of bad frames or days shows."""
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    table, inks, line = result.table, inks_for(ax), result.summary.loc[name]
    values, places = table[name].to_numpy(float, na_value=np.nan), np.arange(len(table))
    ax.axhspan(line["q1"], line["q3"], color="0.6", alpha=0.25, linewidth=0)
    ax.axhline(line["median"], color="0.5", linewidth=0.8)
    ax.scatter(places, values, s=float(np.clip(3000 / len(table), 3, 30)), c=inks.palette[0], linewidths=0)
    worst = table.index.get_indexer(result.worst) if len(table) > len(result.worst) else places[:0]
    ax.scatter(worst, values[worst], s=70, facecolors="none", edgecolors=inks.palette[5], linewidths=1.2)
    ticks = places if len(table) <= _MOST_NAMED else np.linspace(0, len(table) - 1, 5).round().astype(int)
    names = [printable(key_text(key), 18) for key in table.index[ticks]]
    turned: dict[str, Any] = {"rotation": 40, "ha": "right"} if sum(map(len, names)) > 32 else {}
    ax.set_xticks(ticks, names, size=9, **turned, **LITERAL)
    rings = " (rings mark the worst groups)" * bool(np.isfinite(values[worst]).any())
    ax.set_xlabel(printable(" / ".join(map(str, table.index.names)), 30) + rings, **LITERAL)
    if name == "coverage":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    elif name not in SCORES:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    better = f" ({SCORES[name].direction} is better)" if name in SCORES else ""
    set_title(ax, figure_title(name) + better, size=11)


def worst_map(result: BreakdownRecord, key: object, has_rows: bool, ax: Axes) -> None:
    group = described(result._judge(int(result.table.index.get_indexer([key])[0])))
    group = group if has_rows else without_rows(group)
    cluster_map(group, ax)
    name = ranked_by(result.table)
    value = group.scores[name].value if name in group.scores else None
    score = "" if value is None else f", {figure_title(name)} {score_text(value)}"
    figures = f"{counted(group.n_clusters, 'cluster')}, {percent(group.n_noise / group.n_rows)} noise{score}"
    parts = zip(result.table.index.names, key if isinstance(key, tuple) else [key], strict=True)
    title = printable(", ".join(f"{name} {key_text(part)}" for name, part in parts), 40)
    set_title(ax, f"{title}\n{figures}", size=10)
