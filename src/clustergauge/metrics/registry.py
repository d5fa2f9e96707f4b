"""One row for each score: what it means, the functions that compute it, and what it costs.

Results, help, reports, `cluster_scorer` and the tests of general laws know a score only by its row.
This file imports no kernel, so the command line's help can read it at no cost.
"""

import functools
import importlib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Bounds = tuple[float, float]
Needs = Literal["distances", "centroids", "all rows", "graph", "truth"]


class Lazy(NamedTuple):
    """A function of this package that is imported when it is first called."""

    module: str
    name: str

    def load(self) -> Any:
        return getattr(importlib.import_module(f".{self.module}", __package__), self.name)

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.load()(*args, **options)


@dataclass(frozen=True)
class ScoreInfo:
    name: str
    title: str
    public: Lazy  # the function that ``clustergauge.metrics`` exports
    measure: Lazy  # maps a ``Case`` to a ``Measurement`` or, against the truth, a ``Contingency`` to a float
    needs: Needs
    bounds: Bounds
    meaning: str
    citation: str
    # ``cost(space, partition)`` estimates nanoseconds on one core. A score that has none is never left out,
    # so it must be linear in the rows or fall back on an estimate.
    cost: Lazy | None = None
    together: Lazy | None = None  # does the work that cases of one space share, and caches it in each case
    direction: Literal["higher", "lower"] = "higher"
    on_request: bool = False  # The score is computed only if the user names it.
    takes_weights: bool = True
    takes_one_cluster: bool = False  # The score is defined when all rows are in one cluster.
    in_square_units: bool = False  # The score grows with the square of the data's unit.
    judges_noise: bool = False  # The score has its own rule for noise, and ignores the ``noise`` option.
    noise_adds_nothing: bool = False  # Noise scores 0, so dropping it only divides the sum by fewer rows.
    pools_noise: bool = False  # Lone rows are perfect by this score, so excluded noise is one cluster.
    quick: bool = False  # The score is fast enough to compute for every candidate of a search.
    headline: bool = False  # The score is shown where there is room for only a few.
    symmetric: bool = True  # Swapping the true and the predicted labels leaves the score unchanged.


def _named_score(module: str, name: str, title: str, *about: Any, **flags: Any) -> ScoreInfo:
    """Return the row of a score whose module has the functions ``NAME_score`` and ``NAME``."""
    return ScoreInfo(name, title, Lazy(module, f"{name}_score"), Lazy(module, name), *about, **flags)


def _label_score(module: str, name: str, title: str, *about: Any, **flags: Any) -> ScoreInfo:
    return _named_score(module, name, title, "truth", *about, **flags)


_on_request = functools.partial(_named_score, on_request=True)
_UNIT, _SIGNED, _POSITIVE = (0.0, 1.0), (-1.0, 1.0), (0.0, math.inf)
_V_MEASURE = "Rosenberg and Hirschberg, 2007"

