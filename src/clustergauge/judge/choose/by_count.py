"""What each number of clusters gives: the variation explained, the stability and the smallest cluster."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._base.types import Array
from ...cluster.brief import FEW_SEGMENTS
from ...hierarchy.segments import Refits
from ...hierarchy.variation import variation_explained
from ..study import Study


@dataclass(frozen=True, eq=False)
class ByCount:
    found: pd.DataFrame  # the best candidate of each count
    refits: Refits
    are_segments: bool  # whether the choice was made by these figures

    @classmethod
    def of(cls, study: Study, rows: Array, ranked: list[tuple[str, Array]]) -> "ByCount":
        """``ranked`` has each candidate's name and its codes for ``rows``, best first."""
        best: dict[int, tuple[str, Array]] = {}
        for name, codes in ranked:
            best.setdefault(int(codes.max()) + 1, (name, codes))
        (surveyed, multimodality), chosen, sample = (
            study.multimodality(),
            next(iter(best)),
            study.sample(len(rows)),
        )
        # A small sample is quick, but where the figures are shown they must be the result's own.
        small = sample if (refits := study.consensus().refits) else study.sample(study.multimodality_rows())
        records = []
        for count in sorted(best):
            if count == chosen or 1 < count <= min(FEW_SEGMENTS, len(surveyed)):
                name, codes = best[count]
                masses = np.bincount(codes + 1, sample.space.weights)
                explained = variation_explained(small.space, codes[np.searchsorted(rows, small.rows)])
                records.append((count, name, explained, masses[1:].min(initial=masses.sum()) / masses.sum()))
        found = pd.DataFrame(records, columns=["n_clusters", "name", "variation_explained", "smallest_share"])
        weights, order = study.space.weights_of(surveyed), np.arange(len(surveyed))
        return cls(
            found, refits or Refits(multimodality.points, order, weights, None, study.seed), bool(refits)
        )

    @functools.cached_property
    def table(self) -> pd.DataFrame:
        """Stability waits until it is shown, as for natural clusters it seldom is."""
        counts, most = self.found["n_clusters"].tolist(), len(self.refits.order)
        stability = [
            self.refits.division(count).stability if 1 < count <= most else np.nan for count in counts
        ]
        return self.found.astype({"variation_explained": float}).assign(stability=stability)
