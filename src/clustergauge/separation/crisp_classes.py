"""Test whether a table with categories holds latent classes that correlation alone would not produce.

A category says little about where a row lies, so real classes may leave no valley in the Gaussian copula.
But latent classes can be fitted to any correlated table. So they count only if they fit far better, and
with far less entropy, than in null tables that are drawn from one Gaussian with the same correlations.
"""

import numpy as np

from ..cluster.brief import ROWS_A_SEGMENT, SEGMENT_COUNTS
from ..cluster.latent_classes import Classes, Posterior, Table
from ..compute import blocks
from ..dequantize.copula import GaussianCopula
from ..geometry.coding import Coding

# These two come from ``benchmarks/mixed.py``. A latent factor that is not Gaussian can pass the first, and
# redundant categories the second, but tables without classes hardly ever pass both.
_LEAST_GAIN = 0.55  # the gain over the null tables in (log-likelihood − entropy), for each row
_MOST_ENTROPY = 0.4  # the entropy of the class posteriors, as a share of that in the null tables
_PATIENCE = 2  # The search stops at the first batch of this many class counts that fits no better.
_STARTS, _NULL_TABLES = 4, 2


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
    classes, own = fits[best]
    nulls = [Table(coding, copula.null_table()) for _ in range(_NULL_TABLES)]
    found = blocks.run(lambda null: null.fit(counts[best], seed, _STARTS)[1], nulls)
    fit, entropy = np.mean([(beliefs.fit, beliefs.entropy) for beliefs in found], axis=0)
    gain = (own.fit - own.entropy) - (fit - entropy)
    return classes if gain >= _LEAST_GAIN and own.entropy <= _MOST_ENTROPY * entropy else None
