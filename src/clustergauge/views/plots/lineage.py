"""An alluvial plot of the rows that flow from earlier clusters to later ones."""

import numpy as np

from ..._base.types import Array
from ..._base.words import counted
from ...data.labels.titles import key_of
from ...lineage.record import LineageRecord
from ...lineage.relations import RELATIONS, SAME, Lines
from ..blocks import Size
from .style import LITERAL, PALETTE, Axes, band, printable, set_title

_MOST_LINES = 30
_HALF_BAR = 0.02
_LEAST_ROOM = 0.6  # A bar has at least this share of the mean bar's room, so that its name can be read.
_GAP = 0.25  # between bars, as a share of the mean bar
_COLOURS = dict(zip(range(len(RELATIONS)), ("0.6", *(PALETTE[at] for at in (0, 1, 3, 2, 5))), strict=True))


def _shown(lines: Lines) -> Lines:
    """Return all the lines if they are few, and else the largest changes, or failing those the largest."""
    if len(lines.rows) <= _MOST_LINES:
        return lines
    order = np.lexsort((lines.groups, -np.bincount(lines.groups, lines.rows)[lines.groups]))
    changed = order[lines.relations[order] != SAME]
    return Lines(*(column[(changed if len(changed) else order)[:_MOST_LINES]] for column in lines))


def size_of(lineage: LineageRecord) -> Size:
    return 6.8, max(3.2, 1.4 + 0.3 * len(_shown(lineage._lines).rows))


def flow(lineage: LineageRecord, ax: Axes) -> None:
    lines, sides = _shown(lineage._lines), (lineage._before, lineage._after)
    # Each side is drawn as shares of its own rows, so a band widens only if its cluster's share grew.
    heights = [side.sizes / max(side.sizes.sum(), 1) for side in sides]
    tops, bottom = _stacked(lines, heights)
    ends = [dict(each) for each in tops]
    for before, after, relation, _, _, *shares in zip(*(column.tolist() for column in lines), strict=True):
        if before >= 0 and after >= 0:
            spans = []
            for end, code, height, share in zip(ends, (before, after), heights, shares, strict=True):
                spans.append((end[code], height[code] * share))
                end[code] += height[code] * share
            band(ax, (_HALF_BAR, 1 - _HALF_BAR), spans[0], spans[1], _COLOURS[relation])
    for place, codes in enumerate((lines.before, lines.after)):
        relations = dict(zip(codes.tolist(), lines.relations.tolist(), strict=True))
        for code, top in tops[place].items():
            height, side = heights[place][code], 1 if place else -1
            ax.bar(place, height, 2 * _HALF_BAR, top, color=_COLOURS[relations[code]], linewidth=0)
            where, name = (place + side * 2 * _HALF_BAR, top + height / 2), _name(lineage, place, code)
            ax.text(*where, name, ha="left" if place else "right", va="center", fontsize=8, **LITERAL)
    for relation in np.unique(lines.relations).tolist():
        ax.fill([], [], color=_COLOURS[relation], label=RELATIONS[relation])
    if len(lines.rows):
        ax.legend(
            loc="upper center", bbox_to_anchor=(0.5, 0), ncols=6, frameon=False, fontsize=8, handlelength=1
        )
    ax.set_xticks(
        [0, 1],
        [
            f"{when}: {counted(len(side.names), 'cluster')}"
            for when, side in zip(("before", "after"), sides, strict=True)
        ],
    )
    ax.set(yticks=[], ylim=(bottom or 1, -0.01 * bottom), xlim=(-0.55, 1.55))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    some = "The largest clusters" if (lines.relations == SAME).all() else "The largest changes"
    is_every_change = np.count_nonzero(lineage._lines.relations != SAME) == len(lines.rows)
    some = "The clusters that changed" if is_every_change else some
    set_title(ax, "From the earlier clusters to the later" if lines is lineage._lines else some)


def _stacked(lines: Lines, heights: list[Array]) -> tuple[list[dict[int, float]], float]:
    """Return the top of each side's bars by code, and where they end. Linked bars stand side by side."""
    sides = lines.before, lines.after
    mean = np.mean(
        [
            0,
            *(
                height[code]
                for height, codes in zip(heights, sides, strict=True)
                for code in set(codes.tolist()) - {-1}
            ),
        ]
    )
    tops, start = [dict[int, float](), dict[int, float]()], 0.0
    for group in dict.fromkeys(lines.groups.tolist()):
        ends = []
        for top, height, codes in zip(tops, heights, sides, strict=True):
            end = start
            for code in dict.fromkeys(codes[(lines.groups == group) & (codes >= 0)].tolist()):
                room = max(height[code], _LEAST_ROOM * mean)
                top[code], end = end + (room - height[code]) / 2, end + room + _GAP * mean
            ends.append(end)
        start = max(ends)
    return tops, start


def _name(lineage: LineageRecord, place: int, code: int) -> str:
    """Return a bar's id and title. A later cluster also shows the label that it came with, if another."""
    side = lineage._next if place else lineage._before
    label, title = side.names[code], side.titles.get(key_of(side.names[code]), "")
    own = lineage._after.names[code] if place else label
    given = f" (given as {printable(own, 10)})" * (key_of(own) != key_of(label))
    return printable(f"{printable(label, 20)}{given} {title}", 30)
