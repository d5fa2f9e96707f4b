"""Test whether a table with categories holds latent classes that correlation alone would not produce.

A category says little about where a row lies, so real classes may leave no valley in the Gaussian copula.
But latent classes can be fitted to any correlated table. So they count only if they fit far better, and
with far less entropy, than in null tables that are drawn from one Gaussian with the same correlations.
A latent factor that is not Gaussian can pass the first test, and redundant categories the second. Two camps
that answer alike look much like one strong factor, but leave a dip in density along the table's main axis.
"""

import numpy as np

from .._base.types import Array
from ..cluster.brief import ROWS_A_SEGMENT, SEGMENT_COUNTS
from ..cluster.latent_classes import Classes, Posterior, Table
from ..compute import blas, blocks
from ..dequantize.copula import GaussianCopula
from ..geometry.coding import Coding
from . import tuned
from .gaussian_components import Line

_PATIENCE = 2  # The search stops at the first batch of this many class counts that fits no better.
_STARTS, _NULL_TABLES = 4, 2
_NULL_TABLES_FOR_TWO = 8  # A smaller gain must be measured more closely.


def crisp_classes(copula: GaussianCopula, seed: int) -> Classes | None:
    """Return the best latent class model of the copula's rows, or None if it does not beat null tables."""
    rows, coding = copula.rows, Coding(tuple(copula.columns))
    counts = [count for count in SEGMENT_COUNTS if count * ROWS_A_SEGMENT <= len(rows)]
    if not counts or not 1 < len(coding.columns) < len(rows):
        return None
    table, fits = Table(coding, rows), list[tuple[Classes, Posterior]]()
    for low, high in blocks.spans(len(counts), _PATIENCE):
        fits += blocks.run(lambda count: table.fit(count, seed, _STARTS), counts[low:high])
        if (best := int(np.argmax([table.merit(beliefs) for _, beliefs in fits]))) < low:
            break

    def against_nulls(at: int, n_tables: int) -> tuple[float, float]:
        """Return the gain of one of the fits over null tables, and their entropy."""
        nulls = [Table(coding, copula.null_table()) for _ in range(n_tables)]
        own, found = fits[at][1], blocks.run(lambda null: null.fit(counts[at], seed, _STARTS)[1], nulls)
        fit, entropy = np.mean([(beliefs.fit, beliefs.entropy) for beliefs in found], axis=0)
        return (own.fit - own.entropy) - (fit - entropy), entropy

    gain, entropy = against_nulls(best, _NULL_TABLES)
    if gain >= tuned.LEAST_GAIN and fits[best][1].entropy <= tuned.MOST_ENTROPY * entropy:
        return fits[best][0]
    two = fits[0][0]
    has_dip = _dip(coding.coordinates(rows), two.predict(rows) > 0) >= tuned.TWO_CLASS_DIP
    return two if has_dip and against_nulls(0, _NULL_TABLES_FOR_TWO)[0] >= tuned.TWO_CLASS_GAIN else None


@blas.one_thread()
def _dip(points: Array, is_second: Array) -> float:
    """Return the dip between two classes along the points' first principal axis, in standard errors."""
    if is_second.all() or not is_second.any():
        return 0.0
    centred = points - points.mean(axis=0)
    places = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
    return Line(*sorted((places[is_second], places[~is_second]), key=np.median)).dip()[0]
