"""The neighbour graph agrees with the naive implementation."""

import naive
import numpy as np
import pytest
from hypothesis import given, strategies as st
from samples import blobs, labelled_rows
from scipy import sparse

from clustergauge.geometry.space import Space
from clustergauge.neighbors.graph import graph_of, links_of
from clustergauge.neighbors.index import NeighborIndex
from clustergauge.neighbors.vote import extend_labels
from clustergauge.neighbors.whitening import whitened

FORMS = ["euclidean", "manhattan", "chebyshev", "cosine", "canberra", "precomputed", "sparse"]


def space_and_distances(X, form):
    metric = "euclidean" if form in ("precomputed", "sparse") else form
    D = naive.distances(X, metric)
    X, metric = {"sparse": (sparse.csr_array(X), metric), "precomputed": (D, form)}.get(form, (X, metric))
    return Space.of(X, metric), D


def assert_nearest(links, D, count):
    rows = np.arange(len(D))[:, None]
    assert links.lengths == pytest.approx(naive.nearest_lengths(D, count), abs=1e-9)
    assert D[rows, links.rows] == pytest.approx(links.lengths, abs=1e-9)
    assert (links.rows != rows).all() and (np.diff(np.sort(links.rows), axis=1) > 0).all()


@given(labelled_rows(columns=(2, 3, 17, 140)), st.sampled_from(FORMS), st.sampled_from([1, 15, 40]))
def test_links_are_the_nearest_other_rows_even_among_copies(data, form, count):
    space, D = space_and_distances(data[0] + 0.5, form)
    assert_nearest(links_of(space, count, exact=True), D, count)


@pytest.mark.parametrize("form", FORMS)
def test_fuzzy_weights_match_the_naive_graph(form):
    space, D = space_and_distances(blobs(90, 20, 3)[0], form)
    assert graph_of(space).toarray() == pytest.approx(naive.fuzzy_graph(D, 15), abs=1e-3)
    assert graph_of(space) is graph_of(space)


def test_a_subset_reuses_neighbour_lists_and_searches_where_they_are_short(rng):
    X = rng.normal(size=(300, 20))
    for size in (240, 60):
        rows = np.sort(rng.choice(300, size, replace=False))
        part = NeighborIndex(Space.of(X)).subset(rows, 16, exact=True)
        assert_nearest(links_of(part, exact=True), naive.distances(X[rows]), 15)


def test_whitening_shrinks_what_varies_within_groups(rng):
    sides = np.arange(400) % 2
    X = np.column_stack([rng.normal(0, 1, (400, 4)), 0.7 * sides + rng.normal(0, 0.02, 400)])

    def kept(space):
        return np.mean(sides[links_of(space, exact=True).rows] == sides[:, None])

    assert kept(whitened(Space.of(X))) > kept(Space.of(X)) + 0.1


def test_neighbours_outvote_one_mislabelled_row_and_known_rows_keep_their_labels():
    X, truth = blobs(600, 20, 4)
    known = np.arange(0, 600, 3)
    codes = truth[known]
    codes[0] = 9
    assert np.array_equal(extend_labels(Space.of(X), known, codes, 10), np.r_[9, truth[1:]])
