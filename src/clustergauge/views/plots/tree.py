"""The tree of families, drawn from left to right."""

import numpy as np

from ..._base.errors import InputError
from ..._base.words import counted
from ...diagnosis.families import families_at
from ...judge.results import EvaluationRecord
from ..blocks import Size
from ..selection import family_count, parents_of
from .style import LITERAL, Axes, inks_for, printable, set_title

_MOST_TIPS = 80  # With more clusters, the tips are small families.
_LINE = 0.17  # the inches for each tip
# The share of the width at which the families' titles start and end, and at which the tips' titles start.
_TITLE_FROM, _TITLE_TO, _TIPS_FROM = 0.1, 0.42, 0.52


def tree_size(result: EvaluationRecord) -> Size:
    return 8.4, 1.2 + _LINE * max(min(result.n_clusters, _MOST_TIPS), 10)


def tree(result: EvaluationRecord, ax: Axes) -> None:
    if not result.n_clusters:
        raise InputError("There are no clusters, so there is no tree to draw.")
    table, inks, parents = result.tree, inks_for(ax), parents_of(result)
    height = ax.get_position(original=True).height * ax.figure.bbox.height / ax.figure.dpi
    n_tips = int(min(result.n_clusters, _MOST_TIPS, max(height / _LINE / 0.7, 2)))
    n_families = min(family_count(result.n_clusters), n_tips)
    families, nodes = families_at(parents, n_families), 2 * n_tips - 1
    children: list[list[int]] = [[] for _ in range(nodes)]
    for node in sorted(range(1, nodes), key=lambda node: table["size"][node]):
        children[parents[node]].append(node)
    order, stack = list[int](), [0]  # The larger child comes first.
    while stack:
        order.append(node := stack.pop())
        stack += children[node]
    tips = [node for node in order if not children[node]]
    shown = list(dict.fromkeys(families[tips].tolist()))
    y, depth = np.zeros(nodes), np.zeros(nodes)
    y[tips] = np.arange(len(tips))
    for node in reversed(order):
        if children[node]:
            y[node] = y[children[node]].mean()
            depth[node] = 1 + max(depth[each] * (each not in shown) for each in children[node])
    # The joins above the families are drawn left of their titles, and those within them to the right.
    is_above = (np.arange(nodes) <= 2 * n_families - 2) & ~np.isin(np.arange(nodes), shown)
    within = _TIPS_FROM - (_TIPS_FROM - _TITLE_TO) * depth / max(depth[~is_above].max(), 1)
    x = np.where(is_above, _TITLE_FROM * (1 - depth / max(depth[0], 1)), within)
    for node in order:
        colour = (
            inks.noise if is_above[node] else inks.palette[shown.index(families[node]) % len(inks.palette)]
        )
        ax.plot([x[parents[node]] if node else 0, x[node]], [y[node]] * 2, color=colour, linewidth=1.1)
        if children[node]:
            ax.plot([x[node]] * 2, y[children[node]], color=colour, linewidth=1.1)
            if node in shown:
                title = printable(table["title"][node], 34)
                ax.text(_TITLE_FROM + 0.005, y[node], title, va="bottom", size=8, weight="bold", **LITERAL)
        else:
            ax.text(
                _TIPS_FROM + 0.008,
                y[node],
                _tip_name(result, node),
                va="center",
                size=7.5,
                clip_on=True,
                **LITERAL,
            )
    ax.set(xlim=(-0.01, 1), ylim=(len(tips) - 0.3, -1.2))
    ax.axis("off")
    set_title(
        ax,
        f"{counted(result.n_clusters, 'cluster')} in {len(shown)} famil{'y' if len(shown) == 1 else 'ies'}",
    )


def _tip_name(result: EvaluationRecord, node: int) -> str:
    title, count, size = (result.tree[key][node] for key in ("title", "n_clusters", "size"))
    if count > 1:
        return f"{printable(title, 36)} ({count:,} clusters, {size:,} rows)".strip()
    return f"{printable(result.tree['label'][node], 22)}  {printable(title, 40)}".strip() + f" ({size:,})"
