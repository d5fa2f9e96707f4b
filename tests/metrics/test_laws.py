"""What must hold for every score in the registry."""

import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from samples import blobs

from clustergauge import InputError, metrics
from clustergauge.metrics.registry import AGAINST_TRUTH, INTERNAL, SCORES

SEEDS = st.integers(0, 10_000)


def score(name, X, labels, **options):
    return getattr(metrics, SCORES[name].public.name)(X, labels, **options)


def inputs(name, seed, n=80):
    X, labels = blobs(n, 3, 4, spread=3, seed=seed)
    return (X if name in INTERNAL else (X[:, 0] // 5).astype(int) % 3), labels


@pytest.mark.parametrize("name", SCORES)
@given(SEEDS)
def test_renaming_reordering_and_bounds(name, seed):
    (X, labels), rng = inputs(name, seed), np.random.default_rng(seed)
    value, order = score(name, X, labels), rng.permutation(len(X))
    assert type(value) is float
    assert SCORES[name].bounds[0] <= value <= SCORES[name].bounds[1]
    assert score(name, X, rng.permutation(["w", "x", "y", "z"])[labels]) == pytest.approx(value, rel=1e-10)
    assert score(name, X[order], labels[order]) == pytest.approx(value, rel=1e-10)


@pytest.mark.parametrize("name", INTERNAL)
@pytest.mark.parametrize("factor", [1e-300, 1e-150, 1e-9, 7.0, 1e150, 1e290])
def test_the_unit_matters_only_as_the_registry_says(name, factor):
    X, labels = inputs(name, 0, 1200)
    expected = score(name, X, labels)
    expected = expected * factor * factor if SCORES[name].in_square_units else expected
    if math.isfinite(expected):
        assert score(name, X * factor, labels) == pytest.approx(expected, rel=1e-9, abs=0)
    else:
        with pytest.raises(InputError, match="too large for a float"):
            score(name, X * factor, labels)


@pytest.mark.parametrize("name", INTERNAL)
def test_the_origin_and_column_order_do_not_matter(name):
    X, labels = inputs(name, 0)
    shifted = X + 1.79e9
    assert score(name, shifted[:, ::-1], labels) == pytest.approx(
        score(name, shifted - 1.79e9, labels), rel=1e-9
    )


@pytest.mark.parametrize("name", INTERNAL)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.uint8, ">f8"])
def test_every_number_type_is_widened_first(name, dtype):
    X, labels = inputs(name, 0)
    X = ((X + 25) * 5).astype(dtype)
    assert score(name, X, labels) == score(name, X.astype(float), labels)


@pytest.mark.parametrize("name", INTERNAL)
def test_any_layout_is_read_and_never_changed(name):
    X, labels = inputs(name, 0)
    expected = score(name, X, labels)
    for view in (np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], X.copy()):
        view.flags.writeable = labels.flags.writeable = False
        assert score(name, view, labels) == expected
        assert np.array_equal(view, X)


@pytest.mark.parametrize("name", INTERNAL)
@pytest.mark.parametrize(("n", "d"), [(20_000, 2), (3000, 100)])
def test_the_same_bits_on_any_number_of_threads(name, n, d):
    n = min(n, 5000) if name == "gamma" else n  # Gamma sorts all pairs, and these already fill 40 blocks.
    X, labels = blobs(n, d, 6, spread=2, noise=0.02)
    assert len({score(name, np.round(X, 1), labels, n_jobs=count) for count in (1, 2, 5)}) == 1


@pytest.mark.parametrize("name", AGAINST_TRUTH)
def test_symmetry_is_as_the_registry_says(name):
    a, b = inputs(name, 1)
    assert (score(name, a, b) == pytest.approx(score(name, b, a))) == SCORES[name].symmetric


@pytest.mark.parametrize("name", SCORES)
def test_the_direction_is_as_the_registry_says(name, rng):
    X, labels = blobs(300, 4, 3)
    first = X if name in INTERNAL else labels
    right, wrong = score(name, first, labels), score(name, first, rng.permutation(labels))
    assert (right > wrong) == (SCORES[name].direction == "higher")


@pytest.mark.parametrize("name", INTERNAL)
def test_weights_are_taken_or_refused_as_the_registry_says(name):
    X, labels = inputs(name, 0)
    weights = np.arange(len(X)) % 3
    if SCORES[name].takes_weights:
        copies = score(name, X.repeat(weights, axis=0), labels.repeat(weights))
        assert score(name, X, labels, sample_weight=weights) == pytest.approx(copies, rel=1e-10)
    else:
        with pytest.raises(InputError, match=f"cannot use sample_weight.*{SCORES[name].title}"):
            score(name, X, labels, sample_weight=weights)


@pytest.mark.parametrize("name", INTERNAL)
def test_one_cluster_is_enough_as_the_registry_says(name):
    X, labels = inputs(name, 0)
    if SCORES[name].takes_one_cluster:
        assert math.isfinite(score(name, X, 0 * labels))
    elif not SCORES[name].judges_noise:
        with pytest.raises(InputError, match="at least 2"):
            score(name, X, 0 * labels)
