"""Clusters as Gaussian components, which can tell apart groups that are too close for a valley to show."""

import functools
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..data.labels.codes import Partition
from . import tuned

# Slices of one mass have a mean ambiguity (1 − the highest posterior) near 0.06.
_MOST_AMBIGUITY = 0.035
_MEDIAN_DIP = 1.75  # in standard errors. Between slices of one mass, the median dip is near 0.
_OFF_CENTRE = (0.3, 0.7)  # Two components are taken to meet within this part of the way between them.
_NORMAL_KURTOSIS, _FEWEST_FOR_KURTOSIS = 3.0, 3


class GaussianComponents:
    """One Gaussian for each cluster. ``members`` has the points of each."""

    def __init__(self, members: list[Array]) -> None:
        self.members, self.sizes = members, np.array([len(rows) for rows in members])
        self.means = np.array([rows.mean(axis=0) for rows in members])
        centred = zip(members, self.means, strict=True)
        self.scatters = np.array([(rows - mean).T @ (rows - mean) for rows, mean in centred])

    @classmethod
    def of(cls, points: Array, codes: Array) -> "GaussianComponents":
        """Fit the clusters that ``codes`` numbers from 0. None may be empty, and noise (-1) is left out."""
        partition = Partition.of_codes(codes.astype(np.int32), int(codes.max()) + 1)
        return cls(np.split(points[partition.order], partition.starts[1:-1]))

    @functools.cached_property
    def covariances(self) -> Array:
        """Return each covariance, shrunk toward the pooled one, which counts as (columns + 2) more rows."""
        width, pooled = self.means.shape[1], self.scatters.sum(axis=0) / self.sizes.sum()
        pooled += np.eye(width) * (1e-7 * np.trace(pooled) + 1e-24)
        return (self.scatters + (width + 2) * pooled) / (self.sizes + width + 2)[:, None, None]

    def icl(self) -> float:
        """Return the integrated completed likelihood (Biernacki, Celeux and Govaert, 2000) per row."""
        sizes, width, n_rows = self.sizes, self.means.shape[1], self.sizes.sum()
        misfit = np.trace(np.linalg.solve(self.covariances, self.scatters), axis1=1, axis2=2)
        cost = sizes * np.linalg.slogdet(self.covariances)[1] + misfit - 2 * sizes * np.log(sizes / n_rows)
        penalty = width * (width + 3) / 2 * np.log(sizes + 1) + np.log(n_rows)
        return -float((cost + penalty).sum()) / (2 * n_rows)

    def are_distinct(self, doubted: Array) -> bool:
        """Return whether the ``doubted`` clusters are bell-shaped and hardly overlap, or dips part them."""
        points, log_densities = np.vstack(self.members), []
        for size, mean, covariance in zip(self.sizes, self.means, self.covariances, strict=True):
            root = np.linalg.cholesky(covariance)
            whitened = (points - mean) @ np.linalg.inv(root).T
            log_densities.append(np.log(size) - np.log(root.diagonal()).sum() - (whitened**2).sum(axis=1) / 2)
        posteriors = np.exp(log_densities - np.max(log_densities, axis=0))
        posteriors /= posteriors.sum(axis=0)
        overlap = posteriors @ posteriors.T
        np.fill_diagonal(overlap, -1)
        lines = [self.line(a, overlap[a].argmax()) for a in np.flatnonzero(doubted).tolist()]
        kurtosis = np.exp(np.mean([np.log(_kurtosis(line.first)) for line in lines]))
        ambiguity = 1 - posteriors.max(axis=0)[np.repeat(doubted, self.sizes)].mean()
        are_crisp = kurtosis >= tuned.PEAKED and ambiguity <= _MOST_AMBIGUITY
        return bool(are_crisp or np.median([line.dip(line.border())[0] for line in lines]) >= _MEDIAN_DIP)

    def line(self, a: int, b: int) -> "Line":
        """Project two clusters onto Fisher's discriminant, the direction that best separates them."""
        width, size = self.means.shape[1], self.sizes[a] + self.sizes[b]
        within = (self.scatters[a] + self.scatters[b]) / size
        shrinkage = min(1.0, 2 * width / size)  # With few rows, a freely fitted direction would invent a gap.
        within += np.diag(shrinkage * within.diagonal() + 1e-9 * np.trace(within) + 1e-24)
        direction = np.linalg.solve(within, self.means[b] - self.means[a])
        return Line(self.members[a] @ direction, self.members[b] @ direction)


class Line(NamedTuple):
    """The positions of two clusters' rows along one direction, in which the second cluster lies higher."""

    first: Array
    second: Array

    def border(self) -> float:
        """Return where two Gaussians would meet, as a share of the way. It is nearer to the tighter one."""
        spreads = [np.abs(side - np.median(side)).mean() for side in self]
        return float(np.clip(spreads[0] / sum(spreads), *_OFF_CENTRE)) if sum(spreads) else 0.5

    def dip(self, share: float = 0.5) -> tuple[float, float]:
        """Return the dip in density between the clusters, as a z-score √(2p) − √(2b) and as a ratio b / p.

        In windows of equal width, b counts the rows ``share`` of the way between the two medians, and p
        those at the sparser one.
        """
        low, high = np.median(self.first), np.median(self.second)
        if high <= low:
            return -np.inf, np.inf
        places, radius = np.concatenate(self), (high - low) * min(share, 1 - share) / 2
        near_low, between, near_high = (
            np.count_nonzero(np.abs(places - centre) < radius) + 3 / 8  # Anscombe's offset for Poisson counts
            for centre in (low, low + share * (high - low), high)
        )
        peak = min(near_low, near_high)
        return float(np.sqrt(2 * peak) - np.sqrt(2 * between)), float(between / peak)

    def gap(self) -> float:
        """Return the dip's z-score if it is deep or lies between two peaks, and else 0."""
        errors, ratio = self.dip()
        return errors if errors > 0 and (ratio <= tuned.DEEP_RATIO or self._is_peaked()) else 0.0

    def is_two_gaussians(self) -> bool:
        """Return whether both clusters are peaked, and hardly overlap."""
        distance, spreads = self.second.mean() - self.first.mean(), (self.first.std(), self.second.std())
        return bool(
            min(spreads) > 0 and distance >= tuned.GAUSSIANS_APART * np.mean(spreads) and self._is_peaked()
        )

    def _is_peaked(self) -> bool:
        return np.sqrt(_kurtosis(self.first) * _kurtosis(self.second)) >= tuned.PEAKED


def _kurtosis(values: Array) -> float:
    """Return the kurtosis, corrected for sample size. Too few values to tell get a Gaussian's."""
    squares = (values - values.mean()) ** 2
    if len(values) < _FEWEST_FOR_KURTOSIS or not squares.any():
        return _NORMAL_KURTOSIS
    return float(((squares / squares.mean()) ** 2).mean()) * (len(values) + 1) / (len(values) - 1)
