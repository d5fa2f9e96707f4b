"""The sections on a clustering's families, and on what refining changed."""

from dataclasses import replace
from typing import Any

from ..._base.words import counted, listed
from ...judge.results import EvaluationRecord
from ..blocks import Items, Table, Text
from ..families import top_families
from ..page import Section, short_and_full
from ..sentences.actions import title_of
from ..tables import table_of
from ..text import clipped

_FEWEST_IN_SUMMARY = 20
_TARGETS = 4  # the most clusters that are named in one cell
_CHANGES, _CHANGES_IN_REPORT = 10, 1000


def family_section(result: EvaluationRecord) -> Section:
    """Return the families for a summary. The report has them beside its map."""
    if result.n_clusters < _FEWEST_IN_SUMMARY or not any(result.clusters["title"]):
        return Section("Families", [])
    lines = [
        Text(
            f"{clipped(each.title or title_of(result.clusters.iloc[each.codes[0]]), 60)} "
            f"({counted(len(each.codes), 'cluster')}, {each.size:,} rows)"
        )
        for each in top_families(result)
    ]
    return Section("Families", [Items(lines, f"In {len(lines)} families", only="summary")], 1)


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
    return replace(
        table_of(columns, ("Change", "From", "Into"), footnote, {"Into": "long"}), is_searched=True
    )
