"""The ways to see a table with categories as continuous rows, in which valleys mean something."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..cluster.latent_classes import Classes
from ..geometry.space import Space
from ..sampling import Stream, generator
from .copula import GaussianCopula

_SHARED = 0.02  # nats beyond chance's; two even flags share as much when they match in 60% of the rows
_SURE = 4.0  # standard errors, as there are many pairs


@dataclass(frozen=True)
class ContinuousEmbedding:
    classes: Classes | None = None  # each of which gives the hidden scales a middle of its own
    numbers_only: bool = False


def copula_of(space: Space, seed: int, classes: Classes | None = None) -> GaussianCopula:
    """Of the rows in their neutral order."""

    def draw() -> GaussianCopula:
        assert space.gower is not None
        rows, rng = space.data[space.neutral_order()], generator(seed, Stream.COPULA)
        return GaussianCopula(
            space.gower.coding.columns, rows, rng, None if classes is None else classes.predict(rows)
        )

    return space.keep(("hidden scales", classes), draw)


def continuous_space(embedding: ContinuousEmbedding, space: Space, seed: int) -> Space:
    def build() -> Space:
        scales = copula_of(space, seed, embedding.classes)
        points = scales.points()[np.argsort(space.neutral_order())]
        if embedding.numbers_only:
            points = np.ascontiguousarray(points[:, [not column.is_discrete for column in scales.columns]])
        return Space.euclidean(points)

    return space.keep(embedding, build)


def categories_agree(space: Space, groups: Array) -> bool:
    """Whether any two categories tell of each other within the groups."""
    assert space.gower is not None
    columns = [column.codes(space.data) for column in space.gower.coding.columns if column.is_discrete]
    return any(_tell_of_each_other(*pair, groups) for pair in itertools.combinations(columns, 2))


def _tell_of_each_other(first: Array, second: Array, groups: Array) -> bool:
    """By the G-test of independence in each group, over the rows that have both."""
    known = (first >= 0) & (second >= 0)
    if not known.any():
        return False
    cells = [codes[known] for codes in (groups, first, second)]
    counts = np.zeros([codes.max() + 1 for codes in cells])
    np.add.at(counts, tuple(cells), 1)
    down, across = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
    expected = down * across / np.maximum(counts.sum(axis=(1, 2), keepdims=True), 1)
    held = counts > 0
    surprise = 2 * (counts[held] * np.log(counts[held] / expected[held])).sum()
    freedom = np.prod([((each > 0).sum(axis=(1, 2)) - 1).clip(0) for each in (down, across)], axis=0).sum()
    excess = surprise - freedom
    return bool(excess > max(2 * _SHARED * known.sum(), _SURE * math.sqrt(2 * freedom)))
