"""Every random draw: the named streams that come from the user's seed, and the samples taken from them.

Each purpose has a stream of its own. Draws for different purposes are therefore independent of each other,
and also of test data that the user generated from the same seed.
"""

import enum
from typing import TypeAlias

import numpy as np

from ._base.errors import OptionError
from ._base.types import Array
from .compute.jit import frozen, kernel

Seed: TypeAlias = int | np.random.Generator | None


@enum.unique
class Stream(enum.IntEnum):
    """The purposes of random draws. Each one's number seeds its stream, so add new members at the end."""

    DEQUANTIZED_SAMPLE = 0
    SAVED_ROWS = enum.auto()
    SAVED_ROWS_OF_SMALL_CLUSTERS = enum.auto()
    SHARED_SAMPLE = enum.auto()
    DEQUANTIZED_ROWS = enum.auto()
    COPULA = enum.auto()
    REFERENCE_ROWS = enum.auto()
    SMALL_CLUSTER_PROBES = enum.auto()
    SEGMENT_REFITS = enum.auto()
    LATENT_CLASS_STARTS = enum.auto()
    STABILITY = enum.auto()
    SILHOUETTE_ROWS = enum.auto()
    SILHOUETTE_LANDMARKS = enum.auto()
    K_DISTANCES = enum.auto()
    MAP_JITTER = enum.auto()
    MAP_LAYOUT = enum.auto()
    DRIFT = enum.auto()
    LEIDEN = enum.auto()
    LEVELS = enum.auto()
    LINEAGE = enum.auto()
    GAMMA_PAIRS = enum.auto()
    GAP_REFERENCES = enum.auto()
    PREDICTION_HALVES = enum.auto()


def seed_from(rng: Seed) -> int:
    """Return one integer from the user's ``rng``, small enough for scikit-learn's ``random_state``."""
    if isinstance(rng, int) and 0 <= rng < 2**31:
        return rng
    try:
        return int(np.random.default_rng(rng).integers(2**31 - 2))
    except (TypeError, ValueError):
        raise OptionError(
            f"rng (--seed) must be a whole number from 0 up or a Generator, not {rng!r}."
        ) from None


def generator(seed: int, stream: Stream, *repeat: int) -> np.random.Generator:
    """Return a fresh generator for a stream. Each ``repeat``, such as a resample's number, gets its own."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(int(stream), *repeat)))


def constant_generator() -> np.random.Generator:
    """Return numbers that are arbitrary but the same for every seed, for hashes and starting vectors."""
    return np.random.default_rng(0)


def uniform(rng: np.random.Generator, n_rows: int, count: int) -> Array:
    """Return at most ``count`` distinct row numbers in random order, so that any prefix is a sample too."""
    return rng.choice(n_rows, min(count, n_rows), replace=False)


def evenly_spaced(n_rows: int, count: int) -> Array:
    """Return at most ``count`` distinct row numbers, spread over all rows."""
    count = min(count, n_rows)
    return np.arange(count) * n_rows // max(count, 1)


def stratified(
    seed: int, stream: Stream, codes: Array, shares: Array, *, drawn: Array | None = None, first_row: int = 0
) -> Array:
    """Sample the rows of each code c with probability ``shares[c]``, and return their indices. Skip code -1.

    Each row's number is hashed to a value in [0, 1), and the row is drawn if that is below its share. So a
    block that starts at ``first_row`` draws the same rows as the whole data would. To enlarge an earlier
    sample, pass its shares as ``drawn``: only the additional rows are returned.
    """
    chosen, key = np.zeros(len(codes), bool), int(generator(seed, stream).integers(2**63))
    low = np.zeros(len(shares)) if drawn is None else drawn
    _mark_tickets(frozen(codes, np.int32), first_row, key, frozen(low), frozen(shares), chosen)
    return np.flatnonzero(chosen)


def some_of_each(rng: np.random.Generator, rows: Array, codes: Array, counts: Array) -> Array:
    """Return exactly ``counts[c]`` of the ``rows`` with each code c, or all of them if there are fewer."""
    rows = rng.permutation(rows)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    return rows[np.arange(len(rows)) - codes[rows].searchsorted(codes[rows]) < counts[codes[rows]]]


@kernel
def _mark_tickets(codes: Array, first_row: int, key: int, low: Array, high: Array, chosen: Array) -> None:
    for i in range(len(codes)):
        # This is SplitMix64 (Steele, Lea and Flood, 2014), which can jump straight to any row.
        bits = np.uint64(key) + np.uint64(first_row + i) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        ticket = ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
        chosen[i] = codes[i] >= 0 and low[codes[i]] <= ticket < high[codes[i]]
