"""The clusterers that a search tries, drawn from the data's own size and scale."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture

from ..._base.errors import OptionError, check_choice, check_count
from ...cluster.dbscan import checked_radius
from ...geometry.geography import EARTH_RADIUS_KM
from ...geometry.space import Space
from ...geometry.trees.neighbours import uses_tree
from ...geometry.trees.spanning_tree import dendrogram_of
from ..clusterers import Density, as_density

METHODS = ("dbscan", "hdbscan", "kmeans", "ward", "gmm")
MOST_CLUSTERS = 60
_MIN_SAMPLES, _CORE_QUANTILES, _LONGEST_LIVED = (2, 5, 12, 30), (0.6, 0.8, 0.9, 0.97), 6
_FULL_COVARIANCE_COLUMNS = 32


@dataclass(frozen=True)
class Limits:
    """What the user will accept."""

    methods: Sequence[str]
    min_clusters: int
    max_clusters: int | None
    min_eps: float | str | None
    max_eps: float | str | None
    min_coverage: float
    min_cluster_size: int

    def __post_init__(self) -> None:
        for method in self.methods:
            check_choice("each of methods (--methods)", method, METHODS)
        check_count("min_clusters (--min-clusters)", self.min_clusters, 2)
        if self.max_clusters is not None:
            check_count("max_clusters (--max-clusters)", self.max_clusters, self.min_clusters)
        check_count("min_cluster_size (--min-cluster-size)", self.min_cluster_size)
        if not (isinstance(self.min_coverage, Real) and 0 <= self.min_coverage <= 1):
            raise OptionError(
                f"min_coverage (--min-coverage) is a share from 0 to 1, not {self.min_coverage!r}."
            )

    def eps_range(self, space: Space) -> tuple[float, float]:
        low = 0.0 if self.min_eps is None else checked_radius(self.min_eps, 1, space.metric)
        high = math.inf if self.max_eps is None else checked_radius(self.max_eps, 1, space.metric)
        if low > high:
            raise OptionError("min_eps (--min-eps) must not be above max_eps (--max-eps).")
        return low, high

    def cluster_counts(self, n_rows: int) -> range:
        usual = max(min(MOST_CLUSTERS, max(n_rows // 8, 4)), 2 * self.min_clusters)
        return range(self.min_clusters, min(self.max_clusters or usual, n_rows - 1) + 1)


@dataclass(frozen=True)
class Proposal:
    method: str
    clusterer: Any
    on_every_row: bool = False  # or else on the search's sample


def own_proposal(clusterer: Any, space: Space) -> Proposal:
    """The user's min_samples counts rows of the whole data, so DBSCAN runs there if that is quick."""
    return Proposal(type(clusterer).__name__, clusterer, bool(as_density(clusterer)) and uses_tree(space))


def usable(method: str, space: Space) -> bool:
    if method in ("ward", "gmm") and space.is_sparse:
        return False
    return method in ("dbscan", "hdbscan") or space.matrix is None


def first_proposals(space: Space, limits: Limits, in_km: bool, weight: float) -> list[Proposal]:
    """Each row of ``space`` stands for ``weight`` rows of the data."""
    counts = limits.cluster_counts(space.n_rows)
    proposals = []
    for method in (method for method in METHODS if method in limits.methods and usable(method, space)):
        if method == "dbscan":
            clusterers: Iterable[Any] = _densities(space, limits, in_km)
        elif method == "hdbscan":
            sizes = {
                max(size, math.ceil(limits.min_cluster_size / weight))
                for size in (5, 15, 50, space.n_rows // 40)
            }
            clusterers = [
                HDBSCAN(min_cluster_size=size, min_samples=min(size, 10), copy=True)
                for size in sorted(sizes)
                if 5 <= size < space.n_rows / 3
            ]
        else:
            # One tree gives Ward every k; the others grow dearer, so they take ever longer steps.
            growth = {"ward": 0.017, "kmeans": 0.15, "gmm": 0.1}[method]
            clusterers = [with_k(method, k, space) for k in _steps(counts, growth, method == "gmm")]
        proposals += [Proposal(method, clusterer) for clusterer in clusterers]
    return proposals


def _steps(counts: range, growth: float, hurry: bool) -> Iterator[int]:
    k = counts.start
    while k < counts.stop - 1:
        yield k
        k += max(1, int(k * (0.45 if hurry and k >= 10 else growth)))
    yield from counts[-1:]


def with_k(method: str, k: int, space: Space) -> Any:
    if method == "kmeans":
        return KMeans(k, n_init=3)
    if method == "ward":
        return AgglomerativeClustering(k)
    # The default floor on variances is absolute, so it would swamp data in small units.
    variance = space.keep("variance", lambda: float(space.distance.embed(space.data).var(axis=0).mean()))
    floor = float(f"1e{math.floor(math.log10(variance or 1.0) + 0.5) - 6}")
    shape = "full" if space.n_columns <= _FULL_COVARIANCE_COLUMNS else "diag"
    return GaussianMixture(k, covariance_type=shape, reg_covar=floor)


def _densities(space: Space, limits: Limits, in_km: bool) -> list[Density]:
    """Values of eps just short of the merges that take longest to come, and at set shares of core rows."""
    (low, high), found = limits.eps_range(space), []
    for min_samples in (count for count in _MIN_SAMPLES if count <= space.n_rows / 3):
        tree = dendrogram_of(space, min_samples)
        smallest = max(min(5, space.n_rows // 5), min_samples, space.n_rows // 100)
        merges = (
            np.unique(tree.heights[np.diff(tree.branches()).min(axis=1) >= smallest]) * space.distance.unit
        )
        merges = merges[(merges > low) & (merges <= high)]
        lives = np.diff(np.log(merges), prepend=np.log(merges[:1]) - 0.05)
        values = list(merges[np.argsort(-lives, kind="stable")[:_LONGEST_LIVED]] * 0.999)
        values += (
            list(np.quantile(tree.cores, _CORE_QUANTILES) * space.distance.unit) if min_samples > 2 else []
        )
        values += list(np.geomspace(low, high, 5)) if low > 0 and high < math.inf else [low, high]
        inside = sorted(
            {
                max(rounded_down(eps, in_km), low)
                for eps in values
                if 0 < eps < math.inf and low <= eps <= high
            }
        )
        found += [Density(spelt(eps, in_km), min_samples) for eps in inside]
    return found


def rounded_down(eps: float, in_km: bool) -> float:
    """To three digits as the user will see it, so that the printed value is the one that ran."""
    unit = EARTH_RADIUS_KM if in_km else 1.0
    step = 10.0 ** (math.floor(math.log10(eps * unit)) - 2)
    return math.floor(eps * unit / step + 1e-9) * step / unit


def spelt(eps: float, in_km: bool) -> float | str:
    return f"{eps * EARTH_RADIUS_KM:.10g}km" if in_km else float(f"{eps:.10g}")
