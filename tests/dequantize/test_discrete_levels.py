"""One group is one group, however its columns are coded, and real groups in such columns are still found."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

import clustergauge as cg
from clustergauge.dequantize.discrete_levels import DiscreteLevels, unrounded
from clustergauge.geometry.space import Space
from clustergauge.separation.multimodality import multimodality_of

pytestmark = pytest.mark.usefixtures("no_votes")

ROWS = 600


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def error(X, size):
    return np.random.default_rng(1).normal(0, size, X.shape)


CODINGS = {
    "standardised": standardised,
    "logged": np.log1p,
    "cubed": lambda X: X**3,
    "float32": lambda X: (0.37 * X + 100).astype(np.float32),
    "rounding error": lambda X: X + error(X, 1e-9),
    "rooted, with error": lambda X: np.sqrt(X) * (1 + error(X, 1e-7)),
    "printed": lambda X: np.round(standardised(X), 4),
}


def answers(rng, n_questions, n_choices=5, middle=None, spread=1.0):
    middle = (n_choices + 1) / 2 if middle is None else middle
    return np.clip(np.round(rng.normal(middle, spread, (ROWS, n_questions))), 1, n_choices)


def verdict(X, labels=None, **options):
    labels = KMeans(3, random_state=0) if labels is None else labels
    return cg.evaluate(X, labels, scores=[], **options).verdict


def verdict_of_two(first, second, code=np.asarray):
    return verdict(code(np.vstack([first, second])), np.repeat([0, 1], [len(first), len(second)]))


def assert_one_group(X):
    assert multimodality_of(Space.of(X), 0).strength < 1  # A search needs a valley of strength 1.
    assert verdict(X, scale="standard") == "none"
    assert verdict_of_two(X, X + 10 * np.ptp(X, axis=0)) == "clear"


@pytest.mark.parametrize("code", CODINGS.values(), ids=CODINGS)
def test_one_peak_is_one_group_in_any_coding(code, rng):
    counts, flag = rng.poisson(2, (ROWS, 1)) * 1.0, (rng.random((ROWS, 1)) < 0.08) * 1.0
    assert_one_group(code(counts))
    assert_one_group(code(answers(rng, 1)))
    assert_one_group(code(answers(rng, 2, 3, spread=0.7)))
    assert_one_group(code(rng.poisson(0.15, (ROWS, 2)) * 1.0))
    assert_one_group(np.column_stack([rng.normal(size=ROWS), code(counts)]))
    assert_one_group(np.column_stack([rng.normal(size=(ROWS, 2)), code(flag)]))


@pytest.mark.parametrize("code", CODINGS.values(), ids=CODINGS)
def test_two_peaks_are_two_groups_in_any_coding(code, rng):
    assert verdict_of_two(*(rng.poisson(mean, (ROWS, 1)) * 1.0 for mean in (2, 16)), code) == "clear"
    assert verdict_of_two(*(answers(rng, 2, 7, middle, 0.7) for middle in (1.5, 6.5)), code) == "clear"


@pytest.mark.parametrize("values", [(0, 1, 4, 12, 30), (0, 1, 7, 30, 365), (1, 2, 3, 4, 10)])
def test_uneven_steps_make_no_groups(values, rng):
    assert_one_group(np.array(values, float)[answers(rng, 2).astype(int) - 1])


def test_a_long_step_is_a_gap_unless_the_counts_are_unimodal(rng):
    values = np.array([0.0, 1, 2, 12, 13])
    peaked, even = answers(rng, 1).astype(int) - 1, rng.integers(5, size=(ROWS, 1))
    assert verdict(values[peaked], peaked[:, 0] > 2) == "none"
    assert verdict(values[even], even[:, 0] > 2) == "clear"


def test_a_level_that_no_row_has_is_a_gap(rng):
    assert verdict_of_two(rng.integers(1, 3, (300, 1)), rng.integers(4, 6, (300, 1))) == "clear"


def test_a_count_with_its_own_logarithm_is_one_group(rng):
    counts = rng.poisson(3, ROWS)
    assert verdict(np.column_stack([counts, np.log1p(counts)])) == "none"


def test_a_step_of_one_is_like_any_other():
    flag = np.repeat([0, 1], 300)
    X = np.column_stack([flag, np.random.default_rng(2).normal(scale=0.05, size=600)])
    assert {verdict(X * unit + 7, flag) for unit in (1, 2, [1e-3, 1], [1, 1e3])} == {"none"}


@pytest.mark.parametrize("units", [[1], [1, 1e-3]], ids=["one column", "one wide column"])
def test_chance_gaps_in_a_line_are_not_valleys(units, rng):
    strengths = [
        multimodality_of(Space.of(rng.random((ROWS, len(units))) * units), 0).strength for _ in range(10)
    ]
    assert np.sum(np.array(strengths) >= 1) <= 1


def test_rounding_error_makes_no_level_but_a_tight_group_is_many(rng):
    ranks = rng.integers(5, size=ROWS)
    assert DiscreteLevels.of(ranks + error(ranks, 1e-9)).codes.tolist() == ranks.tolist()
    assert len(DiscreteLevels.of(ranks + error(ranks, 1e-4)).values) > ROWS / 2
    assert len(DiscreteLevels.of(np.r_[rng.random(ROWS), 1e12]).values) > ROWS / 2


def test_spreading_keeps_order_and_moments_and_leaves_other_columns_alone(rng):
    X = np.column_stack([np.log1p(rng.poisson(2, ROWS)), rng.normal(size=ROWS), np.ones(ROWS)])
    spread = unrounded(X, rng)
    assert np.array_equal(spread[:, 1:], X[:, 1:])
    assert len(np.unique(spread[:, 0])) == ROWS and (np.diff(X[spread[:, 0].argsort(), 0]) >= 0).all()
    assert (spread[:, 0].mean(), spread[:, 0].std()) == pytest.approx((X[:, 0].mean(), X[:, 0].std()))


def test_the_order_of_the_columns_changes_no_draw(rng):
    X, order = rng.poisson([1, 3, 9, 20], (ROWS, 4)), [3, 1, 0, 2]
    moved = unrounded(X[:, order], np.random.default_rng(1))
    assert np.array_equal(moved, unrounded(X, np.random.default_rng(1))[:, order])
