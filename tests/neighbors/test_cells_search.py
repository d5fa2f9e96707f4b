"""The approximate search for neighbours, on rows few enough to compare with all their distances."""

import naive
import numpy as np
import pytest
from samples import notes_of, sized_groups

import clustergauge as cg
from clustergauge.compute import blocks
from clustergauge.geometry.space import Space
from clustergauge.neighbors import reference_rows
from clustergauge.neighbors.index import NeighborIndex
from clustergauge.neighbors.searches import cells

X, TRUTH = sized_groups([60] * 25, d=21, apart=1.5)


@pytest.fixture(autouse=True)
def small_cells(monkeypatch):
    for name, value in {
        "EXACT_UP_TO": 500,
        "_CELL_ROWS": 32,
        "_LARGEST_CELL": 70,
        "_LEAST_BLOCK": 400,
    }.items():
        monkeypatch.setattr(cells, name, value)


def recall_of(rows, D):
    return np.mean(np.take_along_axis(D, rows[:, 1:], 1) <= np.sort(D)[:, [rows.shape[1] - 1]] + 1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_it_finds_nearly_all_neighbours_and_measures_how_many(metric):
    space, D = Space.of(X, metric), naive.distances(X, metric)
    rdists, rows = (index := NeighborIndex(space)).self_query(31, exact=False)
    assert 0.95 <= recall_of(rows, D) < 1 and index.recall() == pytest.approx(recall_of(rows, D), abs=0.015)
    lengths = space.distance.lengths(rdists) * space.distance.unit
    assert lengths == pytest.approx(np.take_along_axis(D, rows, 1), abs=1e-5)
    assert (np.diff(rdists) >= 0).all() and (np.diff(np.sort(rows)) > 0).all()


def test_an_exact_request_is_exact_after_an_approximate_one():
    index = NeighborIndex(Space.of(X))
    index.self_query(31, exact=False)
    assert recall_of(index.self_query(31, exact=True).rows, naive.distances(X)) == 1


def test_any_number_of_threads_gives_the_same_lists():
    def lists(n_jobs):
        with blocks.threads(n_jobs):
            return NeighborIndex(Space.of(X)).self_query(31, exact=False)

    assert all(map(np.array_equal, lists(1), lists(3)))


@pytest.mark.parametrize("unit", [1e-120, 1, 1e120])
def test_far_groups_outliers_and_many_copies_do_no_harm(unit):
    rows = X + 3000 * (TRUTH % 2)[:, None]
    rows[:200], rows[-1] = rows[0], 1e7
    rdists, found = NeighborIndex(Space.of(rows * unit)).self_query(31, exact=False)
    assert not rdists[:200].any() and np.isfinite(rdists).all()
    assert recall_of(found, naive.distances(rows)) > 0.94


def test_a_very_far_part_is_searched_as_well_as_the_rest():
    rows = X + 1e5 * (TRUTH % 3 == 0)[:, None] * np.eye(21)[0]
    index = NeighborIndex(Space.of(rows))
    recall = recall_of(index.self_query(31, exact=False).rows, naive.distances(rows))
    assert recall > 0.95 and index.recall() == pytest.approx(recall, abs=0.015)


def test_a_row_of_zeros_is_no_neighbour_under_cosine_distance():
    rows = np.vstack([np.zeros((5, 21)), X])
    assert NeighborIndex(Space.of(rows, "cosine")).self_query(31, exact=False).rows[5:].min() >= 5


def test_nearly_the_same_rows_borrow_their_lists(monkeypatch):
    monkeypatch.setattr(reference_rows, "EXACT_UP_TO", 500)
    space = Space.of(X)
    lender, other = (reference_rows.sample_of(space, np.arange(low, low + 1490)) for low in (0, 10))
    reference_rows.lend_neighbours(lender, other)
    monkeypatch.delattr(cells.CellSearch, "self_query")
    rows = NeighborIndex(other.space).self_query(31, exact=False).rows
    assert recall_of(rows, naive.distances(X[10:])) > 0.95


def test_a_search_says_that_its_graph_was_approximate_and_scores_exactly():
    found = cg.search(X, methods="consensus", scores=["dunn"], stability=False)
    assert "approximate neighbour graph of all 1,500 rows" in notes_of(found)["neighbour_graph"]
    is_member = found.best.labels >= 0
    expected = naive.dunn(naive.distances(X[is_member]), found.best.labels[is_member])
    assert found.best.scores["dunn"].value == pytest.approx(expected, rel=1e-12)
