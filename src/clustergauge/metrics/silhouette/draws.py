"""Random rows from each cluster, which are the same whether the data is in memory, a file or Dask."""

from typing import NamedTuple

import numpy as np

from ..._base.types import Array, Matrix
from ...data.containers.arrays import stack
from ...data.containers.sources import Block, Source
from ...data.labels.codes import Partition
from ...sampling import Stream, stratified


class Drawn(NamedTuple):
    ids: Array
    codes: Array
    raw: Matrix


def draw(
    source: Source, partition: Partition, seed: int, stream: Stream, shares: Array, drawn: Array | None = None
) -> Drawn:
    """Fetch the rows that ``sampling.stratified`` picks."""
    parts = source.map(_from_block, seed, stream, shares, drawn, codes=partition.codes, doing="Drawing rows")
    ids, codes, raw = zip(*parts, strict=True)
    return Drawn(np.concatenate(ids), np.concatenate(codes), stack(raw))


def _from_block(block: Block, seed: int, stream: Stream, shares: Array, drawn: Array | None) -> Drawn:
    rows = stratified(seed, stream, block.codes, shares, drawn=drawn, first_row=block.start)
    return Drawn(block.start + rows, block.codes[rows], block.raw[rows])
