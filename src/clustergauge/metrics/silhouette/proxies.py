"""A cheap silhouette for every row. An estimate needs it to be close, not right."""

from dataclasses import dataclass, replace

import numpy as np

from ..._base.types import Array
from ...compute.jit import frozen
from ...data.containers.sources import Block
from ...data.labels.codes import Partition
from ...geometry.distances.base import Packed
from ...geometry.space import Space
from ...pairwise.backends import reductions_of
from ...pairwise.group_means.by_pairs import Candidates
from ...pairwise.group_means.shapes import approximate_means, mark_candidates
from ...pairwise.group_means.widths import Widths
from ...sampling import Stream
from .draws import draw

_LANDMARKS, _LANDMARKS_IN_ALL = 128, 4096


@dataclass(frozen=True)
class Proxy:
    """Uses the clusters' moments where the distance has them, and else a few landmarks from each."""

    candidates: Candidates
    landmarks: Packed | None = None
    starts: Array | None = None

    @classmethod
    def of(cls, space: Space, partition: Partition, seed: int) -> "Proxy":
        candidates = reductions_of(space).nearest_group_candidates(partition)
        if candidates.shapes is not None:
            return cls(candidates)
        each = np.clip(_LANDMARKS_IN_ALL // partition.n_clusters, 4, _LANDMARKS)
        rates = np.minimum(each / partition.sizes, 1.0)
        while True:
            drawn = draw(space.source, partition, seed, Stream.SILHOUETTE_LANDMARKS, rates)
            groups = Partition.of_codes(drawn.codes, partition.n_clusters)
            if groups.sizes.all():
                packed = space.distance.pack(drawn.raw[groups.order], drawn.ids[groups.order])
                weights = partition.weights_of(packed.ids)
                return cls(candidates, replace(packed, weights=weights), groups.starts)
            rates = np.where(groups.sizes > 0, rates, 4 * rates)

    def __call__(self, block: Block) -> Widths:
        step = max(16, min(2**12, 2**17 // len(self.candidates.sizes)))
        return Widths.joined(self.widths(part.raw, part.ids, part.codes) for part in block.split(step))

    def widths(self, raw: Array, ids: Array, codes: Array) -> Widths:
        distance, sizes = self.candidates.distance, self.candidates.sizes
        centroids, shapes = self.candidates.centroids, self.candidates.shapes
        wanted = np.ones((len(codes), len(sizes)), bool)
        if centroids is not None and shapes is not None:
            rows, means = frozen(distance.embed(raw)), np.zeros(wanted.shape)
            gaps = centroids.gaps(rows)
            mark_candidates(shapes, gaps, frozen(codes, np.int32), wanted)
            approximate_means(shapes, rows, centroids.means, gaps, wanted, means)
        else:
            assert self.landmarks is not None and self.starts is not None
            means = distance.group_sums(distance.pack(raw, ids), self.landmarks, self.starts, wanted)
            weights = self.landmarks.weights
            means /= np.diff(self.starts) if weights is None else np.add.reduceat(weights, self.starts[:-1])
        return Widths.of_sums(means * sizes, wanted, codes, sizes)
