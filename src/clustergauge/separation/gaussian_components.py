"""Clusters as Gaussian bells. Where that fits, it tells apart groups that are too close for a valley test."""

import functools
from dataclasses import dataclass

import numpy as np

from .._base.types import Array
from ..data.labels.codes import Partition

# Slices of one continuous shape are flat (kurtosis near 2) and about 6% of their rows could go either way.
_BELL_KURTOSIS, _CRISP = 2.55, 0.035
_TYPICAL_DIP = 1.75  # standard errors; between slices the median dip is near 0
_OFF_CENTRE = (0.3, 0.7)  # the middle moves toward the tighter cluster, but keeps room for a window
_FEWEST_FOR_SHAPE = 20  # rows; with fewer, skew and kurtosis are mostly chance
_BELLS_APART = 3.5  # standard deviations; even a flat band cut in two lies only 3.46 apart
_SYMMETRIC = 0.8  # skew; half of one bell has 1.0
_NORMAL_KURTOSIS, _FEWEST_FOR_KURTOSIS = 3.0, 3  # too few rows to tell are given a bell's


@dataclass(frozen=True)
class GaussianComponents:
    """One Gaussian for each cluster of rows, shrunk toward the shape that they have in common."""

    members: list[Array]

    @classmethod
    def of(cls, points: Array, codes: Array) -> "GaussianComponents":
        """``codes`` number the clusters from 0 with none empty; -1 is passed over."""
        partition = Partition.of_codes(codes.astype(np.int32), int(codes.max()) + 1)
        return cls(np.split(points[partition.order], partition.starts[1:-1]))

    @functools.cached_property
    def sizes(self) -> Array:
        return np.array([len(rows) for rows in self.members])

    @functools.cached_property
    def means(self) -> Array:
        return np.array([rows.mean(axis=0) for rows in self.members])

    @functools.cached_property
    def scatters(self) -> Array:
        return np.array(
            [(rows - mean).T @ (rows - mean) for rows, mean in zip(self.members, self.means, strict=True)]
        )

    @functools.cached_property
    def covariances(self) -> Array:
        width = self.means.shape[1]
        shared = self.scatters.sum(axis=0) / self.sizes.sum()
        shared += np.eye(width) * (1e-7 * np.trace(shared) + 1e-24)
        return (self.scatters + (width + 2) * shared) / (self.sizes + width + 2)[:, None, None]

    def fit(self) -> float:
        """The integrated completed likelihood (Biernacki, Celeux and Govaert, 2000), for each row."""
        sizes, width, n_rows = self.sizes, self.means.shape[1], self.sizes.sum()
        misfit = np.trace(np.linalg.solve(self.covariances, self.scatters), axis1=1, axis2=2)
        cost = sizes * np.linalg.slogdet(self.covariances)[1] + misfit - 2 * sizes * np.log(sizes / n_rows)
        penalty = width * (width + 3) / 2 * np.log(sizes + 1) + np.log(n_rows)
        return -float((cost + penalty).sum()) / (2 * n_rows)

    def are_distinct(self, doubted: Array) -> bool:
        """Whether the ``doubted`` clusters are real bells, and not slices of something else."""
        points, log_densities = np.vstack(self.members), []
        for size, mean, covariance in zip(self.sizes, self.means, self.covariances, strict=True):
            root = np.linalg.cholesky(covariance)
            whitened = (points - mean) @ np.linalg.inv(root).T
            log_densities.append(np.log(size) - np.log(root.diagonal()).sum() - (whitened**2).sum(axis=1) / 2)
        belief = np.exp(log_densities - np.max(log_densities, axis=0))
        belief /= belief.sum(axis=0)
        overlap = belief @ belief.T
        np.fill_diagonal(overlap, -1)
        lines = [self.line(a, overlap[a].argmax()) for a in np.flatnonzero(doubted).tolist()]
        kurtosis = np.exp(np.mean([np.log(_kurtosis(line.first)) for line in lines]))
        ambiguity = 1 - belief.max(axis=0)[np.repeat(doubted, self.sizes)].mean()
        if kurtosis >= _BELL_KURTOSIS and ambiguity <= _CRISP:
            return True
        return bool(np.median([line.dip()[0] for line in lines]) >= _TYPICAL_DIP)

    def line(self, a: int, b: int) -> "Line":
        """Two clusters along the direction that best tells them apart."""
        width, size = self.means.shape[1], self.sizes[a] + self.sizes[b]
        within = (self.scatters[a] + self.scatters[b]) / size
        doubt = min(1.0, 2 * width / size)  # with few rows, a fitted direction would invent a gap
        within += np.diag(doubt * within.diagonal() + 1e-9 * np.trace(within) + 1e-24)
        direction = np.linalg.solve(within, self.means[b] - self.means[a])
        return Line(self.members[a] @ direction, self.members[b] @ direction)


@dataclass(frozen=True)
class Line:
    first: Array
    second: Array

    def dip(self) -> tuple[float, float]:
        """How much emptier the middle is than the emptier centre: in standard errors, and as a ratio."""
        low, high = np.median(self.first), np.median(self.second)
        if high <= low:
            return -np.inf, np.inf
        spreads = np.abs(self.first - low).mean(), np.abs(self.second - high).mean()
        share = float(np.clip(spreads[0] / sum(spreads), *_OFF_CENTRE)) if sum(spreads) else 0.5
        places, reach = np.concatenate([self.first, self.second]), (high - low) * min(share, 1 - share) / 2
        near_low, between, near_high = (
            np.count_nonzero(np.abs(places - centre) < reach) + 3 / 8  # Anscombe's offset steadies the roots
            for centre in (low, low + share * (high - low), high)
        )
        peak = min(near_low, near_high)
        return float(np.sqrt(2 * peak) - np.sqrt(2 * between)), float(between / peak)

    def is_two_bells(self) -> bool:
        """Two symmetric bells that hardly overlap."""
        sides = self.first, self.second
        if min(map(len, sides)) < _FEWEST_FOR_SHAPE or not all(side.std() for side in sides):
            return False
        skew = max(abs(float((((side - side.mean()) / side.std()) ** 3).mean())) for side in sides)
        apart = 2 * (self.second.mean() - self.first.mean()) / (self.first.std() + self.second.std())
        return bool(apart >= _BELLS_APART and skew < _SYMMETRIC and self.is_bell_shaped())

    def is_bell_shaped(self) -> bool:
        return np.sqrt(_kurtosis(self.first) * _kurtosis(self.second)) >= _BELL_KURTOSIS


def _kurtosis(values: Array) -> float:
    squares = (values - values.mean()) ** 2
    if len(values) < _FEWEST_FOR_KURTOSIS or not squares.any():
        return _NORMAL_KURTOSIS
    return float(((squares / squares.mean()) ** 2).mean()) * (len(values) + 1) / (len(values) - 1)
