"""Summarise a table with a row for each group: the quartiles of its figures, and its worst groups."""

import numpy as np
import pandas as pd

from ..metrics.registry import SCORES

FEWEST_ROWS = 3  # a group needs this many rows for two clusters, one of which has a spread
_MOST_WORST = 6  # a reader can compare about this many maps
_QUANTILES = {"min": 0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1}
_RANKS = {"none": 0, "weak": 1, "clear": 2}


def _badness(table: pd.DataFrame, name: str) -> pd.Series:
    return table[name] if name in SCORES and SCORES[name].direction == "lower" else -table[name]


def spreads_of(table: pd.DataFrame) -> pd.DataFrame:
    """Return the quartiles over the groups of each score, the coverage and the number of clusters."""
    names = [*(name for name in table if name in ("quality", *SCORES)), "coverage", "n_clusters"]
    values = table[names].astype(float)
    quantiles = {key: values.quantile(q) for key, q in _QUANTILES.items()}
    spreads = pd.DataFrame({"n_groups": values.count(), **quantiles})
    has_worst = (spreads["min"] < spreads["max"]) & (spreads.index != "n_clusters")
    worst = [table.index[_badness(values, name).argmax()] if has_worst[name] else None for name in names]
    return spreads.assign(worst_group=pd.Series(worst, names, object))


def ranked_by(table: pd.DataFrame) -> str:
    """Return the score that ranks the groups: one against the truth, or else the first with a value."""
    names = [name for name in table if name in SCORES and table[name].notna().any()]
    return next((name for name in names if SCORES[name].needs == "truth"), names[0] if names else "coverage")


def worst_first(table: pd.DataFrame) -> list[int]:
    """Return the positions of the judged groups: the largest without a score, then by verdict and score."""
    is_judged = (table["n_clusters"].notna() & (table["n_rows"] >= FEWEST_ROWS)).to_numpy()
    badness, ranks = (
        _badness(table, ranked_by(table)).to_numpy(),
        table["verdict"].map(_RANKS).to_numpy(float),
    )
    unscored = np.flatnonzero(is_judged & np.isnan(badness))
    unscored = unscored[np.argsort(-table["n_rows"].to_numpy()[unscored], kind="stable")]
    scored = np.flatnonzero(is_judged & ~np.isnan(badness))
    return [
        *unscored.tolist(),
        *scored[np.lexsort((-badness[scored], np.nan_to_num(ranks[scored])))].tolist(),
    ]


def worst_of(table: pd.DataFrame) -> list[int]:
    """Return the positions of the few worst groups. Those without a score fill at most half of the list."""
    order, has_score = worst_first(table), table[ranked_by(table)].notna().to_numpy()
    unscored, scored = ([place for place in order if has_score[place] == wanted] for wanted in (False, True))
    return [*unscored[: max(_MOST_WORST // 2, _MOST_WORST - len(scored))], *scored][:_MOST_WORST]
