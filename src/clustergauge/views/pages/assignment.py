"""The page of an assignment: later rows against a saved model."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._base.words import counted, percent
from ...judge.explain.identities import FEWEST_SHARING
from ...monitoring.drift.statistics import FEWEST_ROWS, SHIFT
from ...monitoring.results import AssignmentRecord
from ..blocks import Cards, Heading, Plot, Plots, Table, Text
from ..page import (
    PLOT_SIZE,
    Page,
    Section,
    aside,
    one_plot,
    plain_header,
    rows_notice,
    short_and_full,
)
from ..plots import drift
from ..plots.maps import map_size
from ..privacy import shared_table
from ..selection import shown_saved_clusters
from ..sentences.descriptions import first_clauses
from ..sentences.drift import deviations, drift_findings
from ..sentences.space import space_sentence
from ..tables import cell, cells_of, table_of
from ..text import clipped
from .cards import new_group_card

_PLOTS = {"shares": drift.shares, "then": drift.then, "now": drift.now}


def assignment_page(result: AssignmentRecord, has_rows: bool) -> Page:
    result = result if has_rows else _without_rows(result)
    headline, count = _headline(result), len(result.clusters)
    space = f"Saved from {result.name}, on {counted(result._n_then, 'row')}. {space_sentence(result.space)}"
    notice = rows_notice(has_rows, "ids and texts of a few rows") if len(result.new_groups) else None
    plots = {kind: partial(paint, result) for kind, paint in _PLOTS.items()}
    size = map_size(count, PLOT_SIZE)
    maps = Plots([Plot(plots[kind], f"Map of the rows {kind}", size) for kind in ("then", "now")], only=None)
    clusters = [
        *short_and_full(_cluster_table, result),
        aside(
            "Then is a cluster's share of the saved rows, when each is assigned as if it were new. Shift is "
            "how far its centre moved, in standard deviations. Spread is its width now divided by its width "
            "then. Both need ten saved rows and ten new ones."
        ),
        one_plot(plots["shares"], "Each cluster's share, then and now", (5.6, 2.0 + 0.22 * min(count, 24))),
    ]
    cards = Cards([new_group_card(group, result._prose) for group in result.new_groups.to_dict("records")])
    return Page(
        headline,
        [Heading(headline), *plain_header(_answer(result), drift_findings(result), space), notice],
        [Section("Then and now", [maps]), Section("The clusters", clusters), Section("New groups", [cards])],
        "weak" if result.drifted or result.n_skipped > result.n_rows else "clear",
        result.decisions,
        result.command,
        [Text(space)],
        plots,
        [[plots["then"], plots["now"], plots["shares"]]],
    )


def _answer(result: AssignmentRecord) -> str:
    if result.drifted:
        return "Drifted."
    if result.n_skipped > result.n_rows:
        return "Most rows were skipped, so drift cannot be ruled out."
    is_tested = result._n_tested >= FEWEST_ROWS
    return "No drift: every change is either within chance or too small to matter." if is_tested else ""


def _without_rows(result: AssignmentRecord) -> AssignmentRecord:
    # A model of format 1 also holds the descriptions of tiny clusters.
    is_shared = result.clusters["reference_share"] * result._n_then >= FEWEST_SHARING
    clusters = result.clusters.assign(description=result.clusters["description"].where(is_shared, ""))
    groups = shared_table(result.new_groups, result._support, result._prose)
    return replace(result, clusters=clusters, new_groups=groups)


def _headline(result: AssignmentRecord) -> str:
    def some(count: int) -> str:
        return f"{count:,} ({percent(count / result.n_rows)}) {'is' if count == 1 else 'are'}"

    noise = result.noise["size"] if result.noise else 0
    return (
        f"{counted(result.n_rows, 'row')} assigned to {counted(len(result.clusters), 'saved cluster')}"
        + f", and {result.n_skipped:,} skipped" * bool(result.n_skipped)
        + f"; {f'{some(noise)} noise and ' * bool(noise)}{some(result.novel['size'])} novel"
    )


def _cluster_table(result: AssignmentRecord, full: bool) -> Table:
    shown = shown_saved_clusters(result, 1000 if full else 30)
    shown = shown.sort_values("drifted", ascending=False, kind="stable") if full else shown
    others = [("noise", result.noise)] if result.noise else []
    others += [("novel", result.novel)]
    column, blank = partial(cells_of, shown), [""] * len(others)

    def both(key: str, form: Any) -> list[str]:
        return column(key, form) + [form(line[key]) for _, line in others]

    columns = {
        "Cluster": column("label", partial(clipped, most=40)) + [name for name, _ in others],
        "Name": column("title", partial(clipped, most=40)) + blank,
        "Rows": both("size", "{:,}".format),
        "Then": both("reference_share", percent),
        "Now": both("share", percent),
        "Shift": column("shift", deviations) + blank,
        "Spread": column("spread", lambda ratio: cell(ratio if np.isfinite(ratio) else None, "{:.2f}".format))
        + blank,
        "Drift": list(map(_changes, shown.to_dict("records")))
        + [_way(line) * line["drifted"] for _, line in others],
        "What is in it": column("description", lambda text: first_clauses(text) * full) + blank,
    }
    more = len(result.clusters) - len(shown)
    footnote = f"And {counted(more, 'more cluster')}; .clusters and --json list them all. " * bool(more)
    footnote += f"The population stability index is {result.psi:.2f}." * (result.n_rows >= FEWEST_ROWS)
    if len(result.new_groups):
        footnote += " A new group's rows count in their cluster's size, but not as growth."
    if (shown["shift"][~shown["moved"]] >= SHIFT).any():
        footnote += " A shift that is not marked as a move is within chance."
    words = ("Cluster", "Name", "Drift", "What is in it")
    return replace(table_of(columns, words, footnote.strip(), {"What is in it": "long"}), is_searched=True)


def _way(line: dict[Any, Any]) -> str:
    return "grew" if line["share"] > line["reference_share"] else "shrank"


def _changes(cluster: dict[Any, Any]) -> str:
    width = "widened" if cluster["spread"] > 1 else "narrowed"
    words = {"share_changed": _way(cluster), "moved": "moved", "spread_changed": width}
    return ", ".join(word for key, word in words.items() if cluster[key])
