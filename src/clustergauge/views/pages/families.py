"""The sections on a clustering's families, and on what refining changed."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._base.words import counted, listed
from ...judge.results import EvaluationRecord
from ..blocks import Blocks, Items, Table, Text
from ..page import Section, aside, one_plot, short_and_full
from ..plots import tree as tree_plots
from ..selection import family_count, family_of_each
from ..sentences.actions import title_of
from ..tables import table_of
from ..text import clipped

_FEWEST = 6  # Fewer clusters are easier to read as a plain list.
_FEWEST_IN_SUMMARY = 20
_MEMBERS, _TARGETS = 12, 4  # the most clusters that are named in one cell
_CHANGES, _CHANGES_IN_REPORT = 10, 300


def family_section(result: EvaluationRecord) -> Section:
    if result.n_clusters < _FEWEST:
        return Section("Families", [])
    tree, family_of = result.tree, family_of_each(result, family_count(result.n_clusters))
    families = tree.iloc[np.unique(family_of)].sort_values("size", ascending=False, kind="stable")
    by_size = result.clusters.assign(family=family_of).sort_values("size", ascending=False, kind="stable")
    members = [by_size[by_size["family"] == node] for node in families["node"]]
    names = [[title_of(each) for each in own.head(_MEMBERS).to_dict("records")] for own in members]
    columns = {
        "Family": [clipped(title or own[0], 60) for title, own in zip(families["title"], names, strict=True)],
        "Rows": [f"{size:,}" for size in families["size"]],
        "Clusters": [f"{len(own):,}" for own in members],
        "Largest first": [
            "; ".join(own) + f"; and {len(every) - len(own):,} more" * (len(every) > len(own))
            for own, every in zip(names, members, strict=True)
        ],
    }
    lines = [
        Text(f"{title} ({counted(len(own), 'cluster')}, {rows} rows)")
        for title, rows, own in zip(columns["Family"], columns["Rows"], members, strict=True)
    ]
    has_words = result.n_clusters >= _FEWEST_IN_SUMMARY and any(result.clusters["title"])
    table = table_of(columns, ("Family", "Largest first"), styles={"Largest first": "long"})
    blocks: Blocks = [
        Items(lines * has_words, f"In {len(lines)} families", only="summary"),
        aside(
            "Similar clusters are joined into families. .coarsen(n) gives any number, and .tree (--tree) all."
        ),
        replace(table, only="report"),
        one_plot(partial(tree_plots.tree, result), "The tree of families", tree_plots.tree_size(result)),
    ]
    return Section("Families", blocks, 1)


def change_section(result: EvaluationRecord) -> Section:
    return Section("What was changed", short_and_full(_change_table, result), -2)


def _change_table(result: EvaluationRecord, full: bool) -> Table | None:
    if result.changes is None or result.changes.empty:
        return None
    shown = result.changes.nlargest(_CHANGES_IN_REPORT if full else _CHANGES, "rows")
    places = {label: place for place, label in enumerate(result.clusters["label"].tolist())}

    def called(label: Any) -> str:
        if label in places:
            return title_of(result.clusters.iloc[places[label]])
        return "noise" if label in (-1, "-1") else clipped(label, 30)

    columns = {
        "Change": list(shown["action"]),
        "From": ["noise" if label in (-1, "-1") else clipped(label, 30) for label in shown["label"].tolist()],
        "Rows": [f"{count:,}" for count in shown["rows"]],
        "Into": [listed(list(map(called, labels)), _TARGETS if full else 2) for labels in shown["into"]],
    }
    footnote = f"The largest {len(shown)} of {len(result.changes):,}; .changes and --json list them all."
    footnote *= len(shown) < len(result.changes)
    return table_of(columns, ("Change", "From", "Into"), footnote, {"Into": "long"})
