"""Latent classes (Lazarsfeld and Henry, 1968), by expectation-maximisation.

Within a class the columns are independent: normal for numbers, and multinomial for levels. A gap adds nothing
to its row's likelihood. Each round is two matrix products over the same terms.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from ..compute import blas, blocks
from ..geometry.coding import Coding
from ..sampling import Stream, generator

STARTS = 6  # half from spread-out rows and half from chance; fewer often miss a small class
_TRIAL_ROUNDS, _MOST_ROUNDS = 12, 100  # for every start, and then for the best
_SETTLED = 1e-4  # the gain in a row's mean log-likelihood
_PRIOR = 1.0  # rows' worth of the whole table in every class, so that no level is impossible
# Of a column's variance, added to each class's. Without it a class would close in on one repeated value.
_FLOOR = (0.02, 0.5)
_START_DOUBT = 0.1  # of a row's first belief, spread over all classes
_FAINTEST = -200  # in log odds; smaller beliefs would be subnormal numbers, on which arithmetic is slow
_LABELLED_AT_ONCE = 8192


class Beliefs(NamedTuple):
    shares: Array  # of each row in each class
    fit: float  # the mean log-likelihood

    @property
    def entropy(self) -> float:
        """How much a row's class is in doubt, on average."""
        return float(-(self.shares * np.log(self.shares)).sum() / len(self.shares))


class Terms:
    """What the likelihood is linear in: a flag for each level, and 1, x and x² for each known number."""

    def __init__(self, coding: Coding) -> None:
        self.coding = coding
        self.discrete = [column for column in coding.columns if column.is_discrete]
        self.amounts = [column for column in coding.columns if not column.is_discrete]
        widths = np.array([len(column.shares) for column in self.discrete], int)
        self.starts, self.owners = np.cumsum(widths) - widths, np.repeat(np.arange(len(widths)), widths)
        self.shares = np.concatenate([[], *(column.shares for column in self.discrete)])
        self.lower_bounds = np.clip([column.grain for column in self.amounts], *_FLOOR)
        weights = [self.discrete[at].weight for at in self.owners] + [
            each.weight for each in self.amounts
        ] * 3
        self.weights = np.array(weights)
        self.n_parameters = len(self.shares) - len(self.discrete) + 2 * len(self.amounts)

    def of(self, rows: Array) -> Array:
        known = ~np.isnan(rows[:, [column.place for column in self.amounts]])
        scores = np.array([column.scores(rows) for column in self.amounts]).T.reshape(known.shape)
        return np.hstack([*(column.indicators(rows) for column in self.discrete), known, scores, scores**2])

    def classes_for(self, terms: Array, belief: Array) -> "Classes":
        """The likeliest, if each row counts for so much in each."""
        counts, sizes = np.split(belief.T @ terms, [len(self.shares)], axis=1)
        counts = counts + _PRIOR * self.shares
        if counts.size:
            counts /= np.add.reduceat(counts, self.starts, axis=1)[:, self.owners]
        sizes, sums, squares = np.split(sizes, 3, axis=1)
        means = sums / (sizes + 1e-9)
        variances = (np.maximum(squares - sums * means, 0) + _PRIOR) / (sizes + _PRIOR) + self.lower_bounds
        components = -(np.log(variances) + means**2 / variances) / 2, means / variances, -0.5 / variances
        masses = belief.sum(axis=0) + 1e-9
        return Classes(
            self, np.hstack([np.log(counts), *components]) * self.weights, np.log(masses / masses.sum())
        )


@dataclass(frozen=True, eq=False)
class Classes:
    terms: Terms
    slopes: Array  # a row for each class
    offsets: Array

    def beliefs(self, terms: Array, weights: Array | None = None) -> Beliefs:
        odds = self.slopes @ terms.T + self.offsets[:, None]
        highest = odds.max(axis=0)
        odds = np.exp(np.maximum(odds - highest, _FAINTEST))
        totals = odds.sum(axis=0)
        return Beliefs((odds / totals).T, float(np.average(highest + np.log(totals), weights=weights)))

    def predict(self, rows: Array) -> Array:
        def label(span: tuple[int, int]) -> Array:
            with blas.one_thread():
                return (self.terms.of(rows[slice(*span)]) @ self.slopes.T + self.offsets).argmax(axis=1)

        return np.concatenate(list(blocks.run(label, blocks.spans(len(rows), _LABELLED_AT_ONCE))))


class Table:
    """Rows that classes are fitted to, any number of times."""

    def __init__(self, coding: Coding, rows: Array, weights: Array | None = None) -> None:
        self.terms = Terms(coding)
        self.values, self.points = self.terms.of(rows), coding.coordinates(rows)
        self.weights = np.ones(len(rows)) if weights is None else weights / weights.mean()

    def fit(self, count: int, seed: int, starts: int = STARTS) -> tuple[Classes, Beliefs]:
        rng = generator(seed, Stream.LATENT_CLASS_STARTS, count)
        with blas.one_thread():
            tried = (
                self._improved(self._start(count, rng, turn % 2), _TRIAL_ROUNDS) for turn in range(starts)
            )
            return self._improved(max(tried, key=lambda found: found[1].fit)[1].shares, _MOST_ROUNDS)

    def merit(self, beliefs: Beliefs) -> float:
        """The integrated completed likelihood (Biernacki, Celeux and Govaert, 2000), for each row."""
        n_rows, count = beliefs.shares.shape
        penalty = (count * (self.terms.n_parameters + 1) - 1) * math.log(n_rows) / 2 / n_rows
        return beliefs.fit - beliefs.entropy - penalty

    def _start(self, count: int, rng: np.random.Generator, by_chance: int) -> Array:
        points, n_rows = self.points, len(self.points)
        if by_chance:
            return rng.dirichlet(np.ones(count), n_rows)
        # Each further centre is likelier the farther it is from the others (Arthur and Vassilvitskii, 2007).
        squares, nearest, codes = (points**2).sum(axis=1), np.ones(n_rows), np.zeros(n_rows, int)
        for code in range(count):
            odds = self.weights * nearest + 1e-12
            row = rng.choice(n_rows, p=odds / odds.sum())
            gaps = np.maximum(squares + squares[row] - 2 * points @ points[row], 0)
            nearer = (gaps < nearest) | (code == 0)
            nearest[nearer], codes[nearer] = gaps[nearer], code
        return np.eye(count)[codes] * (1 - _START_DOUBT) + _START_DOUBT / count

    def _improved(self, shares: Array, rounds: int) -> tuple[Classes, Beliefs]:
        beliefs = Beliefs(shares, -np.inf)
        for turn in range(rounds):
            blocks.checkpoint()
            classes = self.terms.classes_for(self.values, beliefs.shares * self.weights[:, None])
            before, beliefs = beliefs.fit, classes.beliefs(self.values, self.weights)
            if turn >= _TRIAL_ROUNDS and beliefs.fit - before < _SETTLED:  # a start by chance gains slowly
                break
        return classes, beliefs
