"""What each number of clusters gives: the variation explained, the stability and the smallest cluster."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._base.types import Array
from ...hierarchy.segments import Refits
from ...hierarchy.variation import variation_explained
from ..study import Study
from .rating import consensus_for


@dataclass(frozen=True, eq=False)
class ByCount:
    """The best candidate for each number of clusters, with figures that help to choose the number."""

    found: pd.DataFrame
    refits: Refits
    are_segments: bool  # whether the winner was chosen by these figures

    @classmethod
    def of(cls, study: Study, rows: Array, ranked: list[tuple[str, int, Array]], most: float) -> "ByCount":
        """Build the table from ``ranked``: each one's name, count and codes for ``rows``, best first.

        It has the winner, and the counts up to ``most``.
        """
        best: dict[int, tuple[str, Array]] = {}
        for name, count, codes in ranked:
            best.setdefault(count, (name, codes))
        tested, multimodality = study.multimodality()
        chosen, sample = next(iter(best)), study.sample(len(rows))
        # A small sample is quick, but segments show these figures, which must then match the result's.
        refits = consensus.refits if (consensus := consensus_for(study)) else None
        small = sample if refits else study.sample(study.multimodality_rows())
        records = []
        for count in sorted(best):
            if count == chosen or 1 < count <= min(most, len(tested)):
                name, codes = best[count]
                masses = np.bincount(codes + 1, sample.space.weights)
                explained = variation_explained(small.space, codes[np.searchsorted(rows, small.rows)])
                records.append((count, name, explained, masses[1:].min(initial=masses.sum()) / masses.sum()))
        found = pd.DataFrame(records, columns=["n_clusters", "name", "variation_explained", "smallest_share"])
        weights, order = study.space.weights_of(tested), np.arange(len(tested))
        used = refits or Refits(multimodality.points, order, weights, None, study.seed)
        return cls(found, used, are_segments=bool(refits))

    @functools.cached_property
    def table(self) -> pd.DataFrame:
        """The figures with each count's stability, which is slow and so is computed only when shown."""
        counts, most = self.found["n_clusters"].tolist(), len(self.refits.order)
        stability = [self.refits.division(k).stability if 1 < k <= most else np.nan for k in counts]
        return self.found.astype({"variation_explained": float}).assign(stability=stability)
