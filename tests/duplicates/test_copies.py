"""Rows that are equal, or equal but for rounding, are found, and rows that merely lie densely are not."""

import naive
import numpy as np
import pytest
from hypothesis import given, strategies as st
from samples import blobs, labelled_rows, mixed
from scipy import sparse
from scipy.spatial.distance import cdist

from clustergauge.data.fingerprints import fingerprints_of
from clustergauge.duplicates.copies import copies_of, has_distinct_rows
from clustergauge.geometry.space import Space


@given(labelled_rows())
def test_fingerprints_match_the_naive_version_in_any_layout(rows_and_labels):
    rows = rows_and_labels[0].astype(np.float32)
    rows[0, 0], rows[1, 0], rows[2, 0] = -0.0, np.nan, -np.nan
    expected = [naive.fingerprint(row) for row in rows.tolist()]
    for form in (rows, np.asfortranarray(rows, np.float64), sparse.csr_array(rows)):
        assert fingerprints_of(form).tolist() == expected


@given(
    st.integers(0, 1000), st.sampled_from([1, 2, 3, 5, 40]), st.sampled_from([0, 1e-12, 5e-8]), st.booleans()
)
def test_copies_are_found_however_many_there_are(seed, width, rounding, is_sparse):
    rng = np.random.default_rng(seed)
    origins = np.r_[:60, rng.integers(30, size=100), [7] * 200]
    rows = rng.normal(size=(60, width))[origins] * (1 + rng.uniform(-rounding, rounding, (360, width)))
    copies = copies_of(Space.of(sparse.csr_array(rows) if is_sparse else rows))
    assert np.array_equal(copies.sets, origins) and np.array_equal(copies.firsts, np.arange(60))


@pytest.mark.parametrize(
    "rows",
    [
        np.random.default_rng(0).random((5000, 2)),
        blobs(900, 2, 300, spread=0.01)[0],
        blobs(900, 8, 3, spread=0.05)[0],
        blobs(900, 3, 3)[0] + 1.7e9,
        blobs(900, 6, 3)[0] * [1e6, 1, 1, 1, 1, 1e-6],
        np.where(np.arange(900)[:, None] % 10, blobs(900, 6, 3)[0], np.arange(900)[:, None] * 1e20),
    ],
)
def test_rows_that_are_dense_tight_or_far_off_are_distinct(rows):
    assert len(copies_of(Space.of(rows)).firsts) == len(rows)


def test_rows_are_copies_as_their_distance_sees_them():
    rows = blobs(50, 6, 3)[0]
    assert [
        len(copies_of(Space.of(np.vstack([rows, 3 * rows]), each)).firsts) for each in ("cosine", "euclidean")
    ] == [50, 100]
    table = mixed(50, missing=0.1)[0].dropna(subset="income")
    assert len(copies_of(Space.of(table.iloc[np.r_[: len(table), : len(table)]], "gower")).firsts) == len(
        table
    )


def test_short_answers_are_equal_by_chance_and_measurements_are_not(rng):
    assert copies_of(Space.of(rng.integers(5, size=(500, 3)))).are_by_chance
    assert copies_of(Space.of(np.repeat(rng.normal(size=(100, 3)), 5, axis=0))).are_repeats


def test_clusters_make_long_answers_equal_by_chance_too(rng):
    usual = rng.integers(2, size=(8, 40))[rng.integers(8, size=600)]
    assert copies_of(Space.of(usual ^ (rng.random(usual.shape) < 0.05))).may_be_by_chance
    assert not copies_of(Space.of(np.repeat(rng.integers(2, size=(200, 40)), 3, axis=0))).may_be_by_chance


@pytest.mark.parametrize(("metric", "width"), [("cosine", 4), ("correlation", 4), ("correlation", 5)])
def test_directions_that_are_near_by_chance_are_distinct(metric, width):
    sets = [np.random.default_rng(seed).normal(size=(300, width)) for seed in range(20)]
    assert [len(copies_of(Space.of(rows, metric)).firsts) for rows in sets] == [300] * 20


@pytest.mark.parametrize(
    ("n_distinct", "rounding"), [(1, 0), (2, 1e-12), (4, 0), (4, 1e-12), (5, 0), (20, 1e-12)]
)
@pytest.mark.parametrize("offset", [0, 1000])
def test_five_distinct_rows_are_told_from_fewer_that_repeat(n_distinct, offset, rounding, rng):
    """Rounding is judged against the rows' range, so it takes two distinct rows to show it."""
    rows = np.repeat(rng.normal(offset, size=(n_distinct, 6)), 40, axis=0)
    rows *= 1 + rng.uniform(-rounding, rounding, rows.shape)
    assert has_distinct_rows(Space.of(rows), 5) == (n_distinct >= 5)


@pytest.mark.parametrize(
    ("kind", "is_by_chance"), [("ratings", True), ("measurements", False), ("many flags", False)]
)
def test_distances_tell_chance_copies_from_repeats(kind, is_by_chance, rng):
    rows = {
        "ratings": rng.integers(1, 6, (600, 3)),
        "measurements": np.repeat(rng.normal(size=(200, 2)), 3, axis=0),
        "many flags": np.repeat(rng.integers(2, size=(200, 60)), 3, axis=0),
    }[kind]
    assert copies_of(Space.of(cdist(rows, rows), "precomputed")).are_by_chance == is_by_chance
