"""What `choose_k` adds to the page of a ranking: each rule's count, and the curves."""

from dataclasses import replace
from functools import partial

from ...judge.choose.counts.curves import GAP, GAP_ERROR, INERTIA, OURS, STRENGTH, Curves
from ...metrics.registry import SCORES
from ..blocks import Blocks, Plot, Plots, Table
from ..page import Page, Section, aside
from ..plots import counts as plots
from ..sentences.counts import remark_on, title_of
from ..tables import cell, cells_of, form_of, table_of

_DRAWN, _ACROSS, _PANEL_SIZE = 7, 4, (5.2, 3.3)  # The first seven rules are those that every result has.
_ABOUT = (
    "A ring marks each rule's choice, and the grey band marks ours. The classic rules often disagree, and on "
    "real data they choose worse than our rating, so their votes are not added up."
)


def with_counts(page: Page, curves: Curves) -> Page:
    """Return a ranking's page with a section on the rules, whose curves become its main picture."""
    panels = {rule: partial(plots.curve, curves, rule) for rule in list(curves.votes)[:_DRAWN]}
    painters = [*panels.values(), partial(plots.votes, curves)]
    alts = [
        *(f"{title_of(rule)} at each number of clusters" for rule in panels),
        "The count that each rule chooses",
    ]
    blocks: Blocks = [
        _votes_table(curves),
        Plots(
            [Plot(paint, alt, (4.2, 3.1)) for paint, alt in zip(painters, alts, strict=True)], style="three"
        ),
        aside(_ABOUT),
        _curves_table(curves),
    ]
    return replace(
        page,
        sections=[Section("How many clusters", blocks, -3), *page.sections],
        plots={"by_k": painters[0]}
        | panels
        | {kind: each for kind, each in page.plots.items() if kind != "by_k"},
        overview=[painters[:_ACROSS], painters[_ACROSS:]],
        overview_kind="by_k",
        plot_size=_PANEL_SIZE,
    )


def _votes_table(curves: Curves) -> Table:
    columns = {
        "Rule": [title_of(rule) for rule in curves.votes],
        "k": [cell(count, "{:,}".format) for count in curves.votes.values()],
        "Why": [remark_on(curves, rule) for rule in curves.votes],
    }
    return table_of(columns, ("Rule", "Why"), styles={"Why": "long"})


def _curves_table(curves: Curves) -> Table:
    table = curves.table.loc[curves.counts]
    errors = cells_of(table, GAP_ERROR, " ±{:.3f}".format)
    columns = {
        "Clusters": [f"{count:,}{' ←' * (count == curves.votes[OURS])}" for count in table.index],
        "Rating": cells_of(table, OURS, "{:.3f}".format),
        "Inertia": cells_of(table, INERTIA, form_of(INERTIA)),
        "Gap": [
            gap + error.strip("–")
            for gap, error in zip(cells_of(table, GAP, "{:.3f}".format), errors, strict=True)
        ],
        title_of(STRENGTH): cells_of(table, STRENGTH, "{:.2f}".format),
    }
    scores = [rule for rule in list(curves.votes)[:_DRAWN] if rule in SCORES]
    columns |= {title_of(name): cells_of(table, name, form_of(name)) for name in scores}
    return replace(table_of(columns, ("Clusters",)), only="report")
