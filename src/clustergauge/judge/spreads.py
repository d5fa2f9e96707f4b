"""From a table with a row for each group: how its figures spread, and which groups are worst."""

import numpy as np
import pandas as pd

from ..metrics.registry import SCORES

FEWEST_ROWS = 3  # in a group: two clusters, one of which has a spread
MOST_WORST = 6  # as many maps as a person compares
_QUANTILES = {"min": 0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1}
_RANKS = {"none": 0, "weak": 1, "clear": 2}


def _badness(table: pd.DataFrame, name: str) -> pd.Series:
    return table[name] if name in SCORES and SCORES[name].direction == "lower" else -table[name]


def spreads_of(table: pd.DataFrame) -> pd.DataFrame:
    names = [*(name for name in table if name in SCORES), "coverage", "n_clusters"]
    values = table[names].astype(float)
    spreads = pd.DataFrame(
        {"n_groups": values.count(), **{key: values.quantile(q) for key, q in _QUANTILES.items()}}
    )
    has_worst = (spreads["min"] < spreads["max"]) & (spreads.index != "n_clusters")
    worst = [table.index[_badness(values, name).argmax()] if has_worst[name] else None for name in names]
    return spreads.assign(worst_group=pd.Series(worst, names, object))


def ranked_by(table: pd.DataFrame) -> str:
    """Agreement with the truth if there is one, and else the first score that any group has."""
    names = [name for name in table if name in SCORES and table[name].notna().any()]
    return next((name for name in names if SCORES[name].needs == "truth"), names[0] if names else "coverage")


def worst_of(table: pd.DataFrame) -> list[int]:
    """By verdict, then by score. The largest groups with no score come first, in up to half the places."""
    name, is_judged = (
        ranked_by(table),
        (table["n_clusters"].notna() & (table["n_rows"] >= FEWEST_ROWS)).to_numpy(),
    )
    badness, ranks = _badness(table, name).to_numpy(), table["verdict"].map(_RANKS).to_numpy(float)
    unscored = np.flatnonzero(is_judged & np.isnan(badness))
    unscored = unscored[np.argsort(-table["n_rows"].to_numpy()[unscored], kind="stable")]
    scored = np.flatnonzero(is_judged & ~np.isnan(badness))
    scored = scored[np.lexsort((-badness[scored], np.nan_to_num(ranks[scored])))]
    return [*unscored[: max(MOST_WORST // 2, MOST_WORST - len(scored))].tolist(), *scored.tolist()][
        :MOST_WORST
    ]
