"""One description of each score, for results, help, reports and the tests of general laws.

This file imports no kernel, so the command line's help can read it at no cost.
"""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ScoreInfo:
    name: str
    title: str
    function: str  # its name in ``clustergauge.metrics``
    needs: Literal["distances", "centroids", "all rows", "truth"]
    bounds: tuple[float, float]
    meaning: str
    cost: str
    citation: str
    direction: Literal["higher", "lower"] = "higher"
    symmetric: bool = True  # for a score against other labels: whether the two can change places


def _label_score(
    name: str, title: str, bounds: tuple[float, float], meaning: str, citation: str, **others: object
) -> ScoreInfo:
    function = name if name == "variation_of_information" else f"{name}_score"
    return ScoreInfo(name, title, function, "truth", bounds, meaning, "n", citation, **others)  # type: ignore[arg-type]


_UNIT, _SIGNED, _POSITIVE = (0.0, 1.0), (-1.0, 1.0), (0.0, math.inf)
_V_MEASURE = "Rosenberg and Hirschberg, 2007"

# fmt: off
SCORES = {info.name: info for info in (
    ScoreInfo(
        "silhouette", "Silhouette", "silhouette_score", "distances", _SIGNED,
        "How much nearer rows are to their own cluster than to the next. Favours round clusters.",
        "n²d at most", "Rousseeuw, 1987"),
    ScoreInfo(
        "calinski_harabasz", "Calinski-Harabasz", "calinski_harabasz_score", "centroids", _POSITIVE,
        "The spread between clusters over the spread within them. Grows with the number of rows.",
        "nd", "Caliński and Harabasz, 1974"),
    ScoreInfo(
        "davies_bouldin", "Davies-Bouldin", "davies_bouldin_score", "centroids", _POSITIVE,
        "How wide clusters are beside the distance to their most similar neighbour.",
        "nd + k²d", "Davies and Bouldin, 1979", "lower"),
    ScoreInfo(
        "dunn", "Dunn", "dunn_score", "all rows", _POSITIVE,
        "The narrowest gap between clusters over the widest cluster. One stray row can decide it.",
        "n²d at most", "Dunn, 1974"),
    ScoreInfo(
        "disco", "DISCO", "disco_score", "all rows", _SIGNED,
        "Whether low density parts the clusters, whatever their shape, and noise is really sparse.",
        "n log n in few columns, else n²d", "Beer et al., 2025"),
    ScoreInfo(
        "dbcv", "DBCV", "dbcv_score", "all rows", _SIGNED,
        "Each cluster's sparsest inner link against its gap to the others. Noise adds 0.",
        "n²d / k", "Moulavi et al., 2014"),
    _label_score("adjusted_rand", "Adjusted Rand", (-0.5, 1.0),
        "Agreement on which pairs of rows belong together; chance gives 0.", "Hubert and Arabie, 1985"),
    _label_score("adjusted_mutual_info", "Adjusted mutual information", (-math.inf, 1.0),
        "Information shared with the truth; chance gives 0.", "Vinh, Epps and Bailey, 2010"),
    _label_score("matched_accuracy", "Matched accuracy", _UNIT,
        "The share of rows that are right with one class to each cluster.", "Meilă and Heckerman, 2001"),
    _label_score("homogeneity", "Homogeneity", _UNIT,
        "How nearly each cluster holds one class only.", _V_MEASURE, symmetric=False),
    _label_score("completeness", "Completeness", _UNIT,
        "How nearly each class lies in one cluster only.", _V_MEASURE, symmetric=False),
    _label_score("v_measure", "V-measure", _UNIT,
        "The harmonic mean of homogeneity and completeness.", _V_MEASURE),
    _label_score("normalized_mutual_info", "Normalised mutual information", _UNIT,
        "Information shared with the truth, not corrected for chance.", "Strehl and Ghosh, 2002"),
    _label_score("mutual_info", "Mutual information", _POSITIVE,
        "Information shared with the truth, in nats.", "Shannon, 1948"),
    _label_score("rand", "Rand", _UNIT,
        "The share of pairs of rows on which the labelings agree.", "Rand, 1971"),
    _label_score("fowlkes_mallows", "Fowlkes-Mallows", _UNIT,
        "The geometric mean of precision and recall over pairs of rows.", "Fowlkes and Mallows, 1983"),
    _label_score("variation_of_information", "Variation of information", _POSITIVE,
        "The information, in nats, that the labelings do not share.", "Meilă, 2007", direction="lower"),
)}
# fmt: on

INTERNAL = tuple(name for name, info in SCORES.items() if info.needs != "truth")
AGAINST_TRUTH = tuple(name for name, info in SCORES.items() if info.needs == "truth")
