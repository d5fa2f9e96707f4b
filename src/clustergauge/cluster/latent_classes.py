"""Latent classes (Lazarsfeld and Henry, 1968), by expectation-maximisation.

Within a class the columns are independent: normal for numbers, and multinomial for levels. A missing value
adds nothing to its row's likelihood. Each iteration is two matrix products with the sufficient statistics.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..compute import blas, blocks
from ..geometry.coding import Coding
from ..sampling import Stream, generator

STARTS = 6  # Half are seeded as in k-means++, and half at random. Fewer often miss a small class.
_TRIAL_ROUNDS, _MOST_ROUNDS = 12, 100  # Every start gets a few iterations, and only the best gets more.
_TOLERANCE = 1e-4  # EM stops when the mean log-likelihood gains less than this.
_PRIOR = 1.0  # Every class gets this many pseudo-rows of the whole table, so that no level is impossible.
# A share of the column's variance within these limits is added to each class's variance. Without it, a class
# would collapse onto one repeated value.
_ADDED_VARIANCE = (0.02, 0.5)
_SMOOTHING = 0.1  # This share of a row's initial responsibility is spread over all classes.
_LEAST_LOG_ODDS = -200  # Smaller responsibilities would be subnormal numbers, on which arithmetic is slow.
_LABELLED_AT_ONCE = 8192


class Posterior(NamedTuple):
    """The result of an E step."""

    shares: Array  # the responsibilities: each row's posterior probability of each class
    fit: float  # the mean log-likelihood

    @property
    def entropy(self) -> float:
        """The mean entropy of a row's responsibilities, which is 0 if every row's class is certain."""
        return float(-(self.shares * np.log(self.shares)).sum() / len(self.shares))


class Terms:
    """The sufficient statistics of a row: an indicator for each level, and 1, x and x² for each number."""

    def __init__(self, coding: Coding) -> None:
        self.coding = coding
        self.discrete = [column for column in coding.columns if column.is_discrete]
        self.numbers = [column for column in coding.columns if not column.is_discrete]
        widths = np.array([len(column.shares) for column in self.discrete], int)
        self.starts, self.owners = np.cumsum(widths) - widths, np.repeat(np.arange(len(widths)), widths)
        self.shares = np.concatenate([[], *(column.shares for column in self.discrete)])
        self.added_variance = np.clip([column.grain for column in self.numbers], *_ADDED_VARIANCE)
        level_weights = [self.discrete[at].weight for at in self.owners]
        self.weights = np.array(level_weights + [column.weight for column in self.numbers] * 3)
        self.n_parameters = len(self.shares) - len(self.discrete) + 2 * len(self.numbers)

    def numbers_of(self, rows: Array) -> tuple[Array, Array]:
        """Return the standardised numbers of ``rows``, with 0 where missing, and a mask of the known ones."""
        known = ~np.isnan(rows[:, [column.place for column in self.numbers]])
        return np.array([column.scores(rows) for column in self.numbers]).T.reshape(known.shape), known

    def of(self, rows: Array) -> Array:
        scores, known = self.numbers_of(rows)
        return np.hstack([*(column.indicators(rows) for column in self.discrete), known, scores, scores**2])

    def m_step(self, terms: Array, shares: Array) -> "Classes":
        """Return the likeliest classes, given each row's statistics and its weight in each class."""
        counts, sizes = np.split(shares.T @ terms, [len(self.shares)], axis=1)
        counts = counts + _PRIOR * self.shares
        if counts.size:
            counts /= np.add.reduceat(counts, self.starts, axis=1)[:, self.owners]
        sizes, sums, squares = np.split(sizes, 3, axis=1)
        means = sums / (sizes + 1e-9)
        variances = (np.maximum(squares - sums * means, 0) + _PRIOR) / (sizes + _PRIOR) + self.added_variance
        components = -(np.log(variances) + means**2 / variances) / 2, means / variances, -0.5 / variances
        slopes, masses = np.hstack([np.log(counts), *components]) * self.weights, shares.sum(axis=0) + 1e-9
        return Classes(self, slopes, np.log(masses / masses.sum()))


