"""Values that mean something else than they seem to."""

import numpy as np
import pandas as pd
import pytest
from hard_use import (
    GROUPS,
    QUICK,
    N,
    answers,
    corner_table,
    corners,
    embeddings,
    finding_codes,
    said,
    silhouette,
)
from samples import notes_of
from scipy import sparse
from sklearn.metrics import silhouette_score

import clustergauge as cg

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_missing_values_in_a_sparse_column_are_not_zeros():
    """Rows that have a value all have about 50, so no cluster is high in it, dense or sparse."""
    age = np.random.default_rng(1).normal(50, 1, N)
    age[(GROUPS != 0) & (np.arange(N) > 30)] = np.nan
    side = pd.DataFrame({"age": pd.arrays.SparseArray(age)})
    assert cg.evaluate(corners(), GROUPS, describe=side, **QUICK).clusters["markers"].tolist() == [[], [], []]


def test_a_constant_column_counts_in_the_cosine_distance_of_a_table():
    """It changes every angle, so a table gives the score of the same values in a matrix."""
    rows = corner_table().drop(columns="label").assign(d=20.0)
    found = silhouette(cg.evaluate(rows, GROUPS, metric="cosine", **QUICK))
    assert found == pytest.approx(silhouette_score(rows.to_numpy(), GROUPS, metric="cosine"))


def test_a_second_survey_code_does_not_silence_the_warning_about_the_first():
    """Ratings from 1 to 5 hold 98 for "don't know" and 99 for "refused"; 99 alone is pointed out."""
    table, kinds = answers(500, 0)
    rng = np.random.default_rng(1)
    unanswered = rng.random(table.shape) < 0.03
    assert "looks_like_missing" in finding_codes(cg.evaluate(table.mask(unanswered, 99), kinds))
    result = cg.evaluate(table.mask(unanswered, rng.choice([98, 99], table.shape)), kinds)
    assert "98 appears in" in said(result) and "99 appears in" in said(result)


def test_failed_geocodes_at_zero_zero_are_pointed_out():
    """Eighteen of a city's 600 incidents lie at exactly 0, 0, which is 9,000 km away."""
    rng = np.random.default_rng(0)
    spots = np.array([[45.50, -73.57], [45.57, -73.66], [45.44, -73.70]])
    table = pd.DataFrame(spots[np.arange(600) % 3] + rng.normal(0, 0.005, (600, 2)), columns=["lat", "lon"])
    table.iloc[:18] = 0
    result = cg.evaluate(table, cg.DBSCAN("1km"), lat="lat", lon="lon")
    assert "exactly 0 in 18 rows" in notes_of(result, "findings")["looks_like_missing"]


def test_packed_bits_are_not_compared_byte_by_byte_in_silence():
    """Binary embeddings of 256 bits come as 32 unsigned bytes, and Hamming distance is asked for."""
    rows, labels = embeddings(600, 0, width=256, spread=1.5)
    expected = silhouette_score(rows > 0, labels, metric="hamming")
    result = cg.evaluate(np.packbits(rows > 0, axis=1), labels, metric="hamming")
    assert "np.unpackbits" in notes_of(result, "findings")["not_flags"]
    result = cg.evaluate(rows > 0, labels, metric="hamming", **QUICK)
    assert silhouette(result) == pytest.approx(expected) and "not_flags" not in finding_codes(result)


@pytest.mark.parametrize("metric", ["correlation", "braycurtis"])
def test_so_does_it_in_other_distances_that_depend_on_it_unless_it_is_a_year(metric):
    rows = corner_table().drop(columns="label").abs().assign(d=20.0)
    found = silhouette(cg.evaluate(rows.assign(year=2024), GROUPS, metric=metric, **QUICK))
    assert found == pytest.approx(silhouette_score(rows.to_numpy(), GROUPS, metric=metric))


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_damaged_sparse_matrix_is_refused(layout):
    rows = sparse.coo_array(corners()).asformat(layout)
    (rows.col if layout == "coo" else rows.indices)[5] = 2_000_000_000
    for call in (cg.metrics.silhouette_score, cg.evaluate, cg.DBSCAN().fit):
        with pytest.raises(cg.InputError, match="damaged"):
            call(rows, GROUPS)
    with pytest.raises(cg.InputError, match="damaged"):
        cg.evaluate(corners(), GROUPS, describe=(rows, list("abc")))
