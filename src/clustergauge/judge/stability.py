"""How well each cluster survives reclustering part of the data (Hennig, 2007)."""

from dataclasses import dataclass

import numpy as np

from .._base.errors import InputError
from .._base.notes import Finding
from .._base.types import Array
from ..cluster.clusterer import Clusterer
from ..compute import blocks
from ..data.labels.codes import Partition, encode
from ..geometry.space import Space
from ..metrics.contingency import contingency_of
from ..sampling import Stream, generator, uniform

RESAMPLES = 20  # the mean overlap is then good to about 0.05
KEPT_SHARE = 0.8  # enough that the same parameters still suit the rows
_DISSOLVED = 0.6  # Hennig's mark, below which a cluster should not be trusted


@dataclass(frozen=True)
class Unstable(Finding):
    code = "unstable_clusters"
    clusters: Array


def stability_of(clusterer: Clusterer, space: Space, clusters: Partition, seed: int) -> Array:
    """For each cluster, the mean over resamples of its best Jaccard overlap with a cluster found there."""
    count = max(1, round(KEPT_SHARE * space.n_rows))

    def overlaps(resample: int) -> Array:
        rows = np.sort(uniform(generator(seed, Stream.STABILITY, resample), space.n_rows, count))
        best = np.full(clusters.n_clusters + 1, np.nan)  # the last is for the noise
        try:
            found = encode(clusterer.fit_part(space, rows).labels).partition("exclude")
        except InputError:  # too few rows for this clusterer
            return best[:-1]
        table = contingency_of(clusters.codes[rows], found.codes)
        union = table.row_totals[table.rows] + table.column_totals[table.columns] - table.counts
        jaccard = np.where(table.column_names[table.columns] >= 0, table.counts / union, 0.0)
        np.fmax.at(best, table.row_names[table.rows], jaccard)
        return best[:-1]

    found = np.array(list(blocks.run(overlaps, range(RESAMPLES), "Checking stability")))
    seen = (~np.isnan(found)).sum(axis=0)
    return np.nansum(found, axis=0) / np.where(seen > 0, seen, np.nan)


def unstable(stability: Array, names: Array) -> list[Unstable]:
    shaky = names[stability < _DISSOLVED]
    return [Unstable(shaky)] if len(shaky) else []
