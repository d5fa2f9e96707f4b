import inspect

import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics.cluster
from hypothesis import given, strategies as st

from clustergauge import InputError, metrics
from clustergauge.metrics.contingency import contingency_of
from clustergauge.metrics.registry import AGAINST_TRUTH, SCORES

pytestmark = pytest.mark.usefixtures("either_route")

PAIRS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3)), max_size=40)


@given(PAIRS)
def test_twin(pairs):
    a, b = map(list, zip((0, 0), (0, 0), (1, 1), *pairs, strict=True))
    found = {name: getattr(metrics, SCORES[name].public.name)(a, b) for name in AGAINST_TRUTH}
    assert found == pytest.approx(naive.label_scores(a, b), abs=1e-9)


@pytest.mark.parametrize("name", ["adjusted_mutual_info_score", "normalized_mutual_info_score"])
@pytest.mark.parametrize("method", ["min", "geometric", "arithmetic", "max"])
def test_averages_agree_with_scikit_learn(name, method, rng):
    a = rng.zipf(1.6, 3000) % 40
    b = np.where(rng.random(3000) < 0.5, a % 7, rng.integers(9, size=3000))
    for pair in ((a, b), (b, a)):
        expected = getattr(sklearn.metrics.cluster, name)(*pair, average_method=method)
        assert getattr(metrics, name)(*pair, average_method=method) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    "name", sorted(set(sklearn.metrics.cluster.__all__) - {"expected_mutual_information"})
)
def test_scikit_learns_arguments_are_accepted(name):
    ours = inspect.signature(getattr(metrics, name)).parameters
    theirs = dict(inspect.signature(getattr(sklearn.metrics.cluster, name)).parameters)
    if name == "fowlkes_mallows_score":
        theirs.pop("sparse", None)  # scikit-learn itself dropped this one, which had no effect
    for each in theirs.values():
        assert (ours[each.name].kind, ours[each.name].default) == (each.kind, each.default)


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "b", "a", "c"],
        [1, 1, "1", 2],
        [2**63, 2**63, 2**63 + 1, -1],
        [10**30, 10**30, 10**30 + 1, 0],
        np.array([2**64 - 1, 2**64 - 1, 2**64 - 2, 0], np.uint64),
        np.array([127, 127, -128, 0], np.int8),
        np.array([-(2**63), -(2**63), 2**63 - 1, 0]),
        np.array(["2020", "2020", "2021", "2022"], "datetime64[Y]"),
        pd.Series(["x", "x", "y", "z"], index=[9, 3, 5, 1]),
        pd.Series([2**60, 2**60, 2**60 + 1, 3], dtype="Int64"),
        pd.Categorical(["x", "x", "y", "z"], categories=["unused", "z", "y", "x"]),
        pl.Series(["x", "x", "y", "z"]),
        pl.Series(["x", "x", "y", "z"], dtype=pl.Categorical),
        pl.Series([2**100, 2**100, 2**100 + 1, 3], dtype=pl.Int128),
    ],
    ids=lambda labels: f"{type(labels).__name__}-{getattr(labels, 'dtype', '')}",
)
@pytest.mark.filterwarnings("ignore:.*differ only in")
def test_labels_of_any_ordinary_kind(labels):
    assert metrics.adjusted_rand_score(labels, [0, 0, 1, 2]) == 1
    assert metrics.silhouette_score([[0], [1], [4], [9]], labels) == pytest.approx((3 / 4 + 2 / 3) / 4)


def test_boolean_labels():
    assert metrics.contingency_matrix([True, False, True], np.array([False, False, True])).tolist() == [
        [1, 0],
        [1, 1],
    ]


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "b", None],
        ["a", "b", float("nan")],
        [0, 1, np.inf],
        np.ma.array([0, 1, 1], mask=[0, 0, 1]),
        pd.Series([0, 1, None], dtype="Int64"),
        pd.Series(["a", "b", None], dtype="string"),
        pd.Categorical(["a", "b", None]),
        pl.Series([0, 1, None]),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_a_missing_label_names_its_row(labels):
    with pytest.raises(InputError, match=r"labels_pred .* row 2"):
        metrics.rand_score([0, 0, 1], labels)


def test_blocks_with_different_labels_merge(rng):
    a, b = np.sort(rng.integers(-5, 5, 2_300_000)) * 3, rng.integers(4, size=2_300_000)
    assert np.array_equal(metrics.contingency_matrix(a, b), sklearn.metrics.cluster.contingency_matrix(a, b))


def test_a_hundred_thousand_clusters_a_side():
    a = np.arange(400_000) // 4
    b = np.roll(a, 1)  # three of each cluster's four rows stay together
    assert metrics.matched_accuracy_score(a, b) == 0.75
    assert metrics.adjusted_rand_score(a, b) == pytest.approx(0.5, abs=1e-4)
    assert metrics.homogeneity_score(a, b) == pytest.approx(1 - naive.entropy([0, 0, 0, 1]) / np.log(100_000))
    assert metrics.contingency_matrix(a, b, sparse=True).nnz == 200_000
    with pytest.raises(InputError, match="sparse=True"):
        metrics.contingency_matrix(a, b)


@pytest.mark.parametrize("agreement", [0.0, 0.15, 0.6])
def test_matching_a_table_too_large_for_the_dense_solver(agreement, rng):
    a = rng.integers(2500, size=25_000)
    b = np.where(
        rng.random(25_000) < agreement,
        (a + rng.integers(3, size=25_000)) % 2400,
        rng.integers(2400, size=25_000),
    )
    assert metrics.matched_accuracy_score(a, b) == naive.matched_accuracy(a, b)


def test_noise_as_singletons_on_both_sides():
    table = contingency_of([0, 0, -1, -1, 1], [0, -1, -1, 1, 1]).with_noise_alone()
    assert (table.shape, sorted(table.row_totals), sorted(table.column_totals)) == (
        (4, 4),
        [1, 1, 1, 2],
        [1, 1, 1, 2],
    )
