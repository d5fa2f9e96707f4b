from pathlib import Path

import naive
import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose
from samples import mixed
from scipy.spatial.distance import squareform

import clustergauge as cg
from clustergauge import metrics
from clustergauge.geometry.space import Space
from clustergauge.neighbors.index import NeighborIndex
from clustergauge.pairwise import backends
from clustergauge.pairwise.group_means import by_halves
from clustergauge.pairwise.group_means.by_columns import widths_by_columns
from clustergauge.pairwise.group_means.by_pairs import widths_by_pairs

DATA = Path(__file__).parents[1] / "data"
WEIGHTS = {"income": 3, "colour": 0.25, "member": 0}


def distances(table, weights=None):
    space = Space.of(table, "gower", options={"column_weights": weights})
    packed = space.pack(np.arange(len(table)))
    return space.distance.rdists(packed, packed)


@pytest.mark.parametrize("case", ["whole", "whole_weighted", "gappy", "gappy_weighted"])
def test_distances_are_those_of_daisy(case):
    name, _, weighted = case.partition("_")
    sizes = pd.CategoricalDtype(["tiny", "small", "medium", "large", "huge"], ordered=True)
    rows = pd.read_csv(DATA / "daisy_rows.csv", dtype={"size": sizes, "member": "boolean"})
    table = rows[rows.pop("table") == name]
    recorded = pd.read_csv(DATA / "daisy_distances.csv")[case]
    assert recorded.isna().any() == (name == "gappy")  # R has no distance for rows that share no column
    found = distances(table, [3, 0.5, 1, 2.25, 0, 1, 0.1, 1] if weighted else None)
    assert_allclose(squareform(found), recorded.fillna(1), rtol=0, atol=1e-14)


def test_rows_that_share_no_column_are_as_far_apart_as_any():
    table = pd.DataFrame({"age": [20, None, 30, None, 60], "plan": [None, "a", "a", None, "b"]})
    assert distances(table)[[0, 3]].tolist() == [[0, 1, 0.25, 1, 1], [1, 1, 1, 0, 1]]


@pytest.mark.parametrize("method", [widths_by_columns, by_halves.widths_by_halves, widths_by_pairs])
@pytest.mark.parametrize("k", [3, 20])
def test_each_way_to_the_silhouette(method, k, monkeypatch):
    table, labels = mixed(300, k, missing=0 if method is widths_by_columns else 0.25)
    monkeypatch.setattr(
        backends.GowerReductions, "means_by_group", lambda self, rows: method(self.space, rows)
    )
    monkeypatch.setattr(
        by_halves.blocks,
        "spans",
        lambda stop, _, start=0, spans=by_halves.blocks.spans: spans(stop, 48, start),
    )
    found = metrics.silhouette_samples(table, labels, metric="gower", column_weights=WEIGHTS)
    assert_allclose(found, naive.silhouettes(naive.gower(table, WEIGHTS), labels), atol=1e-12)


def test_dbscan_and_the_density_scores_follow_the_distances():
    table, labels = mixed(200)
    table.loc[::9, "visits"] = table.loc[::11, "colour"] = None
    D = naive.gower(table, WEIGHTS)
    found = cg.DBSCAN(0.031, metric="gower", metric_params={"column_weights": WEIGHTS}).fit_predict(table)
    assert found.max() > 0
    assert found.tolist() == sklearn.cluster.DBSCAN(0.031, metric="precomputed").fit_predict(D).tolist()
    for score in metrics.disco_score, metrics.dunn_score:
        ours = score(table, labels, metric="gower", column_weights=WEIGHTS)
        assert ours == pytest.approx(score(D, labels, metric="precomputed"))


def test_ties_among_categories_do_not_follow_the_order_of_the_rows(rng):
    table = pd.DataFrame(rng.choice(list("abc"), (400, 7)), columns=list("tuvwxyz")).drop_duplicates()
    order, labels = rng.permutation(len(table)), rng.integers(3, size=len(table))
    plain, shuffled = (
        NeighborIndex(Space.of(each, "gower")).self_query(10, exact=True).rows
        for each in (table, table.iloc[order])
    )
    assert (order[shuffled] == plain[order]).all()
    one, other = cg.evaluate(table, labels), cg.evaluate(table.iloc[order], labels[order])
    assert_allclose(
        [score.value for score in one.scores.values() if score.value],
        [score.value for score in other.scores.values() if score.value],
    )
    assert_allclose(one.points["confidence"].iloc[order], other.points["confidence"])
    assert_allclose(one.clusters["neighbours_kept"], other.clusters["neighbours_kept"])


def test_the_order_of_ties_does_not_depend_on_a_last_digit(rng):
    """A logarithm's last digit depends on the processor, and random draws follow this order."""
    table = pd.DataFrame(
        {"amount": np.log1p(rng.integers(1, 10**6, 300)), "kind": rng.choice(list("ab"), 300)}
    )
    nudged = table.assign(amount=np.nextafter(table["amount"], rng.choice([0, 99], 300)))
    assert np.array_equal(*(Space.of(each, "gower").neutral_order() for each in (table, nudged)))


def test_rows_that_differ_only_in_their_last_digits_still_have_an_order_of_their_own(rng):
    table = pd.DataFrame({"amount": 1e12 + np.arange(50) / 8, "kind": rng.choice(list("ab"), 50)})
    plain, backwards = (Space.of(each, "gower").neutral_order() for each in (table, table[::-1]))
    assert np.array_equal(plain, 49 - backwards)


def test_ids_dates_and_free_text_are_left_out_and_named():
    table, labels = mixed(60)
    notes = [f"called about order {row} on the phone" for row in range(60)]
    cluttered = table.assign(
        user_id=np.arange(60) * 7, seen=pd.date_range("2024-01-01", periods=60), note=notes
    )
    with pytest.warns(UserWarning, match="'user_id', 'seen', 'note'"):
        found = metrics.silhouette_score(cluttered, labels, metric="gower")
    assert found == metrics.silhouette_score(table, labels, metric="gower")


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"incom": 2}, "not a measured column. Did you mean 'income'"),
        ({"income": -1}, "gives 'income' the weight -1"),
        ({"income": np.nan}, "the weight nan"),
        ([0] * 5, "every column the weight 0"),
        ([1, 2], "a weight by name"),
    ],
)
def test_wrong_column_weights(weights, message):
    with pytest.raises(cg.InputError, match=message):
        metrics.silhouette_score(*mixed(30), metric="gower", column_weights=weights)
