"""Clusters as an analyst presents them: a title and a rule for each, and a table of means and shares."""

import numpy as np

from .._base.words import counted, number, percent
from ..judge.explain.summary import MEAN
from ..judge.results import Assessment, Recommendation
from .actions import are_segments
from .content import shown_clusters
from .grids import Grid, cell, cells_of, clipped, grid_of

RULES = (
    "Precision is the share of the rows that meet a rule which are in its cluster, and recall the reverse."
)


def is_for_analysts(result: Assessment) -> bool:
    """Whether titles, rules and profiles earn room in a short summary."""
    return ("kinds" in result.space or are_segments(result)) and result.profiles is not None


def rule_grid(result: Assessment, most: int) -> Grid | None:
    shown = shown_clusters(result, most)
    if not any(shown["rule"]):
        return None
    columns = {
        "Cluster": [clipped(label, 24) for label in shown["label"]],
        "Title": [clipped(title, 120) for title in shown["title"]],
        "Rule": [clipped(rule, 240) for rule in shown["rule"]],
        "Precision": cells_of(shown, "rule_precision", percent),
        "Recall": cells_of(shown, "rule_recall", percent),
    }
    return grid_of(columns, ("Cluster", "Title", "Rule"))


def profile_grid(result: Assessment, most_clusters: int, most_lines: int) -> Grid | None:
    """The largest clusters, and the most telling columns."""
    if (table := result.profiles) is None or result.n_clusters < 2:
        return None
    shares = result.clusters.set_index("label")["share"].loc[list(table.columns[:-1])].to_numpy()
    places = np.sort(np.argsort(-shares, kind="stable")[:most_clusters])
    names = table.index.get_level_values("column")
    shown = table.iloc[np.flatnonzero(names.isin(names[:most_lines])), [*places, -1]]
    rows = [
        [
            "Weighted share" if "weight" in result.clusters else "Share of rows",
            *map(percent, shares[places]),
            "100%",
        ]
    ]
    for (column, value), values in zip(shown.index, shown.to_numpy(), strict=True):
        if value == MEAN:
            rows.append([clipped(column, 30), *_alike(values)])
        else:
            rows.append([f"{clipped(column, 30)}: {clipped(value, 24)}", *(cell(x, percent) for x in values)])
    more = [
        counted(count, noun)
        for count, noun in (
            (len(table) - len(shown), "more line"),
            (len(shares) - len(places), "more cluster"),
        )
        if count
    ]
    headings = ["Profile", *(clipped(label, 16) for label in shown.columns[:-1]), "All"]
    footnote = f"And {' and '.join(more)}; .profiles and --json have them." if more else ""
    return Grid(headings, rows, [False] + [True] * shown.shape[1], footnote)


def _alike(values: np.ndarray) -> list[str]:
    """Means of one column, all with the decimals that tell the least of them from the greatest."""
    longest = number(float(np.nanmax(np.abs(values))), beside=float(np.nanmax(values) - np.nanmin(values)))
    if "e" in longest:
        return [cell(value, number) for value in values]
    return [cell(value, f"{{:z,.{len(longest.partition('.')[2])}f}}".format) for value in values]


def count_grid(ranking: Recommendation) -> Grid | None:
    """If the number of clusters was chosen as that of segments is."""
    found = ranking._by_count
    if found is None or not (found.are_segments and ranking._searched) or len(found.found) < 2:
        return None
    table = found.table
    columns = {
        "Clusters": [
            f"{count:,}{' ←' * (count == ranking.best.n_clusters)}" for count in table["n_clusters"]
        ],
        "Best candidate": [clipped(name, 48) for name in table["name"]],
        "Variation explained": cells_of(table, "variation_explained", percent),
        "Refits agree": cells_of(table, "stability", "{:.2f}".format),
        "Smallest": cells_of(table, "smallest_share", percent),
    }
    return grid_of(columns, ("Clusters", "Best candidate"))
