"""The findings of a breakdown, and the names of its groups and figures."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from ..._base.notes import Note
from ..._base.words import counted, listed
from ...judge.breaking_down import name_of_key
from ...judge.results import BreakdownRecord
from ...judge.spreads import FEWEST_ROWS
from ...metrics.registry import SCORES
from ..text import clipped
from .advice import advice_for

_USUAL = 0.6  # if this share of the groups has one number of clusters, the others are pointed out
_MOST_NAMED = 5
_TITLES = {"quality": "Quality", "coverage": "Coverage", "n_clusters": "Clusters"}
# Each problem has its name for a table, what is wrong, and what to do.
PROBLEMS = {
    "all_noise": ("all noise", "every row is noise", "Try {less_noise}"),
    "one_mass": (
        "no separate groups",
        "the rows form one mass, so any clusters are only slices of it",
        "No setting can mend that, so check the data if you expected groups",
    ),
    "lost_groups": ("groups called noise", "rows that form groups were called noise", "Try {less_noise}"),
    "scattered": (
        "labels cut across groups",
        "the clusters cut across the groups that the rows form",
        "Check that the labels belong to these rows, or cluster {them} again",
    ),
    "split": ("clusters mix groups", "one cluster holds several groups", "Refine {them}, or try {finer}"),
    "merge": (
        "groups cut in pieces",
        "several clusters are pieces of one group",
        "Refine {them}, or try {coarser}",
    ),
    "unsure": (
        "clusters in doubt",
        "some clusters are too small to test, or match no group well",
        "Score {them} alone to see those clusters' rows",
    ),
}


def key_text(key: Any) -> str:
    return clipped(name_of_key(key), 40)


def named_groups(keys: Sequence[Any] | pd.Index) -> str:
    return listed([*map(key_text, keys[:_MOST_NAMED]), *[""] * len(keys[_MOST_NAMED:])], _MOST_NAMED)


def figure_title(name: str) -> str:
    return SCORES[name].title if name in SCORES else _TITLES[name]


def group_findings(result: BreakdownRecord) -> list[Note]:
    return [*_problems(result), *_findings(result.table), *result._warnings]


def _problems(result: BreakdownRecord) -> Iterator[Note]:
    """Say what is wrong and what to do, once for all the groups with one problem."""
    table, advice = result.table, advice_for(result._method)._asdict()
    for problem, count in table.get("problem", pd.Series()).value_counts().items():
        _, wrong, remedy = PROBLEMS[str(problem)]
        groups = _some(table[table["problem"] == problem])
        remedy = remedy.format(them="it" if count == 1 else "them", **advice)
        yield Note("group_problem", f"In {groups}, {wrong}. {remedy}.")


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
        if "problem" in table and table["problem"][others.index].notna().all():
            return  # What is wrong with each of them has been said.
        verb = "does" if len(others) == 1 else "do"
        message = f"Most groups have {counted(int(usual), 'cluster')}, but {_some(others)} {verb} not."
        yield Note("unusual_count", f"{message} Look at {'its map' if len(others) == 1 else 'their maps'}.")


def _some(groups: pd.DataFrame | pd.Series) -> str:
    return f"{counted(len(groups), 'group')} ({named_groups(groups.index)})"


def _first_reason(groups: pd.DataFrame) -> str:
    return f"For group {key_text(groups.index[0])}: " * (len(groups) > 1) + groups["reason"].iloc[0]
