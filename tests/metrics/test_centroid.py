import naive
import numpy as np
import pytest
from hypothesis import given, strategies as st
from samples import blobs, labelled_rows
from scipy import sparse

from clustergauge import InputError
from clustergauge.metrics import calinski_harabasz_score, davies_bouldin_score

pytestmark = pytest.mark.usefixtures("either_route")


def both(X, labels, q=1):
    return calinski_harabasz_score(X, labels), davies_bouldin_score(X, labels, q=q)


def expected(X, labels, q=1):
    return pytest.approx(
        (naive.calinski_harabasz(X, labels), naive.davies_bouldin(X, labels, q)), rel=1e-9, abs=1e-12
    )


@given(labelled_rows(), st.sampled_from([1, 2]), st.sampled_from([np.asarray, sparse.csr_array]))
def test_twin(data, q, given_as):
    X, labels = data
    assert both(given_as(X), labels, q) == expected(X, labels, q)


@pytest.mark.parametrize(("n", "d", "k"), [(150_000, 3, 7), (3000, 400, 1000)])
def test_many_blocks(n, d, k):
    X, labels = blobs(n, d, k)
    assert both(X, labels) == expected(X, labels)


@pytest.mark.parametrize("given_as", [np.asarray, sparse.csr_array])
def test_an_offset_changes_nothing(given_as):
    X, labels = blobs(500, 2, 4)
    shifted = X + 1.79e12
    assert both(given_as(shifted), labels) == expected(shifted - 1.79e12, labels)


def test_centroids_at_two_distant_sites_keep_their_digits():
    site = np.array([[0], [1], [3], [8], [9], [13.0]])
    X, labels = np.vstack([site + 1e13, site - 1e13]), np.repeat(np.arange(4), 3)
    assert davies_bouldin_score(X, labels) == pytest.approx(naive.davies_bouldin(site, labels[:6]), rel=1e-12)


def test_an_unknown_power_is_refused():
    with pytest.raises(InputError, match="q must be one of 1, 2"):
        davies_bouldin_score(*blobs(20, 2, 2), q=3)


@pytest.mark.parametrize("score", [calinski_harabasz_score, davies_bouldin_score])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("row", [0, 3, 5])  # a cluster's first row, a later one, and noise
def test_a_bad_value_is_named_wherever_it_lies(score, bad, row):
    X = np.arange(6.0 * 17).reshape(6, 17)
    X[row, 2] = bad
    for noise in ("cluster", "exclude", "singletons"):
        with pytest.raises(InputError, match=f"row {row}, column 2"):
            score(X, [0, 1, 0, 1, 0, -1], noise=noise)


@pytest.mark.parametrize("unit", [1e-200, 1e-160, 1e-20, 1e60, 1e154, 1e200])
@pytest.mark.parametrize("rows", [[1, -1, 2, 4], [1, -1, 2e-40, 4e-40], [1, -1, 3, -3]])
def test_extreme_values_are_noticed_even_if_they_cancel_in_the_means(unit, rows):
    X, labels = np.array(rows, float)[:, None], np.array([0, 0, 1, 1])
    assert both(X * unit, labels) == pytest.approx(both(X, labels), rel=1e-9, abs=1e-12)
