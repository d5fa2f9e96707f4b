from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from clustergauge import InputError
from clustergauge.data.columns.choosing import choose_columns
from clustergauge.data.columns.lookup import find_column

N = 40
RNG = np.random.default_rng(0)
X = RNG.normal(size=N)
SORTED_UNIQUE = np.sort(RNG.choice(10**6, N, replace=False))


@pytest.mark.parametrize(
    ("name", "values", "code"),
    [
        ("n", np.arange(N), "id"),
        ("n", RNG.permutation(N) + 1, "id"),
        ("n", np.delete(np.arange(500, 502 + N), [3, 9]), "id"),
        ("CustomerID", RNG.permutation(SORTED_UNIQUE), "id"),
        ("Unnamed: 0", SORTED_UNIQUE, "id"),
        ("year", 2007 + np.arange(N) % 3, "date"),
        ("when", pd.date_range("2020-01-01", periods=N), "date"),
        ("when", pd.date_range("2020-01-01", periods=N).strftime("%d.%m.%Y"), "date"),
        ("created_at", 1.6e9 + SORTED_UNIQUE, "date"),
        ("kmeans_label", np.arange(N) % 3, "label"),
        ("c", np.ones(N), "constant"),
        ("c", np.full(N, np.nan), "empty"),
        ("c", ["a", "b"] * (N // 2), "text"),
        ("leiden_0.5", np.arange(N) % 3, "label"),
        ("segment", np.arange(N) % 3, "label"),
        ("account_no", RNG.choice(np.arange(10_000, 100_000), N, replace=False), "id"),
        ("n", 2**60 + np.arange(N), "code"),
        ("n", [Decimal(10**16 + int(each) * 10**9) for each in SORTED_UNIQUE], "code"),
        ("c", pd.Categorical(np.arange(N) % 3), "text"),
        ("c", ["007", "123"] * (N // 2), "code"),
        ("c", [{"a": 1}] * N, "other"),
    ],
)
def test_left_out_with_a_reason(name, values, code):
    choice = choose_columns(pd.DataFrame({name: values, "x": X}))
    assert choice.used == ["x"]
    assert [note.code for note in choice.decisions] == [f"{code}_columns"]
    assert choice.text == ([name] if code == "text" else [])


@pytest.mark.parametrize("name", ["population", "heat_index", "cluster_size", "years", "time", "silhouette"])
def test_sorted_unique_measurements_stay(name):
    assert choose_columns(pd.DataFrame({name: SORTED_UNIQUE, "x": X})).used == [name, "x"]


def test_dummies_and_yearly_amounts_stay():
    frame = pd.get_dummies(
        pd.DataFrame({"pay_per_year": 1100 + 23 * np.arange(N), "zip": ["1", "2"] * (N // 2)})
    )
    assert choose_columns(frame).used == ["pay_per_year", "zip_1", "zip_2"]


def test_overrides_and_order():
    frame = pd.DataFrame({"id": range(N), "x": X, "y": -X, "t": ["a", "b"] * (N // 2)})
    choice = choose_columns(frame, columns=["y", "ID"])
    assert (choice.used, choice.text) == (["y", "id"], ["t"])
    np.testing.assert_array_equal(choice.values, np.c_[-X, range(N)])
    assert choose_columns(frame, ignore=["x"], reserved=["t"]).used == ["y"]
    with pytest.raises(InputError, match="No column of measurements"):
        choose_columns(frame, ignore=["x", "y"])


def test_results_of_an_earlier_run_are_left_out():
    frame = pd.DataFrame({"x": X, "cluster": ["a", "b"] * (N // 2), "silhouette": X, "disco_2": X})
    choice = choose_columns(frame, scores=["disco"])
    assert (choice.used, choice.text) == (["x"], [])


def test_dtypes_missing_values_and_repeated_names():
    values = choose_columns(pd.DataFrame(np.c_[X, -X].astype("f4"), columns=[0, 0])).values
    assert values.dtype == np.float32 and values.flags.c_contiguous and values.shape == (N, 2)
    frame = pd.DataFrame({"a": pd.array([1, None, 5]), "b": ["1.5", "2", None]})
    np.testing.assert_array_equal(choose_columns(frame).values, [[1, 1.5], [np.nan, 2], [5, np.nan]])


def test_stray_word_and_infinity_name_their_row():
    frame = pd.DataFrame({"x": [1.5, "oops", 3, 4], "y": [1, 7, np.inf, 2]}, index=list("abcd"))
    with pytest.raises(InputError, match=r"'x' has 'oops' in row b.*--ignore.*--missing"):
        choose_columns(frame)
    with pytest.raises(InputError, match="'y' is infinite in row c"):
        choose_columns(frame, ignore=["x"])


def test_find_column():
    frame = pd.DataFrame(columns=[0, "species", "a", "a"])
    assert find_column(frame, "0") == 0
    with pytest.raises(InputError, match="Did you mean 'species'"):
        find_column(frame, "specis")
    with pytest.raises(InputError, match="2 columns"):
        find_column(frame, "a")


def test_a_column_of_vectors_is_measured():
    frame = pd.DataFrame({"word": ["a", "b", "c"], "emb": [[0.5, 1], None, [2, 3.5]]})
    choice = choose_columns(frame)
    assert choice.names == ["emb.0", "emb.1"]
    np.testing.assert_array_equal(choice.values, [[0.5, 1], [np.nan, np.nan], [2, 3.5]])
    with pytest.raises(InputError, match="row 1 is not a list of 2 numbers"):
        choose_columns(pd.DataFrame({"emb": [[0.5, 1], [2]]}), columns=["emb"])
