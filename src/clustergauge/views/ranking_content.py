"""A recommendation as sentences and tables of text, shared by the terminal and the report."""

import functools
from dataclasses import fields

import pandas as pd

from .._base.notes import Note
from .._base.words import percent
from ..judge.choose.comparing import CandidatesDiffer
from ..judge.choose.leaders import LEVELS
from ..judge.results import Assessment, Recommendation, TableRow
from ..metrics.registry import AGAINST_TRUTH, INTERNAL, SCORES
from .content import HEADLINE
from .grids import Grid, cell, cells_of, clipped, grid_of, score_text
from .sentences import notes

_HEADLINE_AGAINST_TRUTH = tuple(name for name in AGAINST_TRUTH if SCORES[name].headline)


def candidate_grid(ranking: Recommendation, most: int, wide: bool, prefix: str = "") -> Grid:
    """The leading candidates; with the prefix "shared_", their scores on the rows that all of them cover."""
    table = listing(ranking)
    table = table[table["same_as"].isna() & table["reason"].isna()] if ranking._searched else table
    shown = table.head(most)
    column = functools.partial(cells_of, shown)
    columns = {"Candidate": list(shown["short_name"])}
    if not prefix:
        columns |= {"Clusters": column("n_clusters", "{:,.0f}".format), "Covers": column("coverage", percent)}
        columns["Agreement"] = column("agreement", "{:.2f}".format)
        if wide:
            columns["Neighbours kept"] = column("neighbours_kept", percent)
        columns["Rating"] = column("rating", "{:.3f}".format)
    for name in (*(INTERNAL if wide or prefix else HEADLINE), *_HEADLINE_AGAINST_TRUTH * wide):
        cells = column(prefix + name, score_text)
        if f"{prefix}{name}_low" in shown:
            margins = (shown[f"{prefix}{name}_high"] - shown[f"{prefix}{name}_low"]) / 2
            cells = [
                text + cell(margin, " ±{:.3f}".format).strip("–")
                for text, margin in zip(cells, margins, strict=True)
            ]
        columns[SCORES[name].title] = cells
    footnote = f"The best {len(shown)} of {len(ranking.table):,} tried; .table and --json list them all."
    return grid_of(columns, ("Candidate",), footnote if len(shown) < len(ranking.table) else "")


def listing(ranking: Recommendation) -> pd.DataFrame:
    """The table, with what else is known of each row."""
    known = pd.DataFrame(map(vars, ranking._rows), columns=[field.name for field in fields(TableRow)])
    return ranking.table.join(known.assign(short_name=[short(name) for name in known["short_name"]]))


def leaders(ranking: Recommendation) -> list[Assessment]:
    return [ranking.best, *ranking.alternatives][:LEVELS]


def level_grid(ranking: Recommendation) -> Grid | None:
    """A search's best candidates from coarse to fine, if there are groups to have levels."""
    if not ranking._searched or ranking.verdict == "none" or not ranking.alternatives:
        return None
    shown = sorted(leaders(ranking), key=lambda result: result.n_clusters)
    names = {result: f"alternatives[{place}]" for place, result in enumerate(ranking.alternatives)}
    columns = {
        "Level": [short(result._short_name) for result in shown],
        "Clusters": [f"{result.n_clusters:,}" for result in shown],
        "Verdict": [str(result.verdict) for result in shown],
        "In Python": [names.get(result, "best") for result in shown],
    }
    return grid_of(columns, ("Level", "Verdict", "In Python"), "")


def short(name: str) -> str:
    return clipped(name, 48)


def differences(ranking: Recommendation) -> list[Note]:
    return notes(finding for finding in ranking._findings if isinstance(finding, CandidatesDiffer))


def has_shared_scores(ranking: Recommendation) -> bool:
    has_values = ranking.table.filter(like="shared_").notna().any(axis=None)
    return bool(has_values) and any(note.code == "shared_rows" for note in ranking.decisions)


def unranked(ranking: Recommendation, failed_only: bool = False) -> list[tuple[str, str]]:
    table = listing(ranking)
    table = table.loc[table["failed"] if failed_only else table["reason"].notna()]
    return list(zip(table["short_name" if failed_only else "name"], table["reason"], strict=True))


def range_sentence(ranking: Recommendation) -> str:
    held = ranking.holds_over
    if held is None or ranking.verdict == "none":
        return ""
    if held["low"] == held["high"]:
        return f"Of the values tried, only {held['parameter']}={held['low']} gives this clustering."
    return (
        f"Nearly the same clustering comes from any {held['parameter']} between {held['low']} and "
        f"{held['high']}."
    )


def worth_knowing(result: Assessment | Recommendation) -> list[Note]:
    if isinstance(result, Assessment):
        return notes(result._findings, result._method)
    others = (finding for finding in result._findings if not isinstance(finding, CandidatesDiffer))
    return notes([*result.best._findings, *others], result.best._method)
