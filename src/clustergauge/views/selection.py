"""Which clusters and candidates the pages and the plots show, when there is no room for all."""

from dataclasses import fields

import numpy as np
import pandas as pd

from .._base.types import Array
from ..diagnosis.families import families_at
from ..judge.choose.leaders import LEVELS
from ..judge.results import EvaluationRecord, RankingRecord, TableRow
from ..monitoring.results import AssignmentRecord
from .text import clipped

_MOST_FAMILIES = 16


def shown_clusters(result: EvaluationRecord, most: int) -> pd.DataFrame:
    """Return the clusters to list. Of more than ten, those to act on come first, and then the largest."""
    clusters = result.clusters
    if len(clusters) <= 10:
        return clusters
    is_settled = clusters["status"].isin(("sound", "unsure"))
    return clusters.iloc[np.lexsort((-clusters["size"], is_settled))[:most]]


def parents_of(result: EvaluationRecord) -> Array:
    """Return the parent of each node of the tree, with -1 for the root."""
    return result.tree["parent"].to_numpy(np.int64, na_value=-1)


def family_of_each(result: EvaluationRecord, count: int) -> Array:
    """Return each cluster's node among ``count`` families, in the order of the table of clusters."""
    return families_at(parents_of(result), count)[result._leaves]


def family_count(n_clusters: int) -> int:
    """Return how many families to show, so that neither they nor their clusters are many."""
    return min(max(round(n_clusters**0.6), 1), _MOST_FAMILIES)


def shown_saved_clusters(result: AssignmentRecord, most: int) -> pd.DataFrame:
    """Return a model's clusters in order. If there are too many, keep the drifted and then the largest."""
    clusters = result.clusters
    order = np.lexsort((-np.maximum(clusters["share"], clusters["reference_share"]), ~clusters["drifted"]))
    return clusters.iloc[np.sort(order[:most])]


def listing(ranking: RankingRecord) -> pd.DataFrame:
    """Return the table of candidates, with each one's ``TableRow`` as further columns."""
    known = pd.DataFrame(map(vars, ranking._rows), columns=[field.name for field in fields(TableRow)])
    return ranking.table.join(known.assign(short_name=[short(name) for name in known["short_name"]]))


def numbered_candidates(ranking: RankingRecord) -> pd.DataFrame:
    """Return the candidates that are listed, each with the ``number`` that it has on every map and table.

    A finalist has the figures of its labels for all rows, as its map does, and not those of a sample.
    """
    table = listing(ranking)
    for each in (ranking.best, *ranking.alternatives):
        figures = short(each._short_name), each.n_clusters, 1 - each.n_noise / each.n_rows
        table.loc[table["result_name"] == each.name, ["short_name", "n_clusters", "coverage"]] = figures
    if ranking._searched:
        is_distinct = table["same_as"].isna() & table["reason"].isna()
        table = table[is_distinct | table["result_name"].notna()]
    return table.assign(number=np.arange(len(table)) + 1)


def leaders(ranking: RankingRecord) -> list[EvaluationRecord]:
    return [ranking.best, *ranking.alternatives][:LEVELS]


def short(name: str) -> str:
    return clipped(name, 48)
