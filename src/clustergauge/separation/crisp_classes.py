"""Whether a table with categories holds classes that correlation alone would not make.

Levels say little about where a row lies, so real classes can leave no valley among the hidden scales. And
latent classes can be fitted to any correlated table. So they count only if they are far crisper, and fit far
better, than they do in a table of one mass with the same correlations.
"""

import numpy as np

from ..cluster.brief import ROWS_A_SEGMENT, SEGMENT_COUNTS
from ..cluster.latent_classes import Beliefs, Classes, Table
from ..compute import blocks
from ..dequantize.copula import GaussianCopula
from ..geometry.coding import Coding

# These two come from ``benchmarks/mixed.py``. A cause that is no bell passes the first, and categories that
# repeat one another the second, but tables without classes hardly ever pass both.
_BETTER_FIT = 0.55  # in completed log-likelihood, for each row
_LESS_DOUBT = 0.4  # the entropy of the classes, over that in one mass
_PATIENCE = 2  # counts that fit no better, after which no more are tried
_STARTS, _TWINS = 4, 2


def crisp_classes(scales: GaussianCopula, seed: int) -> Classes | None:
    rows, coding = scales.rows, Coding(tuple(scales.columns))
    counts = [count for count in SEGMENT_COUNTS if count * ROWS_A_SEGMENT <= len(rows)]
    if not counts or not 1 < len(coding.columns) < len(rows):
        return None
    table, fits = Table(coding, rows), list[tuple[Classes, Beliefs]]()
    for low, high in blocks.spans(len(counts), _PATIENCE):
        fits += blocks.run(lambda count: table.fit(count, seed, _STARTS), counts[low:high])
        if (best := int(np.argmax([table.merit(beliefs) for _, beliefs in fits]))) < low:
            break
    classes, own = fits[best]
    twins = [Table(coding, scales.one_mass()) for _ in range(_TWINS)]
    found = blocks.run(lambda twin: twin.fit(counts[best], seed, _STARTS)[1], twins)
    fit, entropy = np.mean([(beliefs.fit, beliefs.entropy) for beliefs in found], axis=0)
    gain = (own.fit - own.entropy) - (fit - entropy)
    return classes if gain >= _BETTER_FIT and own.entropy <= _LESS_DOUBT * entropy else None
