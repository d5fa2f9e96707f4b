"""The sections on the user's hints, and on the rows to label next."""

from dataclasses import replace

import pandas as pd

from ...judge.results import EvaluationRecord, RankingRecord
from ..page import Section, aside
from ..sentences.actions import title_of
from ..tables import row_heading, table_of, with_counting
from ..text import clipped

_MOST_LISTED = 1000


def _row_columns(result: EvaluationRecord, rows: pd.DataFrame) -> dict[str, list[str]]:
    places = {label: place for place, label in enumerate(result.clusters["label"].tolist())}
    return {
        row_heading(rows.index): [clipped(name, 120) for name in rows.index.tolist()],
        "Text": [clipped(text, 160) for text in rows["text"]],
        "Cluster": [
            "noise" if pd.isna(label) else title_of(result.clusters.iloc[places[label]])
            for label in rows["cluster"].tolist()
        ],
    }


def hint_section(result: EvaluationRecord, has_rows: bool) -> Section:
    title = "Hints that disagree"
    if result.hints is None or not has_rows or result.hints["agrees"].all():
        return Section(title, [])
    every = result.hints[~result.hints["agrees"].to_numpy()]
    rows = every.head(_MOST_LISTED)
    columns = _row_columns(result, rows)
    columns |= {"Hint": [clipped(hint, 40) for hint in rows["hint"].tolist()], "It is": list(rows["problem"])}
    more = f"The first {len(rows):,} of {len(every):,}; .hints and --json list them all." * (
        len(every) > len(rows)
    )
    table = table_of(
        columns, columns, with_counting(more, rows.index, result.points.index), {"Text": "long quoted"}
    )
    table = replace(table, is_searched=True)
    return Section(
        title, [aside("Either the hint or the cluster is wrong. Check the hint first."), table], None
    )


def question_section(ranking: RankingRecord, has_rows: bool) -> Section:
    title, rows = "Rows to label", ranking.rows_to_label
    if not has_rows or not ranking.alternatives:
        return Section(title, [])
    columns = _row_columns(ranking.best, rows)
    how = aside(
        "Labels for these rows would best settle the choice, and the first help most. Write each one's "
        f"{rows.index.name or 'row'} and label in a table, and give it to hints= (--hints). Label about ten "
        "at a time, since each round picks the next rows from your answers."
    )
    footnote = with_counting("", rows.index, ranking.best.points.index)
    table = table_of(columns, columns, footnote, {"Text": "long quoted"})
    return Section(title, [how, replace(table, is_searched=True)], None)
