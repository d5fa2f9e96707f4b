"""One row for each score: what it means, the functions that compute it, and what it costs.

Results, help, reports, `cluster_scorer` and the tests of general laws know a score only by its row.
This file imports no kernel, so the command line's help can read it at no cost.
"""

import importlib
import math
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Late:
    """A function of this package, as "module:name", that is imported when it is first called."""

    path: str

    @property
    def module(self) -> str:
        return self.path.partition(":")[0]

    @property
    def name(self) -> str:
        return self.path.partition(":")[2]

    @property
    def function(self) -> Any:
        return getattr(importlib.import_module(f".{self.module}", __package__), self.name)

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.function(*args, **options)


@dataclass(frozen=True)
class ScoreInfo:
    name: str
    title: str
    public: Late  # the function that ``clustergauge.metrics`` exports
    measure: Late  # a ``Case`` to a ``Measurement``; against the truth, a ``Contingency`` to a float
    needs: Literal["distances", "centroids", "all rows", "truth"]
    bounds: tuple[float, float]
    meaning: str
    citation: str
    # From a space and a partition to nanoseconds of one core. Without it a score is never left out, so it
    # must be linear in the rows or fall back on an estimate.
    cost: Late | None = None
    together: Late | None = None  # does the work that several cases of one space share, and leaves it in each
    direction: Literal["higher", "lower"] = "higher"
    judges_noise: bool = False  # by a rule of its own, whatever the user's policy for noise
    noise_adds_nothing: bool = False  # so that without the noise, the score is only divided by fewer rows
    quick: bool = False  # enough so to be computed for every candidate of a search
    headline: bool = False  # shown where there is room for few scores
    symmetric: bool = True  # for a score against other labels: whether the two can change places

    @property
    def function(self) -> str:
        return self.public.name


def _label_score(
    module: str,
    name: str,
    title: str,
    bounds: tuple[float, float],
    meaning: str,
    citation: str,
    **others: Any,
) -> ScoreInfo:
    functions = Late(f"{module}:{name}_score"), Late(f"{module}:{name}")
    return ScoreInfo(name, title, *functions, "truth", bounds, meaning, citation, **others)


_UNIT, _SIGNED, _POSITIVE = (0.0, 1.0), (-1.0, 1.0), (0.0, math.inf)
_V_MEASURE = "Rosenberg and Hirschberg, 2007"

# fmt: off
SCORES = {info.name: info for info in (
    ScoreInfo(
        "silhouette", "Silhouette", Late("silhouette.functions:silhouette_score"),
        Late("silhouette.measure:measure"), "distances", _SIGNED,
        "How much nearer rows are to their own cluster than to the next. Favours round clusters.",
        "Rousseeuw, 1987", together=Late("silhouette.together:share_distances"), quick=True, headline=True),
    ScoreInfo(
        "calinski_harabasz", "Calinski-Harabasz", Late("centroid:calinski_harabasz_score"),
        Late("centroid:measure_calinski_harabasz"), "centroids", _POSITIVE,
        "The spread between clusters over the spread within them. Grows with the number of rows.",
        "Caliński and Harabasz, 1974", quick=True),
    ScoreInfo(
        "davies_bouldin", "Davies-Bouldin", Late("centroid:davies_bouldin_score"),
        Late("centroid:measure_davies_bouldin"), "centroids", _POSITIVE,
        "How wide clusters are beside the distance to their most similar neighbour.",
        "Davies and Bouldin, 1979", direction="lower", quick=True),
    ScoreInfo(
        "dunn", "Dunn", Late("dunn:dunn_score"), Late("dunn:measure"), "all rows", _POSITIVE,
        "The narrowest gap between clusters over the widest cluster. One stray row can decide it.",
        "Dunn, 1974", Late("dunn:cost")),
    ScoreInfo(
        "disco", "DISCO", Late("disco:disco_score"), Late("disco:measure"), "all rows", _SIGNED,
        "Whether low density parts the clusters, whatever their shape, and noise is really sparse.",
        "Beer et al., 2025", Late("disco:cost"), judges_noise=True, quick=True, headline=True),
    ScoreInfo(
        "dbcv", "DBCV", Late("dbcv:dbcv_score"), Late("dbcv:measure"), "all rows", _SIGNED,
        "Each cluster's sparsest inner link against its gap to the others. Noise adds 0.",
        "Moulavi et al., 2014", Late("dbcv:cost"), judges_noise=True, noise_adds_nothing=True),
    _label_score("pairs", "adjusted_rand", "Adjusted Rand", (-0.5, 1.0),
        "Agreement on which pairs of rows belong together; chance gives 0.", "Hubert and Arabie, 1985",
        headline=True),
    _label_score("information", "adjusted_mutual_info", "Adjusted mutual information", (-math.inf, 1.0),
        "Information shared with the truth; chance gives 0.", "Vinh, Epps and Bailey, 2010"),
    _label_score("matching", "matched_accuracy", "Matched accuracy", _UNIT,
        "The share of rows that are right with one class to each cluster.", "Meilă and Heckerman, 2001"),
    _label_score("information", "homogeneity", "Homogeneity", _UNIT,
        "How nearly each cluster holds one class only.", _V_MEASURE, symmetric=False),
    _label_score("information", "completeness", "Completeness", _UNIT,
        "How nearly each class lies in one cluster only.", _V_MEASURE, symmetric=False),
    _label_score("information", "v_measure", "V-measure", _UNIT,
        "The harmonic mean of homogeneity and completeness.", _V_MEASURE),
    _label_score("information", "normalized_mutual_info", "Normalised mutual information", _UNIT,
        "Information shared with the truth, not corrected for chance.", "Strehl and Ghosh, 2002"),
    _label_score("information", "mutual_info", "Mutual information", _POSITIVE,
        "Information shared with the truth, in nats.", "Shannon, 1948"),
    _label_score("pairs", "rand", "Rand", _UNIT,
        "The share of pairs of rows on which the labelings agree.", "Rand, 1971"),
    _label_score("pairs", "fowlkes_mallows", "Fowlkes-Mallows", _UNIT,
        "The geometric mean of precision and recall over pairs of rows.", "Fowlkes and Mallows, 1983"),
    ScoreInfo(
        "variation_of_information", "Variation of information", Late("information:variation_of_information"),
        Late("information:variation"), "truth", _POSITIVE,
        "The information, in nats, that the labelings do not share.", "Meilă, 2007", direction="lower"),
)}
# fmt: on

INTERNAL = tuple(name for name, info in SCORES.items() if info.needs != "truth")
AGAINST_TRUTH = tuple(name for name, info in SCORES.items() if info.needs == "truth")
