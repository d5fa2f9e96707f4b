"""How each rule reads a number of clusters from its curve, a Series by count. A rule may find none."""

import numpy as np
import pandas as pd

STRONG = 0.8  # Tibshirani and Walther suggest this prediction strength, or up to 0.9.
_FEWEST_FOR_ELBOW = 3


def elbow_of(inertias: pd.Series) -> int | None:
    """Return the count that lies farthest below the straight line between the curve's ends."""
    if len(curve := inertias.dropna()) < _FEWEST_FOR_ELBOW:
        return None
    counts, values = curve.index.to_numpy(), curve.to_numpy()
    below = np.interp(counts, counts[[0, -1]], values[[0, -1]]) - values
    return int(counts[below.argmax()]) if below.max() > 0 else None


def first_within_error(gaps: pd.Series, errors: pd.Series) -> int | None:
    """Return the least count whose gap is within one standard error of the next count's, or else the last."""
    if (curve := gaps.dropna()).empty:
        return None
    to_beat = (curve - errors[curve.index]).shift(-1, fill_value=-np.inf)
    return int((curve >= to_beat).idxmax())


def last_strong(strengths: pd.Series) -> int | None:
    strong = strengths.index[strengths >= STRONG]
    return int(strong[-1]) if len(strong) else None


def best_of(values: pd.Series, direction: str) -> int | None:
    if (curve := values.dropna()).empty:
        return None
    return int(curve.idxmax() if direction == "higher" else curve.idxmin())
