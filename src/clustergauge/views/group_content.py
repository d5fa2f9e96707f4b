"""Groups that were each judged alone, as sentences and tables of text."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from .._base.notes import Note
from .._base.words import counted, listed, percent
from ..judge.breaking_down import name_of_key
from ..judge.results import Division
from ..judge.spreads import FEWEST_ROWS, ranked_by
from ..metrics.registry import SCORES
from .content import space_sentence
from .grids import Grid, cell, cells_of, clipped, grid_of, score_text
from .pages import Page, Section

_USUAL = 0.6  # of the groups; where so many have one count of clusters, another is worth a look
_MOST_NAMED = 5
_TITLES = {"coverage": "Coverage", "n_clusters": "Clusters"}


def key_text(key: Any) -> str:
    return clipped(name_of_key(key), 40)


def named_groups(keys: Sequence[Any] | pd.Index) -> str:
    return listed([*map(key_text, keys[:_MOST_NAMED]), *[""] * len(keys[_MOST_NAMED:])], _MOST_NAMED)


def title_of(name: str) -> str:
    return SCORES[name].title if name in SCORES else _TITLES[name]


def spread_names(result: Division) -> list[str]:
    """Of the scores against the truth, only the headline, unless it is not there."""
    summary, first = result.summary, ranked_by(result.table)
    names = summary.index[summary["n_groups"] > 0]
    return [name for name in names if name not in SCORES or SCORES[name].needs != "truth" or name == first]


def findings(result: Division) -> list[Note]:
    return [*_findings(result.table), *result._warnings]


def _findings(table: pd.DataFrame) -> Iterator[Note]:
    has_failed = table["n_clusters"].isna()
    if len(failed := table[has_failed]):
        yield Note("groups_failed", f"{_some(failed)} could not be judged. {_first_reason(failed)}")
    if len(lacking := table[table["reason"].notna() & ~has_failed]):
        verb = "lacks" if len(lacking) == 1 else "lack"
        yield Note("groups_unscored", f"{_some(lacking)} {verb} a score. {_first_reason(lacking)}")
    counts = table["n_clusters"][table["n_rows"] >= FEWEST_ROWS].dropna()
    usual = next(iter(counts.mode()), 0)
    if len(counts) and (counts == usual).mean() >= _USUAL and len(others := counts[counts != usual]):
        verb = "has" if len(others) == 1 else "have"
        message = (
            f"Most groups have {counted(int(usual), 'cluster')}, and {_some(others)} {verb} another number."
        )
        yield Note("unusual_count", f"{message} Look at {'its map' if len(others) == 1 else 'their maps'}.")


def _some(groups: pd.DataFrame | pd.Series) -> str:
    return f"{counted(len(groups), 'group')} ({named_groups(groups.index)})"


def _first_reason(groups: pd.DataFrame) -> str:
    return f"For group {key_text(groups.index[0])}: " * (len(groups) > 1) + groups["reason"].iloc[0]


def page_of(result: Division, most: int, wide: bool) -> Page:
    table = result.table
    by, verdicts = listed([clipped(name, 40) for name in table.index.names]), table["verdict"].dropna()
    rows = counted(int(table["n_rows"].sum()), "row")
    headline = f"{result.name}: {counted(len(table), 'group')} by {by}, in {rows}"
    tally = ", ".join(f"{(verdicts == name).sum():,} {name}" for name in ("clear", "weak", "none"))
    ranking = "the verdict, then by " * bool(len(verdicts)) + title_of(ranked_by(table))
    worst = table.iloc[table.index.get_indexer(result.worst)]
    sections = [
        Section(
            "How the scores spread",
            _spread_grid(result),
            "Half of the groups lie between the quartiles.",
            "spreads",
        ),
        Section(
            "The worst groups",
            _group_grid(result, worst, wide, "Worst groups"),
            f"They are ranked by {ranking}.",
            "worst",
        ),
    ]
    if wide and len(table) > len(worst):
        footnote = f"The first {most:,}; .table and --json list them all." * (len(table) > most)
        sections.append(
            Section("Every group", _group_grid(result, table.head(most), wide, "Group", footnote))
        )
    space = f"Each group is measured alone. {space_sentence(result.space)}"
    tone = "clear" if (verdicts == "clear").all() and table["reason"].isna().all() else "weak"
    answer = f"Verdicts: {tally}." * bool(len(verdicts))
    return Page(headline, tone, answer, findings(result), space, sections, result.decisions, result.command)


def _text(name: str, value: float) -> str:
    return cell(value, percent if name == "coverage" else score_text if name in SCORES else "{:g}".format)


def _spread_grid(result: Division) -> Grid:
    shown = result.summary.loc[spread_names(result)]
    headings = {"min": "Least", "q1": "25%", "median": "Median", "q3": "75%", "max": "Most"}
    columns = {
        "Score": list(map(title_of, shown.index)),
        "Groups": cells_of(shown, "n_groups", "{:,}".format),
        **{
            title: [_text(str(name), value) for name, value in shown[key].items()]
            for key, title in headings.items()
        },
        "Worst group": ["" if key is None else key_text(key) for key in shown["worst_group"]],
    }
    return grid_of(columns, ("Score", "Worst group"))


def _group_grid(result: Division, groups: pd.DataFrame, wide: bool, heading: str, footnote: str = "") -> Grid:
    column, first = functools.partial(cells_of, groups), ranked_by(result.table)
    scores = [name for name in spread_names(result) if name in SCORES]
    scores = scores if wide else list(dict.fromkeys([*[first] * (first in SCORES), *scores]))[:3]
    columns = {
        heading: list(map(key_text, groups.index)),
        "Rows": column("n_rows", "{:,}".format),
        "Clusters": column("n_clusters", "{:,}".format),
        "Coverage": column("coverage", percent),
        "Verdict": column("verdict", str),
        **{SCORES[name].title: column(name, score_text) for name in scores},
        "Why not": [
            clipped(reason, 200) if wide and isinstance(reason, str) else "" for reason in groups["reason"]
        ],
    }
    return grid_of(columns, (heading, "Verdict", "Why not"), footnote)
