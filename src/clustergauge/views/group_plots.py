"""The plots of groups that were each judged alone, each onto an axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .._base.words import counted, percent
from ..judge.results import Division
from ..judge.spreads import ranked_by
from ..metrics.registry import SCORES
from .grids import score_text
from .group_content import key_text, title_of
from .map_plot import cluster_map
from .style import LITERAL, inks_for, printable

_MOST_NAMED = 12  # groups on the axis


def scores(result: Division, ax: Axes) -> None:
    spread(result, ranked_by(result.table), ax)


def spread(result: Division, name: str, ax: Axes) -> None:
    """In the groups' order, so that a bad stretch of frames or days shows."""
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
    ax.set_title(title_of(name) + better, loc="left", fontweight="bold", size=11)


def worst_map(result: Division, key: object, ax: Axes) -> None:
    group = result._judge(int(result.table.index.get_indexer([key])[0]))
    cluster_map(group, ax)
    name = ranked_by(result.table)
    value = group.scores[name].value if name in group.scores else None
    score = "" if value is None else f", {title_of(name)} {score_text(value)}"
    figures = f"{counted(group.n_clusters, 'cluster')}, {percent(group.n_noise / group.n_rows)} noise{score}"
    parts = zip(result.table.index.names, key if isinstance(key, tuple) else [key], strict=True)
    title = printable(", ".join(f"{name} {key_text(part)}" for name, part in parts), 40)
    ax.set_title(f"{title}\n{figures}", loc="left", fontweight="bold", size=10, **LITERAL)