# fmt: off
SCORES = {info.name: info for info in (
    ScoreInfo(
        "silhouette", "Silhouette", Lazy("silhouette.functions", "silhouette_score"),
        Lazy("silhouette.measure", "measure"), "distances", _SIGNED,
        "How much nearer rows are to their own cluster than to the next. Favours round clusters.",
        "Rousseeuw, 1987", together=Lazy("silhouette.measure", "cache_widths"), quick=True, headline=True),
    ScoreInfo(
        "calinski_harabasz", "Calinski-Harabasz", Lazy("centroid", "calinski_harabasz_score"),
        Lazy("centroid", "measure_calinski_harabasz"), "centroids", _POSITIVE,
        "The spread between clusters over the spread within them. Grows with the number of rows.",
        "Caliński and Harabasz, 1974", quick=True),
    ScoreInfo(
        "davies_bouldin", "Davies-Bouldin", Lazy("centroid", "davies_bouldin_score"),
        Lazy("centroid", "measure_davies_bouldin"), "centroids", _POSITIVE,
        "How wide clusters are, relative to the distance to their most similar neighbour.",
        "Davies and Bouldin, 1979", direction="lower", quick=True),
    ScoreInfo(
        "dunn", "Dunn", Lazy("dunn", "dunn_score"), Lazy("dunn", "measure"), "all rows", _POSITIVE,
        "The narrowest gap between clusters over the widest cluster. One outlier can decide it.",
        "Dunn, 1974", Lazy("dunn", "cost"), takes_weights=False),
    ScoreInfo(
        "disco", "DISCO", Lazy("disco", "disco_score"), Lazy("disco", "measure"), "all rows", _SIGNED,
        "Whether low density separates the clusters, whatever their shape, and noise is really sparse.",
        "Beer et al., 2025", Lazy("disco", "cost"), takes_weights=False, judges_noise=True, quick=True,
        headline=True),
    ScoreInfo(
        "dbcv", "DBCV", Lazy("dbcv", "dbcv_score"), Lazy("dbcv", "measure"), "all rows", _SIGNED,
        "How dense each cluster is inside, against the density between clusters. Noise adds 0.",
        "Moulavi et al., 2014", Lazy("dbcv", "cost"), takes_weights=False, judges_noise=True,
        noise_adds_nothing=True),
    _on_request("centroid_indices", "inertia", "Inertia", "centroids", _POSITIVE,
        "The sum of squared distances to the centroids. More clusters lower it.", "MacQueen, 1967",
        direction="lower", takes_one_cluster=True, in_square_units=True),
    _on_request("centroid_indices", "ball_hall", "Ball-Hall", "centroids", _POSITIVE,
        "A typical cluster's mean squared distance to its centroid. More clusters lower it.",
        "Ball and Hall, 1965", direction="lower", takes_one_cluster=True, in_square_units=True),
    _on_request("pair_indices", "c_index", "C-index", "all rows", _UNIT,
        "How far the distances within clusters are from being the shortest of all.", "Hubert and Levin, 1976",
        direction="lower", takes_weights=False),
    _on_request("pair_indices", "gamma", "Gamma", "all rows", _SIGNED,
        "How often a distance within a cluster is shorter than one between clusters.",
        "Baker and Hubert, 1975", takes_weights=False),
    _on_request("pair_indices", "mcclain_rao", "McClain-Rao", "all rows", _POSITIVE,
        "The mean distance within clusters over that between them. More clusters tend to lower it.",
        "McClain and Rao, 1975", direction="lower"),
    _on_request("centroid_indices", "pbm", "PBM", "centroids", _POSITIVE,
        "Tightness times the widest distance between centroids, for each cluster. Favours few clusters.",
        "Pakhira, Bandyopadhyay and Maulik, 2004", in_square_units=True),
    _on_request("pair_indices", "point_biserial", "Point-biserial", "all rows", _SIGNED,
        "The correlation of a pair's distance with its being in two clusters.", "Milligan, 1981"),
    _on_request("centroid_indices", "ratkowsky_lance", "Ratkowsky-Lance", "centroids", _UNIT,
        "The share of a typical column's variance that clusters explain, for each cluster.",
        "Ratkowsky and Lance, 1978"),
    _on_request("centroid_indices", "ray_turi", "Ray-Turi", "centroids", _POSITIVE,
        "The spread within clusters over the gap between the two nearest centroids.", "Ray and Turi, 1999",
        direction="lower"),
    _on_request("centroid_indices", "wemmert_gancarski", "Wemmert-Gançarski", "centroids", _UNIT,
        "How much nearer rows are to their own centroid than to the next.",
        "Wemmert, Gançarski and Korczak, 2000"),
    _on_request("graphs", "modularity", "Modularity", "graph", _SIGNED,
        "The share of the neighbour graph's weight that is inside clusters, beyond chance.",
        "Newman and Girvan, 2004", takes_weights=False, takes_one_cluster=True),
    _on_request("graphs", "conductance", "Conductance", "graph", _UNIT,
        "The share of a typical cluster's links in the neighbour graph that leave it.",
        "Kannan, Vempala and Vetta, 2004", direction="lower", takes_weights=False),
    _label_score("pairs", "adjusted_rand", "Adjusted Rand", (-0.5, 1.0),
        "Agreement on which pairs of rows belong together; chance gives 0.", "Hubert and Arabie, 1985",
        headline=True),
    _label_score("information", "adjusted_mutual_info", "Adjusted mutual information", (-math.inf, 1.0),
        "Information shared with the truth; chance gives 0.", "Vinh, Epps and Bailey, 2010"),
    _label_score("matching", "matched_accuracy", "Matched accuracy", _UNIT,
        "Accuracy under the best matching of clusters to classes.", "Meilă and Heckerman, 2001"),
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
        "variation_of_information", "Variation of information",
        Lazy("information", "variation_of_information"), Lazy("information", "variation"), "truth", _POSITIVE,
        "The information, in nats, that the labelings do not share.", "Meilă, 2007", direction="lower"),
    _on_request("purity", "purity", "Purity", "truth", _UNIT,
        "The share of rows in their cluster's commonest class. More clusters raise it. Noise is one cluster.",
        "Zhao and Karypis, 2001", pools_noise=True, symmetric=False),
    _on_request("purity", "bcubed", "B-cubed", "truth", _UNIT,
        "The harmonic mean of precision and recall over rows.", "Bagga and Baldwin, 1998"),
)}
# fmt: on

INTERNAL = tuple(name for name, info in SCORES.items() if info.needs != "truth")
AGAINST_TRUTH = tuple(name for name, info in SCORES.items() if info.needs == "truth")
EVERY_SCORE = "all"  # the word that asks for all of them


def by_default(names: Iterable[str]) -> list[str]:
    """Return those of the scores that are computed when the user names none."""
    return [name for name in names if not SCORES[name].on_request]


def without_weights(names: Iterable[str]) -> list[str]:
    """Return the titles of those of the scores that cannot use the rows' weights."""
    return [SCORES[name].title for name in names if not SCORES[name].takes_weights]
