"""The page of a breakdown: how the groups' scores spread, and which groups are worst."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..._base.words import counted, listed, percent
from ...judge.results import BreakdownRecord
from ...judge.spreads import ranked_by, worst_first
from ...metrics.registry import SCORES
from ..blocks import Blocks, Heading, Plot, Plots, Table, Text
from ..page import Page, Section, aside, plain_header, short_and_full
from ..plots import groups as group_plots
from ..privacy import without_errors
from ..sentences.groups import PROBLEMS, figure_title, group_findings, key_text
from ..sentences.space import space_sentence
from ..sentences.verdict import ABOUT_QUALITY
from ..tables import cell, cells_of, form_of, table_of
from ..text import clipped

_LISTED, _MOST_LISTED = 30, 2000  # groups in a summary, and in the report


def breakdown_page(result: BreakdownRecord, has_rows: bool) -> Page:
    result = result if has_rows else _without_rows(result)
    table, first = result.table, ranked_by(result.table)
    by, verdicts = listed([clipped(name, 40) for name in table.index.names]), table["verdict"].dropna()
    rows, n_skipped = counted(n_rows := int(table["n_rows"].sum()), "row"), len(result.points) - n_rows
    headline = f"{counted(len(table), 'group')} by {by}, in {rows}"
    headline += f", and {n_skipped:,} skipped" * bool(n_skipped)
    tally = ", ".join(f"{(verdicts == name).sum():,} {name}" for name in ("clear", "weak", "none"))
    space = f"Each group is measured alone. {space_sentence(result.space)}"
    answer = ""
    if len(verdicts):
        low, middle, high = table["quality"].quantile([0, 0.5, 1])
        answer = (
            f"Quality: {middle:.2f} in the median group, from {low:.2f} to {high:.2f}. Verdicts: {tally}."
        )
    spreads = [
        Plot(partial(group_plots.spread, result, name), f"{figure_title(name)} of each group", (4.2, 3))
        for name in _spread_names(result)
    ]
    maps = [
        Plot(partial(group_plots.worst_map, result, key, has_rows), f"Map of {key_text(key)}", (4.2, 3.9))
        for key in result.worst
    ]
    worst = table.iloc[_worst_first(result)]
    about_spreads: Blocks = [
        _spread_table(result),
        aside("Half of the groups lie between the quartiles."),
        Plots(spreads, style="small" * (len(spreads) > 2)),
    ]
    about_worst = [
        *short_and_full(_group_table, result, worst),
        aside(f"They are ranked by {'the verdict, then by ' * bool(len(verdicts))}{figure_title(first)}."),
        Plots(maps, style="small" * (len(maps) > 2)),
    ]
    sections = [Section("The worst groups", about_worst, 1), Section("How the scores spread", about_spreads)]
    if len(table) > len(worst):
        others = _group_table(result, table[~table.index.isin(worst.index)], True)
        sections.append(Section("The other groups", [others], None))
    return Page(
        headline,
        [
            Heading(f"{result.name}: {headline}", only="summary"),
            Heading(headline, only="report"),
            *plain_header(answer, group_findings(result), space),
        ],
        sections,
        "clear" if (verdicts == "clear").all() and table["reason"].isna().all() else "weak",
        result.decisions,
        result.command,
        [Text(space, f"{result.name}."), Text(ABOUT_QUALITY * bool(len(verdicts)))],
        {"scores": partial(group_plots.spread, result, first)},
        [[plot.paint for plot in row[:3]] for row in (spreads, maps) if row],
    )


def _worst_first(result: BreakdownRecord) -> list[int]:
    """Return the positions of the groups that have a problem or a map, the worst first."""
    table, mapped = result.table, result.table.index.get_indexer(result.worst).tolist()
    if "problem" not in table:
        return mapped
    has_problem = table["problem"].notna().to_numpy()
    return [place for place in worst_first(table) if has_problem[place] or place in mapped]


def _without_rows(result: BreakdownRecord) -> BreakdownRecord:
    """Hide the groups' errors, and give each group of too few rows a number in place of its key."""
    table = without_errors(result.table, result.table["n_clusters"].isna())
    if all(result._are_shared):
        return replace(result, table=table)
    is_nested, stand_ins = table.index.nlevels > 1, dict[Any, Any]()
    for number, key in enumerate(table.index[~np.array(result._are_shared)], 1):
        name = f"(small group {number})"
        stand_ins[key] = (name, *[""] * (len(key) - 1)) if is_nested else name
    keys = [stand_ins.get(key, key) for key in table.index]
    worst = [stand_ins.get(key, key) for key in result.summary["worst_group"]]
    index = pd.MultiIndex.from_tuples(keys) if is_nested else pd.Index(keys, object)
    return replace(
        result,
        table=table.set_axis(index.set_names(table.index.names)),
        summary=result.summary.assign(worst_group=pd.Series(worst, result.summary.index, object)),
        worst=[key for key in result.worst if key not in stand_ins],
    )


def _spread_names(result: BreakdownRecord) -> list[str]:
    """Return the statistics to show. Of the scores against the truth, keep the one that ranks the groups."""
    summary, first = result.summary, ranked_by(result.table)
    names = summary.index[summary["n_groups"] > 0]
    return [name for name in names if name not in SCORES or SCORES[name].needs != "truth" or name == first]


def _text(name: str, value: float) -> str:
    return cell(
        value,
        percent if name == "coverage" else form_of(name) if name in ("quality", *SCORES) else "{:g}".format,
    )


def _spread_table(result: BreakdownRecord) -> Table:
    shown = result.summary.loc[_spread_names(result)]
    headings = {"min": "Least", "q1": "25%", "median": "Median", "q3": "75%", "max": "Most"}
    columns = {
        "Score": list(map(figure_title, shown.index)),
        "Groups": cells_of(shown, "n_groups", "{:,}".format),
        **{
            title: [_text(str(name), value) for name, value in shown[key].items()]
            for key, title in headings.items()
        },
        "Worst group": ["" if key is None else key_text(key) for key in shown["worst_group"]],
    }
    return table_of(columns, ("Score", "Worst group"))


def _group_table(result: BreakdownRecord, groups: pd.DataFrame, full: bool) -> Table:
    heading = "Group" if full else "Worst groups"
    n_all, groups = len(groups), groups.head(_MOST_LISTED if full else _LISTED)
    column, first = partial(cells_of, groups), ranked_by(result.table)
    scores = [name for name in _spread_names(result) if name in SCORES]
    scores = scores if full else list(dict.fromkeys([*[first] * (first in SCORES), *scores]))
    has_problems = "problem" in groups and bool(groups["problem"].notna().any())
    scores = scores if full else scores[: 3 - ("quality" in groups) - has_problems]
    columns = {
        heading: list(map(key_text, groups.index)),
        "What is wrong": column("problem", lambda problem: PROBLEMS[problem][0]),
        "Rows": column("n_rows", "{:,}".format),
        "Clusters": column("n_clusters", "{:,}".format),
        "Coverage": column("coverage", percent),
        "Quality": column("quality", "{:.2f}".format),
        "Verdict": column("verdict", str),
        **{SCORES[name].title: column(name, form_of(name)) for name in scores},
        "Why not": [clipped(why, 200) if full and isinstance(why, str) else "" for why in groups["reason"]],
    }
    footnote = f"And {counted(n_all - len(groups), 'more group')}; .table and --json list them all."
    words = (heading, "What is wrong", "Verdict", "Why not")
    table = table_of(columns, words, footnote * (n_all > len(groups)), {"Why not": "long"})
    return replace(table, is_searched=True)