@dataclass(frozen=True, eq=False)
class Classes:
    """A fitted latent class model. A row's log odds are ``slopes @ terms.of(row) + offsets``."""

    terms: Terms
    slopes: Array  # a row for each class
    offsets: Array

    def e_step(self, terms: Array, weights: Array | None = None) -> Posterior:
        odds = self.slopes @ terms.T + self.offsets[:, None]
        highest = odds.max(axis=0)
        odds = np.exp(np.maximum(odds - highest, _LEAST_LOG_ODDS))
        totals = odds.sum(axis=0)
        return Posterior((odds / totals).T, float(np.average(highest + np.log(totals), weights=weights)))

    def predict(self, rows: Array) -> Array:
        def label(span: tuple[int, int]) -> Array:
            with blas.one_thread():
                return (self.terms.of(rows[slice(*span)]) @ self.slopes.T + self.offsets).argmax(axis=1)

        return np.concatenate(list(blocks.run(label, blocks.spans(len(rows), _LABELLED_AT_ONCE))))


class Table:
    """Encoded rows, to which latent class models with any number of classes can be fitted."""

    def __init__(self, coding: Coding, rows: Array, weights: Array | None = None) -> None:
        self.terms = Terms(coding)
        self.values, self.points = self.terms.of(rows), coding.coordinates(rows)
        self.weights = np.ones(len(rows)) if weights is None else weights / weights.mean()

    def fit(self, count: int, seed: int, starts: int = STARTS) -> tuple[Classes, Posterior]:
        """Fit ``count`` classes from several starts, and return the best model with its responsibilities."""
        rng = generator(seed, Stream.LATENT_CLASS_STARTS, count)
        with blas.one_thread():
            tried = (self._em(self._start(count, rng, turn % 2), _TRIAL_ROUNDS)[1] for turn in range(starts))
            return self._em(max(tried, key=lambda found: found.fit).shares, _MOST_ROUNDS)

    def merit(self, posterior: Posterior) -> float:
        """Return the integrated completed likelihood (Biernacki, Celeux and Govaert, 2000) per row."""
        n_rows, count = posterior.shares.shape
        penalty = (count * (self.terms.n_parameters + 1) - 1) * math.log(n_rows) / 2 / n_rows
        return posterior.fit - posterior.entropy - penalty

    def _start(self, count: int, rng: np.random.Generator, at_random: int) -> Array:
        points, n_rows = self.points, len(self.points)
        if at_random:
            return rng.dirichlet(np.ones(count), n_rows)
        # Each further centre is likelier the farther it is from the others (Arthur and Vassilvitskii, 2007).
        squares, nearest, codes = (points**2).sum(axis=1), np.ones(n_rows), np.zeros(n_rows, int)
        for code in range(count):
            odds = self.weights * nearest + 1e-12
            row = rng.choice(n_rows, p=odds / odds.sum())
            rdists = np.maximum(squares + squares[row] - 2 * points @ points[row], 0)
            nearer = (rdists < nearest) | (code == 0)
            nearest[nearer], codes[nearer] = rdists[nearer], code
        return np.eye(count)[codes] * (1 - _SMOOTHING) + _SMOOTHING / count

    def _em(self, shares: Array, rounds: int) -> tuple[Classes, Posterior]:
        posterior = Posterior(shares, -np.inf)
        for turn in range(rounds):
            blocks.checkpoint()
            classes = self.terms.m_step(self.values, posterior.shares * self.weights[:, None])
            before, posterior = posterior.fit, classes.e_step(self.values, self.weights)
            if turn >= _TRIAL_ROUNDS and posterior.fit - before < _TOLERANCE:  # Random starts gain slowly.
                break
        return classes, posterior
