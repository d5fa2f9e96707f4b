"""Continuous embeddings of a table with categories, in which a density valley is evidence of groups."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..cluster.latent_classes import Classes
from ..geometry.space import Space
from ..sampling import Stream, generator
from .copula import GaussianCopula

_LEAST_INFORMATION = 0.02  # in nats beyond chance. Two even flags that match in 60% of rows share this much.
_LEAST_ERRORS = 4.0  # A dependence needs this many standard errors, since many pairs are tested.


@dataclass(frozen=True)
class ContinuousEmbedding:
    """How to make a table with categories continuous: by a Gaussian copula, with these options."""

    classes: Classes | None = None  # latent classes, each of which gets its own mean in the copula
    numbers_only: bool = False  # whether the discrete columns are then dropped


def copula_of(space: Space, seed: int, classes: Classes | None = None) -> GaussianCopula:
    """Return the cached Gaussian copula of a space's rows, which it holds in ``space.neutral_order()``."""

    def draw() -> GaussianCopula:
        assert space.gower is not None
        rows = space.data[space.neutral_order()]
        codes = np.zeros(len(rows), int) if classes is None else classes.predict(rows)
        return GaussianCopula(space.gower.coding.columns, rows, generator(seed, Stream.COPULA), codes)

    return space.keep(("copula", classes), draw)


def continuous_space(embedding: ContinuousEmbedding, space: Space, seed: int) -> Space:
    """Return a table with categories as a Euclidean space of continuous rows. The result is cached."""

    def build() -> Space:
        copula = copula_of(space, seed, embedding.classes)
        points = copula.points()[np.argsort(space.neutral_order())]
        if embedding.numbers_only:
            points = np.ascontiguousarray(points[:, [not column.is_discrete for column in copula.columns]])
        return Space.euclidean(points)

    return space.keep(embedding, build)


def categories_are_dependent(space: Space, groups: Array) -> bool:
    """Return whether some pair of discrete columns is still dependent given ``groups``, by a G-test."""
    assert space.gower is not None
    columns = [column.codes(space.data) for column in space.gower.coding.columns if column.is_discrete]
    return any(_are_dependent(*pair, groups) for pair in itertools.combinations(columns, 2))


def _are_dependent(first: Array, second: Array, groups: Array) -> bool:
    """Return whether a G-test rejects that two columns of codes are independent within each group."""
    if not (known := (first >= 0) & (second >= 0)).any():
        return False
    cells = [codes[known] for codes in (groups, first, second)]
    counts = np.zeros([codes.max() + 1 for codes in cells])
    np.add.at(counts, tuple(cells), 1)
    down, across = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
    expected = down * across / np.maximum(counts.sum(axis=(1, 2), keepdims=True), 1)
    filled = counts > 0
    g = 2 * (counts[filled] * np.log(counts[filled] / expected[filled])).sum()
    freedom = np.prod([((each > 0).sum(axis=(1, 2)) - 1).clip(0) for each in (down, across)], axis=0).sum()
    needed = max(2 * _LEAST_INFORMATION * known.sum(), _LEAST_ERRORS * math.sqrt(2 * freedom))
    return bool(g - freedom > needed)
