"""Random rows from each cluster that do not depend on how the data is cut into blocks.

Each row gets a ticket in [0, 1) from the seed and its number. A draw takes the tickets in a range,
so a later, wider draw adds to an earlier one, and memory, files and Dask all pick the same rows.
"""

from typing import NamedTuple

import numpy as np

from .._base.types import Array, Matrix
from ..compute.jit import frozen, kernel
from .containers.arrays import stack
from .containers.sources import Block, Source
from .labels.codes import Partition


class Drawn(NamedTuple):
    ids: Array
    codes: Array
    raw: Matrix


def draw(source: Source, partition: Partition, seed: int, low: Array, high: Array) -> Drawn:
    """The rows whose tickets lie in [low, high) of their cluster."""
    parts = source.map(_draw_from_block, seed, low, high, codes=partition.codes, doing="Drawing rows")
    ids, codes, raw = zip(*parts, strict=True)
    return Drawn(np.concatenate(ids), np.concatenate(codes), stack(raw))


def _draw_from_block(block: Block, seed: int, low: Array, high: Array) -> Drawn:
    chosen = np.zeros(len(block.codes), bool)
    _mark_tickets(frozen(block.codes, np.int32), block.start, seed, frozen(low), frozen(high), chosen)
    rows = np.flatnonzero(chosen)
    return Drawn(block.start + rows, block.codes[rows], block.raw[rows])


@kernel
def _mark_tickets(codes: Array, first_row: int, seed: int, low: Array, high: Array, chosen: Array) -> None:
    for i in range(len(codes)):
        # SplitMix64 (Steele, Lea and Flood, 2014), which can jump straight to any row
        bits = np.uint64(seed) + np.uint64(first_row + i) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        ticket = ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
        chosen[i] = codes[i] >= 0 and low[codes[i]] <= ticket < high[codes[i]]
