"""The plots of a ranking. Each function draws on the Matplotlib axes that it is given."""

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.words import counted, percent
from ...cluster.brief import FEW_SEGMENTS
from ...judge.results import EvaluationRecord, RankingRecord
from ..selection import listing, numbered_candidates, short
from .maps import cluster_map
from .style import LITERAL, MARKERS, PALETTE, Axes, inks_for, printable, set_title

_MOST_TICKS = 16


def ratings(ranking: RankingRecord, ax: Axes) -> None:
    """Draw the ratings: against the number of clusters after a search, or as bars after a comparison."""
    table = listing(ranking).dropna(subset="rating")
    if not ranking._searched:
        table = table.head(15)
        bars = ax.barh(range(len(table)), table["rating"], color=[PALETTE[0], *["0.7"] * (len(table) - 1)])
        ax.bar_label(bars, fmt="%.2f", padding=3)
        ax.set_yticks(range(len(table)), [printable(name, 30) for name in table["short_name"]], **LITERAL)
        ax.invert_yaxis()
        ax.margins(x=0.12)
        set_title(ax, "Rating (higher is better)")
        return
    for place, (_, own) in enumerate(table.groupby("method", sort=True)):
        best = own.groupby("n_clusters")["rating"].max()
        line = "-" if own["takes_count"].any() else ""
        _series(ax, best.index.to_numpy(float), best, place, own["method_title"].iloc[0], line)
    _finish(ax, table, table["n_clusters"], "number of clusters")
    counts = [count for count in (2, 3, 5, 10, 20, 50, 100, 200, 500) if count <= ax.get_xlim()[1]]
    ax.set_xticks(counts, map(str, counts))
    ax.xaxis.set_minor_formatter("")


def by_count(ranking: RankingRecord, ax: Axes) -> None:
    if ranking._by_count is None or (table := ranking._by_count.table.query("n_clusters > 1")).empty:
        raise InputError("No candidate has two clusters, so there are no counts to draw.")
    curves = {
        "variation_explained": "fit: variation explained",
        "stability": "stability: refits agree",
        "smallest_share": "smallest segment: share of rows",
    }
    # The counts are spaced evenly if one is so large that it would squeeze the others.
    places, counts = np.arange(len(table)), table["n_clusters"].tolist()
    places = np.array(counts) if max(counts) <= 2 * max(FEW_SEGMENTS, len(counts)) else places
    for place, (column, name) in enumerate(curves.items()):
        if table[column].notna().any():
            _series(ax, places, table[column], place, name, "-")
    if ranking.best.n_clusters in counts:
        chosen = places[counts.index(ranking.best.n_clusters)]
        ax.axvspan(chosen - 0.25, chosen + 0.25, color="0.5", alpha=0.18, linewidth=0, label="chosen")
    step = -(-len(counts) // _MOST_TICKS)
    ax.set_xticks(places[::-step], map(str, counts[::-step]))
    ax.set(xlabel="number of clusters, k", ylim=(0, 1.24), yticks=np.linspace(0, 1, 6))
    set_title(ax, "Fit, stability and the smallest segment")
    ax.legend(fontsize=8, frameon=False, ncols=2, loc="upper left")


def dbscan_runs(ranking: RankingRecord) -> pd.DataFrame:
    runs = listing(ranking).dropna(subset=["rating", "eps"]).astype({"eps": float})
    return runs.assign(min_samples=[each["min_samples"] for each in runs.get("parameters", ())])


def ratings_by_eps(ranking: RankingRecord, ax: Axes) -> None:
    runs = dbscan_runs(ranking)
    if runs.empty:
        raise InputError("There is no run of DBSCAN to draw against eps.")
    for place, (min_samples, own) in enumerate(runs.sort_values("eps").groupby("min_samples")):
        _series(ax, own["eps"], own["rating"], place, f"min_samples={min_samples}", "-")
    _finish(ax, runs, runs["eps"], "DBSCAN's eps" + (" (km)" if ranking.best.space["unit"] == "km" else ""))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("" if np.ptp(np.log10(runs["eps"])) > 0.7 else "{x:g}")


def _series(ax: Axes, x: object, y: pd.Series, place: int, name: str, line: str) -> None:
    colour, marker = inks_for(ax).palette[place % len(PALETTE)], MARKERS[place % len(MARKERS)]
    ax.plot(np.asarray(x), y.to_numpy(), marker + line, color=colour, markersize=4, linewidth=1, label=name)


def _finish(ax: Axes, table: pd.DataFrame, x: pd.Series, across: str) -> None:
    if 0 in table.index:
        top, colour = (x[0], table["rating"][0]), inks_for(ax).noise
        ax.plot(*top, "o", markersize=13, fillstyle="none", color=colour, label="top candidate")
    ax.set(xscale="log", xlabel=across, ylabel="rating (higher is better)")
    set_title(ax, f"Rating by {across}")
    if len(table):
        ax.legend(fontsize=8, frameon=False)


def candidate_map(ranking: RankingRecord, result: EvaluationRecord, ax: Axes) -> None:
    cluster_map(result, ax)
    noise = f", {percent(result.n_noise / result.n_rows)} noise" if result.n_noise else ""
    name, count = printable(short(result._short_name), 42), counted(result.n_clusters, "cluster")
    table = numbered_candidates(ranking)
    number = "".join(f"{each}. " for each in table["number"][table["result_name"] == result.name][:1])
    weight = "bold" if result is ranking.best else "normal"
    set_title(ax, f"{number}{name}\n{count}{noise}", fontsize=10, fontweight=weight)
