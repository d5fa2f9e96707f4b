"""Measure how well each cluster survives clustering a subsample again (Hennig, 2007)."""

import numpy as np

from .._base.errors import InputError
from .._base.types import Array
from ..cluster.clusterer import Clusterer
from ..compute import blocks
from ..data.labels.codes import Partition, encode
from ..geometry.space import Space
from ..metrics.contingency import contingency_of
from ..sampling import Stream, generator, uniform

_RESAMPLES = 20  # the mean overlap is then accurate to about 0.05
_FEWEST_RESAMPLES, _RESAMPLED_ROWS = 4, 100_000  # Large data gets fewer resamples, of this many rows in all.
_KEPT_SHARE = 0.8  # with this share of the rows, the same parameters still suit them
_MOST_SHARED_ROWS = 500_000  # Larger resamples are fitted one at a time, to save memory.


def stability_of(clusterer: Clusterer, space: Space, clusters: Partition, seed: int) -> Array:
    """Return each cluster's best Jaccard overlap with a cluster of a subsample, averaged over subsamples."""
    count = max(1, round(_KEPT_SHARE * space.n_rows))

    def overlaps(resample: int) -> Array:
        rows = np.sort(uniform(generator(seed, Stream.STABILITY, resample), space.n_rows, count))
        best = np.full(clusters.n_clusters + 1, np.nan)  # the last entry is for the noise
        try:
            found = encode(clusterer.fit_part(space, rows).labels).partition("exclude")
        except InputError:  # the subsample is too small for this clusterer
            return best[:-1]
        table = contingency_of(clusters.codes[rows], found.codes)
        union = table.row_totals[table.rows] + table.column_totals[table.columns] - table.counts
        jaccard = np.where(table.column_names[table.columns] >= 0, table.counts / union, 0.0)
        np.fmax.at(best, table.row_names[table.rows], jaccard)
        return best[:-1]

    n_resamples = int(np.clip(_RESAMPLED_ROWS // space.n_rows, _FEWEST_RESAMPLES, _RESAMPLES))
    with blocks.threads(1 if space.n_rows > _MOST_SHARED_ROWS else None):
        found = np.array(list(blocks.run(overlaps, range(n_resamples), "Checking stability")))
    seen = (~np.isnan(found)).sum(axis=0)
    return np.nansum(found, axis=0) / np.where(seen > 0, seen, np.nan)
