"""The page of a lineage, and its section in the page of a result that has one."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._base.notes import Note
from ..._base.words import counted, percent
from ...lineage.record import LineageRecord
from ...lineage.relations import SAME
from ..blocks import Blocks, Heading, Table, Text
from ..page import Page, Section, aside, notes, one_plot, rows_notice, short_and_full
from ..plots import lineage as plots
from ..sentences.lineage import counts_sentence, lineage_findings, moved_sentence
from ..tables import cell, cells_of, row_heading, table_of, with_counting
from ..text import clipped

_LINES, _LINES_IN_REPORT, _MOVED = 20, 2000, 1000  # the most that are listed


def lineage_page(lineage: LineageRecord, findings: list[Note], has_rows: bool) -> Page:
    before, after = lineage._before, lineage._after
    headline = " and ".join(
        f"{counted(len(side.names), 'cluster')} in {counted(int(side.sizes.sum()), 'row')} {when}"
        for side, when in ((before, "before,"), (after, "after"))
    )
    header: Blocks = [
        Heading(headline),
        Text(counts_sentence(lineage), style="answer"),
        Text(moved_sentence(lineage)),
        notes(findings, style="numbered"),
        rows_notice(True, "ids of some rows that moved") if has_rows and lineage.n_moved else None,
    ]
    paint = partial(plots.flow, lineage)
    sections = [
        Section("The clusters", _clusters(lineage)),
        Section("Rows that moved", _moved(lineage, has_rows), None),
    ]
    tone = "clear" if (lineage._lines.relations == SAME).all() else "weak"
    return Page(
        headline,
        header,
        sections,
        tone,
        lineage.decisions,
        lineage.command,
        (),
        {"flow": paint},
        [[paint]],
        plots.size_of(lineage),
    )


def lineage_section(lineage: LineageRecord | None, has_rows: bool, summary_rank: int) -> Section:
    """Return the section for a result's page. Its summary has the table only if some cluster changed."""
    title = "Since the previous clustering"
    if lineage is None:
        return Section(title, [])
    moved, findings = _moved(lineage, has_rows), notes(lineage_findings(lineage))
    heading = Heading("Rows that moved" * bool(moved), only="report")
    blocks = [Text(moved_sentence(lineage), only="report"), findings, *_clusters(lineage), heading, *moved]
    return Section(title, blocks, None if (lineage._lines.relations == SAME).all() else summary_rank)


def _clusters(lineage: LineageRecord) -> Blocks:
    about = aside(
        "Of before is the share of the earlier cluster that is in the later one, and Of after the reverse. "
        "The larger part of a split or a merge keeps the id. A cluster is mixed if it traded many rows with "
        "others."
    )
    picture = one_plot(
        partial(plots.flow, lineage), "The flow of rows between clusters", plots.size_of(lineage)
    )
    return [picture, *short_and_full(_table, lineage), about]


def _table(lineage: LineageRecord, full: bool) -> Table:
    """Tabulate the largest changes first. A summary of many clusters leaves out those that are the same."""
    lines, most = lineage._lines, _LINES_IN_REPORT if full else _LINES
    is_same = lines.relations == SAME
    order = np.lexsort(
        (lines.groups, -np.bincount(lines.groups, lines.rows)[lines.groups] * ~is_same, is_same)
    )
    order = order if full or len(order) <= most else order[~is_same[order]]
    shown = lineage.table.iloc[order[:most]]
    column = partial(cells_of, shown)
    columns = {
        "Before": column("before", _label),
        "Name": column("title", _label),
        "After": column("after", _label),
    }
    columns |= {"Relation": list(shown["relation"]), "Rows": column("rows", "{:,}".format)}
    columns |= {"Of before": column("before_share", percent), "Of after": column("after_share", percent)}
    columns["Gets the id"] = (
        column("label", _label) if lineage._after is not lineage._next else [""] * len(shown)
    )
    footnote = f"{len(shown):,} of {len(is_same):,} lines, the largest changes first; "
    footnote += ".table and --json list them all."
    words = ("Before", "After", "Relation", "Gets the id", "Name")
    return replace(table_of(columns, words, footnote * (len(shown) < len(is_same))), is_searched=True)


def _label(label: Any) -> str:
    return clipped(label, 40)


def _moved(lineage: LineageRecord, has_rows: bool) -> Blocks:
    if not has_rows or not lineage.n_moved:
        return []
    points = lineage.points
    rows = points.iloc[np.flatnonzero(points["moved"].to_numpy())[:_MOVED]]
    columns = {row_heading(rows.index): [clipped(name, 120) for name in rows.index.tolist()]}
    for heading, name in (("Was in", "cluster_before"), ("Is in", "cluster")):
        columns[heading] = [
            "noise" if label in (-1, "-1") else cell(label, _label) for label in rows[name].tolist()
        ]
    footnote = f"The first {len(rows):,} of {lineage.n_moved:,}; .moved and match's --out list them all." * (
        len(rows) < lineage.n_moved
    )
    footnote = with_counting(footnote, rows.index, points.index)
    return [replace(table_of(columns, columns, footnote), only="report", is_searched=True)]
