"""The section in which the reader accepts or rejects each merge, split and move."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ..._base.words import percent
from ...judge.explain.held_rows import STAYS
from ...judge.results import EvaluationRecord
from ..blocks import Blocks, Downloads, Heading, Table
from ..page import Section, aside
from ..sentences.actions import MENDING, other_settings, titles_of
from ..tables import cell, row_heading, table_of, with_counting
from ..text import clipped
from .marks import marks_of

MOST_STEPS = 2000
_MOST_MOVES = 500  # The script lists the others.
_KINDS = {"scattered": "dissolve", "merge": "merge", "split": "split"}


class Step(NamedTuple):
    kind: str  # "dissolve", "merge" or "split"
    code: int
    partner: int  # the code of the cluster to merge with, or -1


def steps_of(result: EvaluationRecord) -> list[Step]:
    """Return the steps to decide on, for the largest clusters first. Segments of one mass have none."""
    steps = dict[frozenset[int], Step]()
    for code in np.argsort(-result.clusters["size"].to_numpy(), kind="stable").tolist():
        found = result._diagnoses[code]
        if found.status in _KINDS and found.cause != "one_mass":
            partner = int(found.partner) if found.status == "merge" else -1
            # Two clusters often name each other, which is one merge.
            steps.setdefault(frozenset((code, partner)), Step(_KINDS[found.status], code, partner))
    return list(steps.values())


def moves_in(result: EvaluationRecord) -> Array:
    """Return the places of the rows to move: the misfiled, then those of scattered clusters, then noise."""
    rows = result._picture.rows
    moves = np.flatnonzero(rows.targets != STAYS)
    kinds = np.array([each.status == "scattered" for each in result._diagnoses] + [2], int)
    return moves[np.lexsort((np.nan_to_num(rows.confidence[moves], nan=1), kinds[rows.codes[moves]]))]


def mending_section(result: EvaluationRecord, has_rows: bool) -> Section:
    moves = _move_table(result) if has_rows else None
    blocks: Blocks = [
        _step_table(result),
        aside(other_settings(result)),
        moves and Heading("Rows to move", only="report"),
        moves and aside("A row's fit is the share of its neighbours' votes that go to where it is now."),
        moves,
    ]
    return Section("What to mend", blocks, None, MENDING)


def saving_section(result: EvaluationRecord) -> Section:
    return Section(
        "Save your decisions", [Downloads(bool(result.n_clusters))], None, "save", is_scripted=True
    )


def _step_table(result: EvaluationRecord) -> Table:
    every, sizes = steps_of(result), result.clusters["size"].tolist()
    steps, count = every[:MOST_STEPS], len(every)
    titles = titles_of(result, (code for step in steps for code in (step.code, step.partner)))
    evidence, marks = result.clusters["evidence"].tolist(), marks_of(result)
    columns = {
        "Cluster": [titles[step.code] for step in steps],
        "Step": [
            f"Merge with {titles[step.partner]}" if step.kind == "merge" else step.kind.capitalize()
            for step in steps
        ],
        "Rows": [f"{sizes[step.code]:,}" for step in steps],
        "Why": [
            clipped(evidence[step.code], 400)
            + " Your hints speak against it." * (step.code in result._overruled)
            for step in steps
        ],
    }
    footnote = f"The largest {len(steps):,} of {count:,}; .clusters and --json list them all."
    table = table_of(columns, ("Cluster", "Step", "Why"), footnote * (count > len(steps)), {"Why": "long"})
    # The titles in the first column already hold the user's names.
    own = [marks[step.code]._replace(name=None) for step in steps]
    return replace(table, style="steps", marks=own, is_searched=True)


def _move_table(result: EvaluationRecord) -> Table | None:
    rows, places = result._picture.rows, moves_in(result)[:_MOST_MOVES].tolist()
    if not places:
        return None
    heading, titles = row_heading(rows.names), titles_of(result, [*rows.codes[places], *rows.targets[places]])
    columns = {
        heading: [clipped(name, 120) for name in rows.names[places].tolist()],
        "Text": [clipped(rows.texts[place], 160) for place in places],
        "Is in": [titles[code] for code in rows.codes[places]],
        "Belongs in": [titles[code] for code in rows.targets[places]],
        "Fit where it is": [cell(share, percent) for share in rows.confidence[places]],
    }
    footnote = f"The first {len(places):,} of {rows.n_moves:,}; .points and --out mark them all."
    footnote = with_counting(footnote * (rows.n_moves > len(places)), rows.names, result.points.index)
    words = (heading, "Text", "Is in", "Belongs in")
    return replace(
        table_of(columns, words, footnote, {"Text": "long quoted", heading: "id quoted"}), style="moves"
    )
