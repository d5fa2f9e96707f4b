"""The hierarchy's majority cut as a clusterer. Unlike the estimator, this needs no import of scikit-learn."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._base.errors import check_count
from .._base.types import Array, Metric
from ..cluster.clusterer import Clusterer, Fit
from ..cluster.communities import Graph, communities_of
from ..cluster.leiden import check_seed
from ..cluster.methods.leiden import by_vote, is_our_estimator
from ..cluster.numbering import without_small_clusters
from ..compute.jit import frozen
from ..geometry.space import Sample, Space
from ..neighbors.graph import rank_graph
from ..sampling import Stream, generator
from .building import Hierarchy, hierarchy_of


@dataclass(frozen=True)
class LeidenConsensus(Clusterer):
    """The majority cut, as the judge runs it."""

    min_cluster_size: int = 1
    random_state: int | None = None
    metric: Metric | None = None  # the space's metric, if not Euclidean, so that ``name`` shows it
    given: Space | None = field(default=None, repr=False)  # the user's own graph
    main_parameter = None

    @classmethod
    def from_estimator(cls, estimator: Any) -> "LeidenConsensus | None":
        """Return the equivalent of our estimator of this name, or None for any other."""
        is_ours = is_our_estimator(estimator, cls.__name__)
        return cls(estimator.min_cluster_size, estimator.random_state) if is_ours else None

    @property
    def parameters(self) -> dict[str, Any]:
        least = int(self.min_cluster_size) if self.min_cluster_size != 1 else None
        settings = {"min_cluster_size": least, "random_state": self.random_state, "metric": self.metric}
        return {name: value for name, value in settings.items() if value is not None}

    def prepared(self, space: Space, seed: int) -> "LeidenConsensus":
        check_count("min_cluster_size", self.min_cluster_size)
        check_seed(self.random_state)
        seed = seed if self.random_state is None else int(self.random_state)
        return replace(self, random_state=seed, metric=None if space.metric == "euclidean" else space.metric)

    def with_graph(self, space: Space, graph: Space | None) -> tuple[Clusterer, Space]:
        return replace(self, given=graph), space

    def _hierarchy(self, space: Space) -> Hierarchy:
        space.require_memory()
        return hierarchy_of(space, (self.random_state or 0) % 2**64, self.given)

    def fit(self, space: Space, weight: float = 1.0) -> Fit:
        labels = self._hierarchy(space).labels
        return Fit(without_small_clusters(labels, self.min_cluster_size).astype(labels.dtype))

    def fit_part(self, space: Space, rows: Array) -> Fit:
        """Cluster these rows' links once, each part at its own resolution. A hierarchy is slow."""
        if len((hierarchy := self._hierarchy(space)).rows) < 2:
            return Fit(hierarchy.labels[rows])
        kept, places = np.unique(hierarchy.places[rows], return_inverse=True)
        rng = generator((self.random_state or 0) % 2**64, Stream.LEIDEN)
        graph = Graph.of(rank_graph(hierarchy.linked)).among(kept)
        # Two rows cost the product of their volumes, so each volume takes the root of its resolution.
        volumes = graph.volumes * np.sqrt(hierarchy.resolutions[kept])
        resolution = volumes.sum() / (graph.volumes.sum() or 1.0)
        return Fit(communities_of(graph._replace(volumes=frozen(volumes)), resolution, rng, cycles=1)[places])

    def label(self, fit: Fit, sample: Sample, space: Space) -> tuple[Array, str]:
        return by_vote(fit, sample, space)
