"""One integer seed from whatever the user passed as ``rng``."""

from typing import TypeAlias

import numpy as np

from .._base.errors import OptionError

Seed: TypeAlias = int | np.random.Generator | None


def seed_from(rng: Seed) -> int:
    """Small enough for scikit-learn's ``random_state``."""
    if isinstance(rng, int) and 0 <= rng < 2**31:
        return rng
    try:
        return int(np.random.default_rng(rng).integers(2**31 - 2))
    except (TypeError, ValueError):
        raise OptionError(
            f"rng (--seed) must be a whole number from 0 up or a Generator, not {rng!r}."
        ) from None
